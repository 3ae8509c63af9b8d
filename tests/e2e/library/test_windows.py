"""When recording is on: the start and duration settings, the program's own switch, and khook start, stop and mark."""

import sys

import pytest

from tests.sim import ledger
from tests.support.agreement import column, counts, report, warnings
from tests.support.harness import PROGRAMS, wait_until
from tests.support.puppet import E2E_PROGRAMS, Puppet, run_lines


def timed(summary):
    return column(summary["kernels"], "timed")


def test_profiler_calls_open_and_close_the_window(sim, timer):
    """Work that was launched inside the window keeps its time, though it ends outside."""
    window = "call('cuProfilerStart'); launch('inside', 5, ns=20_000_000); call('cuProfilerStop')"
    lines = ["use(); launch('before', 7, ns=10**6)", window, "work('between', 9); time.sleep(0.1)", window]
    env = {"KHOOK_START": "profiler", "KHOOK_TIMER": timer, "SIMGPU_CUPTI_LATE_ENDS": 1}
    summary = run_lines(sim, *lines, "work('after', 3)", env=env).summary
    assert counts(summary) == timed(summary) == {"inside": 10}
    assert summary["kernels"][0]["total_ns"] == pytest.approx(200_000_000, abs=0 if timer == "cupti" else 10**9)
    assert summary["warnings"] == []


def test_profiler_calls_mean_nothing_unless_asked_for(sim):
    run = run_lines(sim, "use(); call('cuProfilerStop'); work('a', 3)")
    assert counts(run.summary) == {"a": 3}


def test_window_that_never_opens_says_so(sim):
    run = run_lines(sim, "use(); work('a', 3)", env={"KHOOK_START": "1h"})
    assert counts(run.summary) == {}
    assert "recording was never on" in warnings(run.summary)


def test_delay_and_duration(sim, timer):
    puppet = Puppet(sim, env={"KHOOK_START": "300ms", "KHOOK_DURATION": "0.5s", "KHOOK_TIMER": timer})
    puppet.do("done = threading.Event()")
    puppet.do("steps = lambda: use() or [work('step') for _ in iter(lambda: done.wait(0.002), True)]")
    puppet.do("use(); thread = threading.Thread(target=steps); thread.start()")
    recorded = 0

    def has_closed(summary):
        nonlocal recorded
        before, recorded = recorded, (summary["processes"][0]["recorded_ns"], summary["processes"][0]["last_write_ns"])
        return before and before[0] == recorded[0] >= 500_000_000 and before[1] < recorded[1]

    puppet.wait_for(has_closed)
    puppet.do("done.set(); thread.join(); work('after')")
    run = puppet.finish()
    assert counts(run.summary) == timed(run.summary)
    assert list(counts(run.summary)) == ["step"]
    assert counts(run.summary)["step"] < run.ledger.kernels["step"].count


@pytest.mark.parametrize("env", [{}, {"KHOOK_TIMER": "events"}, {"KHOOK_GRAPHS": "whole"}], ids=str)
def test_on_off_on(sim, khook, env):
    """A program must not stay slower once profiling is off, and a graph captured meanwhile needs its shapes later."""
    puppet = Puppet(sim, env=env)
    puppet.do("use(); work('first', 10)")
    assert "1 of 1 process answered" in khook("stop", puppet.run.out).stdout
    assert timed(report(puppet.run.out)) == {"first": 10}

    before = ledger.read(puppet.run.ledger_path).calls
    puppet.do("work('off', 500); graph = capture('node', [7, 8]); replay(graph, 20); time.sleep(0.3)")
    during = ledger.read(puppet.run.ledger_path).calls - before
    assert [name for name in during if name.startswith("cuEvent")] == []
    if "KHOOK_GRAPHS" not in env:
        assert [name for name in during if name.startswith("cuptiActivity")] == []

    assert "1 of 1 process answered" in khook("start", puppet.run.out).stdout
    puppet.do("replay(graph, 3)")
    run = puppet.finish()
    assert counts(run.summary) == {"first": 10, "node": 6}
    nodes = {op["args"]["0"]["raw"]: op["calls"] for op in run.shapes["operators"] if op["name"] == "node"}
    assert nodes == {7: 3, 8: 3}
    assert run.summary["warnings"] == []


