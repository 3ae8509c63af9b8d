"""NVIDIA's own driver library and runtime, which resolve their entry points even where there is no GPU."""

import csv
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harness import LIBRARY, PROGRAMS, clean_environment

FLAGS = {"default": 0, "legacy": 1, "per_thread": 2}
RUNTIME = """
import ctypes, sys
runtime, count = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
runtime.cudaGetErrorString.restype = ctypes.c_char_p
status = runtime.cudaGetDeviceCount(ctypes.byref(count))
print(runtime.cudaGetErrorString(status), runtime.cudaDeviceSynchronize(), file=sys.stderr)
sys.exit(status)
"""
SWEEP = """
import ctypes, sys
look_up, answer = ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2, ctypes.c_void_p()
for line in sys.stdin:
    name, version, flags = line.split()
    look_up(name.encode(), ctypes.byref(answer), int(version), ctypes.c_uint64(int(flags)), None)
"""


def symbols(*arguments):
    lines = subprocess.check_output(["nm", "--defined-only", *arguments], text=True).splitlines()
    return [(int(line.split()[0], 16), line.split()[2]) for line in lines]


@pytest.fixture
def look_ups(real_driver, tmp_path):
    """Runs a script, and gives its result and each request with the name of the function that answered it."""
    names = {"libcuda": dict(symbols("-D", real_driver / "libcuda.so.1")), "libkhook": dict(symbols(LIBRARY))}

    def run(script, *arguments, khook, text=None):
        preloads = f"{PROGRAMS / 'liblook_up_spy.so'} {LIBRARY if khook else ''}"
        env = clean_environment({"LD_PRELOAD": preloads, "LD_LIBRARY_PATH": real_driver, "CUDA_VISIBLE_DEVICES": ""})
        command = [sys.executable, "-c", script, *arguments]
        result = subprocess.run(command, env=env, cwd=tmp_path, input=text, capture_output=True, text=True, timeout=300)
        answers = []
        for line in result.stdout.splitlines():
            _, name, version, flags, status, file, offset = line.split("\t")
            answer = None if file == "none" else names[Path(file).name.split(".")[0]][int(offset)]
            answers.append(((name, int(version), int(flags), int(status)), answer))
        return result, answers

    return run


def with_wrappers(answers):
    hooked = {name.removesuffix("@KHOOK") for _, name in symbols("-D", LIBRARY) if name.endswith("@KHOOK")}
    return [(request, f"wrapper_{answer}" if answer in hooked else answer) for request, answer in answers]


def test_runtime_gets_the_wrappers_and_fails_as_it_does_without_khook(look_ups, torch_python, tmp_path):
    runtime = next(torch_python.parent.parent.glob("lib/*/site-packages/nvidia/cu13/lib/libcudart.so.13"))
    (bare, expected), (profiled, answers) = (look_ups(RUNTIME, runtime, khook=khook) for khook in (False, True))
    assert len(expected) > 400
    assert answers == with_wrappers(expected)
    assert {"wrapper_cuLaunchKernel", "wrapper_cuLaunchKernelEx_ptsz"} <= {answer for _, answer in answers}
    assert bare.returncode != 0
    assert (profiled.returncode, profiled.stderr) == (bare.returncode, bare.stderr)
    assert list(tmp_path.iterdir()) == []


def test_every_name_version_and_flag_gets_the_wrapper_of_its_own_abi(look_ups, shared_data):
    with open(shared_data / "proc_address.tsv") as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["driver"] == "595"]
    expected = [
        ((row["base_name"], int(row[end]), FLAGS[row["flags"]], 0), row["exported_symbol"])
        for row in rows
        for end in ("min_cudaVersion", "max_cudaVersion")
    ]
    requests = "".join(f"{name} {version} {flags}\n" for (name, version, flags, _), _ in expected)
    _, answers = look_ups(SWEEP, khook=True, text=requests)
    assert answers == with_wrappers(expected)

    work = ("cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset")
    missed = {answer for request, answer in answers if request[1] >= 4000 and answer.startswith(work)}
    assert {name.split("_")[0] for name in missed} == {"cuLaunchHostFunc"}, "which is no work for the GPU"
