/* What is known of the nodes of graphs that can still be instantiated. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_NODES_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_NODES_H

#include "collector/cuda/driver.h"
#include "common/format.h"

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
void graph_nodes_cloned(CUgraph clone, CUgraph original);

/* When a node's parameters change or it is destroyed. Handles are reused, and a stale shape is worse than none. */
void graph_nodes_forget(CUgraphNode node);
void graph_nodes_forget_graph(CUgraph graph);

/* After an executable graph has taken its nodes from this one. What is known of them gives way to newer graphs. */
void graph_nodes_were_used(CUgraph graph);

/* Calls `visit` for each node that does work, in order of creation, with the nodes of child graphs in their place.
 * `top` is the node of `graph` itself that it is, or lies in. False if the driver or memory failed. */
typedef bool (*graph_nodes_visitor)(void *context, CUgraphNode top, bool nested, const struct node_site *known);
bool graph_nodes_walk(CUgraph graph, graph_nodes_visitor visit, void *context);

/* Describes a node by its parameters alone. */
struct node_site graph_nodes_of_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel);
struct node_site graph_nodes_of_copy(const CUDA_MEMCPY3D *copy);
struct node_site graph_nodes_of_memset(uint64_t bytes);

#endif
