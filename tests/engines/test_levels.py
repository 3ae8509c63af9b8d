"""The levels of detail on unmodified vLLM."""

import pytest

from tests.engines import traffic
from tests.engines.jobs import Server
from tests.engines.traffic import DEADLINE_S
from tests.support.agreement import assert_counts_agree, column

FLAGS = "--max-num-seqs 8 --max-num-batched-tokens 256"
REQUESTS = traffic.random_lengths(120, 400, 60)


@pytest.mark.timeout(4 * DEADLINE_S)
def test_thirty_glimpses_give_the_heaviest_families(sim):
    """One client, so that both runs take the same steps. The full run's times are the ledger's."""
    full = Server("vllm", "tiny-dense", flags=FLAGS, requests=REQUESTS, clients=1).run(sim)
    steps = sum(row["count"] for row in full.since_warm("report", "--format", "json")["steps"])
    settings = {"KHOOK_DETAIL": "sampled", "KHOOK_SAMPLE": f"{100 * 30 / steps:f}%"}
    sampled = Server("vllm", "tiny-dense", flags=FLAGS, requests=REQUESTS, clients=1, settings=settings).run(sim)
    assert_counts_agree(sampled.summary, sampled.run.ledger)
    found = sampled.since_warm("report", "--format", "json")
    assert 28 <= found["processes"][0]["glimpses"] <= 32

    families = ("report", "--by", "family", "--phase", "decode", "--format", "json")
    truth = column(full.since_warm(*families)["rows"], "total_ns", "id")
    estimates = column(sampled.since_warm(*families)["rows"], "estimate_ns", "id")
    errors = {name: estimates[name] / ns - 1 for name, ns in truth.most_common(10)}
    print(errors)
    assert len(errors) == 10
    assert max(map(abs, errors.values())) < 0.05
