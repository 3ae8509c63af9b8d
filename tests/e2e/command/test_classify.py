"""khook classify, and users' own rules."""

import re
from collections import defaultdict

import pytest

from tests.support.harness import ROOT
from tests.support.traces import model_trace

# Kernels of public projects. Many hold a word that points to another bucket.
NAMES = {
    "attention": [
        "void cutlass::device_kernel<flash::FlashAttnBwdPostprocessConvertdQ<cute::tuple<int>>>(Params)",
        "cudnn_generated_fort_native_sdpa_sm90_flash_fprop_wgmma_f16",
        "vllm::paged_attention_v2_reduce_kernel",
        "soft_max_f32",
        "triton_per_fused__softmax_add_3",
        "aten::scaled_dot_product_attention",
    ],
    "gemm_linear": [
        "nvjet_tst_128x8_64x12_4x1_v_bz_TNT",
        "std::enable_if<!(false), void>::type internal::gemvx::kernel<int, cublasGemvParams<float>>(int)",
        "void reduce_1Block_kernel<float, 128, cublasGemvTensorStridedBatched<float>>(float*)",
        "_ZN7cutlass13device_kernelINS_4gemm6kernel13GemmUnive",
        "dequantize_mul_mat_vec",
        "splitKreduce_kernel",
        "Eigen::EigenContractionKernel",
        "moe_vec_q",
        "Cijk_Alik_Bljk_BBS_BH_Bias_MT64x32x256_LN0",
        "_gate_up_lora_b_kernel",
        "triton_tem_fused_addmm_relu_0",
        "cublasLtMatmul",
        "aten::mm",
    ],
    "conv": [
        "volta_fp16_s884cudnn_fp16_256x128_relu",
        "sm90_xmma_fprop_implicit_gemm_bf16",
        "aten::conv2d",
        "igemm_fwd_gtcx2_nhwc_bf16",
    ],
    "norm": [
        "_gemma_rmsnorm_kernel",
        "std::enable_if<T2>(int)0&&vllm::_typeConvert<T1>::exists, void>::type vllm::fused_add_rms_norm_kernel<T>()",
        "triton_red_fused_add_native_layer_norm_1",
        "cudnnBatchNormalizationForwardTraining",
    ],
    "elementwise_reduce": [
        "triton_poi_fused_all_reduce_embedding_mul_0",
        "kernel_cutlass_kernel_flashinferquantizationkernelsQuantizeLinearKernel",
        "vllm::rotary_embedding_kernel",
        "fbgemm_gpu::_float_to_fused8bit_convert_kernel",
        "multi_tensor_apply_kernel<L2NormFunctor<float>>",
        "aten::max_pool2d_with_indices",
        "onnxruntime::cuda::_SplitKernel",
        "split_kernel",
        "rope_norm",
        "ScaledSiLUKernel",
        "LeakyReLUKernel",
        "_ComputeSliceOffsetsKernel",
        "cvt_fp16_to_fp4_expert",
        "grouped_swizzle_row_scaling_uniform_shape_kernel",
        "tensor_kernel_scan_outer_dim_with_indices",
        "_bfloat16_to_float_cuda_kernel",
    ],
    "communication": [
        "cross_device_reduce_1stage",
        "multimem_all_reduce_kernel",
        "ncclDevKernel_Generic",
        "ncclKernel_AllReduce",
        "deep_ep::intranode::combine",
        "allreduce_rmsnorm_fusion_kernel",
    ],
    "memcpy_sync": ["Memcpy HtoD (Pinned -> Device)", "memset32", "cudaMemcpyAsync", "cudaStreamSynchronize"],
    "other": [
        "trsm_ln_kernel",
        "reshape_and_cache_flash_kernel",
        "topkGatingSoftmax",
        "index_elementwise_kernel",
        "xq17",
        "核函数",
    ],
}


def classify(khook, lines, *flags, **options):
    printed = khook("classify", *flags, input="".join(f"{line}\n" for line in lines), **options).stdout
    return [row.split("\t") for row in printed.splitlines()]


@pytest.mark.parametrize("bucket", NAMES)
def test_built_in_rules(khook, bucket):
    assert classify(khook, NAMES[bucket]) == [[bucket, name] for name in NAMES[bucket]]


def test_the_model_labelled_names(khook, shared_data):
    rows = [line.split("\t") for line in (shared_data / "kernel_names.tsv").read_text().splitlines()[1:]]
    right = defaultdict(list)
    for row, answer in zip(rows, classify(khook, [row[0] for row in rows]), strict=True):
        right[row[1]].append(answer[0] == row[1])
    assert sum(map(sum, right.values())) >= 0.97 * len(rows)
    assert min(sum(answers) / len(answers) for answers in right.values()) >= 0.9


