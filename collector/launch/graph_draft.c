#include "collector/launch/graph_draft.h"

#include <stdlib.h>

#include "collector/base/state.h"
#include "collector/cuda/cupti_library.h"
#include "collector/launch/graph_edges.h"
#include "collector/launch/graph_lookalikes.h"
#include "collector/site/operator.h"
#include "collector/site/site.h"
#include "collector/site/size_class.h"
#include "collector/tally/bodies.h"
#include "common/map.h"

/* Each number between a graph's least and its greatest takes memory. */
#define MOST_NUMBERS_PER_NODE 8
#define SPARE_NUMBERS 4096
#define FIRST_ROOM 64

/* All of a node but its site. */
static struct generation_node by_likeness(const struct node_site *known)
{
    const struct format_site *site = &known->site;
    uint32_t likeness = site_likeness(site, site->kind == SITE_KERNEL ? kernel_name(site->what) : NO_STRING);
    return (struct generation_node){generation_likeness_key(site, likeness), known->bytes, known->size_offset,
                                    .likeness = likeness};
}

/* Makes room for one more of an array's items. */
static void *grown(void *items, uint32_t count, size_t size)
{
    bool is_full = !count || (count >= FIRST_ROOM && !(count & (count - 1)));
    if (!is_full)
        return items;
    return realloc(items, (count ? 2 * (size_t)count : FIRST_ROOM) * size);
}

/* A graph, or one of its child graphs, on the way through it. */
struct level {
    int depth;
    uint32_t follows;  /* how many of the draft's first nodes surely run before all of it */
    uint32_t position; /* of the node in hand, among all those of its graph */
};

static bool add_node(struct graph_draft *draft, CUgraphNode handle, struct level level, const struct node_site *known)
{
    struct graph_draft_node *nodes = grown(draft->nodes, draft->count, sizeof *nodes);
    if (!nodes)
        return false;
    uint32_t lag = draft->count - level.follows;
    draft->nodes = nodes;
    nodes[draft->count++] = (struct graph_draft_node){
        {handle, by_likeness(known), .lag = lag < GRAPH_ANY_LAG ? (uint16_t)lag : GRAPH_ANY_LAG, .nested = level.depth},
        *known,
        level.position};
    return true;
}

static bool read_graph(struct graph_draft *draft, CUgraph graph, struct level level, uint64_t *structure);

// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_NESTING
static bool add_child(struct graph_draft *draft, CUgraphNode handle, CUgraph graph, struct level level,
                      uint64_t *structure)
{
    struct graph_child child = {handle, .first = draft->count};
    level.depth++;
    if (!read_graph(draft, graph, level, &child.structure))
        return false;
    struct graph_child *children = grown(draft->children, draft->child_count, sizeof *children);
    if (!children)
        return false;
    child.count = draft->count - child.first;
    draft->children = children;
    children[draft->child_count++] = child;
    *structure = *structure && child.structure ? hash_word(*structure, child.structure) | 1 : 0;
    return true;
}

static void offer_bodies(CUgraphNode conditional, int depth);

// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_NESTING
static bool read_node(struct graph_draft *draft, CUgraphNode node, struct level level, uint64_t *structure)
{
    CUgraph child = NULL;
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    struct node_site known = graph_nodes_describe(node, &type, &child);
    if (*structure)
        *structure = hash_word(*structure, type) | 1;
    if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL && state_times_nodes())
        offer_bodies(node, level.depth + 1);
    if (child)
        return add_child(draft, node, child, level, structure);
    return !known.site.kind || add_node(draft, node, level, &known);
}

