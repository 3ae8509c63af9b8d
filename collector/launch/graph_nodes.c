#include "collector/launch/graph_nodes.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/limits.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/cuda/describe.h"
#include "collector/launch/arguments.h"
#include "collector/launch/credit.h"
#include "collector/launch/range.h"
#include "collector/launch/sample_capture.h"
#include "collector/launch/scope.h"
#include "collector/site/site.h"
#include "common/map.h"

/* CU_GRAPH_NODE_TYPE_MEMCPY_BATCH and CU_GRAPH_NODE_TYPE_FABRIC_CPY_BATCH, which only the newest headers have. */
enum { NODE_COPY_BATCH = 14, NODE_FABRIC_COPY_BATCH = 18 };

struct remembered {
    CUgraphNode node;
    struct remembered *next, **link; /* in its graph's list */
    CUgraph graph;
    struct node_site known;
    size_t body_count;
    CUgraph bodies[]; /* of a conditional node, which the driver names only when it is added */
};

struct graph {
    struct remembered *first;
    uint64_t used_at; /* counts up; 0 unless it has been used, and can give way */
    bool gave_way;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map by_node, by_graph;
static uint64_t uses;
static size_t used_count;

static void unlink_and_free(struct remembered *entry)
{
    if (entry && (*entry->link = entry->next))
        entry->next->link = entry->link;
    free(entry);
}

static void forget_nodes(struct graph *graph)
{
    for (struct remembered *entry = graph->first, *next = NULL; entry; entry = next) {
        next = entry->next;
        free(map_remove(&by_node, (uintptr_t)entry->node));
    }
    graph->first = NULL;
    used_count -= graph->used_at != 0;
    graph->used_at = 0;
}

/* Many programs keep a graph that they never instantiate again. The one that was used longest ago goes first. */
static bool make_room(void)
{
    while (by_node.count >= LIMIT_GRAPH_NODES && used_count) {
        struct graph *oldest = NULL;
        for (size_t i = 0; i < by_graph.capacity; i++) {
            struct graph *graph = by_graph.entries[i].value;
            if (graph && graph->used_at && (!oldest || graph->used_at < oldest->used_at))
                oldest = graph;
        }
        if (!oldest)
            break;
        forget_nodes(oldest);
        oldest->gave_way = true;
    }
    if (by_node.count >= LIMIT_GRAPH_NODES)
        bounds_count(BOUND_GRAPH_NODES);
    return by_node.count < LIMIT_GRAPH_NODES;
}

static struct graph *graph_for(CUgraph handle)
{
    struct graph *graph = map_get(&by_graph, (uintptr_t)handle);
    if (graph)
        return graph;
    graph = calloc(1, sizeof *graph);
    if (graph && map_try_put(&by_graph, (uintptr_t)handle, graph))
        return graph;
    free(graph);
    return NULL;
}

/* Under the lock. */
static void remember(CUgraph handle, CUgraphNode node, const struct node_site *known, const CUgraph *bodies,
                     size_t count)
{
    struct graph *graph = graph_for(handle);
    struct remembered *entry = malloc(sizeof *entry + count * sizeof(CUgraph));
    if (!graph || !entry || !map_try_put(&by_node, (uintptr_t)node, entry)) {
        free(entry);
        return;
    }
    *entry = (struct remembered){node, graph->first, &graph->first, handle, *known, count};
    for (size_t i = 0; i < count; i++)
        entry->bodies[i] = bodies[i];
    if (graph->first)
        graph->first->link = &entry->next;
    graph->first = entry;
}

static void remember_with_bodies(CUgraph graph, CUgraphNode node, const struct node_site *known, const CUgraph *bodies,
                                 size_t count)
{
    pthread_mutex_lock(&lock);
    unlink_and_free(map_remove(&by_node, (uintptr_t)node));
    if (make_room())
        remember(graph, node, known, bodies, count);
    pthread_mutex_unlock(&lock);
}

void graph_nodes_remember(CUgraph graph, CUgraphNode node, const struct node_site *known)
{
    remember_with_bodies(graph, node, known, NULL, 0);
}

void graph_nodes_were_used(CUgraph handle)
{
    pthread_mutex_lock(&lock);
    struct graph *graph = map_get(&by_graph, (uintptr_t)handle);
    if (graph) {
        used_count += !graph->used_at;
        graph->used_at = ++uses;
    }
    pthread_mutex_unlock(&lock);
}

/* Giving way is a loss only once the nodes are asked for again. */
static void count_loss(CUgraph handle)
{
    pthread_mutex_lock(&lock);
    const struct graph *graph = map_get(&by_graph, (uintptr_t)handle);
    if (graph && graph->gave_way)
        bounds_count(BOUND_GRAPH_NODES);
    pthread_mutex_unlock(&lock);
}

static bool recall(CUgraphNode node, struct node_site *known)
{
    pthread_mutex_lock(&lock);
    const struct remembered *entry = map_get(&by_node, (uintptr_t)node);
    if (entry)
        *known = entry->known;
    pthread_mutex_unlock(&lock);
    return entry;
}

void graph_nodes_forget(CUgraphNode node)
{
    sample_capture_forget_node(node);
    pthread_mutex_lock(&lock);
    unlink_and_free(map_remove(&by_node, (uintptr_t)node));
    pthread_mutex_unlock(&lock);
}

void graph_nodes_forget_graph(CUgraph handle)
{
    sample_capture_forget_graph(handle);
    pthread_mutex_lock(&lock);
    struct graph *graph = map_remove(&by_graph, (uintptr_t)handle);
    if (graph)
        forget_nodes(graph);
    free(graph);
    pthread_mutex_unlock(&lock);
}

static const struct kernel *describe_geometry(struct format_site *site, const CUDA_KERNEL_NODE_PARAMS *node)
{
    CUlaunchConfig config = {node->gridDimX,
                             node->gridDimY,
                             node->gridDimZ,
                             node->blockDimX,
                             node->blockDimY,
                             node->blockDimZ,
                             .sharedMemBytes = node->sharedMemBytes};
    site->device = driver_current_device();
    return describe_kernel(site, node->func ? node->func : (CUfunction)node->kern, &config);
}

struct node_site graph_nodes_of_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    struct node_site known = {0};
    arguments_fill(&known.site, true, describe_geometry(&known.site, kernel), kernel->kernelParams, kernel->extra);
    return known;
}

