/* Turns an executable graph's nodes into what its records are joined to. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_GENERATION_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_GENERATION_H

#include "collector/launch/graph_lookalikes.h"

/* Of the enabled nodes. NULL when there is no memory. */
struct generation *graph_generation_create(const struct graph_node *nodes, uint32_t count);

/* What is left of a node's site under that fate. Its geometry is no longer at hand, and goes too. */
enum site_number graph_generation_blurred(enum site_number site, enum lookalike_fate fate);

#endif
