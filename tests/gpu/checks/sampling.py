"""Experiments on ways to time less than everything: what CUPTI costs at rest, and whether it can come and go."""

import math
import random
import statistics
from collections.abc import Iterator

from probes import numbers, probe
from rig import Rig, Row, check, equal, figure, verdict

ATTACH = "subscribe+callbacks+buffers+records"

# Each list is one process, which goes from state to state.
SUBSCRIBED = {
    "no CUPTI": "nothing",
    "no CUPTI, again": "nothing",
    "initialised": "ask",
    "subscribed": "subscribe",
    "unsubscribed": "no-subscribe",
    "callbacks and records": ATTACH,
    "both off again": "settle+no-records+no-callbacks+settle",
    "then unsubscribed": "no-subscribe",
    "finalized": "subscribe+finalize",
}
UNSUBSCRIBED = {
    "no CUPTI ": "nothing",
    "records with no subscriber": "no-per-thread+buffers+records",
    "records off again": "settle+no-records+settle",
    "records on, zeroed buffers": "zeroed+records",
    "records on, 4 MB buffers": "settle+no-zeroed+bytes=4194304",
}


@check(alone=True)
def cupti_states(rig: Rig) -> Iterator[Row]:
    for index, states in enumerate((SUBSCRIBED, UNSUBSCRIBED)):
        empty = probe(rig, "states", *states.values())
        decode = rig.python(f"decode-states-{index}", "decode_states.py", *states.values()).result
        for step, name in enumerate(states):
            host = [f"{mode} {empty[f'{step}_{mode}_ns_per_kernel'].split()[1]}" for mode in ("eager", "graph")]
            steps = [f"{mode} {decode[step][mode] / decode[0][mode] - 1:+.1%}" for mode in ("eager", "graph")]
            change = f"the change took {decode[step]['change_ms']:.0f} ms"
            yield figure(name, f"host ns per empty kernel: {', '.join(host)}; decode: {', '.join(steps)}; {change}")
        yield verdict("results unchanged", all(state["same"] for state in decode))


@check(alone=True)
def late_attach(rig: Rig) -> Iterator[Row]:
    graphs = 2 if rig.simulated else 100
    early, late = (probe(rig, "attach", when, graphs) for when in ("early", "late"))
    stall = f"{late['attach_ms']} ms; another thread's longest replay {late['longest_replay_ms']} ms"
    yield figure(f"attaching beside {graphs} graphs of 500 nodes", stall)
    for graph in ("replayed_before", "never_replayed", "gap_and_child"):
        name = graph.replace("_", " ")
        yield equal(f"{name}, records", len(late[graph].split()), len(early[graph].split()))
        yield verdict(f"{name}, with the launch's id", "!" not in late[graph])
        same = numbers(late[graph]) == numbers(early[graph])
        yield figure(f"{name}, nodes", "as with an early attach" if same else f"{late[graph]}; early {early[graph]}")


@check(alone=True)
def switching(rig: Rig) -> Iterator[Row]:
    cycles = 50 if rig.simulated else 2000
    for who in ("launcher", "elsewhere"):
        found = probe(rig, "switching", who, cycles)
        wrong = int(found["unannounced"]) + int(found["mismatched"])
        detail = f"{wrong} wrong of {found['records']} in {cycles} cycles"
        yield verdict(f"{who}, records bear their launch's id", int(found["records"]) and not wrong, detail)
        replays = f"{found['partial_replays']} replays in part and {found['whole_replays']} whole"
        yield figure(f"{who}, at the edges", f"{found['untimed']} untimed, {found['overlong']} over 1 ms; {replays}")
        yield figure(f"{who}, cost", f"on {found['on_us']} us, off {found['off_us']} us, at most {found['longest_us']}")


@check(alone=True)
def finalize_cycles(rig: Rig) -> Iterator[Row]:
    found = probe(rig, "cycles", 3 if rig.simulated else 20)
    yield equal("every cycle has its records", found["records"], found["launched"])
    yield figure("with their launch's id", f"{found['joined']} of {found['records']}")
    yield figure("host ns per node", f"{found['before_ns_per_node']} before, {found['after_ns_per_node']} after")
    yield figure("a cycle", f"attach {found['attach_ms']} ms, detach {found['detach_ms']} ms")
    yield figure("growth after the first cycle", f"{found['growth_mb']} MB")


