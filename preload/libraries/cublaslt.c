/* Describes cublasLtMatmul. Its descriptors are read with the library's own queries at each call, since a program may
 * keep them on its stack, copy them and change them without a call that could be seen. */
#include <cublasLt.h>

#include "preload/libraries/blas.h"

#define QUERIES(X) \
    X(cublasLtMatmulDescGetAttribute) X(cublasLtMatrixLayoutGetAttribute) X(cublasLtMatmulAlgoConfigGetAttribute)
enum { QUERIES(LIBRARY_QUERY_NUMBER) };

static const struct library LT_LIBRARY = {"libcublasLt", 12, 13, SOURCE_CUBLAS, {QUERIES(LIBRARY_QUERY_NAME)}};
#define LT_STATUS cublasStatus_t
#define LT_ABSENT CUBLAS_STATUS_NOT_INITIALIZED
#define LT_VERSIONS(...) LIBRARY_VERSION("libcublasLt", 12, __VA_ARGS__) LIBRARY_VERSION("libcublasLt", 13, __VA_ARGS__)

/* clang-format off */
static const char *const ARGUMENTS[] = {
    "transa", "transb", "m", "n", "k", "alpha", "A", "Atype", "lda", "B", "Btype", "ldb", "beta", "C", "Ctype", "ldc",
    "D", "Dtype", "ldd", "computeType", "scaleType", "pointerMode", "inPlace",
    "batchCount", "strideA", "strideB", "strideC", "strideD", "orderA", "orderB", "orderC", "orderD",
    "epilogue", "bias", "biasType", "auxLd", "auxType",
    "scaleA", "scaleB", "scaleC", "scaleD", "amaxD", "fastAccum", "smCountTarget", "workspaceSizeInBytes", "algo"};
/* clang-format on */

static const struct library_constant EPILOGUES[] = {
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_DEFAULT),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_BIAS),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_RELU),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_RELU_BIAS),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_RELU_AUX),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_RELU_AUX_BIAS),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_GELU),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_GELU_BIAS),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_GELU_AUX),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_GELU_AUX_BIAS),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_DRELU),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_DRELU_BGRAD),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_DGELU),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_DGELU_BGRAD),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_BGRADA),
    LIBRARY_CONSTANT(CUBLASLT_EPILOGUE_BGRADB),
    {0},
};

static const struct library_constant POINTER_MODES[] = {
    LIBRARY_CONSTANT(CUBLASLT_POINTER_MODE_HOST),
    LIBRARY_CONSTANT(CUBLASLT_POINTER_MODE_DEVICE),
    LIBRARY_CONSTANT(CUBLASLT_POINTER_MODE_DEVICE_VECTOR),
    LIBRARY_CONSTANT(CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_ZERO),
    LIBRARY_CONSTANT(CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST),
    {0},
};

static const struct library_constant ORDERS[] = {
    LIBRARY_CONSTANT(CUBLASLT_ORDER_COL),          LIBRARY_CONSTANT(CUBLASLT_ORDER_ROW),
    LIBRARY_CONSTANT(CUBLASLT_ORDER_COL32),        LIBRARY_CONSTANT(CUBLASLT_ORDER_COL4_4R2_8C),
    LIBRARY_CONSTANT(CUBLASLT_ORDER_COL32_2R_4R4), {0},
};

static const struct library_constant SCALE_MODES[] = {
    LIBRARY_CONSTANT(CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F),
    LIBRARY_CONSTANT(CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3),
    LIBRARY_CONSTANT(CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0),
    LIBRARY_CONSTANT(CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F),
    LIBRARY_CONSTANT(CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F),
    LIBRARY_CONSTANT(CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F),
    /* Only newer headers have these. */
    {6, "CUBLASLT_MATMUL_MATRIX_SCALE_PER_BATCH_SCALAR_32F"},
    {8, "CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE5M3"},
    {12, "CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_MN_K4_UE8M0"},
    {13, "CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_MN_K4_UE8M0"},
    {0},
};

/* CUBLASLT_BATCH_MODE_GROUPED, which only newer headers have. */
#define BATCH_MODE_GROUPED 2

