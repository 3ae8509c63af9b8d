"""JAX as PyPI has it. It replays what it has compiled as CUDA graphs, and changes their nodes when buffers move."""

from pathlib import Path

import pytest

from tests.support.agreement import column
from tests.support.frameworks import SOURCES, assert_has_shapes, assert_same_rows
from tests.support.harness import BUILD, setup_variable

BY_CUBLAS = "--xla_gpu_enable_triton_gemm=false"
EAGERLY = "--xla_gpu_enable_command_buffer="
# Those of jax_models.py: the FLOPs of its products in all its steps, and its scopes.
MODELS = {
    "block": (50 * 2 * 512 * (256 * 256 + 2 * 128 * 256 + 2 * 256 * 1024), {"attention", "mlp"}),
    "scan": (20 * 6 * 3 * 2 * 256 * 512 * 512, {"layers"}),
}


def run_jax(sim, model, flags):
    toolkit = Path(setup_variable("NVCC")).parents[1]
    env = {
        "SIMGPU_DEVICES": 1,
        "LD_LIBRARY_PATH": f"{BUILD}/sim/nvml:{BUILD}/sim/cudnn:{toolkit}/lib64",
        "CUDA_ROOT": toolkit,
        "JAX_PLATFORMS": "cuda",
        "JAX_SKIP_CUDA_CONSTRAINTS_CHECK": 1,
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        "XLA_FLAGS": f"--xla_gpu_cuda_data_dir={toolkit} --xla_gpu_autotune_level=0 {flags}",
    }
    return sim.run(f"{setup_variable('JAX')}/bin/python", SOURCES / "jax_models.py", model, env=env)


@pytest.mark.parametrize("flags", ["", BY_CUBLAS], ids=["triton", "cublas"])
@pytest.mark.parametrize("model", MODELS)
def test_a_model_has_its_shapes_flops_and_modules_in_graphs_as_eagerly(sim, model, flags):
    flops, scopes = MODELS[model]
    run = run_jax(sim, model, flags)
    assert_has_shapes(run)
    assert_same_rows(run, run_jax(sim, model, f"{flags} {EAGERLY}"))
    assert sum(op["total_flops"] or 0 for op in run.shapes["operators"]) == flops
    assert set(column(run.summary["modules"], "count")) == scopes
    assert any(op["source"] == "cublas" for op in run.shapes["operators"]) == bool(flags)
