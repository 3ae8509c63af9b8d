"""Whose work is in a file: windows, merged files, copies and autograd's threads. Times are microseconds."""

import json
import random
import subprocess

import pytest

from tests.support.traces import PID, NsysExport, Trace, model_trace, strict_json

AUTOGRAD, LOADER = 7001, 7002
NODE = "autograd::engine::evaluate_function: MmBackward0"


@pytest.fixture
def summary(khook):
    return lambda *paths: strict_json(khook("report", "--format", "json", *paths).stdout)


def range_times(found):
    return {" > ".join(row["path"]): (row["count"], row["total_ns"] // 1000) for row in found["ranges"]}


def training(marked=True, name="backward"):
    trace = Trace()
    for at in 1000, 2000:
        trace.host("user_annotation", "step", at, 900)
        trace.host("python_function", "train.py(5): step", at, 900)
        trace.launch("forward", at + 10, at + 20, 100)
        trace.launch("forward", at + 20, at + 120, 10)
        trace.host("user_annotation", name, at + 200, 400)
        if marked:
            trace.operator(NODE, at + 210, 50, thread=AUTOGRAD)
        trace.host("user_annotation", "hook", at + 215, 20, thread=AUTOGRAD)
        trace.launch("gradient", at + 220, at + 230, 300, thread=AUTOGRAD)
    return trace


@pytest.mark.parametrize("name", ["backward", "gradients"])
def test_autograd_works_for_the_thread_that_waits(summary, khook, tmp_path, name):
    trace = training(name=name)
    trace.launch("decode_jpeg", 1300, 1310, 7, thread=LOADER, stream=9)
    assert range_times(summary(trace.save(tmp_path / "t.json"))) == {
        "step": (2, 820),
        f"step > {name}": (2, 600),
        f"step > {name} > hook": (2, 600),
    }
    stacks = strict_json(khook("report", "t.json", "--by", "stack", "--format", "json").stdout)["rows"]
    assert sum(row["total_ns"] for row in stacks if "train.py" in json.dumps(row)) == 820_000


def test_a_thread_that_is_at_work_itself_is_not_waiting(summary, tmp_path):
    trace = training(name="serve")
    for at in 1230, 2230:
        trace.launch("forward", at, at + 400, 1)
    assert range_times(summary(trace.save(tmp_path / "t.json")))["hook"] == (2, 600)


def test_without_operators_the_thread_must_be_named_or_fit_the_range(summary, tmp_path):
    def backward_us(trace, name="backward"):
        return range_times(summary(trace.save(tmp_path / "t.json")))[f"step > {name}"][1]

    trace = training(marked=False)
    assert backward_us(trace) == 600
    trace.launch("unrelated", 1800, 1810, 1, thread=AUTOGRAD)
    assert backward_us(trace) == 0
    trace = training(marked=False, name="gradients")
    assert backward_us(trace, "gradients") == 0
    name = {"ph": "M", "name": "thread_name", "pid": PID, "tid": AUTOGRAD, "args": {"name": "thread 1 (pt_autograd_0)"}}
    trace.events.append(name)
    assert backward_us(trace, "gradients") == 600


def test_autograd_in_an_nsys_export(summary, tmp_path):
    export = NsysExport(tmp_path / "n.sqlite")
    thread = export.global_id(100, AUTOGRAD)
    export.nvtx("gradients", 100, 1000, 9000)
    export.add("ThreadNames", nameId=export.string("pt_autograd_0"), globalTid=thread)
    launch = {"globalTid": thread, "correlationId": 1, "nameId": export.string("cudaLaunchKernel_v7000")}
    export.add("CUPTI_ACTIVITY_KIND_RUNTIME", start=2000, end=3000, **launch)
    export.work("KERNEL", 100, 4000, 9000, 1, demangledName=export.string("gradient"))
    assert range_times(summary("n.sqlite")) == {"gradients": (1, 5)}


def test_collectives_have_their_own_names_and_sizes(khook, tmp_path):
    trace = Trace()
    trace.operator("record_param_comms", 100, 50, [[8]], **{"Collective name": "all_gather"})
    trace.host("user_annotation", "nccl:_all_gather_base", 110, 20, {"Input Dims": [[1]], "Input type": ["float"]})
    trace.launch("ncclKernel", 115, 120, 3)
    for at, name in (200, "allreduce_"), (300, "broadcast_"):
        trace.operator(f"c10d::{name}", at, 60, [[]], ["TensorList"])
        trace.operator("record_param_comms", at + 5, 50, [[]], ["TensorList"])
        trace.launch("ncclKernel", at + 15, at + 20, at // 100 - 1)
    trace.host("user_annotation", "nccl:all_reduce", 210, 20, {"Input Dims": [[112]], "Input type": ["float"]})
    found = strict_json(khook("export", "shapes", trace.save(tmp_path / "t.json")).stdout)["operators"]
    assert [(op["name"], op["args"]["0"].get("shape"), op["within"]) for op in found] == [
        ("all_gather", [8], []),
        ("broadcast", None, ["c10d::broadcast_"]),
        ("all_reduce", [112], ["c10d::allreduce_"]),
    ]
    assert "collective" in khook("repro", found[0]["id"], "t.json", status=1).stderr


def worker(rank, start=1000, collective=100, steps=10, pid=None):
    trace = Trace(pid or 100 + rank, distributedInfo={"rank": rank})
    for at in range(start, start + 1000 * steps, 1000):
        trace.operator(f"op_of_{rank}", at, 8)
        trace.launch("gemm", at + 1, at + 10, 800 + rank, device=rank)
        trace.launch("ncclKernel_AllReduce", at + 20, at + 820, collective, device=rank)
    return trace


def merged(traces, pid_of):
    return json.dumps(
        {
            **traces[0].header,
            "traceEvents": [
                {**event, "pid": pid_of(rank, event["pid"])}
                for rank, trace in enumerate(traces)
                for event in trace.events
            ],
        }
    )


def labelled(rank, pid):
    return f"[TP{rank:02}] {pid}"


def test_the_windows_of_a_worker_are_one_process(summary, khook, tmp_path):
    for rank in 0, 1:
        for stage, start, collective in ("extend", 1000, 150), ("decode", 9_000_000, 5):
            (tmp_path / "job" / stage).mkdir(parents=True, exist_ok=True)
            worker(rank, start, collective).save(tmp_path / "job" / stage / f"{rank}.json")
    found = summary("job")
    assert [process["rank"] for process in found["processes"]] == [0, 1]
    assert [(device["span_ns"], device["recorded_ns"]) for device in found["devices"]] == [(19_775_000, 19_775_000)] * 2
    assert found["warnings"] == [] and sum(finding["cost_ns"] for finding in found["findings"]) < 2_000_000
    screen = " ".join(khook("report", "job").stdout.split())
    assert "19.8 ms in 2 windows" in screen and "wait for" not in screen


@pytest.mark.parametrize(
    ("other", "words"),
    [({"rank": 0, "pid": 555}, "are both rank 0"), ({"rank": 1, "start": 60_000_000}, "at different times")],
)
def test_two_runs_are_not_taken_for_one_job_in_silence(khook, tmp_path, other, words):
    files = worker(0).save(tmp_path / "a.json"), worker(collective=5, **other).save(tmp_path / "b.json")
    screen = " ".join(khook("report", *files).stdout.split())
    assert words in screen and "khook diff" in screen and "wait for" not in screen


def test_ranks_wait_only_in_the_same_collectives(khook, tmp_path):
    def screen(steps):
        files = worker(0).save(tmp_path / "a.json"), worker(1, collective=5, steps=steps).save(tmp_path / "b.json")
        return khook("report", *files).stdout

    assert "wait for rank 1" in screen(10) and "wait for" not in screen(3)


@pytest.mark.parametrize("name", ["a-merged.json", "z-merged.json"])
def test_a_merged_copy_beside_its_parts_counts_once(summary, tmp_path, name):
    traces = [worker(0), worker(1)]
    parts = [trace.save(tmp_path / f"rank{rank}.json") for rank, trace in enumerate(traces)]
    alone = summary(*parts)
    (tmp_path / name).write_text(merged(traces, labelled))
    found = summary(tmp_path)
    assert (found["kernels"], found["devices"]) == (alone["kernels"], alone["devices"])
    assert [process["rank"] for process in found["processes"]] == [0, 1]
    assert [warning.split()[0] for warning in found["warnings"]] == [str(tmp_path / name)]


@pytest.mark.parametrize(("pid_of", "guessed"), [(labelled, False), (lambda _, pid: pid, True)])
def test_several_workers_in_one_file(summary, tmp_path, pid_of, guessed):
    (tmp_path / "all.json").write_text(merged([worker(0), worker(1)], pid_of))
    found = summary("all.json")
    assert [process["pid"] for process in found["processes"]] == [100, 101]
    times = {row["name"]: row["total_ns"] for row in found["families"]}
    assert (times["op_of_0"], times["op_of_1"]) == (8_000_000, 8_010_000)
    assert any("does not show which" in warning for warning in found["warnings"]) == guessed


def test_zstd(summary, khook, tmp_path):
    def packed(data):
        return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout

    trace = model_trace()
    trace.header["noise"] = random.Random(1).randbytes(200_000).hex()
    text, expected = trace.encode(), summary(trace.save(tmp_path / "t.json"))["kernels"]
    path = tmp_path / "job/t.json.zst"
    path.parent.mkdir()
    path.write_bytes(packed(text[:999]) + packed(text[999:]))
    assert summary("job")["kernels"] == expected
    path.write_bytes(b"\x50\x2a\x4d\x18\4\0\0\0skip" + packed(text))
    assert "counted once" in summary("t.json", path)["warnings"][0]
    path.write_bytes(packed(text[:-2000]) + packed(text[-2000:])[:-20])
    assert "zstd data is cut short" in summary("job")["warnings"][0]
    path.write_bytes(packed(text)[:6] + b"\xff" * 100)
    assert "zstd data is damaged" in khook("report", path, status=1).stderr


def random_launches(generator):
    """Each is (time of the call, start, duration, kernel, stream)."""
    launches, now, free = [], 1000, {7: 0, 8: 0}
    for _ in range(generator.randint(40, 120)):
        now += generator.choice([10, 10, 10, 50, 2000])
        stream, duration = generator.choice([7, 7, 8]), generator.choice([1, 3, 40, 700])
        start = max(now + generator.choice([4, 4, 4, 900]), free[stream])
        free[stream] = start + duration
        launches.append((now, start, duration, generator.choice(["gemm", "add", "ncclKernel_AllReduce"]), stream))
    return launches


def trace_of(launches, rank):
    trace = Trace(100 + rank, distributedInfo={"rank": rank})
    for at, start, duration, kernel, stream in launches:
        trace.host("user_annotation", f"part {stream}", at - 2, 7)
        trace.operator(f"aten::{kernel}", at - 1, 5, [[duration]])
        trace.launch(kernel, at, start, duration, stream=stream, device=rank)
    return trace


def totals_of(found):
    tables = {key: found[key] for key in ("buckets", "kernels", "families")}
    totals = {(key, row["name"]): (row["count"], row["total_ns"]) for key, rows in tables.items() for row in rows}
    return totals, range_times(found), sorted(device["busy_ns"] for device in found["devices"])


def check_parts(found, truth_ns):
    assert sum(row["total_ns"] for row in found["buckets"]) == truth_ns
    assert sum(row["total_ns"] for row in found["ranges"]) <= truth_ns
    for device in found["devices"]:
        assert device["busy_ns"] <= device["span_ns"] <= device["recorded_ns"]
    idle_ns = sum(device["recorded_ns"] - device["busy_ns"] for device in found["devices"]) / len(found["devices"])
    about_gaps = [finding for finding in found["findings"] if "idled" in finding["headline"]]
    assert sum(finding["cost_ns"] for finding in about_gaps) <= idle_ns
    assert sum(finding["share"] for finding in about_gaps) <= 1


@pytest.mark.parametrize("seed", range(20))
def test_cutting_into_windows_and_merging_ranks_change_no_total(summary, tmp_path, seed):
    generator = random.Random(seed)
    ranks = [random_launches(generator) for _ in range(generator.randint(2, 4))]
    whole = [trace_of(launches, rank) for rank, launches in enumerate(ranks)]
    files = [trace.save(tmp_path / f"{rank}.json") for rank, trace in enumerate(whole)]
    windows = []
    for rank, launches in enumerate(ranks):
        cuts = [0, *sorted(generator.sample(range(10, len(launches) - 10, 10), 2 if len(launches) > 50 else 1)), None]
        for first, last in zip(cuts, cuts[1:]):
            windows.append(trace_of(launches[first:last], rank).save(tmp_path / f"{rank}-{first}.json"))
    generator.shuffle(windows)
    (tmp_path / "merged.json").write_text(merged(whole, labelled))

    expected = summary(*files)
    truth_ns = 1000 * sum(launch[2] for launches in ranks for launch in launches)
    for found in expected, summary(*windows), summary("merged.json"), summary("merged.json", *files):
        check_parts(found, truth_ns)
        assert totals_of(found) == totals_of(expected)
        assert len(found["processes"]) == len(ranks)
