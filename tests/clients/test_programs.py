"""Unmodified third-party programs under khook, against the simulated GPU's ledger."""

import json
import os
import sys

import pytest

from tests.support.agreement import (
    assert_agrees,
    assert_counts_agree,
    column,
    counts,
    screens,
    wait_for_screen,
    warnings,
)
from tests.support.harness import LIBRARY
from tests.support.puppet import GPU

FILTERS = "format=nv12,hwupload_cuda,scale_cuda=256:128,hwdownload,format=nv12"
COMMANDS = {
    "llama_eager": ["llama_decode.py", "--mode", "eager", "--steps", 3],
    "llama_graph": ["llama_decode.py", "--mode", "graph", "--steps", 3],
    "ffmpeg": ["ffmpeg", "-f", "lavfi", "-i", "testsrc=duration=1:rate=10", "-vf", FILTERS, "-f", "null", "-"],
    "tinygrad": ["tinygrad_jit.py"],
    "nvcc": ["saxpy"],
    "nvcc_per_thread": ["saxpy_per_thread"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_counts_and_times_equal_the_ledger(sim, name, timer):
    run = sim.run(*COMMANDS[name], env={"KHOOK_TIMER": timer, "DEV": "CUDA:PTX", "CACHELEVEL": 0})
    assert_agrees(run, timer)
    assert (run.summary["coverage"]["unhooked"], run.summary["warnings"], screens(run.stderr)) == (0, [], 1)


@pytest.mark.parametrize(
    "env", [{"SIMGPU_RUNTIME_HANDLES": "functions"}, {"SIMGPU_CUPTI_NESTED_CALLBACKS": 0}], ids=str
)
def test_totals_hold_whatever_the_runtime_does_inside(sim, env):
    assert_agrees(sim.run("saxpy", env=env))


@pytest.mark.parametrize("order", ["khook_first", "profiler_first"])
def test_torch_profiler_works_and_khook_goes_on_counting(sim, order):
    """CUPTI admits one subscriber, and two profilers in one process would cost the program its own trace."""
    run = sim.run("profiled_twice.py", order)
    assert json.loads(run.stdout) == 20
    assert_counts_agree(run.summary, run.ledger)
    timed = sum(column(run.summary["kernels"], "timed").values())
    assert timed == (10 if order == "khook_first" else 0)
    assert run.summary["processes"][0]["counting_since_ns"]
    assert "counted from here on, but not timed" in warnings(run.summary)
    assert run.ledger.calls["cuEventRecord"] == 0


RANK = "use(int(os.environ['{0}'])); work('step', 1 + int(os.environ['{0}'])); meet('{1}', 2)"


def assert_two_ranks(run):
    summary = wait_for_screen(run)
    # torchrun itself starts CUDA too, and has no rank.
    assert [process["rank"] for process in summary["processes"]] in ([0, 1], [0, 1, None])
    assert (counts(summary), len(summary["devices"]), screens(run.stderr)) == ({"step": 3}, 2, 1)


@pytest.mark.parametrize("preloaded", ["launcher", "ranks"])
def test_torchrun(sim, torch_python, preloaded):
    """Its default id is the word "none", and two jobs must not share a run through that."""
    only_ranks = ["sh", "-c", f'LD_PRELOAD="{LIBRARY} $LD_PRELOAD" exec "$@"', "sh"] if preloaded == "ranks" else []
    launcher = [torch_python, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--no-python"]
    local = ["--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"]
    rank = [*only_ranks, sys.executable, GPU, RANK.format("LOCAL_RANK", sim.folder)]
    run = sim.run(*launcher, *local, *rank, khook=not only_ranks)
    assert_two_ranks(run)
    assert "none" not in run.folder.name


@pytest.mark.parametrize("preloaded", ["launcher", "ranks"])
def test_mpirun(sim, preloaded):
    launcher = ["mpirun", "--oversubscribe", "-n", 2, *(["--allow-run-as-root"] if os.getuid() == 0 else [])]
    only_ranks = ["-x", f"LD_PRELOAD={LIBRARY}"] if preloaded == "ranks" else []
    rank = [sys.executable, GPU, RANK.format("OMPI_COMM_WORLD_RANK", sim.folder)]
    assert_two_ranks(sim.run(*launcher, *only_ranks, *rank, khook=not only_ranks))
