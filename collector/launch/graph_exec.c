#include "collector/launch/graph_exec.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/launch/graph_draft.h"
#include "collector/launch/graph_generation.h"
#include "collector/launch/sample_replay.h"
#include "collector/site/operator.h"
#include "collector/site/site.h"
#include "collector/tally/bodies.h"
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
    uint64_t structure; /* as in struct graph_draft */
    struct graph_child *children;
    uint32_t child_count;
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
    exec->bytes += exec->child_count * sizeof *exec->children;
    all_bytes += exec->bytes;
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
    struct generation *generation = graph_generation_create(exec->nodes, exec->count);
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
    free(exec->children);
    exec->pack = NULL;
    exec->nodes = NULL;
    exec->children = NULL;
    exec->count = exec->child_count = exec->cursor = 0;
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
    sample_replay_forget(handle);
    pthread_mutex_lock(&lock);
    destroy(map_remove(&execs, (uintptr_t)handle));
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
    if (crowded) {
        bounds_count(BOUND_LIVE_GRAPHS);
        graph_draft_forget_order(draft);
    } else {
        graph_draft_number(draft);
    }
    exec->structure = draft->structure;
    exec->children = draft->children;
    exec->child_count = draft->child_count;
    draft->children = NULL;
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
    sample_replay_adopt(handle, graph);
    if (graph_draft_read(&draft, graph))
        exec = calloc(1, sizeof *exec);
    bool taken = exec && take_nodes(exec, &draft);
    graph_draft_free(&draft);
    pthread_mutex_lock(&lock);
    if (!taken || !map_try_put(&execs, (uintptr_t)handle, exec))
        destroy(exec);
    pthread_mutex_unlock(&lock);
}

/* The nodes no longer match what khook knows. Their records still count, without shapes. */
static void lose_track(struct exec *exec)
{
    if (!state_times_nodes())
        notice_tell("a graph was changed in a way that khook cannot follow: its launches keep their times, but "
                    "its nodes are no longer counted");
    /* The node that was changed may lie in a conditional body. */
    bodies_doubt();
    drop_nodes(exec);
    exec->changed = true;
}

/* With its nodes unpacked; NULL for one that khook did not see made. */
static struct exec *find_to_change(CUgraphExec handle)
{
    struct exec *exec = map_get(&execs, (uintptr_t)handle);
    sample_replay_forget(handle);
    if (exec) {
        drop_descriptions(exec);
        unpack(exec);
    }
    return exec;
}

static struct graph_child *find_child(struct exec *exec, CUgraphNode handle)
{
    for (uint32_t i = 0; i < exec->child_count; i++)
        if (exec->children[i].handle == handle)
            return &exec->children[i];
    return NULL;
}

/* The driver pairs old and new nodes by their edges. Where those are the same, each pairs with the one in its place,
 * and keeps its number and the handle that the program knows it by. */
static void pair_in_order(const struct graph_node *old, struct graph_draft *draft)
{
    for (uint32_t i = 0; i < draft->count; i++) {
        struct graph_node *node = &draft->nodes[i].node;
        struct generation_node run = node->run;
        *node = old[i];
        node->run = run;
        if (generation_key_is_number(old[i].run.key))
            node->run.key = old[i].run.key;
    }
}

/* Otherwise the nodes are found by their likeness alone, and no handle is known. False if one was disabled: it stays
 * so, and which of the new ones that is cannot be told. */
static bool pair_blindly(struct exec *exec, const struct graph_child *part, struct graph_draft *draft)
{
    for (uint32_t i = 0; i < draft->count; i++) {
        if (exec->nodes[part->first + i].disabled)
            return false;
        draft->nodes[i].node.handle = NULL;
    }
    if (part->handle)
        graph_draft_forget_order(draft);
    exec->structure = 0;
    for (struct graph_child *child = exec->children; child < exec->children + exec->child_count; child++) {
        bool overlaps = child->first < part->first + part->count && part->first < child->first + child->count;
        bool is_inside = child != part && child->first >= part->first && child->count <= part->count;
        if (overlaps)
            child->structure = 0;
        if (overlaps && is_inside)
            child->handle = NULL;
    }
    return true;
}

