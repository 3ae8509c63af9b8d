"""What `khook repro` writes. The Python is only read here; tests/clients/test_reproducers.py runs it."""

import ast
import json
import re
import subprocess

import pytest

from tests.support.reproducing import assert_passes_ruff, compiler_settings, operator_id
from tests.support.traces import HOSTILE_NAMES, Trace

CODE_LIKE = [
    '"""; import os #',
    "\\",
    "*/ int x; /* ??/",
    "-*- coding: utf-7 -*- +AAo-import os",
    "x\nimport os\n",
    "noqa ruff: noqa # type: ignore",
    "y" * 300,
]


def trace_of(folder, name, dims, types=None, strides=None, concrete=None, kernel="kernel"):
    trace = Trace()
    more = {"Input Strides": strides, "Concrete Inputs": concrete}
    trace.operator(name, 10, 20, dims, types, **{key: value for key, value in more.items() if value})
    trace.launch(kernel, 12, 100, 50)
    return trace.save(folder / "trace.json")


def cases_in(program):
    """The keyword arguments of each case, with each Tensor(...) as a tuple."""
    (recorded,) = (node for node in ast.parse(program).body if getattr(node, "name", "") == "recorded")
    names = {"Tensor": lambda *args, **more: (*args, more) if more else args, "TracedOperator": dict}
    return eval(ast.unparse(recorded.body[0].value), {"__builtins__": {"float": float}, **names})


def arguments_of(khook, trace, *flags):
    return [list(case["arguments"].values()) for case in cases_in(khook("repro", "--top", 1, trace, *flags).stdout)]


@pytest.fixture
def cat(tmp_path):
    dims, strides = [[[4, 8, 512], [4, 8, 64]], []], [[[4096, 512, 1], [0, 72, 1]], []]
    return trace_of(tmp_path, "aten::cat", dims, ["TensorList", "Scalar"], strides, ["", "2"], "cat<c10::BFloat16>")


@pytest.mark.parametrize("flags", [[], ["--all-shapes"], ["--candidate", "a.b:c", "--rtol", "0.01", "--import", "x"]])
def test_programs_pass_ruff(khook, tmp_path, cat, flags):
    khook("repro", "--top", 1, cat, *flags, "-o", "program.py")
    assert_passes_ruff(tmp_path / "program.py")


def test_a_trace_says_what_was_assumed(khook, tmp_path):
    trace = trace_of(tmp_path, "aten::sum", [[3, 5], []], ["float", "Scalar"])
    result = khook("repro", operator_id(trace), trace)
    assert list(cases_in(result.stdout)[0]["arguments"].values()) == [([3, 5], [5, 1], "float32"), ...]
    for assumption in ("random values", "no recorded strides are contiguous", "have their defaults"):
        assert assumption in result.stderr
        assert assumption in " ".join(result.stdout.replace("#", "").split())


@pytest.mark.parametrize("text", HOSTILE_NAMES + CODE_LIKE)
def test_no_text_becomes_code(khook, tmp_path, text):
    def program(word):
        trace = trace_of(tmp_path, f"a::{word}", [[2], []], ["float", "Scalar"], concrete=["", f"_{word}"], kernel=word)
        khook("repro", "--top", 1, trace, "--import", word, "--candidate", f"{word}:f", "-o", "program.py")
        return (tmp_path / "program.py").read_bytes()

    def skeleton(source):
        return [type(node) for node in ast.walk(ast.parse(source))]

    harmless, hostile = program("plain"), program(text)
    assert hostile.isascii()
    assert skeleton(hostile) == skeleton(harmless)
    if "\udcff" not in text:
        (case,) = cases_in(hostile)
        assert (case["name"], case["arguments"]["1"]) == (f"a::{text}", f"_{text}")
    assert_passes_ruff(tmp_path / "program.py")


