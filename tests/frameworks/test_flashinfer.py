"""FlashInfer and FlashAttention 4, as SGLang's installation has them."""

import json

import pytest

from tests.support.frameworks import SOURCES, assert_has_shapes, assert_same_rows, named
from tests.support.harness import KHOOK, ROOT

COMPILING_S = 1800
pytestmark = pytest.mark.timeout(COMPILING_S)


def in_engine(sim, *command, **env):
    env |= {"SIMGPU_DEVICES": 1, "FLASHINFER_CUDA_ARCH_LIST": "9.0a"}
    return sim.run(ROOT / "scripts/engine", "sglang", *command, khook=False, env=env, timeout=COMPILING_S)


def run_layer(sim, mode, **env):
    return in_engine(sim, KHOOK, "run", "--", "python", SOURCES / "flashinfer_layer.py", mode, **env)


@pytest.fixture(scope="module")
def eager(module_sim):
    return run_layer(module_sim, "eager")


def test_a_graphs_rows_are_those_of_the_eager_run(eager, sim):
    graph = run_layer(sim, "graph")
    assert_has_shapes(eager)
    assert_has_shapes(graph)
    assert_same_rows(graph, eager)


@pytest.mark.parametrize(
    ("name", "argument", "shape", "size"),
    [
        ("flashinfer::RMSNormKernel", "input", [8, 4096], 2 * 17 * 4096),
        ("flashinfer::FusedAddRMSNormKernel", "residual", [8, 4096], 2 * 33 * 4096),
        ("flashinfer::silu_and_mul", "input", [8, 28672], 2 * 24 * 14336),
        ("flashinfer::batch_decode_with_kv_cache_run", "k_cache", [64, 16, 8, 128], None),
        ("flash_attn::FlashAttentionForwardSm90", "k", [2, 1000, 4, 128], None),
    ],
)
def test_a_call_has_its_name_arguments_and_bytes(eager, name, argument, shape, size):
    [op] = named(eager, name)
    assert (op["source"], op["calls"], op["args"][argument]["shape"], op["bytes"]) == ("tvm_ffi", 10, shape, size)


def test_an_exported_function_runs_alone_with_the_applications_kernel(eager, sim):
    [op] = named(eager, "flashinfer::silu_and_mul")
    bench = in_engine(sim, KHOOK, "bench", op["id"], "--from", eager.folder, "--repeat", 5, "--format", "json")
    [row] = json.loads(bench.stdout)["rows"]
    assert (row["status"], row["fidelity"]) == ("ok", "same")


def test_planned_attention_has_no_reproducer(eager, khook):
    [op] = named(eager, "flashinfer::batch_decode_with_kv_cache_run")
    assert "follows a plan" in khook("repro", op["id"], "--from", eager.folder, status=1).stderr


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_samples_give_planned_attention_its_cost(sim, mode):
    """Eight sequences of four pages of 16 keys, and 7 keys more."""
    [op] = named(run_layer(sim, mode, KHOOK_VALUES="on"), "flashinfer::batch_decode_with_kv_cache_run")
    costs = {(sample["flops"], sample["bytes"]) for sample in op["samples"]}
    assert len(op["samples"]) > 1
    assert costs == {(4 * 32 * 128 * 8 * 71, 2 * 2 * 128 * (8 * 32 + 8 * 71 * 8))}