struct node_site graph_nodes_of_copy(const CUDA_MEMCPY3D *copy)
{
    struct node_site known = {.site.device = driver_current_device(),
                              .bytes = copy->WidthInBytes * copy->Height * copy->Depth};
    describe_copy(&known.site, DESCRIBE_END(copy, dst), DESCRIBE_END(copy, src));
    return known;
}

struct node_site graph_nodes_of_memset(uint64_t bytes)
{
    return (struct node_site){{.kind = SITE_COPY, .device = driver_current_device(), .what = COPY_MEMSET},
                              .bytes = bytes};
}

static struct node_site describe_node(CUgraphNode node, CUgraphNodeType type)
{
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUDA_MEMCPY3D copy = {0};
    CUDA_MEMSET_NODE_PARAMS set = {0};
    struct node_site known = {0};
    bool recalled = recall(node, &known);
    switch ((int)type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        /* If the driver will not tell, the zeros describe a kernel that is unknown but counted. */
        if (DRIVER(cuGraphKernelNodeGetParams_v2, node, &kernel) && recalled && known.site.kind == SITE_KERNEL)
            return known;
        /* A change that no hook saw shows here, at least if it touched the kernel or its geometry. */
        struct format_site now = {0};
        enum string_number name = describe_geometry(&now, &kernel)->name;
        bool same = recalled && (!name || name == kernel_name(known.site.what)) &&
                    site_likeness(&known.site, 0) == site_likeness(&now, 0);
        if (same)
            return known;
        return graph_nodes_of_kernel(&kernel);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        if (recalled && known.site.kind == SITE_COPY && known.site.what != COPY_MEMSET)
            return known;
        if (DRIVER(cuGraphMemcpyNodeGetParams, node, &copy))
            return (struct node_site){.site = {.kind = SITE_COPY, .device = driver_current_device()}};
        return graph_nodes_of_copy(&copy);
    case NODE_COPY_BATCH:
    case NODE_FABRIC_COPY_BATCH:
        if (recalled && known.site.kind == SITE_COPY)
            return known;
        return (struct node_site){.site = {.kind = SITE_COPY, .device = driver_current_device()}};
    case CU_GRAPH_NODE_TYPE_MEMSET:
        if (recalled && known.site.kind == SITE_COPY && known.site.what == COPY_MEMSET)
            return known;
        DRIVER(cuGraphMemsetNodeGetParams, node, &set);
        return graph_nodes_of_memset(set.width * set.elementSize * set.height);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        if (!state_times_nodes())
            notice_tell("a graph has conditional nodes: their work is in the graph's time, but is not counted");
        return (struct node_site){0};
    default:
        return (struct node_site){0};
    }
}

