#include "collector/tally/totals.h"

#include "collector/base/bounds.h"
#include "collector/base/debug.h"
#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/disk/pages.h"
#include "collector/site/site.h"
#include "collector/tally/busy.h"
#include "collector/tally/late.h"
#include "collector/tally/progress.h"
#include "collector/tally/sample_flight.h"
#include "collector/tally/tally.h"
#include "collector/tally/timeline.h"

#define COUNT_MASK ((1U << FORMAT_INLINE_COUNT_BITS) - 1)
#define ALL_HISTOGRAMS (LIMIT_HISTOGRAMS + LIMIT_HOT_HISTOGRAMS)
#define HOT_TIMES 1024

static struct pages totals = {FORMAT_TOTALS, sizeof(struct format_totals), ROOM_ALL_SITES + 1, .shift = 5};
static struct pages histograms = {FORMAT_HISTOGRAMS, sizeof(struct format_histogram), ALL_HISTOGRAMS + 1, .shift = 3};

/* A site's histograms form a chain; 0 ends it. */
static uint16_t *first_histogram, next_histogram[ALL_HISTOGRAMS + 1];
static uint16_t histogram_count;

static uint64_t usual_time(enum site_number site)
{
    const struct format_totals *row = pages_read(&totals, site);
    if (row->timed)
        return row->sum / row->timed;
    bool has_timed_nodes = row->launched && site_info(site)->kind == SITE_GRAPH;
    return has_timed_nodes ? row->amount / row->launched : 0;
}

bool totals_start(void)
{
    progress_start(usual_time);
    first_histogram = memory_map((ROOM_ALL_SITES + 1) * sizeof *first_histogram);
    return first_histogram && pages_start(&totals) && pages_start(&histograms);
}

struct format_totals *totals_edit(enum site_number site)
{
    TALLY_ASSERT_LOCKED();
    return pages_edit(&totals, site);
}

static bool count_inline(struct format_totals *row, uint32_t bucket)
{
    for (uint32_t *slot = row->buckets; slot < row->buckets + FORMAT_INLINE_BUCKETS; slot++) {
        if (!*slot)
            *slot = bucket << FORMAT_INLINE_COUNT_BITS;
        if (*slot >> FORMAT_INLINE_COUNT_BITS == bucket && (*slot & COUNT_MASK) != COUNT_MASK) {
            ++*slot;
            return true;
        }
    }
    return false;
}

static bool count_in_histogram(enum site_number site, uint32_t bucket)
{
    uint32_t first = bucket - bucket % FORMAT_HISTOGRAM_WIDTH;
    uint16_t *link = &first_histogram[site];
    while (*link && ((const struct format_histogram *)pages_read(&histograms, *link))->first_bucket != first)
        link = &next_histogram[*link];
    bool hot = ((const struct format_totals *)pages_read(&totals, site))->timed >= HOT_TIMES;
    if (!*link && histogram_count >= (hot ? ALL_HISTOGRAMS : LIMIT_HISTOGRAMS)) {
        bounds_count(BOUND_HISTOGRAMS);
        return false;
    }
    if (!*link)
        *link = ++histogram_count;
    struct format_histogram *histogram = pages_edit(&histograms, *link);
    histogram->site = site;
    histogram->first_bucket = first;
    histogram->counts[bucket - first]++;
    return true;
}

void totals_add_time(enum site_number site, uint64_t ns)
{
    struct format_totals *row = totals_edit(site);
    if (!row->timed++)
        row->first = row->min = ns;
    row->sum += ns;
    row->min = ns < row->min ? ns : row->min;
    row->max = ns > row->max ? ns : row->max;
    uint32_t bucket = format_bucket(ns);
    if (!count_inline(row, bucket) && !count_in_histogram(site, bucket) && row->unbucketed != UINT32_MAX)
        row->unbucketed++;
}

bool totals_add_execution(const struct format_execution *execution, unsigned device, uint8_t era)
{
    TALLY_ASSERT_LOCKED();
    if (!execution->start || execution->end < execution->start || execution->end > INT64_MAX) {
        tally_counts.bad_times++;
        DEBUG("join", "an execution of site %u has no usable time", execution->site);
        return false;
    }
    totals_add_time(execution->site, execution->end - execution->start);
    progress_note_time(execution, device);
    busy_add(device, execution->start, execution->end);
    LATE_NOTE(era, .site = execution->site, .start = execution->start, .end = execution->end, .device = device);
    timeline_add(execution);
    if (atomic_load_explicit(&sample_flight_count, memory_order_relaxed))
        sample_flight_take_time(execution);
    return true;
}
