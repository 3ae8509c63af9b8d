/* The rows by range. Each holds all that is inside it, and a graph's nodes go to the ranges of its launches. */
#include "report/analyze/groupings.h"
#include "report/analyze/range_overlap.h"
#include "report/base/amounts.h"
#include "report/read/describe.h"

struct builder {
    struct groups *groups;
    struct map rows; /* by the address of the range */
};

/* Rows are added before their children. */
static struct group *range_row(struct builder *builder, const struct profile_range *range)
{
    struct group *group = map_get(&builder->rows, (uintptr_t)range);
    if (group)
        return group;
    if (range && range->parent)
        range_row(builder, range->parent);
    struct buffer path = {0};
    if (range)
        describe_range(&path, range);
    else
        buffer_add(&path, GROUP_NO_RANGE);
    group = groups_add_row(builder->groups);
    map_put(&builder->rows, (uintptr_t)range, group);
    group->range = range;
    group->name = arena_string(&builder->groups->arena, buffer_text(&path));
    group->key = hash_text(0, group->name);
    buffer_free(&path);
    return group;
}

/* The nodes of one graph that have no range of their own, and the launches whose ranges they are charged to. */
struct loose_nodes {
    struct totals nodes;
    uint64_t launches, loose_launches, ns, loose_ns;
};

static void add_to_range(struct builder *builder, struct map *loose, const struct profile_site *site)
{
    struct totals totals = site->totals;
    struct estimate estimate = totals.estimate ? *totals.estimate : (struct estimate){0};
    struct loose_nodes *graph = site->graph ? map_get(loose, (uintptr_t)site->graph) : NULL;
    if (site->graph && !graph) {
        graph = arena_zeroed(&builder->groups->arena, 1, sizeof *graph);
        map_put(loose, (uintptr_t)site->graph, graph);
    }
    if (site->kind == SITE_GRAPH) {
        uint64_t nodes = site->graph ? site->graph->nodes : 1, node_ns = site->range ? totals.amount : 0;
        if (graph) {
            graph->launches += totals.launched;
            graph->loose_launches += site->range ? 0 : totals.launched;
            graph->ns += totals.amount;
            graph->loose_ns += totals.amount - node_ns;
        }
        totals = (struct totals){.launched = site->range ? totals.launched * nodes : 0,
                                 .timed = node_ns ? totals.launched * nodes : totals.timed,
                                 .sum = totals.sum + node_ns};
        /* How the nodes' groups of glimpses differ is not known by range. */
        if (node_ns)
            estimate_add(&estimate,
                         &(struct estimate){estimate.node_count, estimate.node_ns, .lone_ns = estimate.node_ns});
        totals.estimate = site->totals.estimate ? &estimate : NULL;
    } else if (graph && !site->range) {
        totals_add_sums(&graph->nodes, &totals);
        return;
    }
    if (!totals_count(&totals))
        return;
    struct group *group = range_row(builder, site->range);
    VECTOR_PUSH(group->sites, site);
    if (site->kind == SITE_RANGE) {
        group->calls += totals_count(&totals);
        group->host_ns += totals.sum;
    } else {
        totals.amount = site->kind == SITE_COPY ? totals.amount : 0;
        totals_add(&group->totals, &totals);
        group->self_ns += totals.sum;
    }
}

static void finish_ranges(struct builder *builder, const struct map *loose)
{
    for (size_t i = 0; i < loose->capacity; i++) {
        struct loose_nodes *graph = loose->entries[i].value;
        if (!graph)
            continue;
        struct totals left = {.launched = amounts_part(graph->nodes.launched, graph->loose_launches, graph->launches),
                              .timed = amounts_part(graph->nodes.timed, graph->loose_launches, graph->launches),
                              .sum = amounts_part(graph->nodes.sum, graph->loose_ns, graph->ns)};
        struct estimate part;
        if (graph->nodes.estimate) {
            part = estimate_part(graph->nodes.estimate, graph->ns ? (double)graph->loose_ns / (double)graph->ns : 1);
            left.estimate = &part;
        }
        totals_free(&graph->nodes);
        if (!totals_count(&left) && !left.sum)
            continue;
        totals_add(&range_row(builder, NULL)->totals, &left);
        range_row(builder, NULL)->self_ns += left.sum;
    }
    for (size_t i = builder->groups->rows.count; i--;) {
        const struct group *group = builder->groups->rows.items[i];
        if (group->range && group->range->parent)
            totals_add(&range_row(builder, group->range->parent)->totals, &group->totals);
    }
}

static void add_ranges(struct groups *groups, const struct profile_site *const *sites, size_t count)
{
    struct builder builder = {groups, {0}};
    struct map loose = {0};
    for (size_t i = 0; i < count; i++) {
        const struct profile_site *site = sites[i];
        bool belongs = profile_on_gpu(site) || (site->kind == SITE_RANGE && site->range);
        if (belongs && totals_count(&site->totals))
            add_to_range(&builder, &loose, site);
    }
    finish_ranges(&builder, &loose);
    range_overlap_remove(groups, sites, count);
    map_free(&builder.rows);
    map_free(&loose);
}

const struct grouping grouping_range = {.add_nested_rows = add_ranges};
