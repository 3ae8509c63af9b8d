"""Reproducers of real PyTorch and Triton, judged by what the simulated GPU saw them launch."""

import json
import os
import re
import shutil
from xml.etree import ElementTree

import pytest

from tests.support.harness import BUILD, CLIENT_PROGRAMS, ROOT, run_khook
from tests.support.reproducing import assert_passes_ruff
from tests.support.traces import Trace

SVG = "{http://www.w3.org/2000/svg}"


def rows_of(run):
    return json.loads(run.stdout)["rows"]


def launches(run):
    return {(work.name, work.grid, work.block) for work in run.ledger.executions if work.kind == "kernel"}


def calls_of(operators):
    return {(row["name"], json.dumps(row["args"]), json.dumps(row["library"])) for row in operators}


def operator(run, name, text=""):
    return next(row for row in run.shapes["operators"] if row["name"] == name and text in json.dumps(row["args"]))


@pytest.fixture(scope="module")
def application(module_sim):
    return module_sim.run("reproducible.py")


@pytest.fixture(scope="module")
def benchmark(module_sim, application):
    return module_sim.khook("bench", "--top", 0, "--from", application.out, "--repeat", 2, "--format", "json")


def test_reproducers_launch_what_the_application_did(application, benchmark):
    """Llama's decode step, eager and from a graph, a training step, Triton and a custom operator."""
    rows = rows_of(benchmark)
    assert [(row["name"], row["shapes"], row["message"]) for row in rows if row["fidelity"] != "same"] == []
    assert sum(row["application_total_ns"] for row in rows) >= 0.95 * sum(
        work.duration for work in application.ledger.executions if work.kind == "kernel"
    )
    assert launches(application) <= launches(benchmark)
    names = {row["name"] for row in rows}
    assert {"add_kernel", "aten::embedding_dense_backward", "aten::_foreach_addcdiv_", "aten::index"} <= names
    assert any(kernel["in_graph"] for kernel in operator(application, "aten::mm", "[2, 256]")["kernels"])


def test_a_reproducer_takes_the_applications_time(benchmark):
    """The simulator gives equal launches equal times."""
    assert [
        row["id"] for row in rows_of(benchmark) if not 0.94 < row["warm_p50_ns"] / row["application_ns"] < 1.06
    ] == []


def test_the_users_runs_are_left_alone(application, benchmark):
    assert not benchmark.out.exists()
    assert sorted(path.name for path in application.out.iterdir()) == sorted([application.folder.name, "latest"])


def test_a_sweep_keeps_strides_scalars_and_alignment(sim, application, torch_python):
    """Equal m, n and k with other leading dimensions, transposes, betas and alignments stay apart."""
    pattern = r"\[24,96\]|\[40,56\]|add_kernel|\[777,64\]"
    sweep = sim.folder / "test_sweep.py"
    run_khook("repro", "--filter", pattern, application.out, "-o", sweep)
    assert_passes_ruff(sweep)
    again = sim.run(torch_python, "-m", "pytest", "-p", "no:cacheprovider", sweep)

    def products(run):
        return calls_of(row for row in run.shapes["operators"] if re.search(r"\[24, 96\]|\[40, 56\]", str(row["args"])))

    assert len(products(application)) >= 7
    assert products(again) == products(application)
    assert operator(again, "add_kernel")["args"] == operator(application, "add_kernel")["args"]
    assert 'values="indices", limit=777' in sweep.read_text()


def test_a_custom_operator_gets_its_own_arguments(sim, application):
    program = sim.folder / "label.py"
    run_khook("repro", operator(application, "example::label")["id"], application.out, "-o", program)
    assert_passes_ruff(program)
    assert "khook" not in "".join(line for line in program.read_text().splitlines() if "import" in line[:6])
    sim.run(program, khook=False, env={"LABELS": "labels.txt"})
    hostile = '"""\n\\\'); import os; os.mkdir("owned") # \u202e {x} %s'
    assert (sim.folder / "labels.txt").read_text() == ascii((hostile, 0.25)) + "\n"
    assert not (sim.folder / "owned").exists()


def test_no_fault_of_a_candidate_ends_the_batch(sim, application):
    arguments = [operator(application, "aten::cat", "[1, 8, 512]")["id"], "--from", application.out, "--format", "json"]
    arguments += [
        "--vary",
        "tensors.*.shape[0]=1,2,3,4,5,7",
        "--candidate",
        f"{CLIENT_PROGRAMS}/custom_operators.py:moody",
    ]
    rows = rows_of(sim.khook("bench", *arguments, status=3))
    candidates = [row for row in rows if row["implementation"] == "candidate"]
    assert [row["status"] for row in candidates] == ["ok", "unsupported", "failed", "ok", "failed", "wrong"]
    assert "not two" in candidates[1]["message"] and "signal 9" in candidates[2]["message"]
    assert "five is a bug" in candidates[4]["message"]
    assert [row["speedup"] for row in candidates] == [1, None, None, 1, None, None]
    assert [row["application_calls"] for row in candidates] == [1, 0, 0, 0, 0, 0]


