/* Learns libtorch's layouts. Every offset that the adapter reads is found here by a known value, or checked against
 * one. The operators are called through PyTorch's C interface for compiled models, which lets no exception out. */
#include <string.h>

#include "collector/base/loader.h"
#include "preload/python/torch_abi.h"

#define RECORD_SEARCHED 448
#define PROBE_REAL 2.5

struct torch_abi torch_abi;

/* A tensor's handle is the address of a pointer to its TensorImpl. */
static struct {
    uint64_t (*add_thread_callback)(struct torch_callback callback);
    int (*empty)(int64_t rank, const int64_t *sizes, const int64_t *strides, int32_t dtype, int32_t device_type,
                 int32_t device_index, void **tensor);
    int (*copy)(void *to, void *from, int32_t non_blocking);
    int (*clone)(void *from, void **tensor);
    int (*scalar)(double value, void **tensor);
    int (*data)(void *tensor, void **data);
    int (*destroy)(void *tensor);
    int32_t (*float64)(void);
} calls;

static const struct {
    const char *name;
    void *slot;
} symbols[] = {
    {"_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE", &torch_abi.add_callback},
    {"_ZN2at22addThreadLocalCallbackENS_22RecordFunctionCallbackE", &calls.add_thread_callback},
    {"_ZN2at14removeCallbackEm", &torch_abi.remove_callback},
    {"_ZN2at15disableCallbackEm", &torch_abi.disable_callback},
    {"_ZN2at16reenableCallbackEm", &torch_abi.reenable_callback},
    {"_ZNK2at14RecordFunction4nameEv", &torch_abi.record_name},
    {"_ZNK2at14RecordFunction7isAsyncEv", &torch_abi.record_is_async},
    {"_ZN3c1019UndefinedTensorImpl10_singletonE", &torch_abi.undefined_tensor},
    {"aoti_torch_empty_strided", &calls.empty},
    {"aoti_torch_copy_", &calls.copy},
    {"aoti_torch_clone", &calls.clone},
    {"aoti_torch_scalar_to_tensor_float64", &calls.scalar},
    {"aoti_torch_get_data_ptr", &calls.data},
    {"aoti_torch_delete_tensor_object", &calls.destroy},
    {"aoti_torch_dtype_float64", &calls.float64},
};

static const int64_t sizes[] = {3, 5, 7}, strides[] = {1, 3, 15};
static const int64_t large_sizes[] = {2, 1, 3, 1, 2, 1}, large_strides[] = {6, 6, 2, 2, 1, 1};

/* A callback has no argument of its own, and there is only ever one probe. */
static struct {
    struct peek peek;
    bool record, copy, scalar;
    unsigned enums;
} seen;

/* Whether `list` is the list `sizes`; if so, notes where its items were. */
static bool find_list(struct torch_value list)
{
    for (size_t offset = 8; offset <= 40; offset += 8) {
        struct torch_vector vector;
        struct torch_value items[3];
        if (peek_bytes(&seen.peek, list.object + offset, &vector, sizeof vector) &&
            (uintptr_t)vector.end - (uintptr_t)vector.begin == sizeof items &&
            peek_bytes(&seen.peek, vector.begin, items, sizeof items) && items[0].integer == sizes[0] &&
            items[1].integer == sizes[1] && items[2].integer == sizes[2]) {
            torch_abi.payload = offset;
            torch_abi.tag.list = list.tag;
            torch_abi.tag.integer = items[0].tag;
            return true;
        }
    }
    return false;
}

/* empty_strided(size, stride, dtype, layout, device, pin_memory) */
static bool find_inputs(const char *record)
{
    for (size_t offset = 0; offset < RECORD_SEARCHED; offset += 8) {
        struct torch_span span;
        struct torch_value inputs[6];
        if (!peek_bytes(&seen.peek, record + offset, &span, sizeof span) || span.count != 6 ||
            !peek_bytes(&seen.peek, span.values, inputs, sizeof inputs) || !find_list(inputs[0]))
            continue;
        torch_abi.record_inputs = offset;
        torch_abi.tag.device = inputs[4].tag;
        return inputs[2].tag == torch_abi.tag.integer && inputs[2].integer == TORCH_FLOAT64 &&
               inputs[4].device_type == TORCH_DEVICE_META;
    }
    return false;
}

static bool has_arguments(const char *schema)
{
    struct torch_arguments arguments, results;
    const char *vectors = schema + 2 * torch_abi.string_size;
    if (!peek_is_text(&seen.peek, peek_pointer(&seen.peek, schema, torch_abi.string_size), "") ||
        !peek_bytes(&seen.peek, vectors, &arguments, sizeof arguments) ||
        !peek_bytes(&seen.peek, vectors + 24, &results, sizeof results))
        return false;
    size_t size = torch_abi.argument_size = (uintptr_t)results.end - (uintptr_t)results.begin;
    return size && (uintptr_t)arguments.end - (uintptr_t)arguments.begin == 6 * size &&
           peek_is_text(&seen.peek, peek_pointer(&seen.peek, arguments.begin, 0), "size") &&
           peek_is_text(&seen.peek, peek_pointer(&seen.peek, arguments.begin, 5 * size), "pin_memory");
}

