"""Triton kernels, launched directly and by torch.compile."""

import json

import pytest

from tests.clients.operators import facts, named, notes, python_stacks, shapes_of
from tests.support.harness import CLIENT_PROGRAMS


@pytest.fixture(scope="module")
def direct(module_sim):
    return module_sim.run("triton_cases.py")


def bfloat16(*shape):
    return {"shape": list(shape), "stride": [shape[1] * shape[2], shape[2], 1], "dtype": "bfloat16"}


def test_cat_has_exactly_its_arguments(direct):
    (cat,) = named(direct, "aten::cat")
    assert (cat["source"], cat["calls"]) == ("torch", 1)
    assert cat["args"] == {"tensors": [bfloat16(4, 8, 512), bfloat16(4, 8, 64)], "dim": 2}
    assert shapes_of(cat["outputs"]) == [[4, 8, 576]]


def test_its_triton_twin_has_too(direct):
    (twin,) = named(direct, "cat_kernel")
    assert (twin["source"], twin["calls"]) == ("triton", 1)
    tensors = {"left": bfloat16(4, 8, 512), "right": bfloat16(4, 8, 64), "out": bfloat16(4, 8, 576)}
    assert twin["args"] == {**tensors, "rows": 32, "LEFT": 512, "RIGHT": 64}
    assert [(kernel["grid"], kernel["block"]) for kernel in twin["kernels"]] == [([32, 1, 1], [64, 1, 1])]


def test_notes_say_where_a_kernel_is_and_how_it_was_compiled(direct):
    (found,) = notes(direct, "cat_kernel")
    program = CLIENT_PROGRAMS / "triton_cases.py"
    assert program.read_text().splitlines()[int(found.pop("line"))].startswith("def cat_kernel(")
    assert "def copy_row(" in found.pop("source")
    assert found == {
        "file": str(program),
        "module": "__main__",
        "function": "cat_kernel",
        "signature": "left: *bf16; right: *bf16; out: *bf16; rows: i32; LEFT: constexpr; RIGHT: constexpr",
        "constexprs": "LEFT,RIGHT",
        "num_warps": "2",
        "num_stages": "1",
        "num_ctas": "1",
    }
    assert (facts(direct)["torch_version"], facts(direct)["triton_version"]) == ("2.11.0+cu130", "3.6.0")


def run_source(sim, found, call):
    """Launches a kernel from its notes alone, and returns the launch."""
    script = sim.folder / "alone.py"
    script.write_text(f"{found['source']}\nimport torch\nx = torch.empty(256, device='cuda')\n{call}\n")
    (launch,) = sim.run(script, khook=False).ledger.executions
    return launch


def test_the_noted_source_stands_alone(direct, sim):
    (found,) = notes(direct, "odd_kernel")
    assert found["expressions"] == "DTYPE,ACTIVATION"
    assert "HALF.max = float('65504.0')" in found["source"]
    call = "odd_kernel[(1,)]((x, x), None, 1, 0.5, True, tl.dtype('fp16'), double, 'fast')"
    assert run_source(sim, found, call).name == "odd_kernel"


def test_stacks_have_the_callers_line_and_none_of_khooks(direct):
    frames = {frame for stack in python_stacks(direct) for frame in stack}
    lines = (CLIENT_PROGRAMS / "triton_cases.py").read_text().splitlines()
    assert any("cat_kernel[(32,)]" in lines[line - 1] for _, function, line in frames if function == "main")
    assert [file for file, _, _ in frames if file.startswith("<")] == []


def test_tuples_none_and_constexpr_objects(direct):
    (operator,) = named(direct, "odd_kernel")
    pair, *scalars = operator["args"].values()
    assert [tensor["stride"] for tensor in pair] == [[1, 64], [64, 1]]
    assert scalars == [None, 1, 0.5, True, "tl.dtype('fp16')", "double", "fast", 2]


def test_tensor_descriptor(direct):
    (operator,) = named(direct, "descriptor_kernel")
    assert shapes_of(operator["args"]["tile"]) == [[64, 64], [64, 64], [64, 1], [16, 32]]


def test_each_tuned_configuration_is_a_row(direct):
    rows = {op["args"]["BLOCK"]: (op["calls"], op["kernels"][0]["block"][0]) for op in named(direct, "tuned_kernel")}
    assert rows == {64: (2, 64), 128: (1, 128)}


def test_the_next_operator_is_not_inside_a_kernel(direct):
    assert [op["within"] for op in named(direct, "aten::neg")] == [[]]


def test_arguments_are_credited_at_each_replay(sim, timer):
    (operator,) = named(sim.run("triton_add.py", env={"KHOOK_TIMER": timer}), "add_kernel")
    assert (operator["args"]["count"], operator["args"]["out"]["shape"]) == (4096, [4096])
    assert [(kernel["count"], kernel["in_graph"]) for kernel in operator["kernels"]] == [(13, 10)]


def test_shapes_off_leaves_triton_alone(sim):
    program = "import triton.backends.nvidia.driver as d; print(d.CudaLauncher.__call__.__code__.co_name)"
    script = sim.folder / "probe.py"
    script.write_text(program)
    assert sim.run(script, env={"KHOOK_SHAPES": "off"}).stdout == "__call__\n"
    assert sim.run(script).stdout != "__call__\n"


@pytest.mark.parametrize("launcher", ["static", "plain"])
def test_compiled_code_is_unchanged_and_named(sim, tmp_path, launcher):
    # Both runs compile anew, into the same folder, since the code holds its own path.
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor", "TORCHINDUCTOR_FX_GRAPH_CACHE": 0}
    profiled = sim.run("compiled_code.py", launcher, env=env)
    alone = sim.run("compiled_code.py", launcher, env=env, khook=False)
    assert json.loads(profiled.stdout) == json.loads(alone.stdout)
    assert json.loads(alone.stdout)["static"] == (launcher == "static")

    assert profiled.summary["coverage"]["shape_share"] == 1
    fused = [op for op in profiled.shapes["operators"] if op["name"].startswith("triton_poi_fused_add_relu")]
    assert {(op["source"], op["args"]["xnumel"], *op["args"]["in_out_ptr0"]["shape"]) for op in fused} == {
        ("triton", 256, 8, 32)
    }
    assert sum(op["calls"] for op in fused) == profiled.ledger.kernels[fused[0]["name"]].count
    assert [op["calls"] for op in named(profiled, "add_kernel")] == [5]

    found = notes(profiled, fused[0]["name"])[0]
    assert (found["compiler"], found["constexprs"]) == ("inductor", "XBLOCK")
    assert run_source(sim, found, f"{found['function']}[(1,)](x, 256, 256)").name == fused[0]["name"]


def test_kernels_from_inductors_cache_are_described(sim, tmp_path):
    env = {"TORCHINDUCTOR_CACHE_DIR": tmp_path / "inductor"}
    sim.run("compiled_code.py", env=env, khook=False)
    # As after a cache was copied to another machine: the compiled graph is there, and the kernels' files are not.
    for path in (tmp_path / "inductor").glob("??/*.py"):
        path.unlink()
    run = sim.run("compiled_code.py", env=env)
    assert run.summary["coverage"]["shape_share"] == 1
    found = notes(run, "triton_poi_fused_mul_sin_0")[0]
    assert run_source(sim, found, f"{found['function']}[(1,)](x, x, 256, 256)").name == "triton_poi_fused_mul_sin_0"
