/* A Chrome trace in the dialect of PyTorch's profiler, which Perfetto and the tools built on PyTorch's traces read. */
#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "common/version.h"
#include "report/base/files.h"
#include "report/write/export_support.h"
#include "report/write/exports.h"
#include "report/write/trace_events.h"

static uint64_t earliest_time(const struct profile *profile)
{
    uint64_t earliest = UINT64_MAX;
    for (size_t p = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (size_t i = 0; i < process->timeline.count; i++) {
            const struct profile_execution *entry = &process->timeline.items[i];
            uint64_t time = entry->host && entry->host < entry->start ? entry->host : entry->start;
            earliest = time < earliest ? time : earliest;
        }
    }
    /* A whole millisecond, and no event at 0, which some readers take for no time. */
    return earliest == UINT64_MAX || !earliest ? 0 : (earliest - 1) / 1000000 * 1000000;
}

static void write_device(struct json *json, uint64_t id, const struct profile_device *device)
{
    json_object(json, NULL);
    json_uint(json, "id", id);
    json_string(json, "name", device->name);
    json_uint_or_null(json, "totalGlobalMem", device->memory_bytes, device->memory_bytes);
    json_uint_or_null(json, "computeMajor", device->major, device->major);
    json_uint_or_null(json, "computeMinor", device->minor, device->major);
    json_uint_or_null(json, "numSms", device->multiprocessors, device->multiprocessors);
    json_end(json);
}

static void write_header(struct trace_file *file, const struct profile_process *only, int64_t rank)
{
    const struct profile *profile = file->profile;
    struct json *json = &file->json;
    json_uint(json, "schemaVersion", 1);
    json_array(json, "deviceProperties");
    for (size_t i = 0; only && i < only->devices.count; i++)
        write_device(json, only->devices.items[i]->device->ordinal, only->devices.items[i]->device);
    for (size_t i = 0; !only && i < profile->devices.count; i++)
        write_device(json, i, profile->devices.items[i]);
    json_end(json);
    /* Holistic Trace Analysis looks for exactly this spelling. */
    char distributed[48];
    snprintf(distributed, sizeof distributed, "{\"rank\": %" PRId64 "}", rank);
    json_raw(json, "distributedInfo", distributed);
    if (only && only->host)
        json_string(json, "host_name", only->host);
    json_string(json, "displayTimeUnit", "ns");
    json_uint(json, "baseTimeNanoseconds", file->base);

    struct export_coverage coverage = export_coverage(profile, only);
    json_object(json, "khook");
    json_string(json, "version", KHOOK_VERSION);
    json_bool(json, "partial", *coverage.note);
    json_uint(json, "executions", coverage.executions);
    json_uint(json, "on_timeline", coverage.on_timeline);
    json_strings(json, "warnings", profile->warnings.items, profile->warnings.count);
    json_end(json);
}

/* `only` is NULL for all processes. */
static void write_file(struct trace_file file, const struct profile_process *only, int64_t rank)
{
    file.json.indented = 2;
    file.shared = !only;
    json_object(&file.json, NULL);
    write_header(&file, only, rank);
    json_array(&file.json, "traceEvents");
    for (size_t i = 0; i < file.profile->processes.count; i++) {
        const struct profile_process *process = file.profile->processes.items[i];
        if (only ? process == only : process->timeline.count > 0)
            trace_events_write(&file, process);
    }
    json_end(&file.json);
    json_end(&file.json);
}

static bool has_work(const struct profile_process *process)
{
    for (size_t i = 0; i < process->timeline.count; i++)
        if (profile_on_gpu(process->timeline.items[i].site))
            return true;
    return false;
}

bool export_trace(const struct profile *profile, FILE *out, struct error *error)
{
    (void)error;
    const struct profile_process *only = NULL;
    size_t working = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        if (has_work(profile->processes.items[i])) {
            only = working ? NULL : profile->processes.items[i];
            working++;
        }
    }
    struct trace_file file = {.json.out = out, .profile = profile, .base = earliest_time(profile)};
    write_file(file, only, only && only->rank > 0 ? only->rank : 0);
    return true;
}

/* Processes are in order of rank. */
static bool ranks_are_distinct(const struct profile *profile)
{
    int64_t last = -1;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        if (!has_work(process))
            continue;
        if (process->rank <= last)
            return false;
        last = process->rank;
    }
    return true;
}

bool export_trace_folder(const struct profile *profile, const char *folder, struct error *error)
{
    if (mkdir(folder, 0700) && errno != EEXIST)
        return error_set(error, "cannot create %s: %s", folder, strerror(errno));
    struct trace_file file = {.profile = profile, .base = earliest_time(profile)};
    bool own_ranks = ranks_are_distinct(profile), written = true;
    int64_t position = 0;
    for (size_t i = 0; written && i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        if (!has_work(process))
            continue;
        int64_t rank = own_ranks ? process->rank : position;
        position++;
        char *path = memory_format("%s/rank-%" PRId64 ".json", folder, rank);
        struct new_file created;
        written = files_create(&created, path, error);
        if (written) {
            file.json.out = created.out;
            write_file(file, process, rank);
            written = files_commit(&created, error);
        }
        free(path);
    }
    return written;
}
