#include "collector/launch/graph_exec.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/define.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/cuda/cupti_library.h"
#include "collector/cuda/kernel.h"
#include "collector/site/site.h"
#include "collector/tally/generation.h"
#include "collector/tally/queue.h"
#include "common/map.h"

struct node {
    CUgraphNode top; /* the handle by which the program changes it, which may since have been destroyed */
    struct generation_node run;
    bool nested, disabled;
};

struct exec {
    CUgraph source; /* while it exists, and its nodes' handles are the `top` of those here */
    enum graph_number graph;
    enum generation_number generation;
    bool changed; /* since the generation was made */
    uint32_t count, cursor;
    struct node *nodes;
};

/* A graph's nodes with their whole sites, while an instantiation or an update is being worked out. */
struct draft {
    uint32_t count, room;
    struct draft_node {
        struct node node;
        struct format_site site;
    } * nodes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map execs;

static uint32_t likeness_of(const struct format_site *site)
{
    return site_likeness(site, site->kind == SITE_KERNEL ? kernel_name(site->what) : 0);
}

static bool add_to_draft(void *context, CUgraphNode top, bool nested, const struct node_site *known)
{
    struct draft *draft = context;
    if (draft->count == draft->room) {
        struct draft_node *larger = realloc(draft->nodes, (2 * (size_t)draft->room + 64) * sizeof *larger);
        if (!larger)
            return false;
        draft->nodes = larger;
        draft->room = 2 * draft->room + 64;
    }
    uint32_t likeness = likeness_of(&known->site);
    struct generation_node run = {generation_likeness_key(&known->site, likeness), known->bytes, .likeness = likeness};
    draft->nodes[draft->count++] = (struct draft_node){{top, run, .nested = nested}, known->site};
    return true;
}

/* What a record alone would say of the node. */
static struct format_site without_shape(struct format_site site)
{
    site.op = site.library = NO_OPERATOR;
    site.range = NO_RANGE;
    site.native_stack = site.python_stack = NO_STACK;
    site.flags &= ~SITE_STARTS_CALL;
    return site;
}

/* Nodes that can only be found by their likeness keep their shapes where all that look alike have the same. Without
 * times for single nodes nothing has to be found, and all do. */
static void drop_uncertain_shapes(struct draft *draft)
{
    struct map first_alike = {0};
    void *differ = draft;
    if (!state_times_nodes())
        return;
    for (struct draft_node *node = draft->nodes; node < draft->nodes + draft->count; node++) {
        const struct format_site *first = map_get(&first_alike, node->node.run.key);
        if (first != differ)
            map_try_put(&first_alike, node->node.run.key,
                        !first                                           ? &node->site
                        : memcmp(first, &node->site, sizeof *first) != 0 ? differ
                                                                         : (void *)first);
    }
    for (struct draft_node *node = draft->nodes; node < draft->nodes + draft->count; node++) {
        void *first = map_get(&first_alike, node->node.run.key);
        if (!first || first == differ)
            node->site = without_shape(node->site);
    }
    map_free(&first_alike);
}

static enum site_number intern_node(struct format_site site, enum graph_number graph)
{
    site.graph = graph;
    return site_intern(&site, SITE_NO_STACKS);
}

/* Frees the draft's list, and returns the one to keep. */
static struct node *finish_draft(struct draft *draft, enum graph_number graph)
{
    struct node *nodes = malloc(((size_t)draft->count + 1) * sizeof *nodes);
    drop_uncertain_shapes(draft);
    for (uint32_t i = 0; nodes && i < draft->count; i++) {
        nodes[i] = draft->nodes[i].node;
        nodes[i].run.site = intern_node(draft->nodes[i].site, graph);
    }
    free(draft->nodes);
    return nodes;
}

static enum graph_number define_graph(const struct draft *draft)
{
    struct format_graph body = {draft->count};
    uint64_t key = 0;
    for (uint32_t i = 0; i < draft->count; i++) {
        /* The same graph captured from another line is the same graph. */
        struct format_site site = draft->nodes[i].site;
        site.native_stack = site.python_stack = 0;
        key = hash_bytes(key, &site, sizeof site);
    }
    return define_add(FORMAT_GRAPH, key, &(struct iovec){&body, sizeof body}, 1, NULL);
}

/* A change to some nodes can make them look like others, whose geometry is no longer at hand. */
static void blur_lookalikes(struct generation *generation)
{
    struct generation_node *end = generation->nodes + generation->count;
    for (struct generation_node *first = generation->nodes, *next = first; first < end; first = next) {
        bool differ = false;
        for (; next < end && next->key == first->key; next++)
            differ |= next->site != first->site;
        if (!differ)
            continue;
        const struct site_info *info = site_info(first->site);
        uint32_t blurred = intern_node(
            (struct format_site){.kind = info->kind, .device = info->device, .what = info->what}, info->graph);
        for (struct generation_node *node = first; node < next; node++)
            node->site = blurred;
    }
}

static void retire_generation(const struct exec *exec)
{
    if (!exec->generation)
        return;
    queue_drain();
    generation_retire(exec->generation);
}

static void publish(struct exec *exec)
{
    struct generation *generation = calloc(1, sizeof *generation + exec->count * sizeof *generation->nodes);
    retire_generation(exec);
    for (uint32_t i = 0; generation && i < exec->count; i++)
        if (!exec->nodes[i].disabled)
            generation->nodes[generation->count++] = exec->nodes[i].run;
    if (generation)
        generation_sort(generation);
    if (generation && state_times_nodes())
        blur_lookalikes(generation);
    exec->generation = generation ? generation_publish(generation) : 0;
    exec->changed = false;
}

static void destroy(struct exec *exec)
{
    if (!exec)
        return;
    retire_generation(exec);
    free(exec->nodes);
    free(exec);
}

void graph_exec_destroying(CUgraphExec handle)
{
    pthread_mutex_lock(&lock);
    destroy(map_remove(&execs, (uintptr_t)handle));
    pthread_mutex_unlock(&lock);
}

void graph_exec_forget_source(CUgraph graph)
{
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < execs.capacity; i++) {
        struct exec *exec = execs.entries[i].value;
        if (exec && exec->source == graph)
            exec->source = NULL;
    }
    pthread_mutex_unlock(&lock);
}

