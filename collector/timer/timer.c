#include "collector/timer/timer.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/tally/event_pairs.h"
#include "collector/tally/queue.h"
#include "collector/tally/tally.h"
#include "collector/timer/cupti_buffers.h"
#include "collector/timer/timer_cupti.h"

#define YIELD_WAIT (1500 * MILLISECOND)
#define SILENCE_WAIT (200 * MILLISECOND)
#define LONG_SILENCE_WAIT (3 * SECOND)
#define IDLE_WAIT (100 * MILLISECOND)
#define DEAD_TIMESTAMPS 2000
#define UNANSWERED_LAUNCHES 32768 /* more than a device queues: about 1,000 on each of up to 32 connections */

/* Held across every call that controls CUPTI. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum format_timer times_from;
static _Atomic uint64_t lost_at;
static _Atomic bool abandoned;
static const char *rival; /* the program's call that showed it to use CUPTI itself */
static bool tracing;

enum format_timer timer_of_times(void)
{
    return times_from;
}

uint64_t timer_lost_at(void)
{
    return lost_at;
}

static void use_events(void)
{
    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    if (connections && strcmp(connections, "1") == 0)
        notice_tell("with CUDA_DEVICE_MAX_CONNECTIONS=1, timing events can keep streams from overlapping, "
                    "which slows the program; the CUPTI timer does not");
    state_timer_in_use = times_from = TIMER_EVENTS;
}

static void only_count(const char *reason, const char *detail)
{
    state_timer_in_use = TIMER_NONE;
    lost_at = clock_now();
    notice_tell("%s (%s); launches are counted from here on, but not timed", reason, detail);
}

void timer_start(void)
{
    char why[300] = "";
    pthread_mutex_lock(&lock);
    if (state_settings()->timer == TIMER_WANTED_EVENTS) {
        use_events();
    } else if (rival) {
        only_count("the program uses CUPTI itself", rival);
    } else {
        enum cupti_outcome outcome = timer_cupti_attach(why, sizeof why);
        if (outcome == CUPTI_ATTACHED) {
            state_timer_in_use = times_from = TIMER_CUPTI;
        } else if (outcome == CUPTI_TAKEN) {
            only_count("another profiler holds CUPTI", why);
        } else {
            notice_tell("%s; timing with CUDA events, which include launch gaps", why);
            use_events();
        }
    }
    pthread_mutex_unlock(&lock);
}

void timer_abandon(void)
{
    abandoned = true;
    state_timer_in_use = TIMER_NONE;
}

static uint64_t pending_times(void)
{
    tally_lock();
    queue_drain_locked();
    uint64_t pending = tally_pending();
    tally_unlock();
    return pending;
}

/* Records can be lost, so a count alone might be waited for in vain. CUPTI holds a buffer for all work in flight. */
static bool cupti_expects_more(void)
{
    return pending_times() && (cupti_buffers_lent() || cupti_buffers_idle_ns() < IDLE_WAIT);
}

static bool events_expect_more(void)
{
    queue_drain();
    return event_pairs_pending();
}

static void gather_all(void)
{
    while (cupti_buffers_read_one()) {
    }
}

/* No buffer of khook's may be left with CUPTI, which would hand it to the next owner. */
static void let_go_of_cupti(uint64_t deadline)
{
    state_timer_in_use = TIMER_NONE;
    for (;; clock_pause()) {
        timer_cupti_flush(false);
        gather_all();
        if (!cupti_expects_more() || clock_steady() > deadline)
            break;
    }
    timer_cupti_detach();
    cupti_buffers_retire();
    gather_all();
    tracing = false;
}

void timer_yield(const char *call)
{
    int saved = errno;
    uint64_t deadline = clock_steady() + YIELD_WAIT;
    if (!abandoned && clock_lock_by(&lock, deadline + SECOND)) {
        enum format_timer timer = state_timer_in_use;
        rival = call;
        if (timer == TIMER_CUPTI)
            let_go_of_cupti(deadline);
        /* Events would distort the other profiler's figures, so they stay only if the user asked for them. */
        if (timer != TIMER_NONE && state_settings()->timer != TIMER_WANTED_EVENTS)
            only_count("the program has started a profiler of its own, which needs CUPTI", call);
        pthread_mutex_unlock(&lock);
    }
    errno = saved;
}

void timer_leave(CUcontext context, int device)
{
    if (times_from != TIMER_EVENTS)
        return;
    queue_drain();
    event_pairs_leave(context, device);
}

void timer_resume(void)
{
    if (!clock_lock_by(&lock, clock_steady() + YIELD_WAIT))
        return;
    if (state_timer_in_use == TIMER_CUPTI && !tracing) {
        const char *refusal = timer_cupti_trace(true);
        tracing = true;
        if (refusal) {
            let_go_of_cupti(0);
            notice_tell("CUPTI refuses to trace (%s); timing with CUDA events, which include launch gaps", refusal);
            use_events();
        }
    }
    pthread_mutex_unlock(&lock);
}

bool timer_rest(bool impatient)
{
    bool resting = true;
    pthread_mutex_lock(&lock);
    if (tracing) {
        timer_cupti_flush(false);
        gather_all();
        resting = impatient || !cupti_expects_more();
        tracing = !resting;
        if (resting)
            timer_cupti_trace(false);
    } else if (times_from == TIMER_EVENTS) {
        resting = impatient || !events_expect_more();
    }
    pthread_mutex_unlock(&lock);
    return resting;
}

void timer_enter_worker(void)
{
    /* Or a query of any event would invalidate a capture that another thread has open. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
}

static void flush(bool unfinished_too)
{
    pthread_mutex_lock(&lock);
    if (state_timer_in_use == TIMER_CUPTI && (tracing || cupti_buffers_lent()))
        timer_cupti_flush(unfinished_too);
    pthread_mutex_unlock(&lock);
}

void timer_flush(void)
{
    flush(false);
}

void timer_flush_unfinished(void)
{
    gather_all();
    tally_lock();
    uint64_t bad_before = tally_counts.bad_times;
    tally_unlock();
    flush(true);
    gather_all();
    /* Records without times are now those of work that has not finished, and no fault of CUPTI's. */
    tally_lock();
    tally_counts.pending += tally_counts.bad_times - bad_before;
    tally_counts.bad_times = bad_before;
    tally_unlock();
}

bool timer_gather(void)
{
    return times_from == TIMER_EVENTS ? event_pairs_gather() : cupti_buffers_read_one();
}

bool timer_expects_more(void)
{
    return times_from == TIMER_EVENTS ? events_expect_more()
                                      : state_timer_in_use == TIMER_CUPTI && cupti_expects_more();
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

void timer_check(void)
{
    pthread_mutex_lock(&lock);
    if (state_timer_in_use == TIMER_CUPTI && is_silent()) {
        timer_cupti_flush(true);
        gather_all();
        if (!cupti_buffers_records()) {
            let_go_of_cupti(0);
            notice_tell("CUPTI delivers no records, as when it is older than the GPU; timing with CUDA events "
                        "from here on; set KHOOK_CUPTI to a newer libcupti");
            use_events();
        }
    } else if (state_timer_in_use == TIMER_CUPTI && cupti_buffers_bad_in_a_row() >= DEAD_TIMESTAMPS) {
        let_go_of_cupti(0);
        only_count("CUPTI has stopped giving times", "its records' timestamps are zero");
    } else if (state_timer_in_use == TIMER_CUPTI && has_fallen_silent()) {
        let_go_of_cupti(0);
        only_count("CUPTI has stopped giving times", "its records no longer come");
    }
    pthread_mutex_unlock(&lock);
}
