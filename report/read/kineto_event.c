#include "report/read/kineto_event.h"

#include <strings.h>

struct key {
    const char *text;
    size_t size;
    int field;
};

#define KEY(text, field) {text, sizeof(text) - 1, field},

static const struct key event_keys[] = {
    /* clang-format off */
    KEY("ph", FIELD_PHASE) KEY("cat", FIELD_CATEGORY) KEY("name", FIELD_NAME) KEY("pid", FIELD_PID)
    KEY("tid", FIELD_TID) KEY("ts", FIELD_START) KEY("dur", FIELD_DURATION) KEY("args", FIELD_ARGS)
    /* clang-format on */
};

/* The details come first, in their order, so that a detail's constant finds its key. */
static const struct key argument_keys[] = {
/* clang-format off */
#define X(constant, key, note) KEY(key, DETAIL_##constant)
    IMPORTED_DETAILS(X)
#undef X
    KEY("Input dims", DETAIL_DIMS) KEY("correlation", FIELD_CORRELATION) KEY("device", FIELD_DEVICE)
    KEY("stream", FIELD_STREAM) KEY("grid", FIELD_GRID) KEY("block", FIELD_BLOCK) KEY("bytes", FIELD_BYTES)
    KEY("registers per thread", FIELD_REGISTERS) KEY("shared memory", FIELD_SHARED) KEY("graph id", FIELD_GRAPH)
    KEY("name", FIELD_GIVEN_NAME)
    /* clang-format on */
};

/* Unrolled over a constant table, this becomes a few comparisons of whole words. It runs for every key in the file. */
static inline __attribute__((always_inline)) int find_field(const struct key *keys, size_t count, struct pull_text key)
{
#pragma GCC unroll 32
    for (size_t i = 0; i < count; i++)
        if (keys[i].size == key.size && !memcmp(keys[i].text, key.at, keys[i].size))
            return keys[i].field;
    return -1;
}

static inline void take_value(struct pull *json, struct kineto_event *event, int field)
{
    struct pull_text value = pull_skip(json);
    if (field >= 0) {
        event->fields[field] = value;
        event->present |= (uint64_t)1 << field;
    }
}

void kineto_event_parse(struct pull *json, struct kineto_event *event)
{
    struct pull_text key;
    event->present = 0;
    PULL_EACH_MEMBER(json, &key) {
        int field = find_field(event_keys, COUNT_OF(event_keys), key);
        if (field != FIELD_ARGS) {
            take_value(json, event, field);
            continue;
        }
        PULL_EACH_MEMBER(json, &key)
            take_value(json, event, find_field(argument_keys, COUNT_OF(argument_keys), key));
    }
}

static bool has(const struct kineto_event *event, int field)
{
    return event->present >> field & 1;
}

/* Still escaped; empty if it is absent. */
static struct pull_text text_of(const struct kineto_event *event, int field)
{
    struct pull_text text;
    return has(event, field) && pull_scalar_of(event->fields[field], &text) ? text : (struct pull_text){.at = ""};
}

/* Valid until the next use of the scratch buffer. */
static struct pull_text plain_text_of(struct kineto_events *events, const struct kineto_event *event, int field)
{
    struct pull_text text = text_of(event, field);
    if (!text.escaped)
        return text;
    buffer_cut(&events->scratch, 0);
    buffer_add_bytes(&events->scratch, text.at, text.size);
    return (struct pull_text){events->scratch.data, pull_unescape(text, events->scratch.data), false};
}

static const char *string_of(struct kineto_events *events, const struct kineto_event *event, int field)
{
    struct pull_text text = plain_text_of(events, event, field);
    return imported_string(events->imported, text.at, text.size);
}

static int64_t integer_of(const struct kineto_event *event, int field, int64_t otherwise)
{
    int64_t value;
    return pull_parse_decimal(text_of(event, field), 0, &value) ? value : otherwise;
}

/* A pid or a tid: 7, "7", "stream 7", or any other name. */
static uint32_t identifier_of(const struct kineto_event *event, int field)
{
    struct pull_text text = text_of(event, field);
    const char *space = memrchr(text.at, ' ', text.size);
    if (space)
        text = (struct pull_text){space + 1, text.size - (size_t)(space + 1 - text.at), false};
    int64_t number;
    if (pull_parse_decimal(text, 0, &number))
        return (uint32_t)(number ^ number >> 32);
    return (uint32_t)hash_bytes(0, text.at, text.size);
}

static bool time_of(const struct kineto_event *event, int64_t *start, int64_t *duration)
{
    /* Microseconds, whatever displayTimeUnit says. A double would lose the nanoseconds of an epoch time. */
    return pull_parse_decimal(text_of(event, FIELD_START), 3, start) &&
           pull_parse_decimal(text_of(event, FIELD_DURATION), 3, duration) && *start > -IMPORTED_MAX_INSTANT &&
           *start < IMPORTED_MAX_INSTANT && *duration >= 0 && *duration < IMPORTED_MAX_DURATION;
}

