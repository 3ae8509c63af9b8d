"""What watching for hangs and following memory cost the program, and how quickly `khook status` answers."""

import json
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from scripts.bench.day import DAY
from scripts.bench.ranks import LAUNCHES as FILLING_LAUNCHES
from scripts.bench.ranks import RANKS, copy_for_each_rank
from scripts.bench.recording import launch_difference
from scripts.bench.tools import KHOOK, Program, Row, preloaded


def launch_cost() -> Row:
    added, clock = launch_difference(preloaded(), preloaded(stuck="off", memory="off"))
    return Row("added per launch by KHOOK_STUCK and KHOOK_MEMORY", "clock", added, clock, "ns", 0.5)


def ask_status(folder: Path) -> tuple[float, int]:
    """Seconds, and the number of suspects."""
    start = time.perf_counter()
    answer = subprocess.run([KHOOK, "status", folder, "--format", "json"], capture_output=True).stdout
    return time.perf_counter() - start, len(json.loads(answer)["suspects"])


def triage() -> Iterator[Row]:
    yield launch_cost()
    for name, launches in ("a server's tables", 5000), ("full tables", FILLING_LAUNCHES):
        run = f"stuck-{launches}"
        rank = Program(DAY, launches, "hang", env=preloaded(run=run, timeline="4M", stuck="1s"))
        while subprocess.run([KHOOK, "status", f"khook-out/{run}"], capture_output=True).returncode != 3:
            time.sleep(0.2)
        rank.process.kill()
        rank.process.communicate()
        copy_for_each_rank(next(Path("khook-out", run).glob("*.khook")), Path(run))
        seconds, suspects = min(ask_status(Path(run)) for _ in range(9))
        if suspects != RANKS:
            raise RuntimeError(f"{suspects} suspects in {RANKS} ranks")
        yield Row(f"khook status on {RANKS} stuck ranks with {name}", "the target", seconds, 1, "s", 1)