/* `part` is a child graph, or has no handle and stands for the whole. False if the nodes do not pair up. */
static bool update_part(struct exec *exec, struct graph_child *part, struct graph_draft *draft)
{
    if (!part || !exec->nodes || part->count != draft->count)
        return false;
    struct graph_node *old = exec->nodes + part->first;
    if (part->structure && part->structure == draft->structure)
        pair_in_order(old, draft);
    else if (!pair_blindly(exec, part, draft))
        return false;
    struct graph_node *nodes = graph_draft_finish(draft, exec->graph, false);
    if (!nodes)
        return false;
    for (uint32_t i = 0; i < part->count; i++) {
        exec->changed |= memcmp(&old[i].run, &nodes[i].run, sizeof nodes->run) != 0 || old[i].lag != nodes[i].lag;
        old[i] = nodes[i];
    }
    free(nodes);
    return true;
}

static void replace_nodes(CUgraphExec handle, CUgraphNode child, CUgraph graph)
{
    struct graph_draft draft;
    bool whole = graph_draft_read(&draft, graph);
    pthread_mutex_lock(&lock);
    struct exec *exec = find_to_change(handle);
    if (exec) {
        struct graph_child all = {.structure = exec->structure, .count = exec->count};
        if (!whole || !update_part(exec, child ? find_child(exec, child) : &all, &draft))
            lose_track(exec);
    }
    pthread_mutex_unlock(&lock);
    graph_draft_free(&draft);
}

void graph_exec_updated(CUgraphExec handle, CUgraph graph)
{
    replace_nodes(handle, NULL, graph);
    sample_replay_adopt(handle, graph);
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
        if (node->handle == handle) {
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

static bool is_framed(enum operator_number op)
{
    return op && !(operator_info(op)->flags & OPERATOR_RAW);
}

static bool continues_call(const struct graph_node *node, enum operator_number op)
{
    const struct site_info *info = site_info(node->run.site);
    return info->op == op && !(info->flags & SITE_STARTS_CALL);
}

/* One kernel of an operator's call is taken out of it, so the others would give that call too short a time. */
static void abandon_call(struct exec *exec, struct graph_node *node, enum operator_number op)
{
    struct graph_node *first = node, *end = node + 1;
    while (first > exec->nodes && continues_call(first, op) && site_info(first[-1].run.site)->op == op)
        first--;
    while (end < exec->nodes + exec->count && continues_call(end, op))
        end++;
    for (; first < end; first++)
        first->run.site = graph_generation_blurred(first->run.site, LOOKALIKE_LOSES_SHAPE);
    exec->changed = true;
}

static void change_node(struct exec *exec, struct graph_node *node, struct node_site known)
{
    const struct site_info *old = site_info(node->run.site);
    if (is_framed(old->op) && !is_framed(known.site.op))
        abandon_call(exec, node, old->op);
    /* The program may change only a later kernel of the call. */
    if (is_framed(old->op) && old->op == known.site.op)
        known.site.flags = (known.site.flags & ~SITE_STARTS_CALL) | (old->flags & SITE_STARTS_CALL);
    describe_anew(exec, node, &known, false);
}

void graph_exec_set_node(CUgraphExec handle, CUgraphNode node_handle, const struct node_site *known)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = find_to_change(handle);
    struct graph_node *node = find_node(exec, node_handle);
    if (node)
        change_node(exec, node, *known);
    pthread_mutex_unlock(&lock);
}

void graph_exec_enable_node(CUgraphExec handle, CUgraphNode node_handle, bool enabled)
{
    pthread_mutex_lock(&lock);
    struct exec *exec = find_to_change(handle);
    struct graph_node *node = find_node(exec, node_handle);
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
