"""The library adapters with NVIDIA's own cuBLASLt and cuDNN, and under PyTorch."""

import pytest

from tests.support.harness import BUILD, PROGRAMS
from tests.support.library_cases import CASES, assert_has


@pytest.mark.parametrize("scenario", CASES)
def test_real_descriptors(sim, torch_python, scenario):
    program, check = CASES[scenario]
    name = {"blas_lt_calls": "libcublasLt.so.13", "dnn_calls": "libcudnn.so.9"}[program]
    (real,) = torch_python.parent.parent.glob(f"lib/*/site-packages/nvidia/*/lib/{name}")
    check(sim.run(program, scenario, env={"SIMGPU_RUNTIME": 0, "LD_PRELOAD": f"{PROGRAMS / 'libno_gpu.so'} {real}"}))


@pytest.fixture(scope="module")
def torch_run(module_sim):
    return module_sim.run("ranges_and_collectives.py", env={"LD_PRELOAD": BUILD / "sim/nccl/libnccl.so.2"})


def library_calls(run):
    return {call["name"]: (each["name"], call["args"]) for each in run.shapes["operators"] for call in each["library"]}


def test_products_are_listed_under_their_operators(torch_run):
    calls = library_calls(torch_run)
    assert (calls["cublasLtMatmul"][0], calls["cublasGemmEx"][0]) == ("aten::addmm", "aten::mm")
    sizes = {"m": 256, "n": 32, "k": 512, "transa": "T", "Atype": "CUDA_R_16BF"}
    assert_has(calls["cublasLtMatmul"][1], epilogue="CUBLASLT_EPILOGUE_BIAS", **sizes)
    assert_has(calls["cublasGemmEx"][1], alpha=1, beta=0, **sizes)


def test_a_collective_has_its_size_and_rank(torch_run):
    assert_has(library_calls(torch_run)["ncclAllReduce"][1], count=32 * 256, bytes=32 * 256 * 2, rank=1, nranks=4)


def test_ranges_from_python(torch_run):
    ranges = {tuple(each["path"]): each for each in torch_run.summary["ranges"]}
    counts = {path: each["count"] for path, each in ranges.items()}
    assert counts == {("before CUDA",): 1, ("step",): 3, ("step", "linear"): 3, ("exchange",): 1}
    products = sum(total.total_ns for name, total in torch_run.ledger.kernels.items() if name.startswith("nvjet"))
    assert ranges["step",]["total_ns"] == products == 2 * ranges["step", "linear"]["total_ns"]
