"""The levels of detail below full: glimpses, khook detail, and the estimates in every report."""

import csv
import io
import json
import re
import sqlite3
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.agreement import assert_counts_agree, column, kernel_column, report, warnings
from tests.support.harness import KHOOK, run_khook
from tests.support.puppet import GPU, Puppet, run_lines

LIGHT = {"KHOOK_DETAIL": "light"}
SAMPLED = {"KHOOK_DETAIL": "sampled", "KHOOK_SAMPLE": "10%"}
DURATIONS = "gemm=40000,norm=10000"

# A server's steps: a graph of two shapes of one kernel and a norm, and an eager kernel whose time swings.
SERVER = """
use(); work('load', ns=500_000); kernel('gemm'); kernel('norm'); kernel('pick')
stream, drawn = new_stream(), c_void_p()
call('cuStreamBeginCapture_v2', stream, 0)
for n in 7, 7, 9: launch('gemm', n=n, stream=stream)
launch('norm', stream=stream)
call('cuStreamEndCapture', stream, byref(drawn))
graph = create('cuGraphInstantiateWithFlags', drawn, c_uint64(0))
call('cuGraphDestroy', drawn)
def serve(steps, pick_ns=100_000):
    for step in range(steps):
        with label('execute_context_0(0)_generation_8(8)'):
            launch('pick', 2, n=step % 2, ns=pick_ns + pick_ns // 20 * (step % 7))
            replay(graph)
        time.sleep(0.0005)
"""
IN_BACKGROUND = (
    "done = threading.Event(); loop = lambda: use() or [serve(5) for _ in iter(done.is_set, True)]; "
    "thread = threading.Thread(target=loop); thread.start()"
)


def serve(sim, steps, pick_ns=100_000, **env):
    return run_lines(sim, SERVER, f"serve({steps}, {pick_ns})", env={"SIMGPU_DURATIONS": DURATIONS, **env})


def serving(sim, **env):
    puppet = Puppet(sim, env={"SIMGPU_DURATIONS": DURATIONS, **env})
    puppet.do(f"exec({SERVER!r})")
    puppet.do("serve(100)")
    puppet.do(IN_BACKGROUND)
    return puppet


def stop(puppet):
    puppet.do("done.set(); thread.join()")
    return puppet.finish()


def row(summary, name):
    [found] = [each for each in summary["kernels"] if each["name"] == name]
    return found


def size_of(op):
    return op["args"]["0"]["raw"]


def timed(summary, name):
    return column(summary["kernels"], "timed")[name]


def logged(run):
    return "".join(path.read_text() for path in run.folder.glob("*.log"))


def has_cupti(puppet):
    with open(f"/proc/{puppet.run.process.pid}/maps") as maps:
        return "libcupti" in maps.read()


@pytest.fixture(scope="module")
def sampled(module_sim):
    return serve(module_sim, 600, SIMGPU_CUPTI_LATE_ENDS=1, **SAMPLED)


def test_light_never_loads_cupti_and_keeps_counts_shapes_steps_and_replays_exact(sim):
    puppet = Puppet(sim, env={**LIGHT, "SIMGPU_CUPTI_PRELOAD": 0, "SIMGPU_DURATIONS": DURATIONS})
    puppet.do(f"exec({SERVER!r})")
    puppet.do("serve(500)")
    assert not has_cupti(puppet)
    run = puppet.finish()
    summary = run.summary
    assert_counts_agree(summary, run.ledger)
    assert summary["warnings"] == []
    assert column(summary["steps"], "count", "phase") == {"decode": 500}
    products = {size_of(op): op["calls"] for op in run.shapes["operators"] if op["name"] == "gemm"}
    assert products == {7: 1000, 9: 500}
    [graph] = summary["graphs"]
    assert (graph["launches"], graph["error_ns"]) == (500, 0)
    assert graph["total_ns"] == graph["replay_ns"] >= run.ledger.graphs.total_ns - 500 * 500
    # One step in each fifty, and two events for each launch in it and for each replay.
    assert (report(run.folder, "--phase", "steps")["processes"][0]["glimpses"], timed(summary, "pick")) == (10, 20)
    assert run.ledger.calls["cuEventRecord"] <= 2 * (500 + 20 + 1)
    assert summary["coverage"]["not_sampled"] + row(summary, "load")["timed"] == 980 + 1


