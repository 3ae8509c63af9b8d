"""What the checks share: running programs with and without khook, and the rows of the table."""

import json
import os
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
TIMERS = ("cupti", "events")


class Row(NamedTuple):
    name: str
    status: str
    detail: str


class Skip(Exception):
    """The check cannot run here, for the reason given."""


class Check(NamedTuple):
    name: str
    function: Callable[["Rig"], Iterator[Row]]
    alone: bool


CHECKS: list[Check] = []


def check(*, alone: bool = False) -> Callable[[Any], Any]:
    """Register a check. One that measures time runs `alone`, after the others."""

    def register(function: Any) -> Any:
        CHECKS.append(Check(function.__name__.replace("_", "-"), function, alone))
        return function

    return register


def verdict(name: str, passed: object, detail: object = "") -> Row:
    return Row(name, "ok" if passed else "FAIL", str(detail))


def equal(name: str, found: object, expected: object) -> Row:
    return verdict(name, found == expected, found if found == expected else f"{found}, expected {expected}")


def figure(name: str, detail: str) -> Row:
    """A measurement that has no right value."""
    return Row(name, "-", detail)


class Run:
    """A program that has ended, and what khook wrote of it."""

    def __init__(self, folder: Path, returncode: int) -> None:
        self.returncode = returncode
        self.stdout = (folder / "stdout").read_text(errors="replace")
        self.stderr = (folder / "stderr").read_text(errors="replace")
        self.folder = folder
        self.out = folder / "khook-out/latest"

    @cached_property
    def summary(self) -> Any:
        return json.loads((self.out / "summary.json").read_text())

    @cached_property
    def operators(self) -> Any:
        return json.loads((self.out / "shapes.json").read_text())["operators"]

    @cached_property
    def result(self) -> Any:
        """The JSON on the last line of the program's output."""
        return json.loads(self.stdout.splitlines()[-1])

    def named(self, name: str) -> list[Any]:
        return [operator for operator in self.operators if operator["name"] == name]


class Rig:
    def __init__(self, prefix: Path, scratch: Path, simulated: bool) -> None:
        self.khook = prefix / "bin/khook"
        self.library = prefix / "lib/libkhook.so"
        self.simulated = simulated
        self.scratch = scratch
        self.folder = scratch / "results"
        self.folder.mkdir()
        self.parallel = max(2, min(6, (os.cpu_count() or 2) // 2))
        self.torch_libraries = ""
        self._building = threading.Lock()

    def needs_hardware(self, what: str) -> None:
        if self.simulated:
            raise Skip(f"{what} cannot run on the simulated GPU")

    def start(
        self,
        name: str,
        *command: object,
        khook: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        piped: bool = False,
    ) -> subprocess.Popen[bytes]:
        """Start a command in a folder of its own. With `khook`, the library is preloaded with those settings."""
        folder = self.folder / name
        folder.mkdir()
        environment = {key: value for key, value in os.environ.items() if not key.startswith("KHOOK_")}
        environment |= {"KHOOK_DEBUG": "on", "TRITON_CACHE_DIR": f"{self.scratch}/triton", **(env or {})}
        environment["TORCHINDUCTOR_CACHE_DIR"] = f"{self.scratch}/inductor-{name}"
        if khook is not None:
            environment |= {f"KHOOK_{key.upper()}": value for key, value in khook.items()}
            environment["LD_PRELOAD"] = f"{self.library} {environment.get('LD_PRELOAD', '')}".strip()
        with open(folder / "stdout", "wb") as stdout, open(folder / "stderr", "wb") as stderr:
            return subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE if piped else None,
                stdout=subprocess.PIPE if piped else stdout,
                stderr=stderr,
            )

    def run(self, name: str, *command: object, status: int | None = 0, timeout: float = 240, **options: Any) -> Run:
        """Run a command as `start` does, until it ends or `timeout` has passed."""
        with self.start(name, *command, **options) as process:
            try:
                code = process.wait(timeout)
            finally:
                process.kill()
        run = Run(self.folder / name, code)
        if status is not None and code != status:
            raise RuntimeError(f"{name} ended with {code}: {' '.join((run.stderr or run.stdout).split())[-200:]}")
        return run

    def python_command(self, program: str, *arguments: object) -> list[object]:
        return [sys.executable, HERE / "programs" / program, *arguments, *(["--simulated"] if self.simulated else [])]

    def python(self, name: str, program: str, *arguments: object, **options: Any) -> Run:
        return self.run(name, *self.python_command(program, *arguments), **options)

    def nvcc(self, program: str, *flags: str) -> Path:
        """Build programs/NAME.cu, stripped and with the static runtime, as a closed binary would be."""
        if not shutil.which("nvcc"):
            raise Skip("nvcc is not on the PATH")
        target = self.scratch / program
        # NVIDIA's own runtime needs the driver's private tables, which the simulated GPU does not have.
        kind = ["-arch=sm_90", "--no-compress", "-cudart", "shared"] if self.simulated else ["-arch=native"]
        with self._building:
            if not target.exists():
                source = HERE / "programs" / f"{program}.cu"
                self.run(f"build-{program}", "nvcc", *kind, "-Xlinker", "-s", source, *flags, "-o", target)
        return target

    def describe_machine(self) -> str:
        found = self.python("machine", "machine.py").result
        self.torch_libraries = found["libraries"]
        where = "SIMULATED GPU (no figure below is a measurement of hardware): " if self.simulated else ""
        version = self.run("version", self.khook, "--version").stdout.strip()
        return f"{where}{version} on {found['title']}"
