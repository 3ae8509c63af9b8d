"""Kernels of real programs are captured, and replayed with the image, geometry and argument bytes that they had."""

import json

from tests.support.harness import PROGRAMS

LEDGER = {"SIMGPU_LEDGER_ARGUMENTS": 1, "SIMGPU_PLUGIN": PROGRAMS / "libtorch_fill_body.so"}


def launches(run):
    kernels = (each for each in run.ledger.executions if each.kind == "kernel")
    return [(k.name, k.image_hash, k.grid, k.block, k.shared_bytes, k.arguments) for k in kernels]


def replay_all(sim, run):
    """By the name of the image's file: the capsule, and the result of its replay."""
    found = {}
    for capsule in (run.folder / "capsules").iterdir():
        replayed = sim.khook("replay", capsule, "--repeat", 0, "--format", "json", env=LEDGER)
        (launch,) = launches(replayed)
        assert launch in launches(run)
        assert launch[1]
        assert launch[-1]
        found[next(capsule.glob("module.*")).name] = capsule, json.loads(replayed.stdout)
    return found


def test_pytorch_and_triton(sim):
    run = sim.run("fill_and_double.py", env={**LEDGER, "KHOOK_CAPTURE": "Fill|double", "KHOOK_CAPTURE_COUNT": 2})
    assert run.summary["warnings"] == []
    found = replay_all(sim, run)
    capsule, result = found["module.fatbin"]
    assert result["match"]
    assert sum(region["written_bytes"] for region in result["regions"]) == 4096 * 4
    assert bytes.fromhex(run.stdout) in next(capsule.glob("*.after")).read_bytes()

    capsule, _ = found["module.cubin"]
    refused = sim.khook("replay", capsule, status=1, env={"SIMGPU_CAPABILITY": 80})
    assert "code for sm_90" in refused.stderr
    assert "no PTX that this GPU (sm_80) can use" in refused.stderr

    named = sim.khook("run", "--out", run.out, "--capture", "aten::fill_", "--", "printenv", "KHOOK_CAPTURE")
    assert named.stdout.startswith(found["module.fatbin"][1]["id"] + "@")


def test_tinygrad(sim):
    run = sim.run("tinygrad_jit.py", env={**LEDGER, "DEV": "CUDA:PTX", "CACHELEVEL": 0, "KHOOK_CAPTURE": "^r_"})
    ((_, result),) = replay_all(sim, run).values()
    assert result["match"]
    assert len(result["regions"]) == 2
