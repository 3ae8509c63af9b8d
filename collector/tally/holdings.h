/* How much memory each call site holds, and each GPU's total over time. Any thread. It has a lock of its own, which may
 * be taken under the tally's. */
#ifndef KHOOK_COLLECTOR_TALLY_HOLDINGS_H
#define KHOOK_COLLECTOR_TALLY_HOLDINGS_H

#include <stdbool.h>

#include "common/holding_format.h"
#include "common/pulse_format.h"

bool holdings_start(void);

#define HOLDINGS_NOBODY UINT32_MAX /* there was no memory */

/* The index of the holder with this identity, whose other fields are zeros. */
uint32_t holdings_holder(const struct format_holder *identity);

void holdings_add(uint32_t holder, uint64_t bytes);
void holdings_remove(uint32_t holder, uint64_t bytes);

/* Adds what the holders tell to the refusal, and keeps it. */
void holdings_refuse(struct pulse_refusal refusal);

void holdings_describe(struct format_pulse *pulse);

#endif
