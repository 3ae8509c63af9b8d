"""cuLaunchGrid and its kin, and cuLaunchCooperativeKernelMultiDevice, are launches like any other."""

import re

import pytest

from tests.support.agreement import assert_agrees


def by_count(run):
    return {op["args"]["1"]: op for op in run.shapes["operators"] if "scale" in op["name"]}


@pytest.mark.parametrize("scenario", ["staged", "forgotten", "devices"])
def test_counts_and_times_equal_the_ledger(sim, scenario, timer):
    run = sim.run("deprecated_launches", scenario, env={"KHOOK_TIMER": timer})
    assert_agrees(run, timer)
    assert run.summary["coverage"]["unhooked"] == 0
    reached = ["staged_functions"] if scenario == "forgotten" else []
    assert [re.search(r"its bound on (\w+)", warning)[1] for warning in run.summary["warnings"]] == reached


def test_staged_geometry_and_arguments_are_those_at_the_launch(sim, timer):
    calls = by_count(sim.run("deprecated_launches", "staged", env={"KHOOK_TIMER": timer}))
    assert {count: (op["calls"], op["args"]["2"], op["args"]["0"]["offset"]) for count, op in calls.items()} == {
        100: (2, 0.5, 256),
        900: (1, 0.5, 256),
    }
    geometry = [
        [op["kernels"][0][key] for key in ("grid", "block", "dynamic_shared")] for op in (calls[100], calls[900])
    ]
    assert geometry == [[[3, 5, 1], [8, 4, 2], 128], [[7, 1, 1], [8, 4, 2], 128]]


def test_a_block_shape_that_was_not_kept_is_unknown(sim):
    [op] = sim.run("deprecated_launches", "forgotten").shapes["operators"]
    assert (op["name"], op["kernels"][0]["grid"], op["kernels"][0]["block"]) == ("plain", [1, 1, 1], None)


def test_each_device_keeps_its_own_arguments_and_time(sim):
    run = sim.run("deprecated_launches", "devices")
    spent = {device: sum(each.duration for each in run.ledger.executions if each.device == device) for device in (0, 1)}
    assert spent[0] != spent[1]
    assert {count: (op["calls"], op["total_ns"]) for count, op in by_count(run).items()} == {
        100: (3, spent[0]),
        900: (3, spent[1]),
    }
