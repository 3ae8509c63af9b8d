/* The event timer. The launching threads record its pairs, so there is nothing to switch on or to flush. */
#include <stdlib.h>
#include <string.h>

#include "collector/base/notice.h"
#include "collector/tally/event_pairs.h"
#include "collector/tally/queue.h"
#include "collector/timer/timer_kind.h"

static bool start(struct timer_failure *failure)
{
    (void)failure;
    const char *connections = getenv("CUDA_DEVICE_MAX_CONNECTIONS");
    if (connections && strcmp(connections, "1") == 0)
        notice_tell("with CUDA_DEVICE_MAX_CONNECTIONS=1, timing events can keep streams from overlapping, "
                    "which slows the program; the CUPTI timer does not");
    return true;
}

static bool expects_more(void)
{
    queue_drain();
    return event_pairs_pending();
}

static void leave(CUcontext context, int device)
{
    queue_drain();
    event_pairs_leave(context, device);
}

const struct timer timer_events = {
    .start = start, .gather = event_pairs_gather, .expects_more = expects_more, .leave = leave};
