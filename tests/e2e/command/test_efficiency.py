"""Cost, peaks and efficiency of operators in traces. tests/clients/test_flop_counter.py checks the FLOP formulas."""

import csv
import re
import struct

import pytest

from tests.support.recordings import KERNEL, Recording, tensor
from tests.support.traces import Trace, strict_json

BF16 = "c10::BFloat16"
SQUARE = [[4096, 4096], [4096, 4096]]


@pytest.fixture
def entry(khook, tmp_path):
    """The entry of shapes.json for one operator that runs twice, in two kernels of half the time each."""

    def of(name, dims, types=None, *flags, us=1000, device=None, kernel="xq17", values=None, **details):
        trace = Trace()
        if device:
            trace.header["deviceProperties"][0]["name"] = device
        if values:
            details["Concrete Inputs"] = values
        for at in (1000, 100_000):
            trace.operator(name, at, 20, dims, types, **details)
            trace.launch(kernel, at + 2, at + 10, us / 2)
            trace.launch("finish", at + 8, at + 10 + us, us / 2)
        path = trace.save(tmp_path / "trace.json")
        [found] = strict_json(khook("export", "shapes", path, *flags).stdout)["operators"]
        return found

    return of


def test_a_compute_bound_gemm(entry):
    found = entry("aten::mm", SQUARE, us=200)
    assert (found["calls"], found["flops"], found["bytes"]) == (2, 2 * 4096**3, 6 * 4096**2)
    assert found["outputs"] == [{"shape": [4096, 4096], "dtype": "bfloat16"}]
    tflops = 2 * 4096**3 / 200e6
    efficiency = found["efficiency"]
    assert (efficiency["bound"], efficiency["peak_tflops"], efficiency["precision"]) == ("compute", 989, "bf16")
    assert (efficiency["tflops"], efficiency["share"]) == pytest.approx((tflops, tflops / 989))
    assert efficiency["saving_ns"] == pytest.approx(400_000 * (1 - tflops / 989), abs=1)


def test_a_memory_bound_gemm(entry):
    found = entry("aten::mm", [[32, 4096], [4096, 14336]], us=52)
    assert (found["flops"], found["bytes"], found["efficiency"]["bound"]) == (3758096384, 118620160, "memory")
    assert found["efficiency"]["share"] == pytest.approx(118620160 / 52_000 / 3350)


def test_fp32_is_set_against_the_units_that_ran_it(entry):
    for kernel, peak in [("sgemm_ffma", 67), ("cutlass_80_tensorop_s1688gemm", 494.5), ("gemm_f32f32_tf32f32", 494.5)]:
        assert entry("aten::mm", SQUARE, ["float"] * 2, us=5000, kernel=kernel)["efficiency"]["peak_tflops"] == peak


@pytest.mark.parametrize(
    ("name", "dims", "types", "values", "size", "output"),
    [
        ("aten::add", [[8, 100], [100], []], [BF16, "float", "Scalar"], None, 1600 + 400 + 3200, ([8, 100], "float32")),
        ("aten::mul_", [[8, 100], []], [BF16, "double"], None, 3200, ([8, 100], "bfloat16")),
        ("aten::mul", [[8, 1], [1, 100]], [BF16, "c10::Half"], None, 216 + 3200, ([8, 100], "float32")),
        ("aten::gt", [[800], []], ["float", "Scalar"], None, 4000, ([800], "bool")),
        ("aten::div", [[800], [800]], ["int", "int"], None, 9600, ([800], "float32")),
        ("aten::copy_", [[800], [800], []], ["float", BF16, "Scalar"], None, 4800, ([800], "float32")),
        ("aten::addmm", [[8], [4, 2], [2, 8], [], []], [BF16] * 3 + ["Scalar"] * 2, None, 128, ([4, 8], "bfloat16")),
        ("aten::native_layer_norm", [[8, 100], [], [100], [100]], [BF16, "", BF16, BF16], None, 3600, None),
        ("aten::sum", [[8, 100], []], ["float", ""], None, 3200, None),
        ("aten::cat", [[[2, 3], [4, 3]], []], ["TensorList", "Scalar"], ["", "0"], None, None),
        ("mine::add", [[800], [800]], None, None, None, None),
        ("aten::mm", [[2**40, 2**40], [2**40, 2**40]], None, None, None, ([2**40, 2**40], "bfloat16")),
    ],
)
def test_bytes_and_outputs(entry, name, dims, types, values, size, output):
    found = entry(name, dims, types, values=values)
    assert found["bytes"] == size
    assert found["outputs"] == (output and [{"shape": output[0], "dtype": output[1]}])


