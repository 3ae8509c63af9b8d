"""One PyTorch program on the simulated GPU, seen three ways: in torch.profiler's trace, in khook's recording, and in
khook's export of that recording."""

import pytest

from tests.support.traces import check_trace, strict_json


@pytest.fixture(scope="module")
def recording(module_sim):
    return module_sim.run("profiled_steps.py").folder


def operators(khook, path):
    """Without the names of arguments, which a trace lacks."""
    found = {}
    for op in strict_json(khook("export", "shapes", path).stdout)["operators"]:
        tensors = [value for value in op["args"].values() if isinstance(value, dict) and value.get("shape")]
        layouts = [(tensor["shape"], tensor["stride"], tensor["dtype"]) for tensor in tensors]
        found[op["name"]] = op["calls"], layouts, sorted((kernel["name"], kernel["count"]) for kernel in op["kernels"])
    return found


def test_the_profilers_trace_and_the_recording_agree(recording, sim, khook, tmp_path):
    sim.run("profiled_steps.py", tmp_path / "trace.json.gz", khook=False)
    found = operators(khook, "trace.json.gz")
    assert found == operators(khook, recording)
    assert found["aten::mm"][:2] == (3, [([64, 256], [256, 1], "bfloat16"), ([256, 512], [1, 256], "bfloat16")])
    assert "profiled_steps.py" in khook("report", "--by", "stack", "trace.json.gz").stdout


def test_the_export_reads_back_as_the_recording(recording, khook, tmp_path):
    khook("export", "trace", recording, "-o", "export.json")
    check_trace(strict_json((tmp_path / "export.json").read_text()))
    assert operators(khook, "export.json") == operators(khook, recording)
