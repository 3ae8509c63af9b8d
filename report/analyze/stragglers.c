#include "report/analyze/stragglers.h"

#include <math.h>

#include "report/analyze/activity.h"
#include "report/analyze/groupings.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/read/recorded.h"

/* Waiting is worth naming from this share of a rank's time in collectives. */
#define NOTABLE_WAITING 0.2
/* A rank is late if it waits less than this share of the longest wait. */
#define LATE_BELOW 0.25
#define LEAST_ALIKE_COUNT 0.75
#define NAMED_RANKS 4

/* Times can be set against each other only if they are of the same collectives: those of different ranks, which ran at
 * one time and about equally often. */
static bool are_same_collectives(const struct groups *by_rank)
{
    struct map ranks = {0};
    bool same = true;
    const struct group *first = by_rank->rows.items[0];
    for (size_t i = 0; i < by_rank->rows.count && same; i++) {
        const struct group *row = by_rank->rows.items[i];
        const struct profile_process *process = row->heaviest->process;
        double count = (double)totals_count(&row->totals), first_count = (double)totals_count(&first->totals);
        same = fmin(count, first_count) >= LEAST_ALIKE_COUNT * fmax(count, first_count) &&
               recorded_together(process, first->heaviest->process) &&
               (process->rank < 0 || map_add(&ranks, (uint64_t)process->rank));
    }
    map_free(&ranks);
    return same;
}

static void compare_ranks(struct straggler *ranks, const struct group *kernel)
{
    struct groups by_rank;
    groups_build_from(&by_rank, kernel->sites.items, kernel->sites.count, &grouping_rank);
    double least = 0;
    size_t timed_ranks = 0;
    for (size_t i = 0; i < by_rank.rows.count; i++) {
        const struct totals *totals = &by_rank.rows.items[i]->totals;
        double mean = units_ratio((double)totals->sum, (double)totals->timed);
        if (totals->timed && (!timed_ranks++ || mean < least))
            least = mean;
    }
    bool comparable = timed_ranks > 1 && are_same_collectives(&by_rank);
    for (size_t i = 0; i < by_rank.rows.count; i++) {
        const struct group *row = by_rank.rows.items[i];
        struct straggler *rank = &ranks[row->heaviest->process->index];
        double waiting = (double)row->totals.sum - least * (double)row->totals.timed;
        rank->communication_ns += row->totals.sum;
        rank->compared |= comparable && row->totals.timed;
        rank->waiting_ns += comparable && waiting > 0 && waiting < 0x1p63 ? (uint64_t)(waiting + 0.5) : 0;
    }
    groups_free(&by_rank);
}

static void mark_late(struct straggler *ranks, size_t count)
{
    const struct straggler *longest = ranks;
    for (size_t i = 0; i < count; i++)
        longest = ranks[i].waiting_ns > longest->waiting_ns ? &ranks[i] : longest;
    if (!count || (double)longest->waiting_ns <= NOTABLE_WAITING * (double)longest->communication_ns)
        return;
    for (size_t i = 0; i < count; i++)
        ranks[i].late = ranks[i].compared && (double)ranks[i].waiting_ns < LATE_BELOW * (double)longest->waiting_ns;
}

struct straggler *stragglers_find(const struct profile *profile)
{
    struct straggler *ranks = memory_zeroed(profile->processes.count, sizeof *ranks);
    VECTOR(const struct profile_site *) sites = {0};
    const site_list *all = profile_rank_sites(profile);
    for (size_t i = 0; i < all->count; i++)
        if (activity_is_communication(all->items[i]))
            VECTOR_PUSH(sites, all->items[i]);
    struct groups kernels;
    groups_build_from(&kernels, sites.items, sites.count, &grouping_kernel);
    for (size_t i = 0; i < kernels.rows.count; i++)
        compare_ranks(ranks, kernels.rows.items[i]);
    mark_late(ranks, profile->processes.count);
    groups_free(&kernels);
    free(sites.items);
    return ranks;
}

void stragglers_describe(struct buffer *text, const struct profile *profile, const struct straggler *ranks)
{
    size_t late = 0, others = 0;
    double waiting = 0, communication = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        if (ranks[i].late && late++ < NAMED_RANKS) {
            buffer_add(text, late == 1 ? "The others wait for " : ", ");
            describe_process(text, profile, profile->processes.items[i]);
        } else if (!ranks[i].late && ranks[i].compared) {
            others++;
            waiting += (double)ranks[i].waiting_ns;
            communication += (double)ranks[i].communication_ns;
        }
    }
    if (late > NAMED_RANKS)
        buffer_format(text, " and %zu more", late - NAMED_RANKS);
    if (late && others)
        buffer_format(text, " in collectives: about %s each, %s of their communication time",
                      units_time((uint64_t)(waiting / (double)others)).text,
                      units_share(units_ratio(waiting, communication)).text);
}
