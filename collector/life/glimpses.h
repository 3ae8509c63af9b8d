/* Drives the glimpses of a run below the full level of detail: those that come by the clock, and those that `khook
 * detail` asks for. At the full level these do nothing. Only khook's own thread, or the one that starts it. */
#ifndef KHOOK_COLLECTOR_LIFE_GLIMPSES_H
#define KHOOK_COLLECTOR_LIFE_GLIMPSES_H

#include <stdbool.h>
#include <stdint.h>

#include "common/format.h"

void glimpses_start(void);

/* Returns true when the next write is due now. */
bool glimpses_tick(void);
void glimpses_after_write(void);

/* For how long the next tick may wait, of the `ns` that are usual. */
uint64_t glimpses_sleep_ns(uint64_t ns);

void glimpses_describe(struct format_glimpses *glimpses);

#endif
