"""khook run around a program, and the one report at a job's end."""

import fcntl
import json
import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harness import DEADLINE_S, KHOOK, LIBRARY, PROGRAMS, clean_environment, wait_until
from tests.support.puppet import GPU
from tests.support.recordings import model

WORK = PROGRAMS / "report_work"
FILES = ["summary.txt", "summary.json", "shapes.json"]


def screens(text):
    return text.count(" executions, ")


CROWDED = """
use()
names = ["gemm", "flash_fwd", "rms_norm", "elementwise", "ncclDevKernel_AllReduce", "conv2d", *"abcdef"]
for context, generation in [(9, 0), (0, 4), (9, 4)] * 3:
    with label(f"execute_context_{context}({context})_generation_{generation}({generation})"):
        for name in names:
            work(name, ns=100_000)
            time.sleep(0.002)
        fill(64)
"""


def test_the_lightest_families_give_way_on_a_crowded_screen(sim):
    run = sim.khook("run", "--", sys.executable, GPU, CROWDED, env={"COLUMNS": 60})
    assert len(run.stderr.splitlines()) == 40
    assert 3 <= len(re.findall(r"^f[0-9a-f]{7} ", run.stderr, re.M)) < 10


def test_files_and_first_screen(sim):
    run = sim.khook("run", "--", WORK, "mixed", "7", status=7)
    assert screens(run.stderr) == 1
    assert len(run.stderr.splitlines()) <= 40
    assert max(len(line) for line in run.stderr.splitlines() if "saved in" not in line) <= 100
    assert stat.S_IMODE(run.folder.stat().st_mode) == 0o700
    assert [stat.S_IMODE((run.folder / name).stat().st_mode) for name in FILES] == [0o600] * 3
    assert "host call" in (run.folder / "summary.txt").read_text()
    assert run.summary["coverage"]["timed"] == 111

    (scale,) = [op for op in run.shapes["operators"] if op["name"].startswith("scale(")]
    pointer, step = {"allocation": 1 << 20, "offset": 64}, {"varies": True, "first": 0, "min": 0, "max": 99}
    assert scale["args"] == {"0": pointer, "1": None, "2": -7, "3": 0.1, "4": step, "5": True}
    assert (scale["source"], scale["calls"], scale["kernels"][0]["grid"]) == ("kernel", 100, [4, 2, 1])
    ranges = {" > ".join(row["path"]): row["total_ns"] for row in run.summary["ranges"]}
    assert (ranges["decode"], ranges["captured"], ranges["idle"]) == (200_000, 150_000, 0)


def test_flags_quiet_and_rules(sim, khook, tmp_path):
    (tmp_path / "mine.rules").write_text("scaling ^scale\n")
    flags = ["--quiet", "--timer=EVENTS", "--run", "first try", "--rules", "mine.rules"]
    run = sim.khook("run", *flags, WORK, env={"KHOOK_TIMER": "nonsense"})
    assert (run.stderr, run.folder.name, run.summary["processes"][0]["timer"]) == ("", "first try", "events")
    assert "scaling" in [row["name"] for row in run.summary["buckets"]]
    assert "scaling" in khook("report", run.folder, cwd="/").stdout
    (tmp_path / "mine.rules").unlink()
    assert "rules are not used" in khook("report", run.folder).stdout


def test_a_misspelt_variable_is_a_usage_error(khook):
    assert "KHOOK_TIMMER" in khook("run", "true", env={"KHOOK_TIMMER": "events"}, status=2).stderr


def test_no_cuda_work_is_explained(khook, tmp_path):
    result = khook("run", "--out", "/dev/null/out", "sh", "-c", "echo --timer; exit 3", status=3)
    assert result.stdout == "--timer\n"
    for cause in ["no CUDA work", "cannot be written", "failed before", "LD_PRELOAD"]:
        assert cause in result.stderr
    assert "cannot be written" not in khook("run", "true").stderr
    assert list(tmp_path.iterdir()) == []
    assert "cannot run absent" in khook("run", "absent", status=1).stderr


def test_an_installation_with_a_space_in_its_path(tmp_path):
    for folder, file in [("bin", KHOOK), ("lib", LIBRARY)]:
        (tmp_path / "my tools" / folder).mkdir(parents=True)
        shutil.copy(file, tmp_path / "my tools" / folder)
    (tmp_path / "link").symlink_to(tmp_path / "my tools/bin/khook")
    maps = subprocess.check_output(
        [tmp_path / "link", "run", "cat", "/proc/self/maps"], env=clean_environment(), text=True
    )
    assert "my tools/lib/libkhook.so" in maps


def test_the_program_inherits_signal_settings_and_closed_descriptors(tmp_path):
    probe = 'grep -E "Sig(Blk|Ign)" /proc/self/status; test -e /proc/$$/fd/2 || echo closed'
    outputs = [
        subprocess.check_output(
            ["sh", "-c", 'trap "" HUP; exec "$@" 2>&-', "sh", *prefix, "sh", "-c", probe], cwd=tmp_path
        )
        for prefix in ([], [KHOOK, "run"])
    ]
    assert outputs[0] == outputs[1]
    assert b"closed" in outputs[0]


