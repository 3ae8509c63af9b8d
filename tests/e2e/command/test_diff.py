"""khook diff, on small traces whose differences are known."""

import csv
import io
import random

import pytest

from tests.support.traces import HOSTILE_NAMES, Trace, hostile_trace, strict_json

MM = ("aten::mm", "sgemm_nn", 100)
ADD = ("aten::add", "add_kernel", 20)
NORM = ("aten::native_layer_norm", "layer_norm_kernel", 50)
FUSED = ("aten::addmm", "sgemm_nn_bias", 105)


def steps(work, count=10, spread=0, seed=0, range_name="step"):
    """Each step runs (operator, kernel, microseconds) in turn."""
    trace, at, dice = Trace(), 1000, random.Random(seed)
    for step in range(count):
        trace.host("user_annotation", range_name.format(step), at, 1000 * len(work))
        for operator, kernel, duration in work:
            trace.operator(operator, at + 1, 10, [[64, 64], [64, 64]])
            trace.launch(kernel, at + 2, at + 10, round(duration * dice.uniform(1 - spread, 1 + spread), 3))
            at += 1000
        at += 100
    return trace


@pytest.fixture
def diff(khook, tmp_path):
    def run(old, new, *flags, **options):
        return khook("diff", old.save(tmp_path / "old.json"), new.save(tmp_path / "new.json"), *flags, **options)

    return run


@pytest.fixture
def diff_json(diff):
    return lambda *arguments, **options: strict_json(diff(*arguments, "--format", "json", **options).stdout)


def verdicts(rows):
    return {row["name"]: row["verdict"] for row in rows}


def test_a_fused_kernel_stands_against_those_it_replaced(diff, diff_json):
    old, new = steps([MM, ADD, ADD, NORM]), steps([FUSED, NORM])
    result = diff_json(old, new)
    assert (result["old"]["total_ns"], result["new"]["total_ns"], result["verdict"]) == (1900_000, 1550_000, "faster")
    assert verdicts(result["kernels"]) == {MM[1]: "gone", ADD[1]: "gone", FUSED[1]: "new", NORM[1]: "same"}
    assert verdicts(result["operators"]) == {MM[0]: "gone", ADD[0]: "gone", FUSED[0]: "new", NORM[0]: "same"}
    assert verdicts(result["buckets"]) == {"gemm_linear": "slower", "elementwise_reduce": "gone", "norm": "same"}

    block = diff(old, new, "--by", "kernel").stdout.partition("new and gone kernels")[2]
    assert all(kernel in block for kernel in (MM[1], ADD[1], FUSED[1])) and NORM[1] not in block
    assert block.splitlines()[-1].split() == ["gone", "against", "new", "1.40", "ms", "1.05", "ms", "-25%", "faster"]


def test_more_calls_are_told_from_slower_calls(diff_json):
    rows = diff_json(steps([MM, ADD]), steps([(*MM[:2], 130), ADD, ADD]), "--by", "op")["rows"]
    assert [
        (row["name"], row["old_call_ns"], row["new_call_ns"], row["new_calls"], row["verdict"]) for row in rows
    ] == [
        ("aten::mm", 100_000, 130_000, 10, "slower"),
        ("aten::add", 20_000, 20_000, 20, "more calls"),
    ]


def test_units_of_work(diff, diff_json):
    old, new = steps([MM, ADD], 10), steps([MM, ADD], 25)
    whole = diff_json(old, new)
    assert whole["change"] == pytest.approx(1.5)
    ids = [whole["kernels"][0]["id"], whole["operators"][0]["id"]]
    for flags in [("--work", "10,25"), *(("--per", unit) for unit in ["step", "aten::mm", *ids])]:
        result = diff_json(old, new, *flags, "--fail-above", "0")
        assert (result["old"]["ns"], result["new"]["ns"], result["new"]["work"]) == (120_000, 120_000, 25), flags
        assert result["verdict"] == "same"
    assert diff_json(old, new, "--per", "aten::mm", "--filter", "add_kernel")["new"]["ns"] == 20_000
    assert 'old.json: no range, operator or ID "epoch"' in diff(old, new, "--per", "epoch", status=1).stderr


def test_numbered_ranges_are_one_unit(diff_json):
    old, new = (steps([MM], count, range_name="ProfilerStep#{}") for count in (3, 12))
    assert diff_json(old, new, "--per", "ProfilerStep")["new"]["work"] == 12


def test_by_range(diff_json):
    [row] = diff_json(steps([MM]), steps([MM, NORM]), "--by", "range")["rows"]
    assert (row["name"], row["old_call_ns"], row["new_call_ns"], row["verdict"]) == ("step", 100_000, 150_000, "slower")


@pytest.mark.parametrize("seed", range(5))
def test_noise_is_told_from_change(diff_json, seed):
    old = steps([MM], 20, spread=0.5, seed=seed)
    assert diff_json(old, steps([MM], 20, spread=0.5, seed=seed + 100))["verdict"] in ("same", "unclear")
    steady = steps([MM], 20, spread=0.01, seed=seed)
    assert diff_json(steady, steps([(*MM[:2], 106)], 20, spread=0.01, seed=seed + 100))["verdict"] == "slower"


def test_a_large_change_in_larger_noise_is_not_the_same(diff_json):
    old, new = (steps([(*MM[:2], us) for us in (10, 10, slow)], count=1) for slow in (500, 900))
    assert diff_json(old, new)["verdict"] == "unclear"


def test_the_gate(diff, diff_json):
    old, new = steps([MM]), steps([(*MM[:2], 110)])
    assert "+10.00%, above the limit of 5%" in diff(old, new, "--fail-above", "5%", status=3).stderr
    assert diff_json(old, new, "--fail-above", "9.9", status=3)["failed"] is True
    assert diff_json(old, new, "--fail-above", "10")["failed"] is False
    assert diff_json(new, old, "--fail-above", "0")["failed"] is False


def test_a_run_with_no_work_passes_no_gate(diff):
    result = diff(steps([MM]), steps([ADD]), "--filter", "sgemm", "--fail-above", "5", status=1)
    assert "new.json" in result.stderr


def test_other_devices_are_named(diff_json):
    old, new = steps([MM]), steps([MM])
    assert diff_json(old, new)["warnings"] == []
    new.header["deviceProperties"][0]["name"] = "NVIDIA L4"
    [warning] = diff_json(old, new)["warnings"]
    assert "H100 80GB HBM3 in the old run, 1 x NVIDIA L4 in the new" in warning


@pytest.mark.parametrize(
    "flags",
    ["--work 10", "--work 0,1", "--work 1,nan", "--work 1,2,3", "--work 1,2 --per step", "--fail-above some", "--by x"],
)
def test_wrong_usage(diff, flags):
    assert flags.split()[0] in diff(steps([MM]), steps([MM]), *flags.split(), status=2).stderr


def test_names_stay_text(diff, diff_json):
    old, new = steps([MM]), hostile_trace()
    assert len(diff_json(old, new)["kernels"]) == len(HOSTILE_NAMES) + 1
    rows = list(csv.DictReader(io.StringIO(diff(old, new, "--format", "csv").stdout), strict=True))
    assert len(rows) == len(HOSTILE_NAMES) + 2
    assert not any(row["name"].startswith(("=", "-", "@")) for row in rows)
    assert "\x1b" not in diff(old, new).stdout
    assert "</script>" not in diff(old, new, "--format", "md").stdout.replace("\\<", "")
