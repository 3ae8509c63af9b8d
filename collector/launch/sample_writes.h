/* The memory that a graph's nodes may write, by their parameters. Any thread, with no lock held. */
#ifndef KHOOK_COLLECTOR_LAUNCH_SAMPLE_WRITES_H
#define KHOOK_COLLECTOR_LAUNCH_SAMPLE_WRITES_H

#include "collector/cuda/driver.h"
#include "common/map.h"

enum node_knowledge {
    NODE_UNKNOWN,
    NODE_HAS_OPERATOR, /* whose tensors have been noted, though it may reach others */
    NODE_HAS_ROLES,    /* its operator is in common/roles.h, and reaches none but its own */
};

typedef void sample_writes_visitor(void *context, uint64_t from, uint64_t to, bool by_address);

/* `known` has the knowledge of each node. False if there is one of which nothing can be told. */
bool sample_writes_walk(CUgraph graph, const struct map *known, sample_writes_visitor *visit, void *context);

#endif
