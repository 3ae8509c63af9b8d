"""Writes a Triton kernel as the text of a module that stands alone, for reproducers. Embedded in the library."""

from __future__ import annotations

import ast
import builtins
import contextlib
import enum
import sys
import types
from typing import Any

IMPORTS = ("import triton", "import triton.language as tl")
# Whoever runs a reproducer has these packages, so their functions are imported and not copied.
INSTALLED = ("triton", "torch")
LITERALS = (bool, int, float, str, type(None))


def is_jit(value: object) -> bool:
    return any(kind.__name__ in ("JITFunction", "JITCallable") for kind in type(value).__mro__)


def plain_member(value: Any) -> Any:
    """A member of an enum of numbers or strings equals its value, and a kernel takes either."""
    return value.value if isinstance(value, enum.Enum) and isinstance(value, LITERALS) else value


def decorator_of(function: Any) -> str:
    if type(function).__name__ == "ConstexprFunction":
        return "@triton.constexpr_function"
    options = [
        f"{option}={getattr(function, option)!r}"
        for option in ("do_not_specialize", "do_not_specialize_on_alignment", "noinline")
        if getattr(function, option, None)
    ]
    package = "gluon" if type(function).__name__ == "GluonJITFunction" else "triton"
    return f"@{package}.jit({', '.join(options)})" if options else f"@{package}.jit"


def scope_of(function: Any) -> dict[str, Any]:
    """The globals and enclosing variables that a function can name."""
    python = function.fn
    if python is None:
        # It came from Inductor's cache without its globals. These are the ones that Inductor's kernels use.
        helpers = sys.modules["torch._inductor.runtime.triton_helpers"]
        return {"triton_helpers": helpers, "libdevice": helpers.libdevice, "tl_math": helpers.math}
    scope = dict(python.__globals__)
    for name, cell in zip(python.__code__.co_freevars, python.__closure__ or ()):
        with contextlib.suppress(ValueError):
            scope[name] = cell.cell_contents
    return scope


def free_names(source: str) -> list[str]:
    nodes = list(ast.walk(ast.parse(source)))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound.update(name.id for name in names if isinstance(name.ctx, ast.Store))
    return sorted({name.id for name in names} - bound)


def attributes_read(source: str, name: str) -> list[str]:
    """Those of `name`; none if it is also used as a whole."""
    nodes = list(ast.walk(ast.parse(source)))
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == name]
    read = [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.value in uses]
    return sorted(set(read)) if len(read) == len(uses) else []


class Module:
    """Collects a kernel, the jit functions that it calls, and the modules and constants that they name."""

    def __init__(self) -> None:
        self.imports = list(IMPORTS)
        self.body: list[str] = []
        self.defined: dict[str, Any] = {"triton": sys.modules["triton"], "tl": sys.modules["triton.language"]}
        self.whole = True

    def is_new(self, name: str, value: Any) -> bool:
        """Functions from several modules may use one name for different things, and then they cannot share a file."""
        if name not in self.defined:
            self.defined[name] = value
            return True
        known = self.defined[name]
        if known is not value and (is_jit(value) or repr(known) != repr(value)):
            self.whole = False
        return False

    def text(self) -> str | None:
        if not self.whole:
            return None
        return "\n\n\n".join(["\n".join(dict.fromkeys(self.imports)), *self.body]) + "\n"

    def add_function(self, function: Any) -> None:
        if not self.is_new(function.__name__, function):
            return
        if type(function).__name__ == "GluonJITFunction":
            self.imports.append("from triton.experimental import gluon")
        scope = scope_of(function)
        for name in free_names(function.src):
            if name in scope:
                self.add_name(name, scope[name], function.src)
            elif name not in self.defined and not hasattr(builtins, name):
                self.whole = False
        self.body.append(f"{decorator_of(function)}\n{function.src.rstrip()}")

    def add_name(self, name: str, value: Any, source: str) -> None:
        if isinstance(value, types.ModuleType):
            if self.is_new(name, value):
                self.imports.append(f"import {value.__name__}" + ("" if name == value.__name__ else f" as {name}"))
            return
        expression = self.expression(value)
        if expression is None:
            self.add_stand_in(name, value, attributes_read(source, name))
        elif self.is_new(name, value):
            self.body.append(f"{name} = {expression}")

    def add_stand_in(self, name: str, value: Any, attributes: list[str]) -> None:
        """For an object of which only constants are read, as in the default `LIMIT: tl.constexpr = float8_info.max`."""
        expressions = [self.expression(getattr(value, attribute, value)) for attribute in attributes]
        if not expressions or None in expressions:
            self.whole = False
            return
        if self.is_new(name, value):
            self.body.append(f'{name} = type("Constants", (), {{}})()')
        self.body.append("\n".join(f"{name}.{attribute} = {text}" for attribute, text in zip(attributes, expressions)))

    def expression(self, value: Any) -> str | None:
        """Python that gives `value` inside this module, which gains whatever that needs; None if there is none."""
        value = plain_member(value)
        if isinstance(value, float):
            return f"float('{float(value)!r}')"
        if type(value) in LITERALS:
            return repr(value)
        if type(value) in (tuple, list):
            items = [self.expression(item) for item in value]
            return None if None in items else "(" + "".join(f"{item}, " for item in items).rstrip() + ")"
        if type(value).__name__ == "constexpr":
            inner = self.expression(value.value)
            return inner and f"tl.constexpr({inner})"
        if type(value).__name__ == "dtype" and type(value).__module__.startswith("triton"):
            return f"tl.dtype({value.name!r})"
        module, name = getattr(value, "__module__", None) or "", getattr(value, "__name__", "")
        if is_jit(value) and module.partition(".")[0] not in INSTALLED:
            self.add_function(value)
            return name
        if module != "__main__" and getattr(sys.modules.get(module), "__dict__", {}).get(name) is value:
            self.imports.append(f"import {module}")
            return f"{module}.{name}"
        return None

    def add_inductor_file(self, path: str, kernel: Any) -> int | None:
        """Inductor compiles in other processes, and a kernel comes back without its globals. Returns its line."""
        with open(path, encoding="utf-8") as file:
            text = file.read()
        line = None
        for node in ast.parse(text).body:
            segment = ast.get_source_segment(text, node) or ""
            if isinstance(node, (ast.Import, ast.ImportFrom)):
                self.imports.append(segment)
            elif isinstance(node, (ast.Assign, ast.AnnAssign)):
                self.body.append(segment)
            elif isinstance(node, ast.FunctionDef) and node.name == kernel.__name__:
                self.body.append(f"{decorator_of(kernel)}\n{segment}")
                line = node.lineno
            elif isinstance(node, ast.FunctionDef):
                decorators = [f"@{ast.get_source_segment(text, decorator)}" for decorator in node.decorator_list]
                self.body.append("\n".join([*decorators, segment]))
        return line
