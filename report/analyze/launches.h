/* What one row of a table is made of: its distinct launches, and the library calls below its operator. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_LAUNCHES_H
#define KHOOK_REPORT_ANALYZE_LAUNCHES_H

#include "report/analyze/groupings.h"

/* One kernel with one geometry, or one kind of copy. */
struct launch {
    const struct profile_site *site;
    struct totals totals;
    uint64_t in_graph;
};

struct launches {
    VECTOR(struct launch) list;                      /* by time, largest first */
    VECTOR(const struct profile_operator *) library; /* outer calls first */
};

void launches_build(struct launches *launches, const struct group *group);
void launches_free(struct launches *launches);

#endif
