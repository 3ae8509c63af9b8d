"""Reproducers whose work lies in their index tensors, and calls that can have none. The Python is only read here."""

import json
import random
from itertools import pairwise

import pytest

from tests.support.recordings import head, padded, tensor, value
from tests.support.reproducing import assert_passes_ruff, operator_id
from tests.support.samples import (
    HEADS,
    KV_HEADS,
    PAGE,
    WIDTH,
    LeftOut,
    Sampled,
    batch,
    cases_in,
    dense,
    experts,
    index,
    paged_attention,
    routing,
)
from tests.support.traces import Trace

FA3 = "_vllm_fa3_C::fwd"
SAMPLES = [(ns, batch([1, 5], [length, 20])) for ns, length in [(900, 300), (100, 30), (400, 100)]]


@pytest.fixture
def repro(khook, tmp_path):
    """Gives the result of the command, with the arguments of each case."""

    def of(name, arguments, *samples, flags=(), status=0, **options):
        recording = Sampled()
        recording.call(name, arguments, *samples, **options)
        result = khook("repro", "--top", 1, recording.write(tmp_path / "a.khook"), *flags, status=status)
        result.cases = [] if status else cases_in(result.stdout)
        result.arguments = [case["arguments"] for case in result.cases]
        return result

    return of


def assert_pages_agree(arguments):
    starts, lengths, table = (arguments[name] for name in ("cu_seqlens_q", "seqused_k", "page_table"))
    queries = [end - start for start, end in pairwise(starts.data)]
    assert starts.shape[0] - 1 == len(queries) == lengths.shape[0] == table.shape[0]
    assert starts.data[0] == 0 and starts.data[-1] == arguments["q"].shape[0] == arguments["out"].shape[0]
    assert all(1 <= query <= length for query, length in zip(queries, lengths.data, strict=True))
    assert max(queries) <= arguments["max_seqlen_q"] and max(lengths.data) <= arguments["max_seqlen_k"]
    assert [len(row) for row in table.data] == [-(-length // PAGE) for length in lengths.data]
    assert max(map(len, table.data)) <= table.shape[1] == table.stride[0]
    pages = [page for row in table.data for page in row]
    assert len(set(pages)) == len(pages) and max(pages) < arguments["k"].shape[0] == arguments["v"].shape[0]


def test_the_median_sample_runs_unless_another_is_chosen(repro):
    def lengths(*flags):
        return repro(FA3, paged_attention(6, 2), *SAMPLES, flags=flags).arguments[0]["seqused_k"].data

    assert (lengths(), lengths("--sample", 1), lengths("--sample", 2)) == ([100, 20], [300, 20], [30, 20])
    result = repro(FA3, paged_attention(6, 2), *SAMPLES)
    assert result.arguments[0]["page_table"].data == SAMPLES[2][1]["page_table"]
    assert "runs a sample: 6 queries, 2 sequences of 20 to 100 tokens" in result.stderr
    assert "made up" not in result.stderr and "zeros" not in result.stderr
    assert "made-up" in repro(FA3, paged_attention(6, 2), *SAMPLES, flags=["--sample", "none"]).stderr
    assert "has no sample 4" in repro(FA3, paged_attention(6, 2), *SAMPLES, flags=["--sample", 4], status=2).stderr


def test_a_dummy_run_is_never_the_median(repro):
    idle = (5, batch([0, 0], [0, 0]))
    assert repro(FA3, paged_attention(6, 2), idle, idle, SAMPLES[1], idle).arguments[0]["seqused_k"].data == [30, 20]


def test_a_large_cache_shrinks_and_shared_pages_stay_shared(repro, tmp_path):
    sample = batch([1, 1], [40, 20], [[9_000_000, 70, 5_000_000], [9_000_000, 123]])
    result = repro(FA3, paged_attention(2, 2, pages=10_000_000), (100, sample))
    (arguments,) = result.arguments
    assert arguments["page_table"].data == [[4, 1, 3], [4, 2]]
    assert arguments["k"].shape == arguments["v"].shape == [5, PAGE, KV_HEADS, WIDTH]
    assert "only the pages in use" in result.stderr


def test_a_table_that_was_left_out_is_made_up_for_the_real_lengths(repro):
    result = repro(FA3, paged_attention(6, 2), (100, {**SAMPLES[0][1], "page_table": LeftOut()}))
    assert result.arguments[0]["seqused_k"].data == [300, 20]
    assert_pages_agree(result.arguments[0])
    assert "page_table is made up" in result.stderr


def test_made_up_pages_agree_with_the_lengths(khook, tmp_path):
    chance, recording = random.Random(2), Sampled()
    for _ in range(40):
        sequences = chance.randint(1, 20)
        tokens = sequences + chance.choice([0, chance.randint(1, 400)])
        sizes = {"pages": chance.choice([3, 500, 10**7]), "columns": 64, "longest": chance.randint(420, 1024)}
        recording.call(FA3, paged_attention(tokens, sequences, **sizes))
    result = khook("repro", "--top", 0, recording.write(tmp_path / "a.khook"), "-o", "sweep.py")
    assert "lengths, pages and routing are made up" in result.stderr
    cases = cases_in((tmp_path / "sweep.py").read_text())
    assert len(cases) == 40
    for case in cases:
        assert_pages_agree(case["arguments"])
    assert_passes_ruff(tmp_path / "sweep.py")


def test_the_schedule_is_made_by_the_library_and_never_zero(repro, khook, tmp_path):
    assert (
        repro(FA3, paged_attention(2, 2, scheduler_metadata=index(17))).arguments[0]["scheduler_metadata"] == "schedule"
    )
    khook("repro", "--top", 1, "a.khook", "-o", "program.py")
    assert "def schedule(" in (tmp_path / "program.py").read_text()
    assert_passes_ruff(tmp_path / "program.py")


def test_a_sweep_of_context_and_batch(repro):
    flags = ["--vary", "context=64,5000", "--vary", "batch=1,3,48"]
    result = repro(FA3, paged_attention(6, 2), *SAMPLES, flags=flags)
    assert [found["seqused_k"].data for found in result.arguments] == [
        [context] * size for context in (64, 5000) for size in (1, 3, 48)
    ]
    assert result.arguments[1]["cu_seqlens_q"].data == [0, 1, 6, 7]
    assert len({case["id"] for case in result.cases}) == 6
    for arguments in result.arguments:
        assert_pages_agree(arguments)


def test_the_context_of_self_attention_is_its_queries_too(repro):
    packed = dense(57, HEADS, WIDTH)
    arguments = {"query": packed, "key": packed, "value": packed, "cum_seq_q": index(3), "cum_seq_k": index(3)}
    arguments |= {"max_q": 40, "max_k": 40}
    (found,) = repro("aten::_flash_attention_forward", arguments).arguments
    assert found["cum_seq_q"].data == found["cum_seq_k"].data == [0, 40, 57]
    (found,) = repro("aten::_flash_attention_forward", arguments, flags=["--vary", "context=100"]).arguments
    assert found["cum_seq_q"].data == found["cum_seq_k"].data == [0, 100, 200]
    assert (found["query"].shape[0], found["value"].shape[0], found["max_q"], found["max_k"]) == (200, 200, 100, 100)


def test_a_triton_kernels_grid_and_tables_follow_the_batch(repro):
    """The recording's kernels have a grid of 2, which is this one's for two sequences."""
    cache = dense(50, KV_HEADS, WIDTH)
    arguments = {"Q": dense(2, HEADS, WIDTH), "K_Buffer": cache, "V_Buffer": cache, "kv_indptr": index(3)}
    arguments |= {"kv_indices": index(30), "Att_Out": dense(2, HEADS, 4, WIDTH), "num_kv_splits": index(2)}
    flags = ["--vary", "batch=5", "--vary", "context=2000"]
    (case,) = repro("_fwd_grouped_kernel_stage1", arguments, source="triton", flags=flags).cases
    found = case["arguments"]
    assert (case["grid"][0], found["Att_Out"].shape[0], found["num_kv_splits"].data) == (5, 5, [4] * 5)
    assert found["kv_indptr"].data == list(range(0, 10001, 2000))
    assert len(set(found["kv_indices"].data)) == found["kv_indices"].shape[0] == 10000
    assert max(found["kv_indices"].data) < found["K_Buffer"].shape[0]


@pytest.mark.parametrize("flags", [[], ["--vary", "batch=1,37,1000"], ["--vary", "BLOCK_SIZE_M=64"]])
def test_made_up_routing_is_even_and_as_the_engine_would_sort_it(repro, flags):
    for case in repro("fused_moe_kernel", experts(13), source="triton", flags=flags).cases:
        found = case["arguments"]
        routed, tile = found["num_valid_tokens"], found["BLOCK_SIZE_M"]
        assert routed == 2 * found["a_ptr"].shape[0] == 2 * found["c_ptr"].shape[0]
        expected = routing([row % 8 for row in range(routed)], tile)
        assert {name: found[name].data for name in expected} == expected
        assert all(len(found[name].data) <= found[name].shape[0] for name in expected)
        assert found["num_tokens_post_padded_ptr"].data[0] <= found["EM"] <= found["sorted_token_ids_ptr"].shape[0]
        assert not flags or case["grid"][0] == -(-found["EM"] // tile) * 512 // 64


def test_a_sample_serves_a_sweep_only_while_it_fits(repro):
    sample = (900, routing([3, 5] * 4))
    flags = ["--vary", "BLOCK_SIZE_N=32", "--vary", "BLOCK_SIZE_M=16,32"]
    same, other = repro("fused_moe_kernel", experts(4), sample, source="triton", flags=flags).arguments
    assert (same["expert_ids_ptr"].data, other["expert_ids_ptr"].data) == ([3, 5], list(range(8)))


def test_a_trace_gets_valid_contents_and_its_module(khook, tmp_path):
    trace = Trace()
    dims = [[3, 2, 64], [3, 2, 64], [900_000, 16, 2, 64], [900_000, 16, 2, 64], [3], [], [], []]
    types = ["c10::BFloat16"] * 4 + ["long int", "", "float", "float"]
    trace.operator("_C_cache_ops::reshape_and_cache_flash", 10, 20, dims, types)
    trace.launch("kernel", 12, 100, 50)
    (case,) = cases_in(khook("repro", "--top", 1, trace.save(tmp_path / "trace.json")).stdout)
    found = list(case["arguments"].values())
    assert (found[2].shape[0], found[4].data, found[5], case["module"]) == (2, [16, 17, 18], "auto", "vllm._custom_ops")


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"cu_seqlens_q": [0, 7, 6]}, "offsets fall"),
        ({"seqused_k": [300, -2]}, "lengths"),
        ({"seqused_k": [600, 20]}, "longer than its row"),
        ({"page_table": [[100] * 19, [1, 2]]}, "outside the cache"),
        ({"seqused_k": LeftOut()}, "left out"),
        ({"seqused_k": [300, 20, 4]}, "holds more"),
    ],
)
def test_a_sample_that_is_not_valid_gives_a_warning_and_a_made_up_one(repro, change, fault):
    result = repro(FA3, paged_attention(6, 2), (100, {**SAMPLES[0][1], **change}))
    assert "warning: a sample of" in result.stderr and fault in result.stderr and "made-up" in result.stderr
    assert_pages_agree(result.arguments[0])


