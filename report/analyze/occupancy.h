/* How much of a GPU a launch can fill, from its geometry and its kernel's needs. Any thread. */
#ifndef KHOOK_REPORT_ANALYZE_OCCUPANCY_H
#define KHOOK_REPORT_ANALYZE_OCCUPANCY_H

#include "report/read/profile.h"

/* Where it is unknown, `limit` is NULL and the fractions are NaN. */
struct occupancy {
    uint32_t blocks;   /* that one multiprocessor holds at once */
    const char *limit; /* "threads", "registers", "shared memory" or "blocks" */
    double share;      /* of a multiprocessor's threads that those blocks have */
    double waves;      /* how many times the grid fills the GPU */
    double fill;       /* the share of the multiprocessors that have a block, if all blocks take equally long */
};

struct occupancy occupancy_of(const struct profile_site *site);

#endif
