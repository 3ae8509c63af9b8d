/* A graph's node counts in the ranges of its capture and in those of its replay. A range that is both, because the
 * program wraps the two in the same name, must still hold the node once. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_RANGE_OVERLAP_H
#define KHOOK_REPORT_ANALYZE_RANGE_OVERLAP_H

#include "report/analyze/groupings.h"

/* `ranges` are the grouping_range rows of these sites, with the totals of their inner ranges added. */
void range_overlap_remove(struct groups *ranges, const struct profile_site *const *sites, size_t count);

#endif
