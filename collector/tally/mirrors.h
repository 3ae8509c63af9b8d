/* Keeps on disk what the launching threads learn without a lock: the words that vary, the size classes, and the counts
 * of the bounds. Each snapshot brings them up to date. */
#ifndef KHOOK_COLLECTOR_TALLY_MIRRORS_H
#define KHOOK_COLLECTOR_TALLY_MIRRORS_H

#include <stdbool.h>

bool mirrors_start(void);

#endif
