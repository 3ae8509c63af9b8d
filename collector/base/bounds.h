/* How often each table was found full. Any thread. */
#ifndef KHOOK_COLLECTOR_BASE_BOUNDS_H
#define KHOOK_COLLECTOR_BASE_BOUNDS_H

#include <stdint.h>

#include "common/bounds.h"

void bounds_count(enum bound bound);
uint64_t bounds_read(enum bound bound);

#endif
