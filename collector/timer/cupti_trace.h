/* Drives CUPTI: activity records give the times, and a callback gives each launch the id that its records bear.
 * Only under the timer's lock. */
#ifndef KHOOK_COLLECTOR_TIMER_CUPTI_TRACE_H
#define KHOOK_COLLECTOR_TIMER_CUPTI_TRACE_H

#include "collector/cuda/driver.h"

enum cupti_outcome { CUPTI_ATTACHED, CUPTI_TAKEN, CUPTI_UNUSABLE };

enum cupti_outcome cupti_trace_attach(char *why, size_t size);

/* Returns CUPTI's refusal, or NULL. `mid_run`: other threads may be launching. */
const char *cupti_trace_on(bool mid_run);
void cupti_trace_off(void);

void cupti_trace_flush(bool unfinished_too);

/* khook never calls cuptiFinalize, which stops every thread, and after which several releases are broken. */
void cupti_trace_detach(void);

#endif
