/* Where the threads' queues and the timers' times meet the totals. One lock guards all of it. It is mostly held by
 * khook's own thread, and never across I/O or a wait, so that a thread whose queue is full can do the work itself. */
#ifndef KHOOK_COLLECTOR_TALLY_TALLY_H
#define KHOOK_COLLECTOR_TALLY_TALLY_H

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

void tally_lock(void);
void tally_unlock(void);

/* The sanitized builds of the tests check that the lock is held, and end the process if it is not. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || defined(CHECK_LOCKS)
#define TALLY_CHECKS_LOCK 1
extern __thread bool tally_held;
#define TALLY_ASSERT_LOCKED() assert(tally_held && "the tally's lock")
#else
#define TALLY_CHECKS_LOCK 0
#define TALLY_ASSERT_LOCKED() ((void)0)
#endif

/* The rest only under the lock. */

extern struct tally_counts {
    uint64_t pending, dropped, bad_times;
    uint64_t never_coming;          /* the part of `pending` whose records were dropped */
    uint64_t pairs;                 /* the part of `pending` that waits for events */
    uint64_t traced;                /* how many records CUPTI has been expected to give */
    uint64_t launches, last_launch; /* how many hooks and callbacks have seen, and when the last */
    uint64_t last_wait;             /* when the last wait for the GPU ended */
} tally_counts;

/* The executions whose times may still come. */
static inline uint64_t tally_pending(void)
{
    TALLY_ASSERT_LOCKED();
    return tally_counts.pending > tally_counts.never_coming ? tally_counts.pending - tally_counts.never_coming : 0;
}

/* Those of them that CUPTI owes. */
static inline uint64_t tally_pending_records(void)
{
    return tally_pending() > tally_counts.pairs ? tally_pending() - tally_counts.pairs : 0;
}

#endif
