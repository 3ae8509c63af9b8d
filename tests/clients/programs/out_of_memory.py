"""A model that runs out of memory and goes on, runs out again and waits for a line, and then hangs."""

import contextlib
import ctypes
import random

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(1024, 8192, bias=False)
        self.down = nn.Linear(8192, 1024, bias=False)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.down(self.up(x))


torch.set_grad_enabled(False)
with torch.device("cuda"):
    model = Model()
    chance, kept = random.Random(1), {}
    for _ in range(200):
        kept[chance.randrange(20)] = model(torch.empty(chance.randrange(1, 300), 1024))
    with contextlib.suppress(torch.OutOfMemoryError):
        torch.empty(1 << 32)
    huge = torch.ones(40_000, 1024)
    torch.cuda.synchronize()
    try:
        model(huge)
    except torch.OutOfMemoryError:
        print(
            torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated(), torch.cuda.memory_reserved(), flush=True
        )
        input()
    ctypes.CDLL("libcuda.so.1").simgpu_next_duration(ctypes.c_uint64(1 << 62))
    model(torch.empty(7, 1024)).sum().item()
