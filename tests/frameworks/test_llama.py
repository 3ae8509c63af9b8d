"""llama.cpp as conda-forge builds it. llama-bench warms up with one more prompt, and one more token."""

import subprocess
from pathlib import Path

import pytest

from tests.support.agreement import column, report
from tests.support.frameworks import SOURCES, assert_has_shapes, assert_same_rows, named
from tests.support.harness import BUILD, setup_variable

TOKENS, LAYERS = 300, 4
PASSES = 2 + 1 + TOKENS


@pytest.fixture(scope="module", params=["6800", "7880"])
def bench(request, module_sim):
    program = Path(f"{setup_variable('LLAMA')}-{request.param}/bin/llama-bench")
    if not program.exists():
        pytest.skip("llama.cpp is absent: install micromamba and run `scripts/setup programs`")
    model = module_sim.folder / "model.gguf"
    subprocess.run([f"{setup_variable('JAX')}/bin/python", SOURCES / "write_gguf.py", model], check=True)

    def run(flags, **env):
        env |= {"SIMGPU_DEVICES": 1, "SIMGPU_RUNTIME": 0, "LD_LIBRARY_PATH": BUILD / "sim/cuda12"}
        return module_sim.run(program, "-m", model, *f"-t 1 -r 1 {flags}".split(), env=env)

    return run


@pytest.fixture(scope="module")
def run(bench):
    """The cache grows past 256 tokens, so the graph is updated from a new capture."""
    return bench(f"-p 512 -n {TOKENS}")


def test_generation_has_shapes(run):
    assert_has_shapes(run)
    assert sum(count for call, count in run.ledger.calls.items() if call.startswith("cuGraphExecUpdate")) > 0


def test_a_prompt_has_shapes(bench):
    assert_has_shapes(bench("-p 512 -n 0 -fa 1"))


def test_a_graphs_rows_are_those_of_the_eager_run(run, bench):
    assert_same_rows(run, bench(f"-p 512 -n {TOKENS}", GGML_CUDA_DISABLE_GRAPHS=1))


def test_each_token_is_a_step(bench):
    assert sum(row["count"] for row in bench(f"-p 0 -n {TOKENS}").summary["steps"]) == 1 + TOKENS


def test_a_product_with_one_token_has_its_true_bytes_and_a_share_of_the_memory_peak(run):
    [head] = [op for op in named(run, "ggml::mul_mat") if op["args"]["src0"]["dtype"] == "q8_0"]
    assert (head["args"]["src0"]["shape"], head["calls"]) == ([8192, 1024], PASSES)
    assert head["bytes"] == 8192 * 1024 // 32 * 34 + 4 * (1024 + 8192)
    assert head["efficiency"]["bound"] == "memory"


def test_weights_name_the_modules(run):
    counts = column(report(run.folder)["modules"], "count")
    assert counts["blk.*.attn_k"] == counts["blk.*.attn_v"] >= 2 * LAYERS * PASSES
    assert counts["output"] == 2 * PASSES
