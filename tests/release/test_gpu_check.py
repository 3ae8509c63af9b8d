"""A GPU is rare, so the hardware check itself is kept working on the simulated one."""

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.support.building import make
from tests.support.harness import ROOT, setup_variable


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    """A copy, which shows that the folder holds all that the check needs."""
    make("dist")
    return Path(shutil.copytree(ROOT / "dist", tmp_path_factory.mktemp("elsewhere") / "khook"))


@pytest.mark.timeout(2400)
def test_the_hardware_check_passes_on_the_simulated_gpu(sim, dist, torch_python, tmp_path):
    path = f"{Path(setup_variable('NVCC')).parent}:{os.environ['PATH']}"
    environment = {"PYTHON": torch_python, "PATH": path}
    run = sim.start(dist / "gpu-check", "--simulated", "--out", tmp_path, khook=False, env=environment)
    run.finish(status=None, timeout=2300, violations=True)
    # The whole-switching check asks a GPU whether this is true of records that were on at first, too.
    assert [text.partition(":")[0] for text in run.ledger.violations] == [
        "GRAPH_TRACE was enabled after a graph was instantiated"
    ]
    assert run.returncode == 0, run.stdout + run.stderr
    table = (tmp_path / "gpu-check.txt").read_text()
    assert table == run.stdout
    assert table.startswith("SIMULATED GPU")
    assert int(table.splitlines()[-1].split()[0]) > 60
    assert all("cannot run on the simulated GPU" in line for line in table.splitlines() if "  skip  " in line)
    with tarfile.open(tmp_path / "gpu-check.tar.gz") as archive:
        assert any(name.endswith(".khook") for name in archive.getnames())


def test_without_a_gpu_it_says_so_in_one_line(dist, torch_python, tmp_path):
    environment = {**os.environ, "PYTHON": str(torch_python), "CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run([dist / "gpu-check", "--out", tmp_path], env=environment, capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith("gpu-check: this needs a GPU and PyTorch")
    assert result.stderr.count("\n") == 1
