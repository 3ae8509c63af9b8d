/* Kernel times and fidelity, from the recording of a benchmark's process. One thread. */
#ifndef KHOOK_REPORT_BENCH_MEASURE_H
#define KHOOK_REPORT_BENCH_MEASURE_H

#include "report/bench/results.h"

/* `results` are in the order of the program's numbers; runner.h names the ranges. */
void measure_read(struct bench *bench, struct bench_result *const *results, size_t count, const char *recording);

#endif
