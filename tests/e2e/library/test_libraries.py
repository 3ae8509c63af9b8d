"""Operators from cuBLAS, cuDNN and NCCL, in C programs with no framework above them."""

import sys

import pytest

from tests.support.harness import LIBRARY, PROGRAMS
from tests.support.library_cases import (
    CASES,
    arguments_by_name,
    assert_convolution_with_bias,
    assert_has,
    check_grouped,
    operators,
)


@pytest.mark.parametrize("scenario", CASES)
def test_descriptors(sim, scenario):
    program, check = CASES[scenario]
    check(sim.run(program, scenario))


def test_every_form_of_product(sim):
    found = arguments_by_name(sim.run("blas_calls", "forms"), "cublas")
    plain = found.pop("cublasSgemm")
    assert_has(plain, transa="T", transb="N", m=96, n=32, k=48, lda=50, ldb=52, ldc=100, alpha=0.5, beta=1, algo=None)
    assert_has(plain, A=("float32", [96, 48], [50, 1]), B=("float32", [48, 32], [1, 52]), Ctype="CUDA_R_32F")
    assert_has(plain, mathMode="CUBLAS_DEFAULT_MATH", disallowReducedPrecisionReduction=False)
    assert "batchCount" not in plain

    assert_has(found.pop("cublasDgemmBatched"), batchCount=5, alpha=2, beta=3, B=("float64", [5, 10, 9], None))
    assert_has(found.pop("cublasZgemm"), transa="C", alpha=[1, -2], beta=[0, 0], Atype="CUDA_C_64F")
    assert_has(found.pop("cublasGemmEx"), alpha=-1.5, beta=2**-24, computeType="CUBLAS_COMPUTE_16F", algo=3)
    assert_has(found.pop("cublasSgemv"), trans="T", m=30, n=20, x=("float32", [30], [2]), y=("float32", [20], [3]))
    assert_has(found.pop("cublasSgemvStridedBatched"), batchCount=7, strideA=640, stridex=20, stridey=30)

    strided = found.pop("cublasGemmStridedBatchedEx")
    assert_has(
        strided, batchCount=12, strideA=8192, strideB=4096, strideC=2048, Atype="CUDA_R_16BF", Ctype="CUDA_R_32F"
    )
    assert_has(strided, mathMode="CUBLAS_TF32_TENSOR_OP_MATH", disallowReducedPrecisionReduction=True)
    assert_has(strided, algo="CUBLAS_GEMM_DEFAULT_TENSOR_OP", A=("bfloat16", [12, 64, 128], [8192, 128, 1]))
    assert not found


def test_64_bit_and_grouped_products(sim):
    run = sim.run("blas_calls", "rare_forms", env={"LD_PRELOAD": PROGRAMS / "libno_gpu.so"})
    found = arguments_by_name(run, "cublas")
    assert_has(found["cublasSgemm_64"], m=1 << 33, n=2, k=3, ldc=1 << 33, alpha=1)
    assert_has(found["cublasSgemmGroupedBatched"], group_count=2, group_size=[2, 1], transa_array=["N", "T"])
    assert_has(found["cublasSgemmGroupedBatched"], m_array=[8, 16], n_array=[3, 5], k_array=[32, 64])
    flops = {each["name"]: each["flops"] for each in operators(run, "cublas")}
    assert flops["cublasSgemmGroupedBatched"] == 2 * (2 * 8 * 3 * 32 + 16 * 5 * 64)


def test_a_grouped_layout_has_no_sizes_and_no_reproducer(sim, khook):
    run = sim.run("blas_lt_calls", "grouped", env={"LD_PRELOAD": PROGRAMS / "libno_gpu.so"})
    check_grouped(run)
    refused = khook("repro", "cublasLtMatmul", run.folder, status=None)
    assert "is not known" in refused.stdout + refused.stderr


