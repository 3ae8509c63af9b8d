#include "report/read/pool.h"

enum { SEED_OWNER = 1, SEED_GRAPH, SEED_RANK_SITE };

void pool_join(struct profile *profile, struct profile_process *process, struct profile_device *device)
{
    uint64_t key = hash_word(hash_pointer(SEED_OWNER, device->name), process->timer);
    process->pool_device = device;
    process->pool_owner = map_get(&profile->pool, key);
    if (!process->pool_owner) {
        process->pool_owner = process;
        map_put(&profile->pool, key, process);
    }
}

static struct profile_site as_owners(const struct profile_site *identity)
{
    struct profile_site site = *identity;
    site.process = identity->process->pool_owner;
    site.device = identity->device ? site.process->pool_device : NULL;
    return site;
}

uint64_t pool_hash_node(uint64_t contents, const struct profile_site *node)
{
    struct profile_site site = as_owners(node);
    return hash_bytes(contents, &site, PROFILE_SITE_IDENTITY_SIZE);
}

struct profile_graph *pool_add_graph(struct profile *profile, const struct profile_process *process, uint32_t nodes,
                                     uint64_t contents)
{
    uint64_t key = hash_word(hash_word(hash_pointer(SEED_GRAPH, process->pool_owner), nodes), contents);
    struct profile_graph *graph = map_get(&profile->pool, key);
    if (!graph) {
        graph = profile_add_graph(profile, nodes);
        map_put(&profile->pool, key, graph);
    }
    return graph;
}

/* All that decides a site's bucket, or how it counts in its process's totals. */
static uint64_t rank_site_key(const struct profile_site *site)
{
    uintptr_t graph = site->kind == SITE_GRAPH ? (uintptr_t)site->graph : !!site->graph;
    uintptr_t parts[] = {(uintptr_t)site->process,
                         (uintptr_t)site->kernel,
                         site->op ? (uintptr_t)site->op->name : 0,
                         site->library ? (uintptr_t)site->library->op->name : 0,
                         graph,
                         !!site->device,
                         site->kind,
                         site->phase};
    return hash_bytes(SEED_RANK_SITE, parts, sizeof parts);
}

/* Ranks mostly meet their sites in the same order, so the one after the last is tried before the table. */
static struct profile_site *find_or_add(struct profile *profile, const struct profile_site *wanted)
{
    struct profile_site *site =
        profile->pool_next < profile->sites.count ? profile->sites.items[profile->pool_next] : NULL;
    if (!site || memcmp(site, wanted, PROFILE_SITE_IDENTITY_SIZE) != 0)
        site = profile_add_site(profile, wanted);
    profile->pool_next = site->index + 1;
    return site;
}

struct profile_site *pool_add_site(struct profile *profile, const struct profile_site *identity,
                                   struct profile_site **rank_site)
{
    struct profile_site wanted = as_owners(identity), *site = find_or_add(profile, &wanted);
    uint64_t key = rank_site_key(identity);
    *rank_site = map_get(&profile->pool, key);
    if (!*rank_site) {
        *rank_site = arena_copy(&profile->arena, identity, sizeof *identity);
        (*rank_site)->call = site->call;
        (*rank_site)->index = profile->rank_sites.count;
        VECTOR_PUSH(profile->rank_sites, *rank_site);
        map_put(&profile->pool, key, *rank_site);
    }
    return site;
}

void pool_add_totals(struct profile_site *site, struct profile_site *rank_site, const struct totals *more)
{
    if (more->timed && site->last_first != rank_site->process) {
        site->later_firsts += site->last_first != NULL;
        site->last_first = rank_site->process;
        site->totals.first += more->first;
    }
    totals_add(&site->totals, more);
    struct totals without_histogram = *more;
    without_histogram.bucket_count = 0;
    totals_add(&rank_site->totals, &without_histogram);
}

void pool_finish(struct profile *profile)
{
    for (size_t i = 0; profile->pooled && i < profile->sites.count; i++)
        if (!profile->sites.items[i]->process->pool_owner)
            VECTOR_PUSH(profile->rank_sites, profile->sites.items[i]);
    map_free(&profile->pool);
}
