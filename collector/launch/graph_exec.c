#include "collector/launch/graph_exec.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/launch/graph_draft.h"
#include "collector/site/site.h"
#include "collector/tally/queue.h"
#include "common/map.h"

/* A graph without a number of its own gets one after so many launches, and after twice as many for each tenth of the
 * reserve that is used. */
#define HOT_LAUNCHES 16

/* What a graph that shares its number keeps for the day that it turns hot. */
struct cold {
    uint64_t key, launches;
    uint32_t nodes, description_count;
    struct node_site *descriptions; /* NULL once its nodes have changed */
};

struct exec {
    CUgraph source; /* while it exists, and its nodes' handles are the `top` of those here */
    enum graph_number graph;
    enum generation_number generation;
    bool changed; /* since the generation was made */
    uint32_t count, cursor;
    struct graph_pack *pack; /* until the nodes are needed */
    struct graph_node *nodes;
    struct cold cold; /* zeros in a graph with a number of its own */
    size_t generation_bytes, bytes;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map execs;
static _Atomic size_t all_bytes;

static void count_bytes(struct exec *exec)
{
    all_bytes -= exec->bytes;
    exec->bytes = sizeof *exec + exec->generation_bytes + exec->cold.description_count * sizeof(struct node_site);
    exec->bytes += exec->pack ? graph_pack_size(exec->pack) : exec->count * sizeof *exec->nodes;
    all_bytes += exec->bytes;
}

/* A change to some nodes can make them look like others, whose geometry is no longer at hand. */
static void blur_lookalikes(struct generation_node *nodes, uint32_t count)
{
    generation_sort(nodes, count);
    for (struct generation_node *first = nodes, *next = first; first < nodes + count; first = next) {
        bool differ = false;
        for (; next < nodes + count && next->key == first->key; next++)
            differ |= next->site != first->site;
        if (!differ)
            continue;
        const struct site_info *info = site_info(first->site);
        struct format_site site = {
            .kind = info->kind, .device = info->device, .what = info->what, .graph = info->graph};
        enum site_number blurred = site_intern(&site, SITE_NO_STACKS);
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

static struct generation *create_generation(const struct exec *exec)
{
    struct generation_node *enabled = malloc(((size_t)exec->count + 1) * sizeof *enabled);
    if (!enabled)
        return NULL;
    uint32_t count = 0;
    for (uint32_t i = 0; i < exec->count; i++)
        if (!exec->nodes[i].disabled)
            enabled[count++] = exec->nodes[i].run;
    if (state_times_nodes())
        blur_lookalikes(enabled, count);
    struct generation *generation = generation_create(enabled, count);
    free(enabled);
    return generation;
}

static void publish(struct exec *exec)
{
    struct generation *generation = create_generation(exec);
    retire_generation(exec);
    exec->generation = NO_GENERATION;
    exec->generation_bytes = generation ? generation_size(generation) : 0;
    if (generation)
        exec->generation = generation_publish(generation);
    exec->changed = false;
    count_bytes(exec);
}

static void drop_descriptions(struct exec *exec)
{
    free(exec->cold.descriptions);
    exec->cold.descriptions = NULL;
    exec->cold.description_count = 0;
}

static void drop_nodes(struct exec *exec)
{
    drop_descriptions(exec);
    free(exec->pack);
    free(exec->nodes);
    exec->pack = NULL;
    exec->nodes = NULL;
    exec->count = exec->cursor = 0;
    count_bytes(exec);
}

static void destroy(struct exec *exec)
{
    if (!exec)
        return;
    retire_generation(exec);
    drop_nodes(exec);
    all_bytes -= exec->bytes;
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

static void pack(struct exec *exec)
{
    exec->pack = graph_pack(exec->nodes, exec->count);
    if (exec->pack) {
        free(exec->nodes);
        exec->nodes = NULL;
    }
    count_bytes(exec);
}

static void unpack(struct exec *exec)
{
    if (!exec->pack)
        return;
    exec->nodes = graph_unpack(exec->pack);
    exec->count = exec->nodes ? exec->count : 0;
    free(exec->pack);
    exec->pack = NULL;
    count_bytes(exec);
}

static enum graph_number define_graph(enum room room, uint64_t key, uint32_t nodes)
{
    struct format_graph body = {.nodes = nodes};
    return define_add_in(room, key, &(struct iovec){&body, sizeof body}, 1, NULL);
}

/* Sets the graph's number. Returns whether it is one that is known already, though the room for nodes is full: its
 * sites are then found as those of a hot graph are. */
static bool choose_number(struct exec *exec, struct graph_draft *draft)
{
    uint64_t key = graph_draft_key(draft);
    bool has_room = define_has_room_in(ROOM_GRAPH_SITES, 1);
    exec->graph = define_find(FORMAT_GRAPH, key);
    if (exec->graph)
        return !has_room;
    if (has_room)
        exec->graph = define_graph((enum room)FORMAT_GRAPH, key, draft->count);
    else
        bounds_count(BOUND_GRAPHS);
    if (exec->graph)
        return false;
    exec->graph = site_shared_graph();
    exec->cold = (struct cold){.key = key, .launches = 1, .nodes = draft->count};
    exec->cold.descriptions = graph_draft_describe(draft, &exec->cold.description_count);
    return false;
}

/* Past their bound, new graphs keep only what their nodes have in common; and at last nothing, where the records will
 * show what ran. False when there is no memory. */
static bool take_nodes(struct exec *exec, struct graph_draft *draft)
{
    bool crowded = all_bytes >= LIMIT_LIVE_GRAPH_BYTES;
    bool overfull = all_bytes >= (size_t)LIMIT_LIVE_GRAPH_BYTES / 3 * 4 && state_times_nodes();
    if (crowded)
        bounds_count(BOUND_LIVE_GRAPHS);
    else
        graph_draft_number(draft);
    bool hot = choose_number(exec, draft);
    if (!overfull) {
        exec->count = draft->count;
        exec->nodes = graph_draft_finish(draft, exec->graph, hot);
        if (!exec->nodes)
            return false;
        publish(exec);
    }
    if (crowded || overfull)
        drop_nodes(exec);
    else
        pack(exec);
    return true;
}

void graph_exec_created(CUgraphExec handle, CUgraph graph)
{
    struct graph_draft draft;
    struct exec *exec = NULL;
    graph_exec_destroying(handle);
    if (graph_draft_read(&draft, graph))
        exec = calloc(1, sizeof *exec);
    bool taken = exec && take_nodes(exec, &draft);
    graph_draft_free(&draft);
    pthread_mutex_lock(&lock);
    if (taken && map_try_put(&execs, (uintptr_t)handle, exec))
        exec->source = graph;
    else
        destroy(exec);
    pthread_mutex_unlock(&lock);
}

/* The nodes no longer match what khook knows. Their records still count, without shapes. */
static void lose_track(struct exec *exec)
{
    if (!state_times_nodes())
        notice_tell("a graph was changed in a way that khook cannot follow: its launches keep their times, but "
                    "its nodes are no longer counted");
    drop_nodes(exec);
    exec->changed = true;
}

/* With its nodes unpacked; NULL for one that khook did not see made. */
static struct exec *find_to_change(CUgraphExec handle)
{
    struct exec *exec = map_get(&execs, (uintptr_t)handle);
    if (exec) {
        drop_descriptions(exec);
        unpack(exec);
    }
    return exec;
}

/* Updated from the graph that it was made from, each node pairs with itself. */
static bool update_from_source(struct exec *exec, struct graph_draft *draft)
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
    exec->nodes = graph_draft_finish(draft, exec->graph, false);
    exec->changed = true;
    if (!exec->nodes)
        lose_track(exec);
    return true;
}

/* The driver pairs old and new nodes by topology, which khook does not retrace, so after an update from another graph
 * nodes are found by their likeness alone. `top` limits it to one child graph. False if they do not pair up. */
static bool update_from_other(struct exec *exec, CUgraphNode top, struct graph_draft *draft)
{
    struct graph_node *nodes = graph_draft_finish(draft, exec->graph, false);
    bool whole = nodes;
    uint32_t used = 0;
    for (uint32_t i = 0; whole && i < exec->count; i++) {
        struct graph_node *node = &exec->nodes[i];
        if (top && node->top != top)
            continue;
        /* A disabled node stays so, and which of the new ones that is cannot be told. */
        whole = used < draft->count && !node->disabled;
        if (whole)
            *node = (struct graph_node){top, nodes[used++].run, .nested = true};
        exec->changed = true;
    }
    free(nodes);
    return whole && used == draft->count;
}

static void replace_nodes(CUgraphExec handle, CUgraphNode top, CUgraph graph)
{
    struct graph_draft draft;
    bool whole = graph_draft_read(&draft, graph);
    pthread_mutex_lock(&lock);
    struct exec *exec = find_to_change(handle);
    if (exec) {
        bool from_source = whole && !top && exec->source == graph && update_from_source(exec, &draft);
        if (!from_source && !(whole && update_from_other(exec, top, &draft)))
            lose_track(exec);
    }
    pthread_mutex_unlock(&lock);
    graph_draft_free(&draft);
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
static struct graph_node *find_node(struct exec *exec, CUgraphNode handle)
{
    for (uint32_t step = 0; exec && step < exec->count; step++) {
        struct graph_node *node = &exec->nodes[(exec->cursor + step) % exec->count];
        if (node->top == handle && !node->nested) {
            exec->cursor = (uint32_t)(node - exec->nodes);
            return node;
        }
    }
    if (exec)
        lose_track(exec);
    return NULL;
}

/* Gives the node another site, and leaves it its number. */
static void describe_anew(struct exec *exec, struct graph_node *node, const struct node_site *known, bool hot)
{
    struct generation_node run = graph_draft_intern(known, exec->graph, hot);
    if (generation_key_is_number(node->run.key))
        run.key = node->run.key;
    exec->changed |= memcmp(&run, &node->run, sizeof run) != 0;
    node->run = run;
}

void graph_exec_set_node(CUgraphExec handle, CUgraphNode top, const struct node_site *known)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = find_to_change(handle);
    struct graph_node *node = find_node(exec, top);
    if (node)
        describe_anew(exec, node, known, false);
    pthread_mutex_unlock(&lock);
}

void graph_exec_enable_node(CUgraphExec handle, CUgraphNode top, bool enabled)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = find_to_change(handle);
    struct graph_node *node = find_node(exec, top);
    if (node) {
        exec->changed |= node->disabled == enabled;
        node->disabled = !enabled;
    }
    pthread_mutex_unlock(&lock);
}

static bool has_turned_hot(struct cold *cold)
{
    unsigned graphs = define_percent_used(ROOM_HOT_GRAPHS), sites = define_percent_used(ROOM_HOT_GRAPH_SITES);
    return cold->launches++ >= (uint64_t)HOT_LAUNCHES << (graphs > sites ? graphs : sites) / 10;
}

/* Gives it a number of its own from the reserve, and its nodes their sites in it. */
static void promote(struct exec *exec)
{
    enum graph_number own = define_graph(ROOM_HOT_GRAPHS, exec->cold.key, exec->cold.nodes);
    if (own)
        exec->graph = own;
    if (own && exec->cold.descriptions) {
        unpack(exec);
        for (uint32_t i = 0; i < exec->count; i++)
            describe_anew(exec, &exec->nodes[i], &exec->cold.descriptions[exec->nodes[i].description], true);
        publish(exec);
        pack(exec);
    }
    drop_descriptions(exec);
    exec->cold = (struct cold){0};
    count_bytes(exec);
}

void graph_exec_launching(CUgraphExec handle, enum graph_number *graph, enum generation_number *generation)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = map_get(&execs, (uintptr_t)handle);
    if (exec && exec->cold.launches && has_turned_hot(&exec->cold))
        promote(exec);
    if (exec && exec->changed)
        publish(exec);
    *graph = exec ? exec->graph : NO_GRAPH;
    *generation = exec ? exec->generation : NO_GENERATION;
    pthread_mutex_unlock(&lock);
}
