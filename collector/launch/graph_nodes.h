/* What is known of the nodes of graphs that can still be instantiated. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_NODES_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_NODES_H

#include "collector/cuda/driver.h"
#include "common/format.h"

#define GRAPH_MAX_NESTING 32
#define GRAPH_MAX_BODIES 64

/* A site of kind 0 stands for a node that does no work that khook counts. */
struct node_site {
    struct format_site site;
    uint64_t bytes;
    int64_t size_offset; /* under a size class */
};

void graph_nodes_remember(CUgraph graph, CUgraphNode node, const struct node_site *known);

/* After the program has added a node itself: it gets the scopes and ranges that are open now. A child graph's nodes get
 * what is known of those of `child`. */
void graph_nodes_added(CUgraph graph, CUgraphNode node, CUgraph child);
void graph_nodes_added_conditional(CUgraph graph, CUgraphNode node, const CUgraph *bodies, size_t count);
void graph_nodes_changed(CUgraphNode node);
void graph_nodes_cloned(CUgraph clone, CUgraph original);

/* When a node is destroyed. Handles are reused, and a stale shape is worse than none. */
void graph_nodes_forget(CUgraphNode node);
void graph_nodes_forget_graph(CUgraph graph);

/* After an executable graph has taken its nodes from this one. What is known of them gives way to newer graphs. */
void graph_nodes_were_used(CUgraph graph);

/* In order of creation. The caller frees the result, which is NULL if the driver or memory failed. */
CUgraphNode *graph_nodes_list(CUgraph graph, size_t *count);

/* `child` is NULL unless the node is a child graph. */
struct node_site graph_nodes_describe(CUgraphNode node, CUgraphNodeType *type, CUgraph *child);

/* Of a conditional node. None if they are not known. */
size_t graph_nodes_bodies(CUgraphNode node, CUgraph bodies[GRAPH_MAX_BODIES]);

/* Gives a description the scopes and ranges that are open now. */
void graph_nodes_put_in_scope(struct node_site *known);

/* Describes a node by its parameters alone. */
struct node_site graph_nodes_of_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel);
struct node_site graph_nodes_of_copy(const CUDA_MEMCPY3D *copy);
struct node_site graph_nodes_of_memset(uint64_t bytes);

#endif
