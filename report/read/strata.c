/* A stratum is a set of sites whose launches stand for one another. */
#include "report/read/strata.h"

#include <math.h>

#include "report/base/amounts.h"
#include "report/base/map.h"
#include "report/base/memory.h"

/* A grid or a range with fewer samples to expect shares those of its kernel's other rare ones. What is expected
 * decides, and not what came, which would favour the strata that were lucky. */
#define FEWEST_EXPECTED 5
/* A graph's time goes to its nodes if so many of their executions are of nodes that were timed. */
#define LEAST_SPLIT_SHARE 0.95

typedef VECTOR(struct stratum_site *) site_set;

/* The times that stand for those which were not measured. */
struct sample {
    uint64_t count, ns;
};

/* `khook detail` looks at one stretch of the run, so it speaks for the rest only where no random glimpse does. */
static struct sample sample_of(const struct stratum_site *site, bool only_random)
{
    struct sample sample = {site->totals->timed, site->totals->sum};
    if (only_random) {
        sample.count = amounts_less(sample.count, site->glimpsed.counts[GLIMPSE_ASKED - 1]);
        sample.ns = amounts_less(sample.ns, site->glimpsed.ns[GLIMPSE_ASKED - 1]);
    }
    return sample;
}

static bool is_unsampled(const struct stratum_site *site)
{
    return site->site.flags & SITE_UNSAMPLED;
}

struct stratum {
    bool only_random, has_unsampled;
    uint64_t samples, missing; /* the times to go by, and the launches without one */
    uint64_t counts[GLIMPSE_GROUPS];
    uint32_t groups;
};

static bool takes_part(const struct stratum_site *site)
{
    return is_unsampled(site) || site->totals->timed;
}

static struct stratum measure(struct stratum_site *const *sites, size_t count)
{
    struct stratum stratum = {0};
    for (size_t i = 0; i < count; i++)
        stratum.only_random |= sample_of(sites[i], true).count > 0;
    for (size_t i = 0; i < count; i++) {
        const struct stratum_site *site = sites[i];
        stratum.has_unsampled |= is_unsampled(site);
        stratum.samples += sample_of(site, stratum.only_random).count;
        stratum.missing += takes_part(site) ? amounts_less(site->totals->launched, site->totals->timed) : 0;
        for (int group = 0; group < GLIMPSE_GROUPS; group++) {
            stratum.counts[group] += site->glimpsed.counts[group];
            stratum.groups |= (uint32_t)(site->glimpsed.counts[group] > 0) << group;
        }
    }
    return stratum;
}

/* The ratio estimator, made linear so that it can be summed over any sites. The factor allows for the samples' own part
 * of the total being exact, and for the mean having been taken from these same groups. */
static void find_spread(struct estimate *estimate, const struct stratum *stratum, const struct format_glimpsed *row)
{
    double groups = __builtin_popcount(stratum->groups), samples = 0, ns = 0;
    for (int group = 0; group < GLIMPSE_GROUPS; group++) {
        samples += (double)stratum->counts[group];
        ns += (double)row->ns[group];
    }
    if (groups < 2 || ns == 0) {
        estimate->lone_ns = estimate->ns;
        return;
    }
    double missing = (double)stratum->missing;
    double factor = sqrt(missing * (missing + samples) * groups / (groups - 1)) / samples;
    estimate->groups = stratum->groups;
    for (int group = 0; group < GLIMPSE_GROUPS; group++) {
        double expected_ns = ns * (double)stratum->counts[group] / samples;
        estimate->residuals[group] = (float)(factor * ((double)row->ns[group] - expected_ns));
    }
}

/* Percentiles weigh each site by its estimated count. */
static void grow(struct totals *totals, uint64_t more, uint64_t more_ns)
{
    uint64_t count = totals->timed + more;
    for (uint32_t i = 0; i < totals->bucket_count; i++)
        totals->buckets[i].count = amounts_part(totals->buckets[i].count, count, totals->timed);
    double factor = (double)count / (double)totals_count(totals);
    totals->size_sum = (uint64_t)llround((double)(int64_t)totals->size_sum * factor);
    totals->amount = amounts_part(totals->amount, count, totals_count(totals));
    totals->launched = amounts_least(totals->launched, totals->timed) + more;
    totals->timed = count;
    totals->sum += more_ns;
}

static uint64_t bytes_in(struct stratum_site *const *sites, size_t count)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += takes_part(sites[i]) ? sites[i]->totals->amount : 0;
    return bytes;
}

