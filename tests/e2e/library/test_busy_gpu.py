"""A GPU that always has work in flight: times come while it runs, and a mark cuts between launches."""

import json
import signal
import subprocess

import pytest

from tests.support.harness import wait_until

NODES = 4
STEP_NS = 200_000_000
WAYS = {
    "eager": ("eager", {}),
    "nodes": ("graph", {}),
    "whole": ("graph", {"KHOOK_GRAPHS": "whole"}),
    "events": ("eager", {"KHOOK_TIMER": "events"}),
    "events-graph": ("graph", {"KHOOK_TIMER": "events"}),
    "no-timeline": ("graph", {"KHOOK_TIMELINE": "0"}),
    "cupti-12": ("graph", {"SIMGPU_DRIVER_VERSION": "12090"}),
}


@pytest.fixture(params=WAYS)
def server(request, sim):
    how, settings = WAYS[request.param]
    run = sim.start("never_idle", how, STEP_NS, stdin=subprocess.PIPE, env={"KHOOK_OUT": "khook-out", **settings})
    tell(run, "warm_up")
    return run


def tell(run, line):
    print(line, file=run.process.stdin, flush=True)
    run.wait_for_output(line)


def report(khook, *flags):
    done = khook("report", "--format", "json", *flags, status=None)
    return json.loads(done.stdout) if done.returncode == 0 else None


def gpu_ns(summary):
    return sum(row["total_ns"] or 0 for row in summary["graphs"] or summary["kernels"]) if summary else 0


def steps(summary):
    return sum(row["count"] for row in summary["kernels"]) / NODES


def test_a_kill_leaves_the_times_of_finished_work(server, khook):
    """At this rate one of CUPTI's buffers takes half a minute or more to fill."""
    wait_until(lambda: gpu_ns(report(khook)) >= 3 * STEP_NS)
    server.process.send_signal(signal.SIGKILL)
    server.finish(status=-signal.SIGKILL)
    summary = report(khook)
    assert 3 <= steps(summary) < 100
    assert gpu_ns(summary) >= (steps(summary) - 8) * STEP_NS


def test_work_in_flight_at_a_mark_stays_before_it(server, khook):
    wait_until(lambda: report(khook))
    khook("mark", "first")
    khook("mark", "second")
    tell(server, "decode")
    server.process.stdin.close()
    server.finish()

    windows = [("--until", "first"), ("--since", "first", "--until", "second"), ("--since", "second")]
    parts = [report(khook, *flags) for flags in windows]
    whole = report(khook)
    assert sum(map(steps, parts)) == steps(whole) == server.ledger.kernel_count / NODES
    assert sum(map(gpu_ns, parts)) == gpu_ns(whole)
    for part in parts:
        assert gpu_ns(part) == pytest.approx(steps(part) * STEP_NS, abs=STEP_NS / 10)
        assert sum(device["busy_ns"] or 0 for device in part["devices"]) == pytest.approx(
            gpu_ns(part), abs=STEP_NS / 10
        )
        assert part["warnings"] == whole["warnings"]
