"""Paths, and running programs on the simulated GPU. Tests get a Simulator from the `sim` fixture of conftest.py."""

import contextlib
import json
import os
import signal
import subprocess
import time
from functools import cache, cached_property
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
KHOOK = BUILD / "khook"
LIBRARY = BUILD / "libkhook.so"
PROGRAMS = BUILD / "programs"
CLIENT_PROGRAMS = ROOT / "tests/clients/programs"
SIMULATE = ROOT / "scripts/simulate"
SHARED_DATA = ROOT.parent / "shared/data"
DEADLINE_S = 300


@cache
def setup_variable(name):
    """What scripts/setup tells make: CUDA_INCLUDES, NVCC, CACHE, TOOLS, TORCH_PYTHON or REAL_DRIVER."""
    lines = subprocess.check_output([ROOT / "scripts/setup", "--print"], text=True).splitlines()
    return next(line.split("=", 1)[1].strip() for line in lines if line.split()[0] == name)


def clean_environment(overrides=None):
    """The environment without the developer's own settings and terminal's width. An override of None unsets."""
    unwanted = ("KHOOK_", "SIMGPU_", "LD_PRELOAD", "COLUMNS", "LINES")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(unwanted)}
    environment.update(overrides or {})
    return {name: str(value) for name, value in environment.items() if value is not None}


def wait_until(condition, what="the condition", deadline_s=DEADLINE_S):
    """Return the first true value of condition()."""
    deadline = time.monotonic() + deadline_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def check_status(command, returncode, status, stderr):
    assert status is None or returncode == status, f"{command} ended with {returncode}, not {status}:\n{stderr}"


def run_khook(*arguments, status=0, env=None, **options):
    """Run the command with no GPU, and check its exit status unless `status` is None."""
    command = [str(word) for word in (KHOOK, *arguments)]
    options = {"text": True, "timeout": DEADLINE_S, **options}
    result = subprocess.run(command, env=clean_environment(env), capture_output=True, **options)
    check_status(command, result.returncode, status, result.stderr)
    return result


class Run:
    """One program on the simulated GPU. Its output goes to files, so it can be read while the program runs."""

    def __init__(self, command, environment, files, **options):
        self.command = command
        self.files = files
        self.ledger_path = Path(environment["SIMGPU_LEDGER"])
        self.out = Path(options["cwd"]) / environment.get("KHOOK_OUT", "khook-out")
        with open(files / "stdout", "ab") as stdout, open(files / "stderr", "ab") as stderr:
            options = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr, "text": True, **options}
            self.process = subprocess.Popen(command, env=environment, start_new_session=True, **options)

    @property
    def stdout(self):
        return (self.files / "stdout").read_text(errors="replace")

    @property
    def stderr(self):
        return (self.files / "stderr").read_text(errors="replace")

    @property
    def returncode(self):
        return self.process.returncode

    @property
    def folder(self):
        """The folder of khook's latest run."""
        return (self.out / "latest").resolve()

    @cached_property
    def ledger(self):
        """What the simulated GPU ran. Ask only after the program has ended."""
        from tests.sim import ledger

        return ledger.read(self.ledger_path, allow_violations=True)

    @property
    def summary(self):
        return self._report("summary.json")

    @property
    def shapes(self):
        return self._report("shapes.json")

    def _report(self, name):
        assert (self.folder / name).exists(), f"khook wrote no {name}:\n{self.stderr}"
        return json.loads((self.folder / name).read_text())

    def wait_for_output(self, text, deadline_s=DEADLINE_S):
        def printed():
            ended = self.process.poll() is not None
            found = text in self.stdout
            assert found or not ended, f"{self.command} ended without printing {text!r}:\n{self.stderr}"
            return found

        wait_until(printed, repr(text), deadline_s)

    def finish(self, status=0, timeout=DEADLINE_S, violations=False):
        """Wait for the end. Check the status unless it is None, and that the simulator saw no rule broken."""
        try:
            self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            self.kill()
            raise AssertionError(f"{self.command} did not end within {timeout} s:\n{self.stderr}") from None
        check_status(self.command, self.returncode, status, self.stderr)
        assert violations or not self.ledger.violations, self.ledger.violations
        return self

    def kill(self):
        """End the process group that this run started."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()


class Simulator:
    """Starts programs on the simulated GPU in `folder`. Each run has a ledger and a KHOOK_OUT of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.runs = []

    def start(self, program, *arguments, khook=True, env=None, **options):
        """Start a program and return its Run. `options` go to Popen.

        program: a command; a name in build/programs; or a .py file, run by PyTorch's Python, which is looked for in
                 tests/clients/programs unless its path is absolute
        khook:   True preloads the library; False does not
        env:     more variables, such as KHOOK_TIMER or the simulator's switches
        """
        files = self.folder / f"run{len(self.runs)}"
        (files / "ledger").mkdir(parents=True)
        defaults = {"SIMGPU_LEDGER": files / "ledger", "KHOOK_OUT": files / "khook-out", "BUILD": BUILD}
        overrides = {**defaults, **(env or {})}
        # A test's preloads are for its program, not for the shell of scripts/simulate.
        preloads = [khook and LIBRARY, overrides.pop("LD_PRELOAD", None)]
        environment = self._environment(overrides)
        if any(preloads):
            environment["LD_PRELOAD"] = " ".join(map(str, filter(None, [*preloads, environment.get("LD_PRELOAD")])))
        command = [str(word) for word in (*self._resolve(program), *arguments)]
        self.runs.append(Run(command, environment, files, **{"cwd": self.folder, **options}))
        return self.runs[-1]

    def run(self, program, *arguments, status=0, timeout=DEADLINE_S, violations=False, **options):
        """start(), then Run.finish()."""
        return self.start(program, *arguments, **options).finish(status, timeout, violations)

    def khook(self, *arguments, **options):
        """Run the command, with the simulated GPU there for it and for what it starts."""
        return self.run(KHOOK, *arguments, khook=False, **options)

    def close(self):
        for run in self.runs:
            if run.process.poll() is None:
                run.kill()

    @staticmethod
    def _resolve(program):
        if str(program).endswith(".py"):
            return [setup_variable("TORCH_PYTHON"), CLIENT_PROGRAMS / program]
        return [PROGRAMS / program if (PROGRAMS / program).is_file() else program]

    @staticmethod
    def _environment(overrides):
        """The environment that scripts/simulate gives a program, so that no shell stands between test and program."""
        printed = subprocess.check_output([SIMULATE, "env", "-0"], env=clean_environment(overrides))
        return dict(entry.split("=", 1) for entry in os.fsdecode(printed).split("\0") if entry)
