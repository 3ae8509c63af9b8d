#include "collector/tally/busy.h"

#include <stdlib.h>

#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/disk/pages.h"
#include "collector/tally/tally.h"
#include "common/busy_bins.h"

/* The newest intervals stay open to merging: at least half of this many. */
#define WINDOW 65536

struct device {
    struct format_busy settled; /* all before `horizon` */
    uint64_t horizon;
    uint32_t count, sorted; /* the first `sorted` intervals are in order and apart */
    bool changed;
    struct busy_interval window[WINDOW];
};

static struct pages pages = {FORMAT_BUSY, sizeof(struct format_busy), LIMIT_DEVICES, .shift = 0, .update = busy_update};
static struct device *devices[LIMIT_DEVICES];

bool busy_start(void)
{
    return pages_start(&pages);
}

static int by_start(const void *left, const void *right)
{
    const struct busy_interval *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

static void merge(struct device *device)
{
    struct busy_interval *window = device->window;
    uint64_t earliest = UINT64_MAX;
    for (uint32_t i = device->sorted; i < device->count; i++)
        earliest = window[i].start < earliest ? window[i].start : earliest;
    uint32_t from = device->sorted;
    while (from && window[from - 1].end >= earliest)
        from--;
    qsort(window + from, device->count - from, sizeof *window, by_start);
    uint32_t kept = from;
    for (uint32_t i = from; i < device->count; i++) {
        if (kept == from || window[i].start > window[kept - 1].end)
            window[kept++] = window[i];
        else if (window[i].end > window[kept - 1].end)
            window[kept - 1].end = window[i].end;
    }
    device->count = device->sorted = kept;
}

static void make_room(struct device *device)
{
    merge(device);
    if (device->count < WINDOW / 4 * 3)
        return;
    uint32_t oldest = device->count - WINDOW / 2;
    busy_bins_add(&device->settled, device->window, oldest);
    device->horizon = device->window[oldest - 1].end;
    memmove(device->window, device->window + oldest, WINDOW / 2 * sizeof *device->window);
    device->count = device->sorted = WINDOW / 2;
}

void busy_add(unsigned index, uint64_t start, uint64_t end)
{
    TALLY_ASSERT_LOCKED();
    if (index >= LIMIT_DEVICES || (!devices[index] && !(devices[index] = memory_map(sizeof **devices))))
        return;
    struct device *device = devices[index];
    device->changed = true;
    if (device->count == WINDOW)
        make_room(device);
    if (start < device->horizon) {
        device->settled.late_ns += (end < device->horizon ? end : device->horizon) - start;
        if (end <= device->horizon)
            return;
        start = device->horizon;
    }
    /* Work mostly comes in order, and a kernel that touches or overlaps the last needs no sorting either. */
    struct busy_interval *last = device->count ? &device->window[device->count - 1] : NULL;
    if (last && start >= last->start && start <= last->end) {
        last->end = end > last->end ? end : last->end;
        return;
    }
    if (device->sorted == device->count && (!last || start > last->end))
        device->sorted++;
    device->window[device->count++] = (struct busy_interval){start, end};
}

void busy_update(void)
{
    TALLY_ASSERT_LOCKED();
    for (uint32_t i = 0; i < LIMIT_DEVICES; i++) {
        if (!devices[i] || !devices[i]->changed)
            continue;
        struct format_busy *busy = pages_edit(&pages, i);
        merge(devices[i]);
        *busy = devices[i]->settled;
        busy_bins_add(busy, devices[i]->window, devices[i]->count);
        devices[i]->changed = false;
    }
}

const struct format_busy *busy_read(unsigned device)
{
    return pages_read(&pages, device);
}