enum { OPERAND_A, OPERAND_B, OPERAND_C, OPERAND_D, OPERANDS };

/* What a query that fails gives, and also cuBLASLt's own value for a type that is left to its default. */
enum { UNSET = -1 };

struct matmul {
    const struct library_call *call;
    cublasLtMatmulDesc_t descriptor;
    const void *alpha, *beta;
    const void *addresses[OPERANDS];
    cublasLtMatrixLayout_t layouts[OPERANDS];
    const cublasLtMatmulAlgo_t *algo;
    size_t workspace_size;
};

struct operand {
    struct blas_matrix matrix;
    int64_t rows, columns;
    int order;
};

/* An attribute must be asked for at its exact size. Those of 4 bytes are signed; the machine is little-endian. */
static int64_t widen(cublasStatus_t status, int64_t bits, size_t size)
{
    if (status != CUBLAS_STATUS_SUCCESS)
        return UNSET;
    return size == sizeof(int32_t) ? (int32_t)bits : bits;
}

static int64_t setting(const struct matmul *matmul, cublasLtMatmulDescAttributes_t name, size_t size)
{
    int64_t bits = 0;
    size_t written = 0;
    cublasStatus_t status =
        LIBRARY_QUERY(matmul->call, cublasLtMatmulDescGetAttribute)(matmul->descriptor, name, &bits, size, &written);
    return widen(status, bits, size);
}

static int64_t layout(const struct matmul *matmul, int operand, cublasLtMatrixLayoutAttribute_t name, size_t size)
{
    int64_t bits = 0;
    size_t written = 0;
    cublasStatus_t status = LIBRARY_QUERY(matmul->call, cublasLtMatrixLayoutGetAttribute)(matmul->layouts[operand],
                                                                                          name, &bits, size, &written);
    return widen(status, bits, size);
}

#define SETTING(name, type) ((type)setting(matmul, CUBLASLT_MATMUL_DESC_##name, sizeof(type)))
#define LAYOUT(operand, name, type) ((type)layout(matmul, operand, CUBLASLT_MATRIX_LAYOUT_##name, sizeof(type)))

/* 0 also when the library is too old to have the attribute. */
static uintptr_t pointer_setting(const struct matmul *matmul, cublasLtMatmulDescAttributes_t name)
{
    int64_t address = setting(matmul, name, sizeof(void *));
    return address == UNSET ? 0 : (uintptr_t)address;
}

static bool read_operands(const struct matmul *matmul, struct operand operands[OPERANDS])
{
    for (int i = 0; i < OPERANDS; i++) {
        struct operand *operand = &operands[i];
        if (!matmul->layouts[i])
            return false;
        if (i && matmul->layouts[i] == matmul->layouts[i - 1]) {
            *operand = operands[i - 1];
        } else {
            operand->rows = LAYOUT(i, ROWS, int64_t);
            operand->columns = LAYOUT(i, COLS, int64_t);
            operand->order = LAYOUT(i, ORDER, int32_t);
            operand->matrix.type = LAYOUT(i, TYPE, int32_t);
            operand->matrix.leading = LAYOUT(i, LD, int64_t);
            operand->matrix.stride = LAYOUT(i, STRIDED_BATCH_OFFSET, int64_t);
            if (operand->order == CUBLASLT_ORDER_COL)
                operand->matrix.order = BLAS_COLUMN_MAJOR;
            else if (operand->order == CUBLASLT_ORDER_ROW)
                operand->matrix.order = BLAS_ROW_MAJOR;
            else
                operand->matrix.order = BLAS_TILED;
        }
        operand->matrix.address = matmul->addresses[i];
        if (operand->rows < 0 || operand->columns < 0)
            return false;
    }
    return true;
}

