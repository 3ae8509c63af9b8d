"""What NVML tells of the GPU, and that all else works without it. The jobs run side by side."""

import sys
from pathlib import Path

import pytest

from tests.support.harness import BUILD, KHOOK, run_khook, wait_until
from tests.support.puppet import GPU

NVML = {"LD_LIBRARY_PATH": BUILD / "sim/nvml"}
FIGURES = ["sm_clock_mhz", "power_w", "energy_j", "throttled_share", "throttle_reasons", "sm_activity"]
WORK = """
use()
for _ in range(20):
    with label("execute_context_0(0)_generation_50(50)"):
        work("decode", ns=100_000_000)
"""
JOBS = {
    "plain": {},
    "throttled": {"SIMGPU_NVML_MHZ": 1485, "SIMGPU_NVML_REASONS": 0x4 | 0x8 | 0x40, "SIMGPU_NVML_XID": 79},
    "before Hopper": {"SIMGPU_CAPABILITY": 80},
    "refusing": {"SIMGPU_NVML": "refusing"},
    "hanging": {"SIMGPU_NVML": "hanging"},
    "absent": {"LD_LIBRARY_PATH": None},
}
# What NVML lists: pids and their bytes.
LISTS = {"neighbour": "{pid} 5\\n1 1073741824\\n", "container": "1 5\\n", "neighbour of a container": "1 5\\n2 5\\n"}


@pytest.fixture(scope="module")
def runs(module_sim):
    def start(env, *lines):
        return module_sim.start(KHOOK, "run", "--", sys.executable, GPU, *lines, WORK, khook=False, env={**NVML, **env})

    started = {name: start(env) for name, env in JOBS.items()}
    for name, text in LISTS.items():
        line = f"Path('{name}').write_text(f'{text}')".replace("{pid}", "{os.getpid()}")
        started[name] = start({"SIMGPU_NVML_PROCESSES": name}, line)
    started["preloaded"] = module_sim.start(sys.executable, GPU, WORK, env=NVML)
    return {name: run.finish() for name, run in started.items()}


def findings(run, kind):
    return [finding for finding in run.summary["findings"] if finding["kind"] == kind]


@pytest.mark.parametrize("name", ["plain", "preloaded"])
def test_clock_power_activity_and_energy(runs, name):
    summary = runs[name].summary
    (device,) = summary["devices"]
    assert (device["sm_clock_mhz"], device["throttled_share"], device["throttle_reasons"]) == (1980, 0, [])
    assert device["power_w"] == pytest.approx(400, rel=0.05)
    assert device["energy_j"] == pytest.approx(400 * device["recorded_ns"] / 1e9, rel=0.05)
    assert [device[f"{unit}_activity"] for unit in ("sm", "tensor", "dram")] == pytest.approx([0.8, 0.3, 0.6])
    assert summary["energy_per_token_j"] == pytest.approx(400 * device["span_ns"] / 1e9 / 1000, rel=0.1)
    assert "1,980 MHz" in runs[name].stderr and "J/token" in runs[name].stderr
    assert findings(runs[name], "throttled") + findings(runs[name], "neighbour") == []


def test_throttling_is_a_finding_and_an_xid_a_warning(runs):
    run = runs["throttled"]
    (device,) = run.summary["devices"]
    assert (device["throttled_share"], device["throttle_reasons"], device["xids"]) == (1, ["power", "heat"], [79])
    assert "(power and heat), and ran 25% below" in findings(run, "throttled")[0]["headline"]
    assert "Xid 79" in run.stderr and "Xid 79" in run_khook("status", run.out).stdout


def test_diff_warns_only_when_clocks_differ(runs):
    def diff(other):
        return run_khook("diff", runs["plain"].out, runs[other].out).stdout

    assert "clocks differ: 1980 MHz in the old run, 1485 MHz" in diff("throttled")
    assert "clocks" not in diff("preloaded") + diff("absent")


def test_neighbour_is_never_guessed_from_a_pid(runs):
    assert "1.00 GiB" in findings(runs["neighbour"], "neighbour")[0]["evidence"]
    assert findings(runs["container"], "neighbour") == []
    assert "held" not in findings(runs["neighbour of a container"], "neighbour")[0]["evidence"]


def test_older_gpu_has_no_activity(runs):
    (device,) = runs["before Hopper"].summary["devices"]
    assert (device["sm_clock_mhz"], device["sm_activity"]) == (1980, None)


@pytest.mark.parametrize("name", ["refusing", "hanging", "absent"])
def test_figures_are_unknown_and_all_else_works(runs, name):
    summary = runs[name].summary
    assert [summary["devices"][0][figure] for figure in FIGURES] == [None] * len(FIGURES)
    assert summary["energy_per_token_j"] is None
    assert (summary["coverage"]["timed"], summary["warnings"]) == (20, [])
    assert "MHz" not in runs[name].stderr


def test_no_sampler_outlives_its_job(runs):
    def is_left(process):
        try:
            return str(runs["hanging"].out).encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    wait_until(lambda: not any(map(is_left, Path("/proc").glob("[0-9]*"))), "the sampler's end", 30)
