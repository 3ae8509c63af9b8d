/* How far the GPUs have got: the newest launches, each stream's last finished work, and each GPU's oldest work that
 * has not ended, its head. Only under the tally's lock, but for progress_note_wait(). */
#ifndef KHOOK_COLLECTOR_TALLY_PROGRESS_H
#define KHOOK_COLLECTOR_TALLY_PROGRESS_H

#include "collector/tally/entry.h"
#include "common/format.h"
#include "common/pulse_format.h"

/* `usual_time` tells how long a launch of the site has taken so far, or 0. */
void progress_start(uint64_t (*usual_time)(enum site_number site));

/* What the queues and the timers tell. */

void progress_note_launch(const struct entry *entry);
void progress_note_cancel(const struct entry *entry);
void progress_note_time(const struct format_execution *execution, unsigned device);

/* For an execution that came without a time. `node` is its number in its graph. Returns whether that was to be
 * expected, since a look is under way. */
bool progress_note_no_time(const struct format_execution *execution, unsigned device, uint32_t node);

/* From a timer that can ask: the oldest of `owner`'s executions that has not ended, or NULL. */
void progress_note_running(const void *owner, unsigned device, const struct format_execution *execution);

/* A wait for the GPU that began at `start` has succeeded. Any thread, without the lock. */
void progress_note_wait(uint64_t start, bool for_whole_context);

/* CUPTI holds back all the records around unfinished work. A look makes it hand them over, which costs that work its
 * times. So one is due only when nothing has ended for `stuck_ns` more than the launches usually take. */
bool progress_look_is_due(uint64_t now, uint64_t stuck_ns);
void progress_begin_look(bool after_fault);
void progress_end_look(uint64_t now);

/* Whether a timer would tell if the newest launch did not end. */
bool progress_follows_last_launch(void);

struct progress_moment {
    uint64_t now, stuck_ns;
    uint64_t awake_since;   /* the process may have been suspended before */
    uint64_t blocked_since; /* of the oldest call that a thread is in; or 0 */
    bool without_worker;    /* no look will come */
};

/* For each pulse. Fills in the heads and the recent launches, and raises ALARM_GPU. Returns whether the blocked call
 * has gone without progress for `stuck_ns`. */
bool progress_describe(struct format_pulse *pulse, const struct progress_moment *moment);

#endif
