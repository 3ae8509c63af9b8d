"""khook doctor: each problem that it can report, with its mend."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.harness import BUILD, KHOOK, LIBRARY, PROGRAMS, wait_until

HANGING = PROGRAMS / "libhanging.so"
NOTHING_PRELOADED = {"SIMGPU_RUNTIME": 0, "SIMGPU_CUPTI_PRELOAD": 0}


@pytest.fixture
def doctor(sim, tmp_path):
    """Gives the worst row of each topic. Every run must clean up, and mend whatever it complains of."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def ask(*words, env=None, command=KHOOK):
        env = {"TMPDIR": scratch, **NOTHING_PRELOADED, **(env or {})}
        run = sim.run(command, "doctor", "--format", "json", *words, env=env, khook=False, status=None)
        rows = json.loads(run.stdout)["rows"]
        assert run.returncode == any(row["status"] == "FAIL" for row in rows)
        assert all(row["commands"] for row in rows if row["status"] in ("warn", "FAIL"))
        assert not list(scratch.iterdir())
        assert not run.out.exists()
        rows.sort(key=lambda row: ["ok", "note", "warn", "FAIL"].index(row["status"]))
        return {row["topic"]: row for row in rows}

    return ask


def expect(row, status, finding, command=""):
    assert row["status"] == status, row
    assert finding in row["finding"]
    assert command in (row["commands"] or "")


def script(path, text, mode=0o755):
    path.write_text(text)
    path.chmod(mode)
    return path


def compile_c(output, source, *flags):
    subprocess.run(["cc", "-xc", "-", *flags, "-o", output], input=source, text=True, check=True)
    return output


def test_a_healthy_machine(doctor):
    rows = doctor("true")
    assert {topic: row["status"] for topic, row in rows.items() if topic != "stacks"} == dict.fromkeys(
        ["khook", "output", "clashes", "program", "driver", "GPU", "timer"], "ok"
    )
    expect(rows["driver"], "ok", "CUDA 13.0")
    expect(rows["GPU"], "ok", "2 x NVIDIA H100 80GB HBM3 (sm_90")
    expect(rows["timer"], "ok", f"{BUILD}/sim/cupti/libcupti.so.13")


def test_text_fits_and_commands_stay_whole(sim):
    run = sim.khook("doctor", "--cupti", "/no/such", "true", env={"COLUMNS": 60})
    lines = run.stdout.splitlines()
    assert lines[-1] == "Ready to record, with 1 warning."
    assert "$ pip install --target ~/cupti 'nvidia-cuda-cupti<13.1'" in run.stdout
    assert all(len(line) <= 60 for line in lines if "$" not in line and "/" not in line)
    assert "\033" not in run.stdout
    assert not run.stderr


def test_settings_that_would_hide_the_test_launch_do_not_apply(doctor):
    env = {"KHOOK_START": "manual", "KHOOK_STACKS": "off", "KHOOK_RUN": "mine", "LD_PRELOAD": LIBRARY}
    rows = doctor("true", env=env)
    assert rows["timer"]["status"] == rows["clashes"]["status"] == "ok"


def driver_folder(tmp_path, library):
    """scripts/simulate puts its own driver first on the path, so these tests do without it."""
    (tmp_path / "libcuda.so.1").symlink_to(library)
    return {"LD_LIBRARY_PATH": tmp_path}


def driver_row(khook, env, *words):
    rows = json.loads(khook("doctor", "--format", "json", *words, "true", env=env, status=1).stdout)["rows"]
    assert "timer" not in [row["topic"] for row in rows]
    return next(row for row in rows if row["topic"] == "driver")


def test_no_driver(khook, tmp_path):
    row = driver_row(khook, driver_folder(tmp_path, script(tmp_path / "empty", "")))
    expect(row, "FAIL", "none: ", "--gpus all")


