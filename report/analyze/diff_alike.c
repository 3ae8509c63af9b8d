#include "report/analyze/diff_alike.h"

#include <math.h>

#include "report/analyze/family_outline.h"
#include "report/analyze/groupings.h"

/* With fewer times than this there is no spread to measure, and this one is assumed. */
#define LEAST_SAMPLES 3
#define ASSUMED_SPREAD 0.1

double diff_site_variance(const struct profile_site *site)
{
    const struct totals *totals = &site->totals;
    if (!totals->timed || !profile_on_gpu(site))
        return 0;
    double count = 0, sum = 0, squares = 0, mean = (double)totals->sum / (double)totals->timed;
    for (uint32_t i = 0; i < totals->bucket_count; i++) {
        double offset = (double)format_bucket_middle(totals->buckets[i].bucket) - mean;
        double times = (double)totals->buckets[i].count;
        count += times, sum += times * offset, squares += times * offset * offset;
    }
    double each = count < LEAST_SAMPLES ? pow(ASSUMED_SPREAD * mean, 2) : (squares - sum * sum / count) / (count - 1);
    return fmax(each, 0) * (double)totals->timed;
}

struct calls {
    double count, ns, variance;
};

/* A kernel that was tuned anew has other constants, and is still the same problem. */
static uint64_t hash_problem(const struct profile_operator *op)
{
    struct outline outline;
    outline_read(&outline, op);
    uint64_t hash = 0;
    for (const struct outline_size *size = outline.sizes; size < outline.sizes + outline.count; size++)
        if (outline_is_size(size->owner) && !size->owner->varies && !outline_is_constexpr(op, size->argument))
            hash = hash_word(hash, (uint64_t)*size->number);
    return hash;
}

/* Half of an estimate's interval is about two standard errors. */
static double variance_with_doubt(const struct profile_site *site)
{
    return diff_site_variance(site) + pow(estimate_doubt_ns(site->totals.estimate) / 2, 2);
}

static struct calls *calls_at(struct map *by_problem, struct arena *arena, uint64_t key)
{
    struct calls *calls = map_get(by_problem, key);
    if (!calls) {
        calls = arena_zeroed(arena, 1, sizeof *calls);
        map_put(by_problem, key, calls);
    }
    return calls;
}

static void add_up_launches(struct map *by_launch, struct arena *arena, const struct group *row)
{
    for (size_t i = 0; i < row->sites.count; i++) {
        const struct profile_site *site = row->sites.items[i];
        if (!site->totals.timed || !profile_on_gpu(site))
            continue;
        uint64_t key = hash_word(site->kernel ? site->kernel->hash : site->copy, site->op ? site->op->hash : 0);
        key = hash_bytes(hash_bytes(key, site->grid, sizeof site->grid), site->block, sizeof site->block);
        if (site->kind == SITE_COPY)
            key = hash_word(key, site->totals.amount / totals_count(&site->totals));
        if (site->kind == SITE_GRAPH && site->graph)
            key = hash_word(key, site->graph->hash);
        struct calls *calls = calls_at(by_launch, arena, key);
        calls->count += (double)site->totals.timed;
        calls->ns += (double)site->totals.sum;
        calls->variance += variance_with_doubt(site);
    }
}

static void add_up_sizes(struct map *by_problem, struct arena *arena, const struct group *family)
{
    struct groups shapes;
    groups_build_from(&shapes, family->sites.items, family->sites.count, &grouping_op);
    for (size_t i = 0; i < shapes.rows.count; i++) {
        const struct group *shape = shapes.rows.items[i];
        if (!shape->totals.timed)
            continue;
        struct calls *calls = calls_at(by_problem, arena, hash_problem(shape->heaviest->op));
        calls->count += (double)shape->calls * (double)shape->totals.timed / (double)totals_count(&shape->totals);
        calls->ns += (double)shape->totals.sum;
        for (size_t s = 0; s < shape->sites.count; s++)
            calls->variance += variance_with_doubt(shape->sites.items[s]);
    }
    groups_free(&shapes);
}

/* `shared_old_ns` gets the old run's own time for the calls that are compared. */
static struct alike compare(const struct group *old, const struct group *new,
                            void (*add_up)(struct map *, struct arena *, const struct group *), double *shared_old_ns)
{
    struct arena arena = {0};
    struct map old_calls = {0}, new_calls = {0};
    add_up(&old_calls, &arena, old);
    add_up(&new_calls, &arena, new);
    struct alike alike = {0};
    for (size_t i = 0; i < new_calls.capacity; i++) {
        const struct calls *now = new_calls.entries[i].value;
        const struct calls *before = now ? map_get(&old_calls, new_calls.entries[i].key) : NULL;
        if (!before)
            continue;
        double scale = now->count / before->count;
        alike.old_ns += before->ns * scale;
        *shared_old_ns += before->ns;
        alike.new_ns += now->ns;
        alike.variance += before->variance * scale * scale + now->variance;
    }
    map_free(&old_calls);
    map_free(&new_calls);
    arena_free(&arena);
    return alike;
}

struct alike diff_alike(const struct group *old, const struct group *new)
{
    double shared_old_ns = 0;
    return compare(old, new, add_up_sizes, &shared_old_ns);
}

struct alike diff_alike_launches(const struct group *old, const struct group *new, double *coverage)
{
    double shared_old_ns = 0;
    struct alike alike = compare(old, new, add_up_launches, &shared_old_ns);
    *coverage = fmin(shared_old_ns / fmax(1, (double)old->totals.sum), alike.new_ns / fmax(1, (double)new->totals.sum));
    return alike;
}