def test_a_split_product_is_one_row_with_both_kernels(sim, timer):
    run = sim.run("blas_lt_calls", "split_k", env={"KHOOK_TIMER": timer})
    (matmul,) = run.shapes["operators"]
    assert [kernel["count"] for kernel in matmul["kernels"]] == [5, 5]
    assert (matmul["calls"], matmul["flops"]) == (5, 2 * 256 * 8 * 4096)
    assert timer == "events" or matmul["total_ns"] == run.ledger.kernel_total_ns


def test_equal_sizes_with_other_settings_are_other_rows(sim):
    found = operators(sim.run("blas_calls", "same_sizes"), "cublas")
    assert [operator["calls"] for operator in found] == [3] * 5
    rows = [operator["args"] for operator in found]
    assert {(row["lda"], row["transa"], row["beta"], row["A"].get("alignment", 16)) for row in rows} == {
        (64, "N", 0, 16),
        (65, "N", 0, 16),
        (64, "T", 0, 16),
        (64, "N", 1, 16),
        (64, "N", 0, 4),
    }


def test_scalars_on_the_device_are_not_read(sim):
    arguments = arguments_by_name(sim.run("blas_calls", "device_scalars"), "cublas")["cublasSgemm"]
    assert_has(arguments, alpha=None, beta=None, pointerMode="CUBLAS_POINTER_MODE_DEVICE")


def test_refused_calls_fail_as_without_khook(sim):
    run = sim.run("blas_calls", "refused")
    assert run.stdout == sim.run("blas_calls", "refused", khook=False).stdout == "1\n7\n7\n"
    assert not operators(run, "cublas")


def test_functions_found_with_dlsym(sim):
    assert sorted(each["args"]["m"] for each in operators(sim.run("blas_calls", "looked_up"), "cublas")) == [8, 9]


def test_products_keep_their_shapes_in_a_graph(sim):
    found = operators(sim.run("blas_calls", "in_graph"), "cublas")
    assert sorted((each["args"]["k"], each["calls"], each["kernels"][0]["in_graph"]) for each in found) == [
        (16, 4, 4),
        (48, 4, 4),
    ]


def test_shapes_off(sim):
    run = sim.run("blas_calls", "forms", env={"KHOOK_SHAPES": "off"})
    assert not operators(run, "cublas")
    assert run.summary["coverage"]["executions"] == run.ledger.execution_count


@pytest.mark.parametrize("scope", ["local", "global"])
@pytest.mark.parametrize("order", [("12", ""), ("", "12")])
def test_two_major_versions_in_one_process(sim, scope, order):
    plugins = [PROGRAMS / f"libblas_user{version}.so" for version in order]
    run = sim.run("blas_versions", scope, *plugins, env={"SIMGPU_RUNTIME": 0})
    found = {each["args"]["m"]: each for each in operators(run, "cublas")}
    old, new = found[order.index("12") + 1], found[order.index("") + 1]
    assert (old["calls"], old["args"]["mathMode"]) == (2, "CUBLAS_PEDANTIC_MATH")
    assert (new["calls"], new["args"]["mathMode"]) == (2, "CUBLAS_DEFAULT_MATH")
    assert [kernel["name"] for kernel in old["kernels"]] == ["sgemm_of_version_12"]


def test_another_tools_wrapper_is_still_called(sim):
    run = sim.run("blas_lt_calls", "split_k", env={"LD_PRELOAD": PROGRAMS / "libno_gpu.so"})
    assert set(run.ledger.kernels) == {"replaced"}
    CASES["split_k"][1](run)


def test_a_probe_finds_no_library_in_khook(sim):
    names = ["cublasSgemm_v2", "cublasLtMatmul", "cudnnBackendExecute", "ncclAllReduce", "getenv"]
    script = f"import ctypes; print([hasattr(ctypes.CDLL(None), name) for name in {names}])"
    run = sim.run("env", f"LD_PRELOAD={LIBRARY}", sys.executable, "-c", script, khook=False)
    assert run.stdout == "[False, False, False, False, True]\n"


