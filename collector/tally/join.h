/* Joins CUPTI's records to the launches that caused them. A failed join loses a shape, never a time or a count.
 * Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_JOIN_H
#define KHOOK_COLLECTOR_TALLY_JOIN_H

#include "collector/tally/entry.h"
#include "collector/tally/join_record.h"

bool join_start(void);

/* Does nothing unless CUPTI is the timer. */
void join_expect(const struct entry *entry, uint32_t thread);
void join_cancel(const struct entry *entry);

/* Returns whether the record had a time. */
bool join_record(const struct join_record *record);

/* Called when records have been joined or dropped. Those that wait for others which will not come are joined now. */
void join_stragglers(void);

/* When CUPTI has been let go. Its ids begin anew when it is attached again. */
void join_forget_ids(void);

/* Calls with ids just below this one began while the window was closed, and could not be announced. 0 for none. */
void join_ignore_before(uint32_t correlation);

#endif
