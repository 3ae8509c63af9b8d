"""Unmodified vLLM and SGLang on the simulated GPU, with models of two layers. Each run serves all of these tests."""

import re

import pytest

from tests.engines import labels
from tests.engines.jobs import Offline, Server
from tests.engines.models import MODELS
from tests.engines.traffic import DEADLINE_S
from tests.support.agreement import assert_counts_agree, assert_times_agree, column, kernel_column, screens

VLLM_GRAPHS = "--max-num-seqs 8 --max-num-batched-tokens 256"
SGLANG_GRAPHS = "--max-running-requests 8 --chunked-prefill-size 256"
BEFORE_A_STEP = {"vllm": set(), "sglang": {"aten::copy_", "write_req_to_token_pool_triton"}}
JOBS = {
    "vllm-offline-eager-dense": Offline("vllm", "tiny-dense", options={"enforce_eager": True}),
    "vllm-serve-moe-ctrl-c": Server("vllm", "tiny-moe", flags=VLLM_GRAPHS),
    "vllm-serve-two-ranks-sigkill": Server("vllm", "tiny-dense", flags=VLLM_GRAPHS, ranks=2, killed=True),
    "sglang-offline-eager-dense": Offline("sglang", "tiny-dense", options={"disable_cuda_graph": True}),
    "sglang-serve-moe-ctrl-c": Server("sglang", "tiny-moe", flags=SGLANG_GRAPHS),
    "sglang-serve-two-ranks-sigkill": Server("sglang", "tiny-dense", flags=SGLANG_GRAPHS, ranks=2, killed=True),
}

pytestmark = [
    pytest.mark.timeout(2 * DEADLINE_S),
    pytest.mark.parametrize("outcome", JOBS.values(), ids=JOBS, indirect=True),
]


def test_the_engine_answers_as_it_was_asked(outcome):
    assert outcome.replies == outcome.job.requests


def test_counts_and_times_equal_the_ledger(outcome):
    assert_counts_agree(outcome.summary, outcome.run.ledger)
    assert_times_agree(outcome.summary, outcome.run.ledger)


def test_starting_compiling_and_idling_raise_no_alarm(outcome):
    assert "khook: stuck" not in outcome.run.stderr
    assert outcome.summary["status"]["state"] == "ended"


def test_kernels_have_shapes(outcome):
    coverage = outcome.summary["coverage"]
    assert (coverage["folded"], coverage["unhooked"]) == (0, 0)
    bare = {operator["name"] for operator in outcome.run.shapes["operators"] if operator["source"] == "kernel"}
    assert bare == set()


def test_the_shapes_add_up_to_the_tokens_of_the_replies(outcome):
    """Each token but a reply's last passes through each layer's attention output. Graphs pad a batch, and SGLang may
    run one step more for a request."""
    model = MODELS[outcome.job.model]
    weight = [model["num_attention_heads"] * model["head_dim"] // outcome.job.ranks, model["hidden_size"]]
    rows = sum(
        product["calls"] * product["args"]["self"]["shape"][0]
        for product in outcome.since_warm("export", "shapes")["operators"]
        if product["name"] == "aten::mm" and product["args"]["mat2"]["shape"] == weight
    )
    tokens = sum(reply.prompt + reply.output - 1 for reply in outcome.replies)
    most = tokens + len(outcome.replies) if isinstance(outcome.job, Offline) else 2 * tokens
    assert tokens <= rows / model["num_hidden_layers"] / outcome.job.ranks <= most


def test_the_steps_count_the_tokens_of_the_replies(outcome):
    """A reply's first token comes from its prefill. SGLang may schedule one step more for a request."""
    steps = outcome.since_warm("report", "--format", "json")["steps"]
    assert {(row["source"], row["ranks"]) for row in steps} == {(outcome.job.engine, outcome.job.ranks)}
    assert sum(row["prefill_tokens"] for row in steps) == sum(reply.prompt for reply in outcome.replies)
    decoded = sum(reply.output - 1 for reply in outcome.replies)
    spare = len(outcome.replies) if outcome.job.engine == "sglang" else 0
    assert decoded <= sum(row["decode_tokens"] for row in steps) <= decoded + spare


def test_the_steps_are_those_of_the_engines_own_labels(outcome):
    """Only the offline runs print labels."""
    labelled = labels.STEPS_OF[outcome.job.engine](outcome.run.stdout)
    assert bool(labelled) == isinstance(outcome.job, Offline)
    if not labelled:
        return
    rows = outcome.summary["steps"]
    assert sum(row["count"] for row in rows) == len(labelled)
    for row in rows:
        sizes = range(row["min_tokens"], row["max_tokens"] + 1)
        alike = [
            step
            for step in labelled
            if step.phase == row["phase"] and step.prefill_tokens + step.decode_tokens in sizes
        ]
        assert (row["source"], row["count"]) == (outcome.job.engine, len(alike))
        for field in "requests", "prefill_tokens", "decode_tokens":
            assert row[field] == sum(getattr(step, field) for step in alike)


def test_the_steps_hold_all_the_work_of_the_traffic(outcome):
    """SGLang fills a batch's tables before it runs the batch, which after a pause is before any step."""
    traffic = outcome.since_warm("report", "--format", "json")
    outside = outcome.since_warm("export", "shapes", "--phase", "startup")["operators"]
    assert {op["name"] for op in outside} <= BEFORE_A_STEP[outcome.job.engine]
    placed = sum(row["gpu_ns"] for row in traffic["steps"]) + sum(op["total_ns"] for op in outside)
    assert placed == sum(row["total_ns"] for row in traffic["buckets"])


def test_attention_is_in_its_bucket(outcome):
    names = "_fwd_kernel", "_vllm_fa3_C::fwd"
    operators = [op for op in outcome.run.shapes["operators"] if op["name"] in names]
    assert {kernel["bucket"] for op in operators for kernel in op["kernels"]} == {"attention"}


def test_the_projections_are_placed_in_their_modules(outcome):
    names = {row["name"] for row in outcome.since_warm("report", "--format", "json")["modules"]}
    assert {f"model.layers.*.self_attn.{name}" for name in ("qkv_proj", "o_proj")} <= names


def test_graphs_are_named_after_their_steps(outcome):
    for graph in outcome.since_warm("report", "--format", "json")["graphs"]:
        assert re.fullmatch(r"(prefill|decode|mixed|/)+, [\d,-]+ tokens?(, \d+ pieces)?", graph["label"])


def test_graphs_are_counted_node_by_node(outcome):
    ledger = outcome.run.ledger
    kernels = [kernel for operator in outcome.run.shapes["operators"] for kernel in operator["kernels"]]
    assert column(kernels, "in_graph") == kernel_column(ledger, "in_graph")
    assert sum(graph["launches"] for graph in outcome.summary["graphs"]) == ledger.graphs.count
    assert (ledger.graphs.count > 0) == isinstance(outcome.job, Server)


def test_each_rank_is_a_process(outcome):
    expected = list(range(outcome.job.ranks))
    assert sorted(device["index"] for device in outcome.summary["devices"]) == expected
    if outcome.job.ranks > 1:
        ranks = [process["rank"] for process in outcome.summary["processes"]]
        assert sorted(rank for rank in ranks if rank is not None) == expected


def test_the_summary_is_printed_once(outcome):
    assert screens(outcome.run.stderr) == 1
