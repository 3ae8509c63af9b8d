"""Each export, read back by Python's strict readers. tests/clients/test_export_readers.py has the other programs."""

import csv
import io
import os
import re
import sqlite3
import statistics

import pytest

from tests.support.traces import (
    HOSTILE_NAMES,
    Trace,
    as_unicode,
    check_trace,
    hostile_trace,
    model_trace,
    slices,
    span_ns,
    strict_json,
)

TEXT_FORMATS = ["trace", "kernel-details", "nsys-csv", "folded", "prometheus"]


@pytest.fixture
def model(tmp_path):
    return model_trace().save(tmp_path / "model.json")


@pytest.fixture
def hostile(tmp_path):
    return hostile_trace().save(tmp_path / "hostile.json")


@pytest.fixture
def export(khook):
    """The output, which must be UTF-8, with its line ends as they are."""
    return lambda *arguments: khook("export", *arguments, text=False).stdout.decode()


def rows_of(text):
    rows = list(csv.DictReader(io.StringIO(text, newline=""), strict=True))
    assert all(None not in row and None not in row.values() for row in rows)
    return rows


def test_the_trace_has_flows_ranges_and_shapes(export, model):
    trace = strict_json(export("trace", model))
    check_trace(trace)
    assert [len(slices(trace, name)) for name in ("kernel", "gpu_memcpy", "user_annotation")] == [15, 3, 3]
    assert sum(event["ph"] == "f" for event in trace["traceEvents"]) == 18
    first = slices(trace, "cpu_op")[0]
    assert (first["name"], first["args"]["Input Dims"]) == ("aten::mm", [[32, 4096], [4096, 8192]])
    assert first["args"]["Input type"] == ["c10::BFloat16"] * 2
    assert trace["baseTimeNanoseconds"] + span_ns(slices(trace, "kernel")[0])[0] == 1_700_000_000_001_100_000
    assert trace["khook"]["partial"] is False


def test_kernels_that_overlap_on_a_stream_get_tracks_of_their_own(export, model):
    kernels = slices(strict_json(export("trace", model)), "kernel")
    assert {kernel["args"]["stream"] for kernel in kernels} == {7}
    assert {kernel["name"] for kernel in kernels if kernel["tid"] != 7} == {"add_kernel"}


def test_the_trace_of_a_damaged_input_carries_the_warning(export, tmp_path):
    (tmp_path / "t.json").write_bytes(model_trace().encode()[:-300])
    assert "cut short" in strict_json(export("trace", "t.json"))["khook"]["warnings"][0]


def test_ranges_that_overlap_without_nesting_stay_visible(export, tmp_path):
    trace = Trace()
    trace.host("user_annotation", "first", 10, 50)
    trace.host("user_annotation", "second", 30, 50)
    trace.launch("kernel", 40, 100, 1)
    found = strict_json(export("trace", trace.save(tmp_path / "t.json")))
    check_trace(found)
    assert len(slices(found, "user_annotation")) == 2


def gpu_figures(khook, *paths):
    summary = strict_json(khook("report", "--format", "json", *paths).stdout)
    busy = sorted(device["busy_ns"] for device in summary["devices"])
    kernels = {kernel["name"]: (kernel["count"], kernel["total_ns"]) for kernel in summary["kernels"]}
    return kernels, summary["copies"], busy


def test_an_exported_trace_reads_back_the_same(khook, export, model):
    khook("export", "trace", model, "-o", "again.json")
    assert gpu_figures(khook, "again.json") == gpu_figures(khook, model)
    assert strict_json(export("shapes", "again.json"))["operators"][0] == {
        **strict_json(export("shapes", model))["operators"][0],
        "within": [],
    }


@pytest.mark.parametrize(
    "name", ["a100_recsys_train_graphs_nccl.json.gz", "b200_vllm_eager.json.gz", "nsys_h100_2gpu.sqlite.gz"]
)
def test_real_traces_come_through(name, khook, shared_data, tmp_path):
    khook("export", "trace", shared_data / "traces" / name, "-o", "again.json")
    check_trace(strict_json((tmp_path / "again.json").read_text()))
    assert gpu_figures(khook, "again.json") == gpu_figures(khook, shared_data / "traces" / name)


