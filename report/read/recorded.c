#include "report/read/recorded.h"

#include "report/base/amounts.h"

/* Work that was launched while recording was stopped is taken to be done this long after it starts again. */
#define LONGEST_BACKLOG_NS 1000000000

/* The clocks of a job's hosts agree better than this. */
#define CLOCK_SKEW_NS 2000000000

static int by_start(const void *left, const void *right)
{
    return COMPARE(((const struct profile_window *)left)->start, ((const struct profile_window *)right)->start);
}

static void join_overlapping(window_list *windows)
{
    size_t kept = 0;
    VECTOR_SORT(*windows, by_start);
    for (size_t i = 0; i < windows->count; i++) {
        struct profile_window next = windows->items[i];
        if (kept && next.start <= windows->items[kept - 1].end)
            windows->items[kept - 1].end = amounts_most(windows->items[kept - 1].end, next.end);
        else
            windows->items[kept++] = next;
    }
    windows->count = kept;
}

uint64_t recorded_paused_between(const window_list *windows, uint64_t from, uint64_t to)
{
    uint64_t ns = 0;
    for (size_t i = 1; i < windows->count; i++)
        ns += amounts_less(amounts_least(windows->items[i].start, to), amounts_most(windows->items[i - 1].end, from));
    return ns;
}

static size_t nearest_window(const window_list *windows, uint64_t instant)
{
    size_t i = 0;
    while (i + 1 < windows->count && instant > (windows->items[i].end + windows->items[i + 1].start) / 2)
        i++;
    return i;
}

/* Recording stops and starts for launches, and the GPU runs behind them. So a window lasts until its work is done. And
 * if the GPU was behind at a stop, it may be at the next start too, with work that was never recorded. */
static void follow_the_queue(window_list *windows, const struct profile_process *process,
                             const struct profile_device *device)
{
    struct profile_window *work = memory_zeroed(windows->count, sizeof *work);
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if (!profile_runs_on(process, entry, device))
            continue;
        struct profile_window *own = &work[nearest_window(windows, entry->host ? entry->host : entry->start)];
        own->start = own->start ? own->start : entry->start;
        own->end = amounts_most(own->end, entry->end);
    }
    bool was_behind = false;
    for (size_t i = 0; i < windows->count; i++) {
        struct profile_window *window = &windows->items[i];
        if (work[i].start &&
            (work[i].start < window->start || (was_behind && work[i].start - window->start < LONGEST_BACKLOG_NS)))
            window->start = work[i].start;
        was_behind = work[i].end >= window->end;
        window->end = amounts_most(window->end, work[i].end);
    }
    free(work);
}

static void measure_windows(struct profile_recorded *recorded, const struct profile_busy *busy)
{
    window_list *windows = &recorded->windows;
    join_overlapping(windows);
    if (busy->last) {
        windows->items[0].start = amounts_least(windows->items[0].start, busy->first);
        windows->items[windows->count - 1].end = amounts_most(windows->items[windows->count - 1].end, busy->last);
    }
    recorded->ns = 0;
    for (size_t i = 0; i < windows->count; i++)
        recorded->ns += windows->items[i].end - windows->items[i].start;
    recorded->paused_ns = recorded_paused_between(windows, busy->first, busy->last);
}

/* Whatever the windows say, a GPU was recorded while it was seen to be busy. */
static void cover_busy_time(struct profile_recorded *recorded, const struct profile_busy *busy)
{
    recorded->ns = amounts_most(recorded->ns, busy->busy_ns);
    recorded->paused_ns = amounts_least(recorded->paused_ns, amounts_less(busy->last - busy->first, busy->busy_ns));
}

static void measure_usage(const struct profile_process *process, struct profile_usage *usage)
{
    struct profile_recorded *recorded = &usage->recorded;
    for (size_t i = 0; i < process->windows.count && !process->windows_partial; i++)
        VECTOR_PUSH(recorded->windows, process->windows.items[i]);
    if (recorded->windows.count > 1 && process->origin == ORIGIN_RECORDING)
        follow_the_queue(&recorded->windows, process, usage->device);
    if (recorded->windows.count) {
        measure_windows(recorded, &usage->busy);
    } else {
        uint64_t span_ns = usage->busy.last - usage->busy.first;
        recorded->ns = process->recorded_ns;
        if (recorded->ns < usage->busy.busy_ns)
            recorded->ns = span_ns;
        recorded->paused_ns = amounts_less(span_ns, recorded->ns);
    }
    cover_busy_time(recorded, &usage->busy);
}

static void add_to_device(const struct profile_usage *usage)
{
    struct profile_recorded *all = &usage->device->recorded;
    all->ns = amounts_most(all->ns, usage->recorded.ns);
    all->paused_ns = usage->device->users == 1 ? usage->recorded.paused_ns : 0;
    for (size_t i = 0; i < usage->recorded.windows.count; i++)
        VECTOR_PUSH(all->windows, usage->recorded.windows.items[i]);
}

static void measure_device(struct profile_device *device, bool windows_known)
{
    if (windows_known) {
        measure_windows(&device->recorded, &device->busy);
    } else {
        device->recorded.windows.count = 0;
        device->recorded.ns = amounts_most(device->recorded.ns, recorded_span_ns(device));
    }
    cover_busy_time(&device->recorded, &device->busy);
}

void recorded_set(struct profile *profile)
{
    bool *windows_unknown = memory_zeroed(profile->devices.count, sizeof *windows_unknown);
    for (size_t p = 0; p < profile->processes.count; p++) {
        struct profile_process *process = profile->processes.items[p];
        join_overlapping(&process->windows);
        for (size_t d = 0; d < process->devices.count; d++) {
            struct profile_usage *usage = process->devices.items[d];
            if (!usage->used)
                continue;
            measure_usage(process, usage);
            add_to_device(usage);
            windows_unknown[usage->device->index] |= !usage->recorded.windows.count;
        }
    }
    for (size_t d = 0; d < profile->devices.count; d++)
        if (profile->devices.items[d]->users)
            measure_device(profile->devices.items[d], !windows_unknown[d]);
    free(windows_unknown);
}

uint64_t recorded_run_ns(const struct profile *profile)
{
    uint64_t on_devices = 0, in_processes = 0;
    for (size_t i = 0; i < profile->devices.count; i++)
        on_devices = amounts_most(on_devices, profile->devices.items[i]->recorded.ns);
    for (size_t i = 0; i < profile->processes.count; i++)
        in_processes = amounts_most(in_processes, profile->processes.items[i]->recorded_ns);
    return on_devices ? on_devices : in_processes;
}

static bool ends_before(const window_list *one, const window_list *other)
{
    return one->items[one->count - 1].end + CLOCK_SKEW_NS < other->items[0].start;
}

bool recorded_together(const struct profile_process *one, const struct profile_process *other)
{
    if (!one->windows.count || !other->windows.count || one->windows_partial || other->windows_partial)
        return true;
    return !ends_before(&one->windows, &other->windows) && !ends_before(&other->windows, &one->windows);
}
