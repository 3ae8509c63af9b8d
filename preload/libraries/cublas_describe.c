#include "preload/libraries/cublas.h"

#define QUERIES(X) X(cublasGetPointerMode_v2) X(cublasGetMathMode)
enum { QUERIES(LIBRARY_QUERY_NUMBER) };

const struct library cublas_library = {"libcublas", 12, 13, SOURCE_CUBLAS, {QUERIES(LIBRARY_QUERY_NAME)}};

enum { MAX_GROUPS = 16 };

static const struct library_constant MATH_MODES[] = {
    LIBRARY_CONSTANT(CUBLAS_DEFAULT_MATH),
    LIBRARY_CONSTANT(CUBLAS_TF32_TENSOR_OP_MATH),
    LIBRARY_CONSTANT(CUBLAS_TENSOR_OP_MATH),
    LIBRARY_CONSTANT(CUBLAS_PEDANTIC_MATH),
    LIBRARY_CONSTANT(CUBLAS_FP32_EMULATED_BF16X9_MATH),
    {8, "CUBLAS_FP64_EMULATED_FIXEDPOINT_MATH"}, /* the first headers of CUDA 13.0 lack it */
    {0},
};

static const struct library_constant ALGORITHMS[] = {
    LIBRARY_CONSTANT(CUBLAS_GEMM_DEFAULT),
    LIBRARY_CONSTANT(CUBLAS_GEMM_DEFAULT_TENSOR_OP),
    {0},
};

/* The batch's arguments come last, so that a function which lacks them can leave them out. */
#define MODE_ARGUMENTS "pointerMode", "mathMode", "disallowReducedPrecisionReduction"
static const char *const GEMM_ARGUMENTS[] = {
    "transa",  "transb",  "m",      "n", "k",     "alpha", "A",           "Atype", "lda",          "B",
    "Btype",   "ldb",     "beta",   "C", "Ctype", "ldc",   "computeType", "algo",  MODE_ARGUMENTS, "batchCount",
    "strideA", "strideB", "strideC"};
static const char *const GEMV_ARGUMENTS[] = {"trans",        "m",          "n",       "alpha",   "A",      "Atype",
                                             "lda",          "x",          "incx",    "beta",    "y",      "incy",
                                             MODE_ARGUMENTS, "batchCount", "strideA", "stridex", "stridey"};
static const char *const GROUPED_ARGUMENTS[] = {"group_count", "Atype",        "Btype",       "Ctype",
                                                "computeType", "group_size",   "m_array",     "n_array",
                                                "k_array",     "transa_array", "transb_array"};

static size_t batch_arguments_lacking(struct blas_batch batch)
{
    if (batch.kind == BLAS_STRIDED)
        return 0;
    return batch.kind == BLAS_POINTER_ARRAYS ? 3 : 4;
}

/* CUBLAS_NOT_GIVEN when the library does not say. */
static int pointer_mode(const struct library_call *call, cublasHandle_t handle)
{
    __auto_type query = LIBRARY_QUERY(call, cublasGetPointerMode_v2);
    cublasPointerMode_t mode = CUBLAS_POINTER_MODE_DEVICE;
    if (handle && query && query(handle, &mode) == CUBLAS_STATUS_SUCCESS)
        return (int)mode;
    return CUBLAS_NOT_GIVEN;
}

static void write_optional(struct values *values, const struct library_constant *table, int value)
{
    if (value == CUBLAS_NOT_GIVEN)
        values_none(values);
    else
        library_write_constant(values, table, value);
}

