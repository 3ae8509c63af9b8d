"""Recordings of format 1 that the hardware check made on an H100. They must open, whole, in every release.

They are of the programs in tests/gpu/programs, with the installation's paths renamed. The expected figures come from
those programs' source, and from torch.profiler in another process.
"""

import gzip
import json

import pytest

from tests.support.harness import ROOT

FIXTURES = ROOT / "tests/fixtures/h100"


@pytest.fixture
def read(khook, tmp_path):
    def summary_and_operators(name):
        path = tmp_path / f"{name}.khook"
        path.write_bytes(gzip.decompress((FIXTURES / f"{name}.khook.gz").read_bytes()))
        summary = json.loads(khook("report", "--format", "json", path).stdout)
        assert [device["name"] for device in summary["devices"]] == ["NVIDIA H100 80GB HBM3"]
        return summary, json.loads(khook("export", "shapes", path).stdout)["operators"]

    return summary_and_operators


def test_pytorch_counts_equal_torch_profilers(read):
    summary, _ = read("pytorch")
    counts = {kernel["name"]: kernel["count"] for kernel in summary["kernels"]}
    counts["copies"] = sum(copy["count"] for copy in summary["copies"])
    assert counts == json.loads((FIXTURES / "pytorch_peer_counts.json").read_text())
    assert summary["coverage"]["shape_share"] == 1
    assert [graph["launches"] for graph in summary["graphs"]] == [10, 10, 10]
    assert summary["warnings"] == []


def test_a_large_product_has_its_library_call_and_work(read):
    _, operators = read("pytorch")
    (product,) = (
        row for row in operators if row["name"] == "aten::mm" and row["args"]["self"]["shape"] == [4096, 4096]
    )
    assert (product["calls"], product["flops"]) == (20, 2 * 4096**3)
    assert [(call["name"], call["args"]["k"]) for call in product["library"]] == [("cublasGemmEx", 4096)]
    assert {kernel["bucket"] for kernel in product["kernels"]} == {"gemm_linear"}


def test_each_graph_node_has_its_own_arguments(read):
    summary, operators = read("graphs")
    calls = {row["args"]["0"]: row["calls"] for row in operators if "tagged" in row["name"]}
    assert calls == {tag: tag // 10 for tag in (30, 31, 32, 40, 41, 45, 46, 50, 51, 60, 61, 70, 80)}
    assert summary["coverage"]["timed"] == summary["coverage"]["executions"] == 106


def test_events_time_a_spin_of_known_length(read):
    summary, _ = read("events")
    (spin,) = (kernel for kernel in summary["kernels"] if kernel["name"] == "spin")
    assert (summary["processes"][0]["timer"], spin["count"]) == ("events", 20)
    assert 500_000 < spin["min_ns"] < 515_000


def test_a_killed_process_keeps_all_that_it_ran(read):
    summary, _ = read("killed")
    (negation,) = (kernel for kernel in summary["kernels"] if "neg_kernel" in kernel["name"])
    assert (summary["processes"][0]["ended"], negation["count"], negation["timed"]) == ("killed", 201, 201)
