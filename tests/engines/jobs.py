"""Runs an engine under khook from start to end, with the mark `warm` between its start-up and its requests."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import time
from dataclasses import dataclass, field

from tests.engines import models, traffic
from tests.engines.traffic import DEADLINE_S, Tokens
from tests.sim import ledger
from tests.support.agreement import column, report, wait_for_screen
from tests.support.harness import ROOT, Run, Simulator, run_khook, wait_until

ENGINE = ROOT / "scripts/engine"
PROGRAMS = ROOT / "tests/engines/programs"
TOTALS_ONLY = {"SIMGPU_LEDGER_EXECUTIONS": 0}
# Far shorter than an engine compiles or starts for.
STUCK_S = 2
ENVIRONMENT = {**TOTALS_ONLY, "KHOOK_STUCK": STUCK_S}

# FlashInfer's back ends download or compile for many minutes, so Triton's take their place.
SERVERS = {
    "vllm": "vllm serve MODEL --moe-backend triton --kv-cache-memory-bytes 8G",
    "sglang": "sglang serve --model-path MODEL --attention-backend triton --sampling-backend pytorch"
    " --moe-runner-backend triton --max-total-tokens 65536 --sleep-on-idle",
}


@dataclass
class Outcome:
    job: "Job"
    run: Run
    replies: list[Tokens]
    summary: dict

    def since_warm(self, *command: str) -> dict:
        return json.loads(run_khook(*command, self.run.folder, "--since", "warm").stdout)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until_recorded(run: Run, sampling: bool = False) -> None:
    """An engine ends its workers by SIGKILL, which loses the launches since khook's last write."""

    def caught_up() -> bool:
        summary = report(run.folder)
        coverage = summary["coverage"]
        ran = ledger.read(run.ledger_path)
        # The ledger also has khook's own copies of samples.
        unrecorded = ran.copies["DtoH"].count - column(summary["copies"], "count", "kind")["DtoH"] if sampling else 0
        return coverage["executions"] >= ran.execution_count - unrecorded and not coverage["pending"]

    wait_until(caught_up, "khook to write what the GPU has run", 120)


def press_ctrl_c(run: Run) -> None:
    os.killpg(run.process.pid, signal.SIGINT)


def kill_workers(run: Run) -> None:
    """As when the machine runs out of memory. The server notices, and ends."""
    workers = [pid for pid in ledger.read(run.ledger_path).pids if ledger.read(run.ledger_path, pid=pid).kernels]
    for pid in workers:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


@dataclass(frozen=True)
class Job:
    engine: str
    model: str
    ranks: int = 1
    requests: list[Tokens] = field(default_factory=lambda: traffic.random_lengths(30, 400, 20))

    def run(self, sim: Simulator) -> Outcome:
        raise NotImplementedError


@dataclass(frozen=True)
class Offline(Job):
    """A Python program with the library preloaded, which ends by itself."""

    options: dict = field(default_factory=dict)

    def run(self, sim: Simulator) -> Outcome:
        program = PROGRAMS / f"{self.engine}_offline.py"
        arguments = [models.folder_of(self.model), json.dumps(self.requests), json.dumps(self.options)]
        run = sim.start(ENGINE, self.engine, "python", program, *arguments, env=ENVIRONMENT, stdin=subprocess.PIPE)
        run.wait_for_output("ready\n", DEADLINE_S)
        run_khook("mark", "warm", run.folder)
        print(file=run.process.stdin, flush=True)
        run.wait_for_output("]]\n", DEADLINE_S)
        wait_until_recorded(run)
        run.process.stdin.close()
        run.finish()
        replies = json.loads(re.search(r"^tokens: (.*)", run.stdout, re.MULTILINE)[1])
        return Outcome(self, run, [Tokens(*reply) for reply in replies], wait_for_screen(run))


@dataclass(frozen=True)
class Server(Job):
    """The engine's own server under `khook run`."""

    flags: str = ""
    killed: bool = False
    clients: int = 6
    settings: dict = field(default_factory=dict)

    def command(self, port: int) -> list[str]:
        shared = f"--load-format dummy --tensor-parallel-size {self.ranks} --host 127.0.0.1 --port {port}"
        words = f"{SERVERS[self.engine]} {shared} {self.flags}".split()
        return [str(models.folder_of(self.model)) if word == "MODEL" else word for word in words]

    def run(self, sim: Simulator) -> Outcome:
        port = free_port()
        env = {**ENVIRONMENT, **self.settings}
        run = sim.start(ENGINE, self.engine, "khook", "run", "--", *self.command(port), khook=False, env=env)

        def ready() -> bool:
            assert run.process.poll() is None, f"the server ended:\n{run.stdout}\n{run.stderr}"
            return traffic.is_ready(port)

        wait_until(ready, "the server", DEADLINE_S)
        time.sleep(2 * STUCK_S)
        assert "idle" in run_khook("status", run.folder).stdout
        run_khook("mark", "warm", run.folder)
        replies = traffic.send(port, self.requests, self.clients)
        wait_until_recorded(run, sampling="KHOOK_VALUES" in env)
        if self.killed:
            kill_workers(run)
        else:
            press_ctrl_c(run)
        run.finish(status=None)
        return Outcome(self, run, replies, run.summary)
