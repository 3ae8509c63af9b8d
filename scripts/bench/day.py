"""A server's day in miniature: whether khook's tables go on learning, within their bounds. day.c is the program."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scripts.bench.tools import BUILD, KHOOK, Program, Row, preloaded

DAY = BUILD / "bench/day"
LAUNCHES = 100_000_000
HOT_TOKENS, HOT_CALLS = 7001, 100_000
# At the durations that the simulator gives products of these sizes, the day would take an hour.
BRIEF_KERNELS = {"SIMGPU_DURATIONS": "*=10"}


def peak_megabytes(program: Program) -> float:
    kibibytes = float(program.process.communicate()[0])
    if program.process.returncode:
        raise RuntimeError(f"{program.process.args!r} ended with {program.process.returncode}")
    return kibibytes * 1024 / 1e6


def ask(*arguments: object) -> Any:
    return json.loads(subprocess.check_output([str(KHOOK), *map(str, arguments)]))


def day() -> Iterator[Row]:
    folder = Path("khook-out/day")
    floor = peak_megabytes(Program(DAY, 1_000_000, env=BRIEF_KERNELS))
    peak = peak_megabytes(Program(DAY, LAUNCHES, env=BRIEF_KERNELS | preloaded(run="day")))
    coverage = ask("report", folder, "--format", "json")["coverage"]
    operators = ask("export", "shapes", folder)["operators"]
    own_row = sum(op["calls"] for op in operators if op["args"].get("n") == HOT_TOKENS and "sizes" not in op)
    size = sum(path.stat().st_size for path in folder.glob("*.khook"))
    what = "a day in miniature: kernel time without a shape"
    yield Row(what, "all kernel time", 100 * (1 - coverage["shape_share"]), 100, "%", 0.01)
    yield Row(
        "its late hot shape: calls outside its own row", "all its calls", HOT_CALLS - own_row, HOT_CALLS, "calls", 0.05
    )
    yield Row("khook's memory in it", "the promised bound", peak - floor, 64, "MB", 1)
    yield Row("its recording", "the promised bound", size / 1e6, 160, "MB", 1)