def test_so_does_a_sample_whose_arguments_are_of_another_kind(khook, tmp_path):
    recording = Sampled()
    recording.call(FA3, paged_attention(6, 2), SAMPLES[0])
    queries = value(dense(6, HEADS, WIDTH))
    recording.samples = [sample.replace(queries, value(dense(6, 1 << 50, WIDTH)), 1) for sample in recording.samples]
    path = recording.write(tmp_path / "a.khook")
    result = khook("repro", operator_id(path), path)
    assert "not of its operator's kind" in result.stderr
    assert_pages_agree(cases_in(result.stdout)[0]["arguments"])


def test_a_damaged_file_of_samples_gives_a_warning_and_valid_contents(khook, tmp_path):
    recording = Sampled()
    recording.call(FA3, paged_attention(6, 2), SAMPLES[0], SAMPLES[1])
    path = recording.write(tmp_path / "a.khook")
    whole = (tmp_path / "a.khook.values").read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in (3, 20, 200, len(whole) - 9)]
    first_end = 16 + 24 + len(recording.samples[0])
    for damaged in [*flipped, b"", whole[:16], whole[:100], whole[:first_end], whole[:-8]]:
        (tmp_path / "a.khook.values").write_bytes(damaged)
        result = khook("repro", "--top", 1, path)
        assert "a.khook.values is damaged or cut" in result.stderr
        assert_pages_agree(cases_in(result.stdout)[0]["arguments"])