def test_ranks_go_into_one_file_or_a_file_each(khook, tmp_path):
    paths = [model_trace(distributedInfo={"rank": rank}).save(tmp_path / f"{rank}.json") for rank in (2, 5)]
    khook("export", "trace", *paths, "-o", "all.json")
    khook("export", "trace", *paths, "-o", "each/")
    check_trace(strict_json((tmp_path / "all.json").read_text()))
    assert sorted(os.listdir(tmp_path / "each")) == ["rank-2.json", "rank-5.json"]
    assert gpu_figures(khook, "all.json") == gpu_figures(khook, "each") == gpu_figures(khook, *paths)


def test_kernel_details(export, model):
    rows = rows_of(export("kernel-details", model))
    assert len(rows) == 15
    expected = {
        "Name": "nvjet_tst_64x8",
        "API Name": "aten::mm",
        "Stream ID": "7",
        "Start Time(us)": "1700000000001100.000",
        "Duration(us)": "100.000",
        "Block Dim": "8",
        "Input Shapes": "32,4096;4096,8192",
        "Input Data Types": "DT_BF16;DT_BF16",
        "Output Shapes": "32,8192",
        "Bucket": "gemm_linear",
        "Range": "step",
    }
    assert {key: rows[0][key] for key in expected} == expected
    assert [rows[2][f"Input {what}"] for what in ("Names", "Shapes", "Data Types", "Formats", "Values")] == [
        "0;1;2",
        "32,8192;8192;",
        "FLOAT;FLOAT;DT_UNDEFINED",
        "ND;ND;NULL",
        ";;2",
    ]
    assert [float(row["Wait Time(us)"]) for row in rows[:6]] == [0, 0, 0, 75, 0, 692]


def test_nsys_csv(export, tmp_path):
    times = [1000, 2001, 4000, 9000]
    trace = Trace()
    for index, ns in enumerate(times):
        trace.work("k<1, 2>()", 100 * index + 1, ns / 1000)
    trace.work("single", 900, 4)
    trace.work("Memset (Device)", 950, 40, category="gpu_memset")
    assert export("nsys-csv", trace.save(tmp_path / "t.json")).splitlines() == [
        "Time (%),Total Time (ns),Instances,Avg (ns),Med (ns),Min (ns),Max (ns),StdDev (ns),Name",
        f'80.0,16001,4,4000.2,3000.5,1000,9000,{statistics.stdev(times):.1f},"k<1, 2>()"',
        "20.0,4000,1,4000.0,4000.0,4000,4000,0.0,single",
    ]


def folded_lines(text):
    return {tuple(line.rsplit(" ", 1)[0].split(";")): int(line.rsplit(" ", 1)[1]) for line in text.splitlines()}


def test_folded_stacks(export, model):
    lines = folded_lines(export("folded", model))
    assert sum(lines.values()) == 3 * 208_000
    assert lines["pid 4242", "gemm_linear", "aten::mm bf16 [32,4096] x [4096,8192]", "nvjet_tst_64x8"] == 300_000


