/* CUTLASS's own GEMMs, as a closed binary would hold them: three of CUTLASS 2, and one of CUTLASS 3 with tensor maps.
 */
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/epilogue/thread/linear_combination_relu.h>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/device/gemm.h>
#include <cutlass/gemm/device/gemm_universal.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>
#include <cutlass/util/packed_stride.hpp>

namespace gemm = cutlass::gemm;
namespace epilogue = cutlass::epilogue;
using cutlass::arch::OpClassTensorOp, cutlass::arch::Sm80, cutlass::arch::Sm90;
using gemm::GemmShape, gemm::GemmUniversalMode;
using Half = cutlass::half_t;
using Brain = cutlass::bfloat16_t;
using Byte = cutlass::float_e4m3_t;
using Rows = cutlass::layout::RowMajor;
using Columns = cutlass::layout::ColumnMajor;

using Plain = gemm::device::Gemm<Half, Rows, Half, Columns, Half, Rows, float, OpClassTensorOp, Sm80,
                                 GemmShape<128, 64, 32>, GemmShape<64, 32, 32>, GemmShape<16, 8, 16>,
                                 epilogue::thread::LinearCombinationRelu<Half, 8, float, float>>;
/* CUTLASS computes a result that is stored by columns as the transposed product. */
using Single = gemm::device::Gemm<float, Columns, float, Columns, float, Columns>;
using Universal = gemm::device::GemmUniversal<Brain, Rows, Brain, Columns, float, Rows, float, OpClassTensorOp, Sm80,
                                              GemmShape<64, 128, 32>, GemmShape<32, 64, 32>, GemmShape<16, 8, 16>,
                                              epilogue::thread::LinearCombination<float, 4, float, float>,
                                              gemm::threadblock::GemmIdentityThreadblockSwizzle<4>>;

using Tile = cute::Shape<cute::_128, cute::_128, cute::_128>;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;
using Ending =
    epilogue::collective::CollectiveBuilder<Sm90, OpClassTensorOp, Tile, Cluster,
                                            epilogue::collective::EpilogueTileAuto, float, float, Brain, Rows, 8, Brain,
                                            Rows, 8, epilogue::TmaWarpSpecializedCooperative>;
using Loop =
    gemm::collective::CollectiveBuilder<Sm90, OpClassTensorOp, Byte, Rows, 16, Byte, Columns, 16, float, Tile, Cluster,
                                        gemm::collective::StageCount<4>, gemm::KernelTmaWarpSpecializedCooperative>;
using Kernel = gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>, Loop::CollectiveOp, Ending::CollectiveOp>;
using Hopper = gemm::device::GemmUniversalAdapter<Kernel>;

static void check(cutlass::Status status)
{
    if (status != cutlass::Status::kSuccess)
        exit(1);
}

static void multiply(char *a, char *b, char *d, int m, int n, int k)
{
    check(Plain()({{m, n, k}, {(Half *)a, k}, {(Half *)b, k}, {(Half *)d, n}, {(Half *)d, n}, {1, 0}}));
    check(Single()({{m, n, k}, {(float *)a, m}, {(float *)b, k}, {(float *)d, m}, {(float *)d, m}, {1, 0}}));
    check(Universal()({GemmUniversalMode::kGemm, {m, n, k}, 1, {1, 0}, a, b, d, d, 0, 0, 0, 0, k, k, n, n}));
    check(Universal()(
        {GemmUniversalMode::kBatched, {m, n, k}, 3, {1, 0}, a, b, d, d, m * k, n * k, m * n, m * n, k, k, n, n}));
    auto left = cutlass::make_cute_packed_stride(Kernel::StrideA{}, {m, k, 2});
    auto right = cutlass::make_cute_packed_stride(Kernel::StrideB{}, {n, k, 2});
    auto result = cutlass::make_cute_packed_stride(Kernel::StrideD{}, {m, n, 2});
    check(Hopper()({GemmUniversalMode::kBatched,
                    {m, n, k, 2},
                    {(Byte *)a, left, (Byte *)b, right},
                    {{1, 0}, (Brain *)d, result, (Brain *)d, result}}));
}

int main()
{
    char *a, *b, *d;
    for (char **buffer : {&a, &b, &d})
        cudaMalloc(buffer, 128 << 20);
    for (int layer = 0; layer < 10; layer++)
        for (int m : {1000, 24})
            multiply(a, b + layer * 4096, d, m, 1536, 2112);
    return cudaDeviceSynchronize();
}
