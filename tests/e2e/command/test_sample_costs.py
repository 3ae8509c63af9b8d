"""The cost and efficiency of sampled attention and experts, against counts made one element at a time."""

import json
import random
import re

import pytest

from tests.support.harness import ROOT
from tests.support.recordings import tensor
from tests.support.samples import (
    HEADS,
    KV_HEADS,
    PAGE,
    WIDTH,
    LeftOut,
    Sampled,
    batch,
    dense,
    experts,
    index,
    offsets,
    paged_attention,
    routing,
)

FA3 = "_vllm_fa3_C::fwd"
TOKEN_BYTES = 2 * KV_HEADS * WIDTH * 2
QUERY_BYTES = 2 * HEADS * WIDTH * 2


@pytest.fixture
def operators(khook, tmp_path):
    def of(recording):
        return json.loads(khook("export", "shapes", recording.write(tmp_path / "a.khook")).stdout)["operators"]

    return of


@pytest.fixture
def cost(operators):
    def of(name, arguments, tensors, **options):
        recording = Sampled()
        recording.call(name, arguments, (1000, tensors), **options)
        (sample,) = operators(recording)[0]["samples"]
        assert sample["fault"] is None
        return sample["flops"], sample["bytes"]

    return of


def seen_keys(queries, keys, causal, left, right):
    """For each query, the keys that it attends to."""
    right = 0 if causal else right
    for own in range(keys - queries, keys):
        yield [key for key in range(keys) if (left < 0 or key >= own - left) and (right < 0 or key <= own + right)]


def test_paged_attention_under_any_mask(operators):
    chance, recording, expected = random.Random(1), Sampled(), {}
    for number in range(60):
        queries = [chance.choice([0, 1, 1, chance.randint(2, 40)]) for _ in range(chance.randint(1, 5))] + [1]
        keys = [length + chance.randint(0, 90) if length else 0 for length in queries]
        causal, left, right = chance.random() < 0.6, chance.choice([-1, 0, 7, 50]), chance.choice([-1, 0, 5])
        masks = {"is_causal": causal, "window_size_left": left, "window_size_right": right}
        arguments = paged_attention(sum(queries) + number % 3, len(queries), longest=200 + number, **masks)
        recording.call(FA3, arguments, (1000, batch(queries, keys)))
        seen = [list(seen_keys(*lengths, causal, left, right)) for lengths in zip(queries, keys)]
        pairs = sum(len(row) for rows in seen for row in rows)
        touched = sum(len({key for row in rows for key in row}) for rows in seen)
        expected[200 + number] = (4 * HEADS * WIDTH * pairs, sum(queries) * QUERY_BYTES + touched * TOKEN_BYTES)
    found = {row["args"]["max_seqlen_k"]: row["samples"][0] for row in operators(recording)}
    assert {key: (sample["flops"], sample["bytes"]) for key, sample in found.items()} == expected


def test_a_shared_prefix_is_read_once(cost):
    shared = batch([1, 1], [40, 35], [[5, 6, 7], [5, 6, 9]])
    assert cost(FA3, paged_attention(2, 2), shared) == (4 * HEADS * WIDTH * 75, 2 * QUERY_BYTES + 43 * TOKEN_BYTES)


def test_lengths_are_enough_where_the_table_is_left_out(cost):
    tensors = {**batch([1, 1], [40, 35]), "page_table": LeftOut()}
    assert cost(FA3, paged_attention(2, 2), tensors)[1] == 2 * QUERY_BYTES + 75 * TOKEN_BYTES


@pytest.mark.parametrize(
    ("name", "mask", "passes", "pairs"),
    [
        ("aten::_flash_attention_forward", {"is_causal": True}, 1, (3 + 4 + 5) + 7),
        ("aten::_flash_attention_backward", {"is_causal": False}, 2.5, 3 * 5 + 7),
        ("aten::_efficient_attention_forward", {"custom_mask_type": 1}, 1, (1 + 2 + 3) + 1),
        ("aten::_efficient_attention_forward", {"custom_mask_type": 2}, 1, (3 + 4 + 5) + 7),
    ],
)
def test_variable_lengths_in_pytorch(cost, name, mask, passes, pairs):
    lead = [1] if "efficient" in name else []
    keys = dense(*lead, 12, HEADS, WIDTH)
    arguments = {"query": dense(*lead, 4, HEADS, WIDTH), "key": keys, "value": keys, **mask}
    arguments |= {"cum_seq_q": index(3), "cum_seq_k": index(3)}
    flops, _ = cost(name, arguments, {"cum_seq_q": [0, 3, 4], "cum_seq_k": [0, 5, 12]})
    assert flops == passes * 4 * HEADS * WIDTH * pairs


