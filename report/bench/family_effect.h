/* What the shapes of a family come to, each weighted as in the application, and what a candidate would do to a step.
 * One thread. */
#ifndef KHOOK_REPORT_BENCH_FAMILY_EFFECT_H
#define KHOOK_REPORT_BENCH_FAMILY_EFFECT_H

#include "report/bench/results.h"

/* A row for each phase of each family that was asked for; none otherwise. */
void family_effect_build(struct table *table, const struct bench *bench, bool exact);

#endif
