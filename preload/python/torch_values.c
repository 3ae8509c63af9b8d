#include "preload/python/torch_values.h"

#include "preload/python/parts.h"

#define MAX_RANK 64
#define MAX_NESTING 3
/* Leaves room for the arguments that follow a long list, and for the operators inside this one. */
#define MAX_LIST_ITEMS 256

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* c10::ScalarType. Saved models hold these numbers, so PyTorch only ever appends to them. */
static const uint8_t dtypes[] = {
    [0] = DTYPE_UINT8,
    [1] = DTYPE_INT8,
    [2] = DTYPE_INT16,
    [3] = DTYPE_INT32,
    [4] = DTYPE_INT64,
    [5] = DTYPE_FLOAT16,
    [6] = DTYPE_FLOAT32,
    [7] = DTYPE_FLOAT64,
    [8] = DTYPE_COMPLEX32,
    [9] = DTYPE_COMPLEX64,
    [10] = DTYPE_COMPLEX128,
    [11] = DTYPE_BOOL,
    [12] = DTYPE_QINT8,
    [13] = DTYPE_QUINT8,
    [14] = DTYPE_QINT32,
    [15] = DTYPE_BFLOAT16,
    [23] = DTYPE_FLOAT8_E5M2,
    [24] = DTYPE_FLOAT8_E4M3,
    [25] = DTYPE_FLOAT8_E5M2FNUZ,
    [26] = DTYPE_FLOAT8_E4M3FNUZ,
    [27] = DTYPE_UINT16,
    [28] = DTYPE_UINT32,
    [29] = DTYPE_UINT64,
    [44] = DTYPE_FLOAT8_E8M0,
    [45] = DTYPE_FLOAT4_E2M1_X2,
    [46] = DTYPE_BCOMPLEX32,
    [47] = DTYPE_FLOAT8_E5M3,
};

static const struct {
    const char *name;
    int bits;
} dtype_facts[] = {
#define X(constant, name, bits) {name, (int)(bits)},
    VALUE_DTYPES(X)
#undef X
};

static const char *const layouts[] = {"strided",    "sparse_coo", "sparse_csr", "_mkldnn",
                                      "sparse_csc", "sparse_bsr", "sparse_bsc", "jagged"};
static const char *const memory_formats[] = {"contiguous_format", "preserve_format", "channels_last",
                                             "channels_last_3d"};

static enum value_dtype dtype_of(uint64_t number)
{
    return number < COUNT(dtypes) ? dtypes[number] : DTYPE_UNKNOWN;
}

static enum value_place place_of(int device_type)
{
    switch (device_type) {
    case TORCH_DEVICE_CUDA:
        return VALUE_ON_GPU;
    case TORCH_DEVICE_CPU:
        return VALUE_ON_CPU;
    case TORCH_DEVICE_META:
        return VALUE_ON_META;
    default:
        return VALUE_ELSEWHERE;
    }
}

/* The mangled name of a polymorphic object's class. */
static const char *class_of(const char *object)
{
    const char *type_info = FIELD(char *, FIELD(char *, object, 0), -8);
    return type_info ? FIELD(char *, type_info, 8) : "";
}

/* Writes "SparseTensorImpl" for an object of class N2at16SparseTensorImplE. */
static void write_class(struct values *values, const char *object)
{
    const char *at = class_of(object), *name = "tensor";
    size_t length = strlen(name);
    for (at += strspn(at, "*N"); *at >= '1' && *at <= '9'; at = name + length) {
        size_t claimed = 0;
        for (name = at; *name >= '0' && *name <= '9'; name++)
            claimed = claimed * 10 + (size_t)(*name - '0');
        length = strnlen(name, claimed);
    }
    values_text(values, VALUE_UNKNOWN, name, length);
}

/* The 2.5 of `x * 2.5` arrives as a CPU tensor with no dimensions. */
static bool write_wrapped_number(struct values *values, const struct torch_geometry *geometry, const char *data)
{
    if (!data || geometry->rank || geometry->storage_offset || geometry->device_type != TORCH_DEVICE_CPU)
        return false;
    if (geometry->dtype == TORCH_FLOAT64)
        values_float(values, FIELD(double, data, 0));
    else if (geometry->dtype == TORCH_INT64)
        values_int(values, FIELD(int64_t, data, 0));
    else if (geometry->dtype == TORCH_BOOL)
        values_bool(values, *data);
    else
        return false;
    return true;
}

