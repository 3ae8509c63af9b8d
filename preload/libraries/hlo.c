#include "preload/libraries/hlo.h"

#include <stdio.h>
#include <stdlib.h>

#define MAX_RANK 16
#define MAX_PARAMETERS 128
#define MAX_TUPLE 32
#define MOST_ELEMENTS ((int64_t)1 << 48)

/* A stretch of the text, which is not zero-terminated. */
struct span {
    const char *start, *end;
};

struct array {
    enum value_dtype dtype;
    uint32_t rank;
    int64_t sizes[MAX_RANK], strides[MAX_RANK];
    bool has_strides;
};

struct line {
    struct span name, shape, opcode, operands, attributes;
};

static size_t length_of(struct span span)
{
    return (size_t)(span.end - span.start);
}

static bool equals(struct span span, const char *text)
{
    return length_of(span) == strlen(text) && memcmp(span.start, text, length_of(span)) == 0;
}

static bool are_equal(struct span one, struct span other)
{
    return length_of(one) == length_of(other) && memcmp(one.start, other.start, length_of(one)) == 0;
}

/* Steps over `text` if it comes next. */
static bool take(struct span *rest, const char *text)
{
    size_t length = strlen(text);
    if (length_of(*rest) < length || memcmp(rest->start, text, length) != 0)
        return false;
    rest->start += length;
    return true;
}

/* All before the first of `stops` that lies outside brackets. */
static struct span take_until(struct span *rest, const char *stops)
{
    struct span taken = {rest->start, rest->start};
    for (int depth = 0; taken.end < rest->end && (depth > 0 || !strchr(stops, *taken.end)); taken.end++)
        depth += (strchr("([{", *taken.end) != NULL) - (strchr(")]}", *taken.end) != NULL);
    rest->start = taken.end;
    return taken;
}

static bool take_number(struct span *rest, int64_t *number)
{
    const char *start = rest->start;
    for (*number = 0; rest->start < rest->end && *rest->start >= '0' && *rest->start <= '9'; rest->start++) {
        *number = *number * 10 + *rest->start - '0';
        if (*number > MOST_ELEMENTS)
            return false;
    }
    return rest->start > start;
}

/* "4,128,256". Returns how many there are, or -1. */
static int read_numbers(struct span text, int64_t numbers[MAX_RANK])
{
    int count = 0;
    while (length_of(text)) {
        if (count == MAX_RANK || (count && !take(&text, ",")) || !take_number(&text, &numbers[count]))
            return -1;
        count++;
    }
    return count;
}

/* What follows `key` in a line's attributes, up to `end`; empty if it is not there. */
static struct span attribute(const struct line *line, const char *key, char end)
{
    const char *found = memmem(line->attributes.start, length_of(line->attributes), key, strlen(key));
    const char *start = found ? found + strlen(key) : line->attributes.end;
    const char *stop = memchr(start, end, (size_t)(line->attributes.end - start));
    return (struct span){start, stop ? stop : start};
}

static enum value_dtype dtype_named(struct span name)
{
    static const char *const NAMES[DTYPE_COUNT] = {[DTYPE_BOOL] = "pred",
                                                   [DTYPE_INT4] = "s4",
                                                   [DTYPE_INT8] = "s8",
                                                   [DTYPE_INT16] = "s16",
                                                   [DTYPE_INT32] = "s32",
                                                   [DTYPE_INT64] = "s64",
                                                   [DTYPE_UINT4] = "u4",
                                                   [DTYPE_UINT8] = "u8",
                                                   [DTYPE_UINT16] = "u16",
                                                   [DTYPE_UINT32] = "u32",
                                                   [DTYPE_UINT64] = "u64",
                                                   [DTYPE_FLOAT16] = "f16",
                                                   [DTYPE_BFLOAT16] = "bf16",
                                                   [DTYPE_FLOAT32] = "f32",
                                                   [DTYPE_FLOAT64] = "f64",
                                                   [DTYPE_COMPLEX64] = "c64",
                                                   [DTYPE_COMPLEX128] = "c128",
                                                   [DTYPE_FLOAT8_E4M3] = "f8e4m3fn",
                                                   [DTYPE_FLOAT8_E5M2] = "f8e5m2",
                                                   [DTYPE_FLOAT8_E4M3FNUZ] = "f8e4m3fnuz",
                                                   [DTYPE_FLOAT8_E5M2FNUZ] = "f8e5m2fnuz",
                                                   [DTYPE_FLOAT8_E8M0] = "f8e8m0fnu",
                                                   [DTYPE_FLOAT4_E2M1] = "f4e2m1fn"};
    for (enum value_dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        if (NAMES[dtype] && equals(name, NAMES[dtype]))
            return dtype;
    }
    return DTYPE_UNKNOWN;
}

