"""A replayed node has the arguments that it had when it ran, or none. programs/graph_shapes.c has the scenarios."""

from collections import Counter

import pytest

from tests.support.agreement import assert_agrees, assert_counts_agree, report, warnings
from tests.support.puppet import run_lines

# The arguments that must be known where each node is timed. Any others may be unknown, but never wrong.
CERTAIN = {
    "several": {1, 2, 3, 4, 5, 6},
    "instantiated_twice": {1, 2},
    "reused_handles": {1, 2, 3, 4, 5, 6, 7, 8},
    "across_streams": {1, 2, 3, 4, 9},
    "node_by_node": {1, 2, 3, 7},
    "destroyed_node": {100, 200, 300},
    "cloned": {1, 2},
    "children": {1, 2, 100, 200},
    "children_in_a_row": {1, 2, 3, 5, 6, 7, 100, 200, 300},
    "moved_child": {1, 2, 3, 4, 5, 6},
    "copies_in_a_child": {1},
    "replaced_child": {1, 200},
    "changed_node": {1, 2, 3, 100},
    "updated": {1, 2, 3, 4, 100, 101},
    "updated_branches": {1, 2, 3, 4, 100},
    "updated_from_its_source": {1, 2, 3},
    "updated_then_changed": {1, 100, 101, 102},
    "disabled_node": {1, 2, 3},
    "slow_capture": {1, 2, 9000},
    "broken_capture": {1, 2, 9},
    "changed_copy": {1},
    "conditional": {1, 2},
    "bodies_alike": {1, 100},
    "into_a_graph": {1, 2},
    "per_thread_stream": {1, 2, 9},
}
# Where only CUPTI's records show what ran, and the warning that is due without them.
ONLY_RECORDS_COUNT = {"conditional": "has conditional nodes", "bodies_alike": "has conditional nodes"}


def start(sim, scenario, **env):
    return sim.run("graph_shapes", scenario, env={"SIMGPU_LEDGER_ARGUMENTS": 1, **env})


def ran(run):
    """The count and the time of each argument, from the ledger."""
    count, time = Counter(), Counter()
    for each in run.ledger.executions:
        if each.kind == "kernel":
            argument = int.from_bytes(bytes.fromhex(each.arguments), "little")
            count[argument] += 1
            time[argument] += each.duration
    return count, time


def by_argument(run):
    return {op["args"]["0"]: op for op in run.shapes["operators"]}


@pytest.mark.parametrize("scenario", CERTAIN)
def test_each_node_gets_its_own_time_and_never_a_stale_shape(sim, scenario):
    run = start(sim, scenario, SIMGPU_CUPTI_SHUFFLE=1)
    assert_agrees(run)
    count, time = ran(run)
    known = by_argument(run)
    for argument in CERTAIN[scenario]:
        assert (known[argument]["calls"], known[argument]["total_ns"]) == (count[argument], time[argument])
    for argument, op in known.items():
        assert op["calls"] <= count[argument]
        assert op["total_ns"] * count[argument] == op["calls"] * time[argument]


@pytest.mark.parametrize("scenario", CERTAIN)
@pytest.mark.parametrize("env", [{"KHOOK_TIMER": "events"}, {"KHOOK_GRAPHS": "whole"}], ids=["events", "whole"])
def test_graphs_timed_whole_still_count_their_nodes(sim, scenario, env):
    run = start(sim, scenario, **env)
    count, _ = ran(run)
    assert sum(graph["launches"] for graph in run.summary["graphs"]) == run.ledger.graphs.count
    if scenario in ONLY_RECORDS_COUNT:
        assert ONLY_RECORDS_COUNT[scenario] in warnings(run.summary)
        return
    assert_counts_agree(run.summary, run.ledger)
    known = by_argument(run)
    assert CERTAIN[scenario] <= set(known)
    assert {argument: op["calls"] for argument, op in known.items()} == {
        argument: count[argument] for argument in known
    }


@pytest.mark.parametrize("renumbered", [0, 1])
def test_totals_hold_if_instantiation_renumbers_the_nodes(sim, renumbered):
    assert_agrees(start(sim, "destroyed_node", SIMGPU_RENUMBER_NODES=renumbered))


