"""ggml, tvm-ffi, XLA and cuFFT, as programs/adapted_calls.c imitates them. tests/frameworks runs the real ones."""

import json
from collections import Counter

import pytest

from tests.support.agreement import assert_agrees, column, warnings
from tests.support.samples import cases_in


@pytest.fixture(scope="module")
def runs(module_sim):
    return {name: module_sim.run("adapted_calls", name) for name in ("ggml", "ffi", "xla", "fft")}


def named(run, name):
    return [op for op in run.shapes["operators"] if op["name"] == name]


def only(run, name, argument=None, shape=None):
    [found] = [op for op in named(run, name) if not argument or op["args"][argument]["shape"] == shape]
    return found


def bare(run):
    return {op["name"]: op["calls"] for op in run.shapes["operators"] if op["source"] == "kernel"}


def tensor(value):
    return value["dtype"], value["shape"], value["stride"]


def rows(khook, run, view, *flags):
    return json.loads(khook("report", run.folder, "--by", view, "--format", "json", *flags).stdout)


@pytest.mark.parametrize("name", ["ggml", "ffi", "xla", "fft"])
def test_counts_and_times_equal_the_ledger(runs, name):
    assert_agrees(runs[name])
    assert runs[name].summary["warnings"] == []


def test_ggml_products_have_one_name_whatever_their_parameters(runs):
    square = only(runs["ggml"], "ggml::mul_mat", "src0", [1024, 1024])
    assert tensor(square["args"]["src0"]) == ("q4_0", [1024, 1024], [1024, 1])
    assert (square["source"], square["calls"], square["total_ns"]) == ("ggml", 6, 6 * 40000)
    assert (square["flops"], square["bytes"]) == (2 * 1024 * 1024, 1024 * 32 * 18 + 2 * 4096)
    assert square["efficiency"]["bound"] == "memory"
    head = only(runs["ggml"], "ggml::mul_mat", "src0", [8192, 1024])
    assert (head["flops"], head["bytes"]) == (2 * 4 * 8192 * 1024, 8192 * 4 * 210 + 4 * 4 * (1024 + 8192))


def test_ggml_counts_a_gate_and_only_the_experts_that_one_token_reads(runs):
    gated = only(runs["ggml"], "ggml::mul_mat", "src0", [3584, 1024])
    assert (gated["flops"], gated["bytes"]) == (4 * 3584 * 1024, 2 * 3584 * 32 * 18 + 4 * (1024 + 3584))
    one = only(runs["ggml"], "ggml::mul_mat_id", "ids", [1, 2])
    assert (one["flops"], one["bytes"]) == (2 * 2 * 512 * 1024, 2 * 512 * 32 * 18 + 4 * (1024 + 2 + 2 * 512))
    assert only(runs["ggml"], "ggml::mul_mat_id", "ids", [3, 2])["efficiency"]["why_not"] == "depends on data"


def test_ggml_fused_nodes_are_one_call_and_a_variant_is_none(runs):
    norm = only(runs["ggml"], "ggml::rms_norm_fused")
    assert {name: value["shape"] for name, value in norm["args"].items()} == {
        "src0": [5, 1024],
        "src1": [1024],
        "out": [5, 1024],
    }
    assert only(runs["ggml"], "ggml::flash_attn_ext")["calls"] == 3


def test_ggml_weights_name_the_modules(runs, khook):
    assert column(rows(khook, runs["ggml"], "module")["rows"], "count") == {
        "blk.*.attn_q": 12,
        "blk.*.ffn_gate + ffn_up": 6,
        "output": 6,
        "blk.*.ffn_up_exps": 12,
        "blk.*.attn_norm": 3,
        "(no module)": 18,
    }


def test_what_ggml_passes_oddly_keeps_raw_arguments_or_an_unknown_type(runs):
    assert bare(runs["ggml"]) == {"scale_f32": 3, "rms_norm_f32": 6}
    forked = only(runs["ggml"], "ggml::mul_mat", "src0", [64, 64])
    assert (forked["args"]["src0"]["dtype"], forked["bytes"]) == (None, None)


def test_another_layout_of_ggml_is_named_and_left_alone(sim):
    run = sim.run("adapted_calls", "ggml", env={"GGML_GROWN": 1})
    assert_agrees(run)
    assert {op["source"] for op in run.shapes["operators"]} == {"kernel"}
    assert "this release of ggml lays its tensors out" in run.stderr
    assert "37% of kernel time is in products of ggml" in warnings(run.summary)


