"""What the tests of `khook repro` and `khook bench` share."""

import json
import subprocess
from pathlib import Path

from tests.support.harness import BUILD, ROOT, run_khook, setup_variable


def operator_id(profile, index=0):
    return json.loads(run_khook("export", "shapes", profile).stdout)["operators"][index]["id"]


def assert_passes_ruff(path):
    ruff = Path(setup_variable("TOOLS")) / "ruff"
    subprocess.run([ruff, "check", "--no-cache", "--config", ROOT / "pyproject.toml", path], check=True)


def compiler_settings(folder):
    """Variables with which a C reproducer is built against the stand-ins, on a machine with no toolkit."""
    libraries = folder / "libraries"
    libraries.mkdir()
    for name in ("cublas", "cublasLt", "cudart"):
        (libraries / f"lib{name}.so").symlink_to(BUILD / f"sim/lib{name}.so.13")
    return {"CFLAGS": setup_variable("CUDA_INCLUDES"), "LDFLAGS": f"-L{libraries} -Wl,-rpath-link,{BUILD}/sim"}
