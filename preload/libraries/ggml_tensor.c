#include "preload/libraries/ggml_tensor.h"

#include "preload/libraries/model_part.h"

#define MOST_ELEMENTS ((int64_t)1 << 40) /* along one dimension */
#define OBJECT_BYTES 32                  /* that a context spends on a tensor besides the struct */
#define MODULE_SLOTS 4096

size_t ggml_tensor_overhead(void);
const char *ggml_get_name(const struct ggml_tensor *tensor);
int64_t ggml_nelements(const struct ggml_tensor *tensor);
const char *ggml_type_name(uint32_t type);
size_t ggml_type_size(uint32_t type);
int64_t ggml_blck_size(uint32_t type);

enum { GGML_QUERIES(LIBRARY_QUERY_NUMBER) QUERY_COUNT };
#define ASK(target, name) ((__typeof__(name) *)(target)->queries[QUERY_##name])

bool ggml_layout_agrees(const struct library_target *target)
{
    for (int i = 0; i < QUERY_COUNT; i++) {
        if (!target->queries[i])
            return false;
    }
    if (ASK(target, ggml_tensor_overhead)() != OBJECT_BYTES + sizeof(struct ggml_tensor))
        return false;
    struct ggml_tensor tensor = {.sizes = {2, 3, 5, 7}};
    return ASK(target, ggml_get_name)(&tensor) == tensor.name && ASK(target, ggml_nelements)(&tensor) == 210;
}

bool ggml_tensor_is_sound(const struct ggml_tensor *tensor)
{
    for (int i = 0; i < GGML_RANK; i++) {
        if (tensor->sizes[i] < 0 || tensor->sizes[i] > MOST_ELEMENTS)
            return false;
    }
    return tensor->type < GGML_MAX_TYPES;
}

union type {
    uint64_t word;
    struct {
        uint16_t block_elements, block_bytes;
        uint8_t dtype;
        bool is_known;
    };
};

/* By name, since forks number their types as they like, and only if the size agrees. */
static enum value_dtype dtype_named(const char *name, double bits)
{
    static const struct {
        const char *name;
        enum value_dtype dtype;
        double bits;
    } DTYPES[] = {{"f16", DTYPE_FLOAT16, 16},
                  {"bf16", DTYPE_BFLOAT16, 16},
                  {"f32", DTYPE_FLOAT32, 32},
                  {"f64", DTYPE_FLOAT64, 64},
                  {"i8", DTYPE_INT8, 8},
                  {"i16", DTYPE_INT16, 16},
                  {"i32", DTYPE_INT32, 32},
                  {"i64", DTYPE_INT64, 64},
#define X(constant, text, size) {text, DTYPE_##constant, size},
                  VALUE_DTYPES(X)
#undef X
    };
    for (size_t i = 0; name && i < LIBRARY_COUNT(DTYPES); i++) {
        if (strcmp(name, DTYPES[i].name) == 0 && bits == DTYPES[i].bits)
            return DTYPES[i].dtype;
    }
    return DTYPE_UNKNOWN;
}

static union type type_of(struct ggml_library *library, uint32_t number)
{
    union type type = {atomic_load_explicit(&library->types[number], memory_order_relaxed)};
    if (type.is_known)
        return type;
    const struct library_target *target = library->target;
    size_t bytes = ASK(target, ggml_type_size)(number);
    int64_t elements = ASK(target, ggml_blck_size)(number);
    type.is_known = true;
    if (bytes && bytes <= UINT16_MAX && elements > 0 && elements <= UINT16_MAX) {
        type.block_bytes = (uint16_t)bytes;
        type.block_elements = (uint16_t)elements;
        type.dtype = dtype_named(ASK(target, ggml_type_name)(number), 8.0 * (double)bytes / (double)elements);
    }
    library->types[number] = type.word;
    return type;
}

/* ggml gives every tensor four sizes. A result keeps two, so that one token looks like several. */
static uint32_t rank_of(const struct ggml_tensor *tensor)
{
    uint32_t rank = GGML_RANK, least = tensor->operation ? 2 : 1;
    while (rank > least && tensor->sizes[rank - 1] == 1)
        rank--;
    return rank;
}

/* Most types need no division. */
static int64_t stride_in_elements(const struct ggml_tensor *tensor, union type type, uint32_t dimension)
{
    size_t bytes = tensor->strides[dimension];
    if (type.block_elements == 1 && !(type.block_bytes & (type.block_bytes - 1)))
        return (int64_t)(bytes >> __builtin_ctz(type.block_bytes));
    int64_t blocks = (int64_t)(bytes / type.block_bytes);
    return dimension ? blocks * type.block_elements : blocks;
}

void ggml_tensor_write(struct values *values, struct ggml_library *library, const struct ggml_tensor *tensor)
{
    if (!tensor) {
        values_none(values);
        return;
    }
    union type type = type_of(library, tensor->type);
    uint32_t rank = rank_of(tensor);
    int64_t sizes[GGML_RANK], strides[GGML_RANK];
    for (uint32_t i = 0; i < rank; i++) {
        sizes[rank - 1 - i] = tensor->sizes[i];
        strides[rank - 1 - i] = type.block_bytes ? stride_in_elements(tensor, type, i) : 0;
    }
    /* No alignment: a view into the cache has another at each token. */
    values_tensor(values, type.dtype, VALUE_ON_GPU, 0, rank, sizes, type.block_bytes ? strides : NULL);
}

/* "blk.3.attn_q.weight", or "CUDA0#blk.3.attn_q.weight#0" for a copy that was brought to the GPU. */
static uint16_t module_named(const char *name, size_t length)
{
    const char *mark = memchr(name, '#', length);
    const char *at = mark ? mark + 1 : name;
    const char *end = memmem(at, length - (size_t)(at - name), ".weight", strlen(".weight"));
    char path[MODEL_PATH_SIZE] = "";
    while (end && at < end) {
        const char *dot = memchr(at, '.', (size_t)(end - at) + 1);
        model_path_add(path, at, (size_t)(dot - at));
        at = dot + 1;
    }
    return model_part("ggml", path);
}

uint16_t ggml_tensor_module(const struct ggml_tensor *tensor)
{
    /* The hash of a name, above its module. */
    static _Atomic uint64_t known[MODULE_SLOTS];
    if (!tensor || tensor->operation)
        return 0;
    size_t length = strnlen(tensor->name, sizeof tensor->name);
    uint64_t hash = hash_bytes(0, tensor->name, length), tag = hash & ~(uint64_t)UINT16_MAX;
    uint64_t word = atomic_load_explicit(&known[hash % MODULE_SLOTS], memory_order_relaxed);
    if ((word & ~(uint64_t)UINT16_MAX) != tag) {
        word = tag | module_named(tensor->name, length);
        known[hash % MODULE_SLOTS] = word;
    }
    return (uint16_t)word;
}
