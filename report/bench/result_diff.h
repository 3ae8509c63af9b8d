/* Compares two files of benchmark results: the JSON of `khook bench`, or FlagPerf's result.json. One thread. */
#ifndef KHOOK_REPORT_BENCH_RESULT_DIFF_H
#define KHOOK_REPORT_BENCH_RESULT_DIFF_H

#include "report/base/error.h"
#include "report/base/map.h"
#include "report/write/table.h"

/* One shape and implementation. Times are nanoseconds, and NaN where they are unknown. */
struct result_row {
    const char *id, *name, *shapes, *implementation, *status, *device;
    double kernel_ns, low_ns, high_ns, host_ns;
};

struct result_pair {
    const struct result_row *old, *new; /* either may be NULL */
    double old_ns, new_ns, change;
    const char *clock;   /* "kernel", or "host" where a side has no kernel time */
    const char *verdict; /* "faster", "slower", "same", "new", "gone", or the status of the side that has no time */
};

struct result_diff {
    VECTOR(struct result_pair) pairs;
    size_t compared;
    double mean_change; /* geometric, over those compared */
    const char *warning;
    struct arena arena;
};

/* Release it either way. Files with no timed shape in common are an error. */
bool result_diff_read(struct result_diff *diff, const char *old_path, const char *new_path, struct error *error);
void result_diff_free(struct result_diff *diff);

/* The first pair that slowed by more than the fraction `limit`, or that ran before and does not now; or NULL. */
const struct result_pair *result_diff_failure(const struct result_diff *diff, double limit);
/* `top` is the number of rows, or 0 for all. */
void result_diff_write(const struct result_diff *diff, size_t top, double limit, FILE *out, const struct style *style);

#endif
