"""What the tests of tests/frameworks ask of every program."""

from collections import Counter

from tests.support.agreement import assert_agrees
from tests.support.harness import ROOT

SOURCES = ROOT / "tests/frameworks/programs"


def assert_has_shapes(run):
    assert_agrees(run)
    assert run.summary["coverage"]["shape_share"] >= 0.99
    assert run.summary["warnings"] == []


def operator_rows(run, field):
    """By ID, which stands for an operator's name and all of its arguments."""
    found = Counter()
    for op in run.shapes["operators"]:
        found[op["id"], op["name"]] += op[field]
    return found


def assert_same_rows(graph, eager):
    assert graph.ledger.graphs.count > 0 == eager.ledger.graphs.count
    for field in ("calls", "total_ns"):
        assert operator_rows(graph, field) == operator_rows(eager, field)


def named(run, name):
    return [op for op in run.shapes["operators"] if op["name"] == name]