/* The schema begins with the name that RecordFunction::name() returns. The search goes backwards from the inputs,
 * since the unused slots of the vectors before them hold stale pointers. */
static bool find_schema(const char *record, const char *name)
{
    for (size_t offset = torch_abi.record_inputs; offset >= 8;) {
        offset -= 8;
        const char *schema = peek_pointer(&seen.peek, record, offset);
        if (peek_pointer(&seen.peek, schema, 0) != name)
            continue;
        /* Only the newer std::string keeps its length beside the pointer. */
        torch_abi.string_size = (uintptr_t)peek_pointer(&seen.peek, schema, 8) == strlen(name) ? 32 : 8;
        torch_abi.record_schema = offset;
        if (torch_schema(record) == schema && has_arguments(schema))
            return true;
    }
    return false;
}

/* Learns from an argument that is declared as `Enum?`. */
static void find_enum(const void *record, size_t index, enum torch_enum which, const char *mangled)
{
    const char *argument = torch_schema_arguments(torch_schema(record)).begin + index * torch_abi.argument_size;
    const char *optional = peek_pointer(&seen.peek, argument, torch_argument_type_offset());
    if (!peek_is_class(&seen.peek, optional, "N3c1012OptionalTypeE"))
        return;
    for (size_t offset = 16; offset < 96; offset += 8) {
        const char *element = peek_pointer(&seen.peek, optional, offset);
        if (peek_is_class(&seen.peek, element, mangled)) {
            torch_abi.optional_element = offset;
            torch_abi.optional_kind = FIELD(int, optional, TORCH_TYPE_KIND);
            torch_abi.enum_kinds[which] = FIELD(int, element, TORCH_TYPE_KIND);
            seen.enums |= 1u << which;
            return;
        }
    }
}

TORCH_START_CALLBACK(torch_probe_start, torch_probe_started);

void torch_probe_started(const void *record)
{
    const char *name = torch_abi.record_name(record);
    if (!seen.record) {
        if (strcmp(name, "aten::empty_strided") != 0 || !find_inputs(record) || !find_schema(record, name))
            return;
        seen.record = true;
        find_enum(record, 2, TORCH_ENUM_DTYPE, "N3c1014ScalarTypeTypeE");
        find_enum(record, 3, TORCH_ENUM_LAYOUT, "N3c1010LayoutTypeE");
        return;
    }
    struct torch_span inputs = FIELD(struct torch_span, record, torch_abi.record_inputs);
    if (strcmp(name, "aten::copy_") == 0 && inputs.count == 3) {
        torch_abi.tag.tensor = inputs.values[0].tag;
        torch_abi.tag.truth = inputs.values[2].tag;
        seen.copy = true;
    } else if (strcmp(name, "aten::scalar_tensor") == 0 && inputs.count == 5) {
        torch_abi.tag.real = inputs.values[0].tag;
        torch_abi.tag.none = inputs.values[4].tag;
        seen.scalar = inputs.values[0].real == PROBE_REAL;
    } else if (strcmp(name, "aten::clone") == 0 && inputs.count == 2) {
        find_enum(record, 1, TORCH_ENUM_MEMORY_FORMAT, "N3c1016MemoryFormatTypeE");
    }
}

/* The result of clone() is the one vector after the inputs that holds a single plain tensor. */
static void probe_ended(const void *record, void *context)
{
    (void)context;
    if (!seen.copy || strcmp(torch_abi.record_name(record), "aten::clone") != 0)
        return;
    for (size_t offset = torch_abi.record_inputs + 16; offset < RECORD_SEARCHED; offset += 8) {
        struct torch_vector vector;
        struct torch_value result;
        if (peek_bytes(&seen.peek, (const char *)record + offset, &vector, sizeof vector) &&
            (uintptr_t)vector.end - (uintptr_t)vector.begin == sizeof result &&
            peek_bytes(&seen.peek, vector.begin, &result, sizeof result) && result.tag == torch_abi.tag.tensor &&
            peek_is_class(&seen.peek, result.object, "N3c1010TensorImplE")) {
            torch_abi.record_outputs = offset;
            return;
        }
    }
}

static bool find_geometry(const char *tensor)
{
    for (size_t offset = 16; offset < 128; offset += 8) {
        struct torch_geometry found;
        if (!peek_bytes(&seen.peek, tensor + offset, &found, sizeof found) || found.rank != 3 ||
            memcmp(found.small, sizes, sizeof sizes) != 0)
            continue;
        torch_abi.tensor_geometry = offset;
        return memcmp(found.small + TORCH_SMALL_RANK, strides, sizeof strides) == 0 && found.storage_offset == 0 &&
               found.elements == 3 * 5 * 7 && found.dtype == TORCH_FLOAT64 && found.device_type == TORCH_DEVICE_CPU &&
               found.device_index == -1 && found.has_device;
    }
    return false;
}

