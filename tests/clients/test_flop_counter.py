"""khook's FLOPs and derived output shapes against PyTorch's own."""

import json
import subprocess

from tests.support.harness import CLIENT_PROGRAMS, DEADLINE_S
from tests.support.traces import Trace


def as_traced(value):
    """An argument's dimensions, type and value, as the PyTorch profiler writes them."""
    if isinstance(value, dict):
        return value["shape"], "float", ""
    if value is None:
        return [], "", ""
    return [], "ScalarList" if isinstance(value, list) else "Scalar", str(value)


def test_flops_and_shapes_agree(khook, tmp_path, torch_python):
    printed = subprocess.check_output([torch_python, CLIENT_PROGRAMS / "flop_counts.py"], text=True, timeout=DEADLINE_S)
    calls = [json.loads(line) for line in printed.splitlines()]
    trace = Trace()
    for index, call in enumerate(calls):
        dims, types, values = zip(*map(as_traced, call["arguments"]), strict=True)
        trace.operator(call["name"], 100 * index + 1, 10, dims, types, **{"Concrete Inputs": values})
        trace.launch(str(index), 100 * index + 2, 100 * index + 20, 10)

    operators = json.loads(khook("export", "shapes", trace.save(tmp_path / "trace.json")).stdout)["operators"]
    assert len(operators) == len(calls) > 20
    for operator in operators:
        call = calls[int(operator["kernels"][0]["name"])]
        assert operator["flops"] == call["flops"] > 0, call
        assert not call["shape"] or operator["outputs"][0]["shape"] == call["shape"], call
