/* Counts and times that can be added up, with a sparse histogram for percentiles; zeros are empty totals.
 * One thread. */
#ifndef KHOOK_REPORT_READ_TOTALS_H
#define KHOOK_REPORT_READ_TOTALS_H

#include <stdint.h>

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
};

/* One launch and its time. */
void totals_add_time(struct totals *totals, uint64_t ns);
void totals_add_bucket(struct totals *totals, uint32_t bucket, uint64_t count);
void totals_add(struct totals *totals, const struct totals *more);
/* Leaves what came after `earlier`, an older state of the same totals; min and max are then good to a bucket. */
void totals_subtract(struct totals *totals, const struct totals *earlier);
/* Executions: a time whose launch was counted elsewhere is one too. */
uint64_t totals_count(const struct totals *totals);
/* Within 3.2%: half a bucket is at most 1/32 of its times. `fraction` is 0.5 for the median. */
uint64_t totals_percentile(const struct totals *totals, double fraction);
void totals_free(struct totals *totals);

#endif
