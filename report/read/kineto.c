#include "report/read/kineto.h"

#include <inttypes.h>

#include "report/base/files.h"
#include "report/base/units.h"
#include "report/read/imported_identity.h"
#include "report/read/kineto_event.h"
#include "report/read/pull_stream.h"

struct reader {
    struct profile *profile;
    const char *path;
    struct pull_stream stream;
    struct kineto_events events;
    struct profile_device *devices; /* IMPORTED_MAX_DEVICES of them, as the trace describes them */
    const char *host;
    int64_t rank, base;
    VECTOR(struct profile_note) facts;
    bool has_events, name_too_long;
    uint64_t damaged;       /* places where the events were not valid JSON */
    char first_damage[128]; /* in words */
};

/* A string of the profile; NULL if the value is empty or no scalar. */
static const char *take_string(struct profile *profile, struct pull *json)
{
    struct pull_text text;
    if (!pull_scalar(json, &text) || !text.size)
        return NULL;
    char *plain = memory_zeroed(1, text.size + 1);
    const char *string = profile_string_bytes(profile, plain, pull_unescape(text, plain));
    free(plain);
    return string;
}

static int64_t take_count(struct pull *json, int64_t otherwise)
{
    int64_t number;
    return pull_integer(json, &number) && number >= 0 ? number : otherwise;
}

static void take_fact(struct reader *reader, const char *name, struct pull *json)
{
    const char *value = take_string(reader->profile, json);
    if (value)
        VECTOR_PUSH(reader->facts, (struct profile_note){name, value});
}

static void read_devices(struct reader *reader, struct pull *json)
{
    int64_t position = 0;
    PULL_EACH_ITEM(json) {
        struct profile_device device = {0};
        int64_t ordinal = position++;
        struct pull_text key;
        PULL_EACH_MEMBER(json, &key) {
            if (PULL_IS(key, "id"))
                ordinal = take_count(json, ordinal);
            else if (PULL_IS(key, "name"))
                device.name = take_string(reader->profile, json);
            else if (PULL_IS(key, "totalGlobalMem"))
                device.memory_bytes = (uint64_t)take_count(json, 0);
            else if (PULL_IS(key, "computeMajor"))
                device.major = (uint32_t)take_count(json, 0);
            else if (PULL_IS(key, "computeMinor"))
                device.minor = (uint32_t)take_count(json, 0);
            else if (PULL_IS(key, "numSms"))
                device.multiprocessors = (uint32_t)take_count(json, 0);
            else
                pull_skip(json);
        }
        if (ordinal < IMPORTED_MAX_DEVICES)
            reader->devices[ordinal] = device;
    }
}

static void read_distributed(struct reader *reader, struct pull *json)
{
    struct pull_text key;
    PULL_EACH_MEMBER(json, &key) {
        if (PULL_IS(key, "rank"))
            reader->rank = take_count(json, -1);
        else if (PULL_IS(key, "world_size"))
            take_fact(reader, "world_size", json);
        else
            pull_skip(json);
    }
}

static void read_member(struct reader *reader, struct pull_text key, struct pull_text value)
{
    struct pull json = pull_over(value.at, value.size);
    if (PULL_IS(key, "deviceProperties")) {
        read_devices(reader, &json);
    } else if (PULL_IS(key, "distributedInfo")) {
        read_distributed(reader, &json);
    } else if (PULL_IS(key, "baseTimeNanoseconds")) {
        int64_t base = take_count(&json, 0);
        reader->base = base < 2 * IMPORTED_MAX_INSTANT ? base : 0;
    } else if (PULL_IS(key, "host_name")) {
        reader->host = take_string(reader->profile, &json);
    } else if (PULL_IS(key, "cuda_driver_version")) {
        take_fact(reader, "driver_version", &json);
    } else if (PULL_IS(key, "cupti_version")) {
        take_fact(reader, "cupti_version", &json);
    }
}

/* From just after the opening bracket. PyTorch has at times written names and values without escaping them, so an
 * event that is not valid costs only itself. */