void torch_write_tensor(struct values *values, const char *tensor)
{
    if (tensor == torch_abi.undefined_tensor) {
        values_none(values);
        return;
    }
    if (FIELD(void *, tensor, 0) != torch_abi.plain_tensor) {
        write_class(values, tensor);
        return;
    }
    const struct torch_geometry *geometry = &FIELD(struct torch_geometry, tensor, torch_abi.tensor_geometry);
    uint32_t flags = torch_flags(geometry);
    size_t rank = geometry->rank;
    if (flags & (TORCH_CUSTOM_STRIDES | TORCH_CUSTOM_SIZES | TORCH_SYMBOLIC) || rank > MAX_RANK ||
        (rank > TORCH_SMALL_RANK && !geometry->large)) {
        values_unknown(values, flags & TORCH_SYMBOLIC ? "symbolic tensor" : "custom tensor");
        return;
    }
    const char *storage = FIELD(char *, tensor, torch_abi.tensor_storage);
    const char *data = storage ? FIELD(char *, storage, torch_abi.storage_data) : NULL;
    if (flags & TORCH_WRAPPED_NUMBER && write_wrapped_number(values, geometry, data))
        return;

    if (parts_want_tensors)
        parts_see_tensor(tensor);
    enum value_dtype dtype = dtype_of(geometry->dtype);
    uintptr_t start = (uintptr_t)data + (uintptr_t)geometry->storage_offset * (dtype_facts[dtype].bits / 8);
    const int64_t *sizes = rank <= TORCH_SMALL_RANK ? geometry->small : geometry->large;
    const int64_t *strides = &sizes[rank <= TORCH_SMALL_RANK ? TORCH_SMALL_RANK : rank];
    uint8_t alignment = data && dtype ? values_alignment(start) : 0;
    uint64_t *written = values_tensor(values, dtype, place_of(geometry->device_type), alignment, rank, sizes, strides);
    values_locate(values, written, start, (uintptr_t)data);
}

/* Without its index, so that every rank of a job has the same operators. */
static void write_device(struct values *values, int device_type)
{
    static const char *const names[] = {[VALUE_ON_GPU] = "cuda", [VALUE_ON_CPU] = "cpu", [VALUE_ON_META] = "meta"};
    enum value_place place = place_of(device_type);
    if (place == VALUE_ELSEWHERE)
        values_unknown(values, "device");
    else
        values_string(values, names[place]);
}

/* The tags that no probe shows are told by their distance from one that it does. */
static void write_other(struct values *values, const struct torch_value *value)
{
    if (value->tag == torch_abi.tag.list - 2 && strcmp(class_of(value->object), "N3c106ivalue14ConstantStringE") == 0) {
        const char *text = FIELD(char *, value->object, torch_abi.payload);
        values_text(values, VALUE_STRING, text, strnlen(text, VALUES_MAX_STRING + 1));
    } else if (value->tag >= torch_abi.tag.truth - 3 && value->tag < torch_abi.tag.truth) {
        values_unknown(values, "symbolic number");
    } else if (value->tag == torch_abi.tag.real + 1) {
        values_unknown(values, "complex number");
    } else if (value->tag == torch_abi.tag.device + 8) {
        values_unknown(values, "generator");
    } else {
        values_unknown(values, "object");
    }
}

static void write_value(struct values *values, const struct torch_value *value, int nesting);

static void write_list(struct values *values, const char *holder, int nesting)
{
    struct torch_vector items = FIELD(struct torch_vector, holder, torch_abi.payload);
    uint64_t *list = values_list(values);
    const struct torch_value *item = items.begin;
    for (; item != items.end && item - items.begin < MAX_LIST_ITEMS && !values->cut; item++)
        write_value(values, item, nesting + 1);
    values_list_end(values, list, item != items.end);
}

static void write_value(struct values *values, const struct torch_value *value, int nesting)
{
    if (value->tag == torch_abi.tag.tensor)
        torch_write_tensor(values, value->object);
    else if (value->tag == torch_abi.tag.integer && nesting)
        values_size(values, value->integer); /* lists of integers are shapes, strides and dimensions */
    else if (value->tag == torch_abi.tag.integer)
        values_int(values, value->integer);
    else if (value->tag == torch_abi.tag.none)
        values_none(values);
    else if (value->tag == torch_abi.tag.list && nesting < MAX_NESTING)
        write_list(values, value->object, nesting);
    else if (value->tag == torch_abi.tag.real)
        values_float(values, value->real);
    else if (value->tag == torch_abi.tag.truth)
        values_bool(values, value->truth);
    else if (value->tag == torch_abi.tag.device)
        write_device(values, value->device_type);
    else
        write_other(values, value);
}

/* The name in the `torch` module of the dtype, layout or memory format that an integer stands for, or NULL. */
static const char *enum_name(const char *schema, size_t index, uint64_t number)
{
    switch (torch_enum_of(torch_schema_arguments(schema).begin + index * torch_abi.argument_size)) {
    case TORCH_ENUM_DTYPE:
        return dtype_of(number) ? dtype_facts[dtype_of(number)].name : NULL;
    case TORCH_ENUM_LAYOUT:
        return number < COUNT(layouts) ? layouts[number] : NULL;
    case TORCH_ENUM_MEMORY_FORMAT:
        return number < COUNT(memory_formats) ? memory_formats[number] : NULL;
    default:
        return NULL;
    }
}

void torch_write_values(struct values *values, struct torch_span span)
{
    for (size_t i = 0; i < span.count && i < MAX_LIST_ITEMS && !values->cut; i++)
        write_value(values, &span.values[i], 0);
    values->cut |= span.count > MAX_LIST_ITEMS;
}

void torch_write_arguments(struct values *values, struct torch_span span, const char *schema,
                           union torch_summary summary)
{
    for (size_t i = 0; i < span.count; i++) {
        const struct torch_value *value = &span.values[i];
        bool plain = value->tag != torch_abi.tag.integer || (i < TORCH_PLAIN_BITS && summary.plain >> i & 1);
        const char *name = plain ? NULL : enum_name(schema, i, value->integer);
        if (name)
            values_string(values, name);
        else
            write_value(values, value, 0);
    }
}
