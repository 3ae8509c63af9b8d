/* The ring of the newest executions. They are staged in memory under the tally's lock, and written by khook's own
 * thread without it. If the disk falls behind, the oldest staged ones are lost, and the gap shows in the file. */
#ifndef KHOOK_COLLECTOR_TALLY_TIMELINE_H
#define KHOOK_COLLECTOR_TALLY_TIMELINE_H

#include <stdbool.h>

#include "common/format.h"

void timeline_start(uint64_t bytes);
void timeline_add(const struct format_execution *execution);
uint64_t timeline_total(void);

/* Writes the entries before the `until`th: those of whole chunks, or all. The sites that they name must be in the file
 * already. It takes the tally's lock for each chunk. */
void timeline_write(uint64_t until, bool all);

#endif
