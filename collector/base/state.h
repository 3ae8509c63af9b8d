/* What the collector is doing now: whether it records, with which settings and which timer. Any thread. */
#ifndef KHOOK_COLLECTOR_BASE_STATE_H
#define KHOOK_COLLECTOR_BASE_STATE_H

#include <stdatomic.h>
#include <stdbool.h>

#include "common/format.h"
#include "common/settings.h"

/* One word, so that a hook needs one load to learn that it has nothing to do. */
enum {
    STATE_STARTED = 1,   /* CUDA is in use; cleared in a forked child, and at the end */
    STATE_NAMELESS = 2,  /* no glimpse is open or near */
    STATE_RECORDING = 4, /* the window is open */
    STATE_CAPTURE = 8    /* added once for each stream capture in progress */
};
extern _Atomic uint32_t state_word;

static inline bool state_started(void)
{
    return atomic_load_explicit(&state_word, memory_order_acquire) & STATE_STARTED;
}

static inline bool state_recording(void)
{
    return atomic_load_explicit(&state_word, memory_order_acquire) & STATE_RECORDING;
}

static inline bool state_capturing(void)
{
    return atomic_load_explicit(&state_word, memory_order_acquire) >= STATE_CAPTURE;
}

/* Whether launches are being described: while recording, and during a capture, whose graph may be replayed later. */
static inline bool state_describing(void)
{
    return atomic_load_explicit(&state_word, memory_order_acquire) >= STATE_RECORDING;
}

static inline bool state_word_names(uint32_t word)
{
    return word >= (STATE_RECORDING | STATE_NAMELESS) ? word >= STATE_CAPTURE : word >= STATE_RECORDING;
}

/* Whether adapters are to tell of operators. Below the full level of detail, only in glimpses and captures. */
static inline bool state_naming(void)
{
    return state_word_names(atomic_load_explicit(&state_word, memory_order_acquire));
}

void state_set_nameless(bool nameless);

/* The glimpse that a launch is in now (common/glimpses.h). Only launch/glimpse.c changes it. */
extern _Atomic uint8_t state_open_glimpse;

static inline uint8_t state_glimpse(void)
{
    return atomic_load_explicit(&state_open_glimpse, memory_order_acquire);
}

void state_set_recording(bool on);

/* `change` is 1 or -1. */
void state_count_capture(int change);

/* The end of the process stops the hooks, but leaves the window open. */
bool state_window_is_open(void);

/* Whether work that started on the GPU at `time` belongs to the last window. */
bool state_window_covers(uint64_t time);

/* Read from the environment on first use, and once more when CUDA starts, since a program may set them for itself. */
const struct settings *state_settings(void);

/* That second reading. `complain` gets a line for each bad value. `hooked`: the program's calls pass the hooks. */
void state_load_settings(void (*complain)(const char *line), bool hooked);

static inline bool state_is_full(void)
{
    return state_glimpse() == GLIMPSE_ALWAYS;
}

/* Calls `changed` now, and whenever state_describing() or state_naming() changes: on the thread that changed it, which
 * may be khook's own or one inside a driver call, and never twice at once. There is room for 4. */
void state_listen(void (*changed)(bool describing));

/* Only timer.c changes it. */
extern _Atomic enum format_timer state_timer_in_use;

static inline enum format_timer state_timer(void)
{
    return atomic_load_explicit(&state_timer_in_use, memory_order_acquire);
}

/* Whether each node of a graph gives a record of its own. */
bool state_times_nodes(void);

/* Whether it does so at least in some glimpses. */
bool state_may_time_nodes(void);

#endif