static void read_events(struct reader *reader)
{
    struct pull_stream *stream = &reader->stream;
    struct kineto_event event;
    reader->has_events = true;
    for (bool more = true; more;) {
        do {
            more = pull_next_item(&stream->json);
            if (more)
                kineto_event_parse(&stream->json, &event);
        } while (pull_stream_again(stream));

        if (stream->json.status == PULL_INVALID) {
            if (!reader->damaged++)
                pull_stream_explain(stream, reader->first_damage, sizeof reader->first_damage);
            more = pull_stream_resume(stream);
        } else if (stream->json.status != PULL_OK) {
            more = false;
        } else if (more && !kineto_event_add(&reader->events, &event)) {
            reader->name_too_long = true;
            stream->json.status = PULL_TOO_LONG;
            more = false;
        }
    }
}

static void read_object(struct reader *reader)
{
    struct pull_stream *stream = &reader->stream;
    struct pull *json = &stream->json;
    for (;;) {
        struct pull_text key, value = {0};
        char name[32]; /* the key does not outlive the keys inside its value */
        bool more, events = false;
        do {
            more = pull_next_key(json, &key);
            if (!more)
                continue;
            key.size = key.size < sizeof name ? key.size : sizeof name;
            key.at = memcpy(name, key.at, key.size);
            events = PULL_IS(key, "traceEvents") && pull_peek(json) == PULL_ARRAY;
            if (events)
                pull_enter(json, PULL_ARRAY);
            else
                value = pull_skip(json);
        } while (pull_stream_again(stream));
        if (!more || json->status != PULL_OK)
            return;
        if (events)
            read_events(reader);
        else
            read_member(reader, key, value);
    }
}

/* Returns the type of the document. */
static enum pull_type read_document(struct reader *reader)
{
    struct pull_stream *stream = &reader->stream;
    enum pull_type type;
    do {
        type = pull_peek(&stream->json);
        if (type == PULL_ARRAY || type == PULL_OBJECT)
            pull_enter(&stream->json, type);
    } while (pull_stream_again(stream));
    if (type == PULL_ARRAY)
        read_events(reader);
    else if (type == PULL_OBJECT)
        read_object(reader);
    return type;
}

/* Reading on to the end also makes zlib check the file's checksum. */
static bool has_more_text(struct pull_stream *stream)
{
    enum pull_type type;
    do
        type = pull_peek(&stream->json);
    while (pull_stream_again(stream));
    return type != PULL_NOTHING;
}

static bool explain_lack_of_work(const struct reader *reader, struct error *error)
{
    const struct kineto_events *events = &reader->events;
    const char *path = reader->path;
    if (!reader->has_events)
        return error_set(error, "%s is not a PyTorch trace: it is JSON without \"traceEvents\"", path);
    if (events->any_counters)
        return error_set(error,
                         "%s has its kernels as cuda_profiler_range events, which hold counters and no true times: "
                         "record it without profiler_metrics",
                         path);
    if (events->any_other && !events->any_known)
        return error_set(error, "%s is not a PyTorch trace: its events have none of torch.profiler's categories", path);
    return error_set(error, "%s has no GPU events: record it with ProfilerActivity.CUDA among the activities", path);
}

static bool check_outcome(struct reader *reader, enum pull_type type, struct error *error)
{
    struct pull_stream *stream = &reader->stream;
    const char *path = reader->path;
    enum pull_status status = stream->json.status;
    char fault[160];
    pull_stream_explain(stream, fault, sizeof fault);
    if (type == PULL_NOTHING && status == PULL_CUT && !infile_fault(stream->input))
        return error_set(error, "%s is empty", path);
    if (type != PULL_NOTHING && type != PULL_OBJECT && type != PULL_ARRAY)
        return error_set(error, "%s is not a khook recording, a PyTorch profiler trace or an nsys SQLite export", path);
    if (reader->name_too_long)
        return error_set(error, "%s has a name longer than the limit of %d MiB", path, KINETO_MAX_NAME_MIB);
    if (status == PULL_TOO_LONG && !reader->has_events)
        return error_set(error, "%s is not a PyTorch trace: it %s, and no \"traceEvents\" before that", path, fault);
    if (status == PULL_TOO_DEEP || status == PULL_TOO_LONG)
        return error_set(error, "%s %s", path, fault);
    if (!reader->events.work) {
        if (status != PULL_OK || reader->damaged)
            return error_set(error, "%s %s, and has no whole GPU events", path,
                             reader->damaged ? reader->first_damage : fault);
        return explain_lack_of_work(reader, error);
    }

    struct profile *profile = reader->profile;
    const char *name = files_base_name(path);
    if (reader->damaged)
        profile_warn(profile, "%s %s; the events at %s such place%s are left out", name, reader->first_damage,
                     units_count(reader->damaged).text, units_plural(reader->damaged));
    if (status == PULL_CUT || (status == PULL_INVALID && !reader->damaged))
        profile_warn(profile, "%s %s; only its whole events are counted", name, fault);
    else if (status == PULL_OK && has_more_text(stream))
        profile_warn(profile, "%s has more text after the trace, which was not read", name);
    else if (status == PULL_OK && infile_fault(stream->input))
        profile_warn(profile, "%s: %s, so its figures may be wrong", name, infile_fault(stream->input));
    if (reader->events.unusable)
        profile_warn(profile, "%s: events left out because they have no usable time or device: %s", name,
                     units_count(reader->events.unusable).text);
    return true;
}

