"""What the command says of steps. The traces are made here, so every figure is known."""

import json
from pathlib import Path

import pytest

from tests.support.agreement import column, report
from tests.support.traces import Trace

SCREENS = Path(__file__).parent / "screens"
GEMM, ATTENTION = "nvjet_gemm_128x64", "flash_fwd_kernel"


def server(path, sizes, slowdown=1.0, stalls=(), gap=0, **header):
    """Steps of (prefill tokens, decode tokens). A step's GEMM takes 1,000 us and 2 for each token, and its attention
    200. `stalls` maps a step's index to what holds it up."""
    trace, at = Trace(**header), 1000
    trace.launch("init_kernel", 10, 20, 500)
    for index, (prefill, decode) in enumerate(sizes):
        stall = dict(stalls).get(index)
        gemm = round((1000 + 2 * (prefill + decode)) * slowdown)
        attention = 9000 if stall == "kernel" else 200
        pause = 5000 if stall == "allocation" else 0
        trace.operator("aten::mm", at + 1, 8, [[prefill + decode, 4096], [4096, 4096]])
        trace.launch(GEMM, at + 2, at + 10, gemm)
        if pause:
            trace.call("cudaMalloc", at + 10 + gemm, pause - 10)
        trace.launch(ATTENTION, at + gemm + pause + 2, at + 10 + gemm + pause, attention)
        length = 10 + gemm + pause + attention
        name = f"execute_context_{int(prefill > 0)}({prefill})_generation_{decode}({decode})"
        trace.host("user_annotation", name, at, length)
        at += length + gap
    return trace.save(path)


TRAFFIC = [(500, 0), *[(0, 4)] * 8, (300, 4), *[(0, 8)] * 10]


@pytest.mark.parametrize("flags", ["", "--phase steps --top 2", "--by step", "--phase decode --by bucket"])
def test_whole_screens(khook, tmp_path, flags):
    server(tmp_path / "trace.json", TRAFFIC, stalls={3: "kernel", 15: "allocation"}, gap=100)
    name = "-".join(["steps", *flags.replace("--", "").split()])
    assert khook("report", "trace.json", *flags.split()).stdout == (SCREENS / f"{name}.txt").read_text()


def test_top_keeps_the_steps_that_took_most_time(khook, tmp_path):
    path = server(tmp_path / "trace.json", TRAFFIC)
    rows = json.loads(khook("report", path, "--by", "step", "--top", 2, "--format", "json").stdout)["rows"]
    assert [(row["phase"], row["count"]) for row in rows] == [("decode", 8), ("decode", 10)]


def test_slow_steps_name_the_kernel_or_the_call(tmp_path):
    summary = report(server(tmp_path / "trace.json", TRAFFIC, stalls={3: "kernel", 15: "allocation"}))
    assert [(step["number"], step["kind"], step["cause"]) for step in summary["slow_steps"]] == [
        (4, "kernel", f"{ATTENTION} took 9.00 ms against 200 us"),
        (16, "call", f"the GPU idled 5.00 ms before {ATTENTION} while the host was in cudaMalloc"),
    ]
    assert report(server(tmp_path / "even.json", TRAFFIC))["slow_steps"] == []


def test_the_gap_between_steps_is_a_finding_only_where_there_is_one(tmp_path):
    def findings(gap):
        found = report(server(tmp_path / "trace.json", TRAFFIC, gap=gap), "--phase", "decode")["findings"]
        return {finding["kind"]: finding["cost_ns"] for finding in found}

    assert findings(400) == {"idle_between_steps": 16 * 410_000}
    assert findings(0) == {}


def test_ranks_count_a_step_once(tmp_path):
    paths = [server(tmp_path / f"{rank}.json", TRAFFIC, distributedInfo={"rank": rank}) for rank in range(3)]
    one, three = report(paths[0])["steps"], report(*paths)["steps"]
    assert three == [{**row, "ranks": 3, "gpu_ns": 3 * row["gpu_ns"]} for row in one]


