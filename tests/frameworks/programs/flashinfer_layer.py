"""flashinfer_layer.py eager|graph: FlashInfer's norms, activation and attention, and FlashAttention 4, ten times."""

import sys

import flashinfer
import torch
from flash_attn.cute import flash_attn_func

BATCH, WIDTH, HIDDEN, HEADS, KEY_HEADS, HEAD, PAGE = 8, 4096, 14336, 32, 8, 128, 16
PAGES_EACH, LAST_PAGE = 5, 7


def empty(*shape):
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda")


def indices(values):
    return torch.tensor(values, dtype=torch.int32, device="cuda")


hidden, residual, weight, gated = empty(BATCH, WIDTH), empty(BATCH, WIDTH), empty(WIDTH), empty(BATCH, 2 * HIDDEN)
query, cache = empty(BATCH, HEADS, HEAD), empty(64, 2, PAGE, KEY_HEADS, HEAD)
prompt, prompt_keys = empty(2, 1000, 16, HEAD), empty(2, 1000, 4, HEAD)
decode = flashinfer.BatchDecodeWithPagedKVCacheWrapper(torch.empty(32 << 20, dtype=torch.uint8, device="cuda"))
pages = indices(range(0, BATCH * PAGES_EACH + 1, PAGES_EACH)), indices(range(BATCH * PAGES_EACH))
decode.plan(*pages, indices([LAST_PAGE] * BATCH), HEADS, KEY_HEADS, HEAD, PAGE, q_data_type=torch.bfloat16)


@torch.no_grad()
def layer():
    flashinfer.rmsnorm(hidden, weight)
    decode.run(query, cache)
    flash_attn_func(prompt, prompt_keys, prompt_keys, causal=True)
    flashinfer.fused_add_rmsnorm(hidden, residual, weight)
    flashinfer.silu_and_mul(gated)


layer()
again = layer
if sys.argv[1] == "graph":
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        layer()
    again = graph.replay
for _ in range(9):
    again()
torch.cuda.synchronize()
