"""`make demo` profiles the example, and says when the GPU is simulated."""

import json
import subprocess

from tests.support.harness import ROOT, clean_environment


def test_demo(tmp_path):
    environment = clean_environment({"KHOOK_OUT": tmp_path})
    demo = subprocess.run(["make", "-s", "demo"], cwd=ROOT, env=environment, capture_output=True, text=True)
    assert demo.returncode == 0, demo.stderr
    assert "mlp: ran 500 decode steps" in demo.stdout
    assert "gemm_linear" in demo.stderr
    summary = json.loads((tmp_path / "latest/summary.json").read_text())
    assert [graph["launches"] for graph in summary["graphs"]] == [500]
    assert ("scripts/simulate" in demo.stdout) == ("simulated, not measured" in demo.stdout)
