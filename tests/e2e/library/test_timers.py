"""Each CUPTI release, each way in which CUPTI fails, and what the event timer does and does not do."""

import json

import pytest

from tests.support.agreement import assert_agrees, assert_counts_agree, column, counts, warnings
from tests.support.puppet import Puppet, run_lines

HARMLESS = [
    *({"SIMGPU_CUPTI_VERSION": version} for version in (18, 22, 24, 26, 28, 130200, 130300)),
    {"SIMGPU_CUPTI_PRELOAD": 0},
    {"SIMGPU_CUPTI_FIRST_ID": 2**32 - 500},
    {"SIMGPU_CUPTI_FIRST_ID": 2**32 - 5000, "SIMGPU_CUPTI_ID_STEP": 17},
    {"SIMGPU_CUPTI_ID_STEP": 65536},
    {"SIMGPU_CUPTI_SYMBOLS": 0},
    {"SIMGPU_CUPTI_SHUFFLE": 1},
    {"SIMGPU_CUPTI_EARLY_EVERY": 50},
    {"SIMGPU_CUPTI_LATE_COPIES": 1},
    {"SIMGPU_CUPTI_LATE_ENDS": 1},
    {"SIMGPU_CUPTI_LEAK_AFTER": 10},
    {"SIMGPU_CUPTI_DAMAGE_EVERY": 9, "SIMGPU_CUPTI_DAMAGE": "unknown"},
    {"SIMGPU_CUPTI_STEP": -3_600_000_000_000, "SIMGPU_CUPTI_STEP_AFTER": 500},
    {"SIMGPU_CUPTI_STEP": 3_600_000_000_000, "SIMGPU_CUPTI_STEP_AFTER": 500},
    {"SIMGPU_TEARDOWN": 0},
    {"SIMGPU_QUEUE_DEPTH": 4},
]


@pytest.mark.parametrize("env", HARMLESS, ids=lambda env: ",".join(f"{k[7:]}={v}" for k, v in env.items()))
def test_cupti_gives_exact_totals(sim, env):
    run = sim.run("hooked_calls", "mixed", env=env)
    assert_agrees(run)
    assert run.summary["coverage"]["unhooked"] == 0


def test_busy_time_is_the_union_of_overlapping_work(sim):
    lines = "use(); streams = [new_stream() for _ in range(3)]; [launch('a', 200, ns=50000, stream=s) for s in streams]"
    run = run_lines(sim, lines, env={"SIMGPU_OVERLAP": 5000})
    assert run.summary["devices"][0]["busy_ns"] == run.ledger.busy_ns() < run.ledger.kernel_total_ns


@pytest.mark.parametrize(
    ("env", "reason"),
    [
        ({"SIMGPU_CUPTI": "refusing"}, "CUPTI does not work here"),
        ({"KHOOK_CUPTI": "/no/libcupti.so"}, "KHOOK_CUPTI cannot be loaded"),
        ({"KHOOK_CUPTI": "libm.so.6"}, "is not a usable CUPTI"),
    ],
)
def test_events_take_over_and_say_why(sim, env, reason):
    run = sim.run("hooked_calls", "mixed", env=env)
    assert_agrees(run, "events")
    assert reason in run.stderr
    assert reason in warnings(run.summary)


def test_without_the_simulated_cupti_events_take_over(sim):
    """The search then finds none, or the toolkit's, which cannot work on this driver."""
    run = sim.run("hooked_calls", "mixed", env={"SIMGPU_CUPTI": "absent"})
    assert_agrees(run, "events")
    assert "timing with CUDA events" in warnings(run.summary)


def test_cupti_is_not_touched_when_events_are_asked_for(sim):
    assert_agrees(sim.run("hooked_calls", "mixed", env={"SIMGPU_CUPTI": "crashing", "KHOOK_TIMER": "events"}), "events")


def test_under_another_profiler_khook_only_counts(sim):
    run = sim.run("hooked_calls", "mixed", env={"SIMGPU_CUPTI": "held"})
    assert_counts_agree(run.summary, run.ledger)
    assert (run.summary["processes"][0]["timer"], run.summary["coverage"]["timed"]) == ("none", 0)
    assert run.ledger.calls["cuEventRecord"] == 0
    assert "another profiler holds CUPTI" in warnings(run.summary)


def test_cupti_that_accepts_all_and_delivers_nothing_is_not_a_success(sim):
    """A short run says that nothing was timed."""
    run = run_lines(sim, "use(); work('a', 1000); os._exit(0)", env={"SIMGPU_CUPTI": "silent"})
    summary = json.loads(sim.khook("report", run.out, "--format", "json").stdout)
    assert counts(summary) == {"a": 1000}
    assert "launched and none timed" in warnings(summary) or "CUPTI delivers no records" in warnings(summary)


def test_long_run_leaves_a_silent_cupti_for_events(sim):
    puppet = Puppet(sim, env={"SIMGPU_CUPTI": "silent"})
    puppet.do("use(); work('before', 10)")
    puppet.wait_for(lambda summary: "CUPTI delivers no records" in warnings(summary))
    puppet.do("work('after', 20)")
    summary = puppet.finish().summary
    assert counts(summary) == {"before": 10, "after": 20}
    assert column(summary["kernels"], "timed") == {"after": 20}


