"""Finds the overload for the unnamed arguments of a PyTorch profiler trace."""

from __future__ import annotations

from typing import Any

from report.repro.templates.operators import Operator
from report.repro.templates.tensors import Tensor

# For a value that the trace lacks and that has no default.
STAND_INS: dict[str, Any] = {"int": 1, "number": 1, "float": 1.0, "bool": False, "Device": "cuda"}


def fits(value: Any, kind: str) -> bool:
    if kind.startswith("Optional["):
        return value is None or fits(value, kind[9:-1])
    if value is None or value is ...:
        return (value is ... and kind != "Tensor") or kind in ("str", "Device")
    if isinstance(value, list):
        return kind.startswith("List[") and all(fits(item, kind[5:-1]) for item in value)
    if isinstance(value, Tensor) or callable(value):
        return kind == "Tensor"
    return kind in (type(value).__name__, "number") or (isinstance(value, int) and kind in ("float", "bool"))


class TracedOperator(Operator):
    """A trace names neither the overload nor the arguments, so the first overload that fits is taken."""

    def resolve(self) -> tuple[Any, dict[str, Any]]:
        packet, values = self.overloads(), list(self.arguments.values())
        functions = [getattr(packet, name) for name in packet.overloads()]
        for function in sorted(functions, key=lambda function: len(function._schema.arguments)):
            parameters = function._schema.arguments
            if len(parameters) < len(values) or not all(p.has_default_value() for p in parameters[len(values) :]):
                continue
            arguments = {}
            for parameter, value in zip(parameters, values):
                kind = str(parameter.type)
                if not fits(value, kind):
                    break
                if value is ... or (value is None and not kind.startswith("Optional[")):
                    value = ... if parameter.has_default_value() else STAND_INS.get(kind, ...)
                arguments[parameter.name] = value
            else:
                return function, arguments
        raise LookupError(f"no overload of {self.name} in this PyTorch takes the {len(values)} traced arguments")
