/* The cost of the calls of a size class, from the one that it shows and the sum of the size that moves. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_COST_SIZES_H
#define KHOOK_REPORT_ANALYZE_COST_SIZES_H

#include "report/analyze/cost.h"

/* The mean over `calls` calls of the site's operator, whose sizes add up to `size_sum`; for an exact shape, its cost.
 * FLOPs or bytes that are not linear in the size are unknown, since that sum does not tell them. */
struct cost cost_of_calls(const struct profile_site *site, uint64_t calls, uint64_t size_sum);

#endif