CUgraphNode *graph_nodes_list(CUgraph graph, size_t *count)
{
    count_loss(graph);
    if (DRIVER(cuGraphGetNodes, graph, NULL, count))
        return NULL;
    CUgraphNode *nodes = calloc(*count + 1, sizeof(CUgraphNode));
    if (nodes && *count && DRIVER(cuGraphGetNodes, graph, nodes, count)) {
        free(nodes);
        return NULL;
    }
    return nodes;
}

static CUgraphNodeType type_of(CUgraphNode node, CUgraph *child)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    *child = NULL;
    if (!DRIVER(cuGraphNodeGetType, node, &type) && type == CU_GRAPH_NODE_TYPE_GRAPH)
        DRIVER(cuGraphChildGraphNodeGetGraph, node, child);
    return type;
}

struct node_site graph_nodes_describe(CUgraphNode node, CUgraphNodeType *type, CUgraph *child)
{
    *type = type_of(node, child);
    return describe_node(node, *type);
}

size_t graph_nodes_bodies(CUgraphNode node, CUgraph bodies[GRAPH_MAX_BODIES])
{
    pthread_mutex_lock(&lock);
    const struct remembered *entry = map_get(&by_node, (uintptr_t)node);
    size_t count = entry ? entry->body_count : 0;
    for (size_t i = 0; i < count; i++)
        bodies[i] = entry->bodies[i];
    pthread_mutex_unlock(&lock);
    return count;
}

/* A clone lists its nodes in the order of the original's. They are remembered under `owner`, and go with it. */
// NOLINTNEXTLINE(misc-no-recursion): bounded by GRAPH_MAX_NESTING
static void copy_knowledge(CUgraph owner, CUgraph clone, CUgraph original, int depth)
{
    size_t count = 0, original_count = 0;
    CUgraphNode *nodes = graph_nodes_list(clone, &count), *originals = graph_nodes_list(original, &original_count);
    for (size_t i = 0; nodes && originals && count == original_count && i < count; i++) {
        CUgraph child = NULL, original_child = NULL;
        struct node_site known;
        if (recall(originals[i], &known))
            graph_nodes_remember(owner, nodes[i], &known);
        else
            graph_nodes_forget(nodes[i]);
        if (type_of(nodes[i], &child) == type_of(originals[i], &original_child) && child && original_child &&
            depth < GRAPH_MAX_NESTING)
            copy_knowledge(owner, child, original_child, depth + 1);
    }
    free(nodes);
    free(originals);
}

void graph_nodes_cloned(CUgraph clone, CUgraph original)
{
    copy_knowledge(clone, clone, original, 0);
}

void graph_nodes_put_in_scope(struct node_site *known)
{
    struct format_site scoped = known->site;
    scoped.flags &= ~(SITE_STARTS_CALL | SITE_FOLDED);
    scoped.op = NO_OPERATOR;
    if (scope_fill(&scoped, true)) {
        known->site = scoped;
        credit_node(&known->site, &known->size_offset);
    }
    known->site.module = scoped.module;
    known->site.range = range_current();
    site_add_node_stacks(&known->site);
}

void graph_nodes_added(CUgraph graph, CUgraphNode node, CUgraph child)
{
    CUgraph own_child = NULL;
    graph_nodes_forget(node);
    struct node_site known = describe_node(node, type_of(node, &own_child));
    if (own_child && child && own_child != child)
        copy_knowledge(graph, own_child, child, 0);
    if (!known.site.kind)
        return;
    graph_nodes_put_in_scope(&known);
    graph_nodes_remember(graph, node, &known);
}

void graph_nodes_added_conditional(CUgraph graph, CUgraphNode node, const CUgraph *bodies, size_t count)
{
    if (bodies && count <= GRAPH_MAX_BODIES)
        remember_with_bodies(graph, node, &(struct node_site){0}, bodies, count);
}

void graph_nodes_changed(CUgraphNode node)
{
    pthread_mutex_lock(&lock);
    const struct remembered *entry = map_get(&by_node, (uintptr_t)node);
    CUgraph graph = entry ? entry->graph : NULL;
    pthread_mutex_unlock(&lock);
    if (graph)
        graph_nodes_added(graph, node, NULL);
    else
        graph_nodes_forget(node);
}
