"""Calls a PyTorch operator by its schema."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch

from report.repro.templates.recorded import DEVICE
from report.repro.templates.tensors import Call, load, make


@dataclass
class Operator:
    """An argument of `...` was not recorded, and gets its default. A function makes one from the others."""

    id: str
    name: str
    arguments: dict[str, Any]
    overload: str = "default"
    module: str = ""
    folder: str = "."
    tf32: bool = False
    reduced_precision: bool = True

    def overloads(self) -> Any:
        namespace, _, name = self.name.partition("::")
        if self.module and not hasattr(getattr(torch.ops, namespace), name):
            load(self.module, self.folder)
        found = getattr(getattr(torch.ops, namespace), name, None)
        if not isinstance(found, torch._ops.OpOverloadPacket):
            raise LookupError(f"{self.name} is not registered; name the module that registers it with --import")
        return found

    def resolve(self) -> tuple[Any, dict[str, Any]]:
        return getattr(self.overloads(), self.overload), self.arguments

    def convert(self, value: Any, kind: str) -> Any:
        if isinstance(value, str) and "Device" in kind:
            return torch.device(DEVICE if value == "cuda" else value)
        if isinstance(value, str) and "int" in kind:
            return vars(torch)[value]  # a dtype, layout or memory format
        is_number = isinstance(value, (int, float))
        if is_number and "Tensor" in kind and not torch._C._should_allow_numbers_as_tensors(self.name[6:]):
            return torch.tensor(value)
        return make(value)

    def prepare(self, seed: int = 0) -> Call:
        function, arguments = self.resolve()
        matmul = torch.backends.cuda.matmul
        matmul.allow_tf32 = self.tf32
        matmul.allow_bf16_reduced_precision_reduction = self.reduced_precision
        matmul.allow_fp16_reduced_precision_reduction = self.reduced_precision
        torch.manual_seed(seed)
        made = {}
        for parameter in function._schema.arguments:
            value = arguments.get(parameter.name, ...)
            if value is ... and not (parameter.has_default_value() or "Optional" in str(parameter.type)):
                raise ValueError(f"the value of {parameter.name} was not recorded")
            made[parameter.name] = parameter.default_value if value is ... else self.convert(value, str(parameter.type))
        call = Call(function, [], {})
        for parameter in function._schema.arguments:
            value = made[parameter.name]
            if callable(value):
                value = value(self.name, made)
            if parameter.kwarg_only:
                call.kwargs[parameter.name] = value
            else:
                call.args.append(value)
        return call