/* What runs before a node counts only as long as it is all of the draft's first nodes. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_NESTING
static bool read_graph(struct graph_draft *draft, CUgraph graph, struct level level, uint64_t *structure)
{
    size_t count = 0;
    CUgraphNode *nodes = level.depth < GRAPH_MAX_NESTING ? graph_nodes_list(graph, &count) : NULL;
    uint32_t *settled = nodes ? calloc(2 * count + 1, sizeof *settled) : NULL;
    bool whole = settled, follows_all = level.follows == draft->count;
    if (whole)
        *structure = graph_edges_read(nodes, count, settled);
    for (size_t i = 0; whole && i < count; i++) {
        uint32_t *drafted_before = settled + count;
        drafted_before[i] = draft->count;
        struct level own = {level.depth, follows_all ? drafted_before[settled[i]] : level.follows, (uint32_t)i};
        whole = read_node(draft, nodes[i], own, structure);
    }
    free(settled);
    free(nodes);
    return whole;
}

/* Which of a conditional node's bodies run, and how often, only the records tell. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_NESTING
static void offer_bodies(CUgraphNode conditional, int depth)
{
    CUgraph bodies[GRAPH_MAX_BODIES];
    struct graph_draft draft = {0};
    size_t count = graph_nodes_bodies(conditional, bodies);
    bool whole = count;
    for (size_t i = 0; whole && i < count; i++)
        whole = read_graph(&draft, bodies[i], (struct level){.depth = depth}, &draft.structure);
    for (uint32_t i = 0; whole && i < draft.count; i++)
        bodies_offer(draft.nodes[i].node.run.key, site_intern(&draft.nodes[i].known.site, SITE_NO_STACKS));
    if (!whole)
        bodies_give_up();
    graph_draft_free(&draft);
}

bool graph_draft_read(struct graph_draft *draft, CUgraph graph)
{
    *draft = (struct graph_draft){0};
    bool whole = read_graph(draft, graph, (struct level){0}, &draft->structure);
    graph_nodes_were_used(graph);
    return whole;
}

void graph_draft_free(struct graph_draft *draft)
{
    free(draft->nodes);
    free(draft->children);
    draft->nodes = NULL;
    draft->children = NULL;
}

void graph_draft_forget_order(struct graph_draft *draft)
{
    for (uint32_t i = 0; i < draft->count; i++)
        draft->nodes[i].node.lag = GRAPH_ANY_LAG;
}

/* Asking CUPTI would attach it. A number is the node's place in the order of creation, unless the program has removed
 * a node; then the records do not match the nodes, and their times get no shapes. */
static bool find_number(const struct graph_draft_node *node, uint32_t *number)
{
    if (cupti_node_number(node->node.handle, number))
        return true;
    *number = node->position;
    return !state_is_full();
}

void graph_draft_number(struct graph_draft *draft)
{
    uint64_t least = UINT32_MAX, greatest = 0;
    /* Instantiation keeps the numbers of a graph's own nodes, and gives those of its child graphs new ones. */
    for (uint32_t i = 0; i < draft->count; i++) {
        struct graph_node *node = &draft->nodes[i].node;
        uint32_t number = 0;
        if (node->nested || !find_number(&draft->nodes[i], &number))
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

static bool has_only_numbers(const struct graph_draft *draft)
{
    for (uint32_t i = 0; i < draft->count; i++)
        if (!generation_key_is_number(draft->nodes[i].node.run.key))
            return false;
    return true;
}

/* Without times for single nodes nothing has to be found, and all keep their shapes. */
static void drop_uncertain_shapes(struct graph_draft *draft)
{
    if (!state_may_time_nodes() || has_only_numbers(draft))
        return;
    struct lookalike *nodes = calloc(draft->count, sizeof *nodes);
    for (uint32_t i = 0; nodes && i < draft->count; i++) {
        const struct format_site *site = &draft->nodes[i].known.site;
        nodes[i] = graph_lookalike_of(&draft->nodes[i].node, i);
        nodes[i].identity = site_key(site);
        nodes[i].op = site->op;
        nodes[i].starts_call = site->flags & SITE_STARTS_CALL;
    }
    bool settled = nodes && graph_lookalikes_settle(nodes, draft->count);
    for (uint32_t i = 0; i < draft->count; i++)
        graph_lookalikes_blur(&draft->nodes[i].known.site, settled ? nodes[i].fate : LOOKALIKE_LOSES_SHAPE);
    free(nodes);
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
        if (generation_key_is_number(nodes[i].run.key))
            nodes[i].lag = 0; /* so that it packs as well as the others */
    }
    graph_draft_free(draft);
    return nodes;
}
