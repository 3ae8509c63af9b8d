"""The end of the program that `khook bench` runs. report/bench/runner.h describes its ranges and its journal."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from typing import Any

import torch

from report.repro.templates.candidate import (
    CANDIDATE,
    CHECK,
    Unsupported,
    Wrong,
    check,
    load_candidate,
    prepare_candidate,
    try_candidate,
)
from report.repro.templates.recorded import DEVICE, IMPORTS, recorded
from report.repro.templates.tensors import Call, set_up, synchronize

# 0 fits the number of calls to their length.
REPEAT = 0
PHASE_NS = 100_000_000
LEAST_CALLS, MOST_CALLS = 5, 50
WARM_UP_CALLS = 3


def note(*words: object) -> None:
    with open(sys.argv[1], "a", encoding="utf-8", errors="replace") as journal:
        print(" ".join(" ".join(map(str, words)).split())[:600], file=journal)


@contextlib.contextmanager
def phase(name: str) -> Iterator[None]:
    with contextlib.nullcontext() if DEVICE == "cpu" else torch.cuda.nvtx.range(name):
        yield


def mean_ns(call: Call, count: int) -> int:
    function, args, kwargs = call.function, call.args, call.kwargs
    synchronize()
    start = time.perf_counter_ns()
    for _ in range(count):
        function(*args, **kwargs)
    synchronize()
    return (time.perf_counter_ns() - start) // count


def measure(number: int, side: int, call: Call) -> None:
    synchronize()
    start = time.perf_counter_ns()
    if side:
        try_candidate(call)
    else:
        call.run()
    synchronize()
    first = time.perf_counter_ns() - start
    count = REPEAT or max(LEAST_CALLS, min(MOST_CALLS, PHASE_NS // max(mean_ns(call, WARM_UP_CALLS), 1)))
    mean_ns(call, count)
    with phase(f"khook warm {number} {side}"):
        warm = mean_ns(call, count)
    if DEVICE != "cpu":
        # Reading pushes the operands out of L2 and, unlike writing, leaves nothing for the kernel to write back.
        properties = torch.cuda.get_device_properties(torch.cuda.current_device())
        ballast = torch.empty(getattr(properties, "L2_cache_size", 0) or 64 << 20, device=DEVICE, dtype=torch.float32)
        for _ in range(count):
            ballast.sum()
            with phase(f"khook flushed {number} {side}"):
                call.run()
        synchronize()
    note("times", number, side, count, first, warm)


def attempt(number: int, side: int, case: Any, candidate: Any) -> bool:
    note("begin", number, side)
    try:
        measure(number, side, prepare_candidate(case, candidate) if side else case.prepare())
        caveat = check(case, candidate) if side and CHECK else ""
    except Unsupported as error:
        note("unsupported", number, side, error)
    except Wrong as error:
        note("wrong", number, side, error)
    except Exception as error:
        note("failed", number, side, f"{type(error).__name__}: {error}")
    else:
        note("ok", number, side, caveat)
        return True
    try:
        synchronize()
    except Exception:
        os._exit(1)  # The context is broken, and khook starts another process for the rest.
    return False


def main() -> None:
    try:
        if DEVICE != "cpu" and not torch.cuda.is_available():
            raise RuntimeError(f"PyTorch {torch.__version__} sees no GPU; --device cpu needs none")
        set_up(IMPORTS)
        candidate = load_candidate() if CANDIDATE else None
    except Exception as error:
        note("fatal", 0, 0, f"{type(error).__name__}: {error}")
        return
    for number, case in enumerate(recorded()):
        if attempt(number, 0, case, None) and candidate is not None:
            attempt(number, 1, case, candidate)
        if DEVICE != "cpu":
            torch.cuda.empty_cache()


if __name__ == "__main__":
    main()
