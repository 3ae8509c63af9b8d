"""Raw arguments that read well, tensor maps, and CUTLASS's GEMMs. tests/frameworks runs CUTLASS itself."""

import subprocess

import pytest

from tests.support.agreement import assert_agrees

# As much of CUTLASS's types as a kernel's name is read for.
KERNELS = """
namespace cute { template <class...> struct tuple; template <int> struct C; }
namespace cutlass {
struct half_t; struct bfloat16_t; struct float_e4m3_t; template <int, int> struct MatrixShape;
namespace transform::threadblock {
template <class...> struct PredicatedTileAccessIterator; template <class...> struct RegularTileAccessIterator; }
namespace epilogue {
namespace thread { template <class, int> struct LinearCombinationRelu; struct SiLu; }
namespace fusion { template <class...> struct FusionCallbacks; template <class...> struct LinCombEltAct; }
namespace collective { template <class...> struct CollectiveEpilogue; } }
namespace gemm {
template <int, int, int> struct GemmShape; template <int, class> struct Mainloop; template <class...> struct Mma;
namespace kernel { template <class...> struct Gemm; template <class...> struct GemmUniversal; } }
struct Params {};
template <class> void Kernel(Params) {}
template <class> void device_kernel(Params) {}
using namespace transform::threadblock; using namespace epilogue; using namespace gemm;
using cute::C; using cute::tuple;
template void Kernel<kernel::Gemm<
    Mma<GemmShape<128, 64, 32>, PredicatedTileAccessIterator<MatrixShape<128, 32>, half_t>,
        RegularTileAccessIterator<MatrixShape<128, 32>, half_t>,
        PredicatedTileAccessIterator<MatrixShape<32, 64>, signed char>>,
    thread::LinearCombinationRelu<float, 8>>>(Params);
template void device_kernel<kernel::GemmUniversal<
    tuple<int, int, int, int>,
    Mma<Mainloop<4, tuple<C<2>, C<1>, C<1>>>, tuple<C<128>, C<128>, C<64>>, bfloat16_t, long, bfloat16_t, long>,
    collective::CollectiveEpilogue<void, void, void, void, long, float_e4m3_t, long,
                                   fusion::FusionCallbacks<void, fusion::LinCombEltAct<thread::SiLu, float>>>>>(Params);
}
"""


@pytest.fixture(scope="module")
def run(module_sim):
    assembly = subprocess.check_output(["c++", "-std=c++17", "-S", "-xc++", "-", "-o-"], input=KERNELS, text=True)
    old, new = (line[:-1] for line in assembly.splitlines() if line.startswith("_ZN7cutlass"))
    return module_sim.run("closed_structs", old, new)


def calls_of(run, word):
    return [op for op in run.shapes["operators"] if word in op["name"]]


def shapes_in(struct):
    return [field["shape"] for field in struct if isinstance(field, dict) and "shape" in field]


def test_counts_and_times_equal_the_ledger(run):
    assert_agrees(run)


def test_one_shape_is_one_row_whatever_its_offsets_and_padding(run):
    def field(value):
        return "varies" if value.get("varies") else value["raw"]

    rows = {(op["calls"], *map(field, op["args"]["0"])) for op in calls_of(run, "padded")}
    rest = 1536, 2112, "varies", "varies", 4096, 2**64 - 64, "varies", 0x55D0
    assert rows == {(10, 1000, *rest), (10, 22016, *rest)}


def test_tensor_maps_are_found_anywhere_and_after_their_address_has_changed(run):
    [alone] = calls_of(run, "map_alone")
    assert [alone["args"]["0"][key] for key in ("dtype", "shape", "stride")] == [
        "bfloat16",
        [1, 100, 64],
        [6400, 64, 1],
    ]
    found = sorted((shapes_in(op["args"]["0"]), op["calls"]) for op in calls_of(run, "map_far_in"))
    assert found == [([[2, 256, 64]], 3), ([[2, 512, 64]], 3)]
    assert [shapes_in(op["args"]["0"]) for op in calls_of(run, "no_map")] == [[]]


def test_a_gemm_is_read_where_its_grid_or_its_maps_agree(run):
    def facts(op):
        arguments = op["args"]
        sizes = [arguments[name] for name in ("m", "n", "k", "batch")]
        assert op["flops"] == 2 * sizes[0] * sizes[1] * sizes[2] * sizes[3]
        return sizes, [arguments[name]["dtype"] for name in ("A", "B", "out")], arguments["tile"], arguments["epilogue"]

    new = ["bfloat16", "bfloat16", "float8_e4m3fn"], [128, 128, 64], "LinCombEltAct SiLu"
    assert sorted(facts(op) for op in run.shapes["operators"] if op["source"] == "cutlass") == [
        ([200, 1536, 2112, 1], *new),
        ([1000, 1536, 2112, 1], ["float16", "int8", "float32"], [128, 64, 32], "LinearCombinationRelu"),
        ([1000, 1536, 2112, 2], *new),
    ]


def test_a_block_that_only_looks_like_one_keeps_raw_arguments(run):
    raw = [op for op in calls_of(run, "void cutlass::") if op["source"] == "kernel"]
    assert (sum(op["calls"] for op in raw), {op["flops"] for op in raw}) == (6, {None})