def test_latent_attention_reads_one_vector_for_key_and_value(cost):
    """In FlashAttention 3, FlashMLA and a Triton kernel, each of which takes the cache in its own way."""
    lengths, table = [40, 7], [[3, 4, 5], [9]]
    expected = (2 * 16 * 47 * (576 + 512), 2 * (2 * 16 * (576 + 512) + 47 * 576))
    rope, latent = (tensor(100, PAGE, 1, width, strides=[PAGE * 576, 576, 576, 1]) for width in (64, 512))
    whole = dense(100, PAGE, 1, 576)
    flash = paged_attention(2, 2, q=dense(2, 16, 64), q_v=dense(2, 16, 512), k=rope, v=latent)
    assert cost(FA3, flash, batch([1, 1], lengths, table)) == expected
    mla = {"q": dense(2, 1, 16, 576), "kcache": whole, "head_size_v": 512}
    mla |= {"seqlens_k": index(2), "block_table": index(2, 4)}
    assert cost("_flashmla_C::dense_decode_fwd", mla, {"seqlens_k": lengths, "block_table": table}) == expected
    triton = {"Q": dense(2, 16, 576), "K_Buffer": whole, "V_Buffer": latent, "PAGE_SIZE": PAGE}
    triton |= {"Req_to_tokens": index(2, 4), "B_Seqlen": index(2)}
    tensors = {"B_Seqlen": lengths, "Req_to_tokens": table}
    assert cost("_fwd_grouped_kernel_stage1", triton, tensors, source="triton") == expected


def test_sglang_extends_a_prefix_that_lies_in_a_list_of_slots(cost):
    new, cache = dense(5, KV_HEADS, WIDTH), dense(1000, KV_HEADS, WIDTH)
    arguments = {"Q_Extend": dense(5, HEADS, WIDTH), "K_Extend": new, "V_Extend": new, "K_Buffer": cache}
    arguments |= {"V_Buffer": cache, "qo_indptr": index(3), "kv_indptr": index(3), "kv_indices": index(7)}
    arguments |= {"SLIDING_WINDOW_SIZE": -1, "IS_CAUSAL": True}
    tensors = {"qo_indptr": offsets([2, 3]), "kv_indptr": offsets([4, 3]), "kv_indices": [1, 2, 3, 4, 1, 2, 9]}
    pairs = (5 + 6) + (4 + 5 + 6)
    assert cost("_fwd_kernel", arguments, tensors, source="triton") == (
        4 * HEADS * WIDTH * pairs,
        5 * QUERY_BYTES + (5 + 5) * TOKEN_BYTES,
    )


def test_a_mask_that_lengths_do_not_tell_leaves_the_cost_unknown(cost):
    assert cost(FA3, paged_attention(1, 1, attention_chunk=8), batch([1], [40])) == (None, None)


def test_a_cache_write_skips_padding(cost):
    new, cache = dense(4, KV_HEADS, WIDTH), dense(100, PAGE, KV_HEADS, WIDTH)
    arguments = {"key": new, "value": new, "key_cache": cache, "value_cache": cache, "slot_mapping": index(4)}
    tensors = {"slot_mapping": [17, 900, 3, -1]}
    assert cost("_C_cache_ops::reshape_and_cache_flash", arguments, tensors) == (0, 3 * 2 * TOKEN_BYTES)


def test_only_the_experts_that_get_rows_are_read(cost):
    """The third token's experts are both on another rank."""
    chosen = [0, 5, 5, -1, -1, -1, 5, 0]
    expected = (2 * 5 * 256 * 512, 2 * (3 * 256 + 2 * 512 * 256 + 5 * 512))
    assert cost("fused_moe_kernel", experts(4), routing(chosen), source="triton") == expected
    unsorted = {"expert_ids_ptr": chosen, "num_tokens_post_padded_ptr": [8 * 16]}
    assert cost("fused_moe_kernel", experts(4, sort=False), unsorted, source="triton") == expected


@pytest.mark.parametrize(
    ("left", "right", "flops", "elements"),
    [
        ([128, 32], [3, 32, 64], 2 * 80 * 32 * 64, 80 * 32 + 2 * 32 * 64 + 80 * 64),
        ([32, 128], [128, 64], 2 * 32 * 80 * 64, 32 * 80 + 80 * 64 + 3 * 32 * 64),
        ([3, 32, 64], [64, 128], 2 * 32 * 64 * 80, 2 * 32 * 64 + 64 * 80 + 32 * 80),
    ],
)
def test_grouped_products(cost, left, right, flops, elements):
    arguments = {"self": dense(*left), "mat2": dense(*right), "offs": index(3)}
    assert cost("aten::_grouped_mm", arguments, {"offs": [48, 48, 80]}) == (flops, 2 * elements)


