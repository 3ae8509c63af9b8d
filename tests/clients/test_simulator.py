"""Real programs and other people's profilers on the simulated GPU, without khook.

The simulator and khook have the same authors. These tests check the simulator against software that does not.
"""

import json
import subprocess
import sys
from collections import Counter

import pytest

from tests.support.agreement import demangled
from tests.support.harness import clean_environment

MEBIBYTE = 1 << 20

# Runs in a process of its own, where no driver can be found: with one, NVIDIA's walker crashes.
WALK = """
import ctypes, sys
cupti = ctypes.CDLL(sys.argv[1])
content = open(sys.argv[2], "rb").read()
buffer = ctypes.create_string_buffer(content, len(content))
record = ctypes.POINTER(ctypes.c_int)()
while cupti.cuptiActivityGetNextRecord(buffer, ctypes.c_size_t(len(content)), ctypes.byref(record)) == 0:
    print(record[0])
"""


def test_torch_profiler_times_each_execution_and_finds_its_operator(sim):
    run = sim.run("profiled_by_torch.py", khook=False)
    seen = json.loads(run.stdout)
    assert run.ledger.graphs.count == 3
    durations = sorted(each.duration for each in run.ledger.executions)
    assert sorted(ns for _, ns in seen["activities"]) == pytest.approx(durations, rel=0.02)
    assert Counter(seen["operators"])["aten::mm"] == 5


def kernels_in(frame, path=()):
    path = (*path, frame["frame"]["name"])
    if frame["metrics"].get("count"):
        yield path, frame["metrics"]["count"], frame["metrics"]["time (ns)"]
    for child in frame["children"]:
        yield from kernels_in(child, path)


def test_proton_follows_nodes_from_capture_to_replay(sim):
    run = sim.run("profiled_by_proton.py", khook=False)
    kernels = list(kernels_in(json.loads((sim.folder / "proton.hatchet").read_text())[0]))
    assert {path[-1]: (count, ns) for path, count, ns in kernels} == {
        name: (total.count, total.total_ns) for name, total in run.ledger.kernels.items()
    }
    assert [count for path, count, _ in kernels if {"replayed", "captured"} <= set(path)] == [3, 3]


@pytest.mark.parametrize(
    ("library", "version"), [("nvidia/cu13/lib/libcupti.so.13", 130001), ("triton/**/libcupti.so.12", 26)]
)
def test_nvidias_walker_steps_through_the_buffers(sim, torch_python, library, version):
    real = next(torch_python.parent.parent.glob(f"lib/*/site-packages/{library}"))
    buffers = sim.folder / "buffers"
    run = sim.run("sim_cupti", "every_kind", khook=False, env={"BUFFERS": buffers, "SIMGPU_CUPTI_VERSION": version})
    written = [line.split()[0] for line in run.stdout.splitlines()]
    walked = subprocess.check_output([sys.executable, "-c", WALK, real, buffers], env=clean_environment(), text=True)
    assert set(map(int, written)) == {1, 2, 4, 10, 22, 39, 51}
    assert walked.split() == written