def test_a_broadcast_input_is_read_once(entry):
    assert entry("aten::neg", [[8, 100]], **{"Input Strides": [[0, 1]]})["bytes"] == 200 + 1600


@pytest.mark.parametrize(
    ("device", "tflops", "gbps"),
    [
        ("NVIDIA H20", 148, 4000),
        ("NVIDIA H200", 989, 4800),
        ("NVIDIA H100 NVL", 835.5, 3900),
        ("NVIDIA L4", 121, 300),
        ("NVIDIA L40S", 362, 864),
        ("NVIDIA A10", 125, 600),
        ("NVIDIA A100-SXM4-80GB", 312, 2039),
        ("NVIDIA GeForce RTX 4090", 165.2, 1008),
        ("NVIDIA A10G", 70, 600),
        ("NVIDIA L40", 181, 864),
        ("NVIDIA B200", 2250, 7700),
        ("NVIDIA GB300", 2500, 8000),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", 438.9, 1792),
        ("NVIDIA A100-SXM4-80GB MIG 1g.10gb", None, None),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", None, None),
    ],
)
def test_peaks_are_dense_and_for_the_exact_model(entry, device, tflops, gbps):
    efficiency = entry("aten::mm", SQUARE, us=2000, device=device)["efficiency"]
    assert (efficiency["peak_tflops"], efficiency["peak_gbps"]) == (tflops, gbps)
    assert (efficiency["share"] is None) == (tflops is None)
    assert efficiency["tflops"] == pytest.approx(2 * 4096**3 / 2e9)


def test_peaks_agree_with_the_collected_data_sheets(entry, shared_data):
    names = {"V100 SXM2": "Tesla V100-SXM2-32GB", "V100 PCIe": "Tesla V100-PCIE-16GB", "H200 SXM": "NVIDIA H200"}
    names |= {"V100S PCIe": "Tesla V100S-PCIE-32GB", "H100 SXM": "NVIDIA H100 80GB HBM3", "B200 SXM": "NVIDIA B200"}
    with open(shared_data / "gpu_peaks.tsv") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            name = names.get(row["gpu"], row["gpu"].replace(" ", "-") if "A100" in row["gpu"] else row["gpu"])
            efficiency = entry("aten::mm", SQUARE, ["c10::Half"] * 2, device=name)["efficiency"]
            assert efficiency["peak_tflops"] == float(row["fp16_tflops"] or row["bf16_tflops"]), name
            gbps = {"NVIDIA B200": 7700}.get(name, row["mem_gb_s"])  # the collection has the GB200's
            assert not gbps or efficiency["peak_gbps"] == float(gbps), name


@pytest.mark.parametrize(("name", "gbps"), [("NVIDIA Future", 3352), ("NVIDIA H100 80GB HBM3 MIG 1g.10gb", None)])
def test_a_gpu_that_is_not_listed_has_the_bandwidth_that_its_driver_gives(sim, name, gbps):
    [found] = sim.run("blas_lt_calls", "split_k", env={"SIMGPU_NAME": name}).shapes["operators"]
    assert (found["efficiency"]["peak_gbps"], found["efficiency"]["peak_tflops"]) == (gbps, None)


FP4, FP8 = "c10::Float4_e2m1fn_x2", "c10::Float8_e4m3fn"


def test_scaled_products_count_pairs_and_scales(entry):
    dims = [[128, 256], [256, 64], [128, 32], [64, 32], [], [], []]
    found = entry("aten::_scaled_mm", dims, [FP4, FP4, FP8, FP8, "", "", "Scalar"], values=[""] * 6 + ["15"])
    assert (found["flops"], found["bytes"]) == (2 * 128 * 64 * 512, (128 + 64) * (256 + 32) + 128 * 64 * 2)


