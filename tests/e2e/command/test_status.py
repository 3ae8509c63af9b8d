"""khook status gives the right verdict while a job runs, and the same one after SIGKILL. The jobs run side by side."""

import json
import re
import signal

import pytest

from tests.support.agreement import counts, report
from tests.support.harness import PROGRAMS, run_khook, wait_until

EVENTS = {"KHOOK_TIMER": "events"}
LIGHT = {"KHOOK_DETAIL": "light"}
ALONE = {
    "stuck_kernel": {},
    "stuck_kernel events": EVENTS,
    "stuck_kernel shuffled": {"SIMGPU_CUPTI_SHUFFLE": 1},
    "stuck_kernel off": {"KHOOK_STUCK": "off"},
    "stuck_kernel light": LIGHT,
    "stuck_node light": LIGHT,
    "stuck_node": {"SIMGPU_CUPTI_SHUFFLE": 1, "SIMGPU_QUEUE_DEPTH": 8192},
    "stuck_node events": EVENTS,
    "stuck_node whole": {"KHOOK_GRAPHS": "whole"},
    "full_queue": {},
    "long_kernel": {},
    "long_kernel events": EVENTS,
    "long_queue": {},
    "idle": {},
    "compiling": {"LD_PRELOAD": PROGRAMS / "libslow_load.so"},
    "deadlock": {},
    "suspended": {},
    "stuck_cupti": {"KHOOK_CUPTI": PROGRAMS / "libstuck_flush.so", "STUCK_FLUSH": "stuck"},
    "fault": {},
    "fault events": EVENTS,
    "fault_and_die": {},
    "fault_with_work_behind": {},
    "fault_in_blocking_launch": {"CUDA_LAUNCH_BLOCKING": 1},
}
RANKED = {
    "skipping_rank": {},
    "skipping_rank events": EVENTS,
    "skipping_rank light": LIGHT,
    "dead_rank": {},
    "other_collective": {},
    "stuck_before_collective": {},
    "silent_sender": {},
    "own_all_reduce": {},
}
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_RING_LL"


class Job:
    def __init__(self, sim, name, env, ranks):
        self.out = sim.folder / name.replace(" ", "-")
        env = {"KHOOK_STUCK": "1s", "KHOOK_OUT": self.out, "KHOOK_RUN": "job", **env}
        self.runs = [sim.start("troubles", name.split()[0], env={**env, "RANK": rank}) for rank in ranks]

    def status(self):
        result = run_khook("status", self.out, "--format", "json", status=None)
        if not result.stdout:
            return {"state": None}
        status = json.loads(result.stdout)
        assert result.returncode == (3 if status["state"] in ("stuck", "faulted") else 0)
        return status

    def text(self):
        return run_khook("status", self.out, status=None).stdout

    @property
    def stderr(self):
        return "".join(run.stderr for run in self.runs)

    def wait_for(self, condition):
        return wait_until(lambda: condition(status := self.status()) and status, "the verdict", 15)

    def verdict(self, state, suspects, **wanted):
        """Waits for it. Then kills the job, whose status and summary must say the same. Gives the text from before."""

        def essence(status):
            kernels = [suspect["kernel"] for suspect in status.get("suspects", [])]
            return {"state": status["state"], "suspects": kernels, **{key: status.get(key) for key in wanted}}

        expected = {"state": state, "suspects": suspects, **wanted}
        self.live = self.wait_for(lambda status: essence(status) == expected)
        text = self.text()
        for run in self.runs:
            run.kill()
        self.dead = self.status()
        assert essence(self.dead) == expected
        assert {"format": 1, **report(self.out)["status"]} == self.dead
        assert run_khook("report", self.out).stdout.startswith(f"khook: {state}: ")
        return text


@pytest.fixture(scope="module")
def jobs(module_sim):
    started = {name: Job(module_sim, name, env, [None]) for name, env in ALONE.items()}
    return started | {name: Job(module_sim, name, env, range(4)) for name, env in RANKED.items()}


@pytest.mark.parametrize("name", ["stuck_kernel", "stuck_kernel events", "stuck_kernel shuffled"])
def test_kernel_that_never_ends_is_named_with_the_thread_that_waits(jobs, name):
    job = jobs[name]
    wait_until(lambda: "khook: stuck" in job.stderr, "the alarm", 15)
    assert "spin" in run_khook("top", job.out, "--frames", "1").stdout.split("GPU busy")[0]
    assert job.stderr.count("khook: stuck") == 1
    text = job.verdict("stuck", ["spin"], cause="gpu", late_ranks=[], error=None)
    assert re.search(r"thread \d+ has been in cuCtxSynchronize for [\d.]+ s, from .*main", text)
    assert job.live["suspects"][0]["for_ns"] >= 10**9
    assert [thread["call"] for thread in job.dead["threads"]] == ["cuCtxSynchronize"]
    assert counts(report(job.out)) == {"old": 20, "spin": 21, "before": 1, "after": 1}


def test_node_is_named_though_work_is_queued_behind_it(jobs):
    job = jobs["stuck_node"]
    assert "4,202 more queued behind it" in job.verdict("stuck", ["spin"])
    graphs = json.loads(run_khook("report", job.out, "--by", "graph", "--format", "json").stdout)["rows"]
    assert [job.live["suspects"][0]["graph"]] == [graph["id"] for graph in graphs]
    assert report(job.out)["processes"][0]["counting_since_ns"] is None


@pytest.mark.parametrize("name", ["stuck_node events", "stuck_node whole", "stuck_node light"])
def test_graph_that_is_timed_whole_is_narrowed_to_its_replay(jobs, name):
    assert "the node is unknown" in jobs[name].verdict("stuck", [None])
    assert jobs[name].live["suspects"][0]["graph"].startswith("g")


