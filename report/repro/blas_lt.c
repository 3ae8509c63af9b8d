/* cublasLtMatmul, with its descriptors and its algorithm. */
#include <inttypes.h>

#include "report/repro/blas_code.h"

#define SET_DESCRIPTOR "SET(cublasLtMatmulDescSetAttribute, descriptor, CUBLASLT_MATMUL_DESC_%s, %s, %s)"
#define SET_LAYOUT "SET(cublasLtMatrixLayoutSetAttribute, layout%c, CUBLASLT_MATRIX_LAYOUT_%s, %s, %s)"

struct attribute {
    const char *argument, *name, *type;
};

static const struct attribute ATTRIBUTES[] = {
    {"transa", "TRANSA", "int32_t"},
    {"transb", "TRANSB", "int32_t"},
    {"pointerMode", "POINTER_MODE", "int32_t"},
    {"epilogue", "EPILOGUE", "uint32_t"},
    {"fastAccum", "FAST_ACCUM", "int8_t"},
    {"smCountTarget", "SM_COUNT_TARGET", "int32_t"},
    {"biasType", "BIAS_DATA_TYPE", "int32_t"},
    {"auxLd", "EPILOGUE_AUX_LD", "int64_t"},
    {"auxType", "EPILOGUE_AUX_DATA_TYPE", "int32_t"},
};

/* In the order of the argument `algo`, after the id. */
static const struct attribute CONFIGURATION[] = {
    {NULL, "TILE_ID", "uint32_t"},          {NULL, "SPLITK_NUM", "int32_t"},
    {NULL, "REDUCTION_SCHEME", "uint32_t"}, {NULL, "CTA_SWIZZLING", "uint32_t"},
    {NULL, "CUSTOM_OPTION", "uint32_t"},    {NULL, "STAGES_ID", "uint32_t"},
    {NULL, "INNER_SHAPE_ID", "uint16_t"},   {NULL, "CLUSTER_SHAPE_ID", "uint16_t"},
};

static const char *named(struct blas_code *code, const char *before, char letter, const char *after)
{
    return arena_format(&code->arena, "%s%c%s", before, letter, after);
}

static void add_matrix(struct blas_code *code, char letter, const char *rows, const char *columns,
                       const char *transpose)
{
    const char *leading = named(code, "ld", (char)(letter | ' '), ""), *stride = named(code, "stride", letter, "");
    const char *order = named(code, "order", letter, ""), *scale = named(code, "scale", letter, "");
    bool transposed = transpose && !blas_text_has(code, transpose, "N");
    blas_add_statement(code, "CHECK(cublasLtMatrixLayoutCreate(&layout%c, %s, %s, %s, %s))", letter,
                       blas_term(code, named(code, "", letter, "type")), blas_term(code, transposed ? columns : rows),
                       blas_term(code, transposed ? rows : columns), blas_term(code, leading));
    if (blas_has(code, order))
        blas_add_statement(code, SET_LAYOUT, letter, "ORDER", "int32_t", blas_term(code, order));
    if (blas_number(code, "batchCount") != 1) {
        blas_add_statement(code, SET_LAYOUT, letter, "BATCH_COUNT", "int32_t", blas_term(code, "batchCount"));
        blas_add_statement(code, SET_LAYOUT, letter, "STRIDED_BATCH_OFFSET", "int64_t", blas_term(code, stride));
    }
    if (letter != 'D' || !blas_number(code, "inPlace"))
        blas_add_operand(code, named(code, "", letter, ""), leading, transpose);
    if (!blas_has(code, scale))
        return;
    /* No mode has more than a float for 16 elements, in tiles of 128 by 64. */
    bool is_scalar = blas_text_has(code, scale, "SCALAR");
    double bytes = ((double)blas_number(code, rows) + 128) * ((double)blas_number(code, columns) + 128) / 4 *
                   (double)blas_number(code, "batchCount");
    blas_add_statement(code, SET_DESCRIPTOR, named(code, "", letter, "_SCALE_POINTER"), "void *",
                       arena_format(&code->arena, "operand(%.0f, 16)", is_scalar ? 4 : bytes));
    if (!is_scalar)
        blas_add_statement(code, SET_DESCRIPTOR, named(code, "", letter, "_SCALE_MODE"), "int32_t",
                           blas_term(code, scale));
}

