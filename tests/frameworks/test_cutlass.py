"""CUTLASS's own GEMMs, in a stripped program."""

from tests.support.frameworks import assert_has_shapes


def test_each_gemm_is_one_row_with_its_sizes_types_tile_and_epilogue(sim):
    def facts(op):
        arguments = op["args"]
        sizes = tuple(arguments[name] for name in ("m", "n", "k", "batch"))
        assert (op["calls"], op["flops"]) == (10, 2 * sizes[0] * sizes[1] * sizes[2] * sizes[3])
        return sizes, arguments["A"]["dtype"], arguments["out"]["dtype"], arguments["tile"], arguments["epilogue"]

    def expected(m):
        yield (m, 1536, 2112, 1), "float16", "float16", [128, 64, 32], "LinearCombinationRelu"
        yield (1536, m, 2112, 1), "float32", "float32", [128, 128, 8], "LinearCombination"
        yield (m, 1536, 2112, 1), "bfloat16", "float32", [64, 128, 32], "LinearCombination"
        yield (m, 1536, 2112, 3), "bfloat16", "float32", [64, 128, 32], "LinearCombination"
        yield (m, 1536, 2112, 2), "float8_e4m3fn", "bfloat16", [128, 128, 128], "LinearCombination"

    run = sim.run("cutlass_gemms")
    assert_has_shapes(run)
    assert sorted(map(facts, run.shapes["operators"])) == sorted([*expected(24), *expected(1000)])