def test_plans_remember_their_graphs(sim):
    found = operators(sim.run("dnn_calls", "graph"), "cudnn")
    (loaded,) = [each for each in found if each["args"] == {"operations": None}]
    advised, chosen = [each for each in found if each is not loaded]
    assert (advised["calls"], chosen["calls"], loaded["calls"]) == (3, 1, 1)
    assert_convolution_with_bias(advised["args"], 4)
    assert_convolution_with_bias(chosen["args"], 5)


def test_collectives(sim):
    run = sim.run("nccl_calls", "collectives")
    place = {"rank": 3, "nranks": 8}
    assert arguments_by_name(run, "nccl") == {
        "ncclAllReduce": {"count": 4096, "datatype": "ncclBfloat16", "bytes": 8192, "op": "ncclSum", **place},
        "ncclReduceScatter": {"count": 512, "datatype": "ncclFloat32", "bytes": 2048, "op": "ncclAvg", **place},
        "ncclReduce": {"count": 7, "datatype": "ncclFloat64", "bytes": 56, "op": "ncclMax", "root": 5, **place},
        "ncclBcast": {"count": 100, "datatype": "ncclUint8", "bytes": 100, "root": 2, **place},
        "ncclSend": {"count": 9, "datatype": "ncclInt64", "bytes": 72, "peer": 4, **place},
        "ncclAllGather": {"count": 64, "datatype": "ncclFloat16", "bytes": 128, **place},
    }
    ranges = [(each["path"], each["total_ns"]) for each in run.summary["ranges"]]
    assert ranges == [(["exchange"], run.ledger.kernel_total_ns)]


def test_groups(sim):
    run = sim.run("nccl_calls", "groups")
    found = arguments_by_name(run, "nccl")
    assert set(found) == {"ncclBcast", "ncclGroupEnd"}
    assert_has(found["ncclBcast"], count=100, root=2, rank=3)
    assert_has(found["ncclGroupEnd"], calls=20, bytes=1280, rank=3, nranks=8)
    first_two = [["ncclSend", 16, "ncclFloat32", 0], ["ncclRecv", 32, "ncclFloat16", 0]]
    assert found["ncclGroupEnd"]["operations"][:2] == first_two
    assert [each["name"] for each in operators(run, "kernel")] == ["inside_the_group"]


def bus_bytes(operator):
    rate = (operator["efficiency"] or {}).get("bus_gbps")
    return rate and round(rate * operator["total_ns"])


def test_the_rate_of_a_group_is_that_of_the_collective_it_amounts_to(sim):
    found = {
        each["args"].get("calls", each["name"]): each for each in operators(sim.run("nccl_calls", "rates"), "nccl")
    }
    all_to_all = gather_into_list = 7 * 4000
    all_reduce = 2 * 4000 * 7 // 8
    assert {key: bus_bytes(each) for key, each in found.items()} == {
        16: all_to_all,
        8: gather_into_list,
        2: 2 * 7 * 4000,
        3: 2 * all_reduce + 4000,
        4: None,
        "ncclAllReduceConfig": all_reduce,
        "ncclPutSignal": 4000,
    }
    assert found[4]["efficiency"] is None, "two communicators may be two GPUs"


def test_a_collective_that_is_done_by_copies_is_communication(sim):
    run = sim.run("nccl_calls", "gathers_of_eight_and_one", env={"LD_PRELOAD": PROGRAMS / "libnccl_copying.so"})
    found = {each["args"]["nranks"]: each for each in operators(run, "nccl")}
    assert {ranks: bus_bytes(each) for ranks, each in found.items()} == {8: 7 * 400_000, 1: None}
    buckets = {each["name"]: each["total_ns"] for each in run.summary["buckets"] if each["total_ns"]}
    assert buckets == {"communication": found[8]["total_ns"], "memcpy_sync": found[1]["total_ns"]}


def test_one_thread_driving_two_devices(sim):
    (reduction,) = operators(sim.run("nccl_calls", "one_thread_two_devices", env={"SIMGPU_DEVICES": 2}), "nccl")
    assert reduction["name"] == "ncclAllReduce"
    assert_has(reduction["args"], count=256, rank=None, nranks=2)
    assert sum(kernel["count"] for kernel in reduction["kernels"]) == 2
