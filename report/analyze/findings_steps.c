/* Findings about steps: batches that are padded, steps that run outside graphs, and tuning after start-up. */
#include <math.h>

#include "report/analyze/findings_tally.h"
#include "report/analyze/step_work.h"
#include "report/analyze/steps.h"
#include "report/base/amounts.h"
#include "report/base/units.h"

/* Fewer are a warm-up, or the capture itself. */
#define FEWEST_EAGER_STEPS 3

/* A graph with all its pieces, in one process. */
struct padded {
    const struct profile_site *launch;
    uint64_t steps, tokens, gpu_ns;
};

static double ns_per_step(const struct padded *graph)
{
    return (double)graph->gpu_ns / (double)graph->steps;
}

static bool is_padded(const struct padded *graph)
{
    return graph->launch && graph->steps && graph->gpu_ns;
}

/* What a token more costs: no more than its share, and the next smaller graph shows how much less. */
static double ns_per_token(const struct padded *graphs, size_t count, const struct padded *own)
{
    const struct profile_graph *whole = own->launch->graph->whole;
    double ns = ns_per_step(own) / whole->padded_tokens;
    const struct padded *smaller = NULL;
    uint32_t smaller_size = 0;
    for (const struct padded *other = graphs; other < graphs + count; other++) {
        const struct profile_graph *graph = is_padded(other) ? other->launch->graph->whole : NULL;
        if (graph && graph->pieces == whole->pieces && graph->padded_tokens < whole->padded_tokens &&
            graph->padded_tokens > smaller_size) {
            smaller = other;
            smaller_size = graph->padded_tokens;
        }
    }
    if (!smaller)
        return ns;
    return fmax(0, fmin(ns, (ns_per_step(own) - ns_per_step(smaller)) / (whole->padded_tokens - smaller_size)));
}

static void gather_graphs(struct padded *graphs, const struct profile *profile, const struct profile_process *process)
{
    for (size_t i = 0; i < process->steps.replays.count; i++) {
        const struct step_replays *row = &process->steps.replays.items[i];
        if (row->graph == row->graph->whole) {
            graphs[row->graph->index].steps += row->steps;
            graphs[row->graph->index].tokens += row->tokens;
        }
    }
    const site_list *sites = profile_rank_sites(profile);
    for (size_t i = 0; i < sites->count; i++) {
        const struct profile_site *site = sites->items[i];
        bool in_step = site->phase != PHASE_STARTUP || !process->steps.recorded;
        if (site->process != process || site->kind != SITE_GRAPH || !site->graph || !site->graph->padded_tokens ||
            !in_step)
            continue;
        graphs[site->graph->whole->index].launch = site;
        graphs[site->graph->whole->index].gpu_ns += site->totals.sum + site->totals.amount;
    }
}

static void search_padding(struct tallies *tallies, const struct profile *profile,
                           const struct profile_process *process)
{
    struct padded *graphs = memory_zeroed(profile->graphs.count, sizeof *graphs);
    gather_graphs(graphs, profile, process);
    for (const struct padded *graph = graphs; graph < graphs + profile->graphs.count; graph++) {
        if (!is_padded(graph) || !graph->launch->device)
            continue;
        uint32_t size = graph->launch->graph->padded_tokens;
        uint64_t padding = amounts_less(graph->steps * size, graph->tokens);
        const char *detail = arena_format(&tallies->arena, "ran %s tokens on average, padded to %u",
                                          units_number((double)graph->tokens / (double)graph->steps).text, size);
        uint64_t cost_ns = (uint64_t)((double)padding * ns_per_token(graphs, profile->graphs.count, graph));
        if (cost_ns)
            tallies_add(tallies,
                        (struct tally){CAUSE_PADDING, graph->launch, NULL, detail, .cost_ns = cost_ns,
                                       .count = graph->steps, .amount = padding},
                        graph->launch->device->recorded.ns);
    }
    free(graphs);
}

void findings_search_padding(struct tallies *tallies, const struct profile *profile)
{
    for (size_t i = 0; i < profile->processes.count; i++)
        if (profile->processes.items[i]->steps.replays.count)
            search_padding(tallies, profile, profile->processes.items[i]);
}

struct eager_steps findings_eager_steps(struct tallies *tallies, const struct profile_process *process)
{
    struct eager_steps eager = {0};
    const struct profile_steps *steps = &process->steps;
    if (!steps->timeline.count || (!steps->recorded && !tallies->steps))
        return eager;
    struct step_work *work = step_work_of(process);
    bool *is_eager = arena_zeroed(&tallies->arena, steps->timeline.count, sizeof *is_eager);
    size_t count = 0, in_graphs = 0;
    uint32_t min_tokens = 0, max_tokens = 0;
    for (size_t i = 0; i < steps->timeline.count; i++) {
        in_graphs += work[i].has_graph;
        is_eager[i] = work[i].is_whole && !work[i].has_graph;
        count += is_eager[i];
        if (is_eager[i])
            step_tokens_widen(&min_tokens, &max_tokens, steps->timeline.items[i].tokens,
                              steps->timeline.items[i].tokens);
    }
    free(work);
    if (count < FEWEST_EAGER_STEPS || !in_graphs)
        return eager;
    struct buffer sizes = {0};
    steps_describe_tokens(&sizes, min_tokens, max_tokens);
    eager =
        (struct eager_steps){is_eager, sizes.length ? arena_format(&tallies->arena, " of %s tokens", sizes.data) : ""};
    buffer_free(&sizes);
    return eager;
}

/* Triton's and Inductor's tuners clear the GPU's cache between their trials. The trials' own sites tell nothing, since
 * the winner's goes on being used. */
static bool is_tuners_work(const struct profile_site *site)
{
    const struct profile_stack *stack = site->python_stack;
    if (!stack || !site->op || site->op->source != SOURCE_TORCH)
        return false;
    for (size_t i = 0; i < stack->count && i < 3; i++) {
        const char *function = stack->frames[i].function;
        if (function && (strcmp(function, "do_bench") == 0 || strcmp(function, "benchmark_gpu") == 0))
            return true;
    }
    return false;
}

static void search_tuning(struct tallies *tallies, const struct profile_process *process, uint64_t span_ns)
{
    static const char YES[] = "yes", NO[] = "no";
    struct map answers = {0};
    const struct profile_step *last_step = NULL;
    uint64_t last_end = 0;
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if (!entry->site->python_stack || entry->site->graph || !profile_on_gpu(entry->site))
            continue;
        if (!map_get(&answers, entry->site->index))
            map_put(&answers, entry->site->index, is_tuners_work(entry->site) ? YES : NO);
        const struct profile_step *step =
            map_get(&answers, entry->site->index) == YES ? step_of_work(process, entry) : NULL;
        if (!step)
            continue;
        uint64_t cost_ns = amounts_less(entry->end, step == last_step ? last_end : entry->start);
        tallies_add(tallies, (struct tally){CAUSE_TUNING, entry->site, .cost_ns = cost_ns, .count = step != last_step},
                    span_ns);
        last_step = step;
        last_end = entry->end;
    }
    map_free(&answers);
}

void findings_search_tuning(struct tallies *tallies, const struct profile_process *process,
                            const struct profile_device *device)
{
    if (!process->steps.timeline.count || process->steps.source == STEP_SOURCE_INFERRED)
        return;
    search_tuning(tallies, process, findings_timeline_span(tallies, process, device));
}