@pytest.mark.parametrize("switch", ["SIMGPU_CUPTI_ZERO_AFTER", "SIMGPU_CUPTI_STOP_AFTER"])
def test_times_that_die_in_mid_run_are_noticed(sim, switch):
    puppet = Puppet(sim, env={switch: 100, "SIMGPU_FAST": 1})
    puppet.do("use(); work('alive', 100)")
    puppet.wait_for_times(100)
    puppet.do("work('dead', 40000)")
    puppet.wait_for(lambda summary: summary["processes"][0]["counting_since_ns"])
    puppet.do("replay(capture('counted', [1, 2]), 5)")
    run = puppet.finish()
    assert_counts_agree(run.summary, run.ledger)
    assert column(run.summary["kernels"], "timed") == {"alive": 100}
    assert "CUPTI has stopped giving" in warnings(run.summary)


def test_dropped_records_and_a_lagging_clock_still_add_up(sim):
    """Records are joined by id, not by a window of time, and every launch is timed or shown as lost."""
    env = {"SIMGPU_CUPTI_DROP_EVERY": 10, "SIMGPU_CUPTI_STEP": -5_000_000_000, "SIMGPU_CUPTI_STEP_AFTER": 1}
    run = run_lines(sim, "use(); work('a', 1000)", env=env)
    coverage = run.summary["coverage"]
    assert [coverage[field] for field in ("executions", "timed", "lost", "pending")] == [1000, 900, 100, 0]
    assert "dropped 100 records" in warnings(run.summary)


@pytest.mark.parametrize("damage", ["zero", "reversed"])
def test_records_without_valid_times_are_counted_and_change_no_figure(sim, damage):
    env = {"SIMGPU_CUPTI_DAMAGE_EVERY": 4, "SIMGPU_CUPTI_DAMAGE": damage}
    run = run_lines(sim, "use(); work('a', 100, ns=7000); fill(0)", env=env)
    [kernel] = run.summary["kernels"]
    assert [kernel[field] for field in ("count", "timed", "min_ns", "max_ns")] == [100, 75, 7000, 7000]
    assert run.summary["devices"][0]["span_ns"] <= run.ledger.executions[-1].end - run.ledger.executions[0].start
    assert not {"inf", "nan", "-nan"} & set((run.folder / "summary.txt").read_text().lower().split())


def test_buffer_that_ends_in_rubbish_loses_no_count(sim):
    run = sim.run("hooked_calls", "mixed", env={"SIMGPU_CUPTI_DAMAGE_EVERY": 97})
    assert_counts_agree(run.summary, run.ledger)


def test_percentiles_are_good_to_five_percent(sim):
    run = run_lines(sim, "use(); [launch('a', ns=1000 + 100 * i) for i in range(1000)]")
    [kernel] = run.summary["kernels"]
    assert (kernel["min_ns"], kernel["max_ns"]) == (1000, 100_900)
    assert [kernel["p50_ns"], kernel["p99_ns"]] == pytest.approx([51_000, 100_000], rel=0.05)


def test_only_the_event_timer_inserts_events_and_it_warns_where_they_serialise(sim, timer):
    """With one connection to the device, timing events keep communication from overlapping computation."""
    run = sim.run("hooked_calls", "mixed", env={"KHOOK_TIMER": timer, "CUDA_DEVICE_MAX_CONNECTIONS": 1})
    assert (run.ledger.calls["cuEventRecord"] > 0) == (timer == "events")
    assert ("CUDA_DEVICE_MAX_CONNECTIONS" in warnings(run.summary)) == (timer == "events")
    assert [name for name in run.ledger.calls if "Synchronize" in name] == ["cuCtxSynchronize"]
    assert run.ledger.calls["cuCtxSynchronize"] == 1


def test_faulting_kernel_leaves_the_programs_error_and_the_counts(sim, timer):
    lines = "use(); work('a', 5); launch('b', ns=10**8); driver().simgpu_fault(700); print(driver().cuCtxSynchronize())"
    run = run_lines(sim, lines, env={"KHOOK_TIMER": timer})
    assert run.stdout == "700\n"
    assert counts(run.summary) == {"a": 5, "b": 1}


@pytest.mark.parametrize("call", ["cuptiActivityEnable(10)", "cuptiFinalize()"])
def test_khook_drains_and_lets_go_when_the_program_calls_cupti(sim, call):
    lines = f"use(); launch('before', 20, ns=10**6); ctypes.CDLL('libcupti.so.13').{call}; work('after', 5000)"
    run = run_lines(sim, lines, env={"SIMGPU_CUPTI_LATE_ENDS": 1})
    assert counts(run.summary) == {"before": 20, "after": 5000}
    assert column(run.summary["kernels"], "total_ns") == {"before": 20 * 10**6}
    assert "a profiler of its own" in warnings(run.summary)


@pytest.mark.parametrize(("version", "warns"), [(130001, False), (130200, True)])
def test_handing_over_after_whole_graphs_warns_where_cupti_may_not_go_back(sim, version, warns):
    lines = "use(); work('before'); ctypes.CDLL('libcupti.so.13').cuptiActivityEnable(10)"
    run = run_lines(sim, lines, env={"KHOOK_GRAPHS": "whole", "SIMGPU_CUPTI_VERSION": version})
    assert ("no kernels inside graphs" in warnings(run.summary)) == warns
