/* How far a profile can be trusted: what was seen, timed and lost. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_COVERAGE_H
#define KHOOK_REPORT_ANALYZE_COVERAGE_H

#include "report/read/profile.h"

struct coverage {
    /* Executions of kernels, copies and memsets. */
    uint64_t executions, timed, unhooked, folded;
    uint64_t estimated, unknown; /* outside glimpses: those that have an estimate, and those that have none */
    uint64_t estimated_ns;       /* part of gpu_ns */
    uint64_t replay_ns, node_ns; /* of graphs that were split: their replays' own time, and that of their nodes */
    uint64_t in_whole_graphs;    /* those that have no time of their own because their graph was timed whole */
    uint64_t in_shared_graph;    /* the nodes of the graph that stands for many, which has no one size */
    bool shared_graph_whole;
    uint64_t kernels, unhooked_kernels;
    uint64_t gpu_ns;    /* all GPU time */
    uint64_t kernel_ns; /* of kernels, and of graphs that were timed whole */
    /* Parts of kernel_ns. */
    uint64_t operator_ns;   /* under an operator whose source is not `kernel` */
    uint64_t shaped_ns;     /* of that, where the arguments are known */
    uint64_t classed_ns;    /* of that, in size classes */
    uint64_t named_only_ns; /* of operator_ns, folded into the rows of operators */
    uint64_t graph_ns, not_split_ns;
    uint64_t folded_ns; /* part of gpu_ns */
};

struct coverage coverage_of(const struct profile *profile);

/* Adds a warning for each kind of loss. */
void coverage_warn(struct profile *profile);

#endif