def test_a_candidate_that_writes_nothing_is_wrong(application):
    """Its empty tensor is likely to be the memory in which the original left its last result."""
    arguments = [operator(application, "aten::cat", "[1, 8, 512]")["id"], application.out, "--device", "cpu"]
    result = run_khook("bench", *arguments, "--candidate", f"{CLIENT_PROGRAMS}/custom_operators.py:idle", status=3)
    assert "not close" in result.stderr


def test_a_check_on_integers_tells_or_says_that_it_does_not(tmp_path, torch_python):
    """Each candidate is another operator than the original, and gives the same result for zeros."""

    def candidate_row(name, dtype, candidate, status):
        trace = Trace()
        trace.operator(name, 0, 20, [[32, 32], [32, 32]], [dtype] * 2)
        trace.launch("kernel", 5, 30, 10)
        flags = ["--device", "cpu", "--python", torch_python, "--candidate", candidate, "--format", "json"]
        return rows_of(run_khook("bench", "--top", 1, trace.save(tmp_path / "t.json"), *flags, status=status))[1]

    assert candidate_row("aten::maximum", "long int", "torch:minimum", 3)["status"] == "wrong"
    row = candidate_row("aten::_int_mm", "signed char", "torch:_int_mm", 0)
    assert (row["status"], row["message"]) == ("ok", None)
    row = candidate_row("aten::lcm", "int", "torch:gcd", 0)
    assert row["status"] == "ok" and "proves little" in row["message"]


def test_the_qwen_trace(sim, shared_data, torch_python):
    trace = shared_data / "traces/h100_qwen_0.5b_infer.json.gz"
    run = sim.khook("bench", "--top", 20, trace, "--python", torch_python, "--repeat", 1, "--format", "json")
    rows = rows_of(run)
    assert [row["status"] for row in rows] == ["ok"] * 20
    assert all(row["warm_p50_ns"] for row in rows)
    # The trace is of a real H100. Since its PyTorch, cat is unchanged and pow has half the blocks.
    assert {row["fidelity"] for row in rows if row["name"] == "aten::cat"} == {"same"}
    assert {row["fidelity"] for row in rows if row["name"] == "aten::mm"} == {"other kernels"}
    assert {row["fidelity"] for row in rows if row["name"] == "aten::pow"} == {"other geometry"}
    assert "did not launch what the application did" in run.stderr


def test_the_worked_example(sim, torch_python):
    shutil.copytree(ROOT / "examples/cat", sim.folder, dirs_exist_ok=True)
    script = "".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / "docs/guide/reproducing.md").read_text(), re.M | re.S))
    path = os.pathsep.join([str(BUILD), str(torch_python.parent), os.environ["PATH"]])
    run = sim.run("bash", "-euc", script, khook=False, env={"PATH": path, "KHOOK_OUT": None}, timeout=800)
    assert run.stdout.endswith("status 3\n")
    assert re.search(r"aten::cat .* ok +[\d.]+$", run.stdout, re.M)

    rows = json.loads((sim.folder / "cat.json").read_text())["rows"]
    sizes = [(b, h, d) for b in (4, 16, 64, 256, 1024) for h in (8, 16, 32) for d in (512, 128)]
    assert [row["shapes"] for row in rows[::2]] == [f"bf16 [{b},{h},{d}] x [{b},{h},64]" for b, h, d in sizes]
    assert [row["bytes"] for row in rows[::2]] == [4 * b * h * (d + 64) for b, h, d in sizes]
    assert {row["status"] for row in rows} == {"ok"}
    assert (rows[0]["fidelity"], rows[0]["application_calls"]) == ("same", 100)
    assert rows[1]["speedup"] == pytest.approx(rows[0]["warm_p50_ns"] / rows[1]["warm_p50_ns"])

    lines = ElementTree.parse(sim.folder / "cat.svg").findall(f"{SVG}polyline")
    assert [len(line.get("points").split()) for line in lines] == [30, 30]
    entry = json.loads((sim.folder / "result.json").read_text())["cat_torch.bfloat16_[[[4, 8, 512], [4, 8, 64]]]"]
    assert entry["latency_base_cuda_warm"] == pytest.approx(rows[0]["warm_p50_ns"] / 1e6)
    assert entry["kerneltime"] == pytest.approx(rows[1]["warm_p50_ns"] / 1e6)

    tests = sim.run(torch_python, "-m", "pytest", "-p", "no:cacheprovider", "test_cat.py", khook=False)
    assert "60 passed" in tests.stdout
