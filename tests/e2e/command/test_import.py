"""PyTorch profiler traces and nsys exports, built here."""

import codecs
import gzip
import json
import random
import sqlite3

import pytest

from tests.support.traces import (
    HOSTILE_NAMES,
    NsysExport,
    Trace,
    as_unicode,
    hostile_trace,
    model_trace,
    strict_json,
    two_process_export,
)


@pytest.fixture
def summary(khook):
    return lambda *paths: strict_json(khook("report", "--format", "json", *paths).stdout)


@pytest.fixture
def operators(khook):
    return lambda path: {op["name"]: op for op in strict_json(khook("export", "shapes", path).stdout)["operators"]}


def totals(rows, key="name", value="total_ns"):
    return {row[key]: (row["count"], row[value]) for row in rows}


def test_a_trace_gives_its_totals(summary, tmp_path):
    found = summary(model_trace(distributedInfo={"rank": 3}).save(tmp_path / "t.json"))
    assert totals(found["kernels"]) == {
        "nvjet_tst_64x8": (3, 300_000),
        "rms_norm_kernel": (3, 120_000),
        "flash_fwd_kernel": (3, 90_000),
        "add_kernel": (3, 60_000),
        "void splitKreduce_kernel<32, 16>(float*, int)": (3, 30_000),
    }
    assert [(copy["kind"], copy["count"], copy["bytes"]) for copy in found["copies"]] == [("DtoH", 3, 768)]
    assert [(d["name"], d["busy_ns"], d["span_ns"]) for d in found["devices"]] == [
        ("NVIDIA H100 80GB HBM3", 3 * 203_000, 2_308_000)
    ]
    assert [(g["launches"], g["nodes"], g["total_ns"]) for g in found["graphs"]] == [(3, 2, 210_000)]
    assert [(r["path"], r["count"], r["total_ns"], r["host_ns"]) for r in found["ranges"]] == [
        (["step"], 3, 3 * 208_000, 2_700_000)
    ]
    assert totals(found["calls"], value="host_ns")["cudaStreamSynchronize"] == (3, 780_000)
    assert (found["processes"][0]["rank"], found["processes"][0]["pid"]) == (3, 4242)


def test_kernels_belong_to_the_innermost_operator_around_their_launch(operators, khook, tmp_path):
    path = model_trace().save(tmp_path / "t.json")
    found = operators(path)
    assert (found["aten::mm"]["calls"], found["aten::mm"]["total_ns"]) == (3, 330_000)
    assert found["aten::mm"]["within"] == ["aten::linear"]
    assert found["aten::mm"]["args"]["1"] == {"shape": [4096, 8192], "stride": [1, 4096], "dtype": "bfloat16"}
    assert found["aten::add"]["args"]["2"] == 2
    assert "aten::linear" not in found
    khook("export", "sqlite", path, "-o", "out.db")
    frames = sqlite3.connect(tmp_path / "out.db").execute(
        "SELECT file, position, function FROM frames JOIN sites ON stack = python_stack "
        "JOIN kernels ON kernels.id = kernel WHERE kernels.name = 'nvjet_tst_64x8' ORDER BY depth"
    )
    assert frames.fetchall() == [("model.py", 33, "forward"), ("serve.py", 10, "main")]


def test_an_operator_must_cover_the_whole_call_on_the_same_thread(operators, tmp_path):
    trace = Trace()
    trace.operator("outer", 10, 100, [[1]])
    trace.operator("ends as the call starts", 20, 10, [[2]])
    trace.operator("on another thread", 29, 10, [[3]], thread=9)
    trace.launch("first", 30, 200, 1)
    trace.operator("earlier twin", 50, 10, [[4]])
    trace.operator("later twin", 50, 10, [[5]])
    trace.launch("second", 58, 210, 1)
    found = operators(trace.save(tmp_path / "t.json"))
    assert {name: [k["name"] for k in op["kernels"]] for name, op in found.items()} == {
        "outer": ["first"],
        "later twin": ["second"],
    }