static bool starts_with(const char *text, const char *prefix)
{
    return !strncmp(text, prefix, strlen(prefix));
}

static void geometry_of(const struct kineto_event *event, int field, uint32_t sizes[3])
{
    if (!has(event, field))
        return;
    struct pull json = pull_over(event->fields[field].at, event->fields[field].size);
    size_t count = 0;
    PULL_EACH_ITEM(&json) {
        int64_t size;
        if (pull_integer(&json, &size) && count < 3)
            sizes[count++] = (uint32_t)size;
    }
}

/* "Memcpy HtoD (Pageable -> Device)". A is an array, which lies on the device. */
static void describe_copy(const char *name, struct imported_shape *shape)
{
    static const struct {
        const char *word;
        enum format_copy copy;
    } directions[] = {{"HtoD", COPY_HTOD}, {"HtoA", COPY_HTOD}, {"DtoH", COPY_DTOH}, {"AtoH", COPY_DTOH},
                      {"DtoD", COPY_DTOD}, {"DtoA", COPY_DTOD}, {"AtoD", COPY_DTOD}, {"AtoA", COPY_DTOD},
                      {"PtoP", COPY_PTOP}, {"HtoH", COPY_HTOH}};
    for (size_t i = 0; i < COUNT_OF(directions); i++)
        if (strstr(name, directions[i].word))
            shape->copy = directions[i].copy;
    shape->flags = strstr(name, "Pinned") ? SITE_PINNED : 0;
    if (strstr(name, "Pageable"))
        shape->flags = SITE_PAGEABLE;
}

enum category { OTHER, SPAN, COUNTERS, OPERATOR, RANGE, FRAME, CALL, KERNEL, COPY, MEMSET };

static struct kineto_part *choose_part(struct kineto_events *events, const struct kineto_event *event, bool on_gpu)
{
    struct kineto_part *part = kineto_parts_find(&events->parts, plain_text_of(events, event, FIELD_PID), on_gpu);
    events->imported = &part->imported;
    return part;
}

static const struct profile_kernel *kernel_of(struct kineto_events *events, const struct kineto_event *event)
{
    struct pull_text name = plain_text_of(events, event, FIELD_NAME);
    uint64_t hash = hash_bytes(UINT32_MAX, name.at, name.size);
    const struct profile_kernel *kernel = map_get(&events->imported->interned, hash);
    if (!kernel) {
        struct profile *profile = events->imported->profile;
        kernel = profile_add_kernel(profile, profile_string_bytes(profile, name.at, name.size), NULL);
        map_put(&events->imported->interned, hash, kernel);
    }
    return kernel;
}

static void add_work(struct kineto_events *events, const struct kineto_event *event, enum category category)
{
    const struct kineto_part *gpu = choose_part(events, event, true);
    int64_t device = integer_of(event, FIELD_DEVICE, -1);
    if (device < 0)
        device = gpu->pid < 0 ? 0 : gpu->pid;
    if (device < 0 || device >= IMPORTED_MAX_DEVICES) {
        events->unusable++;
        return;
    }
    struct imported_shape shape = {.kind = category == KERNEL ? SITE_KERNEL : SITE_COPY,
                                   .device = (uint32_t)device,
                                   .graph = (uint32_t)integer_of(event, FIELD_GRAPH, 0),
                                   .registers = (uint32_t)integer_of(event, FIELD_REGISTERS, FORMAT_UNKNOWN),
                                   .static_shared = FORMAT_UNKNOWN};
    struct imported_work work = {.stream = identifier_of(event, has(event, FIELD_STREAM) ? FIELD_STREAM : FIELD_TID),
                                 .correlation = (uint32_t)integer_of(event, FIELD_CORRELATION, 0)};
    if (category == KERNEL) {
        shape.kernel = kernel_of(events, event);
        geometry_of(event, FIELD_GRID, shape.grid);
        geometry_of(event, FIELD_BLOCK, shape.block);
        /* The trace has only the sum of static and dynamic shared memory. */
        shape.dynamic_shared = (uint32_t)integer_of(event, FIELD_SHARED, 0);
    } else {
        int64_t bytes = integer_of(event, FIELD_BYTES, 0);
        work.bytes = bytes > 0 ? (uint64_t)bytes : 0;
        if (category == COPY)
            describe_copy(string_of(events, event, FIELD_NAME), &shape);
        else
            shape.copy = COPY_MEMSET;
    }
    /* CUPTI gives zeros for work that it could not time. */
    if (!time_of(event, &work.start, &work.duration) || (!work.start && !work.duration)) {
        work.start = 0;
        work.duration = -1;
    }
    imported_add_work(events->imported, work, &shape);
    events->work++;
}