OBJECT = head(10, len("object")) + padded(b"object")


@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("_C_custom_ar::all_reduce", {"fa": 0x55D0C0DE1230, "inp": dense(8)}, "needs its other ranks"),
        ("mine::scale", {"state": 0x7F12C0DE1230, "x": dense(8)}, "state is an address or a handle"),
        ("mine::scale", {"plan_handle": 0x1C0DE230, "x": dense(8)}, "plan_handle is an address or a handle"),
        ("mine::scale", {"peers": [0x7F12C0DE1230], "x": dense(8)}, "peers is an address or a handle"),
        ("mine::scale", {"packed": OBJECT, "x": dense(8)}, "packed is an object"),
        ("mine::copy", {"src_ptrs": tensor(4, dtype="int64")}, "src_ptrs holds addresses"),
        ("vllm::moe_forward", {"x": dense(8), "layer_name": "layers.0.mlp"}, "in the running engine"),
    ],
)
def test_what_exists_only_in_the_program_is_refused(repro, name, arguments, reason):
    result = repro(name, arguments, status=1)
    assert reason in result.stderr and result.stdout == ""


@pytest.mark.parametrize("arguments", [{"b_type_id": 1125899907892224}, {"seed": 0x7F12C0DE1230}, {"out_ptr": 0}])
def test_other_large_numbers_are_no_addresses(repro, arguments):
    assert repro("mine::scale", {"x": dense(8), **arguments}).arguments[0].items() >= arguments.items()


