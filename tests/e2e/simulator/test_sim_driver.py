"""The simulated driver itself: what it refuses, its switches and its ledger. khook is not loaded."""

import csv
import json
import re
import signal
import sys
from itertools import pairwise

import pytest

from tests.sim import ledger
from tests.support.harness import PROGRAMS, ROOT

LOOK_UP = """
import ctypes, json, sys
driver = ctypes.CDLL("libcuda.so.1")
for base, version, flags, symbol in json.load(open(sys.argv[1])):
    found = ctypes.c_void_p()
    result = driver.cuGetProcAddress_v2(base.encode(), ctypes.byref(found), version, ctypes.c_uint64(flags), None)
    export = ctypes.cast(getattr(driver, symbol), ctypes.c_void_p).value if symbol and hasattr(driver, symbol) else None
    if result or found.value != export or (symbol and not export):
        print(base, version, flags, symbol)
"""


def run(sim, program, scenario, env=None, **options):
    return sim.run(program, scenario, khook=False, env=env, **options)


def wrong_look_ups(sim, requests, env=None):
    path = sim.folder / "requests.json"
    path.write_text(json.dumps(requests))
    return sim.run(sys.executable, "-c", LOOK_UP, path, khook=False, env=env).stdout.splitlines()


@pytest.mark.parametrize("scenario", ["refusals", "functions", "events", "virtual_memory", "life"])
def test_driver_contract(sim, scenario):
    assert run(sim, "sim_driver", scenario).ledger.calls["cuInit"] >= 1


@pytest.mark.parametrize("scenario", ["modes", "refusals"])
def test_captured_work_does_not_run(sim, scenario):
    assert run(sim, "sim_graphs", scenario).ledger.executions == []


def test_copies_are_listed_with_their_bytes(sim):
    executions = run(sim, "sim_driver", "copies").ledger.executions
    assert [(each.name, each.bytes, each.source, each.target) for each in executions if each.kind != "kernel"] == [
        ("HtoD", 16, "pageable", "array"),
        ("DtoD", 4, "array", "device"),
        ("memset", 4, "", "device"),
        ("DtoH", 8, "device", "pageable"),
        ("DtoH", 8, "device", "pinned"),
    ]


@pytest.mark.parametrize(("merge", "sizes"), [(1, [300, 400, 4]), (0, [100, 200, 400, 4])])
def test_batched_copies(sim, merge, sizes):
    executions = run(sim, "sim_driver", "batch", {"SIMGPU_MERGE_BATCHES": merge}).ledger.executions
    assert [each.bytes for each in executions] == sizes


def test_the_host_cannot_read_device_memory(sim):
    run(sim, "sim_driver", "host_read", status=-signal.SIGSEGV)


@pytest.mark.parametrize(("policy", "status"), [("fail", 86), ("log", 0)])
def test_a_violation_fails_the_test(sim, policy, status):
    result = run(sim, "sim_driver", "dead_event", {"SIMGPU_VIOLATIONS": policy}, status=status, violations=True)
    assert "simgpu: violation: cuEventQuery used an event" in result.stderr
    with pytest.raises(ledger.ViolationError):
        ledger.read(result.ledger_path)


def test_the_ledger_survives_sigkill(sim):
    result = run(sim, "sim_driver", "killed", {"SIMGPU_DURATIONS": "other=1,pl*=5000"}, status=-signal.SIGKILL).ledger
    assert [each.grid for each in result.executions] == [(1, 1, 1), (2, 1, 1), (3, 1, 1)]
    assert result.kernels == {"plain": ledger.Total(count=3, total_ns=15000)}
    assert result.calls["cuLaunchKernel"] == 3
    assert result.busy_ns() == 15000


def test_durations_from_a_file_and_overlap(sim, tmp_path):
    (tmp_path / "durations").write_text("void f<1, 2>()=1\nplain=10000000000\n")
    env = {"SIMGPU_DURATIONS": f"@{tmp_path}/durations", "SIMGPU_OVERLAP": 700}
    executions = run(sim, "sim_driver", "killed", env, status=-signal.SIGKILL).ledger.executions
    assert [first.end - second.start for first, second in pairwise(executions)] == [700, 700]