@pytest.mark.parametrize(
    ("line", "bucket", "reason"),
    [
        ("xq17\tcublasLtMatmul", "gemm_linear", '"^cublas+matmul" in the operator'),
        ("fft2d_r2c_32x32\taten::cudnn_convolution", "conv", '"^cudnn+convolution" in the operator'),
        ("unrolled_elementwise_kernel\taten::addmm", "elementwise_reduce", '"elementwise*" in the kernel name'),
        ("rope_kernel\tvllm::unified_attention", "elementwise_reduce", '"rope" in the kernel name'),
        ("_fwd_kernel\tvllm::unified_attention", "attention", '"*attention*" in the operator'),
        ("run<MyGemm>(int)", "gemm_linear", '"*gemm*" in the template arguments'),
        ("xq17", "other", "no rule matched"),
    ],
)
def test_what_decides(khook, line, bucket, reason):
    [row] = classify(khook, [line], "--explain")
    assert (row[0], row[3]) == (bucket, reason)


def test_finer_kinds_are_documented(khook):
    kinds = {"fused_moe_kernel": "moe", "per_token_quant": "quantize", "fused_adam": "optimizer", "top_p": "sampling"}
    assert {row[1]: row[2] for row in classify(khook, kinds, "--explain")} == kinds
    in_rules = set(re.findall(r'\{[A-Z]+, "(\w+)",', (ROOT / "report/analyze/rules.c").read_text()))
    assert (
        set(kinds.values()) < in_rules <= set(re.findall(r"`(\w+)`", (ROOT / "docs/concepts/buckets.md").read_text()))
    )


def test_names_as_editors_save_them(khook):
    printed = khook("classify", input=b"\xef\xbb\xbfsgemm\r\n\r\n  aten::mm \r\nbad\xff\x1b[2J", text=False).stdout
    assert printed == b"gemm_linear\tsgemm\ngemm_linear\t  aten::mm \nother\tbad\\xff\\x1b[2J\n"
    assert "not UTF-8" in khook("classify", input="sgemm\n".encode("utf-16"), text=False, status=1).stderr.decode()


RULES = "# ours, für uns\n\ncommunication/ring  ^my_exchange\\(\nmoe\top:moe_forward\nMoE  router\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", " \r\n", "\r"])
def test_users_rules_come_first(khook, tmp_path, encoding, newline):
    (tmp_path / "my rules").write_bytes(RULES.replace("\n", newline).encode(encoding))
    lines = ["_Z11my_exchangePf", "sgemm\tvllm::moe_forward", "Router_gemm", "sgemm"]
    rows = classify(khook, lines, "--explain", "--rules", "my rules")
    assert [row[0] for row in rows] == ["communication", "moe", "moe", "gemm_linear"]
    assert rows[0][2:] == ["ring", '"^my_exchange\\(" at my rules:3']


@pytest.mark.parametrize(
    "rule", ["my_ring   # my kernel", r"my_ring_\d+", r"ring_[\d]{1,3}$", '"my_ring"', "= my_ring", "op:'exchange'"]
)
def test_rules_as_people_type_them(khook, tmp_path, rule):
    (tmp_path / "rules").write_text(f"mine  {rule}\n")
    rows = classify(khook, ["my_ring_3\texchange", "my_rung_d"], "--rules", "rules")
    assert [row[0] for row in rows] == ["mine", "other"]


def test_a_report_says_when_no_rule_matches(khook, tmp_path):
    trace = model_trace().save(tmp_path / "t.json")
    for rule, warns in ("mine absent", True), ("mine nvjet", False):
        (tmp_path / "rules").write_text(rule)
        assert ("rules:1" in khook("report", trace, "--rules", "rules", "--by", "bucket").stderr) == warns
    assert "over 4,096 parts" in khook("report", trace, "--filter", "((a{255}){255}){255}", status=2).stderr


def test_rules_from_the_environment(khook, tmp_path):
    (tmp_path / "rules").write_text("mine gemm")
    assert classify(khook, ["sgemm"], env={"KHOOK_RULES": "rules"}) == [["mine", "sgemm"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a b\nlonely\n", "rules:2: expected a bucket's name"),
        ("a (b\n", 'rules:1: "(b" is no regular expression'),
        ("".join(f"b{i} x\n" for i in range(60)), "rules:57: there can be at most 64 buckets"),
        ("#" * 300_000, "larger than 256 KiB"),
        (None, "cannot read the rules in rules"),
        ("a *gemm*\n", "leave it out"),
        ("a ((a{255}){255}){255}\n", "over 4,096 parts"),
        ("a " + "(" * 30 + "a" + ")+" * 30, "over 4,096 parts"),
        ("a (^|a?){400}", "is too large"),
    ],
    ids=["no pattern", "bad pattern", "buckets", "size", "missing", "glob", "repetition", "nested plus", "anchors"],
)
def test_bad_rules(khook, tmp_path, text, message):
    if text:
        (tmp_path / "rules").write_text(text)
    result = khook("classify", "--rules", "rules", "sgemm", status=1)
    assert message in result.stderr
    assert result.stdout == ""
