"""Which calls are one family, and what its ID depends on."""

import json
import random

import pytest

from tests.support.families import WEIGHTS, indices, matrix, product, server, weight
from tests.support.recordings import Recording, raw, tensor
from tests.support.traces import Trace

TRAFFIC = [1, 2, 8, 16, 57, 301, 1024]


@pytest.fixture
def families(khook, tmp_path):
    def rows(made, *options):
        path = made.write(tmp_path / "a.khook") if isinstance(made, Recording) else made
        return json.loads(khook("report", path, "--by", "family", "--format", "json", *options).stdout)["rows"]

    return rows


def calls_of(name, arguments, **options):
    made = Recording()
    for each in arguments:
        made.kernel("work", 1, 1000, op=made.operator(name, each, **options))
    return made


def patterns(rows, key="shape"):
    return sorted(row[key] for row in rows)


def test_each_weight_is_a_family(families):
    rows = families(server(TRAFFIC))
    assert [(row["shape"], row["shapes"], row["min_size"], row["max_size"]) for row in rows] == [
        (f"bf16 [T,{inner}] x [{inner},{outer}]", 7, 1, 1024) for inner, outer in WEIGHTS
    ]


@pytest.mark.parametrize("other", [[888], [8, 16], [3, 5000], range(1, 200)], ids=str)
def test_an_id_does_not_depend_on_the_traffic(families, other):
    assert [row["id"] for row in families(server(other))] == [row["id"] for row in families(server(TRAFFIC))]


def test_an_id_does_not_depend_on_the_other_weights(families):
    assert families(server([5], WEIGHTS[:1]))[0]["id"] == families(server(TRAFFIC))[0]["id"]


def test_at_one_number_of_tokens_the_weights_do_not_pass_for_a_size_that_moves(families):
    assert patterns(families(server([888]))) == sorted(f"bf16 [888,{k}] x [{k},{n}]" for k, n in WEIGHTS)


@pytest.mark.parametrize("traffic", [TRAFFIC, [888]], ids=str)
def test_weights_that_differ_only_in_their_first_dimension(families, traffic):
    calls = [[matrix(tokens, 4096), matrix(outer, 4096)] for tokens in traffic for outer in (6144, 28672)]
    assert [row["shapes"] for row in families(calls_of("mine::linear", calls))] == [len(traffic)] * 2


def test_a_bias_is_not_the_size_that_moves(families):
    calls = [[tensor(768), matrix(tokens, 512), weight(512, 768)] for tokens in (8, 16)]
    assert patterns(families(calls_of("aten::addmm", calls))) == ["bf16 [768] x [T,512] x [512,768]"]


def test_in_a_weights_gradient_the_inner_size_moves(families):
    calls = [[weight(outer, tokens), matrix(tokens, 4096)] for tokens in range(100, 120) for outer in (1024, 6144)]
    expected = ["bf16 [1024,T] x [T,4096]", "bf16 [6144,T] x [T,4096]"]
    assert patterns(families(calls_of("aten::mm", calls))) == expected


def test_the_two_products_of_attention(families):
    calls = [[tensor(32, 1, 128), tensor(32, 128, length)] for length in range(300, 305)]
    calls += [[tensor(32, 1, length), tensor(32, length, 128)] for length in range(300, 305)]
    expected = ["bf16 [32,1,128] x [32,128,T]", "bf16 [32,1,T] x [32,T,128]"]
    assert patterns(families(calls_of("aten::bmm", calls))) == expected


def test_a_batch_of_one_with_a_sequence_that_moves(families):
    calls = [[tensor(1, tokens, 4096)] for tokens in (1, 64)]
    assert patterns(families(calls_of("aten::silu", calls))) == ["bf16 [1,T,4096]"]


def test_heads_tell_families_apart(families):
    calls = [[tensor(tokens, heads, 128)] for tokens in TRAFFIC for heads in (32, 8)]
    assert patterns(families(calls_of("mine::norm", calls))) == ["bf16 [T,32,128]", "bf16 [T,8,128]"]


def attention(seed, steps, blocks):
    generator = random.Random(seed)
    calls = []
    for _ in range(steps):
        requests = generator.randint(1, 6)
        tokens, longest = requests + generator.choice([0, 30, 500]), generator.randint(500, 4000)
        for window in -1, 127:
            calls.append(
                {
                    "q": tensor(tokens, 32, 128),
                    "k": tensor(blocks, 16, 8, 128),
                    "cu_seqlens_q": indices(requests + 1),
                    "seqused_k": indices(requests),
                    "max_seqlen_k": longest,
                    "window": window,
                }
            )
    return calls_of("mine::attention", calls)


def test_attention_has_several_sizes_that_move_and_a_window_that_does_not(families):
    rows = families(attention(1, 200, 1000))
    assert patterns(rows, "args") == [
        "q=bf16[T,32,128], k=bf16[1000,16,8,128], cu_seqlens_q=i32[U+1], seqused_k=i32[U], max_seqlen_k=V, "
        f"window={window}"
        for window in (-1, 127)
    ]
    assert patterns(families(attention(2, 3, 777)), "id") == patterns(rows, "id")


def test_multiples_of_the_size(families):
    calls = [[matrix(8 * tokens, 768), tensor(tokens, 8, 2048), 8 * 2048 * tokens] for tokens in TRAFFIC]
    [row] = families(calls_of("mine::experts", calls))
    assert (row["args"], row["max_size"]) == ("bf16[8T,768], bf16[T,8,2048], 16384T", 1024)