static void add_epilogue_memory(struct blas_code *code)
{
    const struct profile_value *bias = profile_argument(code->op, "bias");
    double m = (double)blas_number(code, "m"), n = (double)blas_number(code, "n");
    double batch = (double)blas_number(code, "batchCount");
    if (bias && bias->kind == VALUE_POINTER)
        blas_add_statement(code, SET_DESCRIPTOR, "BIAS_POINTER", "void *",
                           arena_format(&code->arena, "operand(%.0f, %u)", 8 * (m + n), bias->alignment));
    if (blas_has(code, "auxLd") && blas_number(code, "auxLd"))
        blas_add_statement(
            code, SET_DESCRIPTOR, "EPILOGUE_AUX_POINTER", "void *",
            arena_format(&code->arena, "operand(%.0f, 16)", 4 * (double)blas_number(code, "auxLd") * n * batch));
    if (blas_has(code, "amaxD") && blas_number(code, "amaxD"))
        blas_add_statement(code, SET_DESCRIPTOR, "AMAX_D_POINTER", "void *", "operand(4, 16)");
}

/* False where the library is to choose. */
static bool add_algorithm(struct blas_code *code)
{
    const struct profile_value *algo = profile_argument(code->op, "algo");
    if (!algo || algo->kind != VALUE_LIST || algo->count != 1 + COUNT_OF(CONFIGURATION))
        return false;
    if (algo->items[0].kind != VALUE_INT && algo->items[0].kind != VALUE_SIZE)
        return false;
    buffer_add(&code->globals, "static cublasLtMatmulAlgo_t algo;\n");
    blas_add_statement(code, "CHECK(cublasLtMatmulAlgoInit(handle, %s, %s, %s, %s,\n%33s%s, %s, %" PRId64 ", &algo))",
                       blas_term(code, "computeType"), blas_term(code, "scaleType"), blas_term(code, "Atype"),
                       blas_term(code, "Btype"), "", blas_term(code, "Ctype"), blas_term(code, "Dtype"),
                       algo->items[0].integer);
    for (size_t i = 0; i < COUNT_OF(CONFIGURATION); i++) {
        const struct profile_value *item = &algo->items[1 + i];
        if (item->kind == VALUE_INT || item->kind == VALUE_SIZE)
            blas_add_statement(
                code, "SET(cublasLtMatmulAlgoConfigSetAttribute, &algo, CUBLASLT_ALGO_CONFIG_%s, %s, %" PRId64 ")",
                CONFIGURATION[i].name, CONFIGURATION[i].type, item->integer);
    }
    return true;
}

void blas_write_lt(struct blas_code *code)
{
    buffer_add(&code->globals, "static cublasLtHandle_t handle;\nstatic cublasLtMatmulDesc_t descriptor;\n"
                               "static cublasLtMatrixLayout_t layoutA, layoutB, layoutC, layoutD;\n"
                               "static void *workspace;\n");
    blas_add_statement(code, "CHECK(cublasLtCreate(&handle))");
    blas_add_statement(code, "CHECK(cublasLtMatmulDescCreate(&descriptor, %s, %s))", blas_term(code, "computeType"),
                       blas_term(code, "scaleType"));
    for (const struct attribute *attribute = ATTRIBUTES; attribute < ATTRIBUTES + COUNT_OF(ATTRIBUTES); attribute++) {
        const char *value = "0";
        if (blas_has(code, attribute->argument))
            value = blas_term(code, attribute->argument);
        if (strcmp(value, "0") != 0)
            blas_add_statement(code, SET_DESCRIPTOR, attribute->name, attribute->type, value);
    }
    add_matrix(code, 'A', "m", "k", "transa");
    add_matrix(code, 'B', "k", "n", "transb");
    add_matrix(code, 'C', "m", "n", NULL);
    add_matrix(code, 'D', "m", "n", NULL);
    add_epilogue_memory(code);
    blas_add_scalars(code);
    if (blas_number(code, "workspaceSizeInBytes"))
        blas_add_statement(code, "CHECK(cudaMalloc(&workspace, %s))", blas_term(code, "workspaceSizeInBytes"));
    bool has_algorithm = add_algorithm(code);
    buffer_format(&code->call,
                  "    CHECK(cublasLtMatmul(handle, descriptor, alpha, A, layoutA, B, layoutB, beta, C, layoutC, %s, "
                  "layoutD,\n                         %s, workspace, %s, NULL));\n",
                  blas_number(code, "inPlace") ? "C" : "D", has_algorithm ? "&algo" : "NULL",
                  blas_term(code, "workspaceSizeInBytes"));
}
