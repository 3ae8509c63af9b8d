"""What a report says of an engine's operators and stacks. The names and stacks are those of vLLM 0.35."""

import json

import pytest

from tests.support.recordings import Recording, tensor

PACKAGES = "/envs/torch/lib/python3.11/site-packages"
HASHED = "/cache/inductor_cache/y4/cy4nbbvs7qawg42pna7fvifnktqabhokahhjsuyg5zft2k2lq2yn.py"
MAIN = ("/app/serve.py", "main", 7)
MS = 10**6


def installed(path, function, line=10):
    return f"{PACKAGES}/{path}", function, line


def compiled_model(layer_line):
    return [
        (HASHED, "call", 840),
        installed("torch/_inductor/output_code.py", "__call__"),
        installed("vllm/compilation/piecewise_backend.py", "__call__"),
        ("<string>", "execution_fn", layer_line),
        installed("vllm/compilation/caching.py", "__call__"),
        installed("transformers/utils/deprecation.py", "wrapped_func"),
        installed("vllm/compilation/wrapper.py", "_call_with_optional_nvtx_range"),
        installed("vllm/compilation/decorators.py", "__call__"),
        installed("vllm/model_executor/models/llama.py", "forward", 472),
        *(installed("vllm/v1/worker/runner.py", f"level{depth}") for depth in range(60)),
        MAIN,
    ]


TRITON_LAUNCH = [
    installed("triton/runtime/jit.py", "run"),
    installed("vllm/model_executor/warmup/jit_warmup_triton_helper.py", "launch", 370),
    installed("vllm/model_executor/warmup/jit_warmup_triton_helper.py", "__call__"),
    installed("vllm/v1/sample/topk.py", "apply_top_k", 55),
]
CALL_SITES = {
    "llama.py:472": compiled_model(27),
    "topk.py:55": TRITON_LAUNCH,
    "serve.py:7": [("/usr/lib/python3.11/contextlib.py", "inner", 81), ("contextlib.py", "__enter__", 137), MAIN],
    "attend.py:3": [installed("nvidia_cutlass_dsl/x/tvm_ffi_provider.py", "__call__"), ("/app/attend.py", "run", 3)],
    "sampler.py:9": [installed("torch/functional.py", "topk"), installed("vllm/sampler.py", "__call__", 9), MAIN],
    "ops.py:4": [installed("sglang/layers/triton/ops.py", "extend", 4), MAIN],
    "wrapper.py:2": [installed("torch/functional.py", "topk"), ("/app/wrapper.py", "<module>", 2)],
}


@pytest.fixture
def ask(khook, tmp_path):
    def answer(made, command, *flags, form="json"):
        printed = khook(command, *flags, made.write(tmp_path / "a.khook"), "--format", form).stdout
        return json.loads(printed) if form == "json" else printed

    return answer


def with_gaps(made, site, gap_ns, load=None):
    """The site's executions, with a gap before each but the first. A call of `load` ends just before each launch."""
    for index in range(4):
        made.clock += gap_ns
        if load and index:
            made.executions.append((made.clock - 3000, made.clock - 2000, 0, 0, load, 1, 0, 0))
        made.executions.append((made.clock, made.clock + 5000, made.clock - 1000, 0, site, 1, 7, 0))
        made.clock += 5000


@pytest.mark.parametrize("place", CALL_SITES)
def test_a_call_site_is_the_programs_own_line(ask, place):
    made = Recording()
    with_gaps(made, made.kernel("k", 1, 5000, python_stack=made.stack(*CALL_SITES[place])), MS)
    assert [finding["where"] for finding in ask(made, "report")["findings"]] == [f"{place} (k)"]
    assert ask(made, "report", "--by", "stack", form="text").splitlines()[1].startswith(f"{place} ")


@pytest.mark.parametrize(
    ("source", "call", "loader", "kind"),
    [
        ("triton", "cuModuleLoadData", None, "compiling"),
        ("torch", "cuModuleLoad", "torch/_inductor/runtime/static_triton_launcher.py", "compiling"),
        ("torch", "cuModuleLoad", "torch/functional.py", "idle_host_busy"),
        ("triton", "cuLibraryLoadData", None, "idle_host_busy"),
        ("triton", "cuModuleUnload", None, "idle_host_busy"),
    ],
)
def test_a_known_kernel_that_is_compiled_again_is_called_compiling(ask, source, call, loader, kind):
    made = Recording()
    stack = made.stack(installed(loader, "load_kernel")) if loader else 0
    load = made.site("call", made.string(call), 3, 1000, python_stack=stack)
    op = made.operator("sample", {"n": 3}, source)
    with_gaps(made, made.kernel("sample", 1, 5000, op=op, python_stack=made.stack(*TRITON_LAUNCH)), 100 * MS, load)
    found = {finding["kind"]: finding for finding in ask(made, "report")["findings"]}
    assert set(found) == {kind, "idle_host_busy"}
    assert found[kind]["where"] == "topk.py:55 (sample)"
    assert found[kind]["cost_ns"] == pytest.approx((300 if kind == "compiling" else 400) * MS, rel=0.001)


