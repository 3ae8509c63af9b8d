#include "collector/launch/sample_writes.h"

#include <stdlib.h>
#include <string.h>

#include "collector/cuda/kernel.h"
#include "collector/launch/arguments.h"

#define LOWEST_ADDRESS (1ULL << 32)

struct walk {
    sample_writes_visitor *visit;
    void *context;
};

static void visit_words(const struct walk *walk, const char *bytes, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        if (word >= LOWEST_ADDRESS && word < UINT64_MAX)
            walk->visit(walk->context, word, word + 1, true);
    }
}

/* The unused parts of a struct hold what was last on the stack, such as another kernel's pointers. So where an
 * operator has told its tensors, only whole parameters count. */
static bool visit_kernel(const struct walk *walk, CUgraphNode node, enum node_knowledge knowledge)
{
    CUDA_KERNEL_NODE_PARAMS launch = {0};
    if (knowledge == NODE_HAS_ROLES || DRIVER(cuGraphKernelNodeGetParams_v2, node, &launch))
        return knowledge != NODE_UNKNOWN;
    size_t size = 0;
    const char *buffer = launch.kernelParams ? NULL : arguments_find_buffer(launch.extra, &size);
    const struct kernel *kernel =
        kernel_find(launch.func ? launch.func : (CUfunction)launch.kern, driver_current_device());
    if (buffer && knowledge == NODE_UNKNOWN) {
        visit_words(walk, buffer, size);
        return true;
    }
    if (!kernel->has_parameters || (kernel->parameter_count && !launch.kernelParams))
        return knowledge != NODE_UNKNOWN;
    for (size_t i = 0; i < kernel->parameter_count; i++)
        if (launch.kernelParams[i] && (knowledge == NODE_UNKNOWN || kernel->parameters[i].size == sizeof(uint64_t)))
            visit_words(walk, launch.kernelParams[i], kernel->parameters[i].size);
    return true;
}

static bool visit_copy(const struct walk *walk, CUgraphNode node)
{
    CUDA_MEMCPY3D copy = {0};
    if (DRIVER(cuGraphMemcpyNodeGetParams, node, &copy))
        return false;
    uint64_t base = copy.dstMemoryType == CU_MEMORYTYPE_HOST ? (uintptr_t)copy.dstHost : copy.dstDevice;
    uint64_t last_row = (copy.dstZ + copy.Depth - 1) * copy.dstHeight + copy.dstY + copy.Height - 1;
    if (copy.dstMemoryType != CU_MEMORYTYPE_ARRAY)
        walk->visit(walk->context, base, base + last_row * copy.dstPitch + copy.dstXInBytes + copy.WidthInBytes, false);
    return true;
}

static bool visit_memset(const struct walk *walk, CUgraphNode node)
{
    CUDA_MEMSET_NODE_PARAMS set = {0};
    if (DRIVER(cuGraphMemsetNodeGetParams, node, &set))
        return false;
    walk->visit(walk->context, set.dst, set.dst + (set.height - 1) * set.pitch + set.width * set.elementSize, false);
    return true;
}

static bool visit_node(const struct walk *walk, CUgraphNode node, enum node_knowledge knowledge)
{
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_GRAPH;
    DRIVER(cuGraphNodeGetType, node, &type);
    switch (type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return visit_kernel(walk, node, knowledge);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return visit_copy(walk, node);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return visit_memset(walk, node);
    case CU_GRAPH_NODE_TYPE_EMPTY:
    case CU_GRAPH_NODE_TYPE_HOST:
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return true;
    default:
        return false;
    }
}

bool sample_writes_walk(CUgraph graph, const struct map *known, sample_writes_visitor *visit, void *context)
{
    size_t count = 0;
    if (DRIVER(cuGraphGetNodes, graph, NULL, &count) || !count)
        return false;
    struct walk walk = {visit, context};
    CUgraphNode *nodes = calloc(count, sizeof(CUgraphNode));
    bool whole = nodes && !DRIVER(cuGraphGetNodes, graph, nodes, &count);
    for (size_t i = 0; whole && i < count; i++)
        whole = visit_node(&walk, nodes[i], (enum node_knowledge)(uintptr_t)map_get(known, (uintptr_t)nodes[i]));
    free(nodes);
    return whole;
}
