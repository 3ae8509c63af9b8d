"""Recordings of attention and experts with samples beside them, written from the format's description."""

import ast
import struct
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from tests.support.recordings import START, Recording, padded, record, tensor, value

SAMPLE = 112
TOO_LARGE = 1
HEADS, KV_HEADS, WIDTH, PAGE = 8, 2, 64, 16


class LeftOut(NamedTuple):
    absence: int = TOO_LARGE


def dense(*shape, dtype="bfloat16"):
    strides = [*accumulate(reversed(shape[1:]), lambda a, b: a * b, initial=1)][::-1]
    return tensor(*shape, dtype=dtype, strides=strides)


def index(*shape):
    return dense(*shape, dtype="int32")


def offsets(lengths):
    return list(accumulate(lengths, initial=0))


def contents(position, given):
    if isinstance(given, LeftOut):
        return struct.pack("<H2B3I", position, given.absence, 4, 0, 0, 0)
    rows = given if given and isinstance(given[0], list) else [given]
    columns = max(map(len, rows))
    elements = [element for row in rows for element in row + [0] * (columns - len(row))]
    head = struct.pack("<H2B3I", position, 0, 4, len(rows), columns, 0)
    return head + padded(struct.pack(f"<{len(elements)}i", *elements))


class Sampled(Recording):
    def __init__(self, **options):
        super().__init__(values="on", **options)
        self.samples = []

    def call(self, name, arguments, *samples, launched=10, ns=50_000, outputs=None, **options):
        """Each sample is a time and the contents by argument."""
        if options.get("source") == "triton":
            options["notes"] = {"function": name, "source": "pass\n"}
        op = self.operator(name, arguments, outputs=outputs, **options)
        site = self.kernel(f"kernel_of_{op}", launched, ns, op=op)
        words = b"".join(map(value, arguments.values()))
        for sample_ns, tensors in samples:
            head = struct.pack("<2Q4I", START + len(self.samples), sample_ns, op, site, len(words) // 8, len(tensors))
            stored = [contents(list(arguments).index(name), given) for name, given in tensors.items()]
            self.samples.append(head + words + b"".join(stored))
        return op

    def write(self, path, **options):
        super().write(path, **options)
        records = [record(SAMPLE, len(self.samples) - number, body) for number, body in enumerate(self.samples)]
        if records:
            Path(f"{path}.values").write_bytes(b"KHOOKREC" + struct.pack("<2I", 1, 16) + b"".join(records))
        return path


def paged_attention(tokens, sequences, *, pages=100, columns=32, longest=512, **changes):
    """The arguments of vLLM's FlashAttention 3 that matter here."""
    cache = dense(pages, PAGE, KV_HEADS, WIDTH)
    return {
        "q": dense(tokens, HEADS, WIDTH),
        "k": cache,
        "v": cache,
        "q_v": None,
        "out": dense(tokens, HEADS, WIDTH),
        "cu_seqlens_q": index(sequences + 1),
        "seqused_k": index(sequences),
        "max_seqlen_q": tokens - sequences + 1,
        "max_seqlen_k": longest,
        "page_table": index(sequences, columns),
        "softmax_scale": 0.125,
        "is_causal": True,
        "window_size_left": -1,
        "window_size_right": -1,
        "softcap": 0.0,
        **changes,
    }


def batch(queries, keys, table=None):
    """Without a table, each sequence gets pages of its own, scattered."""
    fresh = iter(range(99, 0, -1))
    table = table or [[next(fresh) for _ in range(0, length, PAGE)] for length in keys]
    return {"cu_seqlens_q": offsets(queries), "seqused_k": keys, "page_table": table}


def experts(tokens, *, count=8, top_k=2, depth=256, columns=512, tile=16, sort=True):
    """The first product of vLLM's fused_moe_kernel."""
    routed = tokens * top_k
    room = min(routed + count * (tile - 1), routed * tile) if sort else routed * tile
    return {
        "a_ptr": dense(tokens, depth),
        "b_ptr": dense(count, columns, depth),
        "c_ptr": dense(tokens, top_k, columns),
        "sorted_token_ids_ptr": index(room) if sort else None,
        "expert_ids_ptr": index(-(-room // tile)),
        "num_tokens_post_padded_ptr": index(1),
        "N": columns,
        "EM": room,
        "num_valid_tokens": routed,
        "BLOCK_SIZE_M": tile,
        "BLOCK_SIZE_N": 64,
        "top_k": top_k,
    }


def routing(expert_of_rows, tile=16):
    """As moe_align_block_size leaves it."""
    rows, tiles = [], []
    for expert in sorted(set(expert_of_rows)):
        own = [row for row, chosen in enumerate(expert_of_rows) if chosen == expert]
        own += [len(expert_of_rows)] * (-len(own) % tile)
        rows += own
        tiles += [expert] * (len(own) // tile)
    return {"sorted_token_ids_ptr": rows, "expert_ids_ptr": tiles, "num_tokens_post_padded_ptr": [len(rows)]}


class Tensor(NamedTuple):
    shape: list
    stride: list
    dtype: str
    data: list = None
    align: int = 16


def cases_in(program):
    """The keyword arguments of each case of a reproducer, without running it."""
    (recorded,) = (node for node in ast.parse(program).body if getattr(node, "name", "") == "recorded")
    names = {
        "Tensor": Tensor,
        "schedule": "schedule",
        **dict.fromkeys(["Operator", "TracedOperator", "Kernel", "Exported"], dict),
    }
    return eval(ast.unparse(recorded.body[0].value), {"__builtins__": {"range": range}, **names})
