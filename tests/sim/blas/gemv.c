/* The matrix-vector products of libcublas, which launch their kernels without libcublasLt. */
#include "tests/sim/blas/handle.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* no kernel reads the operands */

static cublasStatus_t run_gemv(cublasHandle_t handle, cublasOperation_t operation, int rows, int columns,
                               const void *alpha, const void *beta, int leading, bool increments_are_valid,
                               cudaDataType type, int batch)
{
    if (!handle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    if (rows < 0 || columns < 0 || leading < rows || batch < 0 || !increments_are_valid)
        return CUBLAS_STATUS_INVALID_VALUE;
    bool on_device = handle->pointer_mode == CUBLAS_POINTER_MODE_DEVICE;
    bool transposed = operation != CUBLAS_OP_N;
    struct problem problem = {.m = transposed ? columns : rows,
                              .n = 1,
                              .k = transposed ? rows : columns,
                              .batch = batch,
                              .type = type,
                              .transpose_a = transposed};
    cublasStatus_t status = kernels_check_scalar(alpha, on_device);
    if (!status)
        status = kernels_check_scalar(beta, on_device);
    return status ? status : kernels_gemv(&problem, handle->stream);
}

#define GEMV_HEAD cublasHandle_t handle, cublasOperation_t operation, int m, int n
#define RUN_GEMV(type, batch) run_gemv(handle, operation, m, n, alpha, beta, lda, incx != 0 && incy != 0, type, batch)

#define TYPED_GEMVS(letter, T, type)                                                                                \
    cublasStatus_t cublas##letter##gemv_v2(GEMV_HEAD, const T *alpha, const T *a, int lda, const T *x, int incx,    \
                                           const T *beta, T *y, int incy)                                           \
    {                                                                                                               \
        return RUN_GEMV(type, 1);                                                                                   \
    }                                                                                                               \
    cublasStatus_t cublas##letter##gemvBatched(GEMV_HEAD, const T *alpha, const T *const a[], int lda,              \
                                               const T *const x[], int incx, const T *beta, T *const y[], int incy, \
                                               int batch)                                                           \
    {                                                                                                               \
        return RUN_GEMV(type, batch);                                                                               \
    }                                                                                                               \
    cublasStatus_t cublas##letter##gemvStridedBatched(GEMV_HEAD, const T *alpha, const T *a, int lda,               \
                                                      long long a_stride, const T *x, int incx, long long x_stride, \
                                                      const T *beta, T *y, int incy, long long y_stride, int batch) \
    {                                                                                                               \
        return RUN_GEMV(type, batch);                                                                               \
    }

TYPED_GEMVS(S, float, CUDA_R_32F)
TYPED_GEMVS(D, double, CUDA_R_64F)
TYPED_GEMVS(C, cuComplex, CUDA_C_32F)
TYPED_GEMVS(Z, cuDoubleComplex, CUDA_C_64F)
