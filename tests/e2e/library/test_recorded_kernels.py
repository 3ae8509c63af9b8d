"""The kernels of traces from real GPUs, launched through the library, give those traces' own figures."""

import json
import sys

import pytest

from tests.support.agreement import demangled
from tests.support.harness import SHARED_DATA
from tests.support.puppet import E2E_PROGRAMS

TRACES = sorted(path.name for path in SHARED_DATA.glob("traces/*.json.gz")) or ["absent"]


@pytest.mark.parametrize("trace", TRACES)
def test_figures_equal_the_reference(sim, shared_data, trace):
    expected = json.loads((shared_data / "traces/expected.json").read_text())[trace]
    run = sim.run(sys.executable, E2E_PROGRAMS / "recorded_kernels.py", shared_data / "traces" / trace)
    kernels = run.summary["kernels"]
    assert sum(row["count"] for row in kernels) == sum(row["timed"] for row in kernels) == expected["kernel_count"]
    assert sum(row["total_ns"] for row in kernels) == expected["kernel_total_ns"]
    assert len(kernels) == expected["distinct_kernels"]
    top = expected["top_kernels"]
    assert [(row["name"], row["count"], row["total_ns"]) for row in kernels[: len(top)]] == [
        (name, row["count"], row["total_ns"]) for name, row in zip(demangled(row["name"] for row in top), top)
    ]
