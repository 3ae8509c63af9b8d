"""Reports Triton's launches to the library, in which this file is embedded.

It wraps the two calls that every launch passes through: Triton's CudaLauncher, and the launchers that Inductor
generates for kernels which it starts itself. Triton's own launch hooks are left alone, since Inductor launches
differently when one is set. Nothing is stored on their objects, which Inductor pickles.
"""

from __future__ import annotations

import contextlib
import sys
import types
import weakref
from typing import TYPE_CHECKING, Any, Callable

if TYPE_CHECKING:
    # Where a parameter's value is: its index among a launch's arguments, or the value itself in a tuple.
    Slot = int | tuple[Any]
    # A signature, or 0 when the kernel cannot be described, and a slot for each parameter.
    Plan = tuple[int, tuple[Slot, ...]]

    # triton.c provides these.
    host_code = compile("", "this file", "exec")
    host_source: dict[str, Any] = {}  # the globals of triton_source.py

    def host_signature(name_arguments_notes: tuple[str, ...], argument_count: int) -> int: ...
    def host_enter(arguments: tuple[Any, ...], plan: Plan) -> None: ...
    def host_leave(arguments: tuple[Any, ...]) -> None: ...
    def host_notice(text: str) -> None: ...


# Grid (3), stream, function, two kinds of metadata and two hooks come before the kernel's own arguments.
LAUNCHER_PREFIX = 9
# Frames from calling_autotuner() up to the autotuner, with some to spare.
AUTOTUNER_DEPTH = 10
OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
# Noted only when they differ from these values.
SWITCHES = {"enable_fp_fusion": True, "launch_cooperative_grid": False, "launch_pdl": False}


def simplify(value: Any) -> Any:
    """An argument in terms that triton.c reads. Bytes name a value that cannot be shown."""
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    if isinstance(value, (tuple, list)):
        return tuple(value)
    kind = type(value).__name__
    if kind == "constexpr":
        return value.value
    if kind == "TensorWrapper":
        return value.base
    if kind == "TensorDescriptor":
        return (value.base, tuple(value.shape), tuple(value.strides), tuple(value.block_shape))
    return kind.encode()


def is_plain(value: Any) -> bool:
    if type(value) is tuple:
        return all(is_plain(item) for item in value)
    return type(value) in (bool, int, float, str, type(None))


def calling_autotuner() -> Any:
    """The Inductor autotuner that is launching, if any. Only it knows the kernel's file."""
    frame: types.FrameType | None = sys._getframe()
    for _ in range(AUTOTUNER_DEPTH):
        if frame is None:
            break
        if frame.f_code.co_filename.endswith("triton_heuristics.py") and hasattr(
            frame.f_locals.get("self"), "filename"
        ):
            return frame.f_locals["self"]
        frame = frame.f_back
    return None


def describe_source(function: Any, module: Any) -> dict[str, Any]:
    """Adds the kernel to `module`, and returns the notes on where it comes from."""
    autotuner = calling_autotuner()
    if autotuner is not None and autotuner.filename:
        notes = {"compiler": "inductor", "file": autotuner.filename}
        with contextlib.suppress(OSError):
            notes["line"] = module.add_inductor_file(autotuner.filename, function)
        if notes.get("line") is None:
            module.add_function(function)
        return notes
    module.add_function(function)
    if function.fn is None:
        return {}
    code = function.fn.__code__
    return {"file": code.co_filename, "line": code.co_firstlineno, "module": function.fn.__module__}


def by_name(mapping: dict[Any, Any], names: list[str]) -> dict[str, Any]:
    """Versions of Triton key their tables by name, by index, or by a path of indices into tuples."""
    named = {}
    for key, value in mapping.items():
        if isinstance(key, tuple) and len(key) == 1:
            key = key[0]
        if not isinstance(key, tuple):
            named[key if isinstance(key, str) else names[key]] = value
    return named


def make_plan(function: Any, meta: dict[str, Any], passed: list[str], first: int) -> Plan:
    """Describes a compiled kernel whose parameters `passed` are a launch's arguments from index `first` on."""
    names = list(function.arg_names)
    constants, kinds = by_name(meta["constants"], names), by_name(meta["signature"], names)
    constexprs = [parameter.name for parameter in function.params if parameter.is_constexpr]
    module = host_source["Module"]()
    notes = describe_source(function, module)
    slots: list[Slot] = []
    expressions = []
    for name in names:
        if name in passed and (name not in constexprs or name not in constants):
            slots.append(first + passed.index(name))
            continue
        value: Any = constants.get(name)
        value = value.value if type(value).__name__ == "constexpr" else value
        value = host_source["plain_member"](value)
        if not is_plain(value):
            value = module.expression(value) or type(value).__name__.encode()
            expressions.append(name)
        slots.append((value,))
    notes.update({option: meta.get(option) for option in OPTIONS})
    notes.update({switch: meta[switch] for switch, usual in SWITCHES.items() if meta.get(switch, usual) != usual})
    notes["signature"] = "; ".join(f"{name}: {kinds.get(name, 'constexpr')}" for name in names)
    notes["constexprs"] = ",".join(constexprs)
    notes["expressions"] = ",".join(expressions)
    notes["function"] = function.__name__
    notes["source"] = module.text()
    pairs = [text for name, value in notes.items() if value not in (None, "") for text in (name, str(value))]
    return host_signature((meta.get("name") or function.__name__, *names, *pairs), len(names)), tuple(slots)


