/* Chooses the source of GPU times, and changes it when CUPTI fails or another profiler wants it. */
#ifndef KHOOK_COLLECTOR_TIMER_TIMER_H
#define KHOOK_COLLECTOR_TIMER_TIMER_H

#include <stdbool.h>

#include "collector/cuda/driver.h"
#include "common/format.h"

/* Any thread. */

enum format_timer timer_of_times(void);
uint64_t timer_lost_at(void);

void timer_start(void);

/* Called before the program's own `call` into CUPTI. khook drains, lets go, and from then on only counts. */
void timer_yield(const char *call);

/* Called before a context is destroyed. With a NULL context, for all those of the device. */
void timer_leave(CUcontext context, int device);

/* In a forked child. */
void timer_abandon(void);

/* Around the opening of the window, so that no launch is counted without being timed. `mid_run`: CUDA started earlier.
 */
void timer_begin_opening(bool mid_run);
void timer_end_opening(void);

/* Only khook's own thread. */

void timer_enter_worker(void);
/* Asks for the times of all finished work. */
void timer_flush(void);
/* Adds some of the times that have come; returns whether there may be more. */
bool timer_gather(void);
bool timer_expects_more(void);
/* At the end: takes the times that unfinished work holds back. */
void timer_flush_unfinished(void);
/* Switches the timer off, unless the window is open. CUPTI may never return from this, so write the totals first. */
void timer_rest(void);
/* Notices a CUPTI that is silent, or whose timestamps have died. */
void timer_check(void);

/* Below the full level of detail, where events are the timer and CUPTI joins them for glimpses. This attaches it,
 * unless it is attached, and may have it trace. If it cannot, `why` says so. */
bool timer_attach(bool and_trace, char *why, size_t size);
/* A profiler of the program's may take it at any time. */
bool timer_is_attached(void);
/* Once the glimpses' times are in. CUPTI may never return from this, so write the totals first. */
void timer_stop_tracing(bool and_detach);

#endif
