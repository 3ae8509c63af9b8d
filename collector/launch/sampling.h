/* KHOOK_VALUES: samples of the integer tensors that decide an operator's work. These are its ways in from a launch,
 * and are called only if sampling_on(). The launching thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_SAMPLING_H
#define KHOOK_COLLECTOR_LAUNCH_SAMPLING_H

#include "collector/launch/work.h"

/* Set once, when CUDA starts. */
extern _Atomic bool sampling_enabled;

static inline bool sampling_on(void)
{
    return __builtin_expect(atomic_load_explicit(&sampling_enabled, memory_order_relaxed), 0);
}

/* For work that is not captured, once its entry has its site and time, and before any event that times it. A launch
 * that may not start a sample is still counted in its call's, which would otherwise get the time of a part. */
void sampling_before_launch(const struct work *work, bool may_start);

/* After a launch into a capture. */
void sampling_note_node(CUgraph graph, CUgraphNode node, const struct format_site *site);

#endif
