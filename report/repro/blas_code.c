#include "report/repro/blas_code.h"

#include <inttypes.h>
#include <math.h>

#define CONSTANT_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_x"

static const char *lack(struct blas_code *code, const char *name)
{
    code->lacking = code->lacking ? code->lacking : arena_string(&code->arena, name);
    return "0";
}

bool blas_has(const struct blas_code *code, const char *name)
{
    const struct profile_value *value = profile_argument(code->op, name);
    return value && value->kind != VALUE_NONE;
}

bool blas_text_has(const struct blas_code *code, const char *name, const char *word)
{
    const struct profile_value *value = profile_argument(code->op, name);
    return value && value->kind == VALUE_STRING && strstr(value->text, word);
}

int64_t blas_number(struct blas_code *code, const char *name)
{
    const struct profile_value *value = profile_argument(code->op, name);
    if (value && (value->kind == VALUE_INT || value->kind == VALUE_SIZE || value->kind == VALUE_BOOL))
        return value->integer;
    lack(code, name);
    return 0;
}

const char *blas_term(struct blas_code *code, const char *name)
{
    const struct profile_value *value = profile_argument(code->op, name);
    if (!value || value->kind != VALUE_STRING)
        return arena_format(&code->arena, "%" PRId64, blas_number(code, name));
    const char *text = value->text;
    if (*text && !text[1] && strchr("NTC", *text))
        return arena_format(&code->arena, "CUBLAS_OP_%c", *text);
    bool is_constant =
        (!strncmp(text, "CUBLAS", 6) || !strncmp(text, "CUDA_", 5)) && !text[strspn(text, CONSTANT_LETTERS)];
    if (!is_constant)
        return lack(code, name);
    return text;
}

void blas_add_statement(struct blas_code *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_add(&code->prepare, "    ");
    buffer_vformat(&code->prepare, format, arguments);
    buffer_add(&code->prepare, ";\n");
    va_end(arguments);
}

void blas_add_operand(struct blas_code *code, const char *name, const char *leading, const char *transpose)
{
    const struct profile_value *tensor = profile_argument(code->op, name);
    if (!tensor || tensor->kind != VALUE_TENSOR || !tensor->count) {
        lack(code, name);
        return;
    }
    /* The types that have no dtype are at most this wide. */
    double element = tensor->dtype == DTYPE_UNKNOWN ? 4 : profile_dtype_bits(tensor->dtype) / 8.0, span = 1;
    bool is_array = !tensor->strides && strstr(code->op->name, "Batched");
    bool transposed = transpose && !blas_text_has(code, transpose, "N") && tensor->count > 1;
    double step = fabs((double)blas_number(code, leading));
    if (is_array) {
        span = step * (double)tensor->shape[tensor->count - 1 - transposed];
    } else if (!tensor->strides) {
        /* A tiled order: whole tiles of 32 in each dimension. */
        for (uint32_t i = 0; i < tensor->count; i++)
            span *= (double)tensor->shape[i] + (i + 2 >= tensor->count ? 32 : 0);
        span += 2 * step * (double)tensor->shape[tensor->count - 1] / 32;
    }
    for (uint32_t i = 0; tensor->strides && i < tensor->count; i++)
        span += fmax((double)tensor->shape[i] - 1, 0) * fabs((double)tensor->strides[i]);
    if (!(span >= 0 && span * element < 0x1p50))
        lack(code, name);
    buffer_format(&code->globals, "static void *%s;\n", name);
    if (is_array)
        blas_add_statement(code, "%s = operands(%.0f, %" PRId64 ")", name, span * element, tensor->shape[0]);
    else
        blas_add_statement(code, "%s = operand(%.0f, %u)", name, span * element,
                           tensor->alignment ? tensor->alignment : VALUE_MAX_ALIGNMENT);
}

/* C has no portable half. The number was one, so it converts exactly. */
static unsigned half_bits(double number)
{
    int exponent;
    double size = fmin(fabs(number), 65504), fraction = frexp(size, &exponent);
    double bits = size < 0x1p-14 ? size * 0x1p24 : (exponent + 13) * 1024 + fraction * 2048;
    return (unsigned)lround(bits) | (signbit(number) ? 0x8000 : 0);
}

static void add_part(struct buffer *text, const char *type, const struct profile_value *value, double otherwise)
{
    double number = otherwise;
    if (value->kind == VALUE_FLOAT)
        number = value->real;
    else if (value->kind == VALUE_INT || value->kind == VALUE_SIZE)
        number = (double)value->integer;
    if (!strcmp(type, "uint16_t"))
        buffer_format(text, "0x%04x /* %g as a half */", half_bits(number), number);
    else if (isfinite(number))
        buffer_format(text, "%.*g", strcmp(type, "float") ? 17 : 9, number);
    else if (isnan(number))
        buffer_add(text, "0.0 / 0.0");
    else
        buffer_add(text, number < 0 ? "-1.0 / 0.0" : "1.0 / 0.0");
}

static void add_scalar(struct blas_code *code, const char *name, const char *type, double otherwise)
{
    const struct profile_value *value = profile_argument(code->op, name);
    if (!value) {
        lack(code, name);
        return;
    }
    buffer_format(&code->globals, "static const %s %s_value[2] = {", type, name);
    bool is_complex = value->kind == VALUE_LIST && value->count == 2;
    add_part(&code->globals, type, is_complex ? &value->items[0] : value, otherwise);
    if (is_complex) {
        buffer_add(&code->globals, ", ");
        add_part(&code->globals, type, &value->items[1], 0);
    }
    buffer_format(&code->globals, "};\nstatic const void *%s = %s_value;\n", name, name);

    bool is_beta = *name == 'b';
    if (blas_text_has(code, "pointerMode", "VECTOR") && !(is_beta && blas_text_has(code, "pointerMode", "BETA_")))
        blas_add_statement(code, "%s = operand(sizeof %s_value * %s, 16)", name, name, blas_term(code, "m"));
    else if (blas_text_has(code, "pointerMode", "DEVICE") && !blas_text_has(code, "pointerMode", "VECTOR"))
        blas_add_statement(code, "%s = on_device(%s_value, sizeof %s_value)", name, name, name);
}

void blas_add_scalars(struct blas_code *code)
{
    static const struct {
        const char *argument, *word, *type;
    } TYPES[] = {
        {"scaleType", "_16F", "uint16_t"},          {"scaleType", "_64F", "double"},
        {"scaleType", "_32I", "int32_t"},           {"scaleType", "_32F", "float"},
        {"computeType", "COMPUTE_16F", "uint16_t"}, {"computeType", "COMPUTE_64F", "double"},
        {"computeType", "COMPUTE_32I", "int32_t"},  {"Atype", "_64F", "double"},
    };
    size_t row = 0;
    while (row < COUNT_OF(TYPES) && !blas_text_has(code, TYPES[row].argument, TYPES[row].word))
        row++;
    add_scalar(code, "alpha", row < COUNT_OF(TYPES) ? TYPES[row].type : "float", 1);
    add_scalar(code, "beta", row < COUNT_OF(TYPES) ? TYPES[row].type : "float", 0);
}
