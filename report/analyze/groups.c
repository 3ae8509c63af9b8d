#include "report/analyze/groups.h"

struct group *groups_add_row(struct groups *groups)
{
    struct group *row = arena_zeroed(&groups->arena, 1, sizeof *row);
    VECTOR_PUSH(groups->rows, row);
    return row;
}

static struct group *row_of(struct groups *groups, struct map *rows, const struct grouping *by,
                            const struct profile_site *site)
{
    uint64_t handle = by->handle(site);
    struct group *row = map_get(rows, handle);
    if (row)
        return row;
    row = groups_add_row(groups);
    map_put(rows, handle, row);
    by->identify(row, site);
    if (!row->key)
        row->key = hash_text(0, row->name);
    return row;
}

static void add_site(struct group *row, const struct grouping *by, const struct profile_site *site)
{
    VECTOR_PUSH(row->sites, site);
    if (site->kind == SITE_CALL)
        row->host_ns += site->totals.sum;
    if (site->kind == SITE_CALL && !by->of_host_calls)
        return;

    struct totals totals = site->totals;
    if (site->kind != SITE_COPY)
        totals.amount = 0;
    /* A launch that was timed whole is counted in a row of its own, but not beside the nodes that it ran. */
    if (site->kind == SITE_GRAPH) {
        bool beside_nodes = by->holds_nodes && site->graph && (site->graph->nodes || site->graph->shared);
        totals.launched = beside_nodes ? 0 : totals.timed;
    }
    totals_add(&row->totals, &totals);
    row->calls += by->count_calls ? by->count_calls(site) : totals.launched;
    if (site->graph && site->kind != SITE_GRAPH)
        row->in_graph += totals.launched;
}

static void add_rows(struct groups *groups, const struct profile_site *const *sites, size_t count,
                     const struct grouping *by)
{
    struct map rows = {0};
    for (size_t i = 0; i < count; i++)
        if (totals_count(&sites[i]->totals) && by->belongs(sites[i]))
            add_site(row_of(groups, &rows, by, sites[i]), by, sites[i]);
    map_free(&rows);
}

/* Sites are large and scattered, so a sort that looked into them would wait for memory at each step. */
struct site_key {
    uint64_t ns, launched;
    const struct profile_site *site;
    uint32_t index;
    bool on_gpu;
};

static int by_site_time(const void *left, const void *right)
{
    const struct site_key *a = left, *b = right;
    int order = COMPARE(b->on_gpu, a->on_gpu);
    order = order ? order : COMPARE(b->ns, a->ns);
    order = order ? order : COMPARE(b->launched, a->launched);
    return order ? order : COMPARE(a->index, b->index);
}

static void sort_sites(const struct profile_site **sites, size_t count)
{
    if (count < 2)
        return;
    struct site_key *keys = memory_resize(NULL, count, sizeof *keys);
    bool sorted = true; /* as are those that come from another row */
    for (size_t i = 0; i < count; i++) {
        const struct profile_site *site = sites[i];
        keys[i] = (struct site_key){site->totals.sum, site->totals.launched, site, (uint32_t)site->index,
                                    profile_on_gpu(site)};
        sorted = sorted && (!i || by_site_time(&keys[i - 1], &keys[i]) <= 0);
    }
    if (!sorted)
        qsort(keys, count, sizeof *keys, by_site_time);
    for (size_t i = 0; i < count; i++)
        sites[i] = keys[i].site;
    free(keys);
}

static int by_time(const void *left, const void *right)
{
    const struct group *a = *(struct group *const *)left, *b = *(struct group *const *)right;
    int order = COMPARE(b->totals.sum, a->totals.sum);
    order = order ? order : COMPARE(totals_count(&b->totals), totals_count(&a->totals));
    order = order ? order : COMPARE(b->host_ns, a->host_ns);
    order = order ? order : strverscmp(a->name, b->name);
    return order ? order : COMPARE(a->key, b->key);
}

void groups_build_from(struct groups *groups, const struct profile_site *const *sites, size_t count,
                       const struct grouping *by)
{
    *groups = (struct groups){0};
    for (size_t i = 0; i < count; i++)
        groups->gpu_ns += profile_on_gpu(sites[i]) ? sites[i]->totals.sum : 0;
    if (by->add_nested_rows)
        by->add_nested_rows(groups, sites, count);
    else
        add_rows(groups, sites, count, by);
    for (size_t i = 0; i < groups->rows.count; i++) {
        struct group *row = groups->rows.items[i];
        sort_sites(row->sites.items, row->sites.count);
        row->heaviest = row->sites.count ? row->sites.items[0] : NULL;
        if (by->finish)
            by->finish(row);
    }
    VECTOR_SORT(groups->rows, by_time);
}

void groups_build(struct groups *groups, const struct profile *profile, const struct grouping *by)
{
    groups_build_from(groups, (const struct profile_site *const *)profile->sites.items, profile->sites.count, by);
}

void groups_free(struct groups *groups)
{
    for (size_t i = 0; i < groups->rows.count; i++) {
        totals_free(&groups->rows.items[i]->totals);
        free(groups->rows.items[i]->sites.items);
    }
    free(groups->rows.items);
    arena_free(&groups->arena);
    *groups = (struct groups){0};
}
