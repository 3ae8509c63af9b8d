"""Traces that other people recorded on real GPUs, against figures that an independent script computed from them."""

import json
from collections import Counter

import pytest

from tests.support.harness import SHARED_DATA
from tests.support.traces import strict_json

TRACES = SHARED_DATA / "traces"
EXPECTED = json.loads((TRACES / "expected.json").read_text()) if TRACES.is_dir() else {}
COLLECTIVES = {"all_reduce", "all_to_all", "_reduce_scatter_base", "_all_gather_base"}

pytestmark = pytest.mark.usefixtures("shared_data")


@pytest.mark.parametrize("name", EXPECTED)
def test_totals(name, khook):
    expected = EXPECTED[name]
    summary = strict_json(khook("report", "--format", "json", TRACES / name).stdout)
    kernels, copies = summary["kernels"], summary["copies"]
    found = {
        "kernel_count": sum(kernel["count"] for kernel in kernels),
        "kernel_total_ns": sum(kernel["total_ns"] for kernel in kernels),
        "distinct_kernels": len(kernels),
        "memcpy_count": sum(copy["count"] for copy in copies if copy["kind"] != "memset"),
        "memset_count": sum(copy["count"] for copy in copies if copy["kind"] == "memset"),
        "gpu_busy_ns": {str(device["index"]): device["busy_ns"] for device in summary["devices"]},
        "top_kernels": [{key: kernel[key] for key in ("name", "count", "total_ns")} for kernel in kernels[:5]],
    }
    assert found == {key: expected[key] for key in found}


def sizes(argument):
    if isinstance(argument, list):
        return [tensor["shape"] for tensor in argument if isinstance(tensor, dict) and "shape" in tensor]
    return argument.get("shape", []) if isinstance(argument, dict) else []


@pytest.mark.parametrize("name", [name for name in EXPECTED if "kernels_with_op" in EXPECTED[name]])
def test_shapes(name, khook):
    expected = EXPECTED[name]
    counts, times, in_graph = Counter(), Counter(), 0
    for operator in strict_json(khook("export", "shapes", TRACES / name).stdout)["operators"]:
        key = operator["name"], json.dumps([sizes(argument) for argument in (operator["args"] or {}).values()])
        for kernel in operator["kernels"]:
            counts[key] += kernel["count"]
            times[key] += kernel["total_ns"]
            in_graph += kernel["in_graph"]
    assert (sum(counts.values()), in_graph) == (expected["kernels_with_op"], expected["kernels_from_graphs"])
    if "top_shapes" in expected:
        # The script calls every collective by the name of PyTorch's bookkeeping.
        wanted = [row for row in expected["top_shapes"] if row["op"] != "record_param_comms"]
        heaviest = sorted((key for key in times if key[0] not in COLLECTIVES), key=lambda key: (-times[key], key))
        assert wanted == [
            {"op": key[0], "input_dims": json.loads(key[1]), "count": counts[key], "total_ns": times[key]}
            for key in heaviest[: len(wanted)]
        ]
        assert all(key[0] != "record_param_comms" for key in times)


def test_the_first_screen_says_how_many_kernels_have_no_launch_call(khook):
    expected = EXPECTED["h100_qwen_0.5b_infer.json.gz"]
    percent = round(100 * expected["kernels_without_launch_call"] / expected["kernel_count"])
    lines = khook("report", TRACES / "h100_qwen_0.5b_infer.json.gz").stdout.splitlines()[:40]
    assert any(f"{percent}% of kernels" in line and "launch call" in line for line in lines)


def test_a_trace_that_lacks_nodes_of_its_graphs_gets_no_finding_about_gaps(khook):
    summary = strict_json(khook("report", "--format", "json", TRACES / "a100_recsys_train_graphs_nccl.json.gz").stdout)
    assert "in the middle of graph launches" in summary["warnings"][0] and summary["findings"] == []


def test_the_steps_of_a_training_trace_hold_their_backward_passes(khook):
    summary = strict_json(khook("report", "--format", "json", TRACES / "v100_resnet_ddp_ns.json.gz").stdout)
    outermost = [row for row in summary["ranges"] if len(row["path"]) == 1]
    assert [(row["count"], row["executions"]) for row in outermost] == [(5, summary["coverage"]["executions"])]


def test_eight_ranks_merge(khook):
    names = sorted(name for name in EXPECTED if "dlrm" in name)
    summary = strict_json(khook("report", "--format", "json", *[TRACES / name for name in reversed(names)]).stdout)
    assert [process["rank"] for process in summary["processes"]] == list(range(8))
    busy = {str(device["index"]): device["busy_ns"] for device in summary["devices"]}
    assert busy == {index: ns for name in names for index, ns in EXPECTED[name]["gpu_busy_ns"].items()}