static void write_modes_and_batch(struct values *values, const struct library_call *call,
                                  const struct cublas_product *product, int pointers)
{
    static const struct library_constant POINTER_MODES[] = {
        LIBRARY_CONSTANT(CUBLAS_POINTER_MODE_HOST), LIBRARY_CONSTANT(CUBLAS_POINTER_MODE_DEVICE), {0}};
    write_optional(values, POINTER_MODES, pointers);

    __auto_type query = LIBRARY_QUERY(call, cublasGetMathMode);
    cublasMath_t math = CUBLAS_DEFAULT_MATH;
    if (product->handle && query && query(product->handle, &math) == CUBLAS_STATUS_SUCCESS) {
        library_write_constant(values, MATH_MODES, (int)math & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
        values_bool(values, math & CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
    } else {
        values_none(values);
        values_none(values);
    }

    if (product->batch.kind != BLAS_SINGLE)
        values_size(values, product->batch.count);
    if (product->batch.kind == BLAS_STRIDED) {
        values_size(values, product->a.stride);
        values_size(values, product->b.stride);
        values_size(values, product->c.stride);
    }
}

/* The type of alpha and beta, by the table under cublasGemmEx in cuBLAS's manual. */
static enum value_dtype scalar_type(const struct cublas_product *product)
{
    bool is_complex = product->c.type == CUDA_C_32F || product->c.type == CUDA_C_64F;
    const char *name = library_constant_name(blas_compute_types, product->compute_type);
    if (!name)
        return DTYPE_UNKNOWN;
    name += strlen("CUBLAS_COMPUTE_");
    if (strncmp(name, "32F", 3) == 0)
        return is_complex ? DTYPE_COMPLEX64 : DTYPE_FLOAT32;
    if (strncmp(name, "64F", 3) == 0)
        return is_complex ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    return strncmp(name, "16F", 3) == 0 ? DTYPE_FLOAT16 : DTYPE_INT32;
}

/* cuBLAS returns from an empty product before it looks at the scalars, so there they may point anywhere. */
static bool scalars_readable(const struct cublas_product *product, int pointers)
{
    bool has_work =
        product->m > 0 && product->n > 0 && (product->batch.kind == BLAS_SINGLE || product->batch.count > 0);
    return has_work && pointers == CUBLAS_POINTER_MODE_HOST;
}

void cublas_describe_gemm(struct library_call *call, const struct cublas_product *gemm)
{
    int pointers = pointer_mode(call, gemm->handle);
    size_t count = LIBRARY_COUNT(GEMM_ARGUMENTS) - batch_arguments_lacking(gemm->batch);
    struct values *values = library_open(call, GEMM_ARGUMENTS, count);
    if (!values)
        return;
    bool readable = scalars_readable(gemm, pointers);
    enum value_dtype scalars = scalar_type(gemm);

    library_write_constant(values, blas_operations, gemm->transa);
    library_write_constant(values, blas_operations, gemm->transb);
    values_size(values, gemm->m);
    values_size(values, gemm->n);
    values_size(values, gemm->k);
    blas_write_scalar(values, readable, scalars, gemm->alpha);
    blas_write_matrix(values, &gemm->a, gemm->transa, gemm->m, gemm->k, gemm->batch);
    blas_write_matrix(values, &gemm->b, gemm->transb, gemm->k, gemm->n, gemm->batch);
    blas_write_scalar(values, readable, scalars, gemm->beta);
    blas_write_matrix(values, &gemm->c, CUBLAS_OP_N, gemm->m, gemm->n, gemm->batch);
    library_write_constant(values, blas_compute_types, gemm->compute_type);
    write_optional(values, ALGORITHMS, gemm->algo);
    write_modes_and_batch(values, call, gemm, pointers);
}

static void write_vector(struct values *values, const struct blas_matrix *vector, int64_t length,
                         struct blas_batch batch)
{
    int64_t sizes[] = {batch.count, length};
    int64_t strides[] = {vector->stride, vector->leading};
    uint32_t first = batch.kind == BLAS_SINGLE;
    values_tensor(values, library_type(blas_types, vector->type)->dtype, VALUE_ON_GPU,
                  vector->address ? values_alignment((uintptr_t)vector->address) : 0, 2 - first, sizes + first,
                  batch.kind == BLAS_POINTER_ARRAYS ? NULL : strides + first);
    values_size(values, vector->leading);
}

void cublas_describe_gemv(struct library_call *call, const struct cublas_product *gemv)
{
    int pointers = pointer_mode(call, gemv->handle);
    size_t count = LIBRARY_COUNT(GEMV_ARGUMENTS) - batch_arguments_lacking(gemv->batch);
    struct values *values = library_open(call, GEMV_ARGUMENTS, count);
    if (!values)
        return;
    bool readable = scalars_readable(gemv, pointers);
    enum value_dtype scalars = scalar_type(gemv);
    int64_t rows = gemv->transa == CUBLAS_OP_N ? gemv->m : gemv->n;
    int64_t columns = gemv->transa == CUBLAS_OP_N ? gemv->n : gemv->m;

    library_write_constant(values, blas_operations, gemv->transa);
    values_size(values, gemv->m);
    values_size(values, gemv->n);
    blas_write_scalar(values, readable, scalars, gemv->alpha);
    blas_write_matrix(values, &gemv->a, gemv->transa, rows, columns, gemv->batch);
    write_vector(values, &gemv->b, columns, gemv->batch);
    blas_write_scalar(values, readable, scalars, gemv->beta);
    write_vector(values, &gemv->c, rows, gemv->batch);
    write_modes_and_batch(values, call, gemv, pointers);
}

/* A list of constants from `table`, or of sizes if that is NULL. */
static void write_per_group(struct values *values, const int *array, int count, const struct library_constant *table)
{
    uint64_t *list = values_list(values);
    for (int i = 0; array && i < count && i < MAX_GROUPS; i++) {
        if (table)
            library_write_constant(values, table, array[i]);
        else
            values_size(values, array[i]);
    }
    values_list_end(values, list, count > MAX_GROUPS);
}

void cublas_describe_groups(struct library_call *call, const struct cublas_groups *groups)
{
    struct values *values = LIBRARY_OPEN(call, GROUPED_ARGUMENTS);
    if (!values)
        return;
    values_size(values, groups->count);
    library_write_type(values, blas_types, groups->a_type);
    library_write_type(values, blas_types, groups->b_type);
    library_write_type(values, blas_types, groups->c_type);
    library_write_constant(values, blas_compute_types, groups->compute_type);
    write_per_group(values, groups->sizes, groups->count, NULL);
    write_per_group(values, groups->m, groups->count, NULL);
    write_per_group(values, groups->n, groups->count, NULL);
    write_per_group(values, groups->k, groups->count, NULL);
    write_per_group(values, (const int *)groups->transa, groups->count, blas_operations);
    write_per_group(values, (const int *)groups->transb, groups->count, blas_operations);
}
