/* Counts and times that can be added up, with a sparse histogram for percentiles; zeros are empty totals.
 * One thread. */
#ifndef KHOOK_REPORT_READ_TOTALS_H
#define KHOOK_REPORT_READ_TOTALS_H

#include <stdint.h>

#include "report/read/estimate.h"

struct totals_bucket {
    uint32_t bucket; /* format_bucket() */
    uint64_t count;
};

/* As format_totals. sum, min, max and first are unknown while `timed` is 0. */
struct totals {
    uint64_t launched, timed;
    uint64_t sum, min, max, first;
    uint64_t amount;               /* copies: bytes. Graph launches: the summed time of their nodes. */
    uint64_t size_sum;             /* under a size class, where a call starts: the size that moves, over the launches */
    struct totals_bucket *buckets; /* ascending */
    uint32_t bucket_count, bucket_capacity;
    /* NULL at the full level of detail. `timed` and `sum` include what it holds. */
    struct estimate *estimate;
};

/* One launch and its time. */
void totals_add_time(struct totals *totals, uint64_t ns);
void totals_add_bucket(struct totals *totals, uint32_t bucket, uint64_t count);
void totals_add(struct totals *totals, const struct totals *more);
/* Only the counts, the sums and the estimate. */
void totals_add_sums(struct totals *totals, const struct totals *more);
/* Notes what part of them is estimated. */
void totals_add_estimate(struct totals *totals, const struct estimate *more);
/* Leaves what came after `earlier`, an older state of the same totals; min and max are then good to a bucket. */
void totals_subtract(struct totals *totals, const struct totals *earlier);
/* Executions: a time whose launch was counted elsewhere is one too. */
uint64_t totals_count(const struct totals *totals);
/* Within 3.2%: half a bucket is at most 1/32 of its times. `fraction` is 0.5 for the median. */
uint64_t totals_percentile(const struct totals *totals, double fraction);
void totals_free(struct totals *totals);

static inline bool totals_are_estimated(const struct totals *totals)
{
    return totals->estimate && totals->estimate->count;
}

/* `timed` and `sum`, without the estimate. */
uint64_t totals_measured(const struct totals *totals);
uint64_t totals_measured_ns(const struct totals *totals);

/* Half of a 95% interval of `sum`: 0 if it is exact, and NaN if there is none. */
double totals_error_ns(const struct totals *totals);

#endif
