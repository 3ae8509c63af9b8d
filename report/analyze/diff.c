#include "report/analyze/diff.h"

#include <math.h>
#include <string.h>

#include "report/analyze/diff_alike.h"
#include "report/base/units.h"

/* Clocks and temperature move all of a run's times together, which the spread within one run cannot show. */
#define DRIFT 0.02
#define STANDARD_ERRORS 3
/* A larger change is never called "same", however wide the noise. */
#define MOST_FOR_SAME 0.1
/* Totals that leave out parts this different cannot be compared. */
#define MOST_TIMED_DIFFERENCE 0.05
/* The sizes that both runs have speak for a family only if they hold this much of its time. */
#define LEAST_ALIKE_SHARE 0.1
/* And the launches that both have overrule a row's mean only if they are nearly all of it. */
#define LEAST_ALIKE_LAUNCHES 0.9

const char *diff_verdict_name(enum diff_verdict verdict)
{
    static const char *const NAMES[] = {"same",        "unclear", "slower", "faster",  "more calls",
                                        "fewer calls", "new",     "gone",   "untimed", "other sizes"};
    return NAMES[verdict];
}

/* By range index: a range's row holds all that is inside it, but lists only its own sites. */
static double *range_variances(const struct profile *profile)
{
    double *variances = memory_zeroed(profile->ranges.count + 1, sizeof *variances);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        double variance = site->range ? diff_site_variance(site) : 0;
        for (const struct profile_range *range = site->range; range; range = range->parent)
            variances[range->index] += variance;
    }
    return variances;
}

static struct diff_side side_of(const struct group *group, double work, const double *by_range)
{
    double variance = group->range ? by_range[group->range->index] : 0;
    for (size_t i = 0; !group->range && i < group->sites.count; i++)
        variance += diff_site_variance(group->sites.items[i]);
    bool timed = group->totals.timed || !totals_count(&group->totals);
    return (struct diff_side){.group = group,
                              .total_ns = group->totals.sum,
                              .ns = timed ? (double)group->totals.sum / work : NAN,
                              .calls = (double)group->calls / work,
                              .variance = variance / work / work,
                              .estimate = group->totals.estimate ? *group->totals.estimate : (struct estimate){0},
                              .work = work};
}

static void add_side(struct diff_side *sum, const struct diff_side *more)
{
    sum->total_ns += more->total_ns;
    sum->ns += isnan(more->ns) ? 0 : more->ns;
    sum->calls += more->calls;
    sum->variance += more->variance;
    estimate_add(&sum->estimate, &more->estimate);
    sum->work = more->work;
}

static double doubt(const struct diff_side *old, const struct diff_side *new, double scale_of_old)
{
    double of_old = old->work > 0 ? estimate_doubt_ns(&old->estimate) / old->work : 0;
    double of_new = new->work > 0 ? estimate_doubt_ns(&new->estimate) / new->work : 0;
    return hypot(of_old * scale_of_old, of_new);
}

static double noise(const struct diff_side *old, const struct diff_side *new, double scale_of_old)
{
    return DRIFT * old->ns * scale_of_old + doubt(old, new, scale_of_old) +
           STANDARD_ERRORS * sqrt(old->variance * scale_of_old * scale_of_old + new->variance);
}

/* Executions in a graph that was timed whole have no time of their own, though a range around the graph has it all. */
static double timed_share(const struct diff_side *side)
{
    const struct group *group = side->group;
    if (!group || !group->totals.timed || group->range || !strcmp(group->name, GROUP_NO_RANGE))
        return 1;
    return (double)group->totals.timed / (double)totals_count(&group->totals);
}

