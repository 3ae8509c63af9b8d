"""No call into the driver or CUPTI is made under a lock that the program's threads wait for without a deadline."""

import subprocess
from pathlib import Path

import pytest

from tests.support.harness import LIBRARY, PROGRAMS

# Only these are held across such calls. The program's threads try them, or wait for them with a deadline.
MAY_BE_HELD = {"timer.c lock", "event_pairs.c reading_lock", "capsule.c lock"}
RUNS = [
    ("hooked_calls mixed", {}),
    ("hooked_calls copies", {}),
    ("hooked_calls batches", {}),
    ("hooked_calls reused_handles", {}),
    ("hooked_calls unhooked", {}),
    ("hooked_calls mixed", {"SIMGPU_BYPASS_EVERY": 7, "SIMGPU_BYPASS_ROUTE": "record"}),
    ("hooked_calls mixed", {"SIMGPU_CUPTI": "refusing"}),
    ("hooked_calls only_records", {}),
    ("capsule_cases globals", {"KHOOK_CAPTURE": "tally_up"}),
    ("graph_shapes children", {}),
    ("graph_shapes cloned", {}),
    ("graph_shapes changed_node", {}),
    ("graph_shapes updated", {"KHOOK_GRAPHS": "whole"}),
    ("nccl_calls one_thread_two_devices", {}),
    ("nvtx_ranges while_stopped", {"KHOOK_START": "profiler"}),
    ("blas_calls in_graph", {}),
    ("dnn_calls graph", {}),
]


def lock_names():
    """By offset. A symbol table lists each file's own variables after its name."""
    names, file = {"0": "a lock on the heap"}, None
    for line in subprocess.check_output(["readelf", "--syms", "--wide", LIBRARY], text=True).splitlines():
        fields = line.split()
        if fields[3:4] == ["FILE"] and len(fields) == 8:
            file = Path(fields[7]).name
        elif fields[3:4] == ["OBJECT"] and len(fields) == 8:
            names[fields[1].lstrip("0")] = f"{file} {fields[7]}"
    return names


@pytest.fixture(scope="module")
def facts(module_sim, tmp_path_factory):
    log = tmp_path_factory.mktemp("locks") / "log"
    for command, env in RUNS:
        for timer in ("cupti", "events") if not env else ("auto",):
            spied = {"KHOOK_TIMER": timer, "LD_PRELOAD": PROGRAMS / "liblock_spy.so", "LOCK_SPY": log, **env}
            module_sim.run(*command.split(), env=spied)
    names, found = lock_names(), {"held": set(), "waits": set(), "nests": set()}
    for kind, lock, detail in map(str.split, log.read_text().splitlines()):
        found[kind].add((names.get(lock, "a lock in a table"), names.get(detail, detail)))
    return found


def test_few_locks_are_held_across_a_call(facts):
    assert sorted((lock, call) for lock, call in facts["held"] if lock not in MAY_BE_HELD) == []
    assert {lock for lock, _ in facts["held"]} == MAY_BE_HELD


def test_the_program_never_waits_for_those_without_a_deadline(facts):
    waited_for = {lock for lock, _ in facts["waits"]}
    assert "site.c lock" in waited_for
    assert waited_for & MAY_BE_HELD == set()


def test_nor_for_a_thread_that_waits_for_them(facts):
    assert facts["nests"]
    assert {
        (outer, inner) for outer, inner in facts["nests"] if inner in MAY_BE_HELD and outer not in MAY_BE_HELD
    } == set()
