/* The part of some totals that was not measured, but worked out from glimpses, and how far off it may be. Estimates add
 * up like the totals that hold them. docs/concepts/detail.md has the method. One thread. */
#ifndef KHOOK_REPORT_READ_ESTIMATE_H
#define KHOOK_REPORT_READ_ESTIMATE_H

#include <stdbool.h>
#include <stdint.h>

#include "common/glimpses.h"

/* An estimate speaks for its work as long as no more of the executions are unknown. */
#define ESTIMATE_MOST_UNKNOWN 0.05

struct estimate {
    uint64_t count, ns;    /* the executions that were not timed, and the time that is put down for them */
    uint64_t lone_ns;      /* of `ns`, what rests on one group of glimpses, so that its spread is unknown */
    uint64_t unbounded_ns; /* of `ns`, what sampling itself changes: the time of collectives */
    uint64_t unknown;      /* executions like which none was timed; they have no time */
    bool shares_counts;    /* executions outside glimpses have been shared out among the operators */
    uint32_t groups;       /* a bit for each group of glimpses that has a part in it */
    /* What each group would make of `ns`, less the mean of that. Their squares add up to the variance. */
    float residuals[GLIMPSE_GROUPS];
    /* Of a graph's launches whose time has gone to its nodes. */
    uint64_t replay_ns;           /* the time that those launches took */
    uint64_t node_count, node_ns; /* as `count` and `ns`, of the nodes that they ran */
};

void estimate_add(struct estimate *estimate, const struct estimate *more);

/* That of a part of the same work. */
struct estimate estimate_part(const struct estimate *estimate, double share);

/* Half of a 95% interval, for totals of so many executions. NaN where the sample carries none. `estimate` may be NULL,
 * which gives 0. */
double estimate_error_ns(const struct estimate *estimate, uint64_t executions);

/* The same, but in place of NaN it allows for what has no interval to be wrong by its whole size. */
double estimate_doubt_ns(const struct estimate *estimate);

#endif
