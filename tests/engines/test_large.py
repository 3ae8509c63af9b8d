"""vLLM at its default sizes with large models, after enough traffic to meet most token counts."""

import pytest

from tests.engines.jobs import Server
from tests.engines.traffic import DEADLINE_S, random_lengths
from tests.support.agreement import assert_counts_agree, assert_times_agree

REQUESTS = random_lengths(5000, longest_prompt=2000, longest_output=24)
JOBS = {model: Server("vllm", model, requests=REQUESTS, clients=16) for model in ("qwen3-30b", "llama-80-layers")}

pytestmark = [
    pytest.mark.timeout(3 * DEADLINE_S),
    pytest.mark.parametrize("outcome", JOBS.values(), ids=JOBS, indirect=True),
]


def test_the_engine_answers_as_it_was_asked(outcome):
    assert outcome.replies == REQUESTS


def test_counts_and_times_equal_the_ledger(outcome):
    assert_counts_agree(outcome.summary, outcome.run.ledger)
    assert_times_agree(outcome.summary, outcome.run.ledger)


def test_nothing_is_folded(outcome):
    assert outcome.summary["coverage"]["folded"] == 0


def test_the_traffic_has_shapes(outcome):
    assert outcome.since_warm("report", "--format", "json")["coverage"]["shape_share"] >= 0.99
