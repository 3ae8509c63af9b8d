/* Calls cublasLtMatmul. It uses only descriptors, so it also runs with the real library under libno_gpu.so. */
#include <cublasLt.h>
#include <dlfcn.h>

#include "tests/e2e/programs/scenario.h"

#define SET(name, type, value) \
    OK(cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_##name, &(type){value}, sizeof(type)))
#define SET_LAYOUT(layout, name, type, value) \
    OK(cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_##name, &(type){value}, sizeof(type)))

static const float ONE = 1, HALF = 0.5F;
static char *memory;
static cublasLtMatmulDesc_t product;

static void new_product(void)
{
    if (!memory) {
        scenario_start_gpu();
        memory = scenario_allocate(1 << 24);
    }
    OK(cublasLtMatmulDescCreate(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
}

static cublasLtMatrixLayout_t layout(cudaDataType type, int rows, int columns, int leading)
{
    cublasLtMatrixLayout_t result = NULL;
    OK(cublasLtMatrixLayoutCreate(&result, type, rows, columns, leading));
    return result;
}

static void multiply(const void *alpha, const void *beta, cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                     cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t *algorithm)
{
    cublasLtHandle_t handle = (cublasLtHandle_t)&product; /* a real one needs a GPU */
    OK(cublasLtMatmul(handle, product, alpha, memory, a, memory + 8, b, beta, memory + 4096, d, memory + 4096, d,
                      algorithm, memory, 1 << 20, NULL));
}

static void split_k(void)
{
    new_product();
    SET(TRANSA, int32_t, CUBLAS_OP_T);
    for (int i = 0; i < 5; i++) {
        multiply(&ONE, &HALF, layout(CUDA_R_16BF, 4096, 256, 4096), layout(CUDA_R_16BF, 4096, 8, 4104),
                 layout(CUDA_R_16BF, 256, 8, 256), NULL);
    }
}

static void epilogues(void)
{
    new_product();
    cublasLtMatrixLayout_t square = layout(CUDA_R_16F, 64, 64, 64);
    multiply(&ONE, &ONE, square, square, square, NULL);
    SET(EPILOGUE, uint32_t, CUBLASLT_EPILOGUE_GELU_AUX_BIAS);
    SET(BIAS_POINTER, void *, memory + 2);
    SET(BIAS_DATA_TYPE, int32_t, CUDA_R_16F);
    SET(EPILOGUE_AUX_POINTER, void *, memory);
    SET(EPILOGUE_AUX_LD, int64_t, 128);
    multiply(&ONE, &ONE, square, square, square, NULL);
}

static void scaled(void)
{
    new_product();
    SET(TRANSA, int32_t, CUBLAS_OP_T);
    SET(A_SCALE_POINTER, void *, memory);
    SET(B_SCALE_POINTER, void *, memory);
    SET(B_SCALE_MODE, int32_t, CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F);
    SET(AMAX_D_POINTER, void *, memory);
    SET(FAST_ACCUM, int8_t, 1);
    SET(SM_COUNT_TARGET, int32_t, 100);
    SET(POINTER_MODE, int32_t, CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);
    cublasLtMatmulAlgo_t algorithm = {0};
    OK(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_TILE_ID, &(uint32_t){20}, 4));
    OK(cublasLtMatmulAlgoConfigSetAttribute(&algorithm, CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, &(uint16_t){3}, 2));
    multiply(memory, &HALF, layout(CUDA_R_8F_E4M3, 512, 128, 512), layout(CUDA_R_8F_E5M2, 512, 16, 512),
             layout(CUDA_R_16BF, 128, 16, 128), &algorithm);
}

static void batched_rows(void)
{
    new_product();
    cublasLtMatrixLayout_t layouts[] = {layout(CUDA_R_32F, 10, 30, 32), layout(CUDA_R_32F, 30, 20, 24),
                                        layout(CUDA_R_32F, 10, 20, 20)};
    for (int i = 0; i < 3; i++) {
        SET_LAYOUT(layouts[i], ORDER, int32_t, CUBLASLT_ORDER_ROW);
        SET_LAYOUT(layouts[i], BATCH_COUNT, int32_t, 6);
        SET_LAYOUT(layouts[i], STRIDED_BATCH_OFFSET, int64_t, 1000 * (i + 1));
    }
    multiply(&ONE, &ONE, layouts[0], layouts[1], layouts[2], NULL);
}

static void four_bits(void)
{
    new_product();
    SET(TRANSA, int32_t, CUBLAS_OP_T);
    SET(A_SCALE_POINTER, void *, memory);
    SET(B_SCALE_POINTER, void *, memory);
    SET(A_SCALE_MODE, int32_t, CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3);
    SET(B_SCALE_MODE, int32_t, CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3);
    multiply(&ONE, &(float){0}, layout(CUDA_R_4F_E2M1, 512, 128, 512), layout(CUDA_R_4F_E2M1, 512, 16, 512),
             layout(CUDA_R_16BF, 128, 16, 128), NULL);
}

/* Where the library is too old to make a grouped layout, this is one that answers as those do. */
static void grouped(void)
{
    new_product();
    cublasStatus_t (*create)(cublasLtMatrixLayout_t *, cudaDataType, int, void *, void *, void *) =
        dlsym(RTLD_DEFAULT, "cublasLtGroupedMatrixLayoutCreate");
    cublasLtMatrixLayout_t groups = NULL;
    if (create) {
        OK(create(&groups, CUDA_R_16BF, 8, memory, memory + 256, memory + 512));
    } else {
        groups = layout(CUDA_R_16BF, 0, 0, 0);
        SET_LAYOUT(groups, BATCH_COUNT, int32_t, 8);
        SET_LAYOUT(groups, BATCH_MODE, int32_t, 2);
    }
    multiply(&ONE, &ONE, groups, groups, groups, NULL);
}

int main(int count, char **words)
{
    return scenario_run(count, words,
                        (struct scenario[]){SCENARIO(split_k),
                                            SCENARIO(epilogues),
                                            SCENARIO(scaled),
                                            SCENARIO(batched_rows),
                                            SCENARIO(four_bits),
                                            SCENARIO(grouped),
                                            {0}});
}
