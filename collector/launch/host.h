/* The time that the program's threads spend in driver calls. The calling thread. Nothing here changes errno. */
#ifndef KHOOK_COLLECTOR_LAUNCH_HOST_H
#define KHOOK_COLLECTOR_LAUNCH_HOST_H

#include "collector/base/clock.h"
#include "collector/base/state.h"
#include "collector/tally/queue.h"

enum host_weight {
    HOST_LIGHT,   /* counted and timed: programs make such calls in a spin */
    HOST_SLOW,    /* also in the timeline, with its operator, range and first stack */
    HOST_BLOCKING /* and each call path apart: the question is who waited */
};

/* The time to pass to host_end(), or 0 when the call is not to be recorded. `symbol` must last. */
static inline uint64_t host_begin(const char *symbol)
{
    struct thread *thread = state_recording() ? queue_thread() : NULL;
    if (!thread || thread->depth)
        return 0;
    uint64_t now = clock_now();
    thread_call_open(&thread->driver_call, symbol, NO_SITE, now);
    return now;
}

/* After that, for a call that exists to wait: finds its site first, since it may never return. */
void host_describe_wait(enum string_number name, uint16_t flags);

void host_end(uint64_t start, enum string_number name, enum host_weight weight, uint16_t flags);

#endif
