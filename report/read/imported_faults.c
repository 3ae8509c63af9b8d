#include "report/read/imported_faults.h"

#include "report/base/files.h"
#include "report/base/names.h"
#include "report/base/units.h"

/* A programmatic dependent launch may overlap the kernel before it, but a stream does not get this far ahead. */
#define OVERTAKING_KERNELS 3
/* A few launches fail, or are cut off at the trace's end. */
#define NOTABLE_UNANSWERED 0.05
/* The nodes of a graph follow each other within microseconds. */
#define SHORTEST_HOLE_NS 1000000
#define NOTABLE_HOLES 0.02

/* The kernel that ends last of those that a stream has begun. */
struct stream {
    struct imported_work *longest;
    unsigned overtaken;
};

static void drop_impossible_times(struct imported *imported)
{
    struct arena arena = {0};
    struct map streams = {0};
    struct imported_work worst = {0};
    uint64_t count = 0;
    for (size_t i = 0; i < imported->work.count; i++) {
        struct imported_work *work = &imported->work.items[i];
        if (work->shape->kind != SITE_KERNEL || work->duration < 0)
            continue;
        uint64_t key = hash_word(hash_word(0, work->shape->device), work->stream);
        struct stream *stream = map_get(&streams, key);
        if (!stream) {
            stream = arena_zeroed(&arena, 1, sizeof *stream);
            map_put(&streams, key, stream);
        }
        struct imported_work *longest = stream->longest;
        if (!longest || work->start + work->duration >= longest->start + longest->duration) {
            *stream = (struct stream){.longest = work};
            continue;
        }
        /* The branches of one graph launch run side by side. */
        stream->overtaken += work->correlation != longest->correlation;
        if (stream->overtaken < OVERTAKING_KERNELS)
            continue;
        if (longest->duration > worst.duration)
            worst = *longest;
        longest->duration = -1;
        count++;
        *stream = (struct stream){.longest = work};
    }
    if (worst.shape) {
        char *name = names_short(worst.shape->kernel->name);
        profile_warn(imported->profile,
                     "%s gives %s kernel%s an impossible time, such as %s for %.60s: later kernels of the same stream "
                     "ran within it. That time is left out",
                     files_base_name(imported->process->path), units_count(count).text, units_plural(count),
                     units_time((uint64_t)worst.duration).text, name);
        free(name);
    }
    map_free(&streams);
    arena_free(&arena);
}

struct launches {
    uint64_t count, unanswered;
    int64_t first_unanswered;
};

static void count_launch(struct launches *launches, const struct imported_call *call, bool answered)
{
    launches->count++;
    if (answered)
        return;
    if (!launches->unanswered++ || call->span.start < launches->first_unanswered)
        launches->first_unanswered = call->span.start;
}

static bool is_inside(const struct imported_call *inner, const struct imported_call *outer)
{
    return inner->span.thread == outer->span.thread && inner->span.start < outer->span.end &&
           inner->span.end <= outer->span.end;
}

static void report_unanswered(struct imported *imported, const struct launches *launches, const char *kind)
{
    imported->process->launches_unanswered += launches->unanswered;
    profile_warn(imported->profile,
                 "%s has no GPU work for %s of its %s %s launch%s: the profiler left it out, so GPU times are too low "
                 "and idle time is unknown",
                 files_base_name(imported->process->path), units_count(launches->unanswered).text,
                 units_count(launches->count).text, kind, launches->count == 1 ? "" : "es");
}

static void count_unanswered_launches(struct imported *imported)
{
    const struct imported_call *calls = imported->calls.items;
    struct launches graphs = {0}, kernels = {0};
    int64_t last_answered = INT64_MIN;
    bool captures = false;
    for (size_t i = 0; i < imported->calls.count; i++)
        if (calls[i].work_count && calls[i].span.start > last_answered)
            last_answered = calls[i].span.start;
    for (size_t i = 0, next; i < imported->calls.count; i = next) {
        /* A call of the runtime and the driver's calls below it are one launch. */
        bool answered = calls[i].work_count;
        for (next = i + 1; next < imported->calls.count && is_inside(&calls[next], &calls[i]); next++)
            answered |= calls[next].work_count > 0;
        captures |= strstr(calls[i].name, "BeginCapture") || strstr(calls[i].name, "EndCapture");
        if (strstr(calls[i].name, "GraphLaunch"))
            count_launch(&graphs, &calls[i], answered);
        else if (strstr(calls[i].name, "LaunchKernel") && calls[i].span.start <= last_answered)
            count_launch(&kernels, &calls[i], answered);
    }
    /* What was launched after the last recorded work may have run when the profiler had stopped. */
    if (graphs.unanswered && (graphs.first_unanswered < last_answered || graphs.unanswered == graphs.count))
        report_unanswered(imported, &graphs, "graph");
    /* A launch into a capture runs nothing. */
    if (!captures && (double)kernels.unanswered > NOTABLE_UNANSWERED * (double)kernels.count)
        report_unanswered(imported, &kernels, "kernel");
}

/* Some versions of the profiler record only some of a graph's nodes. */
static void find_holes_in_graphs(struct imported *imported, const struct map *calls)
{
    const struct imported_work *last[IMPORTED_MAX_DEVICES] = {0};
    int64_t first_start = INT64_MAX, last_end = INT64_MIN;
    uint64_t count = 0, ns = 0;
    for (size_t i = 0; i < imported->work.count; i++) {
        const struct imported_work *work = &imported->work.items[i], *before = last[work->shape->device];
        if (work->duration < 0)
            continue;
        int64_t end = work->start + work->duration, idle_from = before ? before->start + before->duration : work->start;
        first_start = work->start < first_start ? work->start : first_start;
        last_end = end > last_end ? end : last_end;
        if (end >= idle_from)
            last[work->shape->device] = work;
        if (work->start - idle_from < SHORTEST_HOLE_NS || work->correlation != before->correlation)
            continue;
        const struct imported_call *call = map_get(calls, work->correlation);
        if (call && strstr(call->name, "GraphLaunch") && call->span.end + SHORTEST_HOLE_NS <= work->start) {
            count++;
            ns += (uint64_t)(work->start - idle_from);
        }
    }
    if (!count || (double)ns <= NOTABLE_HOLES * (double)(last_end - first_start))
        return;
    imported->process->launches_unanswered += count;
    profile_warn(imported->profile,
                 "%s has nothing for %s in the middle of graph launches. The profiler may have left out some of their "
                 "kernels, so GPU times may be too low and idle time is unknown",
                 files_base_name(imported->process->path), units_time(ns).text);
}

void imported_faults_find(struct imported *imported, const struct map *calls)
{
    drop_impossible_times(imported);
    count_unanswered_launches(imported);
    find_holes_in_graphs(imported, calls);
}
