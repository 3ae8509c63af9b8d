/* Samples of a graph's calls, which are copied just ahead of a replay. Nothing is added to the graph. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_SAMPLE_REPLAY_H
#define KHOOK_COLLECTOR_LAUNCH_SAMPLE_REPLAY_H

#include "collector/cuda/driver.h"
#include "collector/tally/sample_flight.h"

/* After an executable graph has taken all its nodes from this graph. */
void sample_replay_adopt(CUgraphExec exec, CUgraph graph);

/* It is being destroyed, or some of its nodes changed. */
void sample_replay_forget(CUgraphExec exec);

/* `launch` has the time, site and thread of the replay. */
void sample_replay(CUgraphExec exec, CUstream stream, const struct sample_order *launch, bool has_timed_nodes);

#endif
