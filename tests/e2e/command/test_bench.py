"""`khook bench` and its results, with a cuBLAS call of known times and with a scripted interpreter."""

import csv
import io
import json
import signal
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support.harness import KHOOK, PROGRAMS, clean_environment, wait_until
from tests.support.reproducing import compiler_settings
from tests.support.traces import HOSTILE_NAMES, Trace

FLOPS = 2 * 96 * 32 * 48
KEY = "cublasSgemm_torch.float32_[[96, 48], [48, 32], [96, 32]]"
OLD_RESULTS = {
    "mm_torch.float16_[[1, 2]]": {"op_name": "mm", "kerneltime": 1.5},
    KEY: {"kerneltime": 9, "correctness": 1},
}

# Stands in for Python: it keeps the journal, and at each size does what the plan says.
INTERPRETER = """
import os, re, sys, time
sizes = re.findall(r'"0": Tensor[(].(\\d+)', open(sys.argv[1]).read())
with open(sys.argv[2], "a", buffering=1) as journal:
    for number, size in enumerate(sizes):
        print("begin", number, 0, file=journal)
        if size == "2":
            os.abort()
        if size == "3":
            time.sleep(1e6)
        print("times", number, 0, 5, 9000, 1000 * int(size), file=journal)
        print("ok", number, 0, file=journal)
"""


@pytest.fixture(scope="module")
def bench(module_sim):
    application = module_sim.run("blas_calls", "forms", env={"SIMGPU_DURATIONS": "*=70000"})
    (gemm,) = (row["id"] for row in application.shapes["operators"] if row["name"] == "cublasSgemm")
    settings = {**compiler_settings(module_sim.folder), "SIMGPU_DURATIONS": "*=30000", "TMPDIR": module_sim.folder}

    def run(*flags, env=(), **options):
        return module_sim.khook(
            "bench", gemm, "--from", application.out, *flags, env={**settings, **dict(env)}, **options
        )

    return run


@pytest.fixture(scope="module")
def measured(bench, module_sim):
    (module_sim.folder / "result.json").write_text("\ufeff" + json.dumps(OLD_RESULTS), encoding="utf-16-le")
    flags = ["--repeat", 11, "--peak-tflops", 0.02, "--flagperf", "result.json", "-o", "old.json"]
    bench(*flags, env={"LD_PRELOAD": PROGRAMS / "libcold_cache.so"})
    (row,) = json.loads((module_sim.folder / "old.json").read_text())["rows"]
    return row


@pytest.fixture
def scripted(tmp_path):
    """The arguments that bench one traced operator with the scripted interpreter."""
    interpreter = tmp_path / "interpreter"
    interpreter.write_text(f"#!{sys.executable}{INTERPRETER}")
    interpreter.chmod(0o755)

    def arguments(sizes, name="aten::neg"):
        trace = Trace()
        trace.operator(name, 10, 20, [[1]])
        trace.launch("kernel", 12, 100, 50)
        path = trace.save(tmp_path / "trace.json")
        return ["bench", "--top=1", path, "--device=cpu", "--python", interpreter, "--vary", f"0.shape[0]={sizes}"]

    return arguments


def test_cold_warm_and_application_times_stand_apart(measured):
    assert [measured[f"warm_p{p}_ns"] for p in (20, 50, 80)] == [30000] * 3
    assert [measured[f"flushed_p{p}_ns"] for p in (20, 50, 80)] == [92000, 95000, 98000]
    assert (measured["application_ns"], measured["fidelity"], measured["timed_calls"]) == (70000, "same", 11)
    assert measured["first_ns"] >= 30000 and measured["host_ns"] >= 30000


def test_rates_follow_from_the_times(measured):
    assert (measured["flops"], measured["peak_tflops"]) == (FLOPS, 0.02)
    for clock, ns in (("kernel", 30000), ("host", measured["host_ns"])):
        assert measured[f"{clock}_calls_per_s"] == pytest.approx(1e9 / ns)
        assert measured[f"{clock}_tflops"] == pytest.approx(FLOPS / ns / 1000)
        assert measured[f"{clock}_peak_share"] == pytest.approx(FLOPS / ns / 1000 / 0.02)
    assert measured["warm_gbps"] == pytest.approx(measured["bytes"] / 30000)
    assert measured["flushed_gbps"] == pytest.approx(measured["bytes"] / 95000)


def test_flagperf_results_are_merged_in_its_units(measured, module_sim):
    merged = json.loads((module_sim.folder / "result.json").read_text())
    assert list(merged) == list(OLD_RESULTS)
    assert merged["mm_torch.float16_[[1, 2]]"] == {"op_name": "mm", "kerneltime": 1.5}
    assert merged[KEY].pop("shape_detail") == [[96, 48], [48, 32], [96, 32]]
    assert merged[KEY] == pytest.approx(
        {
            "op_name": "cublasSgemm",
            "dtype": "torch.float32",
            "correctness": 1,
            "no_warmup_latency": measured["first_ns"] / 1e6,
            "warmup_latency": measured["host_ns"] / 1e6,
            "raw_throughput": 1e6 / measured["host_ns"],
            "ctflops": measured["host_tflops"],
            "cfu": round(100 * measured["host_peak_share"], 2),
            "kerneltime": 0.03,
            "core_throughput": 1 / 0.03,
            "ktflops": 0.0098304,
            "kfu": 49.15,
        }
    )


