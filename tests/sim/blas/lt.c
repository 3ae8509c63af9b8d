/* The stand-in for libcublasLt.so.13: handles and the matrix product. */
#include "tests/sim/blas/kernels.h"

#include <stdlib.h>

size_t cublasLtGetVersion(void)
{
    return CUBLAS_VERSION;
}

cublasStatus_t cublasLtGetProperty(libraryPropertyType type, int *value)
{
    static const int parts[] = {
        [MAJOR_VERSION] = CUBLAS_VER_MAJOR, [MINOR_VERSION] = CUBLAS_VER_MINOR, [PATCH_LEVEL] = CUBLAS_VER_PATCH};
    if (!value || type >= LENGTH(parts))
        return CUBLAS_STATUS_INVALID_VALUE;
    *value = parts[type];
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t *handle)
{
    if (client_ensure_context())
        return CUBLAS_STATUS_NOT_INITIALIZED;
    *handle = malloc(1);
    return *handle ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t handle)
{
    free(handle);
    return CUBLAS_STATUS_SUCCESS;
}

static bool layout_is_valid(const struct layout *layout)
{
    return layout && layout->leading >= (int64_t)(layout->order == CUBLASLT_ORDER_ROW ? layout->columns : layout->rows);
}

/* Fails unless op(A) is m by k, op(B) is k by n, and C and D are m by n. */
static cublasStatus_t read_problem(const void *descriptor, const void *a_layout, const void *b_layout,
                                   const void *c_layout, const void *d_layout, struct problem *problem)
{
    const struct matmul *matmul = descriptor;
    const struct layout *a = a_layout, *b = b_layout, *c = c_layout, *d = d_layout;
    if (!matmul || !layout_is_valid(a) || !layout_is_valid(b) || !layout_is_valid(c) || !layout_is_valid(d))
        return CUBLAS_STATUS_INVALID_VALUE;
    bool transpose_a = matmul->transpose[0] != CUBLAS_OP_N, transpose_b = matmul->transpose[1] != CUBLAS_OP_N;
    *problem = (struct problem){
        .m = transpose_a ? a->columns : a->rows,
        .k = transpose_a ? a->rows : a->columns,
        .n = transpose_b ? b->rows : b->columns,
        .batch = (unsigned)d->batch_count,
        .type = (cudaDataType)a->type,
        .transpose_a = transpose_a,
        .transpose_b = transpose_b,
    };
    bool fits = problem->k == (transpose_b ? b->columns : b->rows) && d->rows == problem->m &&
                d->columns == problem->n && c->rows == d->rows && c->columns == d->columns;
    return fits ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE;
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int *found)
{
    struct problem problem;
    if (!handle || !preference || wanted < 1 || read_problem(matmul, a, b, c, d, &problem))
        return CUBLAS_STATUS_INVALID_VALUE;
    results[0] = (cublasLtMatmulHeuristicResult_t){.state = CUBLAS_STATUS_SUCCESS, .wavesCount = 1};
    *found = 1;
    return CUBLAS_STATUS_SUCCESS;
}

static cublasStatus_t check_scalars(const struct matmul *matmul, const void *alpha, const void *beta)
{
    int mode = matmul->pointer_mode;
    cublasStatus_t status = kernels_check_scalar(alpha, mode != CUBLASLT_POINTER_MODE_HOST);
    if (status || mode == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO)
        return status;
    return kernels_check_scalar(beta,
                                mode == CUBLASLT_POINTER_MODE_DEVICE || mode == CUBLASLT_POINTER_MODE_DEVICE_VECTOR);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t matmul, const void *alpha, const void *a,
                              cublasLtMatrixLayout_t a_layout, const void *b, cublasLtMatrixLayout_t b_layout,
                              const void *beta, const void *c, cublasLtMatrixLayout_t c_layout, void *d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t *algorithm, void *workspace,
                              size_t workspace_bytes, cudaStream_t stream)
{
    (void)a, (void)b, (void)c, (void)d, (void)algorithm, (void)workspace, (void)workspace_bytes;
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    struct problem problem;
    cublasStatus_t status = read_problem(matmul, a_layout, b_layout, c_layout ?: d_layout, d_layout, &problem);
    if (!status)
        status = check_scalars((const struct matmul *)matmul, alpha, beta);
    return status ? status : kernels_gemm(&problem, stream);
}

__typeof__(cublasLtMatmul) cublasLtSSSMatmul __attribute__((alias("cublasLtMatmul")));
