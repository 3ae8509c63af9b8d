/* Events stay in use throughout. CUPTI is attached beside them, and traces only around glimpses. */
#include <stdio.h>

#include "collector/base/state.h"
#include "collector/cuda/cupti_library.h"
#include "collector/tally/join.h"
#include "collector/tally/queue.h"
#include "collector/tally/tally.h"
#include "collector/timer/cupti_filler.h"
#include "collector/timer/cupti_trace.h"
#include "collector/timer/timer_kind.h"

_Atomic bool timer_both_is_attached;

bool timer_both_attach(struct timer_failure *failure)
{
    char why[300] = "";
    bool is_open = cupti_open(why, sizeof why);
    if (is_open && cupti.version < CUPTI_FIRST_SAFE_TO_STOP) {
        snprintf(failure->why, sizeof failure->why,
                 "this CUPTI (version %u) can deadlock when its records are switched off; set KHOOK_CUPTI to that of "
                 "CUDA 13.0 Update 1 or later",
                 cupti.version);
        return false;
    }
    enum cupti_outcome outcome = is_open ? cupti_trace_attach(why, sizeof why) : CUPTI_UNUSABLE;
    snprintf(failure->why, sizeof failure->why, outcome == CUPTI_TAKEN ? "another profiler holds CUPTI (%s)" : "%s",
             why);
    timer_both_is_attached = outcome == CUPTI_ATTACHED;
    cupti_is_standing_by = timer_both_is_attached && state_settings()->detail == DETAIL_SAMPLED;
    return timer_both_is_attached;
}

static void note_detached(void)
{
    timer_both_is_attached = cupti_is_standing_by = false;
    state_timer_in_use = TIMER_EVENTS;
    tally_lock();
    queue_drain_locked();
    join_forget_ids();
    tally_unlock();
}

bool timer_both_trace(struct timer_failure *failure)
{
    if (timer_cupti.resume(false, failure)) {
        state_timer_in_use = TIMER_CUPTI;
        return true;
    }
    note_detached();
    return false;
}

void timer_both_rest(void)
{
    state_timer_in_use = TIMER_EVENTS;
    cupti_filler_leave();
    timer_cupti.rest();
}

static void let_go(uint64_t deadline)
{
    cupti_is_standing_by = false;
    if (timer_both_is_attached)
        timer_cupti.let_go(deadline);
    note_detached();
}

static void flush(bool unfinished_too)
{
    if (timer_both_is_attached)
        timer_cupti.flush(unfinished_too);
}

/* CUPTI is meant to be silent most of the time, so whether it works is judged by the glimpses' records. */
static bool check(struct timer_failure *failure)
{
    (void)failure;
    if (timer_traces(state_timer()))
        cupti_filler_close_stale_buffer();
    return true;
}

static bool gather(void)
{
    bool more_records = timer_cupti.gather();
    return timer_events.gather() || more_records;
}

static bool expects_more(void)
{
    return timer_events.expects_more() || timer_cupti.expects_more();
}

static void leave(CUcontext context, int device)
{
    timer_events.leave(context, device);
}

const struct timer timer_both = {
    .flush = flush, .check = check, .let_go = let_go, .gather = gather, .expects_more = expects_more, .leave = leave};