def test_efficiency_sets_each_sample_against_its_own_time(operators):
    """The operator's usual time is a hundred times that of its samples, and must play no part."""
    recording = Sampled()
    samples = (400, batch([1, 1], [300, 200])), (100, batch([1, 1], [60, 40]))
    recording.call(FA3, paged_attention(2, 2), *samples, ns=25_000)
    (operator,) = operators(recording)
    assert operator["samples"][1]["values"]["seqused_k"] == [60, 40]
    assert [sample["ns"] for sample in operator["samples"]] == [400, 100]
    efficiency = operator["efficiency"]
    assert (efficiency["bound"], efficiency["samples"]) == ("memory", 2)
    assert efficiency["share"] == pytest.approx((4 * QUERY_BYTES + 600 * TOKEN_BYTES) / 500 / 3350)
    assert efficiency["saving_ns"] == pytest.approx(250_000 * (1 - efficiency["share"]), abs=1)


@pytest.mark.parametrize("seed", sorted((ROOT / "tests/fuzz/seeds/samples").iterdir()), ids=lambda path: path.name)
def test_the_fuzzer_starts_from_valid_samples(khook, tmp_path, seed):
    both = seed.read_bytes()
    middle = both.index(b"KHOOKREC", 1)
    (tmp_path / "a.khook").write_bytes(both[:middle])
    (tmp_path / "a.khook.values").write_bytes(both[middle:])
    found = json.loads(khook("export", "shapes", "a.khook").stdout)["operators"]
    assert found and all(row["samples"][0]["bytes"] for row in found)


def test_samples_without_a_time_rate_nothing(operators):
    recording = Sampled()
    recording.call(FA3, paged_attention(2, 2), (0, batch([1, 1], [300, 200])))
    (operator,) = operators(recording)
    assert (operator["samples"][0]["ns"], operator["efficiency"]["why_not"]) == (None, "depends on data")


def test_a_family_is_rated_by_the_shapes_that_have_samples(khook, tmp_path):
    recording = Sampled()
    for size in range(1, 9):
        samples = [(300 * size, batch([1] * size, [100 + size] * size))] * (size % 3 == 0)
        recording.call(FA3, paged_attention(size, size), *samples)
    path = recording.write(tmp_path / "a.khook")
    (family,) = json.loads(khook("report", "--by", "family", "--format", "json", path).stdout)["rows"]
    page = " ".join(khook("show", family["id"], path).stdout.split())
    share = (9 * QUERY_BYTES + (3 * 103 + 6 * 106) * TOKEN_BYTES) / 2700 / 3350
    assert re.search(rf"{share * 100:.1f}% of memory peak.*\(by 2 samples\)", page)
    assert "contexts 103 to 106 tokens, p50 106, p90 106; 3 to 6 sequences in a call" in page


def test_show_tells_the_balance_among_experts(khook, tmp_path, operators):
    recording = Sampled()
    recording.call("fused_moe_kernel", experts(4), (900, routing([0, 5, 5, 1, 5, 2, 5, 0])), source="triton")
    page = khook("show", operators(recording)[0]["id"], tmp_path / "a.khook").stdout
    assert "4 of 8 get rows, and the busiest gets 4.0 times the mean" in page
    assert re.search(r"1 +900 ns .* 8 rows for 4 of 8 experts", page)


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        (
            "triton_poi_fused_add_0",
            {"in_out_ptr0": dense(8, 64), "in_ptr0": dense(64), "xnumel": 512},
            2 * (2 * 512 + 64),
        ),
        (
            "triton_poi_fused_mul_slice_1",
            {"in_ptr0": dense(8, 512), "out_ptr0": dense(8, 64), "xnumel": 512},
            2 * (512 + 512),
        ),
        (
            "triton_per_fused_embedding_rms_norm_2",
            {"in_ptr0": index(8), "in_ptr1": dense(9000, 64), "out_ptr0": dense(8, 64), "xnumel": 8, "r0_numel": 64},
            4 * 8 + 2 * (512 + 512),
        ),
        ("triton_red_fused_sum_3", {"in_ptr0": dense(8, 64), "out_ptr0": dense(8), "xnumel": 8, "r0_numel": 64}, 1040),
        ("triton_poi_fused_4", {"in_ptr0": dense(8), "out_ptr0": dense(8), "xnumel_0": 8, "xnumel_1": 4}, None),
        ("triton_tem_fused_mm_5", {"arg_A": dense(8, 8), "out_ptr0": dense(8, 8)}, None),
    ],
)
def test_the_bytes_of_inductors_kernels(operators, name, arguments, expected):
    recording = Sampled()
    recording.call(name, arguments, source="triton")
    assert operators(recording)[0]["bytes"] == expected
