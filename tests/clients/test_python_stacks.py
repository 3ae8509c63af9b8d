"""Python stacks against Python's own. `make test-versions` runs these on every supported Python."""

import json
import os
from pathlib import Path

import pytest

from tests.clients.operators import facts, python_stacks
from tests.support.harness import CLIENT_PROGRAMS, PROGRAMS, setup_variable


@pytest.fixture(params=os.environ.get("PYTHON_VERSIONS", "default").split())
def python(request):
    if request.param == "default":
        return setup_variable("TORCH_PYTHON")
    return Path(setup_variable("CACHE")) / f"python-{request.param}/bin/python"


@pytest.mark.parametrize("options", [[], ["-X", "dev"], ["-X", "tracemalloc"], ["-I", "-S"]])
def test_python_ends_normally_with_any_allocator(sim, python, options):
    run = sim.run(python, *options, "-c", "import json; print(json.dumps(1))")
    assert (run.stdout, run.stderr) == ("1\n", "")


def launch_from_many_frames(sim, python, stacks):
    program = [python, CLIENT_PROGRAMS / "python_stacks.py", PROGRAMS / "libmarker.so"]
    run = sim.run(*program, env={"KHOOK_STACKS": stacks})
    return run, [tuple(map(tuple, stack)) for stack in json.loads(run.stdout)]


def test_every_stack_equals_pythons_own(sim, python):
    run, expected = launch_from_many_frames(sim, python, "all")
    assert len(set(expected)) == 1 + 20 + 20 + 1
    assert python_stacks(run) == set(expected)
    assert facts(run)["python"] == str(python)


def test_by_default_a_site_keeps_its_first_stack(sim, python):
    run, expected = launch_from_many_frames(sim, python, "first")
    assert python_stacks(run) == {expected[0]}


def test_stacks_off(sim, python):
    assert python_stacks(launch_from_many_frames(sim, python, "off")[0]) == set()
