"""16 launching threads, graphs and forks. `make test-threads` runs this under ThreadSanitizer."""

import os
from pathlib import Path

import pytest

from tests.support.agreement import assert_agrees, assert_counts_agree, counts


def start(sim, program="many_threads", *arguments, **env):
    folder = os.environ.get("THREADS_BUILD")
    if not folder:
        return sim.run(program, *arguments, env=env)
    assert b"the tally's lock" in Path(folder, "libkhook.so").read_bytes(), "this build asserts that the lock is held"
    # The simulator is not instrumented, so its atomic operations would not be seen to order its calls of libc.
    env |= {"LD_PRELOAD": f"{folder}/libkhook.so", "TSAN_OPTIONS": "halt_on_error=1 ignore_noninstrumented_modules=1"}
    run = sim.run(f"{folder}/{program}", *arguments, khook=False, env=env)
    assert "ThreadSanitizer" not in run.stderr
    return run


def test_totals_are_exact(sim, timer):
    assert_agrees(start(sim, KHOOK_TIMER=timer), timer)


def test_whole_graphs_and_all_stacks(sim):
    run = start(sim, KHOOK_GRAPHS="whole", KHOOK_STACKS="all")
    assert_counts_agree(run.summary, run.ledger)


def test_window_that_opens_and_closes_meanwhile(sim, timer):
    run = start(sim, KHOOK_START="profiler", KHOOK_TIMER=timer)
    assert 0 < counts(run.summary)["add"] <= run.ledger.kernels["add"].count


def test_size_classes_and_the_reserve_keep_exact_sums(sim):
    run = start(sim, "full_tables", "threads", SIMGPU_FAST=1)
    assert_agrees(run)
    eager = 3 * sum(1 + step * 7919 % 8192 for step in range(4000)) + 777 * 4000
    in_graphs = 60 * sum(range(1, 4000, 500))
    products = [op for op in run.shapes["operators"] if op["name"] == "cublasSgemm"]
    assert any("sizes" in op for op in products)
    tokens = [op["sizes"]["sum"] if "sizes" in op else op["args"]["n"] * op["calls"] for op in products]
    assert sum(tokens) == eager + in_graphs


@pytest.mark.parametrize("detail", ["light", "sampled"])
def test_thousands_of_glimpses_keep_exact_counts(sim, detail):
    env = {"KHOOK_DETAIL": detail, "KHOOK_SAMPLE": "20%", "SIMGPU_LEDGER_EXECUTIONS": 0}
    run = start(sim, "many_glimpses", 12000, **env)
    assert_counts_agree(run.summary, run.ledger)
    [process] = run.summary["processes"]
    assert (process["detail"], run.summary["warnings"]) == (detail, [])
    assert process["glimpses"] > 1000
    assert sum(row["count"] for row in run.summary["steps"]) == 12000
