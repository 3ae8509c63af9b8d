#include "collector/timer/timer.h"

#include <errno.h>
#include <stdio.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/timer/timer_kind.h"

#define YIELD_WAIT (1500 * MILLISECOND)

static const struct timer only_counting;
static const struct timer *const timers[TIMER_COUNT] = {
    [TIMER_NONE] = &only_counting, [TIMER_CUPTI] = &timer_cupti, [TIMER_EVENTS] = &timer_events};

/* Held across every call that controls a timer. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum format_timer times_from; /* once it is no longer in use, its last times may still be coming */
static _Atomic uint64_t lost_at;
static _Atomic bool abandoned;
static _Atomic int openings; /* threads that are opening the window */
static const char *rival;    /* the program's call that showed it to use CUPTI itself */

static const struct timer *timer_for(enum format_timer kind)
{
    return state_is_full() ? timers[kind] : &timer_both;
}

enum format_timer timer_of_times(void)
{
    return times_from;
}

uint64_t timer_lost_at(void)
{
    return lost_at;
}

static void only_count(const char *why)
{
    state_timer_in_use = TIMER_NONE;
    lost_at = clock_now();
    notice_tell("%s; launches are counted from here on, but not timed", why);
}

static void make_way_for_rival(const char *reason)
{
    char why[200];
    snprintf(why, sizeof why, "%s (%s)", reason, rival);
    only_count(why);
}

/* Tells the user, and returns the timer to try next. */
static enum format_timer report(const struct timer_failure *failure)
{
    if (failure->next == TIMER_NONE)
        only_count(failure->why);
    else
        notice_tell("%s", failure->why);
    return failure->next;
}

/* Starts this timer, or else the first of those after it that works. */
static void use(enum format_timer wanted)
{
    struct timer_failure failure;
    while (timers[wanted]->start && !timers[wanted]->start(&failure))
        wanted = report(&failure);
    if (wanted != TIMER_NONE)
        state_timer_in_use = times_from = wanted;
    DEBUG("timer", "using %s", timer_name(wanted));
}

/* For the program's threads. Only the first of them waits for a call into CUPTI that does not return. */
static bool lock_unless_stuck(uint64_t deadline)
{
    static _Atomic bool stuck;
    bool locked = clock_lock_by(&lock, stuck ? 0 : deadline);
    stuck = !locked;
    if (!locked)
        notice_tell(
            "a call into CUPTI has not returned; nothing is recorded until it does. KHOOK_TIMER=events avoids CUPTI");
    return locked;
}

void timer_start(void)
{
    if (!lock_unless_stuck(clock_steady() + YIELD_WAIT))
        return;
    if (state_settings()->timer == TIMER_WANTED_EVENTS || !state_is_full())
        use(TIMER_EVENTS);
    else if (rival)
        make_way_for_rival("the program uses CUPTI itself");
    else
        use(TIMER_CUPTI);
    pthread_mutex_unlock(&lock);
}

void timer_abandon(void)
{
    abandoned = true;
    state_timer_in_use = TIMER_NONE;
}

void timer_yield(const char *call)
{
    int saved = errno;
    uint64_t deadline = clock_steady() + YIELD_WAIT;
    if (!abandoned && lock_unless_stuck(deadline + SECOND)) {
        enum format_timer in_use = state_timer();
        rival = call;
        if (timer_for(in_use)->let_go)
            timer_for(in_use)->let_go(deadline);
        /* Events would distort the other profiler's figures, so they stay only if the user asked for them. */
        if (in_use != TIMER_NONE && state_settings()->timer != TIMER_WANTED_EVENTS && state_is_full())
            make_way_for_rival("the program has started a profiler of its own, which needs CUPTI");
        pthread_mutex_unlock(&lock);
    }
    errno = saved;
}

void timer_leave(CUcontext context, int device)
{
    const struct timer *timer = timer_for(times_from);
    if (timer->leave)
        timer->leave(context, device);
}

static void resume(bool mid_run)
{
    struct timer_failure failure;
    while (timer_for(state_timer())->resume && !timer_for(state_timer())->resume(mid_run, &failure))
        use(report(&failure));
}

void timer_begin_opening(bool mid_run)
{
    openings++;
    if (!state_is_full() || !lock_unless_stuck(clock_steady() + YIELD_WAIT))
        return;
    resume(mid_run);
    pthread_mutex_unlock(&lock);
}

void timer_end_opening(void)
{
    openings--;
}

void timer_rest(void)
{
    pthread_mutex_lock(&lock);
    const struct timer *timer = timer_for(times_from);
    if (!openings && !state_window_is_open() && timer->rest)
        timer->rest();
    /* If that took long, the window has opened without waiting for it. */
    if (state_window_is_open())
        resume(true);
    pthread_mutex_unlock(&lock);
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
    const struct timer *timer = timer_for(state_timer());
    if (timer->flush)
        timer->flush(unfinished_too);
    pthread_mutex_unlock(&lock);
}

void timer_flush(void)
{
    flush(false);
}

void timer_flush_unfinished(void)
{
    flush(true);
}

bool timer_gather(void)
{
    const struct timer *timer = timer_for(times_from);
    return timer->gather && timer->gather();
}

bool timer_expects_more(void)
{
    const struct timer *timer = timer_for(times_from);
    return timer->expects_more && timer->expects_more();
}

void timer_check(void)
{
    struct timer_failure failure;
    pthread_mutex_lock(&lock);
    const struct timer *timer = timer_for(state_timer());
    if (timer->check && !timer->check(&failure))
        use(report(&failure));
    pthread_mutex_unlock(&lock);
}

static bool attach(struct timer_failure *failure)
{
    if (state_settings()->timer == TIMER_WANTED_EVENTS)
        snprintf(failure->why, sizeof failure->why, "KHOOK_TIMER=events keeps CUPTI out of this run");
    else if (rival)
        snprintf(failure->why, sizeof failure->why, "the program has a profiler of its own, which needs CUPTI (%s)",
                 rival);
    else
        return timer_both_is_attached || timer_both_attach(failure);
    return false;
}

bool timer_attach(bool and_trace, char *why, size_t size)
{
    struct timer_failure failure;
    pthread_mutex_lock(&lock);
    bool works = attach(&failure) && (!and_trace || timer_both_trace(&failure));
    times_from = works && state_settings()->detail == DETAIL_SAMPLED ? TIMER_CUPTI : TIMER_EVENTS;
    pthread_mutex_unlock(&lock);
    if (!works)
        snprintf(why, size, "%s", failure.why);
    return works;
}

bool timer_is_attached(void)
{
    return timer_both_is_attached;
}

void timer_stop_tracing(bool and_detach)
{
    pthread_mutex_lock(&lock);
    if (timer_both_is_attached)
        timer_both_rest();
    if (and_detach) {
        timer_both.let_go(0);
        times_from = TIMER_EVENTS;
    }
    pthread_mutex_unlock(&lock);
}
