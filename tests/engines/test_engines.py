"""Unmodified vLLM and SGLang on the simulated GPU, with models of two layers. Each run serves all of these tests."""

import re

import pytest

from tests.engines.jobs import Offline, Server
from tests.engines.models import MODELS
from tests.engines.traffic import DEADLINE_S
from tests.support.agreement import assert_counts_agree, assert_times_agree, column, kernel_column, screens

VLLM_GRAPHS = "--max-num-seqs 8 --max-num-batched-tokens 256"
SGLANG_GRAPHS = "--max-running-requests 8 --chunked-prefill-size 256"
JOBS = {
    "vllm-offline-eager-dense": Offline("vllm", "tiny-dense", options={"enforce_eager": True}),
    "vllm-serve-moe-ctrl-c": Server("vllm", "tiny-moe", flags=VLLM_GRAPHS),
    "vllm-serve-two-ranks-sigkill": Server("vllm", "tiny-dense", flags=VLLM_GRAPHS, ranks=2, killed=True),
    "sglang-offline-eager-dense": Offline("sglang", "tiny-dense", options={"disable_cuda_graph": True}),
    "sglang-serve-moe-ctrl-c": Server("sglang", "tiny-moe", flags=SGLANG_GRAPHS),
    "sglang-serve-two-ranks-sigkill": Server("sglang", "tiny-dense", flags=SGLANG_GRAPHS, ranks=2, killed=True),
}

# These reach the driver through neither PyTorch nor Triton, so khook has only their raw arguments.
THROUGH_TVM_FFI = re.compile(r"sglang::|kernel_cutlass_kernel_flashinfer")

pytestmark = [
    pytest.mark.timeout(2 * DEADLINE_S),
    pytest.mark.parametrize("outcome", JOBS.values(), ids=JOBS, indirect=True),
]


def test_the_engine_answers_as_it_was_asked(outcome):
    assert outcome.replies == outcome.job.requests


def test_counts_and_times_equal_the_ledger(outcome):
    assert_counts_agree(outcome.summary, outcome.run.ledger)
    assert_times_agree(outcome.summary, outcome.run.ledger)


def test_kernels_have_shapes(outcome):
    coverage = outcome.summary["coverage"]
    assert (coverage["folded"], coverage["unhooked"]) == (0, 0)
    bare = {operator["name"] for operator in outcome.run.shapes["operators"] if operator["source"] == "kernel"}
    if outcome.job.engine == "sglang":
        bare = {name for name in bare if not THROUGH_TVM_FFI.search(name)}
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
