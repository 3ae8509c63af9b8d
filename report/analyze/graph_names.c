#include "report/analyze/graph_names.h"

#include "report/analyze/cost.h"
#include "report/analyze/steps.h"

/* No engine pads a batch to more than twice its size and this many. */
#define SMALL_BATCH 16

/* The steps of one process that launched a graph, over all phases. */
struct use {
    const struct profile_process *process;
    unsigned phases;
    uint32_t min_tokens, max_tokens, padded_tokens;
    uint64_t steps, launches, tokens;
};

static void add_uses(struct use *uses, const struct profile_process *process)
{
    for (size_t i = 0; i < process->steps.replays.count; i++) {
        const struct step_replays *row = &process->steps.replays.items[i];
        struct use *use = &uses[row->graph->index];
        if (!row->steps || row->graph->shared || (use->process && use->process != process))
            continue;
        use->process = process;
        use->phases |= 1U << row->phase;
        step_tokens_widen(&use->min_tokens, &use->max_tokens, row->min_tokens, row->max_tokens);
        use->steps += row->steps;
        use->launches += row->launches;
        use->tokens += row->tokens;
    }
}

static void join_pieces(struct profile *profile, const struct use *uses)
{
    struct map wholes = {0};
    for (size_t i = 0; i < profile->graphs.count; i++) {
        struct profile_graph *graph = profile->graphs.items[i];
        const struct use *use = &uses[i];
        if (!use->steps)
            continue;
        uint64_t parts[] = {(uintptr_t)use->process, use->phases, use->min_tokens,
                            use->max_tokens,         use->steps,  use->tokens};
        uint64_t key = hash_bytes(0, parts, sizeof parts);
        struct profile_graph *whole = map_get(&wholes, key);
        if (!whole) {
            whole = graph;
            map_put(&wholes, key, whole);
        }
        uint32_t in_a_step = (uint32_t)((use->launches + use->steps / 2) / use->steps);
        graph->whole = whole;
        whole->pieces += in_a_step;
        whole->whole_nodes += in_a_step * graph->nodes;
    }
    map_free(&wholes);
}

/* The steps do not say what they were padded to, but the graph's matrix products have that many rows. */
static void find_padding(const struct profile *profile, struct use *uses)
{
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        struct use *use = site->graph ? &uses[site->graph->whole->index] : NULL;
        if (!use || !use->steps || site->kind != SITE_KERNEL || !profile_public_operator(site) || site->op->sizes)
            continue;
        struct cost cost = cost_of(site->op);
        int64_t rows = cost.kind == COST_GEMM ? cost.gemm.m : 0;
        bool fits = rows >= use->max_tokens && rows <= 2 * (int64_t)use->min_tokens + SMALL_BATCH;
        if (fits && (!use->padded_tokens || rows < use->padded_tokens))
            use->padded_tokens = (uint32_t)rows;
    }
}

static const char *label_of(struct profile *profile, const struct profile_graph *graph, const struct use *use)
{
    struct buffer text = {0};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (use->phases >> phase & 1) {
            buffer_separate(&text, "/");
            buffer_add(&text, phase_name(phase));
        }
    }
    uint32_t most = use->padded_tokens ? use->padded_tokens : use->max_tokens;
    buffer_add(&text, ", ");
    steps_describe_tokens(&text, use->padded_tokens ? most : use->min_tokens, most);
    buffer_add(&text, most == 1 ? " token" : " tokens");
    if (graph->pieces > 1)
        buffer_format(&text, ", %u pieces", graph->pieces);
    const char *label = profile_string(profile, buffer_text(&text));
    buffer_free(&text);
    return label;
}

void graph_names_assign(struct profile *profile)
{
    struct use *uses = memory_zeroed(profile->graphs.count + 1, sizeof *uses);
    for (size_t i = 0; i < profile->processes.count; i++)
        add_uses(uses, profile->processes.items[i]);
    join_pieces(profile, uses);
    find_padding(profile, uses);
    for (size_t i = 0; i < profile->graphs.count; i++) {
        struct profile_graph *graph = profile->graphs.items[i];
        const struct use *use = &uses[graph->whole->index];
        graph->padded_tokens = use->padded_tokens;
        if (use->steps)
            graph->label = label_of(profile, graph->whole, use);
    }
    free(uses);
}
