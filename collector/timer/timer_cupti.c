/* The CUPTI timer: when it traces, and how khook notices that it has failed. */
#include <stdio.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/state.h"
#include "collector/cuda/cupti_library.h"
#include "collector/tally/queue.h"
#include "collector/tally/tally.h"
#include "collector/timer/cupti_buffers.h"
#include "collector/timer/cupti_filler.h"
#include "collector/timer/cupti_trace.h"
#include "collector/timer/timer_kind.h"

#define SILENCE_WAIT (200 * MILLISECOND)
#define LONG_SILENCE_WAIT (3 * SECOND)
#define IDLE_WAIT (100 * MILLISECOND)
#define DEAD_TIMESTAMPS 2000
#define UNANSWERED_LAUNCHES 32768 /* more than a device queues: about 1,000 on each of up to 32 connections */

static bool tracing;

static uint64_t pending_times(void)
{
    tally_lock();
    queue_drain_locked();
    uint64_t pending = tally_pending_records();
    tally_unlock();
    return pending;
}

/* Records can be lost, so a count alone might be waited for in vain. CUPTI holds a buffer for all work in flight. */
static bool has_work_in_flight(void)
{
    return pending_times() && (cupti_buffers_lent() || cupti_buffers_idle_ns() < IDLE_WAIT);
}

static void gather_all(void)
{
    while (cupti_buffers_read_one()) {
    }
}

/* No buffer of khook's may be left with CUPTI, which would hand it to the next owner. */
static void let_go(uint64_t deadline)
{
    state_timer_in_use = TIMER_NONE;
    for (;; clock_pause()) {
        cupti_trace_flush(false);
        gather_all();
        if (!has_work_in_flight() || clock_steady() > deadline)
            break;
    }
    cupti_trace_detach();
    cupti_buffers_retire();
    gather_all();
    tracing = false;
}

static bool start(struct timer_failure *failure)
{
    char why[300] = "";
    enum cupti_outcome outcome = cupti_trace_attach(why, sizeof why);
    if (outcome == CUPTI_TAKEN) {
        failure->next = TIMER_NONE;
        snprintf(failure->why, sizeof failure->why, "another profiler holds CUPTI (%s)", why);
    } else if (outcome == CUPTI_UNUSABLE) {
        failure->next = TIMER_EVENTS;
        snprintf(failure->why, sizeof failure->why, "%s; timing with CUDA events, which include launch gaps", why);
    }
    return outcome == CUPTI_ATTACHED;
}

static bool resume(bool mid_run, struct timer_failure *failure)
{
    if (tracing)
        return true;
    const char *refusal = cupti_trace_on(mid_run);
    tracing = true;
    if (!refusal)
        return true;
    let_go(0);
    failure->next = TIMER_EVENTS;
    snprintf(failure->why, sizeof failure->why,
             "CUPTI refuses to trace (%s); timing with CUDA events, which include launch gaps", refusal);
    return false;
}

/* An older CUPTI goes on tracing, and the records of launches outside the window are thrown away. */
static void rest(void)
{
    if (!tracing)
        return;
    tracing = false;
    if (cupti.version >= CUPTI_FIRST_SAFE_TO_STOP)
        cupti_trace_off();
    else
        DEBUG("cupti", "records stay on, since this release can deadlock when they are switched off");
}

static void flush_unfinished(void)
{
    gather_all();
    tally_lock();
    uint64_t bad_before = tally_counts.bad_times;
    tally_unlock();
    cupti_trace_flush(true);
    gather_all();
    /* Records without times are now those of work that has not finished, and no fault of CUPTI's. */
    tally_lock();
    tally_counts.pending += tally_counts.bad_times - bad_before;
    tally_counts.bad_times = bad_before;
    tally_unlock();
}

static void flush(bool unfinished_too)
{
    if (!tracing && !cupti_buffers_lent())
        return;
    if (unfinished_too)
        flush_unfinished();
    else
        cupti_trace_flush(false);
}

static bool expects_more(void)
{
    return state_timer() == TIMER_CUPTI && has_work_in_flight();
}

/* A working CUPTI asks for a buffer during the first launch. If it did, a long kernel may be holding that back, so only
 * a wait for the GPU that has ended since shows that records are due. */
static bool is_silent(void)
{
    static uint64_t suspected_at;
    tally_lock();
    struct tally_counts counts = tally_counts;
    tally_unlock();
    bool asked = cupti_buffers_requests();
    if (cupti_buffers_records() || counts.launches < 2)
        return false;
    if (!suspected_at && (!asked || counts.last_wait >= counts.last_launch))
        suspected_at = clock_steady();
    return suspected_at && clock_steady() - suspected_at >= (cupti_buffers_lent() ? LONG_SILENCE_WAIT : SILENCE_WAIT);
}

/* When its pool on the device is exhausted, CUPTI says nothing and gives no further record. */
static bool has_fallen_silent(void)
{
    static uint64_t records, launches, suspected_at;
    tally_lock();
    uint64_t launched = tally_counts.launches, pending = tally_pending();
    tally_unlock();
    if (records != cupti_buffers_records() || !pending) {
        records = cupti_buffers_records();
        launches = launched;
        suspected_at = 0;
    }
    if (!suspected_at && launched >= launches + UNANSWERED_LAUNCHES)
        suspected_at = clock_steady();
    return records && suspected_at && clock_steady() - suspected_at >= LONG_SILENCE_WAIT;
}

static bool fail(struct timer_failure *failure, enum format_timer next, const char *why)
{
    let_go(0);
    failure->next = next;
    snprintf(failure->why, sizeof failure->why, "%s", why);
    return false;
}

static bool check(struct timer_failure *failure)
{
    if (is_silent()) {
        cupti_trace_flush(true);
        gather_all();
        if (cupti_buffers_records())
            return true;
        return fail(failure, TIMER_EVENTS,
                    "CUPTI delivers no records, as when it is older than the GPU; timing with CUDA events from here "
                    "on; set KHOOK_CUPTI to a newer libcupti");
    }
    if (cupti_buffers_bad_in_a_row() >= DEAD_TIMESTAMPS)
        return fail(failure, TIMER_NONE, "CUPTI has stopped giving times (its records' timestamps are zero)");
    if (has_fallen_silent())
        return fail(failure, TIMER_NONE, "CUPTI has stopped giving times (its records no longer come)");
    cupti_filler_close_stale_buffer();
    return true;
}

const struct timer timer_cupti = {.start = start,
                                  .resume = resume,
                                  .rest = rest,
                                  .flush = flush,
                                  .check = check,
                                  .let_go = let_go,
                                  .gather = cupti_buffers_read_one,
                                  .expects_more = expects_more};
