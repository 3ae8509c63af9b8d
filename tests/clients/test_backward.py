"""Autograd's work belongs to the ranges and the stack of the call that waits for it."""

import json

import pytest

from tests.clients.operators import python_stacks


@pytest.fixture(scope="module")
def run(module_sim):
    return module_sim.run("backward_ranges.py")


def test_ranges(run, khook):
    events = json.loads(khook("export", "trace", run.folder).stdout)["traceEvents"]
    marks = [event["args"] for event in events if event.get("cat") == "kernel" and "neg" in event["name"]]
    assert sorted((mark["arguments"], mark.get("range", "")) for mark in marks) == sorted(
        (f"self=f32[{tag}]", path)
        for tag, path in [
            (1, ""),  # the forward pass
            (1, "step > built in"),
            (2, "custom > inside"),
            (3, ""),  # an unrelated thread
            (4, "custom"),
            (5, ""),
            (6, "checkpointed"),
            (7, "after the failure"),
            (8, "thread 0"),
            (9, "thread 1"),
            (10, "in the capture"),
        ]
    )


def test_stacks_go_on_into_the_callers(run):
    own = {
        tuple(name for file, name, _ in stack if file.endswith("backward_ranges.py")) for stack in python_stacks(run)
    }
    assert ("<module>", "with_a_range_inside", "backward", "action", "mark") in own
    assert ("<module>", "reentrant", "backward", "<lambda>", "mark") in own
    assert ("<lambda>", "mark") in own, "the unrelated thread"
