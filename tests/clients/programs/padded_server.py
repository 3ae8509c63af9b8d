"""An engine in small: graphs for 512 and 1,024 tokens, vLLM's labels, and batches that fit neither."""

import time

import torch
import triton
import triton.language as tl
from torch.profiler import record_function


@triton.autotune([triton.Config({"BLOCK": size}) for size in (64, 128)], key=["count"])
@triton.jit
def clear(pointer, count, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    tl.store(pointer + offsets, 0.0, mask=offsets < count)


weight = torch.empty(8192, 8192, device="cuda")
inputs = {size: torch.empty(size, 8192, device="cuda") for size in (512, 1024, 2000)}
graphs = {size: torch.cuda.CUDAGraph() for size in (512, 1024)}
for size, graph in graphs.items():
    inputs[size] @ weight
    with torch.cuda.graph(graph):
        inputs[size] @ weight

for index, tokens in enumerate([512] * 5 + [520] * 100 + [2000] * 4):
    with record_function(f"execute_context_0(0)_generation_{tokens}({tokens})"):
        if tokens == 2000:
            for _ in range(2):
                inputs[tokens] @ weight
                time.sleep(0.1)
        else:
            graphs[512 if tokens == 512 else 1024].replay()
        if index == 2:
            clear[(1,)](weight, 64)
        torch.cuda.synchronize()
