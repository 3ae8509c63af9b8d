"""Attention and experts with known index tensors, eagerly and in graphs. It copies nothing from the GPU itself.

Each case has a number of heads of its own, by which a test finds it. The Triton kernels have the names and the
arguments of vLLM's, and do next to nothing.
"""

import select
import sys
import time

import torch
import triton
import triton.language as tl

TOKEN_ID = 0x51F0A7
PAGE = 16


@triton.jit
def kernel_unified_attention(query_ptr, key_cache_ptr, value_cache_ptr, block_tables_ptr, seq_lens_ptr,
                             query_start_len_ptr, unused_ptr):  # fmt: skip
    tl.store(query_ptr, 0)


@triton.jit
def fused_moe_kernel(a_ptr, b_ptr, c_ptr, sorted_token_ids_ptr, expert_ids_ptr, num_tokens_post_padded_ptr,
                     BLOCK_SIZE_M: tl.constexpr, top_k: tl.constexpr):  # fmt: skip
    tl.store(c_ptr, 0)


def floats(*shape):
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda")


def integers(values):
    return torch.tensor(values, dtype=torch.int32).cuda()


def flash(heads, offsets):
    packed = floats(57, heads, 64)
    torch.ops.aten._flash_attention_forward(packed, packed, packed, offsets, offsets, 57, 57, 0.0, True, False)


class Paged:
    """Two sequences that decode. Its table is a part of a wider one, which once held a prompt."""

    def __init__(self, heads, columns=4, lengths=None):
        self.query, self.cache = floats(2, heads, 64), floats(50, PAGE, 1, 64)
        self.starts = integers([0, 1, 2])
        self.lengths = integers([40, 5]) if lengths is None else lengths
        table = torch.full((2, columns + 3), TOKEN_ID, dtype=torch.int32)
        table[0, :3], table[1, :1] = torch.tensor([7, 8, 9]), 11
        self.table = table.cuda()[:, :columns]

    def run(self):
        """As in vLLM, the lengths also stand in for a tensor that is not used."""
        indices = self.table, self.lengths, self.starts, self.lengths
        kernel_unified_attention[(2,)](self.query, self.cache, self.cache, *indices)


def captured(work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def eager():
    prompt = torch.full((2048,), TOKEN_ID).cuda()
    torch.nn.functional.embedding(prompt, floats(TOKEN_ID + 1, 1))
    for first in (17, 20, 56):
        flash(1, integers([0, first, 57]))
    Paged(2).run()
    Paged(3, columns=200_000).run()
    rows = [0, 3, 4, 4, 1, 2, 4, 4] + [TOKEN_ID] * 8
    routing = integers(rows), integers([5, 6, TOKEN_ID, TOKEN_ID]), integers([8])
    fused_moe_kernel[(4,)](floats(2, 32), floats(8, 64, 32), floats(2, 2, 64), *routing, BLOCK_SIZE_M=4, top_k=2)


def many_calls():
    """The first sequence's length tells which thirty-second of the calls a sample is from."""
    paged = Paged(4)
    paged.query = paged.query[..., :32]
    for part in range(32):
        paged.lengths = integers([part + 1, 1])
        for _ in range(40):
            paged.run()


def replayed():
    """Three layers share their lengths, and the graph has a copy and a memset of its own."""
    offsets, other = integers([0, 0, 0]), floats(64)

    def layers():
        for _ in range(3):
            flash(5, offsets)
            other.clone().zero_()

    graph = captured(layers)
    for first in (17, 30):
        offsets.copy_(torch.tensor([0, first, 57], dtype=torch.int32))
        graph.replay()


def overwritten():
    source = integers([40, 5])
    by_kernel, by_copy, afterwards, inside, only_table = (Paged(heads) for heads in range(6, 11))

    def work():
        by_kernel.lengths.add_(1)
        by_copy.lengths.copy_(source)
        inside.lengths = source + 0
        only_table.table.add_(0)
        for paged in (by_kernel, by_copy, afterwards, inside, only_table):
            paged.run()
        afterwards.lengths[1:].fill_(3)

    captured(work).replay()


def gone():
    """The simulated kernels touch no memory, so the graph can outlive its lengths."""
    buffer = torch.empty(64 << 20, dtype=torch.int32, device="cuda")
    paged = Paged(11, lengths=buffer[:2].copy_(integers([40, 5])))
    graph = captured(paged.run)
    graph.replay()
    del buffer, paged.lengths
    torch.cuda.empty_cache()
    graph.replay()
    successor = torch.empty(64 << 20, dtype=torch.int32, device="cuda")
    successor[:2].copy_(integers([TOKEN_ID] * 2))
    graph.replay()


def flood():
    """Sixty samples of 400 KB, far more than khook keeps."""
    lengths, table = integers([PAGE * 50_000] * 2), integers([[1] * 50_000] * 2)
    for width in (8, 16, 24, 40):
        paged = Paged(13, lengths=lengths)
        paged.query, paged.table = paged.query[..., :width], table
        for _ in range(3):
            for _ in range(5):
                paged.run()
            time.sleep(0.1)


def on_and_on():
    """Long enough for several glimpses, and until its input ends."""
    offsets = integers([0, 17, 57])
    graph = captured(lambda: flash(15, offsets))
    print("captured", flush=True)
    end = time.monotonic() + 3
    while time.monotonic() < end or not select.select([sys.stdin], [], [], 0)[0]:
        flash(14, offsets)
        graph.replay()
        time.sleep(0.001)


eager()
replayed()
gone()
if "--every-case" in sys.argv:
    many_calls()
    overwritten()
    flood()
if "--on-and-on" in sys.argv:
    on_and_on()
torch.cuda.synchronize()
