#include "report/analyze/samples.h"

#include <math.h>

static int by_launch(const void *left, const void *right)
{
    const struct profile_sample *a = ((const struct worked_sample *)left)->sample;
    const struct profile_sample *b = ((const struct worked_sample *)right)->sample;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->call->hash, b->call->hash);
}

static void add_unsorted(sample_list *samples, const struct profile_operator *op)
{
    /* A selection empties the totals of the sites that it leaves out. */
    for (const struct profile_sample *sample = op->samples; sample; sample = sample->next)
        if (totals_count(&sample->site->totals))
            VECTOR_PUSH(*samples, (struct worked_sample){sample, op, sample_work_of(sample, op)});
}

void samples_add(sample_list *samples, const struct profile_operator *op)
{
    add_unsorted(samples, op);
    VECTOR_SORT(*samples, by_launch);
}

void samples_add_of_sites(sample_list *samples, const struct profile_site *const *sites, size_t count)
{
    struct map seen = {0};
    for (size_t i = 0; i < count; i++)
        if (sites[i]->op && sites[i]->op->samples && map_add(&seen, hash_pointer(0, sites[i]->op)))
            add_unsorted(samples, sites[i]->op);
    map_free(&seen);
    VECTOR_SORT(*samples, by_launch);
}

void samples_free(sample_list *samples)
{
    for (size_t i = 0; i < samples->count; i++)
        sample_work_free(&samples->items[i].work);
    free(samples->items);
    *samples = (sample_list){0};
}

bool samples_any_usable(const struct profile_operator *op)
{
    sample_list samples = {0};
    add_unsorted(&samples, op);
    bool any = samples_median(&samples);
    samples_free(&samples);
    return any;
}

struct ranked {
    double rank;
    const struct worked_sample *sample;
};

static int by_rank(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->sample, b->sample);
}

static double amount_of_work(const struct sample_work *work)
{
    return isnan(work->cost.bytes) ? (double)work->tokens : work->cost.bytes;
}

const struct worked_sample *samples_median(const sample_list *samples)
{
    VECTOR(struct ranked) usable = {0};
    bool all_timed = true;
    for (size_t i = 0; i < samples->count; i++) {
        if (!samples_is_usable(&samples->items[i]))
            continue;
        VECTOR_PUSH(usable, (struct ranked){.sample = &samples->items[i]});
        all_timed &= samples->items[i].sample->ns != 0;
    }
    for (size_t i = 0; i < usable.count; i++) {
        const struct worked_sample *sample = usable.items[i].sample;
        usable.items[i].rank = all_timed ? (double)sample->sample->ns : amount_of_work(&sample->work);
    }
    VECTOR_SORT(usable, by_rank);
    const struct worked_sample *median = usable.count ? usable.items[usable.count / 2].sample : NULL;
    free(usable.items);
    return median;
}

/* The sites of a family that are sampled at one rate. */
struct stratum {
    double sampled_ns, ns;
};

static uint64_t stratum_key(const struct profile_operator *op, enum phase phase, bool in_graph)
{
    return hash_word(hash_pointer(phase, op->family ? (const void *)op->family : op), in_graph);
}

static uint64_t stratum_of(const struct worked_sample *sample)
{
    return stratum_key(sample->op, sample->sample->site->phase, sample_in_graph(sample->sample));
}

static bool can_be_rated(const struct worked_sample *sample)
{
    return sample->sample->ns && sample->work.has_roles && sample->work.cost.kind != COST_UNKNOWN;
}

void samples_weigh(weighted_samples *weighted, const struct profile_site *const *sites, size_t count, bool *covered)
{
    sample_list samples = {0};
    samples_add_of_sites(&samples, sites, count);
    struct map by_key = {0};
    struct stratum *strata = memory_zeroed(samples.count + 1, sizeof *strata);
    for (size_t i = 0; i < samples.count; i++) {
        const struct worked_sample *sample = &samples.items[i];
        if (!can_be_rated(sample))
            continue;
        uint64_t key = stratum_of(sample);
        if (!map_get(&by_key, key))
            map_put(&by_key, key, &strata[i]);
        ((struct stratum *)map_get(&by_key, key))->sampled_ns += (double)sample->sample->ns;
    }
    for (size_t i = 0; by_key.count && i < count; i++) {
        const struct profile_site *site = sites[i];
        struct stratum *stratum = site->op ? map_get(&by_key, stratum_key(site->op, site->phase, site->graph)) : NULL;
        covered[i] = stratum && profile_on_gpu(site) && site->totals.timed;
        if (covered[i])
            stratum->ns += (double)site->totals.sum * (double)totals_count(&site->totals) / (double)site->totals.timed;
    }
    for (size_t i = 0; i < samples.count; i++) {
        const struct profile_sample *sample = samples.items[i].sample;
        const struct stratum *stratum = map_get(&by_key, stratum_of(&samples.items[i]));
        if (!stratum || !stratum->ns || !can_be_rated(&samples.items[i]))
            continue;
        double calls = stratum->ns / stratum->sampled_ns;
        VECTOR_PUSH(*weighted, (struct weighted_sample){samples.items[i].work.cost, sample->site,
                                                        calls * (double)sample->ns, calls});
    }
    free(strata);
    map_free(&by_key);
    samples_free(&samples);
}