def test_stop_does_not_wait_for_a_kernel_that_never_ends(sim, khook, timer):
    puppet = Puppet(sim, env={"KHOOK_TIMER": timer})
    puppet.do("use(); work('a', 5); launch('endless', ns=FOREVER)")
    assert "1 of 1" in khook("stop", puppet.run.out).stdout
    assert counts(report(puppet.run.out)) == {"a": 5, "endless": 1}
    assert timed(puppet.finish().summary) == {"a": 5}


def test_manual_start_reaches_every_worker(sim, khook):
    run = sim.start(sys.executable, E2E_PROGRAMS / "server.py", env={"KHOOK_START": "manual"})
    run.wait_for_output("ready")
    assert counts(report(run.out)) == {}
    assert "4 of 4 processes answered" in khook("start", run.out).stdout
    wait_until(lambda: len(counts(report(run.out))) == 4)
    assert "4 of 4 processes answered" in khook("stop", run.out).stdout
    stopped = report(run.out)
    assert counts(stopped) == timed(stopped)
    assert stopped["coverage"]["unhooked"] == 0
    khook("mark", "later", run.out)
    assert counts(report(run.out)) == counts(stopped)


def test_process_that_starts_late_falls_in_with_the_rest(sim, khook):
    puppet = Puppet(sim, env={"KHOOK_START": "manual"})
    puppet.do("use()")
    khook("start", puppet.run.out)
    khook("mark", "warm", puppet.run.out)
    puppet.do("subprocess.run([sys.executable, __file__, 'use(); work(\"late\", 4)'])")
    assert counts(puppet.finish().summary) == {"late": 4}


def test_marks_leave_out_the_warm_up(sim, khook, timer):
    puppet = Puppet(sim, env={"KHOOK_TIMER": timer})
    for mark, lines in [("warm", "use(); work('a', 100); work('tuning', 9)"), ("end", "work('a', 30)")]:
        puppet.do(lines)
        khook("mark", mark, puppet.run.out)
    puppet.do("work('a', 5)")
    out = puppet.finish().out
    assert counts(report(out, "--since", "warm")) == {"a": 35}
    assert timed(report(out, "--since", "warm", "--until", "end")) == {"a": 30}


@pytest.mark.parametrize("version", [130000, 130001])
def test_no_launch_slips_in_as_a_window_opens(sim, version):
    env = {"KHOOK_START": "profiler", "SIMGPU_CUPTI_VERSION": version, "SIMGPU_FAST": 1}
    summary = sim.run("window_edges", 40, env=env).summary
    assert summary["coverage"]["unhooked"] == 0
    assert summary["coverage"]["timed"] == summary["coverage"]["executions"] > 0


def with_stuck_cupti(sim, version):
    env = {"KHOOK_START": "profiler", "KHOOK_CUPTI": PROGRAMS / "libstuck_cupti.so", "SIMGPU_CUPTI_VERSION": version}
    puppet = Puppet(sim, env=env)
    puppet.do("use(); call('cuProfilerStart'); work('first', 5); call('cuProfilerStop')")
    return puppet


def test_a_cupti_that_hangs_costs_neither_the_program_nor_the_finished_window(sim):
    puppet = with_stuck_cupti(sim, 130001)
    wait_until(lambda: "stuck in switching" in puppet.run.stderr)
    puppet.do("for _ in range(100): call('cuProfilerStart'); work('later', 1); call('cuProfilerStop')")
    run = puppet.finish()
    assert counts(report(run.out)) == timed(report(run.out)) == {"first": 5}
    assert "a call into CUPTI has not returned" in run.stderr


def test_a_cupti_that_may_deadlock_is_never_switched_off(sim, khook):
    puppet = with_stuck_cupti(sim, 130000)
    khook("stop", puppet.run.out)
    puppet.do("work('between', 7); call('cuProfilerStart'); work('second', 3); call('cuProfilerStop')")
    run = puppet.finish()
    assert counts(run.summary) == timed(run.summary) == {"first": 5, "second": 3}
    assert "stuck" not in run.stderr
