"""Held and peak bytes, refused allocations and steady growth."""

import json

import pytest

from tests.support.agreement import report
from tests.support.harness import run_khook

MIB = 1 << 20
SMALL_GPU = {"SIMGPU_MEMORY": 1000 * MIB}


def table(run):
    return json.loads(run_khook("report", run.out, "--by", "memory", "--format", "json").stdout)


@pytest.mark.parametrize(("seed", "start"), [(1, "now"), (2, "now"), (3, "manual")])
def test_held_and_peak_bytes_are_the_drivers(sim, seed, start):
    run = sim.run("allocations", "seeded", env={"SEED": seed, "KHOOK_START": start})
    held, peak = map(int, run.stdout.split())
    (memory,) = run.summary["memory"]
    assert (memory["held_bytes"], memory["peak_bytes"], memory["refused"]) == (held, peak, [])
    total = table(run)["total"]
    assert (total["held_bytes"], total["at_peak_bytes"]) == (held, peak)


def test_each_call_site_has_its_row(sim):
    run = sim.run("allocations", "kinds")
    rows = table(run)["rows"]

    def figures(word):
        own = [row for row in rows if word in row["stack"] + row["allocator"]]
        return tuple(sum(row[key] for row in own) // MIB for key in ("held_bytes", "peak_bytes", "at_peak_bytes"))

    assert figures("load_weights") == (600, 600, 600)
    assert figures("use_scratch") == (0, 300, 300)
    assert figures("make_cache") == (100, 100, 0)
    assert figures("cuArrayCreate") == (0, 2, 0)
    (memory,) = run.summary["memory"]
    assert [memory[f"{kind}_bytes"] // MIB for kind in ("held", "peak", "managed", "pinned")] == [700, 900, 5, 8]
    assert memory["tensor_bytes"] is None


def test_off_follows_nothing(sim):
    run = sim.run("allocations", "seeded", env={"SEED": 1, "KHOOK_MEMORY": "off"})
    assert run.summary["memory"] == []
    assert table(run)["total"]["held_bytes"] is None


@pytest.mark.parametrize(("ending", "status"), [("killed", -9), ("failed", 1)])
def test_refusal_that_ends_the_program_says_who_held_what(sim, ending, status):
    run = sim.run("allocations", f"refused_and_{ending}", env=SMALL_GPU, status=status)
    summary = report(run.out)
    assert (summary["status"]["state"], summary["status"]["error"]) == ("faulted", "CUDA_ERROR_OUT_OF_MEMORY")
    (refusal,) = summary["memory"][0]["refused"]
    assert [refusal[key] // MIB for key in ("bytes", "held_bytes", "free_bytes", "others_bytes")] == [500, 600, 400, 0]
    assert "ask_too_much" in refusal["stack"]
    assert all("load_weights" in holder["stack"] for holder in refusal["holders"])
    text = run_khook("status", run.out, status=3).stdout
    assert "500 MiB of device memory was refused on GPU 0" in text and "load_weights" in text


@pytest.mark.parametrize(("ending", "status"), [("recovered", 1), ("done", 0)])
def test_refusal_that_the_program_gets_over_is_no_alarm(sim, ending, status):
    run = sim.run("allocations", f"refused_and_{ending}", env=SMALL_GPU, status=status)
    assert [refusal["recovered"] for refusal in run.summary["memory"][0]["refused"]] == [True]
    assert "was refused" not in run.stderr
    assert run_khook("status", run.out).stdout.startswith("ended")


def test_only_growth_that_goes_on_is_a_finding(sim):
    runs = [sim.start("allocations", name) for name in ("leaking", "levelling_off")]
    leaking, level = (
        [each for each in run.finish().summary["findings"] if each["kind"] == "memory_growth"] for run in runs
    )
    assert [finding["where"] for finding in leaking] in (
        ["make_cache (cuMemAlloc)"],
        ["scenario_allocate (cuMemAlloc)"],
    )
    assert level == []
