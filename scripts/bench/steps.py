"""What a step costs the program."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from scripts.bench.recording import LAUNCHES
from scripts.bench.tools import ROOT, Program, Row, interleave, preloaded

STEP_US = 8000


def steps() -> Iterator[Row]:
    # An engine whose steps do nothing, so that the adapter is all that is measured.
    worker = Path("vllm/v1/worker/gpu_worker.py")
    worker.parent.mkdir(parents=True)
    worker.write_text("class Worker:\n    def execute_model(self, scheduled): pass\n")
    engine = [sys.executable, ROOT / "scripts/bench/empty_engine.py"]
    programs = {
        "label": Program(LAUNCHES, env=preloaded()),
        "adapter": Program(*engine, env={**preloaded(), "PYTHONPATH": "."}),
        "bare": Program(*engine, env={"PYTHONPATH": "."}),
    }
    questions = [("label", "step"), ("label", "clock")]
    questions += [(name, phase) for name in ("adapter", "bare") for phase in ("decode", "mixed")]
    ns = interleave({f"{name}: {text}": partial(programs[name].ask, text) for name, text in questions}, 15, best=True)
    early, late = programs["label"].ask("steps 3000000"), programs["label"].ask("steps 7000000")
    for program in programs.values():
        program.close()
    yield Row("a step from a label, with its range", "clock", ns["label: step"], ns["label: clock"], "ns", 20)
    for phase in "decode", "mixed":
        us = (ns[f"adapter: {phase}"] - ns[f"bare: {phase}"]) / 1000
        yield Row(f"a {phase} step of 128 requests from vLLM's adapter", "a step", us, STEP_US, "us", 0.002)
    yield Row("memory after 10 million steps", "3 million", late / 1024, early / 1024, "MB", 1.05)
