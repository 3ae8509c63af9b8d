#include "report/analyze/sole_products.h"

struct tally {
    const struct profile_operator *product;
    uint64_t calls;
    uint64_t most_launches; /* of any one kernel */
    bool has_more;
};

/* A size class has the library's arguments for only one of its sizes. */
static const struct profile_operator *product_under(const struct profile_site *site)
{
    enum format_source source = site->op && site->library ? site->library->op->source : SOURCE_KERNEL;
    bool is_product = source == SOURCE_CUBLAS || source == SOURCE_CUFFT;
    return is_product && !site->op->sizes && !site->op->name_only ? site->library->op : NULL;
}

static void *slot(struct map *map, uint64_t key, size_t size, struct arena *arena)
{
    void *found = map_get(map, key);
    if (!found) {
        found = arena_zeroed(arena, 1, size);
        map_put(map, key, found);
    }
    return found;
}

static void add_site(struct tally *tally, uint64_t *kernel_launches, const struct profile_site *site)
{
    uint64_t count = totals_count(&site->totals);
    tally->has_more |= product_under(site) != tally->product;
    tally->calls += site->flags & SITE_STARTS_CALL ? count : 0;
    *kernel_launches += count;
    if (*kernel_launches > tally->most_launches)
        tally->most_launches = *kernel_launches;
}

void sole_products_mark(struct profile *profile)
{
    struct arena arena = {0};
    struct map tallies = {0}, launches = {0};
    struct profile_site **sites = profile->sites.items;
    for (size_t i = 0; i < profile->sites.count; i++) {
        if (!product_under(sites[i]))
            continue;
        struct tally *tally = slot(&tallies, hash_pointer(0, sites[i]->op), sizeof *tally, &arena);
        tally->product = product_under(sites[i]);
    }
    for (size_t i = 0; i < profile->sites.count; i++) {
        uint64_t key = hash_pointer(0, sites[i]->op);
        struct tally *tally = map_get(&tallies, key);
        if (tally && profile_on_gpu(sites[i]))
            add_site(tally, slot(&launches, hash_pointer(key, sites[i]->kernel), sizeof(uint64_t), &arena), sites[i]);
    }
    /* A kernel that runs more often than its operator shows a product that is repeated. */
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct tally *tally = map_get(&tallies, hash_pointer(0, sites[i]->op));
        sites[i]->library_is_all =
            tally && !tally->has_more && tally->most_launches <= tally->calls && sites[i]->library;
    }
    map_free(&tallies);
    map_free(&launches);
    arena_free(&arena);
}