static struct blas_batch read_batch(const struct matmul *matmul, struct operand operands[OPERANDS])
{
    struct blas_batch batch = {BLAS_SINGLE, LAYOUT(OPERAND_D, BATCH_COUNT, int32_t)};
    /* A grouped layout answers 0 for its rows. */
    for (int i = 0; i < OPERANDS; i++) {
        if (!operands[i].rows && LAYOUT(i, BATCH_MODE, int32_t) == BATCH_MODE_GROUPED)
            return (struct blas_batch){BLAS_GROUPED, batch.count};
    }
    if (batch.count <= 1)
        return batch;
    batch.kind = BLAS_STRIDED;
    if (LAYOUT(OPERAND_D, BATCH_MODE, int32_t) == CUBLASLT_BATCH_MODE_POINTER_ARRAY) {
        batch.kind = BLAS_POINTER_ARRAYS;
        for (int i = 0; i < OPERANDS; i++)
            operands[i].matrix.address = NULL;
    }
    return batch;
}

static void write_size(struct values *values, int64_t size, struct blas_batch batch)
{
    if (batch.kind == BLAS_GROUPED)
        values_none(values);
    else
        values_size(values, size);
}

static void write_product(struct values *values, const struct matmul *matmul, const struct operand operands[OPERANDS],
                          struct blas_batch batch)
{
    int transa = SETTING(TRANSA, int32_t);
    int transb = SETTING(TRANSB, int32_t);
    int scale_type = SETTING(SCALE_TYPE, int32_t);
    int pointers = SETTING(POINTER_MODE, int32_t);
    enum value_dtype scalars = library_type(blas_types, scale_type)->dtype;
    int64_t m = operands[OPERAND_D].rows;
    int64_t n = operands[OPERAND_D].columns;
    int64_t k = transa == CUBLAS_OP_N ? operands[OPERAND_A].columns : operands[OPERAND_A].rows;
    bool alpha_on_host = m && n && pointers == CUBLASLT_POINTER_MODE_HOST;
    bool beta_on_host = alpha_on_host || (m && n && pointers == CUBLASLT_POINTER_MODE_ALPHA_DEVICE_VECTOR_BETA_HOST);

    library_write_constant(values, blas_operations, transa);
    library_write_constant(values, blas_operations, transb);
    write_size(values, m, batch);
    write_size(values, n, batch);
    write_size(values, k, batch);
    blas_write_scalar(values, alpha_on_host, scalars, matmul->alpha);
    blas_write_matrix(values, &operands[OPERAND_A].matrix, transa, m, k, batch);
    blas_write_matrix(values, &operands[OPERAND_B].matrix, transb, k, n, batch);
    blas_write_scalar(values, beta_on_host, scalars, matmul->beta);
    blas_write_matrix(values, &operands[OPERAND_C].matrix, CUBLAS_OP_N, m, n, batch);
    blas_write_matrix(values, &operands[OPERAND_D].matrix, CUBLAS_OP_N, m, n, batch);
    library_write_constant(values, blas_compute_types, SETTING(COMPUTE_TYPE, int32_t));
    library_write_type(values, blas_types, scale_type);
    library_write_constant(values, POINTER_MODES, pointers);
    values_bool(values, matmul->addresses[OPERAND_C] == matmul->addresses[OPERAND_D]);
}

static void write_layouts(struct values *values, const struct operand operands[OPERANDS], struct blas_batch batch)
{
    values_size(values, batch.count);
    for (int i = 0; i < OPERANDS; i++) {
        if (batch.kind == BLAS_STRIDED)
            values_size(values, operands[i].matrix.stride);
        else
            values_none(values);
    }
    for (int i = 0; i < OPERANDS; i++)
        library_write_constant(values, ORDERS, operands[i].order);
}

static void write_type_if_set(struct values *values, int type)
{
    if (type == UNSET)
        values_none(values);
    else
        library_write_type(values, blas_types, type);
}

