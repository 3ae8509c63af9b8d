/* Opens and closes glimpses (common/glimpses.h). In an engine each is one step, and is opened by the thread that begins
 * it. Elsewhere khook's own thread opens them by the clock. Any thread, and only below the full level of detail. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GLIMPSE_H
#define KHOOK_COLLECTOR_LAUNCH_GLIMPSE_H

#include <stdbool.h>
#include <stdint.h>

/* An engine's step begins; and it has nothing to do. */
void glimpse_at_step(void);
void glimpse_at_idle(void);

/* While this is set, a step's glimpse waits for the first step in which tracing is on offer. */
void glimpse_wait_for_tracing(bool waits);
void glimpse_offer_tracing(void);

/* False, and the offer stands, if a glimpse is near or has opened since the last glimpse_status(). */
bool glimpse_withdraw_tracing(void);

/* Has the adapters name operators, so that those of a glimpse which opens soon are known. */
void glimpse_prepare(void);

/* By the clock: `group` is GLIMPSE_NONE to close. It does nothing once glimpses follow steps. */
void glimpse_set(uint8_t group);

/* That of `khook detail`, which overrules the others. */
void glimpse_set_asked(bool asked);

struct glimpse_status {
    uint32_t by_clock, by_step; /* how many random ones there have been */
    bool follows_steps;
    bool is_open_or_near;
};

/* Only khook's own thread. */
struct glimpse_status glimpse_status(void);

#endif
