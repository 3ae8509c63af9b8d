/* Kernels that take structs: with padding, with tensor maps, and as CUTLASS lays them out. The arguments are the
 * mangled names of a GEMM of CUTLASS 2 with tiles of 128 by 64, and of one of CUTLASS 3 with tiles of 128 by 128. */
#include "tests/e2e/programs/scenario.h"

static CUdeviceptr memory;

static void launch(const char *name, unsigned x, unsigned y, void *parameter, size_t size)
{
    CUfunction function = NULL;
    simgpu_set_parameters(name, 1, &size);
    OK(cuModuleGetFunction(&function, scenario_module, name));
    OK(cuLaunchKernel(function, x, y, 1, 128, 1, 1, 0, NULL, (void *[]){parameter}, NULL));
}

/* Of `batch` matrices of bfloat16. */
static CUtensorMap map_of(uint64_t batch, uint64_t rows, uint64_t columns)
{
    CUtensorMap map;
    OK(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 3, (void *)memory,
                              (cuuint64_t[]){columns, rows, batch}, (cuuint64_t[]){2 * columns, 2 * columns * rows},
                              (cuuint32_t[]){64, 64, 1}, (cuuint32_t[]){1, 1, 1}, CU_TENSOR_MAP_INTERLEAVE_NONE,
                              CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                              CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    return map;
}

static void padded(void)
{
    for (uint32_t layer = 0; layer < 20; layer++) {
        struct {
            int32_t m, n, k;
            uint32_t padding;
            CUdeviceptr weights;
            int64_t stride, back;
            uint64_t more_padding;
        } block = {layer % 2 ? 1000 : 22016,      1536, 2112, 0x7ffd - layer % 3,
                   memory + 4096 * (size_t)layer, 4096, -64,  0x55d01234a670 + 0x1010 * (uint64_t)layer};
        launch("padded", 1, 1, &block, sizeof block);
    }
}

static void mapped(void)
{
    CUtensorMap alone = map_of(1, 100, 64);
    launch("map_alone", 1, 1, &alone, sizeof alone);
    for (uint64_t i = 0; i < 6; i++) {
        struct {
            int32_t count;
            char table[700];
            CUtensorMap map;
        } block = {7, .map = map_of(2, i % 2 ? 512 : 256, 64)};
        OK(cuTensorMapReplaceAddress(&block.map, (void *)(memory + 256 * i)));
        launch("map_far_in", 1, 1, &block, sizeof block);
    }
    memset(&alone, 0, sizeof alone);
    launch("no_map", 1, 1, &alone, sizeof alone);
}

static void gemms(const char *old, const char *new)
{
    launch(old, 8, 24, (int32_t[16]){1000, 1536, 2112, 8, 24, 1, 0}, 64);
    launch(old, 9, 24, (int32_t[16]){1001, 1536, 2112, 8, 24, 1, 0}, 64);
    launch(old, 8, 24, (int32_t[16]){500, 1536, 2112, 8, 24, 1, 0}, 64);
    launch(old, 8, 24, (int32_t[16]){1002, 1536, -1, 8, 24, 1, 0}, 64);
    launch(old, 8, 24, (int32_t[16]){1003, 1536, 2112, 8, 24, 1, 64}, 64);
    struct {
        int32_t mode, m, n, k, batch;
        CUtensorMap a, b;
    } block = {2, 1000, 1536, 2112, 2, map_of(2, 1000, 2112), map_of(2, 1536, 2112)};
    launch(new, 132, 1, &block, sizeof block);
    block.k = 2048;
    launch(new, 132, 1, &block, sizeof block);
    launch(new, 132, 1, (int32_t[sizeof block / 4]){0, 24, 1536, 2112, 1}, sizeof block);
    launch(new, 2, 12, (int32_t[sizeof block / 4]){0, 200, 1536, 2112, 1}, sizeof block);
}

int main(int argc, char **argv)
{
    OK(argc != 3);
    scenario_start_gpu();
    memory = (CUdeviceptr)scenario_allocate(1 << 20);
    padded();
    mapped();
    gemms(argv[1], argv[2]);
    return cuCtxSynchronize();
}
