#include "collector/launch/graph_draft.h"

#include <stdlib.h>

#include "collector/base/state.h"
#include "collector/cuda/cupti_library.h"
#include "collector/site/operator.h"
#include "collector/site/site.h"
#include "collector/site/size_class.h"
#include "common/map.h"

/* Each number between a graph's least and its greatest takes memory. */
#define MOST_NUMBERS_PER_NODE 8
#define SPARE_NUMBERS 4096

/* All of a node but its site. */
static struct generation_node by_likeness(const struct node_site *known)
{
    const struct format_site *site = &known->site;
    uint32_t likeness = site_likeness(site, site->kind == SITE_KERNEL ? kernel_name(site->what) : NO_STRING);
    return (struct generation_node){generation_likeness_key(site, likeness), known->bytes, known->size_offset,
                                    .likeness = likeness};
}

static bool add_node(void *context, CUgraphNode top, bool nested, const struct node_site *known)
{
    struct graph_draft *draft = context;
    if (draft->count == draft->room) {
        struct graph_draft_node *larger = realloc(draft->nodes, (2 * (size_t)draft->room + 64) * sizeof *larger);
        if (!larger)
            return false;
        draft->nodes = larger;
        draft->room = 2 * draft->room + 64;
    }
    draft->nodes[draft->count++] = (struct graph_draft_node){{top, by_likeness(known), .nested = nested}, *known};
    return true;
}

bool graph_draft_read(struct graph_draft *draft, CUgraph graph)
{
    *draft = (struct graph_draft){0};
    bool whole = graph_nodes_walk(graph, add_node, draft);
    graph_nodes_were_used(graph);
    return whole;
}

void graph_draft_free(struct graph_draft *draft)
{
    free(draft->nodes);
    draft->nodes = NULL;
}

void graph_draft_number(struct graph_draft *draft)
{
    uint64_t least = UINT32_MAX, greatest = 0;
    /* Instantiation keeps the numbers of a graph's own nodes, and gives those of its child graphs new ones. */
    for (uint32_t i = 0; i < draft->count; i++) {
        struct graph_node *node = &draft->nodes[i].node;
        uint32_t number = 0;
        if (node->nested || !cupti_node_number(node->top, &number))
            continue;
        node->run.key = number;
        least = number < least ? number : least;
        greatest = number > greatest ? number : greatest;
    }
    if (greatest <= least + (uint64_t)draft->count * MOST_NUMBERS_PER_NODE + SPARE_NUMBERS)
        return;
    for (uint32_t i = 0; i < draft->count; i++)
        draft->nodes[i].node.run = by_likeness(&draft->nodes[i].known);
}

uint64_t graph_draft_key(const struct graph_draft *draft)
{
    uint64_t key = 0;
    for (uint32_t i = 0; i < draft->count; i++) {
        /* The same graph captured from another line is the same graph. */
        struct format_site site = draft->nodes[i].known.site;
        site.native_stack = site.python_stack = NO_STACK;
        key = hash_word(hash_bytes(key, &site, sizeof site), (uint64_t)draft->nodes[i].known.size_offset);
    }
    return key;
}

/* What a record alone would say of the node. */
static void drop_shape(struct format_site *site)
{
    site->op = site->library = NO_OPERATOR;
    site->range = NO_RANGE;
    site->module = 0;
    site->native_stack = site->python_stack = NO_STACK;
    site->flags &= ~SITE_STARTS_CALL;
}

static void drop_module(struct format_site *site)
{
    site->module = 0;
}

static uint64_t key_without_module(const struct format_site *site)
{
    struct format_site copy = *site;
    drop_module(&copy);
    return site_key(&copy);
}

/* Calls `drop` for the nodes that are found by their likeness, and look like one with another key. */
static void drop_where_alike_differ(struct graph_draft *draft, uint64_t (*key_of)(const struct format_site *site),
                                    void (*drop)(struct format_site *site))
{
    struct map first_alike = {0};
    void *differ = draft;
    for (uint32_t i = 0; i < draft->count; i++) {
        struct graph_draft_node *node = &draft->nodes[i];
        if (generation_key_is_number(node->node.run.key))
            continue;
        const struct format_site *first = map_get(&first_alike, node->node.run.key);
        if (!first)
            map_try_put(&first_alike, node->node.run.key, &node->known.site);
        else if (first != differ && key_of(first) != key_of(&node->known.site))
            map_try_put(&first_alike, node->node.run.key, differ);
    }
    for (uint32_t i = 0; i < draft->count; i++) {
        struct graph_draft_node *node = &draft->nodes[i];
        const void *first = map_get(&first_alike, node->node.run.key);
        if (!generation_key_is_number(node->node.run.key) && (!first || first == differ))
            drop(&node->known.site);
    }
    map_free(&first_alike);
}

/* Nodes that can only be found by their likeness keep their shapes where all that look alike have the same. Without
 * times for single nodes nothing has to be found, and all do. */
static void drop_uncertain_shapes(struct graph_draft *draft)
{
    if (!state_times_nodes())
        return;
    drop_where_alike_differ(draft, key_without_module, drop_shape);
    drop_where_alike_differ(draft, site_key, drop_module);
}

struct node_site *graph_draft_describe(struct graph_draft *draft, uint32_t *count)
{
    struct map first_alike = {0};
    drop_uncertain_shapes(draft);
    *count = 0;
    for (uint32_t i = 0; i < draft->count; i++) {
        struct graph_draft_node *node = &draft->nodes[i];
        uint64_t key = hash_bytes(0, &node->known, sizeof node->known);
        const struct graph_node *first = map_get(&first_alike, key);
        node->node.description = first ? first->description : *count;
        *count += !first;
        if (!first)
            map_try_put(&first_alike, key, &node->node);
    }
    map_free(&first_alike);
    struct node_site *descriptions = malloc(((size_t)*count + 1) * sizeof *descriptions);
    for (uint32_t i = 0; descriptions && i < draft->count; i++)
        descriptions[draft->nodes[i].node.description] = draft->nodes[i].known;
    return descriptions;
}

/* The library's calls below it were recorded under the class, with arguments at most for the call that it shows. */
static void single_out(struct format_site *site, int64_t *size_offset)
{
    enum operator_number exact = size_class_single_out(site->op, *size_offset);
    if (!exact)
        return;
    site->op = exact;
    *size_offset = 0;
    if (site->library)
        site->library = operator_name_only(operator_info(site->library)->signature, exact);
}

struct generation_node graph_draft_intern(const struct node_site *known, enum graph_number graph, bool hot)
{
    struct generation_node run = by_likeness(known);
    struct format_site site = known->site;
    site.graph = graph;
    if (hot) {
        single_out(&site, &run.size_offset);
        run.site = site_hot(&site, SITE_NO_STACKS);
    }
    if (!run.site)
        run.site = site_intern(&site, SITE_NO_STACKS);
    return run;
}

struct graph_node *graph_draft_finish(struct graph_draft *draft, enum graph_number graph, bool hot)
{
    struct graph_node *nodes = malloc(((size_t)draft->count + 1) * sizeof *nodes);
    drop_uncertain_shapes(draft);
    for (uint32_t i = 0; nodes && i < draft->count; i++) {
        nodes[i] = draft->nodes[i].node;
        nodes[i].run = graph_draft_intern(&draft->nodes[i].known, graph, hot);
        nodes[i].run.key = draft->nodes[i].node.run.key;
    }
    graph_draft_free(draft);
    return nodes;
}
