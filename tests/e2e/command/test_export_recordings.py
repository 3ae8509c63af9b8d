"""Exports of khook's own recordings of examples/mlp.c, on the simulated GPU."""

import csv
import io
import re
import sqlite3

import pytest

from tests.support.harness import BUILD, ROOT
from tests.support.traces import check_trace, slices, strict_json

MLP = BUILD / "examples/mlp", ROOT / "examples/mlp.ptx"
SIZES = dict(re.findall(r"\b([A-Z_]+) = (\d+)", (ROOT / "examples/mlp.c").read_text()))
STEPS = int(SIZES["STEPS"])


@pytest.fixture(scope="module")
def whole(module_sim):
    return module_sim.run(*MLP)


def test_the_trace_holds_every_kernel_with_its_launch(whole, khook):
    result = khook("export", "trace", whole.folder)
    trace = strict_json(result.stdout)
    check_trace(trace)
    kernels = slices(trace, "kernel")
    assert sum(round(kernel["dur"] * 1000) for kernel in kernels) == sum(
        k["total_ns"] for k in whole.summary["kernels"]
    )
    launches = {call["args"]["correlation"]: call["name"] for call in slices(trace, "cuda_runtime")}
    assert {launches[kernel["args"]["correlation"]] for kernel in kernels} == {"cudaLaunchKernel", "cudaGraphLaunch"}
    assert list(launches.values()).count("cudaGraphLaunch") == STEPS
    assert [call["name"] for call in slices(trace, "cuda_driver")].count("cuGraphLaunch") == 0
    assert "cudaMemcpyAsync" not in launches.values(), "a copy's launch is its own call"
    assert [event["name"] for event in slices(trace, "user_annotation")] == ["prefill"] + ["decode"] * STEPS
    assert (trace["khook"]["partial"], result.stderr) == (False, "")


def test_kernel_details_name_the_arguments_inside_graphs(whole, khook):
    rows = list(csv.DictReader(io.StringIO(khook("export", "kernel-details", whole.folder).stdout)))
    assert len(rows) == sum(kernel["count"] for kernel in whole.summary["kernels"])
    last = rows[-1]
    arguments = dict(zip(last["Input Names"].split(";"), last["Input Values"].split(";")))
    assert (last["OP State"], last["API Name"]) == ("static", "cublasSgemm")
    assert [arguments[name] for name in "mnk"] == [SIZES["WIDTH"], SIZES["DECODE_BATCH"], SIZES["HIDDEN"]]


def test_an_export_of_a_partial_timeline_says_so(sim, whole, khook, tmp_path):
    run = sim.run(*MLP, env={"KHOOK_TIMELINE": "128K"})
    for name in "trace", "kernel-details", "nsys-csv", "sqlite":
        assert "the timeline is partial" in khook("export", name, run.folder, "-o", name).stderr
    trace = strict_json((tmp_path / "trace").read_text())
    check_trace(trace)
    assert trace["khook"]["partial"] and 0 < trace["khook"]["on_timeline"] < trace["khook"]["executions"]
    assert ("timeline", "partial") in sqlite3.connect(tmp_path / "sqlite").execute("SELECT * FROM meta").fetchall()

    exact = list(csv.DictReader(io.StringIO(khook("export", "nsys-csv", whole.folder).stdout)))
    estimated = list(csv.DictReader(io.StringIO((tmp_path / "nsys-csv").read_text())))
    assert [row["Instances"] for row in estimated] == [row["Instances"] for row in exact]
    medians = [[float(row["Med (ns)"]) for row in rows] for rows in (estimated, exact)]
    assert medians[0] == pytest.approx(medians[1], rel=0.05)


def test_graphs_that_were_timed_whole_keep_their_time(sim, khook):
    run = sim.run(*MLP, env={"KHOOK_TIMER": "events"})
    trace = strict_json(khook("export", "trace", run.folder).stdout)
    check_trace(trace)
    assert sum(kernel["name"] == "graphs (not split)" for kernel in slices(trace, "kernel")) == STEPS
    weights = [int(line.split()[-1]) for line in khook("export", "folded", run.folder).stdout.splitlines()]
    assert sum(weights) == sum(bucket["total_ns"] or 0 for bucket in run.summary["buckets"])