static const char *detail_of(struct kineto_events *events, const struct kineto_event *event)
{
    uint64_t hash = 0, present = event->present & (((uint64_t)1 << DETAIL_COUNT) - 1);
    if (!present)
        return NULL;
    for (uint64_t left = present; left; left &= left - 1) {
        struct pull_text value = event->fields[__builtin_ctzll(left)];
        hash = hash_bytes(hash_word(hash, left), value.at, value.size);
    }
    const char *known = map_get(&events->imported->interned, hash);
    if (known)
        return known;
    struct buffer *text = &events->scratch;
    buffer_cut(text, 0);
    for (uint64_t left = present; left; left &= left - 1) {
        int field = __builtin_ctzll(left);
        buffer_format(text, "%c\"%s\":", text->length ? ',' : '{', argument_keys[field].text);
        buffer_add_bytes(text, event->fields[field].at, event->fields[field].size);
    }
    buffer_add_char(text, '}');
    return imported_intern(events->imported, hash, text->data, text->length);
}

/* Before 2023 these annotations had the operators' category. */
static bool is_old_annotation(const char *name)
{
    return starts_with(name, "ProfilerStep#") || starts_with(name, "Optimizer.") ||
           starts_with(name, "enumerate(DataLoader)#");
}

static void add_host_event(struct kineto_events *events, const struct kineto_event *event, enum category category)
{
    /* Built-in functions and modules are no frames, and the names of the first hold addresses. */
    struct pull_text spelt = text_of(event, FIELD_NAME);
    if (category == FRAME && !memmem(spelt.at, spelt.size, "): ", 3))
        return;
    int64_t start, duration;
    if (!time_of(event, &start, &duration)) {
        events->unusable += category == CALL;
        return;
    }
    struct imported_span span = {.start = start, .end = start + duration, .thread = identifier_of(event, FIELD_TID)};
    choose_part(events, event, false);
    struct imported_label label = {.name = string_of(events, event, FIELD_NAME)};
    if (category == CALL) {
        imported_add_call(events->imported, span, label.name, (uint32_t)integer_of(event, FIELD_CORRELATION, 0));
    } else if (category == OPERATOR && !is_old_annotation(label.name)) {
        label.detail = detail_of(events, event);
        imported_add_scope(events->imported, SCOPE_OPERATOR, span, label);
    } else {
        imported_add_scope(events->imported, category == FRAME ? SCOPE_FRAME : SCOPE_RANGE, span, label);
    }
    /* This annotation is also an operator, since in older traces nothing else has a collective's sizes. */
    if (category == RANGE && starts_with(label.name, IMPORTED_NCCL_PREFIX)) {
        label.detail = detail_of(events, event);
        imported_add_scope(events->imported, SCOPE_OPERATOR, span, label);
    }
}

static void add_metadata(struct kineto_events *events, const struct kineto_event *event)
{
    if (!PULL_IS(text_of(event, FIELD_NAME), "thread_name"))
        return;
    choose_part(events, event, false);
    imported_name_thread(events->imported, identifier_of(event, FIELD_TID), string_of(events, event, FIELD_GIVEN_NAME));
}

static enum category category_of(struct pull_text name)
{
    static const struct key categories[] = {
        /* clang-format off */
        KEY("python_function", FRAME) KEY("cpu_op", OPERATOR) KEY("cuda_runtime", CALL) KEY("cuda_driver", CALL)
        KEY("kernel", KERNEL) KEY("gpu_memcpy", COPY) KEY("gpu_memset", MEMSET) KEY("user_annotation", RANGE)
        KEY("operator", OPERATOR) KEY("runtime", CALL) KEY("memcpy", COPY) KEY("memset", MEMSET)
        KEY("trace", SPAN) KEY("cuda_profiler_range", COUNTERS)
        /* clang-format on */
    };
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        if (categories[i].size == name.size && !strncasecmp(categories[i].text, name.at, name.size))
            return categories[i].field;
    return OTHER;
}

bool kineto_event_add(struct kineto_events *events, const struct kineto_event *event)
{
    struct pull_text phase = plain_text_of(events, event, FIELD_PHASE), name = text_of(event, FIELD_NAME);
    if (name.size > (size_t)KINETO_MAX_NAME_MIB << 20)
        return false;
    if (PULL_IS(phase, "M")) {
        add_metadata(events, event);
        return true;
    }
    if (!PULL_IS(phase, "X"))
        return true;
    enum category category = category_of(plain_text_of(events, event, FIELD_CATEGORY));
    events->any_known |= category != OTHER;
    events->any_other |= category == OTHER;
    events->any_counters |= category == COUNTERS;
    if (category >= KERNEL)
        add_work(events, event, category);
    else if (category >= OPERATOR)
        add_host_event(events, event, category);
    return true;
}
