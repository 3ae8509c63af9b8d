"""Once a table is full, totals stay exact, detail goes by degrees, and what turns hot gets a row of its own.
programs/full_tables.c has the scenarios."""

import contextlib
import json
import re
import sqlite3
import subprocess

import pytest

from tests.support.agreement import assert_counts_agree, assert_times_agree, counts, warnings
from tests.support.harness import ROOT, run_khook

FAST = {"SIMGPU_FAST": 1}
WIDTHS, DEPTH = (4096, 4608, 6144), 512


def run_scenario(sim, scenario, **env):
    run = sim.run("full_tables", scenario, env={**FAST, **env})
    summary = run.summary
    assert_counts_agree(summary, run.ledger)
    if not env:
        assert_times_agree(summary, run.ledger)
    return run, summary


def products(*arguments):
    shapes = json.loads(run_khook("export", "shapes", *arguments, "--filter", "cublasSgemm").stdout)
    return [op for op in shapes["operators"] if op["calls"]]


def tokens_of(op):
    return op["sizes"]["sum"] if "sizes" in op else op["args"]["n"] * op["calls"]


def assert_sums(ops, steps):
    """The traffic of those steps, and the hot shape."""
    for width in WIDTHS:
        tokens = [1 + step * 7919 % 8192 for step in steps] + [777] * (1000 if width == 4096 else 0)
        rows = [op for op in ops if op["args"]["m"] == width]
        assert sum(op["calls"] for op in rows) == len(tokens)
        assert sum(map(tokens_of, rows)) == sum(tokens)
        assert sum(op["total_flops"] for op in rows) == pytest.approx(2 * width * DEPTH * sum(tokens), rel=1e-12)


def test_new_sizes_join_classes_with_exact_sums_and_a_hot_one_gets_its_row(sim, timer):
    run = sim.start(
        "full_tables", "sizes", env={**FAST, "KHOOK_TIMER": timer, "KHOOK_DEBUG": "on"}, stdin=subprocess.PIPE
    )
    run.wait_for_output("waiting")
    run_khook("mark", "half", run.folder)
    run.process.stdin.close()
    summary = run.finish().summary
    assert_counts_agree(summary, run.ledger)
    ops = products(run.folder)
    assert_sums(ops, range(11000))
    assert_sums(products(run.folder, "--since", "half"), range(5000, 11000))

    classes = [op for op in ops if "sizes" in op]
    for op in classes:
        sizes = op["sizes"]
        assert sizes["min"] <= op["args"]["n"] == sizes["shown"] <= sizes["max"] < 1.25 * sizes["min"]
    assert len(ops) < 3 * (16 + 4 * 13)
    assert {(op["sizes"]["min"], op["sizes"]["max"]) for op in classes} >= {(1025, 1280), (1281, 1536)}
    [hot] = [op for op in ops if "sizes" not in op and op["args"]["n"] == 777]
    assert 600 < hot["calls"] <= 1001
    assert hot["kernels"][0]["grid"]

    coverage = summary["coverage"]
    assert coverage["folded"] == 0
    assert coverage["bounds"]["shapes"] > 0
    assert next(run.folder.glob("*.log")).read_text().count("bound: reached the bound on shapes") == 1
    assert re.search(r"bound on shapes .*size classes.*KHOOK_START=manual", warnings(summary))
    if timer == "cupti":
        assert_times_agree(summary, run.ledger)
        classed_share = sum(op["total_ns"] for op in classes) / run.ledger.kernel_total_ns
        assert coverage["shape_share"] > 0.999
        assert coverage["exact_shape_share"] == pytest.approx(coverage["shape_share"] - classed_share, abs=1e-4)
        for op in classes:
            assert op["efficiency"]["tflops"] == pytest.approx(op["total_flops"] / op["total_ns"] / 1e3, rel=1e-4)


def test_sizes_that_move_apart_claim_no_cost_and_at_last_keep_only_the_name(sim):
    run, summary = run_scenario(sim, "many_sizes_move")
    ops = products(run.folder)
    assert sum(op["calls"] for op in ops) == 40000
    crowded = [op for op in ops if "sizes" in op and op["calls"] > 10]
    assert crowded
    assert [(op["total_flops"], op["efficiency"]) for op in crowded] == [(None, None)] * len(crowded)
    [named] = [op for op in ops if not op["args"]]
    coverage = summary["coverage"]
    assert coverage["folded"] == sum(kernel["count"] for kernel in named["kernels"]) > 0
    shaped_ns = sum(op["total_ns"] for op in ops if op is not named)
    assert coverage["shape_share"] == pytest.approx(shaped_ns / run.ledger.kernel_total_ns)
    assert "size_classes" in coverage["bounds"]
    assert "on size_classes" in warnings(summary)


