/* Keys go by names, not symbols, so that a recording and a trace of one program have rows in common. */
#include "report/analyze/groupings.h"

#include "report/read/describe.h"

static bool is_timed_whole(const struct profile_site *site)
{
    return site->kind == SITE_GRAPH && site->totals.timed;
}

bool groupings_is_gpu_time(const struct profile_site *site)
{
    return site->kind == SITE_KERNEL || site->kind == SITE_COPY || is_timed_whole(site);
}

static bool is_gpu_time_or_call(const struct profile_site *site)
{
    return groupings_is_gpu_time(site) || site->kind == SITE_CALL;
}

static const char *bucket_of(const struct profile_site *site)
{
    if (site->kind == SITE_GRAPH)
        return PROFILE_NOT_SPLIT;
    return site->bucket ? site->bucket : "other";
}

static uint64_t bucket_handle(const struct profile_site *site)
{
    return hash_text(0, bucket_of(site));
}

static void identify_bucket(struct group *row, const struct profile_site *site)
{
    row->name = bucket_of(site);
}

const struct grouping grouping_bucket = {
    .belongs = groupings_is_gpu_time, .handle = bucket_handle, .identify = identify_bucket};

static bool is_kernel_time(const struct profile_site *site)
{
    return site->kind == SITE_KERNEL || is_timed_whole(site);
}

static uint64_t work_handle(const struct profile_site *site)
{
    return site->kind == SITE_KERNEL ? (uintptr_t)site->kernel : (uintptr_t)describe_site(site);
}

static void identify_work(struct group *row, const struct profile_site *site)
{
    row->name = describe_site(site);
    row->id = site->kind == SITE_KERNEL ? site->kernel->id : NULL;
}

const struct grouping grouping_kernel = {.belongs = is_kernel_time, .handle = work_handle, .identify = identify_work};

static uint64_t op_handle(const struct profile_site *site)
{
    return groups_operator_of(site) ? (uintptr_t)site->op : work_handle(site);
}

static void identify_op(struct group *row, const struct profile_site *site)
{
    if (!groups_operator_of(site)) {
        identify_work(row, site);
        return;
    }
    row->name = site->op->name;
    row->id = site->op->id;
    row->key = site->op->hash;
}

static uint64_t count_operator_calls(const struct profile_site *site)
{
    if (site->kind == SITE_GRAPH)
        return site->totals.timed;
    bool continues_call = profile_public_operator(site) && !(site->flags & SITE_STARTS_CALL);
    return continues_call ? 0 : site->totals.launched;
}

/* The sites that start the calls may be outside the selection. */
static void settle_calls(struct group *row)
{
    for (size_t i = 0; !row->calls && i < row->sites.count; i++)
        row->calls = totals_count(&row->sites.items[i]->totals);
}

const struct grouping grouping_op = {
    .belongs = groupings_is_gpu_time,
    .handle = op_handle,
    .identify = identify_op,
    .count_calls = count_operator_calls,
    .finish = settle_calls,
};

static const char *operator_name(const struct profile_site *site)
{
    return groups_operator_of(site) ? site->op->name : describe_site(site);
}

static uint64_t name_handle(const struct profile_site *site)
{
    return (uintptr_t)operator_name(site);
}

static void identify_name(struct group *row, const struct profile_site *site)
{
    row->name = operator_name(site);
}

static void find_heaviest_shape(struct group *group)
{
    struct groups shapes;
    groups_build_from(&shapes, group->sites.items, group->sites.count, &grouping_op);
    for (size_t i = 0; i < shapes.rows.count; i++) {
        const struct group *shape = shapes.rows.items[i];
        bool has_operator = groups_operator_of(shape->heaviest);
        /* A time that lost its launch is no shape, and must not stand for those that are known. */
        if (!i || (has_operator && !group->shapes)) {
            group->heaviest = shape->heaviest;
            group->id = shape->id;
        }
        group->shapes += has_operator;
    }
    groups_free(&shapes);
    settle_calls(group);
}

const struct grouping grouping_name = {
    .belongs = groupings_is_gpu_time,
    .handle = name_handle,
    .identify = identify_name,
    .count_calls = count_operator_calls,
    .finish = find_heaviest_shape,
};

static bool is_of_graph(const struct profile_site *site)
{
    return site->graph && profile_on_gpu(site);
}

static uint64_t graph_handle(const struct profile_site *site)
{
    return (uintptr_t)site->graph->whole;
}

static void identify_graph(struct group *row, const struct profile_site *site)
{
    row->name = site->graph->label ? site->graph->label : "";
    row->id = site->graph->whole->id;
    row->key = site->graph->whole->hash;
}

static uint64_t count_graph_launches(const struct profile_site *site)
{
    return site->kind == SITE_GRAPH ? site->totals.launched : 0;
}

const struct grouping grouping_graph = {
    .belongs = is_of_graph,
    .handle = graph_handle,
    .identify = identify_graph,
    .count_calls = count_graph_launches,
    .holds_nodes = true,
};

static uint64_t stack_handle(const struct profile_site *site)
{
    return (uintptr_t)groups_stack_of(site);
}

static void identify_stack(struct group *row, const struct profile_site *site)
{
    const struct profile_stack *stack = groups_stack_of(site);
    row->name = "";
    for (size_t i = 0; stack && i < stack->count; i++)
        row->key = hash_word(hash_text(row->key, stack->frames[i].function), stack->frames[i].position);
}

const struct grouping grouping_stack = {
    .belongs = is_gpu_time_or_call, .handle = stack_handle, .identify = identify_stack};

static uint64_t rank_handle(const struct profile_site *site)
{
    return (uintptr_t)site->process;
}

static void identify_rank(struct group *row, const struct profile_site *site)
{
    row->name = site->process->title ? site->process->title : "";
    row->key = site->process->index + 1;
}

const struct grouping grouping_rank = {
    .belongs = is_gpu_time_or_call, .handle = rank_handle, .identify = identify_rank, .holds_nodes = true};

static bool is_copy(const struct profile_site *site)
{
    return site->kind == SITE_COPY;
}

static uint64_t copy_handle(const struct profile_site *site)
{
    return (uintptr_t)profile_copy_name(site->copy);
}

static void identify_copy(struct group *row, const struct profile_site *site)
{
    row->name = profile_copy_name(site->copy);
}

const struct grouping grouping_copy = {.belongs = is_copy, .handle = copy_handle, .identify = identify_copy};

static bool is_call(const struct profile_site *site)
{
    return site->kind == SITE_CALL;
}

const struct grouping grouping_call = {
    .belongs = is_call, .handle = work_handle, .identify = identify_work, .of_host_calls = true};

uint64_t group_call_time(const struct group *group, double fraction)
{
    static const struct grouping *const parts[] = {&grouping_kernel, &grouping_copy};
    double ns = 0;
    for (size_t p = 0; p < COUNT_OF(parts) && group->calls; p++) {
        struct groups rows;
        groups_build_from(&rows, group->sites.items, group->sites.count, parts[p]);
        for (size_t i = 0; i < rows.rows.count; i++) {
            const struct totals *totals = &rows.rows.items[i]->totals;
            ns += (double)totals_percentile(totals, fraction) * (double)totals_count(totals) / (double)group->calls;
        }
        groups_free(&rows);
    }
    return ns < 0x1p63 ? (uint64_t)(ns + 0.5) : INT64_MAX;
}

bool group_is_not_split(const struct group *group)
{
    return group->heaviest && group->heaviest->kind == SITE_GRAPH && strcmp(group->name, PROFILE_NOT_SPLIT) == 0;
}
