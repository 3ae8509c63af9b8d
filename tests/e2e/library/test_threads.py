"""16 launching threads, graphs and forks. `make test-threads` runs this under ThreadSanitizer."""

import os
from pathlib import Path

from tests.support.agreement import assert_agrees, assert_counts_agree, counts


def start(sim, **env):
    folder = os.environ.get("THREADS_BUILD")
    if not folder:
        return sim.run("many_threads", env=env)
    assert b"the tally's lock" in Path(folder, "libkhook.so").read_bytes(), "this build asserts that the lock is held"
    # The simulator is not instrumented, so its atomic operations would not be seen to order its calls of libc.
    env |= {"LD_PRELOAD": f"{folder}/libkhook.so", "TSAN_OPTIONS": "halt_on_error=1 ignore_noninstrumented_modules=1"}
    run = sim.run(f"{folder}/many_threads", khook=False, env=env)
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
