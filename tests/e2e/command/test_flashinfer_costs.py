"""The cost of sampled calls of FlashInfer, whose pages are listed and whose experts are one call."""

import json

import pytest

from tests.support.samples import HEADS, KV_HEADS, PAGE, WIDTH, Sampled, dense, index

TOKEN_BYTES, QUERY_BYTES, PAIR_FLOPS = 2 * KV_HEADS * WIDTH * 2, 2 * HEADS * WIDTH * 2, 4 * HEADS * WIDTH
DECODE = "batch_decode_with_kv_cache_run"
# Sequences of 39, 0 and 20 keys, of which the first 16 are shared.
PAGES = {"paged_kv_indptr": [0, 3, 3, 5], "paged_kv_indices": [9, 2, 4, 9, 7], "paged_kv_last_page_len": [7, 0, 4]}


@pytest.fixture
def sample(khook, tmp_path):
    def of(name, arguments, tensors):
        recording = Sampled()
        recording.call(f"flashinfer::{name}", arguments, (1000, tensors), source="tvm_ffi")
        [op] = json.loads(khook("export", "shapes", recording.write(tmp_path / "a.khook")).stdout)["operators"]
        [found] = op["samples"]
        return found["fault"] or (found["flops"], found["bytes"])

    return of


def paged(tokens, layout=0, **changes):
    cache = dense(10, KV_HEADS, PAGE, WIDTH) if layout else dense(10, PAGE, KV_HEADS, WIDTH)
    lists = {name: index(len(values)) for name, values in PAGES.items()}
    return {"q": dense(tokens, HEADS, WIDTH), "k_cache": cache, "v_cache": cache, **lists, "layout": layout, **changes}


@pytest.mark.parametrize("layout", [0, 1])
def test_decoding_reads_each_listed_page_once(sample, layout):
    assert sample(DECODE, paged(3, layout), PAGES) == (59 * PAIR_FLOPS, 3 * QUERY_BYTES + 43 * TOKEN_BYTES)
    windowed = paged(3, layout, window_left=2)
    assert sample(DECODE, windowed, PAGES) == (6 * PAIR_FLOPS, 3 * QUERY_BYTES + 6 * TOKEN_BYTES)


@pytest.mark.parametrize(("mode", "flops"), [(0, (3 * 39 + 20) * PAIR_FLOPS), (1, 134 * PAIR_FLOPS), (2, None)])
def test_a_prefill_follows_its_mask(sample, mode, flops):
    arguments = paged(4, qo_indptr=index(4), mask_mode=mode)
    assert sample("batch_prefill_with_kv_cache_paged_run", arguments, {"qo_indptr": [0, 3, 3, 4], **PAGES})[0] == flops


@pytest.mark.parametrize("layout", [0, 1])
def test_a_ragged_prefill(sample, layout):
    keys = dense(KV_HEADS, 7, WIDTH) if layout else dense(7, KV_HEADS, WIDTH)
    arguments = {"q": dense(7, HEADS, WIDTH), "k": keys, "v": keys, "qo_indptr": index(3), "kv_indptr": index(3)}
    arguments |= {"mask_mode": 1, "layout": layout}
    found = sample(
        "batch_prefill_with_kv_cache_ragged_run", arguments, {"qo_indptr": [0, 3, 7], "kv_indptr": [0, 3, 7]}
    )
    assert found == ((6 + 10) * PAIR_FLOPS, 7 * (QUERY_BYTES + TOKEN_BYTES))


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"paged_kv_indptr": [0, 3, 2, 5]}, "offsets fall"),
        ({"paged_kv_indptr": [0, 3, 3, 6]}, "pass the end"),
        ({"paged_kv_last_page_len": [17, 0, 4]}, "a last page"),
        ({"paged_kv_indices": [9, 2, 4, 9, 10]}, "outside the cache"),
    ],
)
def test_pages_that_cannot_be_have_no_cost(sample, change, fault):
    assert fault in sample(DECODE, paged(3), PAGES | change)


def test_experts_count_the_rows_and_weights_of_their_own_rank(sample):
    arguments = {
        "out": dense(3, 256),
        "input": dense(3, 256),
        "token_selected_experts": index(3, 2),
        "fc1_expert_weights": dense(4, 128, 256),
        "fc2_expert_weights": dense(4, 256, 64),
        "ep_size": 2,
        "ep_rank": 1,
    }
    choices, weights = {"token_selected_experts": [[4, 7], [0, 1], [3, 4]]}, 3 * 64 * 256
    assert sample("run_moe", arguments, choices) == (2 * 3 * weights, 2 * (2 * weights + (2 + 3) * 256))
    packed = arguments | {"fc1_expert_weights": dense(4, 128, 16, dtype="int64")}
    assert sample("run_moe", packed, choices) == (None, None)
    assert "does not exist" in sample("run_moe", arguments, {"token_selected_experts": [[4, 9], [0, 1], [3, 4]]})