@pytest.mark.parametrize("number", ["1.0000000000000001e-05", "2.", "-inf", "1e+300", "-9223372036854775808", "True"])
def test_scalars_keep_their_type_and_value(khook, tmp_path, number):
    trace = trace_of(tmp_path, "aten::fill_", [[2], []], ["float", "Scalar"], concrete=["", number])
    assert repr(arguments_of(khook, trace)[0][1]) == repr(
        float(number) if "inf" in number else ast.literal_eval(number)
    )


@pytest.mark.parametrize(
    ("name", "dims", "concrete", "position", "expected"),
    [
        ("aten::embedding", [[900, 64], [7]], None, 1, {"values": "indices", "limit": 900}),
        ("aten::gather", [[5, 33], [], [5, 2]], ["", "-1", ""], 2, {"values": "indices", "limit": 33}),
        ("aten::index_add_", [[5, 33], [], [2], [2, 33]], ["", "0", "", ""], 2, {"values": "indices", "limit": 5}),
        ("aten::nll_loss_forward", [[8, 1000], [8]], None, 1, {"values": "indices", "limit": 1000}),
        ("aten::_embedding_bag", [[50, 8], [300], [16]], None, 2, {"values": "offsets", "limit": 300}),
    ],
)
def test_indices_are_valid(khook, tmp_path, name, dims, concrete, position, expected):
    types = ["long int" if index == position else "float" if sizes else "Scalar" for index, sizes in enumerate(dims)]
    assert arguments_of(khook, trace_of(tmp_path, name, dims, types, concrete=concrete))[0][position][3] == expected


def test_vary_gives_every_combination_and_keeps_the_layout(khook, cat):
    found = arguments_of(khook, cat, "--vary", "0.*.shape[0]=4,1024,4", "--vary", "0[1].shape[-1]=64,16")
    assert [(left[0], right[0]) for (left, right), _ in found] == [
        ([batch, 8, 512], [batch, 8, width]) for batch in (4, 1024) for width in (64, 16)
    ]
    assert found[3] == [[([1024, 8, 512], [4096, 512, 1], "bfloat16"), ([1024, 8, 16], [0, 24, 1], "bfloat16")], 2]


def test_a_varied_scalar_shows_in_the_tests_name(khook, cat):
    cases = cases_in(khook("repro", "--top", 1, cat, "--vary", "1=2,0", "--vary", "0.*.shape[0]=4,8").stdout)
    assert [case["id"].rpartition("]")[2] for case in cases] == [" 1=2", " 1=2", " 1=0", " 1=0"]
    assert len({len(case["id"].split()[0]) for case in cases}) == 1


def test_vary_changes_several_sizes_together(khook, tmp_path):
    trace = trace_of(tmp_path, "aten::mm", [[1, 64], [64, 32]], strides=[[64, 1], [1, 64]])
    flags = ["--vary", "0.shape[1],1.shape[0]=128", "--vary", "0.shape[0]=8", "--vary", "*.dtype=float16"]
    assert arguments_of(khook, trace, *flags) == [[([8, 128], [128, 1], "float16"), ([128, 32], [1, 128], "float16")]]


def test_all_shapes_are_heaviest_first(khook, tmp_path):
    trace = Trace()
    for at, (name, size, time) in enumerate([("neg", 1, 5), ("neg", 2, 50), ("abs", 3, 99), ("neg", 4, 20)]):
        trace.operator(f"aten::{name}", 200 * at, 20, [[size]])
        trace.launch("kernel", 200 * at + 2, 200 * at + 50, time)
    path = trace.save(tmp_path / "trace.json")
    cases = cases_in(khook("repro", operator_id(path, -1), path, "--all-shapes").stdout)
    assert [case["arguments"]["0"][0] for case in cases] == [[2], [4], [1]]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--vary", "self.shape[0]=4"], "one of: 0, 1"),
        (["--vary", "0.*.shape[3]=4"], "matches nothing"),
        (["--vary", "0.*.shape[0]=-4"], "needs a size"),
        (["--vary", "0.*.dtype=float17"], "needs a dtype"),
        (["--vary", "1=x"], "needs an integer"),
        (["--vary", "1"], "ARGUMENT=VALUE"),
        (["--vary", f"0.0.shape[0]={','.join(map(str, range(10001)))}"], "more than 10000"),
        (["--candidate", "module"], "MODULE:FUNCTION"),
        (["--device", "tpu"], "cuda:N"),
    ],
)
def test_wrong_usage(khook, cat, flags, cause):
    assert cause in khook("repro", "--top", 1, cat, *flags, status=2).stderr