@pytest.mark.parametrize(("beta", "addend"), [("0", 0), ("1", 32 * 4)])
def test_the_type_of_a_result_is_not_taken_for_beta(entry, beta, addend):
    dims, types = [[4, 8], [4, 2], [2, 8], [], [], []], ["float", BF16, BF16] + ["Scalar"] * 3
    found = entry("aten::addmm", dims, types, values=["", "", "", "6", beta, "1"])
    assert found["bytes"] == (8 + 16) * 2 + 32 * 4 + addend


@pytest.mark.parametrize(("window", "pairs"), [("", 100 * 100), ("16", None)])
def test_quantised_attention_has_its_window_after_its_scales(entry, window, pairs):
    dims, types = [[2, 100, 4, 64]] * 3 + [[]] * 7 + [[2, 4]] * 3 + [[]] * 2, [FP8] * 3 + [""] * 2 + ["Scalar"] * 5
    types += ["float"] * 3 + ["", "Scalar" if window else ""]
    values = [""] * 5 + ["100", "100", "0.", "False", "False"] + [""] * 4 + [window]
    assert entry("aten::_flash_attention_forward", dims, types, values=values)["flops"] == (
        pairs and 4 * 8 * 64 * pairs
    )


@pytest.mark.parametrize(("besides", "flops"), [(None, 2 * 64**3), ("the same product", None), ("a kernel", None)])
def test_an_operator_with_no_rule_costs_what_its_one_product_does(khook, tmp_path, besides, flops):
    made = Recording()
    op, square = made.operator("mine::linear", {"x": tensor(64, 64)}), tensor(64, 64)
    sizes = {"m": 64, "n": 64, "k": 64, "A": square, "B": square, "C": square}
    product = made.operator("cublasGemmEx", sizes, source="cublas")
    kernel = made.define(KERNEL, struct.pack("<3I", made.string("product"), 32, 0))
    made.site("kernel", kernel, 3, 9000, op=op, library=product)
    if besides == "the same product":
        made.site("kernel", kernel, 3, 9000, op=op, library=product, flags=0)
    if besides == "a kernel":
        made.kernel("activation", 3, 1000, op=op, flags=0)
    [found] = strict_json(khook("export", "shapes", made.write(tmp_path / "a.khook")).stdout)["operators"]
    assert found["flops"] == flops


def test_given_peaks_are_used_and_printed(entry, khook):
    entry("aten::mm", SQUARE, device="Mystery")
    assert "no peaks are known for Mystery" in khook("report", "trace.json").stdout
    printed = khook("report", "trace.json", "--peak-tflops", "274.88", "--peak-gbps", "1000").stdout
    assert "50% of compute peak" in printed and "1000 GB/s (given); 274.88 TFLOP/s (given)" in printed


def test_no_share_above_the_peak(entry):
    efficiency = entry("aten::neg", [[4_000_000]], us=2)["efficiency"]
    assert (efficiency["gbps"], efficiency["share"], efficiency["why_not"]) == (8000, None, "in cache")


def test_the_cache_explains_only_what_it_can_hold(entry, khook, tmp_path):
    assert entry("aten::fill_", [[4 << 30]], us=1000)["efficiency"]["why_not"] == "above peak"
    made = Recording()
    for megabytes in (40, 200, 8192):
        op = made.operator("aten::fill_", {"self": tensor(megabytes << 19, dtype="bfloat16"), "value": 0})
        made.kernel("fill", 3, 50 * megabytes, op=op)
    found = strict_json(khook("export", "shapes", made.write(tmp_path / "a.khook")).stdout)["operators"]
    reasons = {row["bytes"] >> 20: row["efficiency"]["why_not"] for row in found}
    assert reasons == {40: "in cache", 200: "above peak", 8192: "above peak"}


