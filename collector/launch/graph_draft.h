/* A graph's nodes with their whole sites, while an instantiation or an update is being worked out. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_DRAFT_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_DRAFT_H

#include "collector/launch/graph_nodes.h"
#include "collector/launch/graph_pack.h"

/* A child graph, at any depth, and where its nodes lie among all. */
struct graph_child {
    CUgraphNode handle;
    uint64_t structure;
    uint32_t first, count;
};

/* The nodes that do work, in order of creation, with those of child graphs in their place. */
struct graph_draft {
    uint64_t structure; /* a hash of all nodes' types and edges, by their places; 0 if they are not known */
    uint32_t count, child_count;
    struct graph_child *children;
    struct graph_draft_node {
        struct graph_node node;
        struct node_site known;
        uint32_t position; /* among all the nodes of its graph */
    } * nodes;
};

/* False if the driver or memory failed. Either way, the draft is to be finished or freed. */
bool graph_draft_read(struct graph_draft *draft, CUgraph graph);
void graph_draft_free(struct graph_draft *draft);

/* Lets the nodes be found by the numbers that CUPTI's records will bear, where those are known. */
void graph_draft_number(struct graph_draft *draft);

/* Nodes that are told apart by their order each take a row of their own. This spares that memory. */
void graph_draft_forget_order(struct graph_draft *draft);

/* The same for all graphs with the same nodes. */
uint64_t graph_draft_key(const struct graph_draft *draft);

/* The distinct descriptions of the nodes, each of which learns the index of its own. The caller frees them. */
struct node_site *graph_draft_describe(struct graph_draft *draft, uint32_t *count);

/* Gives the nodes their sites in `graph`, and frees the draft. The caller frees the result, which may be NULL. */
struct graph_node *graph_draft_finish(struct graph_draft *draft, enum graph_number graph, bool hot);

/* One node, to be found by its likeness. That of a `hot` graph gets its exact shape and its site from the reserve. */
struct generation_node graph_draft_intern(const struct node_site *known, enum graph_number graph, bool hot);

#endif