def test_arguments_keep_their_kinds(operators, tmp_path):
    trace = Trace()
    dims = [[[2, 3], [4, 3]], [], [], [], [], [], []]
    types = ["TensorList", "ScalarList", "Scalar", "Scalar", "", "double", "Scalar"]
    trace.operator("op", 10, 20, dims, types, **{"Concrete Inputs": ["", "[1, -1]", "True", "0.125", "", "", "-inf"]})
    trace.launch("kernel", 12, 40, 1)
    found = operators(trace.save(tmp_path / "t.json"))["op"]["args"]
    assert [tensor["shape"] for tensor in found["0"]] == [[2, 3], [4, 3]]
    assert [found[name] for name in "1234"] == [[1, -1], True, 0.125, None]
    assert (found["5"]["shape"], found["5"]["dtype"]) == ([], "float64")


def test_epoch_times_keep_their_nanoseconds(summary, tmp_path):
    trace = Trace()
    trace.work("kernel", "A", 1.001)
    trace.work("kernel", "B", 1.001)
    text = trace.encode().replace(b'"A"', b"1712195495510553.001").replace(b'"B"', b"1.712195495510554001e15")
    (tmp_path / "t.json").write_bytes(text)
    assert summary("t.json")["devices"][0]["busy_ns"] == 2001


def test_work_without_a_time_or_a_launch_is_counted(summary, khook, tmp_path):
    trace = Trace()
    trace.launch("kernel", 10, 20, 0)
    trace.launch("kernel", 15, 0, 0)
    trace.launch("kernel", 20, 30, -5)
    trace.work("kernel", 40, 3, correlation=99)
    found = summary(trace.save(tmp_path / "t.json"))
    assert [found["coverage"][key] for key in ("executions", "timed", "unhooked")] == [4, 2, 1]
    assert found["devices"][0]["span_ns"] == 23_000
    assert "25% of kernels" in khook("report", "t.json").stdout


def reordered(value):
    if isinstance(value, dict):
        return {key: reordered(value[key]) for key in reversed(value)}
    return [reordered(item) for item in value] if isinstance(value, list) else value


def shuffled(trace):
    random.Random(5).shuffle(trace.events)
    return trace.encode()


