"""Makes arguments from their descriptions."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from report.repro.templates.recorded import DEVICE


@dataclass
class Tensor:
    """Floats are normal and integers zero, unless `values` says otherwise. `data` has the first integers, by rows."""

    shape: list[int]
    stride: list[int]
    dtype: str
    align: int = 16
    device: str = ""
    pinned: bool = False
    values: str = ""
    limit: int = 0
    data: list[Any] | None = None

    def given(self, data: list[Any], count: int, dtype: torch.dtype) -> torch.Tensor:
        dense, flat = torch.zeros(self.shape, dtype=dtype), torch.zeros(count, dtype=dtype)
        for index, row in enumerate(data if len(self.shape) > 1 else [data]):
            if row:
                dense.view(-1, *self.shape[-1:] or [1])[index, : len(row)] = torch.tensor(row)
        flat.as_strided(self.shape, self.stride).copy_(dense)
        return flat

    def contents(self, count: int, dtype: torch.dtype, device: str) -> torch.Tensor:
        if self.data is not None:
            return self.given(self.data, count, dtype).to(device)
        if self.values == "indices":
            # A prime step scatters them, and repeats none before it must.
            return (torch.arange(count) * 2654435761 % max(self.limit, 1)).to(device, dtype)
        if self.values == "offsets":
            return (torch.arange(count) * self.limit // max(count - 1, 1)).to(device, dtype)
        if self.values == "any":
            return torch.randint(-100 if dtype.is_signed else 0, 100, [count], dtype=dtype, device=device)
        if dtype == torch.bool:
            return torch.rand(count, device=device) < 0.5
        if "float4" in self.dtype:
            return torch.randint(256, [count], dtype=torch.uint8, device=device).view(dtype)
        if dtype.is_floating_point or dtype.is_complex:
            random = torch.rand if self.values == "positive" else torch.randn
            return random(count, dtype=dtype if dtype.itemsize > 1 else torch.float16, device=device).to(dtype)
        return torch.full([count], int(self.values == "positive"), dtype=dtype, device=device)

    def make(self) -> torch.Tensor:
        dtype = getattr(torch, self.dtype)
        offset = self.align % 16 // dtype.itemsize
        span = 0 if 0 in self.shape else 1 + sum((size - 1) * step for size, step in zip(self.shape, self.stride))
        flat = self.contents(span, dtype, self.device or DEVICE)
        if offset:
            flat = flat.new_empty(offset + span)[offset:].copy_(flat)
        if self.pinned and DEVICE != "cpu":
            flat = flat.pin_memory()
        return flat.as_strided(self.shape, self.stride)


def make(value: Any) -> Any:
    if isinstance(value, list):
        return [make(item) for item in value]
    return value.make() if isinstance(value, Tensor) else value


@dataclass
class Call:
    function: Callable[..., Any]
    args: list[Any]
    kwargs: dict[str, Any]

    def run(self) -> Any:
        return self.function(*self.args, **self.kwargs)


def load(name: str, folder: str = ".") -> Any:
    """Import a module, a .py file or a library of operators."""
    if name.endswith(".so") and os.path.exists(name):
        return torch.ops.load_library(name)
    if name.endswith(".py"):
        folder, name = os.path.split(name[:-3])
        sys.path.insert(0, os.path.abspath(folder))
    elif os.path.abspath(folder) not in sys.path:
        sys.path.append(os.path.abspath(folder))
    return importlib.import_module(name)


def synchronize() -> None:
    if DEVICE != "cpu":
        torch.cuda.synchronize()


def set_up(imports: list[str]) -> None:
    if DEVICE != "cpu":
        torch.cuda.set_device(torch.device(DEVICE).index or 0)
    for name in imports:
        load(name)