def test_parameter_sizes_come_from_a_fat_binary(sim):
    ledger = sim.run("saxpy", khook=False, env={"SIMGPU_LEDGER_ARGUMENTS": 1}).ledger
    assert {len(each.arguments) // 2 for each in ledger.executions if "saxpy" in each.name} == {24}


def test_ffmpeg_runs(sim):
    source = ["-f", "lavfi", "-i", "testsrc=duration=1:size=320x240:rate=10"]
    filters = "format=nv12,hwupload_cuda,scale_cuda=256:128,hwdownload,format=nv12"
    ledger = sim.run("ffmpeg", *source, "-vf", filters, "-f", "null", "-", khook=False).ledger
    assert ledger.kernel_count == 20
    assert (ledger.copies["HtoD"].bytes, ledger.copies["DtoH"].bytes) == (
        10 * 320 * 240 * 3 // 2,
        10 * 256 * 128 * 3 // 2,
    )


def test_tinygrad_runs(sim):
    ledger = sim.run("tinygrad_jit.py", khook=False, env={"DEV": "CUDA:PTX", "CACHELEVEL": 0}).ledger
    assert ledger.kernel_count == 12
    assert ledger.graphs.count == 5


@pytest.mark.parametrize(
    ("program", "handles", "launch"),
    [
        ("saxpy", "kernels", "cuLaunchKernel"),
        ("saxpy", "functions", "cuLaunchKernel"),
        ("saxpy_per_thread", "kernels", "cuLaunchKernel_ptsz"),
    ],
)
def test_nvcc_program_runs_what_its_source_says(sim, program, handles, launch):
    ledger = sim.run(program, khook=False, env={"SIMGPU_RUNTIME_HANDLES": handles}).ledger
    assert {name: (total.count, total.in_graph) for name, total in ledger.kernels.items()} == {
        "_Z5saxpyIfEviT_PKS0_PS0_": (10, 0),
        "_Z5scalePff": (10, 10),
    }
    assert {kind: total.bytes for kind, total in ledger.copies.items()} == dict.fromkeys(
        ["HtoD", "DtoH", "memset"], MEBIBYTE
    )
    assert ledger.calls[launch] == 12


def test_training_step_runs_backward_on_another_thread(sim):
    ledger = sim.run("llama_train.py", 1, khook=False).ledger
    assert len({execution.thread for execution in ledger.executions}) == 2
    assert any("multi_tensor_apply" in name for name in ledger.kernels)


def test_compiled_model_launches_inductor_kernels(sim):
    ledger = sim.run(
        "llama_decode.py", "--mode", "compile", "--layers", 1, "--steps", 2, khook=False, timeout=800
    ).ledger
    assert any(name.startswith("triton_") for name in ledger.kernels)


@pytest.mark.parametrize("mode", ["eager", "graph"])
def test_torch_profiler_agrees_with_the_ledger(sim, tmp_path, mode):
    trace = tmp_path / "trace.json"
    arguments = ["kineto", trace, "llama_decode", "--mode", mode, "--batch", 1, 4, "--steps", 3]
    ledger = sim.run("under_profiler.py", *arguments, khook=False).ledger
    events = json.loads(trace.read_text())["traceEvents"]
    kernels = [event for event in events if event.get("cat") == "kernel"]

    assert ledger.graphs.count == (6 if mode == "graph" else 0)
    expected = Counter()
    for name, total in zip(demangled(ledger.kernels), ledger.kernels.values()):
        expected[name] += total.count
    assert Counter(event["name"] for event in kernels) == expected
    # Kineto converts times through the processor's cycle counter.
    assert sum(event["dur"] for event in kernels) * 1000 == pytest.approx(ledger.kernel_total_ns, rel=0.01)
    copied = sum(event["args"]["bytes"] for event in events if event.get("cat") in ("gpu_memcpy", "gpu_memset"))
    assert copied == sum(total.bytes for total in ledger.copies.values())

    launches = {event["args"]["correlation"] for event in events if event.get("cat") in ("cuda_runtime", "cuda_driver")}
    assert {event["args"]["correlation"] for event in kernels} <= launches


def leaves(frame):
    if not frame["children"]:
        yield frame
    for child in frame["children"]:
        yield from leaves(child)


def test_proton_agrees_with_the_ledger(sim, tmp_path):
    profile = tmp_path / "profile.hatchet"
    ledger = sim.run("under_profiler.py", "proton", profile, "triton_add", khook=False).ledger
    found = [
        leaf["metrics"] for leaf in leaves(json.loads(profile.read_text())[0]) if leaf["frame"]["name"] == "add_kernel"
    ]
    assert (ledger.kernels["add_kernel"].count, ledger.kernels["add_kernel"].in_graph) == (13, 10)
    assert sum(metrics["count"] for metrics in found) == 13
    assert sum(metrics["time (ns)"] for metrics in found) == ledger.kernels["add_kernel"].total_ns