def test_sampled_estimates_hold_the_ledger(sampled):
    summary, truth = sampled.summary, kernel_column(sampled.ledger, "total_ns")
    assert_counts_agree(summary, sampled.ledger)
    assert (summary["warnings"], summary["coverage"]["pending"], summary["coverage"]["lost"]) == ([], 0, 0)
    for name, each_ns in ("gemm", 40_000), ("norm", 10_000):
        node = row(summary, name)
        assert (node["estimate_ns"], node["total_ns"]) == (truth[name], node["timed"] * each_ns)
        assert node["timed"] <= node["count"] / 10
    pick = row(summary, "pick")
    assert 0 < pick["error_ns"] < truth["pick"] / 8
    assert pick["estimate_ns"] == pytest.approx(truth["pick"], abs=2 * pick["error_ns"])
    assert pick["max_ns"] <= 130_000
    [steps] = summary["steps"]
    assert steps["gpu_estimate_ns"] - steps["gpu_ns"] == pytest.approx(pick["estimate_ns"] - pick["total_ns"], rel=1e-3)


def test_sampled_shares_launches_out_among_their_shapes(sampled):
    calls = {size_of(op): op["calls"] for op in sampled.shapes["operators"] if op["name"] == "pick"}
    assert (set(calls), sum(calls.values())) == ({0, 1}, 1200)


def test_what_was_never_sampled_is_unknown(sim):
    run = serve(sim, 3, KHOOK_DETAIL="light", KHOOK_SAMPLE="0.01%")
    pick = row(run.summary, "pick")
    assert (pick["count"], pick["total_ns"], pick["estimate_ns"], pick["error_ns"]) == (6, None, None, None)
    assert (run.summary["steps"][0]["gpu_estimate_ns"], run.summary["warnings"]) == (None, [])
    text = run_khook("report", run.folder, "--by", "kernel").stdout
    assert re.search(r"pick .* unknown", text)
    assert "the time of 7 executions is unknown" in text


@pytest.mark.parametrize("view", ["bucket", "kernel", "op", "name", "family", "range", "stack", "rank", "graph"])
def test_each_table_marks_its_estimates(sampled, view):
    table = ["report", sampled.folder, "--by", view, "--phase", "decode"]
    text = run_khook(*table).stdout
    assert re.search(r"total .*~[\d.]+ ms", text), text
    assert "~ marks estimates from" in text
    total = json.loads(run_khook(*table, "--format", "json").stdout)["total"]
    kernels = report(sampled.folder, "--phase", "decode")["kernels"]
    kernels = [each for each in kernels if view != "graph" or each["name"] != "pick"]
    for field in "total_ns", "estimate_ns":
        assert total[field] == sum(each[field] for each in kernels)
    assert total["error_ns"] is not None


def test_the_first_screen_says_what_it_rests_on_and_finds_no_idle_time(sampled):
    assert re.search(r"timer: CUPTI, sampled", sampled.stderr)
    assert re.search(r"~ marks estimates from \d+ glimpses; \+/- is a 95% interval", sampled.stderr)
    assert re.search(r"graphs' nodes add up to ~78.0 ms; their replays took [\d.]+ ms", sampled.stderr)
    assert "busy" not in sampled.stderr
    assert (sampled.summary["findings"], sampled.summary["slow_steps"]) == ([], [])
    assert sampled.summary["devices"][0]["busy_ns"] is None
    assert re.search(
        r"~[\d.]+ ms \+/-[\d.]+%", run_khook("show", row(sampled.summary, "pick")["id"], sampled.folder).stdout
    )


