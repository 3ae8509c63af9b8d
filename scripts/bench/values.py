"""What KHOOK_VALUES adds to a program that khook records anyway."""

import os
import statistics
from collections.abc import Iterator

from scripts.bench.tools import ROOT, Program, Row, preloaded

# Two processes that do the same differ by about as much as is measured here, so there are several of each kind.
PAIRS = 6
ROUNDS = 100


def added_by_a_pair(command: list[object]) -> tuple[float, float]:
    """The time added to a step, and the step's time. Each round has the two side by side."""
    programs = [Program(*command, env=preloaded(values=values)) for values in ("off", "on")]
    rounds = [[program.ask("steps") for program in programs] for _ in range(ROUNDS)]
    for program in programs:
        program.close()
    return statistics.median(on - off for off, on in rounds), statistics.median(off for off, _ in rounds)


def values() -> Iterator[Row]:
    command: list[object] = [os.environ["TORCH_PYTHON"], ROOT / "scripts/bench/attention.py"]
    added, step = map(statistics.mean, zip(*(added_by_a_pair(command) for _ in range(PAIRS))))
    yield Row("added per decode step by KHOOK_VALUES=on", "the step's host time", added / 1e3, step / 1e3, "us", 0.01)

    slow = {"SIMGPU_FAST": "0", "SIMGPU_DURATIONS": "*flash*=100000000"}
    program = Program(*command, env={**preloaded(values="on"), **slow})
    launching, running = program.ask_all("burst")
    program.close()
    yield Row("launching 16 calls that are all sampled", "the GPU's time", launching / 1e6, running / 1e6, "ms", 0.05)
