"""The levels of detail on unmodified vLLM."""

import pytest

from tests.engines import traffic
from tests.engines.jobs import Server
from tests.engines.traffic import DEADLINE_S
from tests.support.agreement import assert_counts_agree, assert_times_agree, column

FLAGS = "--max-num-seqs 8 --max-num-batched-tokens 256"
REQUESTS = traffic.random_lengths(120, 400, 60)


@pytest.mark.timeout(4 * DEADLINE_S)
def test_thirty_glimpses_give_the_heaviest_families(sim):
    """One client, so that both runs take the same steps."""
    full = Server("vllm", "tiny-dense", flags=FLAGS, requests=REQUESTS, clients=1).run(sim)
    steps = sum(row["count"] for row in full.since_warm("report", "--format", "json")["steps"])
    settings = {"KHOOK_DETAIL": "sampled", "KHOOK_SAMPLE": f"{100 * 30 / steps:f}%"}
    sampled = Server("vllm", "tiny-dense", flags=FLAGS, requests=REQUESTS, clients=1, settings=settings).run(sim)
    assert_times_agree(full.summary, full.run.ledger)
    assert_counts_agree(sampled.summary, sampled.run.ledger)
    found = sampled.since_warm("report", "--format", "json")
    assert 28 <= found["processes"][0]["glimpses"] <= 32

    # A family's ID depends on the sizes that were seen, so the full run's families serve both.
    shapes = ("export", "shapes", "--phase", "decode")
    operators = full.since_warm(*shapes)["operators"]
    by_id = column(sampled.since_warm(*shapes)["operators"], "estimate_ns", "id")
    truth = column(operators, "total_ns", "family")
    estimates = column([{**op, "estimate_ns": by_id[op["id"]]} for op in operators], "estimate_ns", "family")
    errors = {name: estimates[name] / ns - 1 for name, ns in truth.most_common(10)}
    assert len(errors) == 10
    assert max(map(abs, errors.values())) < 0.05, errors