static void judge(struct diff_row *row, bool is_total)
{
    struct diff_side *old = &row->sides[DIFF_OLD], *new = &row->sides[DIFF_NEW];
    for (struct diff_side *side = old; side <= new; side++)
        side->call_ns = side->calls > 0 && !is_total ? side->ns / side->calls / timed_share(side) : NAN;
    row->alike_change = row->alike_share = NAN;
    row->change_ns = new->ns - old->ns;
    row->change = old->ns > 0 ? row->change_ns / old->ns : NAN;
    row->noise_ns = noise(old, new, 1);
    row->doubt_ns = doubt(old, new, 1);

    double more_calls = old->calls > 0 ? new->calls / old->calls : NAN;
    if (!is_total && (!old->group || !new->group))
        row->verdict = old->group ? VERDICT_GONE : VERDICT_NEW;
    else if (isnan(row->change_ns) || fabs(timed_share(old) - timed_share(new)) > MOST_TIMED_DIFFERENCE)
        row->verdict = VERDICT_UNTIMED;
    else if (fabs(row->change_ns) <= row->noise_ns)
        row->verdict = fabs(row->change) > MOST_FOR_SAME ? VERDICT_UNCLEAR : VERDICT_SAME;
    else if (!is_total && fabs(new->ns - old->ns *more_calls) <= noise(old, new, more_calls))
        row->verdict = more_calls > 1 ? VERDICT_MORE_CALLS : VERDICT_FEWER_CALLS;
    else
        row->verdict = row->change_ns > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
}

void diff_judge_total(struct diff_row *total, double doubt_ns)
{
    judge(total, true);
    total->noise_ns += doubt_ns;
    if (fabs(total->change_ns) <= total->noise_ns)
        total->verdict = fabs(total->change) > MOST_FOR_SAME ? VERDICT_UNCLEAR : VERDICT_SAME;
}

/* 1 for slower, -1 for faster, and 0 within the noise. */
static int direction_of(struct alike alike)
{
    double change_ns = alike.new_ns - alike.old_ns;
    if (fabs(change_ns) <= DRIFT * alike.old_ns + STANDARD_ERRORS * sqrt(alike.variance))
        return 0;
    return change_ns > 0 ? 1 : -1;
}

/* A row's time also moves with the number of its calls, and its time per call with their mix. So where the number has
 * changed, "slower" and "faster" must hold for the launches that both runs have, or else for the mean call. */
static void rule_out_the_mix(struct diff_row *row, const struct group *old, const struct group *new)
{
    const struct diff_side *before = &row->sides[DIFF_OLD], *now = &row->sides[DIFF_NEW];
    if ((row->verdict != VERDICT_SLOWER && row->verdict != VERDICT_FASTER) ||
        fabs(now->calls - before->calls) <= DRIFT * before->calls)
        return;
    double coverage;
    int claimed = row->verdict == VERDICT_SLOWER ? 1 : -1;
    int seen = direction_of(diff_alike_launches(old, new, &coverage));
    if (coverage < LEAST_ALIKE_LAUNCHES) {
        bool mean_disagrees = isnan(row->alike_share) && (now->call_ns - before->call_ns) * claimed < 0;
        seen = mean_disagrees ? -claimed : claimed;
    }
    if (seen == claimed)
        return;
    if (fabs(row->change_ns) <= row->noise_ns)
        row->verdict = VERDICT_SAME;
    else if ((now->calls > before->calls) != (row->change_ns > 0))
        row->verdict = VERDICT_OTHER_SIZES;
    else
        row->verdict = row->change_ns > 0 ? VERDICT_MORE_CALLS : VERDICT_FEWER_CALLS;
}

static struct group all_work_of(const struct profile *profile)
{
    struct group all = {0};
    for (size_t i = 0; i < profile->sites.count; i++) {
        if (!profile_on_gpu(profile->sites.items[i]))
            continue;
        VECTOR_PUSH(all.sites, profile->sites.items[i]);
        all.totals.sum += profile->sites.items[i]->totals.sum;
    }
    return all;
}

static void judge_total(struct diff_row *total, const struct diff_run runs[DIFF_SIDES])
{
    struct group old = all_work_of(runs[DIFF_OLD].profile), new = all_work_of(runs[DIFF_NEW].profile);
    judge(total, true);
    rule_out_the_mix(total, &old, &new);
    free(old.sites.items);
    free(new.sites.items);
}

