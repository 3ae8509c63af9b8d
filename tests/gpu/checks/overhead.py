"""What profiling adds to a decode step. The variants take turns, and the mean counts: a median cannot see sampling."""

import json
import random
import statistics
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from rig import Rig, Row, check, figure, verdict

MODES = ("eager", "graph", "graph ahead")
DEADLINE = 400


class Variant(NamedTuple):
    name: str
    khook: dict[str, str] | None = None
    flags: tuple[str, ...] = ()


BASELINES = [Variant("no profiler"), Variant("no profiler, again")]
EVENT_WINDOWS = {"timer": "events", "start": "profiler"}


class Worker:
    def __init__(self, variant: Variant, process: subprocess.Popen[bytes]) -> None:
        self.variant = variant
        self.process = process
        self.times: dict[str, list[float]] = {mode: [] for mode in MODES}

    def answer(self) -> list[float]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"'{self.variant.name}' ended with {self.process.wait()}")
        return list(json.loads(line))

    def take_turn(self, mode: str, steps: int) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{json.dumps([mode, steps])}\n".encode())
        self.process.stdin.flush()
        self.times[mode] += self.answer()


@contextmanager
def started(rig: Rig, name: str, variant: Variant) -> Iterator[Worker]:
    command = rig.python_command("decode_speed.py", *variant.flags)
    process = rig.start(name, *command, khook=variant.khook, piped=True)
    deadline = threading.Timer(DEADLINE, process.kill)
    deadline.start()
    try:
        with process:
            yield Worker(variant, process)
    finally:
        deadline.cancel()


def describe(times: list[float], base: list[float]) -> str:
    mean = statistics.fmean(times)
    p99 = statistics.quantiles(times, n=100, method="inclusive")[-1]
    return f"{mean:.2f} ms ({mean / statistics.fmean(base) - 1:+.1%}), p99 {p99:.2f}"


def compare(rig: Rig, name: str, variants: list[Variant], modes: tuple[str, ...], rounds: int) -> Iterator[Row]:
    rounds, steps = (1, 3) if rig.simulated else (rounds, 15)
    order = random.Random(0)
    with ExitStack() as stack:
        workers = [stack.enter_context(started(rig, f"{name}-{i}", one)) for i, one in enumerate(BASELINES + variants)]
        for worker in workers:
            worker.answer()
        turns = [(worker, mode) for worker in workers for mode in modes]
        for _ in range(rounds):
            order.shuffle(turns)
            for worker, mode in turns:
                worker.take_turn(mode, steps)
    (rig.folder / f"{name}.json").write_text(json.dumps({worker.variant.name: worker.times for worker in workers}))
    base = workers[0].times
    for worker in workers:
        yield figure(worker.variant.name, "; ".join(f"{m} {describe(worker.times[m], base[m])}" for m in modes))


@check(alone=True)
def overhead(rig: Rig) -> Iterator[Row]:
    variants = [
        Variant("cupti", {}),
        Variant("cupti, shapes and stacks off", {"shapes": "off", "stacks": "off"}),
        Variant("cupti, whole graphs", {"graphs": "whole"}),
        Variant("events", {"timer": "events"}),
        Variant("stopped", {"start": "manual"}),
        Variant("torch.profiler with shapes", flags=("--profile", "shapes")),
    ]
    yield from compare(rig, "overhead", variants, MODES, rounds=10)


@check(alone=True)
def counting_cost(rig: Rig) -> Iterator[Row]:
    """With no CUPTI in the process: what counting costs, and what events and shapes cost in a share of the steps."""
    variants = [
        Variant("counting only", {"shapes": "off", "stacks": "off"}, ("--claim-cupti",)),
        Variant("events and shapes in 2% of steps", EVENT_WINDOWS, ("--windows", "0.02")),
        Variant("events and shapes in 5% of steps", EVENT_WINDOWS, ("--windows", "0.05")),
    ]
    yield from compare(rig, "counting", variants, MODES[:2], rounds=20)
    said = (rig.folder / f"counting-{len(BASELINES)}/stderr").read_text()
    yield verdict("the first of these only counted", "counted from here on, but not timed" in said)