def test_ffi_calls_are_named_after_their_modules_or_their_kernels(runs):
    calls = Counter()
    for op in runs["ffi"].shapes["operators"]:
        calls[op["source"], op["name"], op["total_ns"] // op["calls"]] += op["calls"]
    assert calls == {
        ("tvm_ffi", "flashinfer::rmsnorm", 20000): 6,
        ("tvm_ffi", "flashinfer::single_prefill_with_kv_cache_run", 40000): 3,
        ("tvm_ffi", "sglang::run_rope", 20000): 3,
        ("tvm_ffi", "mine::odd", 20000): 3,
        ("tvm_ffi", "flashinfer::RMSNormKernel", 40000): 3,
        ("tvm_ffi", "cute::scale_rows", 20000): 3,
        ("kernel", "bare_kernel", 20000): 3,
    }


def test_flashinfer_arguments_have_names_only_where_they_fit(runs):
    known, other = sorted(named(runs["ffi"], "flashinfer::rmsnorm"), key=lambda op: "0" in op["args"])
    assert list(known["args"]) == ["out", "input", "weight", "eps", "enable_pdl"]
    assert tensor(known["args"]["input"]) == ("bfloat16", [8, 4096], [4096, 1])
    assert known["bytes"] == 2 * (2 * 8 * 4096 + 4096)
    assert (list(other["args"]), other["bytes"]) == (["0", "1", "2", "3", "4"], None)
    assert only(runs["ffi"], "flashinfer::RMSNormKernel")["bytes"] == 2 * (2 * 8 * 512 + 512)


def test_causal_attention_over_one_sequence_has_its_flops(runs):
    pairs = sum(200 + query + 1 for query in range(100))
    assert only(runs["ffi"], "flashinfer::single_prefill_with_kv_cache_run")["flops"] == 4 * 32 * 128 * pairs


def test_odd_ffi_values_are_unknown(runs):
    assert list(only(runs["ffi"], "sglang::run_rope")["args"].values())[1:] == [[5, 6], "neox", {"unknown": "pointer"}]
    *unread, strange = only(runs["ffi"], "mine::odd")["args"].values()
    assert [value["unknown"] for value in unread] == ["tensor", "tensor", "object", "object", "object"]
    assert tensor(strange) == (None, [5], [1])


def test_another_version_of_tvm_ffi_is_named_and_left_alone(sim):
    run = sim.run("adapted_calls", "ffi", env={"FFI_MINOR": 2})
    assert_agrees(run)
    assert {op["source"] for op in run.shapes["operators"]} == {"kernel"}
    assert "khook reads tvm-ffi 0.1" in run.stderr


def test_an_xla_product_has_its_operands_in_order_and_its_flops(runs):
    dot = only(runs["xla"], "xla::gemm_fusion_dot")
    assert tensor(dot["args"]["0"]) == ("bfloat16", [512, 4, 64], [1, 512 * 64, 512])
    assert [dot["args"][name] for name in ("m", "n", "k", "batch")] == [512, 256, 64, 4]
    assert (dot["calls"], dot["flops"], dot["efficiency"]["precision"]) == (3, 2 * 4 * 512 * 256 * 64, "bf16")


def test_an_xla_fusion_has_bytes_only_if_it_moves_its_operands_whole(runs):
    added = only(runs["xla"], "xla::loop_add_fusion")
    assert ([each["shape"] for each in added["args"]["out"]], added["bytes"]) == ([[8, 128], []], 2 * 2 * 8 * 128)
    assert only(runs["xla"], "xla::loop_slice_fusion")["bytes"] is None


def test_what_is_not_known_hlo_keeps_raw_arguments(runs):
    assert bare(runs["xla"]) == {"not_hlo": 3, "of_another_schema": 3, "outside": 1}
    assert only(runs["xla"], "xla::sort")["args"] == {"out": {"unknown": "shape"}}


def test_jax_scopes_are_the_modules_of_a_librarys_calls_too(runs, khook):
    found = {row["name"]: row["count"] for row in rows(khook, runs["xla"], "module")["rows"]}
    assert found == {"layers_*.mlp": 3, "Dense_1": 3, "outer": 12, "head": 1, "(no module)": 1}
    assert only(runs["xla"], "cublasSgemm")["calls"] == 1


def test_xlas_idle_ranges_are_shown_only_when_asked_for(runs, khook):
    shown, asked = rows(khook, runs["xla"], "range"), rows(khook, runs["xla"], "range", "--filter", ".")
    assert {row["name"] for row in asked["rows"]} - {row["name"] for row in shown["rows"]} == {"TSL:XlaPass"}
    assert "loading" in {row["name"] for row in shown["rows"]}
    assert any("1 of XLA's ranges" in note for note in shown["notes"])


def test_a_transform_has_the_sizes_of_its_newest_plan(runs):
    def facts(op):
        arguments = op["args"]
        sides = [(arguments[side]["dtype"], *arguments[side]["shape"]) for side in ("input", "out")]
        return op["name"], *sides, arguments["direction"], op["calls"], op["flops"]

    assert sorted(map(facts, runs["fft"].shapes["operators"])) == [
        ("cufftExecC2C", ("complex64", 16, 1024), ("complex64", 16, 1024), "CUFFT_FORWARD", 1, 5 * 16 * 1024 * 10),
        ("cufftExecC2C", ("complex64", 16, 1024), ("complex64", 16, 1024), "CUFFT_INVERSE", 1, 5 * 16 * 1024 * 10),
        ("cufftExecR2C", ("float32", 1, 64, 256), ("complex64", 1, 64, 129), "CUFFT_FORWARD", 1, 2.5 * 16384 * 14),
        ("cufftExecZ2D", ("complex128", 1, 4, 8, 9), ("float64", 1, 4, 8, 16), "CUFFT_INVERSE", 1, 2.5 * 512 * 9),
        ("cufftXtExec", ("float16", 3, 512), ("complex32", 3, 257), "CUFFT_FORWARD", 1, 2.5 * 3 * 512 * 9),
    ]


def test_only_an_exported_function_with_known_arguments_has_a_reproducer(runs, khook):
    def repro(op, status=0):
        return khook("repro", op["id"], "--from", runs["ffi"].folder, status=status)

    known = next(op for op in named(runs["ffi"], "flashinfer::rmsnorm") if "out" in op["args"])
    [case] = cases_in(repro(known).stdout)
    assert (case["file"], case["name"]) == ("/cache/flashinfer/norm/norm.so", "rmsnorm")
    assert [getattr(value, "shape", value) for value in case["arguments"].values()] == [
        [8, 4096],
        [8, 4096],
        [4096],
        1e-6,
        False,
    ]
    assert "no file exports" in repro(only(runs["ffi"], "flashinfer::RMSNormKernel"), 1).stderr
    assert "its argument 3 could not be recorded" in repro(only(runs["ffi"], "sglang::run_rope"), 1).stderr
