"""What profiling adds to a decode step. The variants take turns, and the mean counts: a median cannot see sampling."""

import json
import random
import statistics
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from rig import Rig, Row, Run, check, equal, figure, verdict

MODES = ("eager", "graph", "graph ahead")
DEADLINE = 400


class Variant(NamedTuple):
    name: str
    khook: dict[str, str] | None = None
    flags: tuple[str, ...] = ()
    after_detail: bool = False
    limits: tuple[float, ...] = ()  # by mode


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


def ask_for_detail(rig: Rig, name: str, worker: Worker) -> Row:
    with rig.start(f"{name}-detail", rig.khook, "detail", "1s", rig.folder / name / "khook-out") as asking:
        while asking.poll() is None:
            worker.take_turn("graph ahead", 5)
    longest = max(worker.times["graph ahead"])
    worker.times["graph ahead"].clear()
    said = (rig.folder / f"{name}-detail/stderr").read_text()
    return verdict("khook detail attaches and lets go", asking.returncode == 0, f"longest step {longest:.0f} ms {said}")


def judge(worker: Worker, baselines: list[Worker]) -> Iterator[Row]:
    """A limit is missed only by more than the two baselines differ."""
    for mode, limit in zip(MODES, worker.variant.limits):
        first, second = (statistics.fmean(baseline.times[mode]) for baseline in baselines)
        added = statistics.fmean(worker.times[mode]) / statistics.fmean([first, second]) - 1
        noise = abs(first / second - 1)
        name = f"{worker.variant.name}, {mode}, under {limit:.0%}"
        yield verdict(name, added <= limit + noise, f"{added:+.1%}, and the baselines differ by {noise:.1%}")


def compare(rig: Rig, name: str, variants: list[Variant], modes: tuple[str, ...], rounds: int) -> Iterator[Row]:
    rounds, steps = (1, 3) if rig.simulated else (rounds, 15)
    order = random.Random(0)
    with ExitStack() as stack:
        workers = [stack.enter_context(started(rig, f"{name}-{i}", one)) for i, one in enumerate(BASELINES + variants)]
        for number, worker in enumerate(workers):
            worker.answer()
            if worker.variant.after_detail:
                yield ask_for_detail(rig, f"{name}-{number}", worker)
        turns = [(worker, mode) for worker in workers for mode in modes]
        for _ in range(rounds):
            order.shuffle(turns)
            for worker, mode in turns:
                worker.take_turn(mode, steps)
    (rig.folder / f"{name}.json").write_text(json.dumps({worker.variant.name: worker.times for worker in workers}))
    base = workers[0].times
    for worker in workers:
        yield figure(worker.variant.name, "; ".join(f"{m} {describe(worker.times[m], base[m])}" for m in modes))
    for worker in [] if rig.simulated else workers:
        yield from judge(worker, workers[: len(BASELINES)])


def compare_times(name: str, summary: Any, full: Any) -> Row:
    """The mean times of the ten heaviest kernels."""
    own = {kernel["name"]: kernel for kernel in summary["kernels"]}
    errors = [
        (own[kernel["name"]]["estimate_ns"] or 0) / own[kernel["name"]]["count"] / kernel["total_ns"] * kernel["count"]
        - 1
        for kernel in full["kernels"][:10]
    ]
    return verdict(f"{name} agrees with full", max(map(abs, errors)) < 0.15, " ".join(f"{e:+.0%}" for e in errors))


@check(alone=True)
def overhead(rig: Rig) -> Iterator[Row]:
    """Each level of detail, and that the cheap ones tell what the full one does."""
    variants = [
        Variant("full", {}, limits=(0.35,)),
        Variant("sampled", {"detail": "sampled"}, limits=(0.10, 0.05, 0.05)),
        Variant("light", {"detail": "light"}, limits=(0.05, 0.01, 0.01)),
        Variant("light, after khook detail", {"detail": "light"}, after_detail=True),
    ]
    yield from compare(rig, "overhead", variants, MODES, rounds=20)
    runs = [Run(rig.folder / f"overhead-{len(BASELINES) + i}", 0) for i in range(len(variants))]
    full, sampled, light, detailed = (run.summary for run in runs)
    yield equal("sampled has no warning", sampled["warnings"], [])
    yield equal("light counts what full does", light["coverage"]["executions"], full["coverage"]["executions"])
    yield equal("and so does sampled", sampled["coverage"]["executions"], full["coverage"]["executions"])
    shares = [summary["coverage"]["shape_share"] for summary in (detailed, full)]
    yield verdict("nodes that were timed late have their shapes", shares[0] >= shares[1] - 0.02, shares)
    # Three steps are too few for a sample.
    if not rig.simulated:
        yield compare_times("sampled", sampled, full)
        yield compare_times("khook detail", detailed, full)


@check(alone=True)
def settings_cost(rig: Rig) -> Iterator[Row]:
    variants = [
        Variant("cupti, shapes and stacks off", {"shapes": "off", "stacks": "off"}),
        Variant("cupti, whole graphs", {"graphs": "whole"}),
        Variant("events", {"timer": "events"}),
        Variant("stopped", {"start": "manual"}),
        Variant("torch.profiler with shapes", flags=("--profile", "shapes")),
    ]
    yield from compare(rig, "settings", variants, MODES, rounds=10)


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
