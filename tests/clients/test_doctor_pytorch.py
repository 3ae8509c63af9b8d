"""khook doctor asks a real PyTorch, and Pythons whose stacks cannot be read."""

import json
from pathlib import Path

import pytest

from tests.support.harness import setup_variable


def ask(sim, python, **env):
    run = sim.khook("doctor", "--format", "json", "--", python, "serve.py", env=env)
    return {row["topic"]: row for row in json.loads(run.stdout)["rows"]}


def test_operators_and_timer(sim, torch_python):
    rows = ask(sim, torch_python)
    assert [rows[topic]["status"] for topic in ("Python", "PyTorch", "its timer")] == ["ok"] * 3
    assert "operators and shapes are recorded" in rows["PyTorch"]["finding"]


def test_its_own_cupti_refuses(sim, torch_python):
    row = ask(sim, torch_python, SIMGPU_CUPTI="refusing")["its timer"]
    assert (row["status"], row["commands"]) == ("warn", "export KHOOK_TIMER=events")


def test_only_its_own_cupti_works(sim, torch_python, tmp_path):
    python = tmp_path / "python"
    python.write_text(f'#!/bin/sh\nSIMGPU_CUPTI=working exec {torch_python} "$@"\n')
    python.chmod(0o755)
    rows = ask(sim, python, SIMGPU_CUPTI="refusing")
    assert (rows["its timer"]["status"], rows["timer"]["status"], rows["timer"]["commands"]) == ("ok", "note", None)


def test_a_python_without_the_gil(sim):
    python = Path(setup_variable("CACHE")) / "python-3.14t/bin/python"
    if not python.exists():
        pytest.skip("`make test-versions` installs the free-threaded Python")
    row = ask(sim, python)["Python"]
    assert row["status"] == "warn"
    assert "no Python stacks" in row["finding"]