def test_a_driver_that_crashes(khook, tmp_path):
    source = "int cuDriverGetVersion(int *v) { *v = 13000; return 0; } int cuInit(void) { __builtin_abort(); }"
    env = driver_folder(tmp_path, compile_c(tmp_path / "crash.so", source, "-shared", "-fPIC"))
    result = khook("doctor", "true", env=env, status=1)
    assert "crashed (Aborted) in cuInit" in result.stdout
    assert "$ nvidia-smi" in result.stdout


def test_a_driver_that_hangs(khook, tmp_path):
    expect(driver_row(khook, driver_folder(tmp_path, HANGING), "--timeout", 1), "FAIL", "hung for 1 s", "nvidia-smi")


def test_a_driver_that_is_too_old(khook, tmp_path):
    source = "int cuDriverGetVersion(int *v) { *v = 11080; return 0; }"
    row = driver_row(khook, driver_folder(tmp_path, compile_c(tmp_path / "old.so", source, "-shared", "-fPIC")))
    expect(row, "FAIL", "CUDA 11.8", "install")


@pytest.mark.parametrize(
    ("code", "command"),
    [
        (100, "nvidia-smi"),
        (34, "grep -v /stubs"),
        (803, "/proc/driver/nvidia/version"),
        (804, "grep -v /compat"),
        (802, "fabricmanager"),
        (2, "CUDA_VISIBLE_DEVICES=1"),
        (46, "CUDA_VISIBLE_DEVICES=1"),
        (221, "ptxjit"),
        (304, "dmesg"),
    ],
)
def test_errors_of_the_driver(doctor, code, command):
    rows = doctor("true", env={"SIMGPU_INIT_ERROR": code, "CUDA_VISIBLE_DEVICES": None})
    expect(rows["GPU"], "FAIL", f"cuInit failed with error {code} (CUDA_ERROR_", command)


def test_hidden_gpus(doctor):
    expect(doctor("true", env={"CUDA_VISIBLE_DEVICES": ""})["GPU"], "FAIL", "100", "unset CUDA_VISIBLE_DEVICES")


@pytest.mark.parametrize(
    ("env", "status", "finding", "command"),
    [
        ({"KHOOK_CUPTI": "/no/such.so"}, "warn", "cannot be loaded", "nvidia/cu13/lib/libcupti.so.13"),
        ({"SIMGPU_CUPTI": "refusing"}, "warn", "CUPTI does not work here", "'nvidia-cuda-cupti<13.1'"),
        ({"SIMGPU_CUPTI": "silent"}, "warn", "sim/cupti/libcupti.so.13", "pip install"),
        ({"SIMGPU_CUPTI_DAMAGE_EVERY": 1, "SIMGPU_CUPTI_DAMAGE": "zero"}, "warn", "libcupti.so.13", "pip install"),
        ({"SIMGPU_CUPTI": "held"}, "warn", "another profiler holds CUPTI", "KHOOK_TIMER=events"),
        ({"SIMGPU_CUPTI": "crashing"}, "FAIL", "with CUPTI, a test program crashed", "pip install"),
        ({"SIMGPU_CUPTI": "crashing", "KHOOK_TIMER": "events"}, "ok", "CUDA events", ""),
        ({"SIMGPU_CUPTI": "held", "KHOOK_TIMER": "events"}, "ok", "CUDA events", ""),
        ({"SIMGPU_CUPTI": "refusing", "SIMGPU_DRIVER_VERSION": 12020}, "warn", "so.12", "cuda-cupti-cu12<12.3'"),
    ],
)
def test_cupti(doctor, env, status, finding, command):
    expect(doctor("true", env=env)["timer"], status, finding, command)


def start_hanging(sim, tmp_path):
    pid_file, scratch = tmp_path / "pid", tmp_path / "scratch"
    scratch.mkdir()
    env = {"HANGING_PID_FILE": pid_file, "TMPDIR": scratch}
    run = sim.start(KHOOK, "doctor", "--cupti", HANGING, "true", khook=False, env=env)
    return run, int(wait_until(lambda: pid_file.exists() and pid_file.read_text())), scratch


