/* Each site's times by the glimpse that they came from, for the intervals of estimates. Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_GLIMPSED_H
#define KHOOK_COLLECTOR_TALLY_GLIMPSED_H

#include <stdbool.h>

#include "common/format.h"

bool glimpsed_start(void);

/* Does nothing unless the glimpse is a sample. */
void glimpsed_add(enum site_number site, uint8_t glimpse, uint32_t count, uint64_t ns);

/* Launches outside glimpses, in the steps of that site. */
void glimpsed_add_unsampled(enum site_number steps, uint64_t count);

#endif