/* A layout lists the dimensions from the one that is contiguous outwards. */
static bool read_layout(struct span layout, struct array *array)
{
    int64_t order[MAX_RANK], stride = 1;
    uint32_t seen = 0;
    if (read_numbers(layout, order) != (int)array->rank)
        return false;
    for (uint32_t i = 0; i < array->rank; i++) {
        if (order[i] >= array->rank || seen >> order[i] & 1)
            return false;
        seen |= 1U << order[i];
        array->strides[order[i]] = stride;
        if (__builtin_mul_overflow(stride, array->sizes[order[i]], &stride))
            return false;
    }
    return true;
}

/* "f16[4,128]{1,0}" */
static bool read_array(struct span text, struct array *array)
{
    array->dtype = dtype_named(take_until(&text, "["));
    if (!take(&text, "["))
        return false;
    int rank = read_numbers(take_until(&text, "]"), array->sizes);
    if (rank < 0 || !take(&text, "]"))
        return false;
    array->rank = (uint32_t)rank;
    array->has_strides = take(&text, "{") && read_layout(take_until(&text, ":}"), array);
    return true;
}

/* The next of the items between commas. Every fifth has its number before it, in a comment. */
static struct span take_item(struct span *rest)
{
    struct span item = take_until(rest, ",");
    take(rest, ",");
    take(&item, " ");
    if (take(&item, "/*")) {
        take_until(&item, "/");
        take(&item, "/");
    }
    return item;
}

static void write_array(struct values *values, struct span shape)
{
    struct array array;
    if (read_array(shape, &array))
        values_tensor(values, array.dtype, VALUE_ON_GPU, 0, array.rank, array.sizes,
                      array.has_strides ? array.strides : NULL);
    else
        values_unknown(values, "shape");
}

static void write_shape(struct values *values, struct span shape)
{
    if (!take(&shape, "(")) {
        write_array(values, shape);
        return;
    }
    struct span items = take_until(&shape, ")");
    uint64_t *list = values_list(values);
    for (int i = 0; i < MAX_TUPLE && length_of(items); i++)
        write_array(values, take_item(&items));
    values_list_end(values, list, length_of(items));
}

static bool read_line(struct span text, struct line *line)
{
    while (take(&text, " "))
        continue;
    take(&text, "ROOT ");
    take(&text, "%");
    line->name = take_until(&text, " ");
    if (!take(&text, " = "))
        return false;
    line->shape = take_until(&text, " ");
    if (!take(&text, " ") || !memchr(line->shape.start, '[', length_of(line->shape)))
        return false;
    line->opcode = take_until(&text, "( ");
    if (!length_of(line->opcode) || !take(&text, "("))
        return false;
    line->operands = take_until(&text, ")");
    line->attributes = text;
    return take(&line->attributes, ")");
}

/* Some releases put its shape before each operand's name. */
static struct span take_operand(struct span *operands)
{
    struct span operand = take_item(operands);
    const char *space = memrchr(operand.start, ' ', length_of(operand));
    operand.start = space ? space + 1 : operand.start;
    take(&operand, "%");
    return operand;
}

static bool repeats_operand(struct span operands)
{
    for (int i = 0; i < MAX_PARAMETERS && length_of(operands); i++) {
        struct span one = take_operand(&operands);
        for (struct span rest = operands; length_of(rest);) {
            if (are_equal(one, take_operand(&rest)))
                return true;
        }
    }
    return false;
}

static bool only_calls(const struct line *line, struct span target)
{
    return equals(line->opcode, "while") || equals(line->opcode, "conditional") || equals(line->opcode, "call") ||
           take(&target, "__cublas$") || take(&target, "__cudnn$");
}

