"""The PyTorch adapter on unusual operators and tensors. `make test-versions` runs these on other versions."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.clients.operators import notes
from tests.support.harness import CLIENT_PROGRAMS, PROGRAMS, setup_variable

MARKER = PROGRAMS / "libmarker.so"
# These need only the driver, so each PyTorch keeps its own CUDA libraries.
DRIVER_ONLY = {"SIMGPU_RUNTIME": "0", "SIMGPU_CUPTI": "absent", "KHOOK_TIMER": "events"}
PLAIN = {"shape": [4, 6], "stride": [6, 1], "dtype": "float32"}


@pytest.fixture(scope="module", params=os.environ.get("TORCH_VERSIONS", "2.11.0").split())
def python(request):
    return Path(setup_variable("CACHE")) / f"torch-{request.param}/bin/python"


class Cases:
    def __init__(self, run):
        self.run = run
        self.report = json.loads(run.stdout)
        self.operators = run.shapes["operators"]

    def all(self, case, name=None):
        grid = [self.report[case]["number"], 1, 1]
        found = [op for op in self.operators if any(kernel["grid"] == grid for kernel in op["kernels"])]
        return [op for op in found if name in (None, op["name"])]

    def one(self, case, name=None):
        (found,) = self.all(case, name)
        return found

    def selves(self, case, name="aten::neg"):
        return [op["args"]["self"] for op in self.all(case, name)]


@pytest.fixture(scope="module")
def cases(module_sim, python):
    return Cases(module_sim.run(python, CLIENT_PROGRAMS / "torch_cases.py", MARKER, env=DRIVER_ONLY))


def geometry(tensor):
    return {key: tensor.get(key) for key in PLAIN}


def test_more_dimensions_than_fit_inline(cases):
    (tensor,) = cases.selves("seven_dimensions")
    assert (tensor["shape"], tensor["stride"]) == ([2, 3, 2, 1, 2, 1, 2], [1, 2, 6, 12, 12, 24, 24])


def test_wrapped_numbers_are_numbers(cases):
    assert {repr(op["args"]["other"]) for op in cases.all("wrapped_numbers", "aten::mul")} == {"2.5", "3", "True"}


@pytest.mark.parametrize(
    ("case", "name", "what"),
    [
        ("sparse", "aten::neg", "SparseTensorImpl"),
        ("csr", "aten::neg", "SparseCsrTensorImpl"),
        ("nested", "aten::neg", "NestedTensorImpl"),
        ("jagged", "aten::neg", " tensor"),
        ("quantized", "aten::dequantize", "QTensorImpl"),
        ("vmap", "aten::neg", "BatchedTensorImpl"),
        ("functionalized", "aten::neg", "FunctionalTensorWrapper"),
        ("symbolic", "aten::reshape", "symbolic tensor"),
    ],
)
def test_tensors_without_plain_sizes_are_unknown(cases, case, name, what):
    assert any(what in str(tensor) and "shape" not in tensor for tensor in cases.selves(case, name))


@pytest.mark.parametrize(("case", "shape"), [("jagged", [7, 6]), ("vmap", [4, 6]), ("fake", [3, 2]), ("meta", [3])])
def test_the_real_tensor_inside_is_seen(cases, case, shape):
    assert shape in [tensor.get("shape") for tensor in cases.selves(case)]


def test_meta_and_fake_tensors_are_on_the_meta_device(cases):
    assert {tensor["device"] for case in ("meta", "fake") for tensor in cases.selves(case)} == {"meta"}


def test_symbolic_sizes_are_unknown(cases):
    assert any("symbolic number" in str(op["args"]["shape"]) for op in cases.all("symbolic", "aten::reshape"))


def test_list_of_optional_tensors(cases):
    absent, rows = cases.one("optional_list", "aten::index")["args"]["indices"]
    assert (absent, geometry(rows)) == (None, {"shape": [2], "stride": [1], "dtype": "int64"})


def test_undefined_tensor_is_null(cases):
    convolution = cases.one("undefined", "aten::convolution")
    assert convolution["args"]["bias"] is None
    assert (convolution["args"]["stride"], convolution["within"]) == ([1, 1], ["aten::conv2d"])


def test_an_operator_that_throws_is_closed(cases):
    assert geometry(cases.one("throws", "aten::mm")["args"]["mat2"]) == PLAIN
    assert cases.one("throws", "aten::cos")["within"] == []


@pytest.mark.parametrize(
    ("case", "name", "calls"),
    [("thread", "aten::tan", 1), ("inference", "aten::tanh", 1), ("profiler", "aten::sin", 2)],
)
def test_operators_are_seen_everywhere(cases, case, name, calls):
    operator = cases.one(case, name)
    assert (geometry(operator["args"]["self"]), operator["calls"]) == (PLAIN, calls)


def test_backward_is_within_its_node(cases):
    (product,) = [op for op in cases.all("backward", "aten::mm") if op["args"]["self"]["shape"] == [6, 4]]
    assert product["within"] == ["autograd::engine::evaluate_function: MmBackward0", "MmBackward0"]


def test_a_long_list_is_marked_and_spares_later_arguments(cases):
    arguments = cases.one("long_list", "aten::cat")["args"]
    *tensors, mark = arguments["tensors"]
    assert [geometry(tensor) for tensor in tensors] == [PLAIN] * 256
    assert "shape" not in mark
    assert arguments["dim"] == 1


def test_custom_operators(cases):
    arguments = cases.one("library_define", "engine::attend")["args"]
    assert list(arguments) == ["query", "output", "layer", "scale", "bias", "window"]
    assert list(arguments.values())[2:] == ["layers.0", 0.125, None, [1, 2]]
    assert cases.one("custom_op", "engine::shift")["args"]["amount"] == 3


def test_a_custom_operator_names_the_module_that_registered_it(cases):
    assert notes(cases.run, "engine::attend") == [
        {"module": "__main__", "file": str(CLIENT_PROGRAMS / "torch_cases.py")}
    ]
    assert notes(cases.run, "engine::shift") == [
        {"module": "torch_custom_op", "file": str(CLIENT_PROGRAMS / "torch_custom_op.py")}
    ]
    assert (notes(cases.run, "aten::neg"), notes(cases.run, "Fused")) == ([{}], [{"schema": "none"}])


def test_a_boxed_call_takes_only_its_own_arguments(cases):
    arguments = cases.one("scripted", "aten::mul")["args"]
    assert {name: tensor["shape"] for name, tensor in arguments.items()} == {"self": [], "other": [4, 6]}


def test_enums_are_named(cases):
    arguments = cases.one("enums", "aten::_to_copy")["args"]
    assert (arguments["dtype"], arguments["memory_format"]) == ("bfloat16", "channels_last")
    assert {(op["args"]["layout"], op["args"]["device"]) for op in cases.all("enums", "aten::empty")} == {
        ("strided", "cpu")
    }
    assert cases.one("integer_named_dtype")["args"]["dtype"] == 6


def test_every_dtype_has_pytorchs_name(cases):
    names = sorted(cases.report["dtypes"]["result"])
    assert sorted(tensor["dtype"] for tensor in cases.selves("dtypes", "aten::reshape")) == names
    assert sorted(op["args"]["dtype"] for op in cases.all("dtypes", "aten::empty")) == names


def test_objects_are_unknown(cases):
    assert "generator" in str(cases.one("objects", "aten::rand")["args"]["generator"])
    assert "complex number" in str(cases.one("objects", "aten::full")["args"]["fill_value"])


def test_outputs_and_overload(cases):
    operator = cases.one("outputs", "aten::max")
    assert operator["overload"] == "dim"
    assert [(tensor["shape"], tensor["dtype"]) for tensor in operator["outputs"]] == [([4], "float32"), ([4], "int64")]


@pytest.mark.parametrize(
    ("case", "within"),
    [
        ("range_around_operator", ["outer", "inner"]),
        ("range_inside_operator", []),
        ("ranges_out_of_order", ["second"]),
        ("range_ended_elsewhere", ["own"]),
        ("numbered_ranges", ["request #"]),
    ],
)
def test_ranges_surround_operators_and_never_replace_them(cases, case, within):
    operator = cases.one(case)
    assert (operator["name"], operator["within"]) == ("engine::call_back", within)


def test_a_range_alone_leaves_the_raw_arguments(cases):
    assert cases.one("range_alone")["source"] == "kernel"


def test_an_autograd_function_stands_as_the_operator(cases):
    found = {op["name"]: op["args"]["0"]["shape"] for op in cases.all("autograd_function")}
    assert found == {"Fused": [6, 2], "FusedBackward": [6, 2]}


def test_a_redefined_operator_has_its_new_names(cases):
    assert sorted(name for op in cases.all("redefined_operator") for name in op["args"]) == ["afters", "before"]


def test_results_and_gradients_are_unchanged(cases, module_sim, python):
    alone = module_sim.run(python, CLIENT_PROGRAMS / "torch_cases.py", MARKER, env=DRIVER_ONLY, khook=False)
    assert cases.report["nothing_is_disturbed"]["result"]["still_lazy"]
    assert cases.report == json.loads(alone.stdout)


def test_a_program_without_python_is_adapted_when_cuda_starts(sim, python):
    find = "import importlib.util; print(importlib.util.find_spec('torch').submodule_search_locations[0])"
    libtorch = Path(subprocess.check_output([python, "-c", find], text=True).strip()) / "lib/libtorch_cpu.so"
    (operator,) = sim.run("torch_without_python", libtorch, MARKER, env=DRIVER_ONLY).shapes["operators"]
    assert (operator["name"], operator["args"]["src"]["shape"]) == ("aten::copy_", [9, 11])


def test_the_callback_rests_until_cuda_starts(sim, python):
    program = f"""
