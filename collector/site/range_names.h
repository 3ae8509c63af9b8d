/* Gives numbers to paths of ranges, and keeps names that never repeat from filling the tables. Any thread; a known
 * path takes no lock. */
#ifndef KHOOK_COLLECTOR_SITE_RANGE_NAMES_H
#define KHOOK_COLLECTOR_SITE_RANGE_NAMES_H

#include <stdint.h>

#include "common/numbers.h"

/* Longer names are cut. */
#define RANGE_NAME_SIZE 256

/* The FORMAT_RANGE number of `name` below `parent`, or `parent` when there is no room. `name` has fewer than
 * RANGE_NAME_SIZE bytes. */
enum range_number range_names_number(enum range_number parent, const char *domain, const char *name);

/* The same for the name with '#' in place of each number. */
enum range_number range_names_pattern(enum range_number parent, const char *domain, const char *name);

#endif
