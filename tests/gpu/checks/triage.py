"""Hangs, faults, memory, NVML and occupancy."""

import json
import subprocess
import time
from collections.abc import Iterator
from typing import Any

from rig import TIMERS, Rig, Row, Run, check, equal, figure, verdict

MIB = 1 << 20


def status_when_stuck(rig: Rig, name: str, process: subprocess.Popen[bytes]) -> Any:
    status = {"state": "unknown", "suspects": []}
    while status["state"] != "stuck" and process.poll() is None:
        time.sleep(0.25)
        command = [str(rig.khook), "status", str(rig.folder / name / "khook-out"), "--format", "json"]
        status = json.loads(subprocess.run(command, capture_output=True).stdout or json.dumps(status))
    (rig.folder / name / "status.json").write_text(json.dumps(status))
    return status


def suspects_of(status: Any) -> list[str]:
    return [(suspect["kernel"] or "replay").split("(")[0] for suspect in status["suspects"]]


@check(alone=True)
def hangs(rig: Rig) -> Iterator[Row]:
    program, slow = rig.nvcc("troubles"), {"SIMGPU_DURATIONS": "*spin*=3000000000"}
    for timer in TIMERS[:1] if rig.simulated else TIMERS:
        for way in "eager", "graph":
            name = f"hang-{timer}-{way}"
            with rig.start(name, program, way, khook={"timer": timer, "stuck": "1s"}, env=slow) as process:
                status = status_when_stuck(rig, name, process)
                (rig.folder / name / "release").touch()
            run = Run(rig.folder / name, process.returncode)
            expected = ["replay" if (timer, way) == ("events", "graph") else "spin"]
            yield equal(f"{timer}, {way}, the suspect", (status["state"], suspects_of(status)), ("stuck", expected))
            count = sum(row["count"] for row in run.summary["kernels"] if "spin" in row["name"])
            found = run.returncode, run.summary["status"]["state"], count
            yield equal(f"{timer}, {way}, withdrawn and counted", found, (0, "ended", 1))


@check(alone=True)
def faults(rig: Rig) -> Iterator[Row]:
    rig.needs_hardware("an illegal address")
    program = rig.nvcc("troubles")
    for timer in TIMERS:
        for blocking in "0", "1":
            name, env = f"fault-{timer}-{blocking}", {"CUDA_LAUNCH_BLOCKING": blocking}
            run = rig.run(name, rig.khook, "run", "--timer", timer, "--", program, "fault", env=env, status=1)
            status = run.summary["status"]
            suspects = suspects_of(status)
            allowed = {"stray"} if blocking == "1" else {"before", "stray", "after"}
            title = f"{timer}, CUDA_LAUNCH_BLOCKING={blocking}"
            yield equal(f"{title}, the error", status["error"], "CUDA_ERROR_ILLEGAL_ADDRESS")
            yield verdict(f"{title}, the suspects", "stray" in suspects and set(suspects) <= allowed, suspects)


@check()
def memory(rig: Rig) -> Iterator[Row]:
    run = rig.python("tensors", "tensors.py", khook={"memory": "tensors"})
    (held,) = run.summary["memory"]
    yield equal("PyTorch's tensors", [held["tensor_bytes"], held["tensor_peak_bytes"]], run.result["tensors"])
    yield equal("PyTorch's refusal", held["refused"][-1]["torch_reserved_bytes"], run.result["reserved"])
    yield equal("which it got over", run.summary["status"]["state"], "ended")

    run = rig.run("refused", rig.nvcc("troubles"), "refuse", khook={}, status=1)
    (refusal,) = run.summary["memory"][0]["refused"]
    found = run.summary["status"]["error"], refusal["bytes"], refusal["held_bytes"]
    yield equal("a plain refusal", found, ("CUDA_ERROR_OUT_OF_MEMORY", 1 << 42, 65 * MIB))
    yield figure("the context and other processes", f"{refusal['others_bytes'] / MIB:.0f} MiB")


@check(alone=True)
def nvml(rig: Rig) -> Iterator[Row]:
    rig.needs_hardware("NVML")
    program = rig.nvcc("troubles")
    runs = {"watcher": rig.run("nvml-watcher", program, "busy", khook={})}
    runs["khook run"] = rig.run("nvml-run", rig.khook, "run", "--", program, "busy")
    for name, run in runs.items():
        (gpu,) = run.summary["devices"]
        clock, top, watts = gpu["sm_clock_mhz"], gpu["max_sm_clock_mhz"], gpu["power_w"]
        yield verdict(f"{name}, clock", clock and top / 4 < clock <= top, f"{clock} of {top} MHz")
        yield verdict(f"{name}, power", watts and 10 < watts < 1.2 * gpu["power_limit_w"], f"{watts} W")
        yield verdict(f"{name}, throttling", gpu["throttled_share"] is not None, gpu["throttle_reasons"])
        yield equal(f"{name}, no neighbour", gpu["shared_share"], 0)
        yield figure(f"{name}, activity", ", ".join(f"{key} {gpu[key]}" for key in gpu if key.endswith("_activity")))


@check()
def occupancy(rig: Rig) -> Iterator[Row]:
    rig.needs_hardware("the driver's count of registers")
    run = rig.run("occupancy", rig.nvcc("troubles"), "occupancy", khook={})
    launches = [kernel for operator in run.operators for kernel in operator["kernels"]]
    # Each grid is less than a wave, and differs by kernel.
    blocks = {
        (each["grid"][0], each["block"][0], each["dynamic_shared"]): each["grid"][0] / each["waves"]
        for each in launches
    }
    multiprocessors = rig.python("multiprocessors", "tensors.py").result["multiprocessors"]
    answers = [tuple(map(int, line.split())) for line in run.stdout.splitlines()]
    wrong = [
        answer for answer in answers if round(blocks[answer[0], answer[1], answer[2]] / multiprocessors) != answer[3]
    ]
    yield verdict("blocks for each SM are the driver's", answers and not wrong, wrong or len(answers))
    yield figure("limited by", ", ".join(sorted({each["limited_by"] for each in launches})))
