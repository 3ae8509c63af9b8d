/* What khook knows of libtorch's binary interface. No PyTorch header is used: functions are found by name, and offsets
 * are learned once, by watching a few tiny operators with known arguments. Read-only afterwards, on any thread. */
#ifndef KHOOK_PRELOAD_PYTHON_TORCH_ABI_H
#define KHOOK_PRELOAD_PYTHON_TORCH_ABI_H

#include <stdint.h>

#include "preload/python/peek.h"

/* c10::IValue */
struct torch_value {
    union {
        int64_t integer;
        double real;
        bool truth;
        int8_t device_type;
        const char *object;
    };
    uint32_t tag;
};

/* std::vector<c10::IValue> */
struct torch_vector {
    const struct torch_value *begin, *end;
};

/* c10::ArrayRef<c10::IValue> */
struct torch_span {
    const struct torch_value *values;
    size_t count;
};

enum { TORCH_SCOPE_FUNCTION = 0, TORCH_SCOPE_BACKWARD = 1, TORCH_SCOPE_USER = 7, TORCH_SCOPES = 10 };
enum { TORCH_DEVICE_CPU = 0, TORCH_DEVICE_CUDA = 1, TORCH_DEVICE_META = 14 };
enum { TORCH_INT64 = 4, TORCH_FLOAT64 = 7, TORCH_BOOL = 11 };

/* at::RecordFunctionCallback. `record` is an at::RecordFunction. */
struct torch_callback {
    void (*start)(void); /* made by TORCH_START_CALLBACK */
    void (*end)(const void *record, void *context);
    double probability;
    bool scopes[TORCH_SCOPES];
    bool needs_inputs, needs_outputs, needs_ids;
};

/* Declares `void body(const void *record)`, and defines `name`, a start callback that calls it. A start callback
 * returns a std::unique_ptr, which travels through a hidden pointer: the first argument on x86-64, and on aarch64
 * register x8, which C cannot name. */
#if defined(__x86_64__)
#define TORCH_START_CALLBACK(name, body)                  \
    static void body(const void *record);                 \
    static void **name(void **result, const void *record) \
    {                                                     \
        *result = NULL;                                   \
        body(record);                                     \
        return result;                                    \
    }                                                     \
    _Static_assert(sizeof(struct torch_callback) == 40, "size")
#elif defined(__aarch64__)
#define TORCH_START_CALLBACK(name, body)                                                                              \
    __attribute__((used, visibility("hidden"))) void body(const void *record);                                        \
    __attribute__((visibility("hidden"))) void name(void);                                                            \
    __asm__(".pushsection .text\n.p2align 2\n.globl " #name "\n.hidden " #name "\n.type " #name ", %function\n" #name \
            ":\nhint 34\nstr xzr, [x8]\nb " #body "\n.size " #name ", . - " #name "\n"                                \
            ".popsection")
#else
#error "khook runs on x86-64 and aarch64"
#endif

/* The part of c10::TensorImpl that starts at its sizes. */
struct torch_geometry {
    size_t rank;
    union {
        int64_t small[10];    /* five sizes, then five strides */
        const int64_t *large; /* `rank` sizes, then the strides */
    };
    int64_t storage_offset, elements;
    uint16_t dtype;
    int8_t device_type, device_index;
    bool has_device;
    uint8_t flags[3];
};

#define TORCH_SMALL_RANK 5

enum torch_tensor_flag {
    TORCH_DENSE = 1 << 6,
    TORCH_WRAPPED_NUMBER = 1 << 7,
    TORCH_METADATA_MAY_CHANGE = 1 << 8,
    TORCH_CUSTOM_STRIDES = 1 << 10,
    TORCH_CUSTOM_SIZES = 1 << 11,
    TORCH_SYMBOLIC = 1 << 12,
};

static inline uint32_t torch_flags(const struct torch_geometry *geometry)
{
    return geometry->flags[0] | (uint32_t)geometry->flags[1] << 8;
}

/* Types whose values travel as integers. */
enum torch_enum { TORCH_ENUM_DTYPE, TORCH_ENUM_LAYOUT, TORCH_ENUM_MEMORY_FORMAT, TORCH_ENUMS };

struct torch_abi {
    uint64_t (*add_callback)(struct torch_callback callback);
    void (*remove_callback)(uint64_t handle);
    void (*disable_callback)(uint64_t handle);
    void (*reenable_callback)(uint64_t handle);
    const char *(*record_name)(const void *record);
    bool (*record_is_async)(const void *record);
    const char *undefined_tensor;

    /* In both of libstdc++'s ABIs a std::string begins with the address of its characters. */
    size_t string_size;
    size_t record_schema, record_inputs, record_outputs;
    size_t argument_size;
    size_t payload; /* where a list's vector, or a string, lies in its holder */
    struct {
        uint32_t none, tensor, real, integer, truth, list, device;
    } tag;
    const void *plain_tensor; /* TensorImpl's virtual table */
    size_t tensor_geometry, tensor_storage, storage_data;

    /* An argument's declared type. `optional_element` is 0 where this was not learned: enums then stay integers. */
    size_t optional_element;
    int optional_kind, enum_kinds[TORCH_ENUMS];
};

extern struct torch_abi torch_abi;

/* Fills in torch_abi from libtorch_cpu's handle. Returns NULL, or what was not as expected. It runs operators, on the
 * CPU and the meta device, on the calling thread. */
const char *torch_probe(void *library);

/* The c10::FunctionSchema, or NULL for what is no operator. A std::variant's index follows its largest member. */
static inline const char *torch_schema(const void *record)
{
    const char *variant = (const char *)record + torch_abi.record_schema;
    return variant[torch_abi.string_size] == 1 ? FIELD(char *, variant, 0) : NULL;
}

/* A schema's arguments or results: c10::Argument objects, each of which begins with its name. */
struct torch_arguments {
    const char *begin, *end;
};

static inline struct torch_arguments torch_schema_arguments(const char *schema)
{
    return FIELD(struct torch_arguments, schema, 2 * torch_abi.string_size);
}

static inline struct torch_arguments torch_schema_results(const char *schema)
{
    return FIELD(struct torch_arguments, schema, 2 * torch_abi.string_size + 24);
}

/* After the name come two types, 16 bytes each. The second tells a ScalarType from an int. */
static inline size_t torch_argument_type_offset(void)
{
    return torch_abi.string_size + 16;
}

/* A c10::Type's kind follows its virtual table. */
#define TORCH_TYPE_KIND 8

/* TORCH_ENUMS for an argument of any other type. */
static inline enum torch_enum torch_enum_of(const char *argument)
{
    if (!torch_abi.optional_element)
        return TORCH_ENUMS;
    const char *type = FIELD(char *, argument, torch_argument_type_offset());
    if (FIELD(int, type, TORCH_TYPE_KIND) == torch_abi.optional_kind)
        type = FIELD(char *, type, torch_abi.optional_element);
    enum torch_enum which = 0;
    while (which < TORCH_ENUMS && torch_abi.enum_kinds[which] != FIELD(int, type, TORCH_TYPE_KIND))
        which++;
    return which;
}

#endif