void graph_exec_created(CUgraphExec handle, CUgraph graph)
{
    struct draft draft = {0};
    graph_exec_destroying(handle);
    struct exec *exec = graph_nodes_walk(graph, add_to_draft, &draft) ? calloc(1, sizeof *exec) : NULL;
    if (!exec) {
        free(draft.nodes);
        return;
    }
    /* Instantiation keeps the numbers of a graph's own nodes, and gives those of its child graphs new ones. */
    for (struct draft_node *node = draft.nodes; node < draft.nodes + draft.count; node++) {
        uint32_t number = 0;
        if (!node->node.nested && cupti_node_number(node->node.top, &number))
            node->node.run.key = number;
    }
    *exec = (struct exec){.source = graph, .graph = define_graph(&draft), .count = draft.count};
    exec->nodes = finish_draft(&draft, exec->graph);
    if (exec->nodes)
        publish(exec);
    pthread_mutex_lock(&lock);
    if (!exec->nodes || !map_try_put(&execs, (uintptr_t)handle, exec))
        destroy(exec);
    pthread_mutex_unlock(&lock);
}

/* The nodes no longer match what khook knows. Their records still count, without shapes. */
static void lose_track(struct exec *exec)
{
    if (!state_times_nodes())
        notice_tell("a graph was changed in a way that khook cannot follow: its launches keep their times, but "
                    "its nodes are no longer counted");
    free(exec->nodes);
    exec->nodes = NULL;
    exec->count = exec->cursor = 0;
    exec->changed = true;
}

