/* Adds intervals of work to a device's busy time. Any thread. */
#ifndef KHOOK_COMMON_BUSY_BINS_H
#define KHOOK_COMMON_BUSY_BINS_H

#include "common/format.h"

#define BUSY_FIRST_BIN_NS 1000000

struct busy_interval {
    uint64_t start, end;
};

static inline void busy_bins_coarsen(struct format_busy *busy)
{
    for (size_t i = 0; i < FORMAT_BUSY_BINS; i++)
        busy->bins[i] = i < FORMAT_BUSY_BINS / 2 ? busy->bins[2 * i] + busy->bins[2 * i + 1] : 0;
    busy->bin_ns *= 2;
}

/* The intervals are in order, apart, and after all that `busy` holds. */
static inline void busy_bins_add(struct format_busy *busy, const struct busy_interval *intervals, uint32_t count)
{
    if (!count)
        return;
    if (!busy->bin_ns) {
        busy->bin_ns = BUSY_FIRST_BIN_NS;
        busy->origin = busy->first = intervals[0].start;
    }
    busy->last = intervals[count - 1].end;
    while ((busy->last - busy->origin) / busy->bin_ns >= FORMAT_BUSY_BINS)
        busy_bins_coarsen(busy);
    uint64_t bin = 0, bin_end = busy->origin + busy->bin_ns;
    for (const struct busy_interval *interval = intervals; interval < intervals + count; interval++) {
        busy->busy_ns += interval->end - interval->start;
        for (uint64_t at = interval->start; at < interval->end;) {
            for (; at >= bin_end; bin++)
                bin_end += busy->bin_ns;
            uint64_t until = interval->end < bin_end ? interval->end : bin_end;
            busy->bins[bin] += until - at;
            at = until;
        }
    }
}

#endif
