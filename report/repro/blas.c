#include "report/repro/blas.h"

#include <regex.h>

#include "common/embed.h"
#include "report/repro/blas_code.h"
#include "report/repro/literal.h"
#include "report/repro/notes.h"

EMBED(template_blas, "report/repro/templates/blas.c");
EMBED(template_blas_bench, "report/repro/templates/blas_bench.c");

#define FUNCTIONS "^cublas([SDCZH]gemm(3m)?|(HSH|HSS|TST|TSS|[SDCZ])gemv|Gemm)(Batched|StridedBatched)?(Ex)?(_64)?$"
#define BEGIN_MARK "/* BEGIN RECORDED */\n"
#define END_MARK "/* END RECORDED */\n"

/* Every parameter of the GEMM and GEMV functions, in order. A function has those whose word is in its name. */
static const struct parameter {
    const char *name, *word;
    const char *leading, *transpose; /* of an operand */
} PARAMETERS[] = {
    {"transa", "emm", NULL, NULL},
    {"transb", "emm", NULL, NULL},
    {"trans", "emv", NULL, NULL},
    {"m", "", NULL, NULL},
    {"n", "", NULL, NULL},
    {"k", "emm", NULL, NULL},
    {"alpha", "", NULL, NULL},
    {"A", "emm", "lda", "transa"},
    {"A", "emv", "lda", "trans"},
    {"Atype", "Ex", NULL, NULL},
    {"lda", "", NULL, NULL},
    {"strideA", "Strided", NULL, NULL},
    {"B", "emm", "ldb", "transb"},
    {"Btype", "Ex", NULL, NULL},
    {"ldb", "emm", NULL, NULL},
    {"strideB", "emmStrided", NULL, NULL},
    {"strideB", "3mStrided", NULL, NULL},
    {"x", "emv", "incx", NULL},
    {"incx", "emv", NULL, NULL},
    {"stridex", "emvStrided", NULL, NULL},
    {"beta", "", NULL, NULL},
    {"C", "emm", "ldc", NULL},
    {"Ctype", "Ex", NULL, NULL},
    {"ldc", "emm", NULL, NULL},
    {"strideC", "emmStrided", NULL, NULL},
    {"strideC", "3mStrided", NULL, NULL},
    {"y", "emv", "incy", NULL},
    {"incy", "emv", NULL, NULL},
    {"stridey", "emvStrided", NULL, NULL},
    {"batchCount", "Batched", NULL, NULL},
    {"computeType", "Gemm", NULL, NULL},
    {"algo", "Gemm", NULL, NULL},
};

static bool is_product(const char *name)
{
    regex_t pattern;
    if (regcomp(&pattern, FUNCTIONS, REG_EXTENDED | REG_NOSUB))
        return false;
    bool found = !regexec(&pattern, name, 0, NULL, 0);
    regfree(&pattern);
    return found;
}

static void write_product(struct blas_code *code)
{
    buffer_add(&code->globals, "static cublasHandle_t handle;\n");
    blas_add_statement(code, "CHECK(cublasCreate(&handle))");
    if (blas_has(code, "mathMode"))
        blas_add_statement(code, "CHECK(cublasSetMathMode(handle, %s%s))", blas_term(code, "mathMode"),
                           blas_number(code, "disallowReducedPrecisionReduction")
                               ? " | CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION"
                               : "");
    if (blas_has(code, "pointerMode"))
        blas_add_statement(code, "CHECK(cublasSetPointerMode(handle, %s))", blas_term(code, "pointerMode"));
    blas_add_scalars(code);
    buffer_format(&code->call, "    CHECK(%s(\n        handle", code->op->name);
    for (const struct parameter *parameter = PARAMETERS; parameter < PARAMETERS + COUNT_OF(PARAMETERS); parameter++) {
        const char *name = parameter->name;
        if (!strstr(code->op->name, parameter->word))
            continue;
        if (parameter->leading)
            blas_add_operand(code, name, parameter->leading, parameter->transpose);
        if (parameter->leading || !strcmp(name, "alpha") || !strcmp(name, "beta"))
            buffer_format(&code->call, ",\n        %s", name);
        else
            buffer_format(&code->call, ",%s/* %s */ %s", strcmp(name, "computeType") ? " " : "\n        ", name,
                          blas_term(code, name));
    }
    buffer_add(&code->call, "));\n");
}

/* False for a function that is not known. */
static bool build(struct blas_code *code)
{
    if (!strcmp(code->op->name, "cublasLtMatmul"))
        blas_write_lt(code);
    else if (is_product(code->op->name))
        write_product(code);
    return code->call.length;
}

static void release(struct blas_code *code)
{
    buffer_free(&code->globals);
    buffer_free(&code->prepare);
    buffer_free(&code->call);
    arena_free(&code->arena);
}

const char *blas_missing(const struct repro_case *call, struct arena *arena)
{
    struct blas_code code = {.op = call->op};
    const char *missing = NULL;
    if (!build(&code))
        missing = "only cuBLAS's plain, batched and strided products are recorded in full";
    else if (code.lacking)
        missing = arena_format(arena, "its argument %s is not known", code.lacking);
    release(&code);
    return missing;
}

void blas_write(struct buffer *out, struct repro_case *call, const char *file)
{
    struct blas_code code = {.op = call->op};
    struct buffer text = {0};
    build(&code);
    buffer_format(&text, "%s ", call->id);
    notes_describe(&text, call);
    buffer_add(&text, ". Written by khook. Assumed: ");
    notes_assumptions(&text, &call, 1);
    buffer_add(out, "/*\n");
    literal_comment(out, " * ", text.data);
    buffer_cut(&text, 0);
    buffer_format(&text, "cc -O2 %s -o repro -I/usr/local/cuda/include -L/usr/local/cuda/lib64 " BLAS_LIBRARIES, file);
    buffer_add(out, " *\n");
    literal_comment(out, " * ", text.data);
    buffer_add(out, " */");

    const char *start = strchr(template_blas, '\n');
    buffer_add_bytes(out, start, (size_t)(strstr(start, BEGIN_MARK) - start));
    buffer_format(out, "%s\nstatic void prepare(void)\n{\n%s}\n\nstatic void call(void)\n{\n%s}\n%s", code.globals.data,
                  code.prepare.data, code.call.data, strstr(start, END_MARK) + strlen(END_MARK));
    buffer_free(&text);
    release(&code);
}

const char *blas_bench_source(void)
{
    return template_blas_bench;
}
