"""Includes go one way, as docs/internals/architecture.md says."""

import re

import pytest

from tests.support.harness import ROOT

COMMAND = [
    f"report/{name}"
    for name in ["base", "read", "analyze", "write", "live", "replay", "repro", "bench", "doctor", "commands"]
]


@pytest.mark.parametrize(
    "layers", [["common", "collector", "preload"], ["common", *COMMAND]], ids=["library", "command"]
)
def test_a_folder_includes_only_those_before_it(layers):
    for place, layer in enumerate(layers):
        allowed = tuple(f"{name}/" for name in layers[: place + 1])
        sources = list((ROOT / layer).rglob("*.[ch]"))
        assert sources
        for source in sources:
            included = re.findall(
                r'^#include "((?:common|collector|preload|report)/.*)"', source.read_text(), re.MULTILINE
            )
            assert [name for name in included if not name.startswith(allowed)] == [], source
