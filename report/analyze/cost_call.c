#include "report/analyze/cost_call.h"

#include <math.h>
#include <string.h>

const struct profile_value *call_value(const struct cost_call *call, int position)
{
    return position >= 0 && (uint32_t)position < call->op->argument_count ? &call->op->arguments[position] : NULL;
}

const struct profile_value *call_tensor(const struct cost_call *call, int position)
{
    const struct profile_value *value = call_value(call, position);
    if (!value || value->kind != VALUE_TENSOR || value->count > SHAPE_MAX_RANK)
        return NULL;
    for (uint32_t i = 0; i < value->count; i++) {
        if (value->shape[i] < 0 || value->shape[i] > (int64_t)1 << 48)
            return NULL;
    }
    return value;
}

bool value_integer(const struct profile_value *value, int64_t *integer)
{
    if (!value || value->varies || (value->kind != VALUE_INT && value->kind != VALUE_SIZE && value->kind != VALUE_BOOL))
        return false;
    *integer = value->integer;
    return true;
}

bool value_is_zero(const struct profile_value *value)
{
    int64_t integer;
    if (value_integer(value, &integer))
        return integer == 0;
    return value && !value->varies && value->kind == VALUE_FLOAT && value->real == 0;
}

const struct profile_value *call_named_tensor(const struct cost_call *call, const char *name)
{
    const struct profile_value *value = profile_argument(call->op, name);
    return value ? call_tensor(call, (int)(value - call->op->arguments)) : NULL;
}

int64_t call_named_size(const struct cost_call *call, const char *name, int64_t otherwise)
{
    int64_t size;
    return value_integer(profile_argument(call->op, name), &size) && size >= 0 ? size : otherwise;
}

void call_set_product(struct cost_call *call, int64_t m, int64_t n, int64_t k, int64_t batch, enum value_dtype dtype)
{
    struct cost *cost = &call->cost;
    cost->kind = COST_GEMM;
    cost->gemm.m = m, cost->gemm.n = n, cost->gemm.k = k, cost->gemm.batch = batch;
    cost->precision = dtype_precision(dtype);
    cost->flops = (dtype_is_complex(dtype) ? 8.0 : 2.0) * (double)batch * (double)m * (double)n * (double)k;
}

enum value_dtype value_wider_dtype(const struct profile_value *a, const struct profile_value *b)
{
    return b && dtype_bytes(b->dtype) > dtype_bytes(a->dtype) ? b->dtype : a->dtype;
}

void call_set_output(struct cost_call *call, const struct shape *shape)
{
    call->output = *shape;
    call->has_output = true;
    /* What was seen is surer than what follows from the arguments. */
    bool seen = call->op->has_outputs && call->op->output_count == 1 && call->op->outputs[0].kind == VALUE_TENSOR;
    call->cost.bytes += seen ? value_bytes(call->op->outputs) : shape_bytes(shape);
}

struct shape shape_of(const struct profile_value *tensor)
{
    struct shape shape = {.rank = tensor->count, .dtype = tensor->dtype};
    for (uint32_t i = 0; i < shape.rank; i++)
        shape.sizes[i] = tensor->shape[i];
    return shape;
}

double shape_elements(const struct shape *shape)
{
    double elements = 1;
    for (uint32_t i = 0; i < shape->rank; i++)
        elements *= (double)shape->sizes[i];
    return elements;
}

double shape_bytes(const struct shape *shape)
{
    return shape_elements(shape) * dtype_bytes(shape->dtype);
}

double tensor_elements(const struct profile_value *tensor)
{
    struct shape shape = shape_of(tensor);
    return shape_elements(&shape);
}

static double tensor_bytes(const struct profile_value *tensor)
{
    /* A Python number becomes a tensor without dimensions, and reaches the kernel as an argument. */
    if (tensor->kind != VALUE_TENSOR || tensor->place != VALUE_ON_GPU || !tensor->count)
        return 0;
    double bytes = dtype_bytes(tensor->dtype);
    for (uint32_t i = 0; i < tensor->count; i++) {
        if (!tensor->strides || tensor->strides[i] || !tensor->shape[i])
            bytes *= (double)tensor->shape[i];
    }
    return bytes;
}

double value_bytes(const struct profile_value *value)
{
    if (!value || value->kind != VALUE_LIST)
        return value ? tensor_bytes(value) : 0;
    double bytes = value->cut ? NAN : 0;
    for (uint32_t i = 0; i < value->count; i++)
        bytes += tensor_bytes(&value->items[i]);
    return bytes;
}

double dtype_bytes(enum value_dtype dtype)
{
    double bits = profile_dtype_bits(dtype);
    return bits > 0 ? bits / 8 : NAN;
}

enum precision dtype_precision(enum value_dtype dtype)
{
    switch (dtype) {
    case DTYPE_FLOAT64:
    case DTYPE_COMPLEX128:
        return PRECISION_FP64;
    case DTYPE_FLOAT32:
    case DTYPE_COMPLEX64:
        return PRECISION_FP32;
    case DTYPE_FLOAT16:
        return PRECISION_FP16;
    case DTYPE_BFLOAT16:
        return PRECISION_BF16;
    case DTYPE_FLOAT8_E4M3:
    case DTYPE_FLOAT8_E5M2:
    case DTYPE_FLOAT6_E2M3: /* tensor cores take these at the rate of 8 bits */
    case DTYPE_FLOAT6_E3M2:
        return PRECISION_FP8;
    case DTYPE_FLOAT4_E2M1:
    case DTYPE_FLOAT4_E2M1_X2:
        return PRECISION_FP4;
    case DTYPE_INT8:
    case DTYPE_UINT8:
        return PRECISION_INT8;
    default:
        return PRECISION_UNKNOWN;
    }
}

bool dtype_is_complex(enum value_dtype dtype)
{
    return strstr(profile_dtype_name(dtype), "complex");
}

bool dtype_is_floating(enum value_dtype dtype)
{
    return strstr(profile_dtype_name(dtype), "float") || dtype_is_complex(dtype);
}
