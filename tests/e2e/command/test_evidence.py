"""Patterns that look like a fault or a gain and are something else. Times in traces are microseconds."""

import re
import time

import pytest

from tests.support.puppet import Puppet
from tests.support.traces import NsysExport, Trace, strict_json


@pytest.fixture
def summary(khook, tmp_path):
    return lambda trace: strict_json(khook("report", "--format", "json", trace.save(tmp_path / "t.json")).stdout)


def costs(found):
    return {finding["kind"]: finding["cost_ns"] // 1000 for finding in found["findings"]}


def test_a_launch_call_that_blocks(summary):
    def trace(blocking):
        made, at = Trace(), 1000
        for index in range(20):
            call = 100_000 if index in blocking else 5
            made.work(f"kernel_{index % 10}", at + call, 200, made.call("cudaLaunchKernel", at, call))
            at += call + 200
        return made

    assert costs(summary(trace({3, 7}))) == {"first_call": 200_000}
    assert costs(summary(trace({13}))) == {"idle_in_launch": 100_000}


@pytest.mark.parametrize(("call", "words"), [("cudaGraphLaunch", "20 graph"), ("cudaLaunchKernel", "kernel launches")])
def test_launches_whose_work_is_not_in_the_file(summary, khook, call, words):
    trace = Trace()
    for at in range(1000, 201_000, 10_000):
        trace.launch("copy", at, at + 5, 5)
        trace.call(call, at + 20, 30)
    found = summary(trace)
    assert costs(found) == {} and words in found["warnings"][0]
    assert "GPU busy at least" in khook("report", "t.json").stdout


def test_launches_that_the_end_of_the_trace_cut_off_are_no_loss(summary):
    trace = Trace()
    trace.work("node", 1010, 50, trace.call("cudaGraphLaunch", 1000))
    trace.call("cudaGraphLaunch", 1020)
    trace.call("cudaLaunchKernel", 1030)
    assert summary(trace)["warnings"] == []


def test_holes_inside_a_graph_launch(summary):
    trace = Trace()
    launch = trace.call("cudaGraphLaunch", 1000, 20)
    trace.work("first", 1030, 10, launch)
    trace.work("last", 31_040, 10, launch)
    found = summary(trace)
    assert costs(found) == {} and "nothing for 30.0 ms in the middle of graph launches" in found["warnings"][0]


def test_a_host_that_is_in_a_call_or_feeds_another_gpu_is_not_outside_cuda(summary):
    def trace(meanwhile):
        made = Trace()
        for at in range(1000, 101_000, 10_000):
            made.launch("work", at, at + 5, 5000)
            meanwhile(made, at + 5010)
        return made

    assert list(costs(summary(trace(lambda made, at: None)))) == ["idle_host_busy"]
    assert costs(summary(trace(lambda made, at: made.call("cudaEventSynchronize", at, 4980)))) == {}
    assert costs(summary(trace(lambda made, at: made.call("cudaStreamCreate", at, 4980)))) == {}
    assert costs(summary(trace(lambda made, at: made.launch("layer", at, at + 5, 4980, device=1)))) == {}


def test_an_impossible_time_is_left_out(summary):
    def trace(stream):
        made = Trace()
        for at in range(1000, 11_000, 1000):
            made.launch("gemm", at, at + 5, 900)
        made.launch("add", 1905, 1910, 1_600_000, stream=stream)
        return made

    found = summary(trace(7))
    assert [(row["name"], row["total_ns"]) for row in found["kernels"]] == [("gemm", 9_000_000), ("add", None)]
    assert "impossible time, such as 1.60 s for add" in found["warnings"][0] and costs(found) == {}
    assert summary(trace(8))["kernels"][0]["total_ns"] == 1_600_000_000


def test_events_with_zeros_for_times_are_not_one_call(khook, summary):
    trace = Trace()
    for at in range(5_000_000, 5_010_000, 1000):
        trace.operator("aten::mm", at, 8)
        trace.launch("gemm", at + 1, at + 10, 900)
        trace.call("cudaStreamSynchronize", at + 20, 900)
    for event in trace.events[20:]:
        event["ts"] = event["dur"] = 0
    assert summary(trace)["devices"][0]["recorded_ns"] == 4_910_000
    row = strict_json(khook("report", "t.json", "--by", "op", "--format", "json").stdout)["rows"][0]
    assert (row["name"], row["calls"], row["p50_ns"]) == ("aten::mm", 5, 900_000)
    assert "no launch call" not in khook("report", "t.json").stdout


def test_migrations_and_tables_with_a_version(khook, tmp_path):
    export = NsysExport(tmp_path / "n.sqlite")
    export.call("cudaLaunchKernel_v7000", 300, 2000, 7000, 1)
    export.work("KERNEL", 300, 10_000, 1_010_000, 1, demangledName=export.string("relax"))
    export.work("MEMCPY", 300, 20_000, 520_000, None, bytes=1 << 20, copyKind=11, srcKind=0)
    export.add("NVTX_EVENTS_V2", start=1000, end=9000, eventType=59, text="solve", globalTid=export.global_id(300, 300))
    found = strict_json(khook("report", "--format", "json", "n.sqlite").stdout)
    assert [copy["kind"] for copy in found["copies"]] == ["HtoD migration"] and "twice" in found["warnings"][0]
    assert [(row["path"], row["total_ns"]) for row in found["ranges"]] == [(["solve"], 1_000_000)]
    assert costs(found) == {}


def test_a_rocm_trace(summary):
    trace = Trace(deviceProperties=[{"id": 0, "name": "AMD Instinct MI300X"}])
    trace.launch("kernel", 10, 20, 5, device=9)
    found = summary(trace)
    assert found["devices"][0]["name"] == "AMD Instinct MI300X" and "ROCm" in found["warnings"][0]


@pytest.mark.parametrize(
    ("new", "verdict"),
    [
        ({7850: 30, 160: 30}, "fewer calls"),
        ({7850: 20, 160: 34}, "fewer calls"),
        ({7850: 40, 160: 34}, "more calls"),
        ({7850: 20, 160: 80}, "other sizes"),
        ({6000: 30, 120: 30}, "faster"),
    ],
)
def test_a_change_in_the_mix_of_calls_is_no_change_in_speed(khook, tmp_path, new, verdict):
    def trace(name, counts):
        made, at = Trace(), 1000
        for blocks, (duration, count) in enumerate(counts.items(), 1):
            for _ in range(count):
                made.operator("aten::mm", at, 8)
                made.launch("gemm", at + 1, at + 10, duration, grid=[blocks, 1, 1])
                at += duration + 10
        return made.save(tmp_path / name)

    files = trace("old.json", {7850: 32, 160: 34}), trace("new.json", new)
    for by in "op", "bucket", "kernel", "family":
        lines = khook("diff", *files, "--by", by, "--format", "csv").stdout.splitlines()[1:]
        assert [line.rsplit(",", 1)[1] for line in lines] == [verdict, verdict], by


def test_shares_are_of_the_length_in_the_heading(khook, summary):
    trace = Trace()
    trace.call("cudaMalloc", 1000, 10)
    trace.work("Memcpy HtoD (Pageable -> Device)", 900_000, 100_000, category="gpu_memcpy", bytes=1 << 20)
    trace.call("cudaFree", 2_000_990, 10)
    assert summary(trace)["findings"][0]["share"] == 0.05
    screen = khook("report", "t.json").stdout
    assert "| 2.00 s |" in screen and "GPU busy 5.0% of the run" in screen and "took 5.0% of the run" in screen


def test_stopped_time_is_in_no_share(sim, khook):
    puppet = Puppet(sim)
    puppet.do("use(); work('gemm', 10, ns=1_000_000)")
    khook("stop", puppet.run.out)
    stopped = time.monotonic_ns()
    assert "GPU busy - over the last" in khook("top", puppet.run.out, "--frames", 2, "--interval", 0.6).stdout
    paused_ns = time.monotonic_ns() - stopped
    khook("start", puppet.run.out)
    puppet.do("work('gemm', 10, ns=1_000_000)")
    run = puppet.finish()
    [device], [process] = run.summary["devices"], run.summary["processes"]
    slices = [
        event
        for event in strict_json(khook("export", "trace", run.out).stdout)["traceEvents"]
        if event.get("cat") == "kernel"
    ]
    first_to_last_ns = 1000 * (
        max(event["ts"] + event["dur"] for event in slices) - min(event["ts"] for event in slices)
    )
    assert device["span_ns"] <= first_to_last_ns - paused_ns
    assert device["recorded_ns"] == process["recorded_ns"]
    assert sum(finding["cost_ns"] for finding in run.summary["findings"]) <= device["span_ns"]
    assert " in 2 windows" in " ".join(run.stderr.split())
    busy = re.search(r"GPU busy ([\d.]+)% of the run", run.stderr)
    assert float(busy[1]) == pytest.approx(100 * 20_000_000 / device["recorded_ns"], abs=0.5)


def test_findings_from_the_newest_part_of_a_timeline_say_so(sim):
    puppet = Puppet(sim, env={"KHOOK_TIMELINE": "256K"})
    puppet.do("use(); work('filler', 20_000, ns=100); work('step', 2); time.sleep(0.2); work('step', 2)")
    [finding] = [each for each in puppet.finish().summary["findings"] if each["kind"] == "idle_host_busy"]
    assert "% of the last " in finding["headline"]
    assert finding["share"] == pytest.approx(finding["cost_ns"] / finding["recent_ns"])