def test_tiles_strides_and_alignment_do_not_tell_families_apart(families):
    calls = [
        {"x": tensor(tokens, 64, strides=[step, 1], alignment=step // 8), "x_stride": step, "BLOCK": block}
        for tokens in TRAFFIC
        for step, block in [(64, 16), (128, 32)]
    ]
    made = calls_of("scale", calls, source="triton", notes={"constexprs": "BLOCK"})
    assert patterns(families(made), "args") == ["x=bf16[T,64], x_stride=*, BLOCK=*"]


def test_generated_kernels_of_one_name_are_told_by_their_files(families):
    made = Recording()
    for file in "/cache/ab.py", "/cache/cd.py":
        made.kernel("k", 1, 9, op=made.operator("triton_poi_0", [tensor(8)], "triton", notes={"file": file}))
    assert len(families(made)) == 2


def test_dtypes_flags_and_transposes_tell_families_apart(families):
    plain = [matrix(8, 64), matrix(64, 64), True]
    others = [[tensor(8, 64, dtype="float32"), *plain[1:]], [plain[0], weight(64, 64), True], [*plain[:2], False]]
    assert len(families(calls_of("mine::op", [plain, *others]))) == 4


def test_a_layers_name_does_not(families):
    assert len(families(calls_of("mine::op", [[tensor(8), f"model.layers.{i}.attn"] for i in range(12)]))) == 1


def test_cublas_calls(families):
    calls = [{"m": outer, "n": tokens, "k": 4096, "ldc": outer} for tokens in (8, 16) for outer in (6144, 28672)]
    made = calls_of("cublasGemmEx", calls, source="cublas")
    assert patterns(families(made)) == ["m=28672 n=T k=4096", "m=6144 n=T k=4096"]


def test_numbers_that_differ_are_never_shown_as_one_of_them(families):
    made = calls_of(
        "plain_kernel", [[raw("I", number), raw("I", 7), 0.5 * number] for number in (3, 4)], source="kernel"
    )
    assert patterns(families(made), "args") == ["*, 7, *"]


def test_an_imported_trace(families, tmp_path):
    trace = Trace()
    for index, (tokens, outer) in enumerate((tokens, outer) for tokens in TRAFFIC for outer in (6144, 4096)):
        trace.operator("aten::mm", 100 * index, 50, [[tokens, 4096], [4096, outer]])
        trace.launch("gemm", 100 * index + 5, 100 * index + 20, 10)
    trace.launch("alone", 5000, 5010, 1)
    rows = families(trace.save(tmp_path / "trace.json"))
    assert patterns(rows) == ["", "bf16 [T,4096] x [4096,4096]", "bf16 [T,4096] x [4096,6144]"]
    assert [row["id"][0] for row in rows] == ["f", "f", "k"]


def random_program(generator):
    """Gives a recording, and the calls and time of each weight."""
    made, expected = Recording(), {}
    traffic = generator.sample(range(1, 9000), generator.choice([2, 5, 60]))
    for inner, outer in generator.sample([(64 * k, 64 * n) for k in range(1, 6) for n in range(1, 9)], 6):
        calls = ns = 0
        for tokens in traffic:
            op, count = product(made, tokens, inner, outer), generator.randint(1, 5)
            for part in range(generator.randint(1, 2)):
                each = generator.randint(1, 10**6)
                made.kernel(f"gemm{generator.randint(0, 3)}_{part}", count, each, op=op, flags=int(part == 0))
                ns += count * each
            calls += count
        expected[f"bf16 [T,{inner}] x [{inner},{outer}]"] = (calls, ns, len(traffic))
    made.kernel("alone", 3, 1000)
    return made, expected


@pytest.mark.parametrize("seed", range(8))
def test_a_familys_parts_add_up(khook, families, seed):
    generator = random.Random(seed)
    made, expected = random_program(generator)
    rows = [row for row in families(made) if row["shape"]]
    assert {row["shape"]: (row["calls"], row["total_ns"], row["shapes"]) for row in rows} == expected

    def answer(*words):
        return json.loads(khook(*words, "a.khook").stdout)

    operators, summary = answer("export", "shapes")["operators"], answer("report", "--format", "json")
    assert sum(row["total_ns"] for row in summary["families"]) + 3000 == sum(b["total_ns"] for b in summary["buckets"])
    for row in rows:
        top = generator.randint(1, 30)
        sizes = answer("show", row["id"], "--format", "json", "--top", top)["sizes"]
        members = [each for each in operators if each["family"] == row["id"]]
        assert len(sizes) == min(top, row["shapes"])
        assert all(left["max_size"] < right["min_size"] for left, right in zip(sizes, sizes[1:]))
        assert (sizes[0]["min_size"], sizes[-1]["max_size"]) == (row["min_size"], row["max_size"])
        for size in sizes:
            inside = [
                each for each in members if size["min_size"] <= each["args"]["self"]["shape"][0] <= size["max_size"]
            ]
            assert (size["calls"], size["total_ns"]) == (
                sum(each["calls"] for each in inside),
                sum(each["total_ns"] for each in inside),
            )
        assert sum(size["total_ns"] for size in sizes) == row["total_ns"]
