#include "preload/libraries/blas.h"

const struct library_type blas_types[] = {
    LIBRARY_TYPE(CUDA_R_16BF, BFLOAT16),
    LIBRARY_TYPE(CUDA_R_16F, FLOAT16),
    LIBRARY_TYPE(CUDA_R_32F, FLOAT32),
    LIBRARY_TYPE(CUDA_R_64F, FLOAT64),
    LIBRARY_TYPE(CUDA_R_8F_E4M3, FLOAT8_E4M3),
    LIBRARY_TYPE(CUDA_R_8F_E5M2, FLOAT8_E5M2),
    LIBRARY_TYPE(CUDA_R_8F_UE8M0, FLOAT8_E8M0),
    {34, "CUDA_R_8F_UE5M3", DTYPE_FLOAT8_E5M3}, /* only the newest headers have it */
    LIBRARY_TYPE(CUDA_R_6F_E2M3, FLOAT6_E2M3),
    LIBRARY_TYPE(CUDA_R_6F_E3M2, FLOAT6_E3M2),
    LIBRARY_TYPE(CUDA_R_4F_E2M1, FLOAT4_E2M1), /* counted in elements here, and in pairs by float4_e2m1fn_x2 */
    LIBRARY_TYPE(CUDA_R_8I, INT8),
    LIBRARY_TYPE(CUDA_R_8U, UINT8),
    LIBRARY_TYPE(CUDA_R_32I, INT32),
    LIBRARY_TYPE(CUDA_C_8I, UNKNOWN),
    LIBRARY_TYPE(CUDA_C_16F, COMPLEX32),
    LIBRARY_TYPE(CUDA_C_16BF, BCOMPLEX32),
    LIBRARY_TYPE(CUDA_C_32F, COMPLEX64),
    LIBRARY_TYPE(CUDA_C_64F, COMPLEX128),
    {0},
};

const struct library_constant blas_operations[] = {{CUBLAS_OP_N, "N"}, {CUBLAS_OP_T, "T"}, {CUBLAS_OP_C, "C"}, {0}};

const struct library_constant blas_compute_types[] = {
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32F),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32F_FAST_TF32),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32F_FAST_16F),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32F_FAST_16BF),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32F_EMULATED_16BFX9),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32F_PEDANTIC),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_16F),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_16F_PEDANTIC),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_64F),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_64F_PEDANTIC),
    {79, "CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT"}, /* the first headers of CUDA 13.0 lack it */
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32I),
    LIBRARY_CONSTANT(CUBLAS_COMPUTE_32I_PEDANTIC),
    {0},
};

void blas_write_matrix(struct values *values, const struct blas_matrix *matrix, int operation, int64_t rows,
                       int64_t columns, struct blas_batch batch)
{
    if (batch.kind == BLAS_GROUPED) {
        values_none(values);
        library_write_type(values, blas_types, matrix->type);
        values_none(values);
        return;
    }
    bool rows_adjacent = (operation == CUBLAS_OP_N) == (matrix->order == BLAS_COLUMN_MAJOR);
    int64_t sizes[] = {batch.count, rows, columns};
    int64_t strides[] = {matrix->stride, rows_adjacent ? 1 : matrix->leading, rows_adjacent ? matrix->leading : 1};
    bool has_strides = batch.kind != BLAS_POINTER_ARRAYS && matrix->order != BLAS_TILED;
    uint32_t first = batch.kind == BLAS_SINGLE;

    values_tensor(values, library_type(blas_types, matrix->type)->dtype, VALUE_ON_GPU,
                  matrix->address ? values_alignment((uintptr_t)matrix->address) : 0, 3 - first, sizes + first,
                  has_strides ? strides + first : NULL);
    library_write_type(values, blas_types, matrix->type);
    values_size(values, matrix->leading);
}

void blas_write_scalar(struct values *values, bool on_host, enum value_dtype dtype, const void *scalar)
{
    if (on_host)
        library_write_scalar(values, dtype, scalar);
    else
        values_none(values);
}
