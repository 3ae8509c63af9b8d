"""Steps and modules of real PyTorch programs."""

import json
from collections import Counter

import pytest

from tests.support.agreement import assert_agrees, column, report
from tests.support.harness import run_khook

PRODUCTS = {"layers.*.up": 3, "layers.*.down": 3, "head.0": 1, "head.1": 1, "output": 1}


@pytest.fixture(scope="module")
def models(module_sim):
    return module_sim.run("modules.py", env={"TORCHINDUCTOR_COMPILE_THREADS": 1})


def modules_in(run, label, operator=None):
    """Executions by module, in one range."""
    events = json.loads(run_khook("export", "trace", run.folder).stdout)["traceEvents"]
    work = [event["args"] for event in events if event.get("cat") == "kernel"]
    work = [args for args in work if operator in (None, args.get("operator"))]
    return Counter(args.get("module") for args in work if args.get("range", "").endswith(label))


@pytest.mark.parametrize("way", ["eager", "graph", "changed", "compiled", "function"])
def test_modules_with_equal_shapes_are_told_apart(models, way):
    assert modules_in(models, way, "aten::mm") == PRODUCTS


def test_work_outside_the_parts_says_so(models):
    assert modules_in(models, "eager") - Counter(PRODUCTS) == {"layers.* (rest)": 3}
    assert modules_in(models, "changed") - Counter(PRODUCTS) == {"layers.* (rest)": 3}
    assert modules_in(models, "compiled") - Counter(PRODUCTS) == {"Model (rest)": 3}
    assert set(modules_in(models, "optimizer")) == {None}
    rows = json.loads(run_khook("report", models.folder, "--by", "module", "--format", "json").stdout)["rows"]
    assert column(rows, "count")["(no module: optimizer)"] == 4 * sum(PRODUCTS.values())
    assert sum(row["total_ns"] for row in rows) == sum(row["total_ns"] for row in models.summary["buckets"])


def test_gradients_belong_to_the_module_of_the_forward_work(models):
    """A product has two gradients, but the first layer's input needs none."""
    expected = {name: 4 * (2 * count - (name == "layers.*.up")) for name, count in PRODUCTS.items()}
    assert modules_in(models, "backward", "aten::mm") == expected


def test_an_optimizer_gives_a_step_for_each_iteration(models):
    assert_agrees(models)
    assert column(models.summary["steps"], "count", "source") == {"label": 4}
    ranges = report(models.folder, "--phase", "steps")["ranges"]
    assert {row["path"][-1]: row["count"] for row in ranges}["backward"] == 3


def test_padding_tuning_and_steps_outside_graphs_are_findings(sim):
    run = sim.run("padded_server.py")
    assert {row["label"] for row in run.summary["graphs"]} == {"decode, 512 tokens", "decode, 1,024 tokens"}
    findings = {finding["kind"]: finding for finding in report(run.folder, "--phase", "steps")["findings"]}
    assert "ran 520 tokens on average, padded to 1024" in findings["graph_padding"]["evidence"]
    assert "steps of 2,000 tokens launched no graph" in findings["steps_outside_graphs"]["evidence"]
    assert "in 1 steps" in findings["tuning"]["evidence"]