def test_exports_keep_what_was_measured_apart(sampled, tmp_path):
    gemm = row(sampled.summary, "gemm")
    metrics = run_khook("export", "prometheus", sampled.folder).stdout
    for metric, field in ("seconds_total", "total_ns"), ("estimate_seconds", "estimate_ns"):
        [seconds] = re.findall(rf'^khook_kernel_{metric}{{.*kernel="gemm"}} (.*)', metrics, re.MULTILINE)
        assert round(float(seconds) * 1e9) == gemm[field]
    assert "# TYPE khook_kernel_estimate_seconds gauge" in metrics

    run_khook("export", "sqlite", sampled.folder, "-o", tmp_path / "run.db")
    query = "SELECT total_ns, estimate_ns FROM kernel_totals WHERE name = 'gemm'"
    assert sqlite3.connect(tmp_path / "run.db").execute(query).fetchall() == [(gemm["total_ns"], gemm["estimate_ns"])]

    table = run_khook("export", "nsys-csv", sampled.folder)
    times = {each["Name"]: each["Total Time (ns)"] for each in csv.DictReader(io.StringIO(table.stdout))}
    assert (times["gemm"], "these times are estimates" in table.stderr) == (str(gemm["estimate_ns"]), True)
    assert all("(~estimates);" in line for line in run_khook("export", "folded", sampled.folder).stdout.splitlines())
    assert "holds only glimpses" in run_khook("export", "trace", sampled.folder).stderr


@pytest.mark.parametrize("per", [[], ["--per", "step"]], ids=["runs", "steps"])
def test_a_gate_fails_only_beyond_the_interval(sim, sampled, per):
    slower = serve(sim, 600, pick_ns=130_000, **SAMPLED)
    compare = ["diff", sampled.folder, slower.folder, "--phase", "decode", *per]
    found = json.loads(run_khook(*compare, "--format", "json").stdout)
    assert 0 < found["error"] < found["change"] / 2
    within = run_khook(*compare, "--fail-above", f"{100 * (found['change'] - found['error'] / 2):f}%")
    assert "not by the" in within.stdout
    assert re.search(r"~[\d.]+ \w+ -> ~", within.stdout)
    run_khook(*compare, "--fail-above", f"{100 * (found['change'] - found['error'] * 1.1):f}%", status=3)


def test_collectives_have_no_interval(sim):
    name = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL"
    loop = f"""
for i in range(200):
    with label('execute_context_0(0)_generation_8(8)'):
        work('{name}', ns=1000 + i); work('add', ns=1000 + i)
"""
    summary = run_lines(sim, "use()", loop, env={**LIGHT, "KHOOK_SAMPLE": "10%"}).summary
    assert row(summary, name)["estimate_ns"] > row(summary, name)["total_ns"]
    assert (row(summary, name)["error_ns"], row(summary, "add")["error_ns"] > 0) == (None, True)


def test_ranks_sample_the_same_steps(sim):
    loop = (
        "for i in range(100):\n with label('execute_context_0(0)_generation_8(8)'): work('add', n=i); time.sleep(PAUSE)"
    )
    script = f'for pause in 0 0.002; do {sys.executable} {GPU} "use(); PAUSE=$pause" "$0" & done; wait'
    run = sim.khook("run", "--detail", "light", "--sample", "10%", "--", "bash", "-c", script, loop)
    timed = {size_of(op): op["kernels"][0]["timed"] for op in run.shapes["operators"] if op["args"]}
    assert list(timed.values()) == [2] * 10


@pytest.mark.parametrize("detail", ["light", "sampled"])
def test_a_program_without_steps_is_sampled_by_the_clock(sim, detail):
    loop = """
end = time.time() + 1.5
while time.time() < end:
    launch('add', 3, ns=200_000); call('cuMemsetD8_v2', memory, 0, c_size_t(100 + (end - time.time() > 0.7))); sync()
"""
    start = "use(); memory = create('cuMemAlloc_v2', c_size_t(200))"
    run = run_lines(sim, start, loop, env={"KHOOK_DETAIL": detail, "KHOOK_SAMPLE": "10%"})
    assert_counts_agree(run.summary, run.ledger)
    add = row(run.summary, "add")
    assert 0 < add["timed"] < add["count"] / 2
    assert (add["error_ns"] is not None, run.summary["steps"], run.summary["warnings"]) == (True, [], [])
    truth = run.ledger.kernels["add"].total_ns
    assert add["estimate_ns"] == truth if detail == "sampled" else add["estimate_ns"] >= 0.99 * truth


