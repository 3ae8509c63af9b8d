#include "report/read/timeline.h"

typedef VECTOR(struct profile_execution) execution_list;

static bool comes_before(const struct profile_execution *a, const struct profile_execution *b)
{
    return a->start != b->start ? a->start < b->start : a->end > b->end;
}

/* A merge sort that moves only the part where its halves overlap. */
static void sort_with(struct profile_execution *entries, size_t count, struct profile_execution *spare)
{
    if (count < 2)
        return;
    size_t half = count / 2, from = half;
    sort_with(entries, half, spare);
    sort_with(entries + half, count - half, spare);
    while (from && comes_before(&entries[half], &entries[from - 1]))
        from--;
    size_t moved = half - from;
    memcpy(spare, entries + from, moved * sizeof *spare);
    for (size_t left = 0, right = half; left < moved; from++) {
        if (right < count && comes_before(&entries[right], &spare[left]))
            entries[from] = entries[right++];
        else
            entries[from] = spare[left++];
    }
}

void timeline_sort(struct profile_execution *entries, size_t count)
{
    struct profile_execution *spare = memory_resize(NULL, count / 2, sizeof *spare);
    sort_with(entries, count, spare);
    free(spare);
}

static void add_to_series(struct profile_busy *busy, uint64_t start, uint64_t end)
{
    busy->busy_ns += end - start;
    while (start < end) {
        uint64_t offset = start - busy->origin, room = busy->bin_ns - offset % busy->bin_ns;
        uint64_t part = end - start < room ? end - start : room;
        busy->bins[offset / busy->bin_ns] += part;
        start += part;
    }
}

/* Of the process's work on that device; or, without a process, of all the entries. */
static void measure(struct profile_busy *busy, const struct profile_execution *entries, size_t count,
                    const struct profile_process *process, const struct profile_device *device)
{
    *busy = (struct profile_busy){0};
    for (size_t i = 0; i < count; i++) {
        if (process && !profile_runs_on(process, &entries[i], device))
            continue;
        busy->first = busy->known ? busy->first : entries[i].start;
        busy->last = entries[i].end > busy->last ? entries[i].end : busy->last;
        busy->known = true;
    }
    if (!busy->known)
        return;
    busy->origin = busy->first;
    busy->bin_ns = (busy->last - busy->first) / FORMAT_BUSY_BINS + 1;
    uint64_t reached = busy->first;
    for (size_t i = 0; i < count; i++) {
        if ((process && !profile_runs_on(process, &entries[i], device)) || entries[i].end <= reached)
            continue;
        add_to_series(busy, entries[i].start > reached ? entries[i].start : reached, entries[i].end);
        reached = entries[i].end;
    }
}

/* Processes that share a device take turns or overlap, and only their whole timelines tell which. */
struct sharing {
    execution_list entries;
    bool partial;
};

static void add_user(struct profile_process *process, const struct profile_usage *usage, struct sharing *sharing)
{
    struct profile_busy *busy = &usage->device->busy;
    if (usage->busy.known && (!busy->last || usage->busy.first < busy->first))
        busy->first = usage->busy.first;
    if (usage->busy.last > busy->last)
        busy->last = usage->busy.last;
    sharing->partial |= process->timeline_partial || !usage->busy.known;
    for (size_t i = 0; i < process->timeline.count && !sharing->partial; i++)
        if (profile_runs_on(process, &process->timeline.items[i], usage->device))
            VECTOR_PUSH(sharing->entries, process->timeline.items[i]);
}

void timeline_set_busy(struct profile *profile)
{
    struct sharing *shared = memory_zeroed(profile->devices.count, sizeof *shared);
    for (size_t p = 0; p < profile->processes.count; p++) {
        struct profile_process *process = profile->processes.items[p];
        for (size_t d = 0; d < process->devices.count; d++) {
            struct profile_usage *usage = process->devices.items[d];
            if (!usage->used)
                continue;
            if (!usage->busy.known && (process->origin != ORIGIN_RECORDING || !process->timeline_partial))
                measure(&usage->busy, process->timeline.items, process->timeline.count, process, usage->device);
            if (usage->device->users == 1)
                usage->device->busy = usage->busy;
            else
                add_user(process, usage, &shared[usage->device->index]);
        }
    }
    for (size_t d = 0; d < profile->devices.count; d++) {
        struct profile_device *device = profile->devices.items[d];
        execution_list *entries = &shared[d].entries;
        if (entries->count && !shared[d].partial) {
            timeline_sort(entries->items, entries->count);
            measure(&device->busy, entries->items, entries->count, NULL, NULL);
        }
        free(entries->items);
    }
    free(shared);
}

double timeline_busy_between(const struct profile_busy *busy, uint64_t from, uint64_t to)
{
    double sum = 0;
    for (size_t i = 0; busy->bin_ns && i < FORMAT_BUSY_BINS; i++) {
        uint64_t start = busy->origin + i * busy->bin_ns, end = start + busy->bin_ns;
        start = start > busy->first ? start : busy->first;
        end = end < busy->last ? end : busy->last;
        uint64_t low = start > from ? start : from, high = end < to ? end : to;
        if (low < high)
            sum += (double)busy->bins[i] * (double)(high - low) / (double)(end - start);
    }
    return sum;
}
