/* What a live run did between two readings, per second. One thread. */
#ifndef KHOOK_REPORT_LIVE_RATES_H
#define KHOOK_REPORT_LIVE_RATES_H

#include "report/analyze/groupings.h"
#include "report/analyze/steps.h"
#include "report/write/table.h"

enum rates_table { RATES_BUCKETS, RATES_NAMES, RATES_OPS, RATES_KERNELS, RATES_TABLES };
enum rates_order { RATES_BY_TIME, RATES_BY_CALLS, RATES_BY_NAME };

struct reading {
    struct profile *profile; /* NULL before the first, which is then held against the run's beginning */
    struct groups tables[RATES_TABLES];
    struct step_rows steps;
    uint64_t time, recorded_ns, busy_ns;
    bool running;
};

/* Takes over the profile. */
void rates_read(struct reading *reading, struct profile *profile);
void rates_free(struct reading *reading);

struct rates_options {
    enum rates_table table;
    enum rates_order order;
    size_t rows;
    struct style style;
};

void rates_write(const struct reading *before, const struct reading *now, FILE *out,
                 const struct rates_options *options);

#endif
