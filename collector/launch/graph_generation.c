#include "collector/launch/graph_generation.h"

#include <stdlib.h>

#include "collector/base/state.h"
#include "collector/site/site.h"

enum site_number graph_generation_blurred(enum site_number site, enum lookalike_fate fate)
{
    if (fate == LOOKALIKE_STAYS)
        return site;
    const struct site_info *info = site_info(site);
    struct format_site left = {.kind = info->kind,
                               .device = info->device,
                               .flags = info->flags & SITE_STARTS_CALL,
                               .what = info->what,
                               .op = info->op,
                               .graph = info->graph};
    graph_lookalikes_blur(&left, fate);
    return site_intern(&left, SITE_NO_STACKS);
}

/* `runs` are the `count` enabled nodes. A change to some nodes can have made them look like others. */
static bool tell_apart(struct generation_node *runs, uint32_t count, const struct graph_node *nodes)
{
    struct lookalike *alike = calloc(count, sizeof *alike);
    for (uint32_t i = 0, used = 0; alike && used < count; i++) {
        if (nodes[i].disabled)
            continue;
        const struct site_info *info = site_info(nodes[i].run.site);
        alike[used] = graph_lookalike_of(&nodes[i], i);
        alike[used].identity = nodes[i].run.site;
        alike[used].op = info->op;
        alike[used++].starts_call = info->flags & SITE_STARTS_CALL;
    }
    bool settled = alike && graph_lookalikes_settle(alike, count);
    for (uint32_t i = 0; settled && i < count; i++) {
        runs[i].site = graph_generation_blurred(runs[i].site, alike[i].fate);
        if (alike[i].takes_turn)
            runs[i].key = generation_turn_key(runs[i].key, alike[i].turn);
    }
    free(alike);
    return settled;
}

struct generation *graph_generation_create(const struct graph_node *nodes, uint32_t count)
{
    struct generation_node *runs = malloc(((size_t)count + 1) * sizeof *runs);
    if (!runs)
        return NULL;
    uint32_t enabled = 0;
    bool lacks_numbers = false;
    for (uint32_t i = 0; i < count; i++) {
        if (nodes[i].disabled)
            continue;
        runs[enabled++] = nodes[i].run;
        lacks_numbers |= !generation_key_is_number(nodes[i].run.key);
    }
    struct generation *generation = NULL;
    if (!lacks_numbers || !state_may_time_nodes() || tell_apart(runs, enabled, nodes))
        generation = generation_create(runs, enabled);
    free(runs);
    return generation;
}
