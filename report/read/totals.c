#include "report/read/totals.h"

#include <math.h>

#include "common/format.h"
#include "report/base/amounts.h"
#include "report/base/memory.h"

static uint32_t position_of(const struct totals *totals, uint32_t bucket)
{
    uint32_t low = 0, high = totals->bucket_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (totals->buckets[middle].bucket < bucket)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void totals_add_bucket(struct totals *totals, uint32_t bucket, uint64_t count)
{
    if (!count || bucket >= FORMAT_BUCKETS)
        return;
    uint32_t at = position_of(totals, bucket);
    if (at < totals->bucket_count && totals->buckets[at].bucket == bucket) {
        totals->buckets[at].count += count;
        return;
    }
    if (totals->bucket_count == totals->bucket_capacity) {
        totals->bucket_capacity = totals->bucket_capacity * 2 + 1;
        totals->buckets = memory_resize(totals->buckets, totals->bucket_capacity, sizeof *totals->buckets);
    }
    memmove(totals->buckets + at + 1, totals->buckets + at, (totals->bucket_count++ - at) * sizeof *totals->buckets);
    totals->buckets[at] = (struct totals_bucket){bucket, count};
}

void totals_add_estimate(struct totals *totals, const struct estimate *more)
{
    if (!totals->estimate)
        totals->estimate = memory_zeroed(1, sizeof *totals->estimate);
    estimate_add(totals->estimate, more);
}

void totals_add_sums(struct totals *totals, const struct totals *more)
{
    totals->launched += more->launched;
    totals->timed += more->timed;
    totals->sum += more->sum;
    totals->amount += more->amount;
    totals->size_sum += more->size_sum;
    if (more->estimate)
        totals_add_estimate(totals, more->estimate);
}

void totals_add(struct totals *totals, const struct totals *more)
{
    if (more->timed) {
        if (!totals->timed)
            totals->first = more->first;
        if (!totals->timed || more->min < totals->min)
            totals->min = more->min;
        if (!totals->timed || more->max > totals->max)
            totals->max = more->max;
    }
    totals_add_sums(totals, more);
    for (uint32_t i = 0; i < more->bucket_count; i++)
        totals_add_bucket(totals, more->buckets[i].bucket, more->buckets[i].count);
}

void totals_add_time(struct totals *totals, uint64_t ns)
{
    totals_add(totals, &(struct totals){.launched = 1, .timed = 1, .sum = ns, .min = ns, .max = ns, .first = ns});
    totals_add_bucket(totals, format_bucket(ns), 1);
}

static uint64_t within_bounds(const struct totals *totals, uint32_t bucket)
{
    uint64_t ns = format_bucket_middle(bucket);
    if (ns < totals->min)
        return totals->min;
    return ns > totals->max ? totals->max : ns;
}

static void subtract_buckets(struct totals *totals, const struct totals *earlier)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < totals->bucket_count; i++) {
        struct totals_bucket now = totals->buckets[i];
        uint32_t at = position_of(earlier, now.bucket);
        if (at < earlier->bucket_count && earlier->buckets[at].bucket == now.bucket)
            now.count = amounts_less(now.count, earlier->buckets[at].count);
        if (now.count)
            totals->buckets[kept++] = now;
    }
    totals->bucket_count = kept;
}

void totals_subtract(struct totals *totals, const struct totals *earlier)
{
    totals->launched = amounts_less(totals->launched, earlier->launched);
    totals->timed = amounts_less(totals->timed, earlier->timed);
    totals->sum = amounts_less(totals->sum, earlier->sum);
    totals->amount = amounts_less(totals->amount, earlier->amount);
    /* As it is read, it is an offset, which may be negative. */
    totals->size_sum -= earlier->size_sum;
    if (!earlier->timed)
        return;
    subtract_buckets(totals, earlier);
    uint64_t mean = totals->timed ? totals->sum / totals->timed : 0, min = totals->min, max = totals->max;
    /* A bound that moved since then is exact. */
    if (totals->bucket_count && min == earlier->min)
        min = within_bounds(totals, totals->buckets[0].bucket);
    if (totals->bucket_count && max == earlier->max)
        max = within_bounds(totals, totals->buckets[totals->bucket_count - 1].bucket);
    totals->min = min < mean && totals->timed > 1 ? min : mean;
    totals->max = max > mean && totals->timed > 1 ? max : mean;
    /* The site's first time is gone, and none of the rest carries a first call's cost. */
    totals->first = mean;
}

uint64_t totals_count(const struct totals *totals)
{
    return totals->launched > totals->timed ? totals->launched : totals->timed;
}

uint64_t totals_percentile(const struct totals *totals, double fraction)
{
    double all = 0, seen = 0;
    for (uint32_t i = 0; i < totals->bucket_count; i++)
        all += (double)totals->buckets[i].count;
    for (uint32_t i = 0; i < totals->bucket_count; i++) {
        seen += (double)totals->buckets[i].count;
        if (seen < ceil(all * fraction - 1e-9))
            continue;
        /* The last bucket has no upper end. */
        uint32_t bucket = totals->buckets[i].bucket;
        return bucket == FORMAT_BUCKETS - 1 ? totals->max : within_bounds(totals, bucket);
    }
    return totals->timed ? totals->sum / totals->timed : 0;
}

uint64_t totals_measured(const struct totals *totals)
{
    return amounts_less(totals->timed, totals->estimate ? totals->estimate->count : 0);
}

uint64_t totals_measured_ns(const struct totals *totals)
{
    return amounts_less(totals->sum, totals->estimate ? totals->estimate->ns : 0);
}

double totals_error_ns(const struct totals *totals)
{
    return estimate_error_ns(totals->estimate, totals_count(totals));
}

void totals_free(struct totals *totals)
{
    free(totals->estimate);
    free(totals->buckets);
    *totals = (struct totals){0};
}
