/* How long each device was busy: the union of intervals that arrive out of order. Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_BUSY_H
#define KHOOK_COLLECTOR_TALLY_BUSY_H

#include <stdbool.h>

#include "common/format.h"

bool busy_start(void);
void busy_add(unsigned device, uint64_t start, uint64_t end);

/* Brings the pages up to date, as each snapshot does. */
void busy_update(void);

const struct format_busy *busy_read(unsigned device);

#endif
