"""Calls a function that a library exports to tvm-ffi."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from typing import Any

import torch

from report.repro.templates.tensors import Call, load, make


@functools.cache
def library(file: str) -> Any:
    if not os.path.exists(file):
        raise FileNotFoundError(f"{file} is gone; running the application again builds it")
    return load("tvm_ffi").load_module(file)


@dataclass
class Exported:
    """The arguments go by position."""

    id: str
    file: str
    name: str
    arguments: dict[str, Any]

    def prepare(self, seed: int = 0) -> Call:
        function = library(self.file).get_function(self.name)
        torch.manual_seed(seed)
        return Call(function, [make(value) for value in self.arguments.values()], {})