/* Updated from the graph that it was made from, each node pairs with itself. */
static bool update_from_source(struct exec *exec, struct draft *draft)
{
    if (exec->count != draft->count)
        return false;
    for (uint32_t i = 0; i < exec->count; i++)
        if (exec->nodes[i].top != draft->nodes[i].node.top)
            return false;
    for (uint32_t i = 0; i < exec->count; i++) {
        draft->nodes[i].node.disabled = exec->nodes[i].disabled;
        if (generation_key_is_number(exec->nodes[i].run.key))
            draft->nodes[i].node.run.key = exec->nodes[i].run.key;
    }
    free(exec->nodes);
    exec->nodes = finish_draft(draft, exec->graph);
    exec->changed = true;
    if (!exec->nodes)
        lose_track(exec);
    return true;
}

/* The driver pairs old and new nodes by topology, which khook does not retrace, so after an update from another graph
 * nodes are found by their likeness alone. `top` limits it to one child graph. */
static void replace_nodes(CUgraphExec handle, CUgraphNode top, CUgraph graph)
{
    struct draft draft = {0};
    bool whole = graph_nodes_walk(graph, add_to_draft, &draft);
    pthread_mutex_lock(&lock);
    struct exec *exec = map_get(&execs, (uintptr_t)handle);
    if (exec && whole && !top && exec->source == graph && update_from_source(exec, &draft)) {
        pthread_mutex_unlock(&lock);
        return;
    }
    struct node *nodes = finish_draft(&draft, exec ? exec->graph : 0);
    uint32_t used = 0;
    for (uint32_t i = 0; exec && nodes && i < exec->count; i++) {
        struct node *node = &exec->nodes[i];
        if (top && node->top != top)
            continue;
        /* A disabled node stays so, and which of the new ones that is cannot be told. */
        whole &= used < draft.count && !node->disabled;
        if (whole)
            *node = (struct node){top, nodes[used++].run, .nested = true};
        exec->changed = true;
    }
    if (exec && !(nodes && whole && used == draft.count))
        lose_track(exec);
    pthread_mutex_unlock(&lock);
    free(nodes);
}

void graph_exec_updated(CUgraphExec handle, CUgraph graph)
{
    replace_nodes(handle, NULL, graph);
}

void graph_exec_set_child(CUgraphExec handle, CUgraphNode node, CUgraph child)
{
    replace_nodes(handle, node, child);
}

/* Programs go through the nodes in order, so the search goes on from the last one found. */
static struct node *find_node(struct exec *exec, CUgraphNode handle)
{
    for (uint32_t step = 0; exec && step < exec->count; step++) {
        struct node *node = &exec->nodes[(exec->cursor + step) % exec->count];
        if (node->top == handle && !node->nested) {
            exec->cursor = (uint32_t)(node - exec->nodes);
            return node;
        }
    }
    if (exec)
        lose_track(exec);
    return NULL;
}

void graph_exec_set_node(CUgraphExec handle, CUgraphNode top, const struct node_site *known)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = map_get(&execs, (uintptr_t)handle);
    struct node *node = find_node(exec, top);
    if (node) {
        uint32_t likeness = likeness_of(&known->site);
        struct generation_node run = {node->run.key, known->bytes, intern_node(known->site, exec->graph), likeness};
        if (!generation_key_is_number(run.key))
            run.key = generation_likeness_key(&known->site, likeness);
        exec->changed |= memcmp(&run, &node->run, sizeof run) != 0;
        node->run = run;
    }
    pthread_mutex_unlock(&lock);
}

void graph_exec_enable_node(CUgraphExec handle, CUgraphNode top, bool enabled)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = map_get(&execs, (uintptr_t)handle);
    struct node *node = find_node(exec, top);
    if (node) {
        exec->changed |= node->disabled == enabled;
        node->disabled = !enabled;
    }
    pthread_mutex_unlock(&lock);
}

void graph_exec_launching(CUgraphExec handle, enum graph_number *graph, enum generation_number *generation)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = map_get(&execs, (uintptr_t)handle);
    if (exec && exec->changed)
        publish(exec);
    *graph = exec ? exec->graph : 0;
    *generation = exec ? exec->generation : 0;
    pthread_mutex_unlock(&lock);
}
