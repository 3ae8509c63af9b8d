/* The samples that are kept, and their file. Only khook's own thread, without the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_SAMPLE_STORE_H
#define KHOOK_COLLECTOR_TALLY_SAMPLE_STORE_H

#include "collector/tally/sample_plan.h"

/* Takes over the record, in place of the slot's last. If all of them are then too large, the stratum with the most
 * bytes gives some up. */
void sample_store_keep(struct sample_slot slot, struct format_record *record);

/* Call after the recording has been written, which defines what the samples name. Unless `now`, a large file is
 * written less often. */
void sample_store_write(bool now);

#endif
