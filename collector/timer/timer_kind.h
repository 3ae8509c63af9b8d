/* What timer.c asks of each source of times. It passes over an operation that is NULL. */
#ifndef KHOOK_COLLECTOR_TIMER_TIMER_KIND_H
#define KHOOK_COLLECTOR_TIMER_TIMER_KIND_H

#include "collector/cuda/driver.h"
#include "common/timers.h"

/* Why a timer cannot go on, as a line for the user, and which is to take its place. */
struct timer_failure {
    enum format_timer next;
    char why[400];
};

struct timer {
    /* Under the timer's lock. Those that take a failure return false after filling it in, and have then let go. */
    bool (*start)(struct timer_failure *failure);
    bool (*resume)(bool mid_run, struct timer_failure *failure); /* the window opens */
    void (*rest)(void);                                          /* it is closed, and its times are in */
    void (*flush)(bool unfinished_too);                          /* asks for the times of finished work */
    bool (*check)(struct timer_failure *failure);                /* after each periodic flush: whether it still works */
    void (*let_go)(uint64_t deadline);                           /* another profiler needs what it holds */

    /* Without it. */
    bool (*gather)(void); /* adds some of the times that have come, and returns whether there may be more */
    bool (*expects_more)(void);
    void (*leave)(CUcontext context, int device); /* as timer_leave() */
};

extern const struct timer timer_cupti, timer_events;

/* Below the full level of detail: the event timer, and CUPTI beside it for glimpses. */
extern const struct timer timer_both;

/* Under the timer's lock, as their namesakes in timer.h. */
bool timer_both_attach(struct timer_failure *failure);
bool timer_both_trace(struct timer_failure *failure);
void timer_both_rest(void);
extern _Atomic bool timer_both_is_attached;

#endif
