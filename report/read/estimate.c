#include "report/read/estimate.h"

#include <math.h>
#include <stddef.h>

#define FEWEST_GROUPS 5
#define MOST_UNBOUNDED 0.01
/* What rests on one group is allowed to be wrong by this much, as long as it is no more of the estimate. */
#define LONE_ALLOWANCE 0.5

void estimate_add(struct estimate *estimate, const struct estimate *more)
{
    estimate->count += more->count;
    estimate->ns += more->ns;
    estimate->lone_ns += more->lone_ns;
    estimate->unbounded_ns += more->unbounded_ns;
    estimate->unknown += more->unknown;
    estimate->shares_counts |= more->shares_counts;
    estimate->groups |= more->groups;
    for (int group = 0; group < GLIMPSE_GROUPS; group++)
        estimate->residuals[group] += more->residuals[group];
    estimate->replay_ns += more->replay_ns;
    estimate->node_count += more->node_count;
    estimate->node_ns += more->node_ns;
}

struct estimate estimate_part(const struct estimate *estimate, double share)
{
    struct estimate part = {.shares_counts = estimate->shares_counts, .groups = estimate->groups};
    part.count = (uint64_t)((double)estimate->count * share);
    part.ns = (uint64_t)((double)estimate->ns * share);
    part.lone_ns = (uint64_t)((double)estimate->lone_ns * share);
    part.unbounded_ns = (uint64_t)((double)estimate->unbounded_ns * share);
    for (int group = 0; group < GLIMPSE_GROUPS; group++)
        part.residuals[group] = (float)(estimate->residuals[group] * share);
    return part;
}

static bool has_enough_groups(const struct estimate *estimate)
{
    return __builtin_popcount(estimate->groups) >= FEWEST_GROUPS;
}

static double half_width(const struct estimate *estimate)
{
    /* Student's t for 97.5%, by the number of groups. */
    static const double t[GLIMPSE_GROUPS + 1] = {
        [FEWEST_GROUPS] = 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179, 2.160, 2.145, 2.131};
    double variance = 0;
    for (int group = 0; group < GLIMPSE_GROUPS; group++)
        variance += (double)estimate->residuals[group] * estimate->residuals[group];
    return t[__builtin_popcount(estimate->groups)] * sqrt(variance);
}

double estimate_error_ns(const struct estimate *estimate, uint64_t executions)
{
    if (!estimate)
        return 0;
    if ((double)estimate->unknown > ESTIMATE_MOST_UNKNOWN * (double)executions)
        return NAN;
    if (!estimate->ns)
        return 0;
    double ns = (double)estimate->ns;
    if (!has_enough_groups(estimate) || (double)estimate->lone_ns > LONE_ALLOWANCE * ns ||
        (double)estimate->unbounded_ns > MOST_UNBOUNDED * ns)
        return NAN;
    return half_width(estimate) + LONE_ALLOWANCE * (double)estimate->lone_ns + (double)estimate->unbounded_ns;
}

double estimate_doubt_ns(const struct estimate *estimate)
{
    double error = estimate_error_ns(estimate, UINT64_MAX);
    if (!isnan(error))
        return error;
    if (!has_enough_groups(estimate))
        return (double)estimate->ns;
    return half_width(estimate) + fmin((double)(estimate->lone_ns + estimate->unbounded_ns), (double)estimate->ns);
}
