"""Workers whose launcher has changed LD_PRELOAD, and programs that object to a preload."""

import subprocess
import sys

import pytest

from tests.support.agreement import counts
from tests.support.harness import BUILD, PROGRAMS, run_khook
from tests.support.puppet import run_lines

WORKER = "[sys.executable, __file__, 'use(); work(\"worker\", 1000)']"
STARTS = {
    "execve": f"subprocess.run({WORKER}, env=changed, check=True)",
    "posix_spawn": f"os.waitpid(os.posix_spawn(sys.executable, {WORKER}, changed), 0)",
    "posix_spawnp": f"os.waitpid(os.posix_spawnp(sys.executable, {WORKER}, changed), 0)",
    "execv": f"os.environ.update(changed); os.execv(sys.executable, {WORKER})",
}


def launcher(sim, changes, start="execve"):
    lines = ["import os; use(); work('launcher', 3)", f"changed = dict(os.environ, {changes})", STARTS[start]]
    return run_lines(sim, *lines).summary


@pytest.mark.parametrize("start", STARTS)
def test_a_worker_whose_preload_was_replaced_is_recorded(sim, start):
    summary = launcher(sim, "LD_PRELOAD='libm.so.6'", start)
    assert counts(summary) == {"launcher": 3, "worker": 1000}
    assert summary["coverage"]["timed"] == 1003


def test_a_worker_with_the_driver_in_front_of_khook_is_recorded(sim):
    driver = BUILD / "sim/libcuda.so.1"
    script = f'"$0" mixed; LD_PRELOAD={driver}:$LD_PRELOAD "$0" mixed'
    run = sim.khook("run", "--", "sh", "-c", script, PROGRAMS / "report_work")
    assert sum(counts(run.summary).values()) == run.ledger.kernel_count


def test_another_tool_keeps_the_injection_variable_and_the_summary_warns(sim):
    summary = launcher(sim, "LD_PRELOAD='', CUDA_INJECTION64_PATH='libm.so.6'")
    assert counts(summary) == {"launcher": 3}
    (warning,) = summary["warnings"]
    assert warning.startswith(f"not profiled, so any GPU work of theirs is missing: {sys.executable.split('/')[-1]}.")


def test_a_program_is_left_out_by_dropping_the_name_of_the_job_too(sim):
    lines = [
        "import os; use(); work('launcher', 3)",
        "changed = dict(os.environ, LD_PRELOAD=''); del changed['KHOOK_JOB']",
    ]
    run = run_lines(sim, *lines, STARTS["execve"])
    assert (counts(run.summary), run.summary["warnings"]) == ({"launcher": 3}, [])
    assert len(list(run.out.rglob("*.khook"))) == 1


def test_a_child_that_keeps_the_preload_gets_no_further_variable(sim):
    assert "CUDA_INJECTION64_PATH" not in sim.run("sh", "-c", "timeout 60 env").stdout


def test_a_program_with_gccs_address_sanitizer_starts(tmp_path):
    source = '#include <stdio.h>\nint main(void) { puts("ok"); }\n'
    subprocess.run(
        ["gcc", "-fsanitize=address", "-xc", "-", "-o", tmp_path / "asan"], input=source, text=True, check=True
    )
    env = {"ASAN_OPTIONS": "detect_leaks=0", "KHOOK_OUT": tmp_path}
    assert run_khook("run", "--", tmp_path / "asan", env=env).stdout == "ok\n"
