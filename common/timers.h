/* The sources of GPU times: a row for each. Any thread. */
#ifndef KHOOK_COMMON_TIMERS_H
#define KHOOK_COMMON_TIMERS_H

#include <stdbool.h>

/* CUPTI 13.0 Update 1, whose notes list as mended a deadlock in switching kernel records off. They do not say since
 * when. */
#define CUPTI_FIRST_SAFE_TO_STOP 130001

enum timer_trait {
    TIMER_GAPS = 1,   /* it puts events around each launch, so its times include the gaps between launches */
    TIMER_TRACES = 2, /* the GPU reports each execution, a graph's nodes too, so the time between them is idle */
};

/* Constant, name in reports, traits. Numbers are stored, so rows are only ever added at the end. */
#define TIMERS(X)                   \
    X(NONE, "none", 0)              \
    X(CUPTI, "cupti", TIMER_TRACES) \
    X(EVENTS, "events", TIMER_GAPS)

enum format_timer {
#define X(constant, name, traits) TIMER_##constant,
    TIMERS(X)
#undef X
        TIMER_COUNT
};

static inline const char *timer_name(enum format_timer timer)
{
#define X(constant, name, traits) name,
    static const char *const all[] = {TIMERS(X)};
#undef X
    return all[timer];
}

static inline unsigned timer_traits(enum format_timer timer)
{
#define X(constant, name, traits) traits,
    static const unsigned char all[] = {TIMERS(X)};
#undef X
    return all[timer];
}

static inline bool timer_includes_gaps(enum format_timer timer)
{
    return timer_traits(timer) & TIMER_GAPS;
}

static inline bool timer_traces(enum format_timer timer)
{
    return timer_traits(timer) & TIMER_TRACES;
}

#endif