@pytest.mark.parametrize(
    ("env", "output"),
    [
        ({}, "init 0 0000:18:00.0 0000:19:00.0"),
        ({"SIMGPU_DEVICES": 4, "CUDA_VISIBLE_DEVICES": "3,GPU-516e8ba8,9,1"}, "init 0 0000:1B:00.0 0000:18:00.0"),
        ({"CUDA_VISIBLE_DEVICES": ""}, "init 100"),
        ({"SIMGPU_INIT_ERROR": 803}, "init 803"),
    ],
)
def test_visible_devices(sim, env, output):
    assert run(sim, "sim_driver", "describe", {"CUDA_VISIBLE_DEVICES": None, **env}).stdout.split() == output.split()


@pytest.mark.parametrize(("switch", "output"), [(1, "reused\n"), (0, "fresh\n")])
def test_handle_reuse(sim, switch, output):
    assert run(sim, "sim_driver", "reuse", {"SIMGPU_REUSE_HANDLES": switch}).stdout == output


def test_a_bad_switch_is_refused(sim):
    assert "SIMGPU_GAP cannot be" in run(sim, "sim_driver", "describe", {"SIMGPU_GAP": "1us"}, status=86).stderr


def test_branches_of_a_graph_run_side_by_side(sim):
    first, left, right, last = run(sim, "sim_graphs", "branches").ledger.executions
    assert first.end <= left.start == right.start
    assert left.end < right.end <= last.start


def test_nodes_are_numbered_as_on_hardware(sim):
    executions = run(sim, "sim_graphs", "numbering").ledger.executions
    assert {each.node: each.grid[0] for each in executions} == {
        executions[0].graph << 32 | number: number for number in (1, 4, 5, 6)
    }


def test_a_conditional_body_runs_as_often_as_its_default_says(sim):
    assert [each.grid[0] for each in run(sim, "sim_graphs", "conditions").ledger.executions] == [13, 13, 13]


def test_updates_change_the_arguments_of_later_replays(sim):
    env = {"SIMGPU_PLUGIN": PROGRAMS / "libsim_bodies.so", "SIMGPU_LEDGER_ARGUMENTS": 1}
    result = run(sim, "sim_graphs", "updates", env).ledger
    kernels = [each for each in result.executions if each.kind == "kernel"]
    assert [bytes.fromhex(each.arguments)[8] for each in kernels] == [1, 10, 10, 100]
    assert len({each.node for each in kernels}) == 1
    assert result.graphs.count == 5


def test_get_proc_address_agrees_with_real_drivers(sim, shared_data):
    flags = {"default": 0, "legacy": 1, "per_thread": 2}
    with (shared_data / "proc_address.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if int(row["min_cudaVersion"]) <= 13000]
    requests = [
        [row["base_name"], min(int(row[bound]), 13000), flags[row["flags"]], row["exported_symbol"]]
        for row in rows
        for bound in ("min_cudaVersion", "max_cudaVersion")
    ]
    assert len(requests) > 5000
    assert wrong_look_ups(sim, requests) == []


def test_an_older_driver_lacks_newer_entry_points(sim):
    requests = [
        ["cuFuncGetParamInfo", 12040, 0, "cuFuncGetParamInfo"],
        ["cuCtxSynchronize", 13000, 0, "cuCtxSynchronize"],
    ]
    assert wrong_look_ups(sim, requests, {"SIMGPU_DRIVER_VERSION": 12020}) == [
        "cuFuncGetParamInfo 12040 0 cuFuncGetParamInfo"
    ]


def test_the_manual_lists_every_switch():
    def switches(paths):
        return {name for path in paths for name in re.findall(r"SIMGPU_[A-Z_]*[A-Z]", path.read_text())}

    read = {
        name
        for path in (ROOT / "tests/sim").rglob("*.[ch]")
        for name in re.findall(r'"(SIMGPU_[A-Z_]+)"', path.read_text())
    }
    constants = {"SIMGPU_FOREVER"}
    assert switches([ROOT / "docs/internals/simulator.md"]) - constants == read | switches([ROOT / "scripts/simulate"])