@pytest.mark.parametrize(
    ("name", "dims", "types"),
    [
        ("aten::_flash_attention_forward", [[4096, 32, 128]] * 3 + [[9], [9]], [BF16] * 3 + ["int"] * 2),
        ("_vllm_fa3_C::fwd", [[32, 32, 128], [9000, 16, 8, 128]], None),
        ("vllm::moe_forward", [[888, 3072]], None),
    ],
)
def test_no_invented_tflops(entry, name, dims, types):
    found = entry(name, dims, types)
    assert (found["flops"], found["efficiency"]["tflops"], found["efficiency"]["share"]) == (None, None, None)
    assert found["efficiency"]["why_not"] == "depends on data"


@pytest.mark.parametrize(("causal", "pairs"), [("False", 100 * 100), ("True", 5050), ("", None)])
def test_only_unmasked_attention_counts(entry, causal, pairs):
    dims, types = [[2, 100, 4, 64]] * 3 + [[]] * 6, [BF16] * 3 + [""] * 2 + ["Scalar"] * 4
    found = entry("aten::_flash_attention_forward", dims, types, values=[""] * 5 + ["100", "100", "0.", causal])
    assert found["flops"] == (pairs and 4 * 2 * 4 * 64 * pairs)


@pytest.mark.parametrize(("name", "out", "gbps"), [("allreduce", 1, 4 * 1.75), ("_allgather_base", 8, 32 * 0.875)])
def test_bus_bandwidth(entry, name, out, gbps):
    notes = {"Collective name": name, "In msg nelems": 10**6, "Out msg nelems": out * 10**6, "Group size": 8}
    efficiency = entry("record_param_comms", [[10**6]], ["float"], dtype="Float", **notes)["efficiency"]
    assert (efficiency["bus_gbps"], efficiency["share"]) == (gbps, None)


def test_a_few_slow_runs_do_not_spoil_the_share(khook, tmp_path):
    trace = Trace()
    for index, us in enumerate([170] * 9 + [2000]):
        trace.operator("aten::mm", 5000 * index + 1, 20, SQUARE)
        trace.launch("xq17", 5000 * index + 2, 5000 * index + 10, us)
    [found] = strict_json(khook("export", "shapes", trace.save(tmp_path / "trace.json")).stdout)["operators"]
    assert found["efficiency"]["share"] == pytest.approx(2 * 4096**3 / 170e6 / 989, rel=0.04)


@pytest.mark.parametrize(("name", "gbps"), [("aten::copy_", 200), ("c10d::_allgather_base_", None)])
def test_a_collective_done_as_a_copy_has_no_rate(khook, tmp_path, name, gbps):
    trace = Trace()
    trace.operator(name, 1, 20, [[500_000], [500_000]])
    trace.work("Memcpy DtoD (Device -> Device)", 10, 10, trace.call("cudaMemcpyAsync", 2), "gpu_memcpy", bytes=10**6)
    [found] = strict_json(khook("export", "shapes", trace.save(tmp_path / "trace.json")).stdout)["operators"]
    assert (found["efficiency"] or {}).get("gbps") == gbps


def test_real_traces_are_within_their_peaks(khook, shared_data):
    for name in ("h100_qwen_0.5b_infer", "b200_vllm_eager"):
        operators = strict_json(khook("export", "shapes", shared_data / f"traces/{name}.json.gz").stdout)["operators"]
        shares = [entry["efficiency"]["share"] for entry in operators if entry["name"] in ("aten::mm", "aten::addmm")]
        assert shares and all(0.05 < share < 0.9 for share in shares)


def test_attention_whose_lengths_change_between_replays_shows_its_spread(khook, tmp_path):
    made = Recording()
    graph, op = made.graph(1), made.operator("_vllm_fa3_C::fwd", {"q": tensor(32, 32, 128), "max_seqlen_k": 8192})
    made.kernel("attend", 90, 40_000, op=op, graph=graph)
    made.kernel("attend", 10, 400_000, op=op, graph=graph)
    shown = khook("show", "_vllm_fa3_C::fwd", made.write(tmp_path / "a.khook")).stdout
    spread = re.search(r"p50 ([\d.]+) us, p99 ([\d.]+) us", shown)
    assert [float(us) for us in spread.groups()] == pytest.approx([40, 400], rel=0.05)
    assert "depends on data" in shown
    assert "FLOP" not in shown
