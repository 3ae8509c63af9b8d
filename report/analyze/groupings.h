/* The ways to group sites that analyses and several writers share, and what can be read from their rows.
 * One thread. */
#ifndef KHOOK_REPORT_ANALYZE_GROUPINGS_H
#define KHOOK_REPORT_ANALYZE_GROUPINGS_H

#include "report/analyze/groups.h"

#define GROUP_NO_RANGE "(no range)"

/* In these four, graphs that were timed whole are the row PROFILE_NOT_SPLIT. */
extern const struct grouping grouping_bucket; /* all GPU time */
extern const struct grouping grouping_kernel; /* kernels only */
extern const struct grouping grouping_name;   /* all GPU time; work without an operator is under its own name */
extern const struct grouping grouping_op;     /* likewise, but each distinct call apart */

extern const struct grouping grouping_graph; /* the graphs' nodes and launches */
extern const struct grouping grouping_range; /* a range with all that is inside it; and GROUP_NO_RANGE */
extern const struct grouping grouping_stack; /* GPU work and host calls by groups_stack_of() */
extern const struct grouping grouping_rank;  /* all GPU time by process */
extern const struct grouping grouping_copy;  /* copies by direction */
extern const struct grouping grouping_call;  /* the host's calls by name */

/* For `belongs`: a kernel, a copy, or a graph's launch that was timed whole. Together they hold all GPU time. */
bool groupings_is_gpu_time(const struct profile_site *site);

/* A graph's time is its nodes' or nobody's, whichever operator launched it. */
static inline const struct profile_operator *groups_operator_of(const struct profile_site *site)
{
    return site->kind == SITE_GRAPH ? NULL : site->op;
}

/* Where there is a Python stack, the native one mostly shows the interpreter. */
static inline const struct profile_stack *groups_stack_of(const struct profile_site *site)
{
    return site->python_stack ? site->python_stack : site->native_stack;
}

/* A percentile of one call in a row of grouping_op: the sum of that percentile over the kernels that it launches. */
uint64_t group_call_time(const struct group *group, double fraction);
/* Whether the row is PROFILE_NOT_SPLIT. */
bool group_is_not_split(const struct group *group);

#endif