def test_marks_cut_the_sample_too(sim, khook):
    puppet = Puppet(sim, env={**SAMPLED, "SIMGPU_DURATIONS": DURATIONS})
    puppet.do(f"exec({SERVER!r})")
    puppet.do("serve(200, 400_000)")
    khook("mark", "warm", puppet.run.out)
    puppet.do("serve(200, 20_000)")
    pick = row(report(puppet.finish().folder, "--since", "warm"), "pick")
    assert pick["count"] == 400
    assert 400 * 20_000 <= pick["estimate_ns"] <= 400 * 26_000
    assert pick["error_ns"] < 400 * 6_000


@pytest.mark.parametrize("env", [{}, {"SIMGPU_CUPTI_LATE_ENDS": 1, "SIMGPU_CUPTI_SHUFFLE": 1}], ids=str)
def test_detail_splits_graphs_from_long_before_and_lets_go(sim, khook, env):
    puppet = serving(sim, **LIGHT, **env, SIMGPU_CUPTI_PRELOAD=0, KHOOK_DEBUG="on")
    assert not has_cupti(puppet)
    # CUPTI's ids begin anew each time, and the shorter requests meet those of the longer.
    for duration in "300ms", "50ms", "30ms", "20ms":
        assert "timed everything in 1 of 1 process" in khook("detail", duration, puppet.run.out).stdout
    assert puppet.wait_for(lambda _: logged(puppet.run).count("letting go") == 4)
    puppet.do("done.set(); thread.join(); serve(50)")
    run = puppet.finish()
    assert_counts_agree(run.summary, run.ledger)
    steps = run.ledger.graphs.count
    times = {size_of(op): op["estimate_ns"] for op in run.shapes["operators"] if op["name"] == "gemm"}
    assert times == {7: steps * 80_000, 9: steps * 40_000}
    gemm = row(run.summary, "gemm")
    assert (0 < gemm["timed"] <= gemm["count"] - 450, gemm["error_ns"], run.summary["warnings"]) == (True, None, [])
    assert "graphs (not split)" not in column(report(run.folder, "--phase", "decode")["buckets"], "count")
    assert run.summary["processes"][0]["asked_detail_ns"] >= 400_000_000
    assert re.search(r"and [\d.]+ m?s of 'khook detail', [\d.]+ m?s before the end", run.stderr)


def test_a_copy_that_late_cupti_shows_as_a_kernel_stays_a_copy(sim, khook):
    puppet = Puppet(sim, env={**LIGHT, "SIMGPU_CUPTI_LATE_COPIES": 1})
    puppet.do(
        "use(); kernel('a'); stream, drawn, memory = new_stream(), c_void_p(), create('cuMemAlloc_v2', c_size_t(64))"
    )
    puppet.do("call('cuStreamBeginCapture_v2', stream, 0); call('cuMemsetD8Async', memory, 0, c_size_t(64), stream)")
    puppet.do("launch('a', stream=stream); call('cuStreamEndCapture', stream, byref(drawn))")
    puppet.do("graph = create('cuGraphInstantiateWithFlags', drawn, c_uint64(0))")
    puppet.do("serve = lambda steps: replay(graph, steps) or time.sleep(0.002)")
    puppet.do(IN_BACKGROUND)
    khook("detail", "100ms", puppet.run.out)
    run = stop(puppet)
    assert_counts_agree(run.summary, run.ledger)
    assert column(run.summary["copies"], "estimate_ns", "kind") == {"memset": run.ledger.copies["memset"].total_ns}


