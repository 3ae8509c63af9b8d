"""The hooks and adapters against NVIDIA's newest headers. `make test-newest-headers` fetches those and runs this.

A failure means that NVIDIA has added something. Support it, or list it here with the reason why it needs nothing.
"""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.harness import LIBRARY, PROGRAMS, ROOT
from tests.support.library_cases import CASES, check_grouped

# Calls that run work, or that capture, build or change a graph.
MATTERS = re.compile(
    r"Launch|cpy|Cpy|Copy|Memset|Decompress|(Begin|End)\w*[cC]apture|^cuGraph(?!ics)(Add|Instantiate|.*Set|.*Update)"
)
NOT_HOOKED = {
    "runs on the host": "cuLaunchHostFunc cuGraphAddHostNode cuGraphHostNodeSetParams cuGraphExecHostNodeSetParams",
    "moves no data": "cuStreamCopyAttributes cuGraphKernelNodeCopyAttributes cuGraphKernelNodeSetAttribute",
    "a question": r"cuGraph\w+GetParams",
    "no work": r"cuGraph\w*(Dependencies|Empty|Event|ExternalSemaphores|MemAlloc|MemFree|BatchMemOp)\w*",
    "what is captured runs once, as it is counted": "cuStreamBeginCaptureToCig cuStreamEndCaptureToCig",
    "docs/concepts/limits.md says so": "cuFabricCpyBatchAsync cuMemBatchDecompressAsync",
}
# The first version with 64-bit sizes. Nothing can use the forms that it replaced.
WIDE_SIZES = 3020


@pytest.fixture(scope="module")
def wheels():
    (folder,) = Path(os.environ["NEWEST_NVIDIA"]).glob("lib/*/site-packages/nvidia")
    return folder


def header(wheels, name):
    (path,) = wheels.glob(f"*/include/{name}")
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(errors="replace"), flags=re.DOTALL)


def compile_library(wheels, *flags, sources="preload/*.c"):
    includes = [word for folder in wheels.glob("*/include") for word in ("-isystem", folder)]
    command = ["cc", "-std=gnu11", "-D_GNU_SOURCE", "-I.", *includes, *flags, *sorted(ROOT.glob(sources))]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("sources", ["preload/**/*.c", "collector/**/*.c"])
def test_every_type_agrees(wheels, sources):
    compile_library(wheels, "-fsyntax-only", "-Wall", sources=sources)


def test_every_form_of_a_launch_copy_or_capture_is_hooked(wheels):
    tables = re.findall(r'\{"(cu[^_"]+)\w*", \(void \*\)wrapper_\w+, (\d+),', compile_library(wheels, "-E", "-P"))
    hooked = {(name, int(version)) for name, version in tables}
    forms = {
        (name, int(version))
        for name, version in re.findall(r"PFN_(cu[^_]+)_v(\d+)\)", header(wheels, "cudaTypedefs.h"))
    }
    assert ("cuLaunchKernel", 4000) in hooked & forms

    hooked_names = {name for name, _ in hooked}
    excused = re.compile("|".join(" ".join(NOT_HOOKED.values()).split()))
    wanted = {form for form in forms if form[0] in hooked_names or MATTERS.search(form[0])}
    replaced = {(name, version) for name, version in forms if version < WIDE_SIZES and (name, WIDE_SIZES) in forms}
    assert sorted(form for form in wanted - hooked - replaced if not excused.fullmatch(form[0])) == []


def test_every_nccl_call_that_moves_data_is_wrapped(wheels):
    declared = re.findall(r"\bncclResult_t\s+(nccl\w+)\(([^)]*)\)", header(wheels, "nccl.h"))
    moving = {name for name, parameters in declared if "cudaStream_t" in parameters and "ncclDataType_t" in parameters}
    exported = subprocess.check_output(["nm", "-D", "--defined-only", LIBRARY], text=True)
    assert "ncclAllReduce" in moving
    assert moving - set(re.findall(r"(nccl\w+)@", exported)) == set()


@pytest.mark.parametrize(
    ("name", "pattern", "source", "excused"),
    [
        ("library_types.h", r"CUDA_R_\d+B?F\w*", "preload/libraries/blas.c", "UE4M3"),
        ("cublasLt.h", r"CUBLASLT_MATMUL_MATRIX_SCALE_\w+", "preload/libraries/cublaslt.c", "RESERVED"),
        ("cublasLt.h", r"CUBLASLT_BATCH_MODE_\w+", "preload/libraries/cublaslt.c", "STRIDED"),
        ("cublas_api.h", r"CUBLAS_COMPUTE_\w+", "preload/libraries/blas.c", "$^"),
        ("cudnn_graph.h", r"CUDNN_DATA_\w+", "preload/libraries/dnn_convolution.c", r"x\d|FAST_FLOAT"),
        ("cuda.h", r"CU_GRAPH_NODE_TYPE_\w*(?:KERNEL|CPY|MEMSET)\w*", "collector/launch/graph_nodes.c", "$^"),
    ],
)
def test_every_constant_is_known(wheels, name, pattern, source, excused):
    constants = set(re.findall(rf"\b({pattern})\s*=", header(wheels, name)))
    known = set(re.findall(r"\w+", (ROOT / source).read_text()))
    assert constants & known
    assert {constant for constant in constants - known if not re.search(excused, constant)} == set()


@pytest.mark.parametrize("scenario", [*CASES, "grouped"])
def test_the_newest_libraries_descriptors(sim, wheels, scenario):
    program, check = CASES.get(scenario, ("blas_lt_calls", check_grouped))
    name = {"blas_lt_calls": "libcublasLt.so.13", "dnn_calls": "libcudnn.so.9"}[program]
    (real,) = wheels.glob(f"*/lib/{name}")
    check(sim.run(program, scenario, env={"SIMGPU_RUNTIME": 0, "LD_PRELOAD": f"{PROGRAMS / 'libno_gpu.so'} {real}"}))
