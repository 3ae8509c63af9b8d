/* Executable graphs. Each keeps its own list of sites, which outlives the graph that it was made from. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_GRAPH_EXEC_H
#define KHOOK_COLLECTOR_LAUNCH_GRAPH_EXEC_H

#include "collector/launch/graph_nodes.h"

/* Each is called after the driver has done the same. */
void graph_exec_created(CUgraphExec handle, CUgraph graph);
void graph_exec_updated(CUgraphExec handle, CUgraph graph);
void graph_exec_set_node(CUgraphExec handle, CUgraphNode node, const struct node_site *known);
void graph_exec_set_child(CUgraphExec handle, CUgraphNode node, CUgraph child);
void graph_exec_enable_node(CUgraphExec handle, CUgraphNode node, bool enabled);

/* Called before the driver does, since it may then reuse the handle at once. */
void graph_exec_destroying(CUgraphExec handle);

/* The graph's number and its current generation; zeros for one that khook did not see made. */
void graph_exec_launching(CUgraphExec handle, enum graph_number *graph, enum generation_number *generation);

#endif