@pytest.mark.parametrize(
    ("name", "dims", "types", "cause"),
    [
        ("aten::mm", None, None, "record_shapes=True"),
        ("aten::index", [[4, 4], []], ["float", ""], "no shapes for its indices"),
        ("aten::cat", [[], []], ["TensorList", "Scalar"], "argument 0 could not be recorded"),
        ("torch::autograd::CppNode<Lookup>", [[4]], None, "no registered operator"),
        ("c10d::allreduce_", [[4]], None, "a collective"),
    ],
)
def test_what_a_trace_lacks_is_named(khook, tmp_path, name, dims, types, cause):
    assert cause in khook("repro", "--top", 1, trace_of(tmp_path, name, dims, types), status=1).stderr


def test_a_plain_kernel_gives_the_capture_command(sim, khook):
    run = sim.run("nvtx_ranges", "nested")
    kernel = run.summary["kernels"][0]["id"]
    for command in ("repro", "bench"):
        assert f"KHOOK_CAPTURE={kernel} khook run -- " in khook(command, kernel, run.out, status=1).stderr


@pytest.mark.parametrize(
    ("program", "scenario"),
    [
        ("blas_calls", "forms"),
        ("blas_calls", "same_sizes"),
        *(("blas_lt_calls", name) for name in ("split_k", "epilogues", "scaled", "batched_rows")),
    ],
)
def test_a_cublas_reproducer_makes_the_same_call(sim, khook, program, scenario):
    settings = compiler_settings(sim.folder)

    def call(operator):
        launched = [(kernel["name"], kernel["grid"]) for kernel in operator["kernels"]]
        # A pointer's allocation is no part of the call.
        arguments = {name: value for name, value in operator["args"].items() if name != "bias"}
        return operator["name"], json.dumps(arguments), (operator["args"].get("bias") or {}).get("alignment"), launched

    run = sim.run(program, scenario)
    operators = [operator for operator in run.shapes["operators"] if operator["source"] == "cublas"]
    assert operators
    for operator in operators:
        khook("repro", operator["id"], run.out, "-o", "repro.c")
        (line,) = (line[3:] for line in (sim.folder / "repro.c").read_text().splitlines() if line.startswith(" * cc "))
        strict = f"cc -std=c11 -Wall -Wextra -Werror {settings['CFLAGS']} {settings['LDFLAGS']}"
        subprocess.run(line.replace("cc", strict, 1), shell=True, check=True, cwd=sim.folder)
        (again,) = (row for row in sim.run(sim.folder / "repro").shapes["operators"] if row["source"] == "cublas")
        assert call(again) == call(operator)


def test_cublas_operands_follow_a_varied_size(sim, khook):
    run = sim.run("blas_calls", "forms")
    (gemm,) = (row["id"] for row in run.shapes["operators"] if row["name"] == "cublasSgemm")
    program = khook("repro", gemm, run.out, "--vary", "m=1000").stdout
    fields = dict(re.findall(r"/\* (\w+) \*/ (\w+)", program))
    assert [fields[name] for name in ("m", "n", "k", "lda", "ldb", "ldc")] == ["1000", "32", "48", "48", "52", "1000"]
    assert f"A = operand({4 * 1000 * 48}," in program and f"C = operand({4 * 1000 * 32}," in program
