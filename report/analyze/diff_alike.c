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

static void add_up(struct map *by_problem, struct arena *arena, const struct group *family)
{
    struct groups shapes;
    groups_build_from(&shapes, family->sites.items, family->sites.count, &grouping_op);
    for (size_t i = 0; i < shapes.rows.count; i++) {
        const struct group *shape = shapes.rows.items[i];
        if (!shape->totals.timed)
            continue;
        uint64_t key = hash_problem(shape->heaviest->op);
        struct calls *calls = map_get(by_problem, key);
        if (!calls) {
            calls = arena_zeroed(arena, 1, sizeof *calls);
            map_put(by_problem, key, calls);
        }
        calls->count += (double)shape->calls * (double)shape->totals.timed / (double)totals_count(&shape->totals);
        calls->ns += (double)shape->totals.sum;
        for (size_t s = 0; s < shape->sites.count; s++)
            calls->variance += diff_site_variance(shape->sites.items[s]);
    }
    groups_free(&shapes);
}

struct alike diff_alike(const struct group *old, const struct group *new)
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
        alike.new_ns += now->ns;
        alike.variance += before->variance * scale * scale + now->variance;
    }
    map_free(&old_calls);
    map_free(&new_calls);
    arena_free(&arena);
    return alike;
}
