/* Joins CUPTI's records to the launches that caused them. A failed join loses a shape, never a time or a count.
 * Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_JOIN_H
#define KHOOK_COLLECTOR_TALLY_JOIN_H

#include "collector/tally/entry.h"
#include "common/format.h"

/* One record, free of CUPTI's layouts. */
struct join_record {
    struct format_site site; /* its kind, device and geometry; for a copy its direction too */
    const char *name;
    uint32_t registers, static_shared;
    uint64_t start, end, bytes;
    uint64_t node;
    uint32_t correlation, stream;
    uint32_t merged; /* how many copies of a batch it stands for; 0 if unknown */
};

bool join_start(void);

/* Does nothing unless CUPTI is the timer. */
void join_expect(const struct entry *entry, uint32_t thread);
void join_cancel(const struct entry *entry);

/* Returns whether the record had a time. */
bool join_record(const struct join_record *record);

/* Calls with ids just below this one began while the window was closed, and could not be announced. 0 for none. */
void join_ignore_before(uint32_t correlation);

#endif