bool hlo_read_instruction(struct hlo_instruction *instruction, struct values *values, const char *text)
{
    struct line line;
    if (!read_line((struct span){text, strchrnul(text, '\n')}, &line))
        return false;
    struct span target = attribute(&line, "custom_call_target=\"", '"'), origin = attribute(&line, "op_name=\"", '"');
    struct span operation = length_of(target) ? target : line.opcode;
    *instruction =
        (struct hlo_instruction){.is_fusion = equals(line.opcode, "fusion"), .only_calls = only_calls(&line, target)};
    if (instruction->is_fusion) {
        operation = take_until(&line.name, ".");
        instruction->repeats_operand = repeats_operand(line.operands);
    }
    snprintf(instruction->operation, sizeof instruction->operation, "%.*s", (int)length_of(operation), operation.start);
    jax_scope_read(&instruction->scope, origin.start, length_of(origin));
    write_shape(values, line.shape);
    return true;
}

/* False after the last. */
static bool take_line(struct span *body, struct line *line)
{
    while (length_of(*body)) {
        struct span text = {body->start, memchr(body->start, '\n', length_of(*body)) ?: body->end};
        body->start = text.end;
        take(body, "\n");
        if (read_line(text, line))
            return true;
    }
    return false;
}

static bool find_array(struct span body, struct span name, struct array *array)
{
    for (struct line line; take_line(&body, &line);) {
        if (are_equal(line.name, name))
            return read_array(line.shape, array);
    }
    return false;
}

/* The product of those of an array's sizes that an attribute lists, or of all without a `key`; 0 if they are wrong. */
static int64_t elements_along(const struct array *array, const struct line *line, const char *key)
{
    int64_t listed[MAX_RANK], product = 1;
    int count = key ? read_numbers(attribute(line, key, '}'), listed) : (int)array->rank;
    for (int i = 0; i < count; i++) {
        int64_t dimension = key ? listed[i] : i;
        if (dimension >= array->rank || __builtin_mul_overflow(product, array->sizes[dimension], &product))
            return 0;
    }
    return count < 0 ? 0 : product;
}

static bool read_product(struct hlo_computation *product, struct span body, struct line dot)
{
    struct array left, right, result;
    if (!find_array(body, take_operand(&dot.operands), &left) ||
        !find_array(body, take_operand(&dot.operands), &right) || !read_array(dot.shape, &result))
        return false;
    product->batch = elements_along(&left, &dot, "lhs_batch_dims={");
    product->k = elements_along(&left, &dot, "lhs_contracting_dims={");
    if (!product->batch || !product->k)
        return false;
    product->m = elements_along(&left, &dot, NULL) / product->batch / product->k;
    product->n = elements_along(&right, &dot, NULL) / product->batch / product->k;
    product->factors = left.dtype == right.dtype ? left.dtype : DTYPE_UNKNOWN;
    return product->m && product->n && elements_along(&result, &dot, NULL) / product->batch / product->m == product->n;
}

/* What a nested fusion does is not in the text. */
static bool takes_parts(struct span opcode)
{
    static const char *const OPCODES[] = {"slice",   "dynamic-slice", "dynamic-update-slice", "gather",
                                          "scatter", "fusion",        "custom-call"};
    for (size_t i = 0; i < sizeof OPCODES / sizeof *OPCODES; i++) {
        if (equals(opcode, OPCODES[i]))
            return true;
    }
    return false;
}

/* The lines between the first "name {" and its "}". */
static bool find_body(const char *text, struct span *body)
{
    text += strspn(text, "\n");
    const char *start = strchr(text, '\n');
    const char *end = start ? strstr(start, "\n}") : NULL;
    *body = (struct span){start, end};
    return end && start[-1] == '{';
}

bool hlo_read_computation(struct hlo_computation *computation, struct values *values, const char *text)
{
    struct span body, parameters[MAX_PARAMETERS] = {0};
    if (!find_body(text, &body))
        return false;
    *computation = (struct hlo_computation){0};
    struct line line, dot;
    unsigned lines = 0, dots = 0;
    for (struct span rest = body; take_line(&rest, &line); lines++) {
        int64_t number = 0;
        bool is_parameter = equals(line.opcode, "parameter") && take_number(&line.operands, &number);
        computation->takes_parts |= takes_parts(line.opcode) || number >= MAX_PARAMETERS;
        if (is_parameter && number < MAX_PARAMETERS)
            parameters[number] = line.shape;
        if (equals(line.opcode, "dot")) {
            dot = line;
            dots++;
        }
    }
    for (; computation->parameter_count < MAX_PARAMETERS && parameters[computation->parameter_count].start;
         computation->parameter_count++)
        write_shape(values, parameters[computation->parameter_count]);
    computation->has_product = dots == 1 && read_product(computation, body, dot);
    return lines;
}