def test_results_come_early_and_a_killed_probe_is_reported(sim, tmp_path):
    run, pid, _ = start_hanging(sim, tmp_path)
    assert "GPU" in run.stdout
    os.kill(pid, signal.SIGKILL)
    assert "with CUPTI, a test program crashed (Killed) in cuInit" in run.finish(1).stdout


def test_an_interrupt_leaves_no_process_and_no_file(sim, tmp_path):
    run, pid, scratch = start_hanging(sim, tmp_path)
    run.process.terminate()
    run.finish(-signal.SIGTERM)
    assert not list(scratch.iterdir())
    wait_until(lambda: not Path(f"/proc/{pid}").exists())


def copy_of_khook(folder, library=LIBRARY):
    folder.mkdir()
    if library:
        shutil.copy(library, folder / LIBRARY.name)
    return shutil.copy(KHOOK, folder)


def test_the_library_is_missing_or_unusable(doctor, tmp_path):
    rows = doctor("true", command=copy_of_khook(tmp_path / "alone", None))
    expect(rows["khook"], "FAIL", "there is no libkhook.so", "make install")
    assert rows["GPU"]["status"] == "ok"
    expect(doctor("true", command=copy_of_khook(tmp_path / "a:b"))["khook"], "FAIL", "':'")
    rows = doctor("true", command=copy_of_khook(tmp_path / "cut off", script(tmp_path / "empty", "")))
    expect(rows["recording"], "FAIL", "were not recorded", f"ldd '{tmp_path}/cut off/libkhook.so'")


def test_a_library_that_crashes_with_either_timer(doctor, tmp_path):
    source = "__attribute__((constructor)) static void fail(void) { __builtin_abort(); }"
    library = compile_c(tmp_path / "bad.so", source, "-shared", "-fPIC")
    expect(doctor("true", command=copy_of_khook(tmp_path / "bad", library))["recording"], "FAIL", "crashed (Aborted)")


def test_libunwind_is_missing_then_copied_in(doctor, tmp_path):
    command = copy_of_khook(tmp_path / "with space")
    (tmp_path / "libunwind.so.8").write_text("")
    env = {"LD_LIBRARY_PATH": tmp_path}
    expect(doctor("true", command=command, env=env)["stacks"], "note", "no libunwind", "libunwind8")
    expect(doctor("--stacks", "all", "true", command=command, env=env)["stacks"], "warn", "no libunwind")
    compile_c(tmp_path / "libunwind.so.8", "int unw_backtrace(void) { return 0; }", "-shared", "-fPIC")
    expect(doctor("true", command=command, env=env)["stacks"], "ok", f"{tmp_path}/libunwind.so.8")


def test_the_output_folder(doctor):
    expect(doctor("--out", "/dev/null/out", "true")["output"], "FAIL", "cannot be written", "KHOOK_OUT=")
    expect(doctor("--timeline", "9000000G", "true")["output"], "warn", "each process may need", "KHOOK_TIMELINE=")
    expect(doctor("--out", "not/there/yet", "true")["output"], "ok", "free")


@pytest.mark.parametrize(("name", "value"), [("KHOOK_TIMER", "fast"), ("KHOOK_TIMR", "x"), ("KHOOK_RULES", "/no")])
def test_bad_settings(doctor, name, value):
    expect(doctor("true", env={name: value})["settings"], "FAIL", name, f"unset {name}")


@pytest.mark.parametrize("words", [("--timer", "fast"), ("--timeout", "0"), ("--timeout", "soon")])
def test_bad_flags(khook, words):
    assert words[0] in khook("doctor", *words, status=2).stderr


@pytest.mark.parametrize(
    ("name", "value", "status", "finding"),
    [
        ("NVTX_INJECTION64_PATH", "/opt/nsys/libToolsInjection64.so", "warn", "NVTX ranges go to that tool"),
        ("CUDA_INJECTION64_PATH", "libm.so.6", "warn", "if it takes CUPTI"),
        ("LD_PRELOAD", "/no/such.so", "warn", "cannot be read"),
        ("LD_PRELOAD", "libm.so.6", "note", "also has libm.so.6"),
    ],
)
def test_clashes(doctor, name, value, status, finding):
    expect(doctor("true", env={name: value})["clashes"], status, finding, f"unset {name}")


