/* FlagPerf's result.json: latencies in milliseconds, throughputs in calls per millisecond. One thread. */
#ifndef KHOOK_REPORT_BENCH_FLAGPERF_H
#define KHOOK_REPORT_BENCH_FLAGPERF_H

#include "report/base/buffer.h"
#include "report/bench/results.h"

/* The text to merge into, which is empty if there is no such file or `path` is NULL. */
bool flagperf_read(const char *path, struct buffer *old, struct error *error);

/* `old` is the text of an earlier file, or "". Its entries stay, and so do the fields that were not measured now. */
void flagperf_write(struct bench *bench, const char *old, FILE *out);

#endif