import ctypes, pathlib, torch
library = ctypes.CDLL(str(pathlib.Path(torch.__file__).parent / "lib/libtorch_cpu.so"))
has_callbacks = library._ZN2at12hasCallbacksEv
has_callbacks.restype = ctypes.c_bool
before = has_callbacks()
ctypes.CDLL({str(MARKER)!r}).marker_launch(1)
print(before, has_callbacks())
"""
    for settings, printed in [({}, "False True"), ({"KHOOK_START": "manual"}, "False False")]:
        assert sim.run(python, "-c", program, env={**DRIVER_ONLY, **settings}).stdout.strip() == printed


def test_an_unknown_pytorch_costs_one_line_and_nothing_else(sim, tmp_path):
    # Any library that is not PyTorch will do, under PyTorch's name.
    impostor = shutil.copy(MARKER, tmp_path / "libtorch_cpu.so")
    program = f"import ctypes; ctypes.CDLL({str(impostor)!r}).marker_launch(1)"
    run = sim.run(sys.executable, "-c", program, env={"KHOOK_QUIET": 1})
    (line,) = {line for line in run.stderr.splitlines() if "PyTorch" in line}
    assert "operators are not named" in line
    assert [(kernel["name"], kernel["count"]) for kernel in run.summary["kernels"]] == [("marker", 1)]