def test_sqlite(khook, model, tmp_path):
    khook("export", "sqlite", model, "-o", "out.db")
    query = sqlite3.connect(tmp_path / "out.db").execute
    assert query("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert query("PRAGMA foreign_key_check").fetchall() == []
    assert query("SELECT name, count, total_ns FROM kernel_totals").fetchone() == ("nvjet_tst_64x8", 3, 300_000)
    assert query("SELECT count(*), sum(duration_ns) FROM executions").fetchone() == (18, 624_000)
    assert query("SELECT busy_ns FROM devices").fetchall() == [(609_000,)]
    assert query(
        "SELECT flops, shape, strides FROM operators JOIN arguments ON operator = id "
        "WHERE operators.name = 'aten::mm' AND position = 1"
    ).fetchall() == [(2 * 32 * 4096 * 8192, "[4096,8192]", "[1,4096]")]
    assert ("timeline", "whole") in query("SELECT * FROM meta").fetchall()


def test_the_documented_schema_is_the_real_one(khook, model, tmp_path, pytestconfig):
    khook("export", "sqlite", model, "-o", "out.db")
    query = sqlite3.connect(tmp_path / "out.db").execute
    page = (pytestconfig.rootpath / "docs/reference/exports.md").read_text()
    for (table,) in query("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')").fetchall():
        documented = re.search(rf"^\| `{table}` \|.*\| (.*) \|$", page, re.M)[1].split(", ")
        assert documented == [column[1] for column in query(f"PRAGMA table_info({table})")]
    for statement in re.findall(r"```sql\n(.*?)```", page, re.S):
        assert query(statement).fetchall()


def test_prometheus(khook, model, tmp_path):
    khook("export", "prometheus", model, "-o", "khook.prom", umask=0o022)
    lines = (tmp_path / "khook.prom").read_text().splitlines()
    assert 'khook_gpu_busy_seconds_total{gpu="0",model="NVIDIA H100 80GB HBM3"} 0.000609000' in lines
    assert 'khook_operator_calls_total{operator="aten::mm"} 3' in lines
    assert 'khook_copy_bytes_total{kind="DtoH"} 768' in lines
    assert (tmp_path / "khook.prom").stat().st_mode & 0o777 == 0o644, "node_exporter runs as another user"


def test_no_series_is_repeated(export, model, tmp_path):
    text = export("prometheus", model, model_trace(distributedInfo={"rank": 1}).save(tmp_path / "twin.json"))
    series = [line.rsplit(" ", 1)[0] for line in text.splitlines() if not line.startswith("#")]
    assert len(series) == len(set(series))
    assert sum(name.startswith("khook_gpu_busy") for name in series) == 2


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_a_filter_applies(name, export, model):
    text = export(name, model, "--filter", "nvjet")
    assert "nvjet_tst_64x8" in text and "flash_fwd_kernel" not in text


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_no_export_acts_on_a_terminal(name, export, hostile):
    assert not re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]", export(name, hostile))


def test_hostile_names_in_the_trace(export, hostile):
    trace = strict_json(export("trace", hostile))
    for category in "kernel", "cpu_op", "user_annotation":
        assert [event["name"] for event in slices(trace, category)] == [as_unicode(name) for name in HOSTILE_NAMES]


@pytest.mark.parametrize("name", ["kernel-details", "nsys-csv"])
def test_hostile_names_in_csv(name, export, hostile):
    rows = rows_of(export(name, hostile))
    assert len(rows) == len(HOSTILE_NAMES)
    assert HOSTILE_NAMES[0] in [row["Name"] for row in rows]
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@\t\r"))]


def test_hostile_names_in_folded_stacks(export, hostile):
    lines = folded_lines(export("folded", hostile))
    assert sorted(lines.values()) == [1000 * (index + 1) for index in range(len(HOSTILE_NAMES))]
    assert {len(frames) for frames in lines} == {4}


def test_hostile_names_in_sqlite(khook, hostile, tmp_path):
    khook("export", "sqlite", hostile, "-o", "out.db")
    found = sqlite3.connect(tmp_path / "out.db").execute("SELECT name, operator FROM executions ORDER BY start_ns")
    assert found.fetchall() == [(as_unicode(name),) * 2 for name in HOSTILE_NAMES]


def test_the_page_holds_its_data_as_data(khook, hostile):
    page = khook("report", "--format", "html", hostile).stdout
    assert page.count("</script") == 2 and "<!--" not in page
    data = strict_json(re.search(r'type="application/json">(.*?)</script>', page, re.S)[1])
    assert [name for _, name in data["kernels"]] == [as_unicode(name) for name in HOSTILE_NAMES]
