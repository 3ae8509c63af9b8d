"""Native stacks, from the launch to their names in the report."""

import json
import re
import shutil
import subprocess

import pytest

from tests.support.harness import PROGRAMS, run_khook


def times_by_caller(run):
    """The GPU time below each of the program's two launching functions."""
    rows = json.loads(run_khook("report", run.folder, "--by", "stack", "--format", "json").stdout)["rows"]
    callers = [(re.search(r"from_\w+", json.dumps(row)), row["total_ns"]) for row in rows]
    return {caller[0]: total_ns for caller, total_ns in callers if caller}


@pytest.fixture(params=["libunwind", "glibc"])
def unwinder(request, tmp_path):
    """Variables that leave khook only this unwinder."""
    if request.param == "libunwind":
        return {}
    (tmp_path / "libunwind.so.8").write_text("not a library")
    return {"LD_LIBRARY_PATH": tmp_path}


def test_all_tells_call_paths_apart(sim, unwinder):
    run = sim.run("native_stacks", "two_callers", env={"KHOOK_STACKS": "all", **unwinder})
    assert times_by_caller(run) == {"from_encoder": 3000, "from_decoder": 30000}
    assert ("libunwind" in run.stderr) == bool(unwinder)
    assert "libkhook" not in run_khook("report", run.folder, "--by", "stack", "--format", "json").stdout


@pytest.mark.parametrize(("stacks", "expected"), [("first", {"from_encoder": 33000}), ("off", {})])
def test_other_settings(sim, stacks, expected):
    assert times_by_caller(sim.run("native_stacks", "two_callers", env={"KHOOK_STACKS": stacks})) == expected


@pytest.mark.parametrize("change", ["strip", "remove", "rebuild"])
def test_a_changed_program_gives_offsets(sim, tmp_path, change):
    program = shutil.copy(PROGRAMS / "native_stacks", tmp_path / "mine")
    run = sim.run(program, "two_callers")
    if change == "strip":
        subprocess.run(["strip", program], check=True)
    elif change == "remove":
        program.unlink()
    else:
        shutil.copy(PROGRAMS / "nvtx_ranges", program)
    assert not times_by_caller(run)
    assert "mine+0x" in run_khook("report", run.folder, "--by", "stack", "--format", "json").stdout


def test_the_unwinder_leaves_reused_descriptors_alone(sim, tmp_path):
    run = sim.run("native_stacks", "reused_descriptors")
    assert run.stdout.endswith("offset 0\n")
    assert (tmp_path / "precious").read_text() == "contents"
    assert times_by_caller(run) == {"from_decoder": 10000}


def test_a_thread_ends_under_thread_sanitizer(sim):
    """It cannot see the atomics of code that was built without it, so its reports are turned off."""
    quiet = {"TSAN_OPTIONS": "report_bugs=0"}
    if sim.run("nvtx_ranges_tsan", "started", khook=False, status=None, env=quiet).returncode:
        pytest.skip("ThreadSanitizer does not work on this machine")
    run = sim.run("nvtx_ranges_tsan", "started", env=quiet)
    assert "end_range" in run_khook("report", run.folder, "--by", "stack", "--format", "json").stdout
