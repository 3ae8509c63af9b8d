/* Work belongs to the side of a mark on which it was launched. What is learnt after a mark of work that was launched
 * before it goes into the totals as usual, and also into a file of that mark's, so that a report can move it back. */
#ifndef KHOOK_COLLECTOR_TALLY_LATE_H
#define KHOOK_COLLECTOR_TALLY_LATE_H

#include "common/format.h"

/* Under the tally's lock. An era is the time from one mark to the next. Its number wraps. */

extern uint8_t late_era;

/* With the snapshot that the mark keeps, which bears this time. */
void late_mark(uint64_t time);

uint8_t late_era_at(uint64_t time);

void late_keep(uint8_t era, struct format_late change);

/* For each change to the totals on account of a launch of that era. */
#define LATE_NOTE(era, ...)                                    \
    do {                                                       \
        if ((era) != late_era)                                 \
            late_keep(era, (struct format_late){__VA_ARGS__}); \
    } while (0)

/* Only khook's own thread, without the lock. */
void late_write(void);

#endif