def diff(khook, old, new, *flags, status=0):
    return json.loads(khook("diff", old, new, *flags, "--format", "json", status=status).stdout)


@pytest.mark.parametrize("unit", ["step", "token"])
def test_another_mix_of_traffic_is_no_change_and_a_slower_kernel_is(khook, tmp_path, unit):
    old = server(tmp_path / "old.json", TRAFFIC)
    heavier = [(500, 0)] * 9 + [(4000, 0)] + [(300, 4)] * 5 + [(0, 4)] * 2 + [(0, 8)]
    same = diff(khook, old, server(tmp_path / "mix.json", heavier), "--per", unit, "--fail-above", "1")
    assert (same["change"], same["verdict"]) == (0, "same")
    assert [(row["phase"], row["change"]) for row in same["phases"]] == [("prefill", 0), ("decode", 0), ("mixed", 0)]
    slower = server(tmp_path / "slower.json", heavier, slowdown=1.2)
    found = diff(khook, old, slower, "--per", unit, "--fail-above", "5", status=3)
    gemm_us = sum(1000 + 2 * sum(sizes) for sizes in TRAFFIC)
    assert found["change"] == pytest.approx(0.2 * gemm_us / (gemm_us + 200 * len(TRAFFIC)), abs=1e-3)
    assert {row["verdict"] for row in found["phases"]} == {"slower"}
    [family] = found["families"]
    assert family["equal_sizes_change"] == pytest.approx(0.2, abs=1e-3)


def test_runs_with_no_size_in_common_pass_no_gate(khook, tmp_path):
    old, new = server(tmp_path / "old.json", [(0, 4)] * 3), server(tmp_path / "new.json", [(0, 64)] * 3)
    assert "nothing to compare" in khook("diff", old, new, "--per", "step", "--fail-above", "5", status=1).stderr


def test_exports_have_the_steps(khook, tmp_path):
    path = server(tmp_path / "trace.json", TRAFFIC)
    metrics = khook("export", "prometheus", path).stdout
    assert 'khook_steps_total{phase="decode",source="label"} 18\n' in metrics
    assert 'khook_step_prefill_tokens_total{phase="mixed",source="label"} 300\n' in metrics
    events = json.loads(khook("export", "trace", path).stdout)["traceEvents"]
    assert [event["args"]["tokens"] for event in events if event.get("cat") == "step"] == list(map(sum, TRAFFIC))


def test_profiler_steps_are_one_row_with_their_backward_pass(tmp_path):
    trace = Trace()
    for step in range(4):
        at = 4000 * (step + 1)
        trace.host("user_annotation", f"ProfilerStep#{step + 9}", at, 3900)
        if step < 3:
            trace.launch("forward", at + 10, at + 20, 1000)
            trace.launch("backward", at + 1030, at + 1040, 2000, thread=77)
    summary = report(trace.save(tmp_path / "trace.json"))
    assert [(row["count"], row["gpu_ns"]) for row in summary["steps"]] == [(3, 9_000_000)]
    assert [row["path"] for row in summary["ranges"]] == [["ProfilerStep#"]]


@pytest.mark.parametrize(
    ("pattern", "steps"),
    [
        ("a100_recsys*", {"step": 5}),
        ("b200_vllm*", {"prefill": 1}),
        ("v100_dlrm*", {"step": 1}),
        ("v100_resnet50*", {"step": 6}),
        ("v100_resnet_ddp*", {"step": 5}),
    ],
)
def test_real_traces_have_as_many_steps_as_labels(shared_data, pattern, steps):
    summary = report(*sorted(shared_data.glob(f"traces/{pattern}")), "--phase", "steps")
    assert column(summary["steps"], "count", "phase") == steps
    assert sum(row["gpu_ns"] for row in summary["steps"]) == sum(row["total_ns"] for row in summary["buckets"])
