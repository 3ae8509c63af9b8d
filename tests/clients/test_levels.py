"""The levels of detail on PyTorch, whose callback is switched on for glimpses only."""

import pytest

from tests.support.agreement import assert_counts_agree, column, report


@pytest.fixture(scope="module")
def full(module_sim):
    return module_sim.run("labelled_decode.py")


def in_steps(run):
    return report(run.folder, "--phase", "decode")


def shapes_of(run):
    return {op["id"]: op["calls"] for op in run.shapes["operators"] if op["name"] in ("aten::mm", "aten::bmm")}


@pytest.mark.parametrize("detail", ["light", "sampled"])
def test_equal_steps_are_estimated_as_they_ran(sim, full, detail):
    run = sim.run("labelled_decode.py", env={"KHOOK_DETAIL": detail, "KHOOK_SAMPLE": "20%"})
    assert_counts_agree(run.summary, run.ledger)
    steps = in_steps(run)
    assert (steps["coverage"]["shape_share"], steps["warnings"]) == (1, [])
    assert steps["coverage"]["timed"] <= steps["coverage"]["executions"] / 5
    assert shapes_of(run) == shapes_of(full)
    if detail == "sampled":
        assert column(steps["buckets"], "estimate_ns") == pytest.approx(column(in_steps(full)["buckets"], "total_ns"))
        assert column(steps["modules"], "estimate_ns") == pytest.approx(column(in_steps(full)["modules"], "total_ns"))
