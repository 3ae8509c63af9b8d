/* The events of a Chrome trace, and the tracks that they go on, while one process is written. One thread. */
#ifndef KHOOK_REPORT_WRITE_TRACE_WRITER_H
#define KHOOK_REPORT_WRITE_TRACE_WRITER_H

#include "report/write/trace_events.h"

struct trace_writer {
    struct trace_file *file;
    struct json *json;
    const struct profile_process *process;
    uint64_t host_pid, extra_lanes;
    struct map tracks;
    uint64_t *correlations, *operator_ids; /* of GPU work, by its place in the timeline; 0 for none */
    size_t profiler_steps;                 /* that have been given a number */
};

/* Leaves the event open. */
void trace_begin_event(struct trace_writer *writer, const char *phase, const char *category, const char *name,
                       uint64_t pid, uint64_t tid, uint64_t time);
/* Leaves the event's "args" open until trace_end_slice(). */
void trace_begin_slice(struct trace_writer *writer, const char *category, const char *name, uint64_t pid, uint64_t tid,
                       uint64_t start, uint64_t end);
void trace_end_slice(struct trace_writer *writer);
void trace_write_flow(struct trace_writer *writer, const char *phase, uint64_t id, uint64_t pid, uint64_t tid,
                      uint64_t time);
/* `what` is "process_name" or "thread_name". Frees `name`. */
void trace_write_name(struct trace_writer *writer, const char *what, uint64_t pid, uint64_t tid, char *name);

/* Viewers drop an event that overlaps another on its track without lying inside it, so a stream or a thread has as many
 * lanes as it needs. These give the tid for an entry; entries come in order of their start. `first` is the lowest lane
 * to try. On a host thread's first lane, entries nest. */
uint64_t trace_take_lane(struct trace_writer *writer, uint64_t pid, uint32_t number, size_t first,
                         const struct profile_execution *entry);
uint64_t trace_take_host_lane(struct trace_writer *writer, const struct profile_execution *entry);
void trace_free_tracks(struct trace_writer *writer);

/* Ranges, calls, operators and launches. Fills the writer's correlations and operator_ids. */
void trace_host_write(struct trace_writer *writer);

#endif
