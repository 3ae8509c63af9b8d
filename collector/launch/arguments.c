#include "collector/launch/arguments.h"

#include "collector/base/votes.h"
#include "collector/launch/tensor_maps.h"
#include "collector/launch/values.h"
#include "collector/site/operator.h"
#include "collector/tally/queue.h"

/* Large structs are mostly tables and padding, and their first fields are the ones that describe the problem. */
#define MAX_STRUCT_BYTES 256
#define MAX_PARTS 64
#define MAX_BUFFER_BYTES 32764 /* the driver takes no more */

struct part {
    const char *bytes;
    size_t size;
};

static _Atomic uint32_t address_epoch;

void arguments_forget_addresses(void)
{
    address_epoch++;
}

const char *arguments_find_buffer(void **extra, size_t *size)
{
    const char *buffer = NULL;
    *size = 0;
    for (int i = 0; extra && i < 8; i += 2) {
        if (extra[i] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[i + 1];
        else if (extra[i] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[i + 1])
            *size = *(const size_t *)extra[i + 1];
        else
            break;
    }
    return buffer;
}

/* Returns how many parameters it found, or -1 when they cannot be read. */
static int find_parts(const struct kernel *kernel, void **parameters, void **extra, struct part *parts)
{
    size_t size = 0;
    const char *buffer = NULL;
    if (!parameters)
        buffer = arguments_find_buffer(extra, &size);
    if (!kernel->has_parameters) {
        parts[0] = (struct part){buffer, size};
        return buffer && size ? 1 : -1;
    }
    int count = kernel->parameter_count < MAX_PARTS ? kernel->parameter_count : MAX_PARTS;
    for (int i = 0; i < count; i++) {
        size_t offset = kernel->parameters[i].offset;
        parts[i].size = kernel->parameters[i].size;
        parts[i].bytes = parameters ? parameters[i] : NULL;
        if (buffer && offset + parts[i].size <= size)
            parts[i].bytes = buffer + offset;
        if (!parts[i].bytes)
            return -1;
    }
    return count;
}

static bool write_pointer(struct values *values, uint64_t word, bool whole_parameter)
{
    if (word < 1ULL << 32 || word >= 1ULL << 48)
        return false;
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    CUdeviceptr base = 0;
    size_t size = 0;
    void *results[] = {&base, &size};
    if (!DRIVER(cuPointerGetAttributes, 2, wanted, results, word) && size && word - base < size) {
        values_pointer(values, word, size, word - base);
        return true;
    }
    /* An address that the driver does not know would differ in every run. No count is this large, but inside a struct
     * two 32-bit fields may be. */
    if (!whole_parameter || word < 1ULL << 45)
        return false;
    values_pointer(values, word, 0, 0);
    return true;
}

static uint64_t word_at(const char *bytes, size_t size)
{
    uint64_t word = 0;
    memcpy(&word, bytes, size);
    return word;
}

static void write_raw(struct values *values, const char *bytes, size_t size, uint8_t flags)
{
    values_word(values, (union value_head){.kind = VALUE_RAW, .flags = flags, .count = (uint32_t)size},
                word_at(bytes, size));
}

/* Up to 8 bytes of a struct. */
static void write_fields(struct values *values, const char *bytes, size_t size)
{
    if (size == 8 && write_pointer(values, word_at(bytes, size), false))
        return;
    write_raw(values, bytes, size < 4 ? size : 4, VALUE_LOW_HALF);
    if (size > 4)
        write_raw(values, bytes + 4, size - 4, VALUE_HIGH_HALF);
}

static bool may_hold_map(size_t size)
{
    return size >= TENSOR_MAP_SIZE && atomic_load_explicit(&tensor_maps_exist, memory_order_relaxed);
}

/* Past the bytes that are kept, only tensor maps are. */
static void write_struct(struct values *values, const struct part *part)
{
    uint64_t *list = values_list(values);
    bool skipped = false;
    for (size_t at = 0; at < part->size && !values->cut;) {
        size_t left = part->size - at;
        if (at % TENSOR_MAP_ALIGNMENT == 0 && may_hold_map(left) && tensor_maps_write(values, part->bytes + at)) {
            at += TENSOR_MAP_SIZE;
        } else if (at < MAX_STRUCT_BYTES) {
            write_fields(values, part->bytes + at, left < 8 ? left : 8);
            at += 8;
        } else {
            skipped = true;
            at += TENSOR_MAP_ALIGNMENT;
        }
    }
    values_list_end(values, list, skipped);
}

static void write_part(struct values *values, const struct part *part)
{
    if (part->size == TENSOR_MAP_SIZE && may_hold_map(part->size) && tensor_maps_write(values, part->bytes))
        return;
    if (part->size > 8)
        write_struct(values, part);
    else if (part->size < 8 || !write_pointer(values, word_at(part->bytes, part->size), true))
        write_raw(values, part->bytes, part->size, 0);
}

/* `shape` tells calls apart where they get no number. */
static enum operator_number intern(enum room room, const struct kernel *kernel, const struct part *parts, int count,
                                   uint32_t *shape)
{
    /* A value takes at least 3 words for every 2 that may vary, so all of those that fit here can. */
    uint64_t words[OPERATOR_MAX_VARIABLES * 3 / 2];
    struct values values = {words, words + sizeof words / sizeof *words, .cut = false};
    for (int i = 0; i < count; i++)
        write_part(&values, &parts[i]);
    struct format_operator call = {.signature = kernel->signature, .flags = OPERATOR_RAW};
    if (count < 0)
        call.flags |= OPERATOR_NAME_ONLY;
    else if (values.cut || count < kernel->parameter_count)
        call.flags |= OPERATOR_CUT;
    size_t used = (size_t)(values.at - words);
    enum operator_number op = operator_intern_in(room, &call, words, used);
    if (!op)
        op = operator_intern_in(ROOM_SPARE_OPERATORS, &call, words, used);
    if (!op)
        *shape = (uint32_t)hash_bytes(0, words, used * sizeof *words);
    return op;
}

/* Each word is mixed on its own, so that the multiplications overlap. Only a thread's cache is keyed by this. */
static inline uint64_t mix(uint64_t salt, const void *bytes, size_t size)
{
    uint64_t wide = 0;
    uint32_t narrow = 0;
    if (size == sizeof wide)
        memcpy(&wide, bytes, sizeof wide);
    else if (size == sizeof narrow)
        memcpy(&narrow, bytes, sizeof narrow);
    else if (may_hold_map(size))
        return hash_words_apart(~salt * 3, bytes, size) + word_at((const char *)bytes + size - size % 8, size % 8);
    else
        return hash_bytes(salt, bytes, size < MAX_STRUCT_BYTES ? size : MAX_STRUCT_BYTES);
    return hash_word(0, (wide | narrow) ^ salt);
}

/* The same bytes mean the same call until memory is freed, which spares asking the driver about each pointer. */
static uint64_t key_of(const struct kernel *kernel, void **parameters, void **extra)
{
    uint64_t salt = hash_word((uintptr_t)kernel, atomic_load_explicit(&address_epoch, memory_order_relaxed));
    uint64_t key = salt;
    if (parameters) {
        for (size_t i = 0, count = kernel->parameter_count; i < count && parameters[i]; i++)
            key += mix(salt += 0x9e3779b97f4a7c15ULL, parameters[i], kernel->parameters[i].size);
        return key;
    }
    size_t size = 0;
    const char *buffer = arguments_find_buffer(extra, &size);
    if (!buffer)
        return key;
    return hash_bytes(salt, buffer, size < MAX_BUFFER_BYTES ? size : MAX_BUFFER_BYTES);
}

static __attribute__((noinline)) void describe(struct raw_call *cached, enum room room, const struct kernel *kernel,
                                               void **parameters, void **extra)
{
    struct part parts[MAX_PARTS];
    cached->op = intern(room, kernel, parts, find_parts(kernel, parameters, extra, parts), &cached->shape);
}

void arguments_fill(struct format_site *site, bool in_graph, const struct kernel *kernel, void **parameters,
                    void **extra)
{
    if (!kernel->signature)
        return;
    struct thread *thread = queue_thread();
    if (!thread)
        return;
    uint64_t key = key_of(kernel, parameters, extra);
    struct raw_call *cached = &thread->raw_cache[key % QUEUE_RAW_CACHE];
    if (cached->key != key) {
        cached->key = key;
        describe(cached, operator_room(in_graph), kernel, parameters, extra);
    }
    if (!cached->op && !in_graph && votes_cast((uintptr_t)kernel, cached->shape)) {
        describe(cached, ROOM_HOT_OPERATORS, kernel, parameters, extra);
        operator_info(cached->op)->hot = cached->op != NO_OPERATOR;
        /* The caches may hold the same call, at other addresses, as one without a number. */
        arguments_forget_addresses();
    }
    site->op = cached->op;
    site->flags |= site->op ? SITE_STARTS_CALL : SITE_FOLDED;
}
