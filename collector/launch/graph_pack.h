/* An executable graph's list of nodes, in a few bytes for each. A server keeps hundreds of graphs of thousands of nodes
 * and changes none of them, so the list is unpacked only when it is needed. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_PACK_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_PACK_H

#include "collector/cuda/driver.h"
#include "collector/tally/generation.h"

#define GRAPH_ANY_LAG UINT16_MAX

struct graph_node {
    CUgraphNode handle; /* by which the program changes it; it may since have been destroyed */
    struct generation_node run;
    uint32_t description; /* which of its graph's descriptions is its own, where those are kept */
    /* Of one without a number: all the nodes before it, but for so many of the last, surely run before it. */
    uint16_t lag;
    bool nested, disabled;
};

/* Each returns NULL when there is no memory, and otherwise what is to be released with free(). */
struct graph_pack *graph_pack(const struct graph_node *nodes, uint32_t count);
struct graph_node *graph_unpack(const struct graph_pack *pack);

size_t graph_pack_size(const struct graph_pack *pack);

#endif
