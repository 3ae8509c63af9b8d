"""Memory, a refusal and a hang in a real PyTorch program."""

import json
import subprocess

import pytest

from tests.support.agreement import report
from tests.support.harness import run_khook, wait_until


def wait_for(run, state):
    wait_until(lambda: run_khook("status", run.out, status=None).stdout.startswith(state), state, 60)


def start_until_refused(sim, out):
    env = {"KHOOK_MEMORY": "tensors", "KHOOK_STUCK": "1s", "KHOOK_OUT": out, "SIMGPU_MEMORY": 1 << 30}
    run = sim.start("out_of_memory.py", env=env, stdin=subprocess.PIPE)
    run.wait_for_output("\n")
    wait_for(run, "faulted")
    return run


@pytest.fixture(scope="module")
def refusal(module_sim):
    """The run, killed after its refusal, and what `khook status` said while it lived."""
    run = start_until_refused(module_sim, "refused")
    live = run_khook("status", run.out, status=3).stdout
    run.kill()
    return run, live


@pytest.fixture(scope="module")
def hung(module_sim):
    run = start_until_refused(module_sim, "hung")
    print(file=run.process.stdin, flush=True)
    wait_for(run, "stuck")
    run.kill()
    return run


def test_held_bytes_are_pytorchs_own(refusal):
    run, _ = refusal
    (memory,) = report(run.folder)["memory"]
    assert [memory["tensor_bytes"], memory["tensor_peak_bytes"], memory["held_bytes"]] == list(
        map(int, run.stdout.split())
    )


def test_tensors_are_held_by_operator_and_module(refusal):
    run, _ = refusal
    rows = json.loads(run_khook("report", run.folder, "--by", "memory", "--format", "json").stdout)["rows"]
    results = [row for row in rows if row["kind"] == "tensors" and row["operator"] == "aten::linear"]
    # The first product also takes cuBLAS's workspace, which PyTorch keeps.
    assert {row["module"]: row["blocks"] for row in results} == {"up": 1, "down": 20}
    assert [row["held_bytes"] for row in results if row["module"] == "up"] == [32 << 20]


def test_out_of_memory_is_a_fault_alive_and_dead(refusal):
    run, live = refusal
    refused = run.folder
    assert [process["ended"] for process in report(refused)["processes"]] == ["killed"]
    assert run_khook("status", refused, status=3).stdout.splitlines()[:-1] == live.splitlines()[:-1]
    assert "1.22 GiB of device memory was refused on GPU 0 to aten::linear in up, from out_of_memory.py" in live
    assert "reserved but unused" in live and "in tensors of aten::ones" in live
    first, second = report(refused)["memory"][0]["refused"]
    assert (first["recovered"], second["recovered"]) == (True, False)
    assert second["torch_reserved_bytes"] == int(run.stdout.split()[2])


def test_stuck_kernel_has_its_operator_shapes_module_and_stack(hung):
    status = json.loads(run_khook("status", hung.out, "--format", "json", status=3).stdout)
    (suspect,) = status["suspects"]
    assert (suspect["operator"], suspect["module"]) == ("aten::mm", "up")
    assert "[7,1024] x [1024,8192]" in suspect["shapes"] and "out_of_memory.py" in suspect["stack"]
    assert "out_of_memory.py" in status["threads"][0]["stack"]
    assert suspect["operator_id"] in run_khook("show", suspect["operator_id"], hung.out).stdout
