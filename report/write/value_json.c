#include "report/write/value_json.h"

#include <math.h>

#include "report/analyze/cost.h"

static void write_numbers(struct json *json, const char *key, const int64_t *numbers, uint32_t count)
{
    json_array(json, key);
    for (uint32_t i = 0; i < count; i++)
        json_int(json, NULL, numbers[i]);
    json_end(json);
}

static void write_alignment(struct json *json, const struct profile_value *value)
{
    if (value->alignment && value->alignment < VALUE_MAX_ALIGNMENT)
        json_uint(json, "alignment", value->alignment);
}

static void write_tensor(struct json *json, const struct profile_value *tensor, bool is_output)
{
    static const char *const places[] = {"cuda", "cpu", "meta", "other"};
    write_numbers(json, "shape", tensor->shape, tensor->count);
    if (!is_output && tensor->strides)
        write_numbers(json, "stride", tensor->strides, tensor->count);
    else if (!is_output)
        json_null(json, "stride");
    json_string(json, "dtype", tensor->dtype == DTYPE_UNKNOWN ? NULL : profile_dtype_name(tensor->dtype));
    if (tensor->place != VALUE_ON_GPU && tensor->place < COUNT_OF(places))
        json_string(json, "device", places[tensor->place]);
    if (!is_output)
        write_alignment(json, tensor);
}

static void write_pointer(struct json *json, const struct profile_value *pointer)
{
    json_uint_or_null(json, "allocation", pointer->allocation, pointer->allocation);
    json_uint_or_null(json, "offset", (uint64_t)pointer->offset, pointer->allocation && !pointer->varies);
    if (pointer->varies)
        json_bool(json, "varies", true);
    write_alignment(json, pointer);
}

/* A mask's -inf is a real argument, and JSON has no number for it. */
static void write_real(struct json *json, const char *key, double real)
{
    if (isfinite(real))
        json_double(json, key, real);
    else if (isnan(real))
        json_string(json, key, "nan");
    else
        json_string(json, key, real > 0 ? "inf" : "-inf");
}

static void write_varying(struct json *json, const struct profile_value *value)
{
    json_bool(json, "varies", true);
    if (value->kind == VALUE_FLOAT) {
        write_real(json, "first", value->real);
        write_real(json, "min", value->varies->low.real);
        write_real(json, "max", value->varies->high.real);
    } else {
        json_int(json, "first", value->integer);
        json_int(json, "min", value->varies->low.integer);
        json_int(json, "max", value->varies->high.integer);
    }
}

static void write_object(struct json *json, const char *key, const struct profile_value *value, bool is_output)
{
    json_object(json, key);
    if (value->kind == VALUE_TENSOR) {
        write_tensor(json, value, is_output);
    } else if (value->kind == VALUE_POINTER) {
        write_pointer(json, value);
    } else if (value->kind == VALUE_STRING || value->kind == VALUE_UNKNOWN) {
        json_string(json, value->kind == VALUE_STRING ? "text" : "unknown", value->text);
        if (value->cut)
            json_bool(json, "cut", true);
    } else if (value->varies) {
        write_varying(json, value);
    } else {
        json_uint(json, "raw", (uint64_t)value->integer);
    }
    if (value->kind == VALUE_RAW)
        json_uint(json, "size", value->count);
    json_end(json);
}

static void write_value(struct json *json, const char *key, const struct profile_value *value, bool is_output)
{
    if (value->kind == VALUE_NONE) {
        json_null(json, key);
    } else if (value->kind == VALUE_BOOL) {
        json_bool(json, key, value->integer);
    } else if ((value->kind == VALUE_INT || value->kind == VALUE_SIZE) && !value->varies) {
        json_int(json, key, value->integer);
    } else if (value->kind == VALUE_FLOAT && !value->varies) {
        write_real(json, key, value->real);
    } else if (value->kind == VALUE_STRING && !value->cut) {
        json_string(json, key, value->text);
    } else if (value->kind == VALUE_LIST) {
        json_array(json, key);
        for (uint32_t i = 0; i < value->count; i++)
            write_value(json, NULL, &value->items[i], is_output);
        if (value->cut)
            json_raw(json, NULL, "{\"cut\": true}");
        json_end(json);
    } else {
        write_object(json, key, value, is_output);
    }
}

void value_json_arguments(struct json *json, const char *key, const struct profile_operator *op)
{
    json_object(json, key);
    for (uint32_t i = 0; i < op->argument_count; i++)
        write_value(json, op->arguments[i].name, &op->arguments[i], false);
    json_end(json);
    if (op->name_only || op->cut)
        json_string(json, "args_missing", op->name_only ? "all" : "some");
}

void value_json_outputs(struct json *json, const char *key, const struct profile_operator *op)
{
    struct arena arena = {0};
    struct profile_value list = {.kind = VALUE_LIST};
    list.items = cost_outputs(op, &arena, &list.count);
    if (list.items)
        write_value(json, key, &list, true);
    else
        json_null(json, key);
    arena_free(&arena);
}