def test_an_engines_wrapper_offers_the_operator_inside_it(khook, tmp_path):
    recording, name = Sampled(), "vllm::unified_attention_with_output"
    recording.call(name, {"query": dense(2, HEADS, WIDTH), "layer_name": OBJECT}, ns=90_000)
    recording.call(FA3, paged_attention(2, 2), parent=recording.operator(name))
    path = recording.write(tmp_path / "a.khook")
    refusal = khook("repro", operator_id(path), path, status=1).stderr
    assert f"can run alone: {operator_id(path, 1)} ({FA3})" in refusal


def test_so_does_a_wrapper_that_launches_nothing_itself(khook, tmp_path):
    recording, name = Sampled(), "vllm::unified_attention_with_output"
    recording.call(FA3, paged_attention(2, 2), parent=recording.operator(name))
    path = recording.write(tmp_path / "a.khook")
    refusal = khook("repro", name, path, status=1).stderr
    assert "only its name was recorded" in refusal and f"can run alone: {operator_id(path)} ({FA3})" in refusal


def test_a_familys_shapes_take_as_long_as_the_calls_that_they_stand_for(khook, tmp_path):
    """Each size is called as often, and takes as long as it is large. So the heaviest of a stretch is its largest."""
    recording, sizes = Sampled(), range(100, 4100, 50)
    for size in sizes:
        op = recording.operator("aten::sin", {"self": dense(size, 64)}, outputs=[dense(size, 64)])
        recording.kernel("sin", 10, 100 * size, op=op)
    path = recording.write(tmp_path / "a.khook")
    (family,) = {row["family"] for row in json.loads(khook("export", "shapes", path).stdout)["operators"]}
    chosen = sorted(case["arguments"]["self"].shape[0] for case in cases_in(khook("repro", family, path).stdout))
    assert len(chosen) == 8 and chosen[-1] < 0.95 * sizes[-1]


def test_a_cudnn_call_runs_through_the_operator_above_it(khook, tmp_path):
    recording = Sampled()
    above = recording.operator("aten::cudnn_convolution", {"self": dense(1, 3, 8, 8), "weight": dense(4, 3, 3, 3)})
    below = recording.operator("cudnnBackendExecute", {"operation": "convolution"}, "cudnn", parent=above)
    recording.kernel("convolve", 3, 5000, op=above, library=below)
    path = recording.write(tmp_path / "a.khook")
    (operator,) = json.loads(khook("export", "shapes", path).stdout)["operators"]
    result = khook("repro", operator["library"][0]["id"], path)
    assert cases_in(result.stdout)[0]["name"] == "aten::cudnn_convolution"
    assert f"runs through the operator that made it, {operator['id']}" in result.stderr