static bool has_large_geometry(const char *tensor)
{
    const struct torch_geometry *geometry = &FIELD(struct torch_geometry, tensor, torch_abi.tensor_geometry);
    int64_t found[12];
    return geometry->rank == 6 && peek_bytes(&seen.peek, geometry->large, found, sizeof found) &&
           memcmp(found, large_sizes, sizeof large_sizes) == 0 &&
           memcmp(found + 6, large_strides, sizeof large_strides) == 0;
}

/* The wrapped-number bit lies between two that are set in a new tensor, and the undefined tensor has custom strides. */
static bool has_flags(const char *tensor)
{
    const uint32_t policy = TORCH_CUSTOM_STRIDES | TORCH_CUSTOM_SIZES | TORCH_SYMBOLIC;
    uint32_t plain = torch_flags(&FIELD(struct torch_geometry, tensor, torch_abi.tensor_geometry));
    uint32_t undefined =
        torch_flags(&FIELD(struct torch_geometry, torch_abi.undefined_tensor, torch_abi.tensor_geometry));
    return plain == (TORCH_DENSE | TORCH_METADATA_MAY_CHANGE) && (undefined & policy) == TORCH_CUSTOM_STRIDES;
}

static bool find_storage(const char *tensor, const char *data)
{
    for (size_t member = 8; member < torch_abi.tensor_geometry; member += 8) {
        const char *storage = peek_pointer(&seen.peek, tensor, member);
        if (!peek_is_class(&seen.peek, storage, "N3c1011StorageImplE"))
            continue;
        for (size_t offset = 8; offset <= 40; offset += 8) {
            if (peek_pointer(&seen.peek, storage, offset) == data) {
                torch_abi.tensor_storage = member;
                torch_abi.storage_data = offset;
                return true;
            }
        }
    }
    return false;
}

enum { META, FIRST, SECOND, LARGE, CLONE, SCALAR, TENSORS };

static bool run_operators(void *tensors[TENSORS])
{
    uint64_t handle = calls.add_thread_callback((struct torch_callback){.start = (void (*)(void))torch_probe_start,
                                                                        .end = probe_ended,
                                                                        .probability = 1,
                                                                        .scopes = {[TORCH_SCOPE_FUNCTION] = true},
                                                                        .needs_inputs = true,
                                                                        .needs_outputs = true});
    /* For the CPU, empty_strided is not called through the dispatcher, so no callback sees it. */
    bool ran = !calls.empty(3, sizes, strides, TORCH_FLOAT64, TORCH_DEVICE_META, -1, &tensors[META]) &&
               !calls.empty(3, sizes, strides, TORCH_FLOAT64, TORCH_DEVICE_CPU, -1, &tensors[FIRST]) &&
               !calls.empty(3, sizes, strides, TORCH_FLOAT64, TORCH_DEVICE_CPU, -1, &tensors[SECOND]) &&
               !calls.empty(6, large_sizes, large_strides, TORCH_FLOAT64, TORCH_DEVICE_CPU, -1, &tensors[LARGE]) &&
               !calls.copy(tensors[FIRST], tensors[SECOND], 0) && !calls.clone(tensors[FIRST], &tensors[CLONE]) &&
               !calls.scalar(PROBE_REAL, &tensors[SCALAR]);
    torch_abi.remove_callback(handle);
    return ran;
}

static const char *learn(void *tensors[TENSORS])
{
    void *data = NULL;
    if (calls.float64() != TORCH_FLOAT64)
        return "the numbering of dtypes";
    if (!run_operators(tensors) || calls.data(tensors[FIRST], &data) || !data)
        return "the result of a test operator";
    if (!seen.record || !seen.copy || !seen.scalar)
        return "the layout of RecordFunction";
    /* Strings are told by their place among these, and then by their class. */
    if (torch_abi.tag.none != 0 || torch_abi.tag.list - torch_abi.tag.truth != 4)
        return "the tags of IValue";
    if (seen.enums != (1u << TORCH_ENUMS) - 1)
        torch_abi.optional_element = 0;
    const char *tensor = peek_pointer(&seen.peek, tensors[FIRST], 0);
    if (!peek_is_class(&seen.peek, tensor, "N3c1010TensorImplE") || !find_geometry(tensor) ||
        !has_large_geometry(FIELD(char *, tensors[LARGE], 0)) || !has_flags(tensor))
        return "the layout of TensorImpl";
    torch_abi.plain_tensor = FIELD(void *, tensor, 0);
    if (!find_storage(tensor, data))
        return "the layout of StorageImpl";
    return NULL;
}

const char *torch_probe(void *library)
{
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++) {
        void *address = loader_dlsym(library, symbols[i].name);
        if (!address)
            return symbols[i].name;
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    if (!peek_open(&seen.peek))
        return "the number of open files";
    void *tensors[TENSORS] = {0};
    const char *unexpected = learn(tensors);
    for (int i = 0; i < TENSORS; i++)
        if (tensors[i])
            calls.destroy(tensors[i]);
    peek_close(&seen.peek);
    return unexpected;
}