/* The bytes that were copied are known, whatever the glimpses suggest. */
static void restore_bytes(struct stratum_site *const *sites, size_t count, uint64_t bytes)
{
    uint64_t suggested = bytes_in(sites, count), seen = 0, given = 0;
    for (size_t i = 0; suggested && i < count; i++) {
        if (!takes_part(sites[i]))
            continue;
        seen += sites[i]->totals->amount;
        sites[i]->totals->amount = amounts_part(bytes, seen, suggested) - given;
        given += sites[i]->totals->amount;
    }
}

static void mark_unknown(struct stratum_site *const *sites, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_unsampled(sites[i]))
            totals_add_estimate(sites[i]->totals, &(struct estimate){.unknown = sites[i]->totals->launched});
}

static void estimate_stratum(struct stratum_site *const *sites, size_t count)
{
    struct stratum stratum = measure(sites, count);
    if (!stratum.samples)
        mark_unknown(sites, count);
    if (!stratum.samples || !stratum.missing)
        return;
    uint64_t bytes = bytes_in(sites, count), seen = 0, given = 0;
    for (size_t i = 0; i < count; i++) {
        struct totals *totals = sites[i]->totals;
        if (is_unsampled(sites[i]))
            totals->launched = totals->amount = 0;
        if (!totals->timed)
            continue;
        struct sample sample = sample_of(sites[i], stratum.only_random);
        struct estimate estimate = {.shares_counts = stratum.has_unsampled};
        seen += sample.count;
        estimate.count = amounts_part(stratum.missing, seen, stratum.samples) - given;
        given += estimate.count;
        if (sample.count) {
            estimate.ns = amounts_part(sample.ns, estimate.count, sample.count);
            find_spread(&estimate, &stratum, &sites[i]->glimpsed);
        }
        grow(totals, estimate.count, estimate.ns);
        totals_add_estimate(totals, &estimate);
    }
    restore_bytes(sites, count, bytes);
}

struct estimate strata_estimate_from(const struct format_glimpsed *glimpsed, uint64_t unsampled)
{
    struct totals totals = {0};
    for (int kind = 0; kind < GLIMPSE_ASKED; kind++) {
        totals.timed += glimpsed->counts[kind];
        totals.sum += glimpsed->ns[kind];
    }
    totals.launched = totals.timed + unsampled;
    struct stratum_site site = {.glimpsed = *glimpsed, .totals = &totals}, *only = &site;
    estimate_stratum(&only, 1);
    struct estimate estimate = totals.estimate ? *totals.estimate : (struct estimate){0};
    totals_free(&totals);
    return estimate;
}

/* Sites by a key, in the order in which the keys first came. */
struct sets {
    struct map by_key;
    VECTOR(site_set *) list;
};

static void sets_add(struct sets *sets, uint64_t key, struct stratum_site *site)
{
    site_set *set = map_get(&sets->by_key, key);
    if (!set) {
        set = memory_zeroed(1, sizeof *set);
        map_put(&sets->by_key, key, set);
        VECTOR_PUSH(sets->list, set);
    }
    VECTOR_PUSH(*set, site);
}

static void sets_free(struct sets *sets)
{
    for (size_t i = 0; i < sets->list.count; i++) {
        free(sets->list.items[i]->items);
        free(sets->list.items[i]);
    }
    free(sets->list.items);
    map_free(&sets->by_key);
}

static uint64_t kernel_key(const struct format_site *site)
{
    uint64_t words[] = {site->kind,  site->device, site->what,
                        site->phase, site->octave, site->flags & (SITE_PAGEABLE | SITE_PINNED)};
    return hash_bytes(0, words, sizeof words);
}

static uint64_t launch_key(const struct format_site *site)
{
    uint64_t key = hash_bytes(hash_word(site->range, site->dynamic_shared), site->grid, sizeof site->grid);
    return hash_bytes(key, site->block, sizeof site->block);
}

static uint64_t launches_in(const site_set *set)
{
    uint64_t launches = 0;
    for (size_t i = 0; i < set->count; i++)
        launches += set->items[i]->totals->launched;
    return launches;
}

