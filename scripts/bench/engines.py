"""What recording costs an inference engine."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

from scripts.bench.tools import BUILD, ROOT, Row, interleave, preloaded


def capture_seconds(model: str, settings: Mapping[str, str]) -> float:
    result = Path("seconds")
    command = [ROOT / "scripts/engine", "vllm", "python", ROOT / "scripts/bench/vllm_capture.py", model, result]
    environment = {**os.environ, "SIMGPU_FAST": "1", "BUILD": str(BUILD), **settings}
    ended = subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True)
    if ended.returncode:
        raise RuntimeError(f"vLLM ended with {ended.returncode}:\n{ended.stdout}{ended.stderr}")
    return float(result.read_text())


def vllm() -> Iterator[Row]:
    subprocess.run([ROOT / "scripts/setup", "vllm"], check=True)
    write_model = [sys.executable, "-m", "tests.engines.models", "llama-8b"]
    model = subprocess.check_output(write_model, cwd=ROOT, text=True).strip()
    variants = {"bare": partial(capture_seconds, model, {}), "khook": partial(capture_seconds, model, preloaded())}
    # The first start may have to compile kernels, so the better of two counts.
    seconds = interleave(variants, 2, best=True)
    yield Row(
        "vLLM's graph capture, Llama-3-8B, CPU time", "without khook", seconds["khook"], seconds["bare"], "s", 1.2
    )
