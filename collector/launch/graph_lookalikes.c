#include "collector/launch/graph_lookalikes.h"

#include <stdlib.h>

#include "collector/site/operator.h"
#include "common/map.h"

struct group {
    const struct lookalike *last;
    uint32_t count;
    bool differs, differs_in_call, overlaps;
};

struct lookalike graph_lookalike_of(const struct graph_node *node, uint32_t index)
{
    uint32_t follows = node->lag == GRAPH_ANY_LAG || node->lag > index ? 0 : index - node->lag;
    return (struct lookalike){.key = node->run.key, .index = index, .follows = follows};
}

static void join_group(struct group *group, struct lookalike *node)
{
    const struct lookalike *last = group->last;
    if (last) {
        group->differs |= last->identity != node->identity;
        group->differs_in_call |= last->op != node->op || last->starts_call != node->starts_call;
        group->overlaps |= node->follows <= last->index;
    }
    node->turn = group->count++;
    group->last = node;
}

static void judge(struct lookalike *node, const struct group *group)
{
    if (!group || !group->differs)
        return;
    node->takes_turn = !group->overlaps && group->count <= GENERATION_MOST_TURNS;
    if (!node->takes_turn)
        node->fate = group->differs_in_call ? LOOKALIKE_LOSES_SHAPE : LOOKALIKE_LOSES_PLACE;
}

static bool judge_groups(struct lookalike *nodes, uint32_t count)
{
    struct group *groups = calloc((size_t)count + 1, sizeof *groups);
    struct map by_key = {0};
    bool whole = groups;
    for (uint32_t i = 0; whole && i < count; i++) {
        if (generation_key_is_number(nodes[i].key))
            continue;
        struct group *group = map_get(&by_key, nodes[i].key);
        if (!group) {
            group = &groups[by_key.count];
            whole = map_try_put(&by_key, nodes[i].key, group);
        }
        join_group(group, &nodes[i]);
    }
    for (uint32_t i = 0; whole && i < count; i++)
        judge(&nodes[i], map_get(&by_key, nodes[i].key));
    map_free(&by_key);
    free(groups);
    return whole;
}

/* Raw arguments describe one kernel, so the calls that keep them are whole. */
static bool spread_losses(struct lookalike *nodes, uint32_t count)
{
    struct map lost = {0};
    bool whole = true;
    for (struct lookalike *node = nodes; whole && node < nodes + count; node++)
        if (node->fate == LOOKALIKE_LOSES_SHAPE && node->op && !(operator_info(node->op)->flags & OPERATOR_RAW))
            whole = map_try_put(&lost, node->op, node);
    for (struct lookalike *node = nodes; lost.count && node < nodes + count; node++)
        if (node->op && map_get(&lost, node->op))
            node->fate = LOOKALIKE_LOSES_SHAPE;
    map_free(&lost);
    return whole;
}

bool graph_lookalikes_settle(struct lookalike *nodes, uint32_t count)
{
    return judge_groups(nodes, count) && spread_losses(nodes, count);
}

void graph_lookalikes_blur(struct format_site *site, enum lookalike_fate fate)
{
    if (fate == LOOKALIKE_STAYS)
        return;
    site->library = NO_OPERATOR;
    site->range = NO_RANGE;
    site->module = 0;
    site->native_stack = site->python_stack = NO_STACK;
    if (fate == LOOKALIKE_LOSES_SHAPE) {
        site->op = NO_OPERATOR;
        site->flags &= ~SITE_STARTS_CALL;
    }
}
