"""The simulated CUPTI itself, seen by a small client. khook is not loaded."""

import signal
from collections import namedtuple

import pytest

Record = namedtuple("Record", "kind start end correlation node")
EXECUTIONS = 210


def run(sim, scenario, env=None, **options):
    return sim.run("sim_cupti", scenario, khook=False, env=env, **options)


def records(result):
    return [Record(*map(int, line.split())) for line in result.stdout.splitlines()]


def in_ledger(result):
    kinds = {"plain": 10, "memset": 2, "PtoP": 22}
    return [
        Record(kinds.get(each.name, 1), each.start, each.end, each.correlation, each.node)
        for each in result.ledger.executions
    ]


@pytest.mark.parametrize("version", [130001, 130200, 130500])
def test_records_equal_the_ledger(sim, version):
    result = run(sim, "work", {"SIMGPU_CUPTI_VERSION": version})
    assert len(records(result)) == EXECUTIONS
    assert sorted(records(result)) == sorted(in_ledger(result))


def test_shuffled_records_are_the_same_in_another_order(sim):
    result = run(sim, "work", {"SIMGPU_CUPTI_SHUFFLE": 1})
    assert records(result)[:20] != in_ledger(result)[:20]
    assert sorted(records(result)) == sorted(in_ledger(result))


def test_correlation_ids_wrap_and_skip_zero(sim):
    ids = [record.correlation for record in records(run(sim, "work", {"SIMGPU_CUPTI_FIRST_ID": 2**32 - 50}))]
    assert (min(ids), max(ids)) == (1, 2**32 - 1)


@pytest.mark.parametrize(
    ("scenario", "env"), [("flush", {}), ("callbacks", {}), ("early", {"SIMGPU_CUPTI_EARLY_EVERY": 1})]
)
def test_contract(sim, scenario, env):
    assert run(sim, scenario, env).ledger.kernel_count > 0


@pytest.mark.parametrize(
    ("env", "delivered", "timed", "dropped"),
    [
        ({"SIMGPU_CUPTI": "silent"}, 0, 0, 0),
        ({"SIMGPU_CUPTI_ZERO_AFTER": 50}, 210, 50, 0),
        ({"SIMGPU_CUPTI_STOP_AFTER": 50}, 50, 50, 0),
        ({"SIMGPU_CUPTI_DROP_EVERY": 10}, 189, 189, 21),
        ({"SIMGPU_CUPTI_DAMAGE_EVERY": 10, "SIMGPU_CUPTI_DAMAGE": "zero"}, 210, 189, 0),
        ({"SIMGPU_CUPTI_DAMAGE_EVERY": 10, "SIMGPU_CUPTI_DAMAGE": "reversed"}, 210, 189, 0),
        ({"SIMGPU_CUPTI_DAMAGE_EVERY": 10, "SIMGPU_CUPTI_DAMAGE": "unknown"}, 231, 210, 0),
        ({"SIMGPU_CUPTI_DAMAGE_EVERY": 10, "SIMGPU_CUPTI_DAMAGE": "tail"}, 210, 210, 0),
        ({"SIMGPU_BYPASS_EVERY": 10}, 230, 230, 0),
    ],
)
def test_losses(sim, env, delivered, timed, dropped):
    result = run(sim, "work", env)
    assert len(records(result)) == delivered
    assert sum(record.start < record.end for record in records(result)) == timed
    assert f"dropped {dropped}\n" in result.stderr


def test_the_clock_can_step(sim):
    result = run(sim, "work", {"SIMGPU_CUPTI_STEP": -(10**9), "SIMGPU_CUPTI_STEP_AFTER": 100})
    true_starts = {(each.correlation, each.node): each.start for each in in_ledger(result)}
    shifts = [record.start - true_starts[record.correlation, record.node] for record in records(result)]
    assert sorted(shifts) == [-(10**9)] * 110 + [0] * 100


def test_untraced_copy_nodes_end_the_records(sim):
    delivered = records(run(sim, "untraced_copies", {"SIMGPU_CUPTI_LEAK_AFTER": 30}))
    assert [record.start == 0 for record in delivered] == [False] * 30 + [True]


@pytest.mark.parametrize(
    ("env", "result"),
    [
        ({}, 0),
        ({"SIMGPU_CUPTI": "held"}, 39),
        ({"SIMGPU_CUPTI": "refusing"}, 15),
        ({"SIMGPU_DRIVER_VERSION": 12020, "SIMGPU_CUPTI_VERSION": 130001}, 15),
    ],
)
def test_subscription(sim, env, result):
    assert int(run(sim, "subscribe", env).stdout) == result


def test_a_crashing_release(sim):
    run(sim, "subscribe", {"SIMGPU_CUPTI": "crashing"}, status=-signal.SIGABRT)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ("before_init", "before cuInit"),
        ("after_refusal", "had been refused"),
        ("finalize", "cuptiFinalize"),
        ("timestamps", "timestamp callback"),
        ("misaligned", "not aligned"),
        ("nested_flush", "from a buffer or resource callback"),
        ("forked_flush", "child forked"),
        ("late_graph_trace", "GRAPH_TRACE"),
    ],
)
def test_broken_rules(sim, scenario, message):
    assert message in run(sim, scenario, {"SIMGPU_WATCH": "sim_cupti"}, status=86, violations=True).stderr


@pytest.mark.parametrize("scenario", ["before_init", "after_refusal", "finalize", "timestamps"])
def test_other_profilers_may_do_what_the_watched_one_may_not(sim, scenario):
    assert "violation" not in run(sim, scenario).stderr


@pytest.mark.parametrize("fast", [0, 1])
def test_sixteen_threads_lose_nothing(sim, fast):
    result = run(sim, "threads", {"SIMGPU_FAST": fast})
    assert int(result.stdout) == result.ledger.execution_count == 16 * 5010
    assert len(result.ledger.executions) == (0 if fast else 16 * 5010)
