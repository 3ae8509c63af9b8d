/* Finds the threads that have been in one call for a while. Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_OPEN_CALLS_H
#define KHOOK_COLLECTOR_TALLY_OPEN_CALLS_H

#include <stdbool.h>

#include "common/pulse_format.h"

/* Fills in the pulse's calls. Returns when the oldest began, or 0. That leaves out a thread that seems to compile: it
 * burns CPU time in loading code, or in a launch while `gpu_is_idle`. */
uint64_t open_calls_describe(struct format_pulse *pulse, bool gpu_is_idle);

#endif