def test_graphs_captured_in_a_row_stay_apart(sim, timer):
    """Capture A, B and C, instantiate C, A and B, destroy the sources, and replay each."""
    graphs = start(sim, "several", KHOOK_TIMER=timer).summary["graphs"]
    assert sorted((graph["launches"], graph["nodes"]) for graph in graphs) == [(2, 2), (3, 2), (4, 2)]


def test_no_timing_event_enters_a_capture_or_breaks_it(sim):
    """Events that are recorded into a capture never fire, and a query from any thread invalidates it."""
    run = start(sim, "slow_capture", KHOOK_TIMER="events")
    [graph] = run.summary["graphs"]
    assert (graph["launches"], graph["nodes"]) == (100, 2)
    assert graph["total_ns"] >= run.ledger.graphs.total_ns - 100 * 500
    assert run.ledger.calls["cuEventRecord"] == 2 * (50 + 100)
    node = by_argument(run)[1]
    assert (node["calls"], node["total_ns"], node["kernels"][0]["in_graph"]) == (100, None, 100)


def test_whole_graphs_have_their_exact_time_and_no_record_for_each_node(sim):
    run = start(sim, "several", KHOOK_GRAPHS="whole")
    assert sum(graph["total_ns"] for graph in run.summary["graphs"]) == run.ledger.graphs.total_ns
    coverage = run.summary["coverage"]
    assert (coverage["timed"], coverage["in_whole_graphs"], coverage["pending"]) == (0, 18, 0)
    assert run.summary["warnings"] == []


def test_graph_that_is_updated_at_every_step_stays_one_graph(sim):
    lines = """
use()
graph = capture("step", [0])
for n in range(3000):
    stream, fresh = new_stream(), c_void_p()
    call("cuStreamBeginCapture_v2", stream, 0)
    launch("step", n=n, stream=stream)
    call("cuStreamEndCapture", stream, byref(fresh))
    call("cuGraphExecUpdate_v2", graph, fresh, ctypes.create_string_buffer(64))
    call("cuGraphDestroy", fresh)
    call("cuStreamDestroy_v2", stream)
    call("cuGraphLaunch", graph, None)
"""
    run = run_lines(sim, lines)
    assert_agrees(run)
    assert [graph["launches"] for graph in report(run.folder)["graphs"]] == [3000]
    assert [(op["calls"], op["args"]["0"]["varies"]) for op in run.shapes["operators"]] == [(3000, True)]


@pytest.mark.parametrize("fault", [{"SIMGPU_CUPTI_DROP_EVERY": 11}, {"SIMGPU_CUPTI_DAMAGE_EVERY": 11}], ids=str)
def test_a_lost_record_costs_the_others_of_its_launch_their_shapes_and_not_their_times(sim, fault):
    run = start(sim, "children_in_a_row", SIMGPU_CUPTI_DAMAGE="zero", **fault)
    assert_counts_agree(run.summary, run.ledger)
    executions = run.ledger.execution_count
    assert run.summary["coverage"]["timed"] == executions - executions // 11
    for argument, op in by_argument(run).items():
        assert all((kernel["total_ns"] or 0) == kernel["timed"] * 1000 * argument for kernel in op["kernels"])


@pytest.fixture(scope="module")
def operators_in_graphs(module_sim):
    return module_sim.run("graph_operators")


def product(run, rows):
    found = [op for op in run.shapes["operators"] if op["source"] == "ggml" and op["args"]["src0"]["shape"][0] == rows]
    return [(op["calls"], op["total_ns"]) for op in found if op["calls"] or op["total_ns"]]


def test_an_update_from_a_fresh_capture_keeps_each_operator_whole(operators_in_graphs):
    assert_agrees(operators_in_graphs)
    assert [product(operators_in_graphs, rows) for rows in (32, 64)] == [[(20, 20 * 3000)]] * 2


def test_an_operator_loses_all_of_its_kernels_or_none_and_the_summary_says_so(operators_in_graphs):
    assert [product(operators_in_graphs, rows) for rows in (96, 128)] == [[], []]
    assert product(operators_in_graphs, 160) == [(1, 3000)]
    assert "of kernel time has no shape" in warnings(operators_in_graphs.summary)


def test_a_node_that_is_set_under_an_operator_and_a_range_gets_both(operators_in_graphs):
    assert product(operators_in_graphs, 192) == [(5, 5 * 3000)]
    assert [row["total_ns"] for row in operators_in_graphs.summary["ranges"] if row["path"] == ["setting"]] == [
        5 * 3000
    ]