/* ROCm numbers a GPU in its events otherwise than in the list, so where all are alike, any entry will do. */
static struct profile_device describe_device(const struct reader *reader, uint32_t ordinal)
{
    struct profile_device device = reader->devices[ordinal];
    for (size_t i = 0; i < IMPORTED_MAX_DEVICES && !reader->devices[ordinal].name; i++) {
        const struct profile_device *other = &reader->devices[i];
        if (other->name && device.name && other->name != device.name) {
            device = reader->devices[ordinal];
            break;
        }
        if (other->name)
            device = *other;
    }
    device.ordinal = ordinal;
    return device;
}

static void add_process(struct reader *reader, struct kineto_part *part, bool merged)
{
    struct profile *profile = reader->profile;
    struct imported *imported = &part->imported;
    /* The heading of a merged file is that of one of its traces. */
    struct imported_identity identity = {.origin = ORIGIN_PYTORCH,
                                         .path = profile_string(profile, reader->path),
                                         .host = merged ? NULL : reader->host,
                                         .title = profile_string(profile, files_base_name(reader->path)),
                                         .pid = part->pid,
                                         .rank = merged ? part->rank : reader->rank,
                                         .merged = merged};
    imported->base = reader->base;
    if (!imported_identify(imported, &identity))
        return;
    struct profile_process *process = imported->process;
    for (size_t i = 0; i < reader->facts.count; i++)
        profile_set_fact(profile, process, reader->facts.items[i].name, reader->facts.items[i].value);

    /* A trace has no UUIDs, and launchers often show each rank its own GPU as device 0. So a rank's devices are added
     * while its host is unknown, which keeps them apart from those of the other ranks. */
    process->host = identity.rank < 0 ? identity.host : NULL;
    for (uint32_t ordinal = 0; ordinal < IMPORTED_MAX_DEVICES; ordinal++) {
        if (!imported->device_used[ordinal])
            continue;
        struct profile_device device = describe_device(reader, ordinal);
        imported->devices[ordinal] = profile_add_device(profile, process, &device)->device;
        if (device.name && strstr(device.name, "AMD"))
            profile_warn(profile, "the GPU is AMD's: khook knows few of ROCm's kernel names, so check the buckets");
    }
    process->host = identity.host;
    imported_finish(imported);
}

static void add_processes(struct reader *reader)
{
    struct kineto_parts *parts = &reader->events.parts;
    size_t count = 0;
    kineto_parts_join(parts);
    for (size_t i = 0; i < parts->hosts.count; i++)
        count += parts->hosts.items[i]->imported.work.count > 0;
    for (size_t i = 0; i < parts->hosts.count; i++)
        if (parts->hosts.items[i]->imported.work.count)
            add_process(reader, parts->hosts.items[i], count > 1);
    if (parts->guessed)
        profile_warn(reader->profile,
                     "%s holds several processes, and does not show which used which GPU. They are paired in the "
                     "file's order, so kernels may have another process's operators; the traces that it was merged "
                     "from would tell",
                     files_base_name(reader->path));
}

bool kineto_read(struct profile *profile, const char *path, struct infile *input, size_t window, struct error *error)
{
    struct reader reader = {.profile = profile,
                            .path = path,
                            .events.parts.profile = profile,
                            .devices = memory_zeroed(IMPORTED_MAX_DEVICES, sizeof *reader.devices),
                            .rank = -1};
    pull_stream_open(&reader.stream, input, window);
    bool usable = check_outcome(&reader, read_document(&reader), error);
    pull_stream_close(&reader.stream);
    if (usable)
        add_processes(&reader);
    kineto_parts_free(&reader.events.parts);
    buffer_free(&reader.events.scratch);
    free(reader.devices);
    free(reader.facts.items);
    return usable;
}
