/* Two runs seldom have the same traffic, so a family's time can change while none of its calls did. This compares only
 * the sizes that both runs have. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_DIFF_ALIKE_H
#define KHOOK_REPORT_ANALYZE_DIFF_ALIKE_H

#include "report/analyze/groups.h"

/* The new run's calls at those sizes: their time, and what it would have been in the old run. */
struct alike {
    double old_ns, new_ns;
    double variance; /* of the difference */
};

/* Both are rows of grouping_family that have a family. */
struct alike diff_alike(const struct group *old, const struct group *new);

/* The same for any two rows, over the launches that have the same kernel, geometry and operator in both. `coverage`
 * gets the part of the time that those have, in the run where it is less. */
struct alike diff_alike_launches(const struct group *old, const struct group *new, double *coverage);

/* Of the sum of a site's times. Sites are taken apart, so that a row's mix of shapes does not count as noise. */
double diff_site_variance(const struct profile_site *site);

#endif