static void estimate_kernel(const site_set *kernel, double sampled_share)
{
    struct sets by_launch = {0};
    site_set rare = {0};
    bool lacks_grids = false;
    for (size_t i = 0; i < kernel->count; i++) {
        lacks_grids |= (kernel->items[i]->site.flags & (SITE_ANY_GRID | SITE_FOLDED)) != 0;
        sets_add(&by_launch, launch_key(&kernel->items[i]->site), kernel->items[i]);
    }
    for (size_t i = 0; i < by_launch.list.count; i++) {
        const site_set *set = by_launch.list.items[i];
        if (!lacks_grids && (double)launches_in(set) * sampled_share >= FEWEST_EXPECTED) {
            estimate_stratum(set->items, set->count);
            continue;
        }
        for (size_t s = 0; s < set->count; s++)
            VECTOR_PUSH(rare, set->items[s]);
    }
    estimate_stratum(rare.items, rare.count);
    free(rare.items);
    sets_free(&by_launch);
}

static bool is_launch(const struct stratum_site *site)
{
    return site->site.kind == SITE_GRAPH;
}

static void forget_times(struct totals *totals)
{
    totals->timed = totals->sum = totals->min = totals->max = totals->first = 0;
    totals->bucket_count = 0;
}

/* A replay in a glimpse has only the times of its nodes. */
static void keep_whole(const site_set *graph)
{
    for (size_t i = 0; i < graph->count; i++) {
        struct stratum_site *site = graph->items[i];
        bool was_traced = is_launch(site) && site->totals->amount;
        if (!is_launch(site))
            forget_times(site->totals);
        else
            site->totals->amount = 0;
        if (was_traced)
            estimate_stratum(&site, 1);
    }
}

/* Nodes are not scaled to the replays' time: gaps and overlaps make the two differ. */
static void split(const site_set *graph)
{
    struct totals nodes = {0};
    uint64_t launches = 0;
    for (size_t i = 0; i < graph->count; i++) {
        struct stratum_site *site = graph->items[i];
        if (is_launch(site)) {
            launches += site->totals->launched;
        } else if (site->totals->launched) {
            estimate_stratum(&site, 1);
            totals_add_sums(&nodes, site->totals);
        } else {
            forget_times(site->totals);
        }
    }
    struct estimate guessed = nodes.estimate ? *nodes.estimate : (struct estimate){0};
    for (size_t i = 0; i < graph->count; i++) {
        struct totals *totals = graph->items[i]->totals;
        if (!is_launch(graph->items[i]))
            continue;
        struct estimate estimate = {.replay_ns = totals->sum + totals->amount,
                                    .node_count = amounts_part(guessed.count, totals->launched, launches),
                                    .node_ns = amounts_part(guessed.ns, totals->launched, launches)};
        forget_times(totals);
        totals->amount = amounts_part(nodes.sum, totals->launched, launches);
        totals_add_estimate(totals, &estimate);
    }
    totals_free(&nodes);
}

static void estimate_graph(const site_set *graph)
{
    double all = 0, sampled = 0;
    for (size_t i = 0; i < graph->count; i++) {
        const struct totals *totals = graph->items[i]->totals;
        if (is_launch(graph->items[i]))
            continue;
        all += (double)totals->launched;
        sampled += totals->timed ? (double)totals->launched : 0;
    }
    if (sampled > 0 && sampled >= LEAST_SPLIT_SHARE * all)
        split(graph);
    else
        keep_whole(graph);
}

void strata_estimate(struct stratum_site *sites, size_t count)
{
    struct sets kernels = {0}, graphs = {0};
    double launched[PHASE_COUNT] = {0}, timed[PHASE_COUNT] = {0};
    for (size_t i = 0; i < count; i++) {
        struct stratum_site *site = &sites[i];
        site->site.phase %= PHASE_COUNT;
        if (site->site.graph || is_launch(site)) {
            sets_add(&graphs, (uint64_t)site->site.graph * PHASE_COUNT + site->site.phase, site);
            continue;
        }
        sets_add(&kernels, kernel_key(&site->site), site);
        launched[site->site.phase] += (double)site->totals->launched;
        timed[site->site.phase] += (double)site->totals->timed;
    }
    for (size_t i = 0; i < kernels.list.count; i++) {
        enum phase phase = kernels.list.items[i]->items[0]->site.phase;
        estimate_kernel(kernels.list.items[i], timed[phase] / fmax(launched[phase], 1));
    }
    for (size_t i = 0; i < graphs.list.count; i++)
        estimate_graph(graphs.list.items[i]);
    sets_free(&kernels);
    sets_free(&graphs);
}