@check(alone=True)
def whole_switching(rig: Rig) -> Iterator[Row]:
    found = probe(rig, "whole", status=None)
    yield verdict("one record for a replay", found["on"].startswith("graph/") and len(found["on"].split()) == 1)
    for state in ("off", "on_again", "off_again"):
        records = found.get(state, f"the process ended with {found['status']}")
        yield figure(f"whole-graph records {state.replace('_', ' ')}", records or "no record")


def errors_of_spans(copy: dict[str, list[float]], kernel_ns: list[float]) -> list[tuple[float, float]]:
    """For each span between two events, its kernels' time under CUPTI and the events' relative error."""
    ends = [int(end) for end in copy["kernels_before"]]
    traced = [sum(kernel_ns[start:end]) for start, end in zip([0, *ends], ends, strict=False)]
    return [(true, span / true - 1) for true, span in zip(traced, copy["span_ns"], strict=True) if true]


@check(alone=True)
def event_nodes(rig: Rig) -> Iterator[Row]:
    found = rig.python("event-nodes", "decode_marks.py").result
    for name, copy in found["copies"].items():
        yield equal(f"{name}, kernels", copy["kernels_before"][-1], len(found["kernel_ns"]))
        yield verdict(f"{name}, results unchanged", copy["same"])
        cost = f"built in {copy['build_ms']:.0f} ms, {copy['device_mb']:.0f} MB on the device"
        yield figure(f"{name}, cost", f"a step {copy['step_ms'] / found['plain_ms'] - 1:+.1%}; {cost}")
        errors = errors_of_spans(copy, found["kernel_ns"])
        for size, least, most in (("over 20 us", 20_000, math.inf), ("under 20 us", 0, 20_000)):
            chosen = [error for true, error in errors if least <= true < most]
            if chosen:
                spread = f"median {statistics.median(chosen):+.1%}, {min(chosen):+.1%} to {max(chosen):+.1%}"
                yield figure(f"{name}, spans {size} against CUPTI", f"{spread}, of {len(chosen)}")


# Student's t at 97.5%, by the number of windows.
T_FACTORS = {3: 4.303, 5: 2.776, 10: 2.262, 30: 2.045, 50: 2.010}


def interval_holds(windows: list[list[int]], true_mean: float) -> bool:
    """Whether the ratio estimator's 95% interval, from each window's count and time, holds the true mean."""
    counts = sum(count for count, _ in windows)
    ratio = sum(ns for _, ns in windows) / counts
    size = len(windows)
    variance = sum((ns - ratio * count) ** 2 for count, ns in windows) / (size * (size - 1))
    return abs(ratio - true_mean) <= T_FACTORS[size] * math.sqrt(variance) / (counts / size)


@check(alone=True)
def intervals(rig: Rig) -> Iterator[Row]:
    steps = rig.python("intervals", "decode_growing.py").result["steps"]
    constant = set.intersection(*map(set, steps))
    yield verdict("kernels that run in every step", constant, f"{len(constant)}, in {len(steps)} steps")
    series = [[step[kernel] for step in steps] for kernel in sorted(constant)]
    series.append([[sum(column) for column in zip(*step.values(), strict=True)] for step in steps])
    means = [sum(ns for _, ns in one) / sum(count for count, _ in one) for one in series]
    chance = random.Random(0)
    for size in T_FACTORS:
        held = [
            statistics.fmean(interval_holds(chance.sample(one, size), mean) for _ in range(1000))
            for one, mean in zip(series, means, strict=True)
        ]
        by_kernel = f"by kernel {statistics.median(held[:-1]):.0%} in the middle case and {min(held[:-1]):.0%} at worst"
        yield figure(f"95% intervals from {size} steps hold", f"the total {held[-1]:.0%} of the time; {by_kernel}")
