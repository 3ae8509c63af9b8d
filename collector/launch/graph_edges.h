/* What the edges of one graph say, without those of its child graphs. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_EDGES_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_EDGES_H

#include "collector/cuda/driver.h"

/* `nodes` are all of the graph's, in order of creation. For each, `settled` gets how many of the first nodes surely run
 * before it. Returns a hash that is the same for all graphs whose nodes, by their places in that order, have the same
 * edges in the same order. Where the driver or memory fails, that and all of `settled` are 0. */
uint64_t graph_edges_read(const CUgraphNode *nodes, size_t count, uint32_t *settled);

#endif
