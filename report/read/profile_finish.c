/* What can be derived only once all processes are in: order, graphs, devices in use, and IDs. */
#include "report/read/describe.h"
#include "report/read/ids.h"
#include "report/read/pool.h"
#include "report/read/recorded.h"
#include "report/read/timeline.h"
#include "report/read/title_ranks.h"

static int compare_texts(const char *a, const char *b)
{
    return strverscmp(a ? a : "", b ? b : "");
}

/* As unsigned, an unknown rank comes last. */
static int by_rank(const void *left, const void *right)
{
    const struct profile_process *a = *(struct profile_process *const *)left;
    const struct profile_process *b = *(struct profile_process *const *)right;
    int order = COMPARE((uint64_t)a->rank, (uint64_t)b->rank);
    order = order ? order : compare_texts(a->host, b->host);
    return order ? order : COMPARE(a->index, b->index);
}

static void order_process(struct profile_process *process, size_t index)
{
    process->index = index;
    timeline_sort(process->timeline.items, process->timeline.count);
}

static void find_users(struct profile *profile)
{
    const site_list *sites = profile_rank_sites(profile);
    for (size_t i = 0; i < sites->count; i++) {
        const struct profile_site *site = sites->items[i];
        if (!profile_on_gpu(site) || !totals_count(&site->totals))
            continue;
        for (size_t d = 0; d < site->process->devices.count; d++) {
            struct profile_usage *usage = site->process->devices.items[d];
            if (usage->device != site->device)
                continue;
            if (!usage->used && !usage->device->users++) {
                usage->device->ordinal = usage->ordinal;
                usage->device->host = site->process->host;
            }
            usage->used = true;
            break;
        }
    }
}

struct graph_tally {
    uint32_t sites;
    const struct profile_site *named_after;
    struct profile_graph *merged;
};

static uint64_t hash_node(const struct profile_site *site)
{
    uint64_t hash =
        hash_word(hash_word(site->copy, site->kernel ? site->kernel->hash : 0), site->op ? site->op->hash : 0);
    return hash_bytes(hash_bytes(hash, site->grid, sizeof site->grid), site->block, sizeof site->block);
}

static int naming_value(const struct profile_site *site)
{
    if (!site)
        return 0;
    if (site->kind != SITE_KERNEL)
        return 1;
    return profile_public_operator(site) && !site->op->name_only ? 3 : 2;
}

static const char *graph_label(struct profile *profile, const struct profile_site *site)
{
    struct buffer text = {0};
    if (naming_value(site) == 3) {
        buffer_format(&text, "%s ", site->op->name);
        describe_shapes(&text, site->op);
    } else if (site) {
        buffer_add(&text, describe_site(site));
    }
    const char *label = site ? profile_string(profile, buffer_text(&text)) : NULL;
    buffer_free(&text);
    return label;
}

/* A graph's hash is a sum over its sites, since a trace shows nodes in the order in which they happened to run. */
static void merge_graphs(struct profile *profile)
{
    struct graph_tally *tallies = memory_zeroed(profile->graphs.count, sizeof *tallies);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        /* A node has a further site for each phase that runs it. */
        if (!site->graph || site->phase != PHASE_STARTUP || (site->kind != SITE_KERNEL && site->kind != SITE_COPY))
            continue;
        struct profile_graph *graph = profile->graphs.items[site->graph->index];
        struct graph_tally *tally = &tallies[graph->index];
        /* Sites past the graph's size come from its updates. */
        if (!graph->nodes || tally->sites < graph->nodes)
            graph->hash += hash_node(site);
        tally->sites++;
        if (naming_value(site) > naming_value(tally->named_after))
            tally->named_after = site;
    }
    struct map by_hash = {0};
    size_t kept = 0;
    for (size_t i = 0; i < profile->graphs.count; i++) {
        struct profile_graph *graph = profile->graphs.items[i];
        if (!graph->nodes && !graph->shared)
            graph->nodes = tallies[i].sites;
        graph->hash = graph->shared ? hash_text(0, PROFILE_OTHER_GRAPHS) : hash_word(graph->hash, graph->nodes);
        tallies[i].merged = map_get(&by_hash, graph->hash);
        if (tallies[i].merged)
            continue;
        graph->label = PROFILE_OTHER_GRAPHS;
        if (!graph->shared)
            graph->label = graph_label(profile, tallies[i].named_after);
        map_put(&by_hash, graph->hash, graph);
        tallies[i].merged = profile->graphs.items[kept++] = graph;
    }
    for (size_t i = 0; i < profile->sites.count; i++)
        if (profile->sites.items[i]->graph)
            profile->sites.items[i]->graph = tallies[profile->sites.items[i]->graph->index].merged;
    for (size_t i = 0; i < profile->processes.count; i++) {
        struct profile_steps *steps = &profile->processes.items[i]->steps;
        for (struct step_replays *row = steps->replays.items; row < VECTOR_END(steps->replays); row++)
            row->graph = tallies[row->graph->index].merged;
    }
    profile->graphs.count = kept;
    for (size_t i = 0; i < kept; i++)
        profile->graphs.items[i]->index = i;
    map_free(&by_hash);
    free(tallies);
}

/* Two models may have parts with one path, as a draft model and its target do. */
static void name_modules(struct profile *profile)
{
    static const char SEVERAL[] = "";
    struct map model_of_path = {0};
    for (size_t i = 0; i < profile->modules.count; i++) {
        const struct profile_module *module = profile->modules.items[i];
        const char *other = map_get(&model_of_path, (uintptr_t)module->path);
        map_put(&model_of_path, (uintptr_t)module->path, other && other != module->model ? SEVERAL : module->model);
    }
    for (size_t i = 0; i < profile->modules.count; i++) {
        struct profile_module *module = profile->modules.items[i];
        struct buffer name = {0};
        if (!*module->path)
            buffer_add(&name, module->model);
        else if (map_get(&model_of_path, (uintptr_t)module->path) == SEVERAL)
            buffer_format(&name, "%s: ", module->model);
        buffer_format(&name, "%s%s", module->path, module->has_parts ? " (rest)" : "");
        module->name = profile_string(profile, buffer_text(&name));
        buffer_free(&name);
    }
    map_free(&model_of_path);
}

static void assign_all_ids(struct profile *profile)
{
    id_list list = {0};
    for (size_t i = 0; i < profile->kernels.count; i++)
        VECTOR_PUSH(list, (struct id_request){profile->kernels.items[i]->hash, profile->kernels.items[i]->id});
    ids_assign(&list, 'k');
    for (size_t i = 0; i < profile->operators.count; i++)
        VECTOR_PUSH(list, (struct id_request){profile->operators.items[i]->hash, profile->operators.items[i]->id});
    ids_assign(&list, 'o');
    for (size_t i = 0; i < profile->graphs.count; i++)
        VECTOR_PUSH(list, (struct id_request){profile->graphs.items[i]->hash, profile->graphs.items[i]->id});
    ids_assign(&list, 'g');
    free(list.items);
}

void profile_finish(struct profile *profile)
{
    pool_finish(profile);
    title_ranks_assign(profile);
    VECTOR_SORT(profile->processes, by_rank);
    for (size_t i = 0; i < profile->processes.count; i++)
        order_process(profile->processes.items[i], i);
    find_users(profile);
    timeline_set_busy(profile);
    recorded_set(profile);
    merge_graphs(profile);
    name_modules(profile);
    assign_all_ids(profile);
}