def test_show_shortens_stacks_and_gives_them_whole_on_request(ask):
    made = Recording()
    for layer_line in range(1, 5):
        made.kernel("k", 1, 5000, python_stack=made.stack(*compiled_model(layer_line)))
    short, whole = (ask(made, "show", "k", *flags, form="text") for flags in ([], ["--top", "0"]))
    assert "(stack 1 of 1)\n  Python   vllm/model_executor/models/llama.py:472 forward\n" in short
    assert (short.count(".py:"), PACKAGES in short, "--top 0" in short) == (6, False, True)
    assert (whole.count("Called from"), whole.count(HASHED), whole.count("/app/serve.py:7")) == (4, 4, 4)


@pytest.fixture
def moe():
    made = Recording()
    block = made.operator("vllm::moe_forward", parent=made.operator("Torch-Compiled Region: 0/0"))
    for name, ns in ("fused_moe_kernel", 600), ("_C::silu_and_mul", 100):
        made.kernel(f"{name}_k", 2, ns, op=made.operator(name, {"x": tensor(8)}, parent=block))
    product = made.operator("aten::mm", {"x": tensor(8)}, parent=made.operator("aten::matmul", parent=block))
    made.kernel("gate", 2, 50, op=product, graph=made.graph(1))
    made.kernel("outside", 2, 250, op=made.operator("aten::mul", {"x": tensor(8)}))
    made.block = block
    return made


@pytest.mark.parametrize("name", ["vllm::moe_forward", "moe_forward"])
def test_show_takes_an_enclosing_operator(ask, moe, name):
    shown = ask(moe, "show", name)
    assert (shown["name"], shown["count"], shown["total_ns"]) == ("vllm::moe_forward", 6, 1500)
    assert [each["name"] for each in shown["operators"]] == ["fused_moe_kernel", "_C::silu_and_mul", "aten::mm"]
    text = ask(moe, "show", name, form="text")
    assert "6 executions, 2 inside CUDA graphs" in text
    assert "1.50 us, 75% of GPU time" in text
    assert "outside" not in text


def test_an_operator_with_kernels_of_its_own_says_what_else_it_encloses(ask, moe):
    moe.kernel("direct", 1, 10, op=moe.block)
    assert "encloses   1.50 us more in other operators" in ask(moe, "show", "vllm::moe_forward", form="text")
    assert ask(moe, "report", "--by", "kernel", "--filter", "vllm::moe_forward")["total"]["total_ns"] == 1510


@pytest.mark.parametrize("view", ["bucket", "kernel", "name", "op", "stack"])
@pytest.mark.parametrize("pattern", ["vllm::moe_forward", "MOE_forward", ".*::moe.*"])
def test_a_filter_takes_an_enclosing_operator(ask, moe, view, pattern):
    assert ask(moe, "report", "--by", view, "--filter", pattern)["total"]["total_ns"] == 1500


def test_a_part_of_an_enclosing_operators_name_is_not_enough(ask, moe):
    kernels = ask(moe, "report", "--filter", "mul")["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["outside", "_C::silu_and_mul_k"]


@pytest.mark.parametrize(
    ("name", "source", "indices", "depends"),
    [
        ("fused_moe_kernel", "triton", True, True),
        ("kernel_unified_attention_2d", "triton", True, True),
        ("_vllm_fa3_C::fwd", "torch", True, True),
        ("vllm::unified_attention_with_output", "torch", False, True),
        ("_moe_C::moe_wna16_marlin_gemm", "torch", True, True),
        ("aten::nonzero", "torch", False, True),
        ("_attn_fwd", "triton", False, False),
        ("triton_red_fused_add_rms_norm_moe_forward_0", "triton", False, False),
        ("triton_poi_fused_embedding_moe_forward_view_1", "triton", True, False),
        ("_moe_C::moe_sum", "torch", False, False),
        ("_moe_C::topk_softmax", "torch", True, False),
        ("_moe_C::moe_align_block_size", "torch", True, False),
        ("_vllm_fa3_C::get_scheduler_metadata", "torch", True, False),
        ("aten::_native_multi_head_attention", "torch", False, False),
    ],
)
def test_only_ragged_work_depends_on_data(khook, tmp_path, name, source, indices, depends):
    made = Recording()
    arguments = {"x": tensor(8, 64), "y": tensor(8, dtype="int32" if indices else "float32")}
    made.kernel("k", 2, 5000, op=made.operator(name, arguments, source))
    printed = khook("export", "shapes", made.write(tmp_path / "a.khook")).stdout
    assert ("depends on data" in printed) == depends
