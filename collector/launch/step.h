/* The step that the process is in. It is one for all threads, so that a backward pass belongs to it too. Any thread.
 * Nothing here changes errno. */
#ifndef KHOOK_COLLECTOR_LAUNCH_STEP_H
#define KHOOK_COLLECTOR_LAUNCH_STEP_H

#include <stdatomic.h>

#include "common/steps.h"

/* One word, so that a launch needs one load. */
struct step_now {
    uint32_t serial; /* 0 outside steps, and in one that is not recorded */
    uint32_t phase;
};

extern _Atomic uint64_t step_word;

static inline struct step_now step_now(void)
{
    uint64_t word = atomic_load_explicit(&step_word, memory_order_relaxed);
    return (struct step_now){(uint32_t)word, (uint32_t)(word >> 32)};
}

/* Whether KHOOK_STEP leaves steps to an engine's adapter. */
bool step_is_for_engines(void);

/* From when an adapter is in place until it steps aside, labels start no step. */
void step_set_engine(enum step_source engine);

void step_begin(const struct step_plan *plan);

/* The engine has nothing to do. */
void step_end(void);

/* A program may give one label in both ways. */
enum step_channel { STEP_BY_NVTX, STEP_BY_PYTORCH };

/* For each range that opens. Returns whether the name is a step's label, whose numbers then tell nothing apart. */
bool step_note_range(enum step_channel channel, const char *name);

/* When CUDA has started: tells of a bad KHOOK_STEP, and records the step that is under way. */
void step_start(void);

/* When recording has stopped: the time until it goes on is no step's. */
void step_cut(void);

#endif
