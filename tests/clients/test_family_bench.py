"""`khook bench` of a family: its sizes count as often as the steps ran them."""

import json

import pytest

from tests.support.harness import CLIENT_PROGRAMS, run_khook

DURATIONS = {"SIMGPU_DURATIONS": "*sin_kernel*=40000,*cos_kernel*=10000"}


@pytest.fixture(scope="module")
def application(module_sim):
    return module_sim.run("sized_steps.py", env=DURATIONS)


@pytest.fixture(scope="module")
def bench(module_sim, application):
    families = json.loads(run_khook("report", application.out, "--by=family", "--format=json").stdout)["rows"]

    def run(name, *flags):
        (family,) = (row["id"] for row in families if row["name"] == name)
        flags = [*flags, "--repeat=1", "--format=json"]
        return json.loads(module_sim.khook("bench", family, application.out, *flags, env=DURATIONS).stdout)

    return run


def test_sizes_are_weighted_by_the_calls_of_steps_and_not_of_start_up(bench):
    results = bench("aten::mm")
    large, small = results["rows"]
    assert "[4096,4096] x" in large["shapes"] and "[8,4096]" in small["shapes"]
    assert large["warm_p50_ns"] > 2 * small["warm_p50_ns"]
    (family,) = results["families"]
    assert (family["phase"], family["application_calls"], family["covered_share"]) == ("decode", 8, 1)
    assert family["weighted_ns"] == pytest.approx((6 * small["warm_p50_ns"] + 2 * large["warm_p50_ns"]) / 8, abs=1)
    assert family["predicted_step_ns"] is None


def test_a_candidate_changes_a_step_only_at_the_sizes_that_it_supports(bench):
    (family,) = bench("aten::sin", "--candidate", f"{CLIENT_PROGRAMS}/sized_steps.py:faster", "--no-check")["families"]
    saved = 6 * 30_000 / 8
    assert family["speedup"] == pytest.approx(40_000 / (40_000 - saved))
    assert family["step_ns"] - family["predicted_step_ns"] == pytest.approx(saved, abs=1)
    assert family["step_change"] == pytest.approx(-saved / family["step_ns"], rel=1e-3)
