/* CUPTI hands a buffer back when all its records are complete, and goes on adding to it until it is full. On a GPU that
 * is never idle its newest record is never complete, so at 100 launches a second the times would be half a minute late.
 * A forced flush would lose the times of the work in flight. Instead khook's thread fills the open buffer with records
 * of a call that does nothing, and CUPTI hands it back as soon as that work has ended. Only under the timer's lock. */
#ifndef KHOOK_COLLECTOR_TIMER_CUPTI_FILLER_H
#define KHOOK_COLLECTOR_TIMER_CUPTI_FILLER_H

/* Before CUPTI is given the buffers' callbacks. */
void cupti_filler_prepare(void);

/* After each periodic flush, on khook's own thread. */
void cupti_filler_close_stale_buffer(void);

/* Before another profiler gets CUPTI. */
void cupti_filler_leave(void);

#endif