def plan_triton(source: Any, metadata: Any, count: int) -> Plan:
    if not hasattr(source, "fn"):  # compiled from IR, so its parameters have no names
        return host_signature((metadata.name,), 0), tuple(range(LAUNCHER_PREFIX, count))
    names = list(source.fn.arg_names)
    # Before 3.3, constexprs are not passed.
    passed = names if count - LAUNCHER_PREFIX == len(names) else list(by_name(source.signature, names))
    if count - LAUNCHER_PREFIX != len(passed):
        raise TypeError(f"{count} arguments for {len(names)} parameters")
    meta = {**metadata._asdict(), "constants": source.constants, "signature": source.signature}
    return make_plan(source.fn, meta, passed, LAUNCHER_PREFIX)


def plan_inductor(result: Any, launcher: Any) -> Plan:
    passed = list(launcher.__code__.co_varnames[: launcher.__code__.co_argcount])
    meta = {"num_ctas": 1, **result.compile_meta, "name": result.inductor_meta.get("kernel_name")}
    return make_plan(calling_autotuner().fn, meta, passed, 0)


def try_plan(planner: Callable[..., Plan], *arguments: Any) -> Plan:
    # Planning calls the standard library, which an active torch.compile would try to compile.
    frames = getattr(getattr(sys.modules.get("torch._C"), "_dynamo", None), "eval_frame", None)
    switch_compiler = getattr(frames, "set_eval_frame", lambda _: None)
    compiler = switch_compiler(None)
    try:
        return planner(*arguments)
    except Exception as error:
        host_notice(f"some Triton kernels show only raw arguments: {type(error).__name__}: {error}")
        return 0, ()
    finally:
        switch_compiler(compiler)


def watch_triton(backends: dict[str, Any]) -> None:
    if "nvidia" not in backends:
        return
    # Before 3.3 the driver's module is not in sys.modules.
    launcher_class = backends["nvidia"].driver.__init__.__globals__["CudaLauncher"]
    original_init, original_call = launcher_class.__init__, launcher_class.__call__
    # By launcher. A WeakKeyDictionary would run Python of its own at each launch.
    kernels: dict[weakref.ref[Any], tuple[Any, Any]] = {}
    plans: dict[weakref.ref[Any], Plan] = {}

    def init(self: Any, src: Any, metadata: Any, *rest: Any, **named: Any) -> None:
        original_init(self, src, metadata, *rest, **named)
        kernels[weakref.ref(self, kernels.pop)] = src, metadata

    def call(self: Any, *arguments: Any, **named: Any) -> Any:
        plan = plans.get(weakref.ref(self))
        if plan is None:
            plan = try_plan(plan_triton, *kernels.get(weakref.ref(self), (None, None)), len(arguments))
            plans[weakref.ref(self, plans.pop)] = plan
        try:
            host_enter(arguments, plan)
            return original_call(self, *arguments, **named)
        finally:
            host_leave(arguments)

    launcher_class.__init__, launcher_class.__call__ = init, call


def wrap_launcher(result: Any, launcher: Any) -> Any:
    plan = None

    def launch(*arguments: Any, **named: Any) -> Any:
        nonlocal plan
        if plan is None:
            plan = try_plan(plan_inductor, result, launcher)
        try:
            host_enter(arguments, plan)
            return launcher(*arguments, **named)
        finally:
            host_leave(arguments)

    # Inductor keeps a launcher's configuration in its attributes. The two functions share them.
    launch.__dict__ = launcher.__dict__
    launch.__kwdefaults__ = {"wrapped": (result, launcher)}
    return launch


def watch_inductor(_marker: object) -> None:
    heuristics = sys.modules["torch._inductor.runtime.triton_heuristics"]
    if not hasattr(heuristics, "StaticTritonCompileResult"):
        return
    make_launcher = heuristics.StaticTritonCompileResult.make_launcher
    heuristics.StaticTritonCompileResult.make_launcher = lambda self, *rest, **named: wrap_launcher(
        self, make_launcher(self, *rest, **named)
    )
    # Newer versions copy a launcher's code to make a faster one, so they must be given the real one.
    build_fast = getattr(heuristics.CachingAutotuner, "_build_fast_launcher", None)
    if build_fast is None:
        return

    def build_wrapped(self: Any, launcher: Any) -> Any:
        result, real = (getattr(launcher, "__kwdefaults__", None) or {}).get("wrapped", (None, launcher))
        fast = build_fast(self, real)
        return wrap_launcher(result, fast) if result and fast else fast

    heuristics.CachingAutotuner._build_fast_launcher = build_wrapped


def hide_from_dynamo(skip_code: Callable[[types.CodeType], None]) -> None:
    """After a graph break, torch.compile tries to compile every function that is called. It must not try these."""
    pending = [host_code, host_source["host_code"]]
    while pending:
        code = pending.pop()
        skip_code(code)
        pending.extend(constant for constant in code.co_consts if isinstance(constant, types.CodeType))
