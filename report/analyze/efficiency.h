/* Measured time set against cost and the device's peaks. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_EFFICIENCY_H
#define KHOOK_REPORT_ANALYZE_EFFICIENCY_H

#include "report/analyze/cost.h"
#include "report/base/json.h"

/* Every number is NaN where it is unknown. */
struct efficiency {
    double tflops, gbps, bus_gbps; /* achieved */
    double intensity;              /* FLOPs per byte */
    double peak_tflops, peak_gbps; /* the peaks used */
    enum precision precision;      /* that peak_tflops is for */
    const char *bound;             /* "compute", "memory" or NULL */
    double share;                  /* of the peak that is the bound */
    double saving_ns;              /* what running at that peak would save, over all the calls */
    const char *why_not;           /* why there is no share, if there is something to say: "depends on data" */
    char text[48];                 /* for a table: "68% of memory peak", "412 TFLOP/s", "depends on data", or "" */
    bool has_both_bounds; /* some shapes are bound by compute and some by memory: `bound` is only the chief one */
    size_t samples;       /* that it rests on, where contents decide the work */
};

/* Over all the GPU sites of one or more operators, such as the sites of a grouping_op or grouping_name row. Some of an
 * operator's kernels, as --filter leaves them, would get the credit for all its work: use efficiency_withheld() then.
 */
struct efficiency efficiency_of(const struct profile_site *const *sites, size_t count);
struct efficiency efficiency_withheld(const char *why_not);

/* Adds the whole of it as a sentence, with the peak used; nothing where there is nothing to say. */
void efficiency_describe(struct buffer *text, const struct efficiency *efficiency);
/* An object under `key`, or null where there is nothing to say. */
void efficiency_write_json(struct json *json, const char *key, const struct efficiency *efficiency);

#endif
