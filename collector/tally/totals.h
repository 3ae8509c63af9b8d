/* The count, times and histogram of each site. Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_TOTALS_H
#define KHOOK_COLLECTOR_TALLY_TOTALS_H

#include <stdbool.h>

#include "common/format.h"

bool totals_start(void);
struct format_totals *totals_edit(uint32_t site);
void totals_add_time(uint32_t site, uint64_t ns);

/* Adds one execution's time. Returns false, and counts it as bad, if it has none. */
bool totals_add_execution(const struct format_execution *execution, unsigned device);

/* Brings the bounds of the words that vary up to date, before a snapshot. */
void totals_update_varies(void);

#endif