def test_launches_that_are_only_counted_are_all_suspects(jobs):
    text = jobs["stuck_kernel light"].verdict("stuck", ["before", "spin", "after"], cause="call")
    assert "KHOOK_DETAIL=full tells which" in text and "gdb" not in text


def test_thread_that_a_full_queue_holds_in_a_launch_is_seen(jobs):
    assert "has been in a launch for" in jobs["full_queue"].verdict("stuck", ["spin"])


def test_host_deadlock(jobs):
    text = jobs["deadlock"].verdict("stuck", [], cause="deadlock")
    assert "the host is deadlocked" in text and re.search(r"its last launch was k\w+ spin", text)


def test_cupti_call_that_never_returns_does_not_silence_the_pulse(jobs):
    text = jobs["stuck_cupti"].verdict("stuck", ["spin"], cause="call")
    assert "into CUPTI or the driver has not returned" in text and "cuCtxSynchronize" in text


@pytest.mark.parametrize(
    ("name", "suspects", "error"),
    [
        ("fault", ["before", "stray"], "ILLEGAL_ADDRESS"),
        ("fault_and_die", ["before", "stray"], "ILLEGAL_ADDRESS"),
        ("fault events", ["before", "stray"], "ILLEGAL_ADDRESS"),
        ("fault_with_work_behind", ["before", "stray", "after"], "ILLEGAL_ADDRESS"),
        ("fault_in_blocking_launch", ["spin"], "ASSERT"),
    ],
)
def test_fault_names_the_launches_that_can_have_caused_it(jobs, name, suspects, error):
    text = jobs[name].verdict("faulted", suspects, error=f"CUDA_ERROR_{error}")
    assert "compute-sanitizer" in text.splitlines()[-1]
    wait_until(lambda: "saved in" in jobs[name].stderr, "the summary", 15)
    screen = jobs[name].stderr.strip().splitlines()
    assert screen[0].startswith("khook: faulted") and len(screen) <= 40


@pytest.mark.parametrize(
    ("name", "suspects", "words"),
    [
        (
            "skipping_rank",
            [ALL_REDUCE] * 3,
            [
                "never came: made 6 of the 7 collectives",
                "held up on the host",
                "its last launch was a replay of graph",
                "ranks 0-1, 3: waiting in ncclAllReduce",
            ],
        ),
        ("skipping_rank events", [None] * 3, ["never came: made 6 of the 7 collectives"]),
        ("skipping_rank light", [None] * 3, ["never came: made 6 of the 7 collectives"]),
        ("dead_rank", [ALL_REDUCE] * 3, ["died at", "never came"]),
        (
            "other_collective",
            [ALL_REDUCE, ALL_REDUCE, "ncclDevKernel_AllGather_RING_LL", ALL_REDUCE],
            ["called another collective", "waiting in ncclAllGather"],
        ),
        ("stuck_before_collective", [ALL_REDUCE, ALL_REDUCE, "spin", ALL_REDUCE], ["has not reached the collective"]),
        ("silent_sender", ["ncclDevKernel_SendRecv"], ["made 0 of the 1 sends"]),
        ("own_all_reduce", ["cross_device_reduce_1stage"] * 3, ["seems not to have come"]),
    ],
)
def test_rank_that_keeps_the_others_waiting_comes_first(jobs, name, suspects, words):
    job = jobs[name]
    wait_until(lambda: "khook: stuck" in job.stderr, "the alarm", 15)
    assert job.stderr.count("khook: stuck") == 1
    text = job.verdict("stuck", suspects, late_ranks=[2])
    assert text.splitlines()[1].startswith("rank 2 (pid ")
    assert [each for each in words if each not in text] == []
    assert ("died at" in job.text()) == (name == "dead_rank")


@pytest.mark.parametrize("name", ["long_kernel", "long_kernel events"])
def test_alarm_is_withdrawn_when_a_long_kernel_ends(jobs, name):
    job = jobs[name]
    wait_until(lambda: "no longer stuck" in job.stderr, "the withdrawal", 15)
    assert job.stderr.count("khook: stuck") == 1
    assert job.status()["state"] == "running"
    assert re.search(r"earlier, k\w+ long seemed stuck for", job.text())
    assert counts(report(job.out))["long"] == 1


@pytest.mark.parametrize("name", ["idle", "compiling", "long_queue"])
def test_no_alarm_and_no_time_lost(jobs, name):
    run = jobs[name].runs[0].finish()
    assert "stuck" not in run.stderr
    assert run.summary["status"]["state"] == "ended"
    assert run.summary["coverage"]["timed"] == run.ledger.kernel_count


def test_without_an_alarm_a_killed_wait_is_still_mentioned(jobs):
    job = jobs["stuck_kernel off"]
    status = job.wait_for(lambda status: status.get("threads") and status["threads"][0]["for_ns"] > 2 * 10**9)
    assert status["state"] == "running"
    job.runs[0].kill()
    assert job.status()["state"] == "ended"
    assert re.search(r"had been in cuCtxSynchronize.*spin", run_khook("report", job.out).stdout, re.DOTALL)


def test_suspended_process_is_stuck_only_until_it_goes_on(jobs):
    job = jobs["suspended"]
    job.wait_for(lambda status: status.get("cause") == "silent")
    job.runs[0].process.send_signal(signal.SIGCONT)
    assert "stuck" not in job.runs[0].finish().stderr


def test_missing_run_is_a_failure_and_no_alarm(tmp_path):
    assert "nothing" in run_khook("status", tmp_path / "nothing", status=1).stderr
