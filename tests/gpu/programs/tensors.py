"""Holds some tensors, is refused one, and goes on."""

import contextlib
import ctypes
import json

import torch

kept = [torch.ones(size, device="cuda") for size in (1, 1000, 3 << 20)]
(kept[2] + 1).sum()
with contextlib.suppress(torch.OutOfMemoryError):
    torch.empty(1 << 40, device="cuda")
reserved = torch.cuda.memory_reserved()
kept.append(kept[1] * 2)
torch.cuda.synchronize()
result = {
    "tensors": [torch.cuda.memory_allocated(), torch.cuda.max_memory_allocated()],
    "reserved": reserved,
    "multiprocessors": torch.cuda.get_device_properties(0).multi_processor_count,
}
print(json.dumps(result), flush=True)
# Python's end would free them.
ctypes.CDLL(None).exit(0)
