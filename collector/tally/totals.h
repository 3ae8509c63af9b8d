/* The count, times and histogram of each site. Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_TOTALS_H
#define KHOOK_COLLECTOR_TALLY_TOTALS_H

#include <stdbool.h>

#include "common/format.h"

bool totals_start(void);
struct format_totals *totals_edit(enum site_number site);
void totals_add_time(enum site_number site, uint64_t ns);

/* Adds one execution's time. Returns false, and counts it as bad, if it has none. `era` is that of its launch (late.h).
 */
bool totals_add_execution(const struct format_execution *execution, unsigned device, uint8_t era);

#endif
