"""However a program ends, its status is its own, and it leaves a run with one summary."""

import os
import random
import signal
import subprocess
import sys
from collections import Counter

import pytest

from tests.sim import ledger
from tests.support.agreement import assert_agrees, column, counts, report, screens, wait_for_screen, warnings
from tests.support.harness import KHOOK, wait_until
from tests.support.puppet import E2E_PROGRAMS, GPU, Puppet, run_lines

SERVER = E2E_PROGRAMS / "server.py"
IN_FLIGHT = "use(); launch('a', 20, ns=2_000_000)"
LIBC = "ctypes.CDLL(None)"
ENDINGS = {
    "return": ("pass", 0),
    "exit": ("sys.exit(3)", 3),
    "exit_from_a_thread": (f"threading.Thread(target={LIBC}.exit, args=[4]).start(); time.sleep(60)", 4),
    "_exit": ("os._exit(5)", 5),
    "_Exit": (f"{LIBC}._Exit(6)", 6),
    "quick_exit": (f"{LIBC}.quick_exit(7)", 7),
    "_exit_in_a_handler": (f"{LIBC}.signal(10, {LIBC}._exit); os.kill(os.getpid(), 10)", 10),
    "ctrl_c": ("raise KeyboardInterrupt", -signal.SIGINT),
    "signal_raised_again": ("signal.raise_signal(signal.SIGTERM)", -signal.SIGTERM),
    "execv": ("os.execvp('sh', ['sh', '-c', 'exit 8'])", 8),
    "execl": (f"{LIBC}.execl(b'/bin/sh', b'sh', b'-c', b'exit 9', None)", 9),
    "execle": (f"{LIBC}.execle(b'/bin/sh', b'sh', b'-c', b'exit $S', None, (ctypes.c_char_p * 2)(b'S=11'))", 11),
    "fexecve": ("os.execve(os.open('/bin/true', 0), ['true'], os.environ)", 0),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_ending_with_work_in_flight_loses_nothing(sim, ending, timer):
    line, status = ENDINGS[ending]
    run = run_lines(sim, IN_FLIGHT, line, status=status, env={"KHOOK_TIMER": timer})
    assert wait_for_screen(run)["processes"][0]["ended"] == "exit"
    assert_agrees(run, timer)
    assert screens(run.stderr) == 1


def test_summary_comes_before_the_prompt(sim):
    run = run_lines(sim, IN_FLIGHT)
    assert screens(run.stderr) == 1
    assert {"summary.txt", "summary.json", "shapes.json"} <= {path.name for path in run.folder.iterdir()}


@pytest.mark.parametrize("wrapper", [[], ["timeout", "100"], ["sh", "-c", '"$@"; true', "sh"], ["env"]], ids=str)
def test_summary_reaches_a_pipe_through_wrappers(sim, wrapper):
    """coreutils closes stderr in an exit handler, before the job is reported."""
    run = sim.start(*wrapper, sys.executable, GPU, IN_FLIGHT, stderr=subprocess.PIPE)
    assert screens(run.process.communicate(timeout=120)[1]) == 1


def test_failed_exec_goes_on_recording(sim, timer):
    missing = f"assert {LIBC}.execlp(b'no-such-program', b'x', None) == -1"
    assert_agrees(run_lines(sim, IN_FLIGHT, missing, "work('b', 5)", env={"KHOOK_TIMER": timer}), timer)


def test_signal_to_itself_that_is_blocked_or_handled_goes_on_recording(sim):
    blocked = "signal.pthread_sigmask(signal.SIG_BLOCK, [15]); os.kill(os.getpid(), 15)"
    handled = "signal.signal(1, lambda *_: print('handled')); signal.raise_signal(1)"
    run = run_lines(sim, IN_FLIGHT, blocked, handled, "work('b', 5)", env={"KHOOK_TIMER": "events"})
    assert run.stdout == "handled\n"
    assert_agrees(run, "events")


def test_exec_into_another_cuda_program_is_one_run(sim):
    run = run_lines(sim, IN_FLIGHT, "os.execv(sys.executable, [sys.executable, __file__, 'use(); work(\"b\", 5)'])")
    assert (counts(run.summary), screens(run.stderr)) == ({"a": 20, "b": 5}, 1)


@pytest.mark.parametrize("number", [signal.SIGABRT, signal.SIGSEGV, signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_fatal_signal_leaves_the_last_write(sim, number, timer):
    puppet = Puppet(sim, env={"KHOOK_TIMER": timer})
    puppet.do("resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); signal.signal(signal.SIGINT, signal.SIG_DFL)")
    puppet.do(IN_FLIGHT)
    puppet.wait_for_times(20)
    puppet.do("launch('endless', ns=FOREVER)")
    puppet.wait_for(lambda summary: "endless" in counts(summary))
    os.killpg(puppet.run.process.pid, number)
    summary = wait_for_screen(puppet.run.finish(status=-number))
    assert counts(summary) == {"a": 20, "endless": 1}
    assert (summary["processes"][0]["ended"], summary["coverage"]["pending"]) == ("killed", 1)
    assert "counts are exact up to the last write" in warnings(summary)


def test_kernel_that_never_ends_does_not_hold_up_the_exit(sim, timer):
    """Serving engines kill a worker four seconds after asking it to stop. The unfinished kernel is named."""
    lines = "use(); work('a', 5); launch('endless', ns=FOREVER); launch('b', 3, stream=new_stream())"
    run = run_lines(sim, lines, env={"KHOOK_TIMER": timer})
    assert counts(run.summary) == {"a": 5, "b": 3, "endless": 1}
    assert column(run.summary["kernels"], "timed") == {"a": 5, "b": 3}
    assert run.summary["processes"][0]["ended"] == "exit", "the last write was made before exit's deadline"
    assert warnings(run.summary).endswith("before the times of 1 execution arrived; without a time: endless")


def test_launches_of_other_threads_during_the_exit_are_not_called_unhooked(sim):
    spin = "lambda: [launch('late', stream=stream) for stream in [new_stream()] for _ in range(10**9)]"
    lines = f"threading.Thread(target=lambda: use() or ({spin})(), daemon=True).start()"
    run = run_lines(sim, "use(); launch('slow', ns=500_000_000)", lines, f"time.sleep(0.05); {LIBC}.exit(0)")
    assert run.summary["coverage"]["unhooked"] == 0
    assert counts(run.summary)["slow"] == 1


def test_ctrl_c_while_the_summary_is_made_keeps_the_programs_status(sim, khook):
    puppet = Puppet(sim)
    puppet.do(IN_FLIGHT)
    holder = Puppet(sim, khook=False)
    holder.do(f"import fcntl; lock = open('{puppet.run.folder}/.lock', 'w'); fcntl.flock(lock, fcntl.LOCK_EX)")
    puppet.send("sys.exit(3)")
    wait_until(lambda: list(puppet.run.folder.glob(".leaving-*")))
    os.killpg(puppet.run.process.pid, signal.SIGINT)
    puppet.finish(status=3)
    holder.finish()
    assert counts(wait_for_screen(puppet.run)) == {"a": 20}


@pytest.mark.parametrize("leave", ["os._exit(0)", "sys.exit(0)", "os.execvp('true', ['true'])"])
def test_child_forked_after_cuda_started_leaves_the_recording_alone(sim, leave, timer):
    fork = f"if not os.fork(): assert driver().cuCtxSynchronize(); {leave}"
    lines = [IN_FLIGHT, fork, "assert os.wait()[1] == 0; subprocess.run('true'); os.system('true'); work('b', 5)"]
    run = run_lines(sim, *lines, env={"KHOOK_TIMER": timer})
    assert_agrees(run, timer)
    assert (len(run.summary["processes"]), screens(run.stderr)) == (1, 1)


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_workers_make_one_run(sim, method):
    run = sim.run(sys.executable, SERVER, "--method", method, "--steps", 30)
    wait_for_screen(run)
    assert_agrees(run)
    assert [process["ended"] for process in run.summary["processes"]] == ["exit"] * 4
    assert screens(run.stderr) == 1


def start_server(sim, *arguments, prefix=(), **options):
    run = sim.start(*prefix, sys.executable, SERVER, *arguments, **options)
    run.wait_for_output("ready")
    return run


@pytest.mark.parametrize("workers", [0, 2], ids=["alone", "only_children_use_cuda"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("supervised", [False, True], ids=["preloaded", "khook_run"])
def test_server_ended_by_a_signal_gets_its_files_and_one_summary(sim, number, workers, supervised):
    options = {"prefix": [KHOOK, "run", "--"], "khook": False} if supervised else {}
    run = start_server(sim, "--workers", workers, **options)
    wait_until(lambda: len(counts(report(run.out))) == max(workers, 1))
    os.killpg(run.process.pid, number)
    summary = wait_for_screen(run.finish(status=-number))
    assert len(summary["processes"]) == len(counts(summary)) == max(workers, 1)
    assert run.shapes["operators"]
    assert screens(run.stderr) == 1


def test_servers_own_handler_of_ctrl_c_runs_and_decides_the_status(sim):
    run = start_server(sim, "--workers", 0, "--handler")
    os.killpg(run.process.pid, signal.SIGINT)
    assert "shutting down" in run.finish(status=42).stdout
    assert run.summary["processes"][0]["ended"] == "exit"


@pytest.mark.parametrize("ending", ["pass", "os.kill(os.getpid(), 9)"], ids=["exit", "killed"])
def test_summary_reaches_a_terminal(sim, ending):
    screen, terminal = os.openpty()
    sim.start("timeout", 100, sys.executable, GPU, IN_FLIGHT, ending, stderr=terminal)
    os.close(terminal)
    with open(screen, "rb") as lines:
        assert any(b"saved in" in line for line in lines)


def test_killed_program_does_not_keep_the_reader_of_its_pipes_waiting(sim):
    run = sim.start(sys.executable, GPU, IN_FLIGHT, "os.kill(os.getpid(), 9)", stderr=subprocess.PIPE)
    assert run.process.communicate(timeout=60)[1] == ""
    wait_until((run.folder / "summary.json").exists)


def check_against_ledger(run, summary):
    """A launch that the ledger lists before a process's last write may still be on its way to khook: one at most."""
    for process in summary["processes"]:
        executions = ledger.read(run.ledger_path, pid=process["pid"]).executions
        rows = [row for row in summary["kernels"] if executions and row["name"] == executions[0].name]
        seen = Counter({field: rows[0][field] or 0 for field in ("count", "timed", "total_ns")} if rows else {})
        before = sum(each.host_time <= process["last_write_ns"] for each in executions)
        assert before - 1 <= seen["count"] <= len(executions) + 1
        assert seen["timed"] <= seen["count"]
        assert seen["total_ns"] == sum(each.duration for each in executions[: seen["timed"]])


@pytest.mark.parametrize("seed", range(int(os.environ.get("KILLS", "6"))))
def test_kill_at_a_random_moment_leaves_counts_that_the_ledger_confirms(sim, seed):
    """Teardown kills workers and launcher at any moment, in the middle of a write too. KILLS=200 runs more."""
    chance = random.Random(seed)
    run = start_server(sim, "--kill-after", chance.uniform(0, 0.6), "--seed", seed)
    run.finish(status=-signal.SIGKILL)
    summary = wait_for_screen(run)
    assert [process["ended"] for process in summary["processes"]] == ["killed"] * 4
    check_against_ledger(run, summary)
