/* Why one step took longer than another. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_SLOW_CAUSE_H
#define KHOOK_REPORT_ANALYZE_SLOW_CAUSE_H

#include "report/analyze/slow_steps.h"

/* Sets `kind` and `cause`. */
void slow_cause_find(struct slow_step *slow);

#endif