def test_another_copy_of_khook(doctor, tmp_path):
    rows = doctor("true", env={"LD_PRELOAD": shutil.copy(LIBRARY, tmp_path)})
    expect(rows["clashes"], "warn", "another copy of khook")
    assert rows["timer"]["status"] == "ok"


def test_programs(doctor, tmp_path):
    static = compile_c(tmp_path / "static", "void _start(void) {}", "-static", "-nostdlib")
    expect(doctor(static)["program"], "FAIL", "linked statically")
    expect(doctor("--", "sudo", "serve")["program"], "FAIL", "does not pass LD_PRELOAD", "sudo ... khook run")
    expect(doctor("nsys", "profile")["program"], "warn", "takes CUPTI")
    expect(doctor("no-such")["program"], "FAIL", "was not found", "./no-such")
    expect(doctor(script(tmp_path / "it's", "", 0o644))["program"], "FAIL", "not executable", "it'\\''s'")
    expect(doctor(script(tmp_path / "serve.py", "", 0o644))["program"], "FAIL", "not executable", "-- python ")


def test_a_setuid_program(doctor, tmp_path):
    program = script(tmp_path / "program", "", 0o4700)
    expect(doctor(program)["program"], "warn", "for other users", "install -m 755")
    if os.getuid() == 0:
        os.chown(program, 65534, 0)
        program.chmod(0o4700)
        expect(doctor(program)["program"], "FAIL", "is setuid")


@pytest.mark.parametrize("line", ["{python} -u", "/usr/bin/env python3", "/bin/sh"])
def test_a_script_chooses_the_python_and_is_not_run(doctor, tmp_path, line):
    python = tmp_path / "python3"
    python.symlink_to(sys.executable)
    (tmp_path / "python").symlink_to(sys.executable)
    program = script(tmp_path / "serve", f"#!{line.format(python=python)}\ntouch ran\n")
    rows = doctor(program, env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    expect(rows["Python"], "ok", f"{sys.version.split()[0]}, {tmp_path}/python")
    assert not (tmp_path / "ran").exists()


def test_a_broken_python(doctor, tmp_path):
    python = script(tmp_path / "python", "#!/bin/sh\necho no such version >&2; exit 3\n")
    expect(doctor(python)["Python"], "FAIL", "status 3: no such version")
    expect(doctor(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})["Python"], "warn", "status 3")


PRETEND_TORCH = """
import os
from unittest.mock import MagicMock
__version__, version, cuda, ones = "1.13", MagicMock(cuda="11.7"), MagicMock(), MagicMock()
"""


@pytest.mark.parametrize(
    ("source", "status", "finding"),
    [
        ("raise ModuleNotFoundError(name='torch')", "note", "not installed"),
        ("version.cuda = None", "warn", "1.13 is built without CUDA"),
        ("", "warn", "operators are not named"),
        ("import no_such_module", "FAIL", "without khook too, Python failed in import torch: ModuleNotFoundError"),
        ("cuda.synchronize.side_effect = RuntimeError('too\\nold')", "FAIL", "torch.ones: RuntimeError: too old"),
        ("'KHOOK_OUT' in os.environ and os.abort()", "FAIL", "only under khook, Python crashed (Aborted)"),
    ],
)
def test_pytorch(doctor, tmp_path, source, status, finding):
    (tmp_path / "torch.py").write_text(PRETEND_TORCH + source)
    expect(doctor(sys.executable, env={"PYTHONPATH": tmp_path})["PyTorch"], status, finding)


def test_pytorch_without_a_gpu(doctor, tmp_path):
    (tmp_path / "torch.py").write_text(PRETEND_TORCH)
    rows = doctor(sys.executable, env={"PYTHONPATH": tmp_path, "SIMGPU_INIT_ERROR": 100})
    expect(rows["PyTorch"], "note", "not tried on a GPU")
