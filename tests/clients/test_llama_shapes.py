"""A Llama in real PyTorch: khook's operators against those that torch.profiler reports for the same program."""

import json
from collections import Counter

import pytest

from tests.clients.operators import named
from tests.support.harness import run_khook

BATCHES = [1, 4, 32]
STEPS = 3


def decode_arguments(mode):
    return ["--mode", mode, "--steps", STEPS, "--batch", *BATCHES]


def tensor_shapes(value):
    """The shapes of the tensors in a value of khook's. torch.profiler gives no others, and [] for scalars."""
    if isinstance(value, list):
        return [shape for item in value for shape in tensor_shapes(item)]
    return [tuple(value["shape"])] if isinstance(value, dict) and value.get("shape") else []


def profiler_shapes(dimensions):
    if dimensions and isinstance(dimensions[0], list):
        return [shape for item in dimensions for shape in profiler_shapes(item)]
    return [tuple(dimensions)] if dimensions else []


def khook_launches(run, count):
    """Kernel launches by (operator, shapes), counted by `count(kernel)`."""
    launches = Counter()
    for operator in run.shapes["operators"]:
        key = operator["name"], *tensor_shapes(list(operator["args"].values()))
        kernels = [kernel for kernel in operator["kernels"] if kernel["name"] in run.kernel_names]
        launches[key] += sum(map(count, kernels))
    return +launches


def profiler_launches(sim, mode):
    """The same for the launches that ran at once, and for those that were captured."""
    trace = sim.folder / f"{mode}.json"
    sim.run("under_profiler.py", "kineto", trace, "llama_decode", *decode_arguments(mode), khook=False)
    events = json.loads(trace.read_text())["traceEvents"]
    operators = {event["args"]["External id"]: event for event in events if event.get("cat") == "cpu_op"}
    ran = {event["args"]["correlation"] for event in events if event.get("cat") == "kernel"}
    eager, captured = Counter(), Counter()
    for event in events:
        if event.get("cat") in ("cuda_runtime", "cuda_driver") and "LaunchKernel" in event["name"]:
            operator = operators[event["args"]["External id"]]
            key = operator["name"], *profiler_shapes(operator["args"].get("Input Dims"))
            (eager if event["args"]["correlation"] in ran else captured)[key] += 1
    return eager, captured


def profile(sim, mode, **options):
    run = sim.run("llama_decode.py", *decode_arguments(mode), **options)
    run.kernel_names = {kernel["name"] for kernel in run.summary["kernels"]}
    return run


@pytest.fixture(scope="module")
def graphs(module_sim):
    return profile(module_sim, "graph")


def test_eager_operators_equal_the_profilers(sim):
    run = profile(sim, "eager")
    eager, captured = profiler_launches(sim, "eager")
    assert run.summary["coverage"]["shape_share"] >= 0.99
    assert (eager.total(), captured.total()) == (run.ledger.kernel_count, 0)
    assert khook_launches(run, lambda kernel: kernel["count"]) == eager


def test_graph_operators_equal_the_profilers_at_capture(module_sim, graphs):
    eager, captured = profiler_launches(module_sim, "graph")
    assert graphs.summary["coverage"]["shape_share"] >= 0.99
    assert captured.total() * STEPS == sum(total.in_graph for total in graphs.ledger.kernels.values()) > 0
    assert khook_launches(graphs, lambda kernel: kernel["in_graph"] / STEPS) == captured
    assert khook_launches(graphs, lambda kernel: kernel["count"] - kernel["in_graph"]) == eager


def test_each_graph_opens_to_its_own_batch(graphs):
    rows = run_khook("report", graphs.folder, "--by", "graph").stdout
    batches = []
    for graph in graphs.summary["graphs"]:
        assert graph["id"] in rows
        assert graph["launches"] == STEPS
        listed = run_khook("report", graphs.folder, "--by", "op", "--graph", graph["id"], "--top", 1000).stdout
        (batch,) = {op["args"]["self"]["shape"][0] for op in named(graphs, "aten::silu") if op["id"] in listed}
        batches.append(batch)
    assert sorted(batches) == BATCHES


def test_compiled_loop_has_shapes(sim):
    run = sim.run("llama_decode.py", "--mode", "compile", "--layers", 1, "--steps", STEPS, timeout=800)
    assert run.summary["coverage"]["shape_share"] >= 0.99
    compiled = Counter()
    for operator in run.shapes["operators"]:
        if operator["source"] == "triton":
            assert "shape" in next(iter(operator["args"].values()))
            compiled[operator["name"]] += operator["calls"]
    expected = {name: total.count for name, total in run.ledger.kernels.items() if name.startswith("triton_")}
    assert compiled == expected != {}


def test_backward_has_shapes_on_its_own_thread(sim):
    run = sim.run("llama_train.py", 1)
    assert run.summary["coverage"]["shape_share"] >= 0.99
    (operator,) = named(run, "aten::silu_backward")
    assert (operator["args"]["grad_output"]["shape"], operator["within"][-1]) == ([4, 32, 2048], "SiluBackward0")


def test_a_growing_scalar_is_one_row_and_the_first_operator_is_named(sim):
    run = sim.run("growing_scalar.py")
    (operator,) = named(run, "aten::add_")
    assert operator["calls"] == 500
    assert "varies" in str(operator["args"]["other"])
    (row,) = [line for line in run.stderr.splitlines() if "  aten::add_ " in line]
    assert row.startswith(operator["family"])
    assert [op["within"] for op in named(run, "aten::fill_")] == [["aten::ones"]]


def test_a_program_without_python_whose_first_operator_starts_cuda(sim, torch_python):
    (libtorch,) = torch_python.parent.parent.glob("lib/*/site-packages/torch/lib/libtorch_cuda.so")
    (operator,) = sim.run("torch_without_python", libtorch).shapes["operators"]
    assert (operator["name"], operator["args"]["src"]["shape"]) == ("aten::copy_", [9, 11])