static void write_epilogue(struct values *values, const struct matmul *matmul)
{
    int epilogue = SETTING(EPILOGUE, int32_t);
    bool plain = epilogue == CUBLASLT_EPILOGUE_DEFAULT;
    uintptr_t bias = plain ? 0 : pointer_setting(matmul, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
    uintptr_t aux = plain ? 0 : pointer_setting(matmul, CUBLASLT_MATMUL_DESC_EPILOGUE_AUX_POINTER);

    library_write_constant(values, EPILOGUES, epilogue);
    if (bias)
        values_pointer(values, bias, 0, 0);
    else
        values_none(values);
    write_type_if_set(values, bias ? SETTING(BIAS_DATA_TYPE, int32_t) : UNSET);
    if (aux)
        values_size(values, SETTING(EPILOGUE_AUX_LD, int64_t));
    else
        values_none(values);
    write_type_if_set(values, aux ? SETTING(EPILOGUE_AUX_DATA_TYPE, int32_t) : UNSET);
}

static void write_scales(struct values *values, const struct matmul *matmul)
{
    static const cublasLtMatmulDescAttributes_t SCALES[OPERANDS][2] = {
        {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_A_SCALE_MODE},
        {CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_MODE},
        {CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_C_SCALE_MODE},
        {CUBLASLT_MATMUL_DESC_D_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_MODE},
    };
    for (int i = 0; i < OPERANDS; i++) {
        if (!pointer_setting(matmul, SCALES[i][0])) {
            values_none(values);
            continue;
        }
        /* Before 12.8 there is no mode to ask for, and a scale is one float. */
        int mode = (int)setting(matmul, SCALES[i][1], sizeof(int32_t));
        library_write_constant(values, SCALE_MODES, mode == UNSET ? CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F : mode);
    }
    values_bool(values, pointer_setting(matmul, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER) != 0);
}

static void write_algorithm(struct values *values, const struct matmul *matmul)
{
    /* The sizes of the attributes, in the order of their numbers, from CUBLASLT_ALGO_CONFIG_ID on. */
    static const uint8_t SIZES[] = {4, 4, 4, 4, 4, 4, 4, 2, 2};
    _Static_assert(CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID == sizeof SIZES - 1, "the last attribute");

    __auto_type query = LIBRARY_QUERY(matmul->call, cublasLtMatmulAlgoConfigGetAttribute);
    if (!matmul->algo || !query) {
        values_none(values);
        return;
    }
    uint64_t *list = values_list(values);
    for (size_t i = 0; i < sizeof SIZES; i++) {
        int64_t bits = 0;
        size_t written = 0;
        if (query(matmul->algo, (cublasLtMatmulAlgoConfigAttributes_t)i, &bits, SIZES[i], &written))
            values_none(values);
        else
            values_size(values, bits);
    }
    values_list_end(values, list, false);
}

static void describe_matmul(struct library_call *call, const struct matmul *matmul)
{
    struct operand operands[OPERANDS];
    bool readable = matmul->descriptor && LIBRARY_QUERY(call, cublasLtMatmulDescGetAttribute) &&
                    LIBRARY_QUERY(call, cublasLtMatrixLayoutGetAttribute) && read_operands(matmul, operands);
    struct values *values = LIBRARY_OPEN(call, ARGUMENTS);
    if (!values)
        return;
    if (!readable) {
        values->cut = true;
        return;
    }
    struct blas_batch batch = read_batch(matmul, operands);
    write_product(values, matmul, operands, batch);
    write_layouts(values, operands, batch);
    write_epilogue(values, matmul);
    write_scales(values, matmul);
    values_bool(values, SETTING(FAST_ACCUM, int8_t) > 0);
    values_size(values, SETTING(SM_COUNT_TARGET, int32_t));
    values_int(values, (int64_t)matmul->workspace_size);
    write_algorithm(values, matmul);
}

/* clang-format off */
LIBRARY_OPERATOR(LT, cublasLtMatmul,
    (cublasLtHandle_t handle, cublasLtMatmulDesc_t descriptor, const void *alpha, const void *A,
     cublasLtMatrixLayout_t Adesc, const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta, const void *C,
     cublasLtMatrixLayout_t Cdesc, void *D, cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
     void *workspace, size_t workspace_size, cudaStream_t stream),
    (handle, descriptor, alpha, A, Adesc, B, Bdesc, beta, C, Cdesc, D, Ddesc, algo, workspace, workspace_size, stream),
    describe_matmul(&call, &(struct matmul){&call, descriptor, alpha, beta, {A, B, C, D},
                                            {Adesc, Bdesc, Cdesc ? Cdesc : Ddesc, Ddesc}, algo, workspace_size}))
/* clang-format on */
