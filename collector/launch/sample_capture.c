#include "collector/launch/sample_capture.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/debug.h"
#include "collector/launch/sample_writes.h"
#include "collector/site/signature_roles.h"
#include "common/map.h"

struct capture {
    struct graph_call *calls;
    uint32_t call_count;
    struct map written; /* the end of each stretch of memory, by its start */
    struct map nodes;   /* enum node_knowledge */
    bool incomplete;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map captures;
static _Atomic bool any_captured;
static size_t entry_count; /* in the maps of all captures */

void sample_capture_free_calls(struct graph_call *calls)
{
    for (struct graph_call *next = NULL; calls; calls = next) {
        next = calls->next;
        free(calls);
    }
}

static void free_capture(struct capture *capture)
{
    if (!capture)
        return;
    sample_capture_free_calls(capture->calls);
    map_free(&capture->written);
    map_free(&capture->nodes);
    free(capture);
}

static struct capture *take_capture(CUgraph graph)
{
    if (!any_captured)
        return NULL;
    pthread_mutex_lock(&lock);
    struct capture *capture = map_remove(&captures, (uintptr_t)graph);
    if (capture)
        entry_count -= capture->written.count + capture->nodes.count;
    pthread_mutex_unlock(&lock);
    return capture;
}

void sample_capture_forget_graph(CUgraph graph)
{
    free_capture(take_capture(graph));
}

void sample_capture_forget_node(CUgraphNode node)
{
    if (!any_captured)
        return;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < captures.capacity; i++) {
        struct capture *capture = captures.entries[i].value;
        if (capture && map_get(&capture->nodes, (uintptr_t)node))
            capture->incomplete = true;
    }
    pthread_mutex_unlock(&lock);
}

/* The rest of the noting is done under the lock. */

static struct capture *capture_of(CUgraph graph)
{
    struct capture *capture = map_get(&captures, (uintptr_t)graph);
    if (capture)
        return capture;
    capture = calloc(1, sizeof *capture);
    any_captured = true;
    if (capture && map_try_put(&captures, (uintptr_t)graph, capture))
        return capture;
    free(capture);
    return NULL;
}

static void put(struct capture *capture, struct map *map, uint64_t key, uint64_t value)
{
    size_t before = map->count;
    if (entry_count >= LIMIT_SAMPLE_CAPTURE_ENTRIES)
        bounds_count(BOUND_SAMPLES);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a map's values are pointers
    capture->incomplete |= entry_count >= LIMIT_SAMPLE_CAPTURE_ENTRIES || !map_try_put(map, key, (void *)value);
    entry_count += map->count - before;
}

static void note_written(void *context, uint64_t from, uint64_t to)
{
    struct capture *capture = context;
    if (to > from && to > (uintptr_t)map_get(&capture->written, from))
        put(capture, &capture->written, from, to);
}

static uint64_t identity_of(const struct sample_call *call, const struct sample_plan *plan)
{
    uint64_t identity = hash_bytes(call->signature, call->words, call->count * sizeof *call->words);
    for (uint32_t i = 0; i < plan->tensor_count; i++)
        if (plan->tensors[i].role <= ROLE_LAST_DECIDING)
            identity = hash_word(identity, plan->tensors[i].address);
    return identity;
}

static struct graph_call *find_or_add_call(struct capture *capture, const struct sample_call *call,
                                           enum operator_number op)
{
    struct sample_plan plan;
    uint64_t key = sample_call_key(call);
    if (!key || !sample_call_plan(call, false, &plan))
        return NULL;
    uint64_t identity = hash_word(identity_of(call, &plan), op);
    bool shares_operator = false;
    for (struct graph_call *known = capture->calls; known; known = known->next)
        if (known->identity == identity)
            return known;
    for (struct graph_call *known = capture->calls; known; known = known->next) {
        known->shares_operator |= known->op == op;
        shares_operator |= known->op == op;
    }
    struct graph_call *added = NULL;
    if (capture->call_count < LIMIT_SAMPLE_GRAPH_CALLS)
        added = malloc(sizeof *added + call->count * sizeof *call->words);
    if (!added)
        return NULL;
    *added = (struct graph_call){.next = capture->calls,
                                 .identity = identity,
                                 .key = key,
                                 .op = op,
                                 .shares_operator = shares_operator,
                                 .plan = plan,
                                 .word_count = (uint32_t)call->count};
    memcpy(added->words, call->words, call->count * sizeof *call->words);
    capture->calls = added;
    capture->call_count++;
    return added;
}

void sample_capture_note_node(CUgraph graph, CUgraphNode node, const struct sample_call *call, enum operator_number op)
{
    bool is_first = call->marks->graph != graph, has_roles = signature_roles_find(call->signature);
    call->marks->graph = graph;
    pthread_mutex_lock(&lock);
    struct capture *capture = capture_of(graph);
    if (capture && is_first)
        sample_call_each_written(call, note_written, capture);
    if (capture && !call->cut)
        put(capture, &capture->nodes, (uintptr_t)node, has_roles ? NODE_HAS_ROLES : NODE_HAS_OPERATOR);
    struct graph_call *found = capture && has_roles && op ? find_or_add_call(capture, call, op) : NULL;
    if (found) {
        found->calls += is_first;
        found->nodes++;
    }
    pthread_mutex_unlock(&lock);
}

void sample_capture_note_outputs(CUgraph graph, const struct sample_call *outputs)
{
    pthread_mutex_lock(&lock);
    struct capture *capture = map_get(&captures, (uintptr_t)graph);
    if (capture) {
        sample_call_each_written(outputs, note_written, capture);
        capture->incomplete |= outputs->cut;
    }
    pthread_mutex_unlock(&lock);
}

/* Leaves out each tensor that may be written there, and drops the calls that are then of no use. `by_address` says
 * that a kernel is handed this one address, from which it may reach all that follows in its buffer. */
static void spoil(void *context, uint64_t from, uint64_t to, bool by_address)
{
    struct capture *capture = context;
    for (struct graph_call **link = &capture->calls, *call; (call = *link);) {
        bool usable = true;
        for (uint32_t i = 0; i < call->plan.tensor_count; i++) {
            struct planned_tensor *tensor = &call->plan.tensors[i];
            bool is_handed = by_address && from == tensor->storage;
            if (planned_bytes(tensor) && (is_handed || (from < planned_end(tensor) && to > tensor->address)))
                usable &= sample_call_leave_out(tensor, ABSENCE_IN_GRAPH);
        }
        if (usable) {
            link = &call->next;
            continue;
        }
        DEBUG("values", "no samples of operator %u in a graph, which may write its lengths or routing", call->op);
        *link = call->next;
        free(call);
    }
}

struct graph_call *sample_capture_finish(CUgraph graph)
{
    struct capture *capture = take_capture(graph);
    if (!capture)
        return NULL;
    for (size_t i = 0; capture->calls && i < capture->written.capacity; i++)
        if (capture->written.entries[i].value)
            spoil(capture, capture->written.entries[i].key, (uintptr_t)capture->written.entries[i].value, false);
    struct graph_call *calls = NULL;
    if (capture->calls && !capture->incomplete && sample_writes_walk(graph, &capture->nodes, spoil, capture)) {
        calls = capture->calls;
        capture->calls = NULL;
    } else if (capture->calls) {
        DEBUG("values", "no samples in a graph, since it has nodes of which khook cannot tell what they write");
    }
    free_capture(capture);
    return calls;
}