OWN_PROFILER = "ctypes.CDLL('libcupti.so.13').cuptiActivityEnable(10)"
OBSTACLES = {
    "KHOOK_CUPTI cannot be loaded": {"KHOOK_CUPTI": "/no/libcupti.so"},
    "another profiler holds CUPTI": {"SIMGPU_CUPTI": "held"},
    "can deadlock when its records are switched off": {"SIMGPU_CUPTI_VERSION": 28},
    "CUPTI does not work here": {"SIMGPU_CUPTI": "refusing"},
    "the program has a profiler of its own": {},
}


@pytest.mark.parametrize("reason", OBSTACLES)
def test_detail_says_why_it_cannot_and_changes_nothing(sim, khook, reason):
    puppet = serving(sim, **LIGHT, **OBSTACLES[reason])
    if not OBSTACLES[reason]:
        puppet.do(OWN_PROFILER)
    refusal = khook("detail", "1h", puppet.run.out, status=1).stderr
    assert "nothing has changed in 1 of 1 process" in refusal
    assert reason in refusal
    run = stop(puppet)
    assert_counts_agree(run.summary, run.ledger)
    assert (row(run.summary, "gemm")["timed"], run.summary["warnings"]) == (0, [])
    assert run.summary["graphs"][0]["total_ns"] >= 0.99 * run.ledger.graphs.total_ns


@pytest.mark.parametrize("reason", OBSTACLES)
def test_sampled_says_why_it_cannot_and_goes_on_as_light(sim, reason):
    puppet = serving(sim, **SAMPLED, **OBSTACLES[reason])
    if not OBSTACLES[reason]:
        puppet.do(OWN_PROFILER)
    before = puppet.wait_for(lambda summary: summary["processes"][0]["detail"] == "light")
    puppet.wait_for(lambda summary: timed(summary, "pick") > timed(before, "pick"))
    run = stop(puppet)
    assert_counts_agree(run.summary, run.ledger)
    assert re.search(f"the run goes on as light: .*{reason}", warnings(run.summary))


def test_sampled_gives_up_on_a_cupti_that_spoils_the_join(sim):
    puppet = serving(sim, **SAMPLED, SIMGPU_CUPTI_STALE_GRAPH_IDS=1)
    puppet.wait_for(lambda summary: summary["processes"][0]["detail"] == "light")
    run = stop(puppet)
    assert_counts_agree(run.summary, run.ledger)
    assert "do not match their launches" in warnings(run.summary)


def test_detail_needs_a_live_run_below_full_that_records(sim, khook):
    full, stopped = Puppet(sim), Puppet(sim, env={**LIGHT, "KHOOK_START": "manual"})
    for puppet in full, stopped:
        puppet.do("use(); work('a')")
    assert "times everything already" in khook("detail", "1s", full.run.out, status=1).stderr
    assert "'khook start' switches it on" in khook("detail", "1s", stopped.run.out, status=1).stderr
    full.finish()
    stopped.finish()
    assert "is using CUDA" in khook("detail", "1s", stopped.run.out, status=1).stderr
    for duration in "soon", "0", "2d":
        assert "is not a time" in khook("detail", duration, stopped.run.out, status=2).stderr


def test_a_job_that_ends_during_detail_keeps_what_it_had(sim):
    puppet = serving(sim, **LIGHT)
    asking = subprocess.Popen([KHOOK, "detail", "1h", puppet.run.out], stdout=subprocess.DEVNULL)
    puppet.wait_for(lambda summary: timed(summary, "gemm"))
    run = stop(puppet)
    assert asking.wait(30) == 0
    assert row(run.summary, "gemm")["estimate_ns"] == run.ledger.kernels["gemm"].total_ns


def test_launches_that_pass_the_hooks_by_are_left_out_with_a_word(sim):
    run = serve(sim, 100, **SAMPLED, SIMGPU_BYPASS_EVERY=1)
    assert "some launches pass khook's hooks by" in warnings(run.summary)
    assert Counter(pick=200, gemm=300, norm=100, load=1) == column(run.summary["kernels"], "count")


@pytest.mark.parametrize("share", ["2", "0%", "101%", "0.001%", "half"])
def test_a_bad_share_is_refused(khook, share):
    assert "a share from 0.01% to 100%" in khook("run", "--sample", share, "--", "true", status=2).stderr