static void judge_at_equal_sizes(struct diff_row *row)
{
    const struct group *old = row->sides[DIFF_OLD].group, *new = row->sides[DIFF_NEW].group;
    if (!old || !new || !old->family || !new->family || row->verdict == VERDICT_UNTIMED)
        return;
    struct alike alike = diff_alike(old, new);
    double change_ns = alike.new_ns - alike.old_ns;
    row->alike_change = units_ratio(change_ns, alike.old_ns);
    row->alike_share = units_ratio(alike.new_ns, (double)new->totals.sum);
    if (direction_of(alike))
        row->alike_verdict = change_ns > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    else if (fabs(row->alike_change) > MOST_FOR_SAME)
        row->alike_verdict = VERDICT_UNCLEAR;
    if (row->alike_share >= LEAST_ALIKE_SHARE && direction_of(alike))
        row->verdict = change_ns > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    else if (row->verdict == VERDICT_SLOWER || row->verdict == VERDICT_FASTER)
        row->verdict = VERDICT_OTHER_SIZES;
}

static const struct group *group_of(const struct diff_row *row)
{
    return row->sides[row->sides[DIFF_NEW].group ? DIFF_NEW : DIFF_OLD].group;
}

static int by_change(const void *one, const void *other)
{
    const struct diff_row *a = one, *b = other;
    int order = COMPARE(fmax(fabs(b->change_ns), -1), fmax(fabs(a->change_ns), -1));
    order = order ? order : COMPARE(group_of(b)->totals.sum, group_of(a)->totals.sum);
    return order ? order : COMPARE(group_of(a)->key, group_of(b)->key);
}

static void add_run(struct diff *diff, const struct diff_run *run, int side, struct map *places)
{
    double *by_range = range_variances(run->profile);
    for (size_t i = 0; i < diff->groups[side].rows.count; i++) {
        const struct group *group = diff->groups[side].rows.items[i];
        struct diff_row *row = map_get(places, group->key);
        if (!row) {
            row = &diff->rows.items[diff->rows.count++];
            map_put(places, group->key, row);
        }
        /* Two rows share a key where one name has two symbols, or one path lies in two domains. */
        struct diff_side more = side_of(group, run->work, by_range);
        if (row->sides[side].group)
            add_side(&row->sides[side], &more);
        else
            row->sides[side] = more;
        add_side(&diff->total.sides[side], &more);
    }
    free(by_range);
}

void diff_build(struct diff *diff, const struct diff_run runs[DIFF_SIDES], const struct grouping *by)
{
    *diff = (struct diff){0};
    for (int side = 0; side < DIFF_SIDES; side++) {
        groups_build(&diff->groups[side], runs[side].profile, by);
        diff->rows.capacity += diff->groups[side].rows.count;
    }
    diff->rows.items = memory_zeroed(diff->rows.capacity + 1, sizeof *diff->rows.items);

    struct map places = {0};
    for (int side = 0; side < DIFF_SIDES; side++) {
        add_run(diff, &runs[side], side, &places);
        if (!diff->groups[side].gpu_ns && diff->groups[side].rows.count)
            diff->total.sides[side].ns = NAN;
    }
    map_free(&places);

    for (struct diff_row *row = diff->rows.items; row < VECTOR_END(diff->rows); row++) {
        judge(row, false);
        judge_at_equal_sizes(row);
        rule_out_the_mix(row, row->sides[DIFF_OLD].group, row->sides[DIFF_NEW].group);
        for (int side = 0; side < DIFF_SIDES && (row->verdict == VERDICT_NEW || row->verdict == VERDICT_GONE); side++) {
            const struct group *group = row->sides[side].group;
            if (group && !(group->range && group->range->parent))
                add_side(&diff->exchanged.sides[side], &row->sides[side]);
        }
    }
    judge_total(&diff->total, runs);
    judge(&diff->exchanged, true);
    if (by->add_nested_rows)
        diff->total = diff_total(runs);
    VECTOR_SORT(diff->rows, by_change);
}

struct diff_row diff_total(const struct diff_run runs[DIFF_SIDES])
{
    struct diff diff;
    diff_build(&diff, runs, &grouping_bucket);
    struct diff_row total = diff.total;
    diff_free(&diff);
    return total;
}

void diff_free(struct diff *diff)
{
    for (int side = 0; side < DIFF_SIDES; side++)
        groups_free(&diff->groups[side]);
    free(diff->rows.items);
}
