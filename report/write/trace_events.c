#include "report/write/trace_events.h"

#include "report/base/amounts.h"
#include "report/read/describe.h"
#include "report/write/export_support.h"
#include "report/write/trace_args.h"
#include "report/write/trace_writer.h"

#define STEPS_TID 99999999 /* above the ids of Linux's threads */
#define SHARED_HOST_PID 90000000
#define SHARED_PIDS_PER_PROCESS 1000

static uint64_t device_pid(const struct trace_writer *writer, const struct profile_device *device)
{
    if (!writer->file->shared)
        return device ? device->ordinal : 0;
    return (writer->process->index + 1) * SHARED_PIDS_PER_PROCESS + (device ? device->ordinal : 0);
}

static void name_copy(char *name, size_t room, const struct profile_site *site)
{
    const char *host = site->flags & SITE_PINNED ? "Pinned" : "Host";
    if (site->flags & SITE_PAGEABLE)
        host = "Pageable";
    if (site->copy == COPY_MEMSET)
        snprintf(name, room, "Memset (Device)");
    else if (site->copy >= COPY_MIGRATION_HTOD)
        snprintf(name, room, "Memcpy %s", profile_copy_name(site->copy));
    else
        snprintf(name, room, "Memcpy %s (%s -> %s)", profile_copy_name(site->copy),
                 site->copy == COPY_HTOD || site->copy == COPY_HTOH ? host : "Device",
                 site->copy == COPY_DTOH || site->copy == COPY_HTOH ? host : "Device");
}

static void write_work(struct trace_writer *writer, size_t place)
{
    const struct profile_execution *entry = &writer->process->timeline.items[place];
    const struct profile_site *site = entry->site;
    uint64_t pid = device_pid(writer, site->device), correlation = writer->correlations[place];
    uint64_t tid = trace_take_lane(writer, pid, entry->stream, 0, entry);
    if (site->kind == SITE_COPY) {
        char name[64];
        name_copy(name, sizeof name, site);
        trace_begin_slice(writer, site->copy == COPY_MEMSET ? "gpu_memset" : "gpu_memcpy", name, pid, tid, entry->start,
                          entry->end);
        json_uint(writer->json, "bytes", entry->bytes);
        if (entry->end > entry->start)
            json_double(writer->json, "memory bandwidth (GB/s)", units_ratio(entry->bytes, entry->end - entry->start));
    } else {
        trace_begin_slice(writer, "kernel", describe_site(site), pid, tid, entry->start, entry->end);
    }
    if (writer->operator_ids[place])
        json_uint(writer->json, "External id", writer->operator_ids[place]);
    json_uint(writer->json, "device", writer->file->shared && site->device ? site->device->index : pid);
    json_uint(writer->json, "stream", entry->stream);
    if (correlation)
        json_uint(writer->json, "correlation", correlation);
    else
        json_uint(writer->json, "correlation", ++writer->file->last_id);
    trace_args_of_work(writer->json, site);
    trace_end_slice(writer);
    if (correlation)
        trace_write_flow(writer, "f", correlation, pid, tid, entry->start);
}

static void write_process_names(struct trace_writer *writer)
{
    const struct profile_process *process = writer->process;
    struct buffer who = {0};
    describe_process(&who, writer->file->profile, process);
    trace_write_name(writer, "process_name", writer->host_pid, 0,
                     memory_format("%s: %s", buffer_text(&who), process->title ? process->title : "host"));
    for (size_t i = 0; i < process->devices.count; i++) {
        const struct profile_device *device = process->devices.items[i]->device;
        if (process->devices.items[i]->used)
            trace_write_name(
                writer, "process_name", device_pid(writer, device), 0,
                memory_format("%s: GPU %u %s", buffer_text(&who), device->ordinal, device->name ? device->name : ""));
    }
    buffer_free(&who);

    struct export_coverage coverage = export_coverage(writer->file->profile, process);
    if (*coverage.note) {
        trace_begin_event(writer, "i", NULL, coverage.note, writer->host_pid, 0, writer->file->base);
        json_string(writer->json, "s", "g");
        json_end(writer->json);
    }
}

static void write_steps(struct trace_writer *writer)
{
    const struct profile_steps *steps = &writer->process->steps;
    if (!steps->timeline.count)
        return;
    const char *title = steps->source == STEP_SOURCE_INFERRED ? "steps (inferred)" : "steps";
    trace_write_name(writer, "thread_name", writer->host_pid, STEPS_TID, memory_string(title));
    for (const struct profile_step *step = steps->timeline.items; step < VECTOR_END(steps->timeline); step++) {
        uint64_t start = amounts_most(step->start, writer->file->base);
        if (step->end < start)
            continue;
        trace_begin_slice(writer, "step", phase_name(step->phase), writer->host_pid, STEPS_TID, start, step->end);
        json_uint(writer->json, "number", step->number);
        json_uint_or_null(writer->json, "tokens", step->tokens, step->tokens);
        json_uint_or_null(writer->json, "requests", step->requests, step->requests);
        json_uint_or_null(writer->json, "gpu_ns", step->gpu_ns, step->gpu_ns || !writer->process->has_unsampled);
        trace_end_slice(writer);
    }
}

void trace_events_write(struct trace_file *file, const struct profile_process *process)
{
    /* A device's pid is its number, and in a container the program's own pid may be as small. */
    bool own_pid = !file->shared && process->pid > FORMAT_NO_DEVICE;
    struct trace_writer writer = {.file = file,
                                  .json = &file->json,
                                  .process = process,
                                  .host_pid = own_pid ? (uint64_t)process->pid : SHARED_HOST_PID + process->index,
                                  .correlations = memory_zeroed(process->timeline.count, sizeof(uint64_t)),
                                  .operator_ids = memory_zeroed(process->timeline.count, sizeof(uint64_t))};
    write_process_names(&writer);
    write_steps(&writer);
    trace_host_write(&writer);
    for (size_t i = 0; i < process->timeline.count; i++)
        if (profile_on_gpu(process->timeline.items[i].site))
            write_work(&writer, i);

    trace_free_tracks(&writer);
    free(writer.correlations);
    free(writer.operator_ids);
}