def test_ranges_keep_their_counts_and_a_hot_grid_gets_its_row(sim):
    run, summary = run_scenario(sim, "late_ranges_and_grids")
    steps = {row["path"][0]: (row["count"], row["host_ns"] > 0, row["total_ns"] > 0) for row in summary["ranges"]}
    assert steps == {f"step {i}": (3, True, True) for i in range(100)}
    assert summary["coverage"]["folded"] == 0
    [filler] = [op for op in run.shapes["operators"] if op["name"] == "filler"]
    assert [kernel["count"] > 100 for kernel in filler["kernels"] if kernel["grid"] == [1000000, 1, 1]] == [True]


def test_graphs_that_are_kept_give_way_to_newer_ones(sim):
    run, summary = run_scenario(sim, "kept_graphs")
    assert {op["args"]["n"]: op["calls"] for op in products(run.folder)} == dict.fromkeys(range(1, 9), 4000)
    assert [graph["launches"] for graph in summary["graphs"]] == [2] * 8
    assert (summary["coverage"]["shape_share"], summary["coverage"]["bounds"], summary["warnings"]) == (1, {}, [])


def test_a_graph_of_too_many_nodes_says_so(sim):
    run, summary = run_scenario(sim, "huge_graph")
    assert [op["calls"] for op in products(run.folder)] == [65536]
    assert summary["coverage"]["bounds"]["graph_nodes"] == 70000 - 65536
    assert re.search(r"bound on graph_nodes .*instantiate", warnings(summary))


@pytest.mark.parametrize("env", [{}, {"KHOOK_GRAPHS": "whole"}], ids=["nodes", "whole"])
def test_passing_graphs_leave_room_for_a_hot_one_and_for_eager_work(sim, env):
    run, summary = run_scenario(sim, "passing_graphs", **env)
    ops = products(run.folder)
    in_graphs = [op for op in ops if op["args"]["m"] == 256]
    assert sum(map(tokens_of, in_graphs)) == 3 * (sum(range(1001, 1101)) + 100 * 1111)
    exact = {op["args"]["n"]: op["calls"] for op in ops if "sizes" not in op}
    assert (exact[1111], exact[77]) == (3 * 85, 1)
    launches = {graph["label"]: graph["launches"] for graph in summary["graphs"]}
    assert [count for label, count in launches.items() if "1111" in label] == [85]
    assert launches["(other graphs)"] >= 100 + 15
    coverage = summary["coverage"]
    assert coverage["folded"] == 0
    assert coverage["timed"] + coverage["in_whole_graphs"] == coverage["executions"]
    assert "live_graphs" not in coverage["bounds"], "what a destroyed graph held is free again"
    assert "on graphs" in warnings(summary)


@pytest.mark.parametrize("env", [{}, {"KHOOK_TIMER": "events"}], ids=["cupti", "events"])
def test_too_many_live_nodes_are_still_counted(sim, env):
    _, summary = run_scenario(sim, "too_many_live_nodes", **env)
    assert re.search(r"bound on live_graphs .*destroy", warnings(summary))


@pytest.mark.parametrize(("stacks", "rows"), [("first", 1), ("all", 40)])
def test_a_node_s_stack_tells_sites_apart_only_on_request(sim, stacks, rows):
    run = sim.run("full_tables", "node_stacks", env={"KHOOK_STACKS": stacks})
    run_khook("export", "sqlite", run.folder, "-o", sim.folder / "run.db")
    with contextlib.closing(sqlite3.connect(sim.folder / "run.db")) as database:
        nodes = database.execute("SELECT launched FROM sites WHERE kind = 'kernel' AND graph IS NOT NULL").fetchall()
    assert nodes == [(40 // rows,)] * rows


def test_a_hot_kernel_gets_its_name_when_the_table_of_kernels_is_full(sim):
    run = sim.run("full_tables", "kernels", env=FAST)
    summary = run.summary
    found = counts(summary)
    assert found.total() == summary["coverage"]["timed"] == 18000
    assert found["cold16383"] == 1
    assert found["hot"] > 800
    assert "on kernels" in warnings(summary)


def test_the_manual_lists_every_bound():
    names = re.findall(r'X\(\w+, "(\w+)"', (ROOT / "common/bounds.h").read_text())
    assert names == re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/concepts/long-runs.md").read_text(), re.MULTILINE)