COUNTER = """
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGTERM])
print("ready", flush=True)
while signal.sigwait([signal.SIGINT, signal.SIGTERM]) == signal.SIGINT:
    print("interrupted", flush=True)
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_program_once(sim, send):
    run = sim.start(KHOOK, "run", sys.executable, "-c", COUNTER, khook=False)
    run.wait_for_output("ready")
    children = Path(f"/proc/{run.process.pid}/task/{run.process.pid}/children")
    wait_until(lambda: len(children.read_text().split()) == 3, "the program, the witness and NVML's sampler", 30)
    send(run.process.pid, signal.SIGINT)
    run.wait_for_output("interrupted")
    os.kill(run.process.pid, signal.SIGTERM)
    assert run.finish().stdout.count("interrupted") == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_it_ends_as_the_program_ended(sim, khook, number):
    run = sim.start(KHOOK, "run", WORK, "serve", khook=False, stdin=subprocess.PIPE)
    print("work 9 1000", file=run.process.stdin, flush=True)
    run.wait_for_output("work")
    wait_until(lambda: "9 executions" in khook("report", run.out, status=None).stdout)
    os.kill(run.process.pid, number)
    run.finish(status=-number)
    wait_until(lambda: screens(run.stderr), "the summary")
    assert screens(run.stderr) == 1
    assert (run.summary["coverage"]["executions"], run.summary["processes"][0]["ended"]) == (9, "killed")


def local_facts():
    return {
        "boot_id": Path("/proc/sys/kernel/random/boot_id").read_text().strip(),
        "pid_namespace": os.stat("/proc/self/ns/pid").st_ino,
    }


@pytest.fixture
def sleeper():
    started = []

    def start():
        started.append(subprocess.Popen(["sleep", str(DEADLINE_S)]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def job_of(leader):
    return f"{leader.pid}:0:0:name:/"


def finish(folder, *flags):
    return subprocess.Popen(
        [KHOOK, "finish", folder, *flags], env=clean_environment(), stderr=subprocess.PIPE, text=True
    )


def test_the_last_of_several_leaders_reports(khook, tmp_path, sleeper):
    leaders = [sleeper(), sleeper()]
    for leader in leaders:
        model(pid=leader.pid, job=job_of(leader), **local_facts()).write(tmp_path / f"{leader.pid}.khook")
    assert khook("finish", tmp_path, "--leaving", leaders[0].pid).stderr == ""
    assert not (tmp_path / "summary.json").exists()
    assert screens(khook("finish", tmp_path, "--leaving", leaders[1].pid).stderr) == 1
    assert (tmp_path / ".finished").exists()


def test_a_running_process_holds_the_report_back_and_a_zombie_does_not(khook, tmp_path, sleeper):
    worker = sleeper()
    model(pid=worker.pid, ended=0, **local_facts()).write(tmp_path / "worker.khook")
    model(pid=os.getpid(), ended=0, boot_ns=1, **local_facts()).write(tmp_path / "pid-used-again.khook")
    model(pid=os.getpid(), ended=0, boot_id="another host").write(tmp_path / "elsewhere.khook")
    assert khook("finish", tmp_path, "--leaving", 0).stderr == ""
    watcher = finish(tmp_path, "--watch")
    worker.kill()
    assert screens(watcher.communicate(timeout=DEADLINE_S)[1]) == 1
    assert [row["ended"] for row in json.loads((tmp_path / "summary.json").read_text())["processes"]] == ["killed"] * 3


def test_of_many_reporters_one_wins_even_if_the_first_is_killed(tmp_path):
    model().write(tmp_path / "a.khook")
    with open(tmp_path / ".lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        reporters = [finish(tmp_path, *flags) for flags in [["--leaving", "1"], ["--watch"]] * 3]
        reporters[0].kill()
    assert sum(screens(reporter.communicate(timeout=DEADLINE_S)[1]) for reporter in reporters) == 1
    assert all((tmp_path / name).exists() for name in FILES)


def test_the_watcher_leaves_a_reported_run_alone_while_it_is_being_deleted(khook, tmp_path, sleeper):
    leader = sleeper()
    model(job=job_of(leader), **local_facts()).write(tmp_path / "a.khook")
    watcher = finish(tmp_path, "--watch")
    wait_until(lambda: list(tmp_path.glob(".watched-*")))
    watcher.send_signal(signal.SIGSTOP)
    assert screens(khook("finish", tmp_path, "--leaving", leader.pid).stderr) == 1
    leader.kill()
    for path in tmp_path.glob(".*"):
        path.unlink()
    watcher.send_signal(signal.SIGCONT)
    assert watcher.communicate(timeout=DEADLINE_S)[1] == ""
    assert not list(tmp_path.glob(".*"))


def test_the_watcher_ends_when_its_folder_goes(tmp_path, sleeper):
    model(job=job_of(sleeper()), **local_facts()).write(tmp_path / "run/a.khook")
    watcher = finish(tmp_path / "run", "--watch")
    (tmp_path / "run").rename(tmp_path / "moved")
    assert watcher.communicate(timeout=DEADLINE_S)[1] == ""


def test_a_closed_stderr_costs_no_file(tmp_path):
    model().write(tmp_path / "a.khook")
    subprocess.run(["sh", "-c", 'exec "$0" finish "$1" --leaving 1 <&- >&- 2>&-', KHOOK, tmp_path], check=True)
    assert json.loads((tmp_path / "shapes.json").read_text())["format"] == 1
    assert screens((tmp_path / "summary.txt").read_text()) == 1
