#include "preload/libraries/ffi_values.h"

#define MAX_RANK 16
#define MAX_ITEMS 32

const struct ffi_tensor *ffi_tensor_of(const struct ffi_value *value)
{
    if (value->type == FFI_TENSOR && value->object)
        return &value->object->tensor;
    return value->type == FFI_TENSOR_POINTER ? value->tensor : NULL;
}

const char *ffi_text_of(const struct ffi_value *value, size_t *length)
{
    if (value->type == FFI_SHORT_STRING && value->short_length < sizeof value->short_text) {
        *length = value->short_length;
        return value->short_text;
    }
    if (value->type == FFI_C_STRING && value->text) {
        *length = strlen(value->text);
        return value->text;
    }
    if (value->type != FFI_STRING || !value->object)
        return NULL;
    *length = value->object->count;
    return value->object->items;
}

static enum value_dtype dtype_of(struct ffi_dtype type)
{
    enum { INT, UINT, FLOAT, BFLOAT = 4, COMPLEX, BOOL, E4M3 = 10, E4M3FNUZ, E5M2, E5M2FNUZ, E8M0, E2M3, E3M2, E2M1 };
#define TYPE(code, bits) ((code) << 8 | (bits))
    // clang-format off
    static const struct {
        uint16_t type;
        uint8_t dtype;
    } DTYPES[] = {
        {TYPE(BFLOAT, 16), DTYPE_BFLOAT16}, {TYPE(INT, 32), DTYPE_INT32}, {TYPE(FLOAT, 16), DTYPE_FLOAT16},
        {TYPE(FLOAT, 32), DTYPE_FLOAT32}, {TYPE(UINT, 8), DTYPE_UINT8}, {TYPE(INT, 64), DTYPE_INT64},
        {TYPE(E4M3, 8), DTYPE_FLOAT8_E4M3}, {TYPE(E5M2, 8), DTYPE_FLOAT8_E5M2}, {TYPE(E8M0, 8), DTYPE_FLOAT8_E8M0},
        {TYPE(E4M3FNUZ, 8), DTYPE_FLOAT8_E4M3FNUZ}, {TYPE(E5M2FNUZ, 8), DTYPE_FLOAT8_E5M2FNUZ},
        {TYPE(E2M3, 6), DTYPE_FLOAT6_E2M3}, {TYPE(E3M2, 6), DTYPE_FLOAT6_E3M2}, {TYPE(E2M1, 4), DTYPE_FLOAT4_E2M1},
        {TYPE(BOOL, 8), DTYPE_BOOL}, {TYPE(INT, 4), DTYPE_INT4}, {TYPE(INT, 8), DTYPE_INT8}, {TYPE(INT, 16), DTYPE_INT16},
        {TYPE(UINT, 4), DTYPE_UINT4}, {TYPE(UINT, 16), DTYPE_UINT16}, {TYPE(UINT, 32), DTYPE_UINT32},
        {TYPE(UINT, 64), DTYPE_UINT64}, {TYPE(FLOAT, 64), DTYPE_FLOAT64}, {TYPE(COMPLEX, 32), DTYPE_COMPLEX32},
        {TYPE(COMPLEX, 64), DTYPE_COMPLEX64}, {TYPE(COMPLEX, 128), DTYPE_COMPLEX128}};
    // clang-format on
    if (type.code == E2M1 && type.lanes == 2)
        return DTYPE_FLOAT4_E2M1_X2;
    for (size_t i = 0; type.lanes == 1 && i < sizeof DTYPES / sizeof *DTYPES; i++) {
        if (DTYPES[i].type == TYPE(type.code, type.bits))
            return DTYPES[i].dtype;
    }
    return DTYPE_UNKNOWN;
}

static enum value_place place_of(enum ffi_device device)
{
    if (device == FFI_CUDA || device == FFI_MANAGED)
        return VALUE_ON_GPU;
    return device == FFI_CPU || device == FFI_PINNED ? VALUE_ON_CPU : VALUE_ELSEWHERE;
}

static void write_tensor(struct values *values, const struct ffi_tensor *tensor)
{
    if (!tensor || tensor->rank < 0 || tensor->rank > MAX_RANK || (tensor->rank && !tensor->sizes)) {
        values_unknown(values, "tensor");
        return;
    }
    int64_t contiguous[MAX_RANK];
    uint64_t stride = 1;
    for (int i = tensor->rank; !tensor->strides && i--; stride *= (uint64_t)tensor->sizes[i])
        contiguous[i] = (int64_t)stride;
    uintptr_t start = (uintptr_t)tensor->data + tensor->byte_offset;
    uint64_t *written =
        values_tensor(values, dtype_of(tensor->dtype), place_of(tensor->device), values_alignment(start),
                      (uint32_t)tensor->rank, tensor->sizes, tensor->strides ? tensor->strides : contiguous);
    values_locate(values, written, start, (uintptr_t)tensor->data);
}

static void write_single(struct values *values, const struct ffi_value *value)
{
#define X(constant, name, bits) name,
    static const char *const DTYPE_NAMES[] = {VALUE_DTYPES(X)};
#undef X
    size_t length = 0;
    const char *text = NULL;
    if (value->type == FFI_TENSOR_POINTER || value->type == FFI_TENSOR)
        write_tensor(values, ffi_tensor_of(value));
    else if (value->type == FFI_INT)
        values_int(values, value->integer);
    else if (value->type == FFI_NONE)
        values_none(values);
    else if (value->type == FFI_BOOL)
        values_bool(values, value->integer);
    else if (value->type == FFI_FLOAT)
        values_float(values, value->real);
    else if (value->type == FFI_DTYPE)
        values_string(values, DTYPE_NAMES[dtype_of(value->dtype)]);
    else if ((text = ffi_text_of(value, &length)))
        values_text(values, VALUE_STRING, text, length);
    else
        values_unknown(values, value->type == FFI_POINTER ? "pointer" : "object");
}

void ffi_write(struct values *values, const struct ffi_value *value)
{
    if ((value->type != FFI_ARRAY && value->type != FFI_SHAPE) || !value->object) {
        write_single(values, value);
        return;
    }
    const struct ffi_object *object = value->object;
    size_t count = object->items ? object->count : 0;
    uint64_t *list = values_list(values);
    for (size_t i = 0; i < count && i < MAX_ITEMS; i++) {
        if (value->type == FFI_SHAPE)
            values_size(values, ((const int64_t *)object->items)[i]);
        else
            write_single(values, (const struct ffi_value *)object->items + i);
    }
    values_list_end(values, list, count > MAX_ITEMS);
}