def test_the_table_labels_its_times_and_nothing_is_left_behind(bench, module_sim):
    run = bench("--repeat", 2, "--vary", "m=96,4096")
    header, ran, never_ran = (line for line in run.stdout.split("\n\n")[1].splitlines())
    assert " ".join(header.split()) == "id first host L2 warm p20 p80 L2 flushed p20 p80 in app"
    assert ran.endswith("70.0 us") and never_ran.endswith(" -")
    assert "[2/2]" in run.stderr
    assert not run.out.exists() and not list(module_sim.folder.glob("khook-bench-*"))


@pytest.mark.parametrize("width", [60, 80])
def test_the_tables_fit_a_narrow_terminal(bench, width):
    lines = bench("--repeat", 1, env={"COLUMNS": width}).stdout.splitlines()
    assert max(map(len, lines)) <= width
    assert any("L2 warm" in line and "L2 flushed" in line and "in app" in line for line in lines)


def test_times_by_events_come_with_a_warning(bench):
    report = json.loads(bench("--repeat", 2, "--format", "json", env={"KHOOK_TIMER": "events"}).stdout)
    assert report["rows"][0]["warm_p50_ns"] >= 30000
    assert any("launch gaps" in warning for warning in report["warnings"])


def test_diff_of_results(bench, measured, module_sim, khook):
    folder = module_sim.folder
    bench("--repeat", 2, "-o", "new.json", "--flagperf", "new-result.json", env={"SIMGPU_DURATIONS": "*=33000"})
    for old, new in (("old.json", "new.json"), ("result.json", "new-result.json")):
        report = json.loads(khook("diff", folder / old, folder / new, "--format", "json", "--fail-above", 10).stdout)
        row = report["rows"][-1]
        assert (row["old_ns"], row["new_ns"], row["verdict"]) == (30000, 33000, "slower")
        assert report["change"] == pytest.approx(0.1)
        assert "+10" in khook("diff", folder / old, folder / new, "--fail-above", 9, status=3).stderr
    assert "faster" in khook("diff", folder / "new.json", folder / "old.json").stdout
    assert "in common" in khook("diff", folder / "old.json", folder / "result.json", status=1).stderr
    assert "of one kind" in khook("diff", folder / "old.json", folder, status=1).stderr


def test_a_crash_fails_one_shape_and_the_file_is_kept(khook, scripted, tmp_path):
    result = khook(*scripted("1,2,4"), "-o", "results.csv", status=1)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "results.csv").read_text())))
    assert [(row["status"], row["host_ns"]) for row in rows] == [("ok", "1000"), ("failed", ""), ("ok", "4000")]
    assert "1 of 3 shapes failed: the process died of signal 6" in result.stderr


def test_a_hang_fails_one_shape(khook, scripted):
    rows = json.loads(khook(*scripted("3,5"), "--timeout", 8, "--format", "json", status=1).stdout)["rows"]
    assert [row["status"] for row in rows] == ["failed", "ok"]
    assert "timed out" in rows[0]["message"]


def test_ctrl_c_keeps_what_was_measured(scripted, tmp_path):
    with open(tmp_path / "stderr", "w") as stderr:
        command = [KHOOK, *scripted("1,3,4"), "--format", "json"]
        process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=stderr, env=clean_environment({"TMPDIR": tmp_path})
        )
    wait_until(lambda: "[2/3]" in (tmp_path / "stderr").read_text())
    process.send_signal(signal.SIGINT)
    assert [row["status"] for row in json.loads(process.communicate()[0])["rows"]] == ["ok", "not run", "not run"]
    assert process.returncode == 1 and not list(tmp_path.glob("khook-bench-*"))


def test_a_missing_interpreter_is_named(khook, scripted):
    result = khook(*scripted("1,4"), "--python", "/no/python", status=1)
    (line,) = result.stderr.splitlines()
    assert "cannot run /no/python" in line and "--python" in line
    assert result.stdout == ""


@pytest.mark.parametrize("text", ['{"a": {"op_name": ', "[1]"])
def test_a_damaged_result_file_is_refused_at_once_and_kept(khook, scripted, tmp_path, text):
    (tmp_path / "result.json").write_text(text)
    result = khook(*scripted("1"), "--format", "flagperf", "-o", "result.json", status=1)
    assert "result.json is not one whole JSON object" in result.stderr and "[1/1]" not in result.stderr
    assert (tmp_path / "result.json").read_text() == text


def test_names_stay_text_in_the_plot(khook, scripted):
    name = "a::" + "".join(HOSTILE_NAMES[2:5])
    plot = ElementTree.fromstring(khook(*scripted("1,40,500", name), "--format", "svg").stdout)
    assert {element.tag.partition("}")[2] for element in plot} == {"rect", "text", "path", "polyline", "circle"}
    heights = [float(circle.get("cy")) for circle in plot.iterfind("{*}circle")]
    assert (heights[0] - heights[1]) / (heights[0] - heights[2]) == pytest.approx(0.5936, abs=0.002)  # log 40 / log 500
    assert "</script><img" in "".join(plot.itertext())