SAVED_AS = {
    "one line": lambda t: t.encode(separators=(",", ":")),
    "CRLF and tabs": lambda t: t.encode(indent="\t").replace(b"\n", b"\r\n"),
    "byte order mark": lambda t: codecs.BOM_UTF8 + t.encode(),
    "UTF-16": lambda t: t.encode().decode().encode("utf-16"),
    "UTF-16 without a mark": lambda t: t.encode().decode().encode("utf-16-be"),
    "gzip under a plain name": lambda t: gzip.compress(codecs.BOM_UTF8 + t.encode()),
    "gzip in two members": lambda t: gzip.compress(t.encode()[:999]) + gzip.compress(t.encode()[999:]),
    "keys reversed": lambda t: json.dumps(reordered(t.document())).encode(),
    "events shuffled": shuffled,
    "escapes": lambda t: t.encode().replace(b"cat", b"\\u0063at").replace(b"kernel", b"k\\u0065rnel"),
    "numbers as text": lambda t: json.dumps(json.loads(t.encode(), parse_int=str)).encode(),
    "trailing comma": lambda t: t.encode()[:-2] + b",]}",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_how_a_trace_was_saved_makes_no_difference(form, summary, operators, tmp_path):
    path = tmp_path / "my traces" / "a b.json"
    path.parent.mkdir()
    model_trace().save(path)
    expected = summary(path), operators(path)
    path.write_bytes(SAVED_AS[form](model_trace()))
    assert (summary(path), operators(path)) == expected


def test_a_bare_array_of_events(summary, tmp_path):
    (tmp_path / "bare.json").write_text(json.dumps(model_trace().events))
    assert summary("bare.json")["kernels"] == summary(model_trace().save(tmp_path / "t.json"))["kernels"]


def test_a_folder_is_the_ranks_of_one_job(summary, tmp_path):
    (tmp_path / "job").mkdir()
    for name, rank in ("a.json", 1), ("b.json.gz", 0):
        text = model_trace(distributedInfo={"rank": rank}, host_name="node").encode()
        (tmp_path / "job" / name).write_bytes(gzip.compress(text) if name.endswith("gz") else text)
    found = summary("job")
    assert [process["rank"] for process in found["processes"]] == [0, 1]
    assert [(device["host"], device["busy_ns"]) for device in found["devices"]] == [("node", 609_000)] * 2
    assert found["kernels"][0]["count"] == 6


def test_a_trace_cut_short_gives_its_whole_events(summary, tmp_path):
    trace = Trace()
    for index in range(20):
        trace.work("kernel", 10 * index + 5, 1)
    text = trace.encode()
    for size in random.Random(1).sample(range(text.index(b"}}") + 2, len(text)), 25):
        (tmp_path / "t.json").write_bytes(text[:size])
        found = summary("t.json")
        assert found["kernels"][0]["count"] == text[:size].count(b"}}")
        assert any("cut short" in warning for warning in found["warnings"])


def test_gzip_cut_short_or_damaged_is_said_to_be(summary, khook, tmp_path):
    packed = gzip.compress(model_trace().encode(), compresslevel=0)
    (tmp_path / "t.json.gz").write_bytes(packed[: len(packed) // 2])
    found = summary("t.json.gz")
    assert 0 < found["coverage"]["executions"] < 18
    assert any("gzip data is cut short" in warning for warning in found["warnings"])
    (tmp_path / "t.json.gz").write_bytes(packed.replace(b'"dur": 100', b'"dur": 700'))
    assert "gzip data is damaged" in khook("report", "t.json.gz", status=1).stderr


def test_an_event_that_is_not_json_costs_only_itself(summary, tmp_path):
    text = model_trace().encode().replace(b'"add_kernel"', b'"say "hi" kernel"', 2)
    (tmp_path / "t.json").write_bytes(text)
    found = summary("t.json")
    assert found["coverage"]["executions"] == 16
    assert any("not valid JSON at byte" in warning and "2 such places" in warning for warning in found["warnings"])


def with_kernel(**members):
    trace = Trace()
    trace.work("kernel", 1, 1)
    trace.events[0].update(members)
    return trace.encode()


REFUSED = {
    "empty.json": (lambda: b"", "is empty"),
    "cpu.json": (lambda: with_kernel(cat="cpu_op"), "has no GPU events"),
    "other.json": (lambda: b'{"name": "x"}', "traceEvents"),
    "tensorflow.json": (lambda: with_kernel(cat="Op"), "is not a PyTorch trace"),
    "counters.json": (lambda: with_kernel(cat="cuda_profiler_range"), "cuda_profiler_range events"),
    "rocprof.json": (lambda: b'{"records": "' + b"1" * (33 << 20) + b'"}', "is not a PyTorch trace"),
    "notes.json": (lambda: b"some notes\n", "is not a khook recording"),
    "header.json": (lambda: with_kernel()[:60], "cut short"),
    "deep.json": (lambda: b"[" * 100_000, "limit of 64 levels"),
    "long-name.json": (lambda: with_kernel(name="k" * (2 << 20)), "limit of 1 MiB"),
    "long-value.json": (lambda: with_kernel(note="k" * (40 << 20)), "limit of 32 MiB"),
    "report.nsys-rep": (lambda: b"\0\1\2\3" * 20, "nsys export --type sqlite"),
    "renamed": (lambda: b"NVIDIA Tegra Profiler Report 2025@4@1\n", "nsys export --type sqlite"),
    "broken.sqlite": (lambda: b"SQLite format 3\0" + b"\xff" * 200, "cannot read"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_read_gets_one_clear_line(name, khook, tmp_path):
    content, message = REFUSED[name]
    (tmp_path / name).write_bytes(content())
    result = khook("report", name, status=1)
    assert message in result.stderr and name in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_names_arrive_as_they_are_spelt(summary, tmp_path):
    found = summary(hostile_trace().save(tmp_path / "t.json"))
    assert [kernel["name"] for kernel in reversed(found["kernels"])] == [as_unicode(name) for name in HOSTILE_NAMES]


def test_numbered_ranges_fold_only_when_there_are_thousands(summary, tmp_path):
    trace = Trace()
    for index in range(4100):
        trace.host("user_annotation", f"request {index}", 10 * index, 5)
    trace.work("kernel", 1, 1)
    counts = {tuple(row["path"]): row["count"] for row in summary(trace.save(tmp_path / "t.json"))["ranges"]}
    assert (len(counts), counts["request 4095",], counts["request #",]) == (4097, 1, 4)


def test_an_nsys_export(summary, khook, tmp_path):
    two_process_export(tmp_path / "file:a?b.sqlite")
    found = summary("file:a?b.sqlite")
    assert totals(found["kernels"]) == {"gemm<(int)1>(T1)": (2, 300)}
    assert totals(found["copies"], key="kind") == {"HtoD": (2, 14)}
    assert {device["name"]: device["busy_ns"] for device in found["devices"]} == {"Model 1": 107, "Model 0": 207}
    assert [(row["path"], row["total_ns"]) for row in found["ranges"]] == [(["decode"], 300)]
    assert [call["name"] for call in found["calls"]] == ["cudaLaunchKernel"]
    shapes = strict_json(khook("export", "shapes", "file:a?b.sqlite").stdout)["operators"]
    assert [(op["args"]["0"]["shape"], op["total_ns"]) for op in shapes] == [([200, 8], 200), ([100, 8], 100)]


def test_a_gzipped_export_leaves_no_copy_behind(khook, tmp_path):
    two_process_export(tmp_path / "n.sqlite")
    (tmp_path / "n.sqlite.gz").write_bytes(gzip.compress((tmp_path / "n.sqlite").read_bytes()))
    (tmp_path / "tmp").mkdir()
    found = khook("export", "nsys-csv", "n.sqlite.gz", env={"TMPDIR": tmp_path / "tmp"}).stdout
    assert found == khook("export", "nsys-csv", "n.sqlite").stdout
    assert not list((tmp_path / "tmp").iterdir())
    assert "TMPDIR" in khook("report", "n.sqlite.gz", env={"TMPDIR": tmp_path / "absent"}, status=1).stderr


def test_graphs_that_nsys_timed_whole(summary, tmp_path):
    export = NsysExport(tmp_path / "n.sqlite")
    for launch in 1, 2:
        export.call("cudaGraphLaunch_v10000", 100, 1000 * launch, 1000 * launch + 10, launch)
        export.work("GRAPH_TRACE", 100, 1000 * launch + 100, 1000 * launch + 600, launch, graphId=3)
    found = summary("n.sqlite")
    assert [(graph["launches"], graph["total_ns"]) for graph in found["graphs"]] == [(2, 1000)]
    assert any("--cuda-graph-trace=node" in warning for warning in found["warnings"])


def test_an_export_cut_short_gives_its_whole_rows(summary, tmp_path):
    export = two_process_export(tmp_path / "n.sqlite")
    for index in range(100):
        export.nvtx("x" * 1000, 100, 5000 + index, 5001 + index)
    whole = (tmp_path / "n.sqlite").read_bytes()
    (tmp_path / "cut.sqlite").write_bytes(whole[:-20_000])
    found = summary("cut.sqlite")
    assert found["kernels"][0]["total_ns"] == 300
    assert any("cut short" in warning for warning in found["warnings"])


def test_a_damaged_export_is_read_or_refused(khook, tmp_path):
    two_process_export(tmp_path / "n.sqlite")
    whole = (tmp_path / "n.sqlite").read_bytes()
    used = [offset for offset, byte in enumerate(whole) if byte]
    generator = random.Random(7)
    outcomes = set()
    for _ in range(60):
        damaged = bytearray(whole)
        for offset in generator.sample(used, 4):
            damaged[offset] = generator.randrange(256)
        (tmp_path / "damaged.sqlite").write_bytes(damaged)
        result = khook("report", "--format", "json", "damaged.sqlite", status=None)
        outcomes.add(result.returncode)
        assert strict_json(result.stdout)["processes"] if result.returncode == 0 else "damaged.sqlite" in result.stderr
    assert outcomes == {0, 1}


def test_databases_without_gpu_work_are_refused(khook, tmp_path):
    NsysExport(tmp_path / "cpu.sqlite").nvtx("range", 1, 0, 5)
    assert "has no GPU events" in khook("report", "cpu.sqlite", status=1).stderr
    sqlite3.connect(tmp_path / "other.db").execute("CREATE TABLE notes (text)")
    assert "not an export of Nsight Systems" in khook("report", "other.db", status=1).stderr
