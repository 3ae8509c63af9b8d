/* What each type of node holds: adding it, reading it and changing it, in a graph or an executable graph. */
#include "tests/sim/driver/graph.h"

#include <cupti_callbacks.h>

/* Where a node's description goes: into a new node when `added` is set, else into an existing one. */
struct destination {
    CUgraphNode *added;
    CUgraph graph;
    const CUgraphNode *dependencies;
    size_t count;
    CUgraphExec exec;
    CUgraphNode node;
};

#define NEW_NODE ((struct destination){added, graph, dependencies, count, NULL, NULL})
#define IN_GRAPH ((struct destination){.node = node})
#define IN_EXEC ((struct destination){.exec = exec, .node = exec ? node : NULL})

static CUresult check_type(CUgraphNode node, CUgraphNodeType type)
{
    bool alive = node && handle_is(node, HANDLE_NODE);
    return alive && node->work.type == type ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult node_change(CUgraphExec exec, CUgraphNode node, struct work *work)
{
    if (!node)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(check_type(node, work->type));
    if (exec)
        TRY(exec_find_node(exec, node, &node));
    struct work copy = work_copy(work); /* first, since it may point at the arguments that it replaces */
    work_release(&node->work);
    node->work = copy;
    tool_announce((struct resource_event){.id = CUPTI_CBID_RESOURCE_GRAPH_NODE_SET_PARAMS,
                                          .graph = node->graph,
                                          .node = node,
                                          .node_type = work->type,
                                          .exec = exec});
    return exec ? exec_plan(exec->graph) : CUDA_SUCCESS;
}

static CUresult put(struct destination to, struct work work)
{
    TRY(work_prepare(&work));
    if (to.added)
        return graph_add(to.added, to.graph, to.dependencies, to.count, &work, NULL);
    return node_change(to.exec, to.node, &work);
}

/* Each version of the parameters adds fields to the one before. `size` tells which were given. */
static CUresult put_kernel(struct destination to, const void *parameters, size_t size)
{
    if (!parameters)
        return CUDA_ERROR_INVALID_VALUE;
    CUDA_KERNEL_NODE_PARAMS_v2 given = {0};
    memcpy(&given, parameters, size);
    struct launch launch = {.function = given.func ? given.func : (CUfunction)given.kern,
                            .geometry = {.grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
                                         .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
                                         .shared_bytes = given.sharedMemBytes},
                            .parameters = given.kernelParams};
    TRY(launch_unpack_extra(&launch, given.extra));
    return put(to, (struct work){.type = CU_GRAPH_NODE_TYPE_KERNEL, .launch = launch});
}

static CUresult put_copy(struct destination to, const CUDA_MEMCPY3D *shape)
{
    return shape ? put(to, (struct work){.type = CU_GRAPH_NODE_TYPE_MEMCPY, .copy.shape = *shape})
                 : CUDA_ERROR_INVALID_VALUE;
}

static CUresult put_fill(struct destination to, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return fill ? put(to, (struct work){.type = CU_GRAPH_NODE_TYPE_MEMSET, .fill = *fill}) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult put_host(struct destination to, const CUDA_HOST_NODE_PARAMS *host)
{
    return host && host->fn ? put(to, (struct work){.type = CU_GRAPH_NODE_TYPE_HOST, .host = *host})
                            : CUDA_ERROR_INVALID_VALUE;
}

static CUresult put_event(struct destination to, CUgraphNodeType type, CUevent event)
{
    TRY(event_check(event));
    return put(to, (struct work){.type = type, .event = event});
}

static CUresult put_child(struct destination to, CUgraph child)
{
    if (!to.added)
        return sim_cuGraphExecChildGraphNodeSetParams(to.exec, to.node, child);
    return graph_add(to.added, to.graph, to.dependencies, to.count, &(struct work){.type = CU_GRAPH_NODE_TYPE_GRAPH},
                     child);
}

/* The child itself becomes the node's, so its nodes keep their handles. */
static CUresult move_child(struct destination to, CUgraph child)
{
    if (!handle_is(child, HANDLE_GRAPH) || child->parent)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(put_child(to, child));
    CUgraphNode node = *to.added;
    graph_release(node->bodies[0]);
    node->bodies[0] = child;
    child->parent = node;
    return CUDA_SUCCESS;
}

static CUresult put_conditional(struct destination to, CUDA_CONDITIONAL_NODE_PARAMS *conditional)
{
    if (!to.added || !conditional->size || conditional->size > MAX_BODIES)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(put(to, (struct work){.type = CU_GRAPH_NODE_TYPE_CONDITIONAL, .condition = conditional->handle}));
    CUgraphNode node = *to.added;
    node->condition_type = conditional->type;
    for (unsigned i = 0; i < conditional->size; i++) {
        node->bodies[i] = graph_new();
        node->bodies[i]->parent = node;
    }
    conditional->phGraph_out = node->bodies;
    return CUDA_SUCCESS;
}

static CUresult put_any(struct destination to, CUgraphNodeParams *any)
{
    if (!any)
        return CUDA_ERROR_INVALID_VALUE;
    const CUDA_MEMSET_NODE_PARAMS_v2 *fill = &any->memset;
    switch (any->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return put_kernel(to, &any->kernel, sizeof(CUDA_KERNEL_NODE_PARAMS_v2));
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        return put_copy(to, &any->memcpy.copyParams);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        return put_fill(to, &(CUDA_MEMSET_NODE_PARAMS){fill->dst, fill->pitch, fill->value, fill->elementSize,
                                                       fill->width, fill->height});
    case CU_GRAPH_NODE_TYPE_HOST:
        return put_host(to, &(CUDA_HOST_NODE_PARAMS){any->host.fn, any->host.userData});
    case CU_GRAPH_NODE_TYPE_GRAPH:
        if (to.added && any->graph.ownership == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE)
            return move_child(to, any->graph.graph);
        return put_child(to, any->graph.graph);
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return put(to, (struct work){.type = any->type});
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD:
        return put_event(to, any->type, any->eventRecord.event);
    case CU_GRAPH_NODE_TYPE_CONDITIONAL:
        return put_conditional(to, &any->conditional);
    default:
        return CUDA_ERROR_NOT_SUPPORTED;
    }
}

/* No kernel sets a condition, so the handle is its default value: for a loop, the number of passes. */
CUresult sim_cuGraphConditionalHandleCreate(CUgraphConditionalHandle *handle, CUgraph graph, CUcontext context,
                                            unsigned value, unsigned flags)
{
    return handle_is(graph, HANDLE_GRAPH) ? ANSWER(handle, UINT64_C(1) << 32 | value) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGraphKernelNodeGetParams_v2(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *parameters)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_KERNEL));
    const struct launch *launch = &node->work.launch;
    const unsigned *grid = launch->geometry.grid;
    const unsigned *block = launch->geometry.block;
    CUfunction function = launch->function;
    CUkernel kernel = handle_is(function, HANDLE_KERNEL) ? (CUkernel)function : NULL;
    if (kernel && sim_cuKernelGetFunction(&function, kernel) != CUDA_SUCCESS)
        function = NULL;
    return ANSWER(parameters,
                  ((CUDA_KERNEL_NODE_PARAMS){function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                                             launch->geometry.shared_bytes, launch->parameters, NULL, kernel, NULL}));
}

CUresult sim_cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS_v1 *parameters)
{
    CUDA_KERNEL_NODE_PARAMS full;
    TRY(parameters ? sim_cuGraphKernelNodeGetParams_v2(node, &full) : CUDA_ERROR_INVALID_VALUE);
    memcpy(parameters, &full, sizeof *parameters);
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID attribute, CUkernelNodeAttrValue *value)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_KERNEL));
    TRY(ANSWER(value, (CUkernelNodeAttrValue){0}));
    if (attribute == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
        memcpy(&value->clusterDim, node->work.launch.geometry.cluster, sizeof value->clusterDim);
    else if (attribute == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
        value->cooperative = node->work.launch.geometry.cooperative;
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *shape)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_MEMCPY));
    return ANSWER(shape, node->work.copy.shape);
}

CUresult sim_cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *fill)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_MEMSET));
    return ANSWER(fill, node->work.fill);
}

CUresult sim_cuGraphHostNodeGetParams(CUgraphNode node, CUDA_HOST_NODE_PARAMS *host)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_HOST));
    return ANSWER(host, node->work.host);
}

CUresult sim_cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *child)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_GRAPH));
    return ANSWER(child, node->bodies[0]);
}

CUresult sim_cuGraphEventRecordNodeGetEvent(CUgraphNode node, CUevent *event)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_EVENT_RECORD));
    return ANSWER(event, node->work.event);
}

CUresult sim_cuGraphEventWaitNodeGetEvent(CUgraphNode node, CUevent *event)
{
    TRY(check_type(node, CU_GRAPH_NODE_TYPE_WAIT_EVENT));
    return ANSWER(event, node->work.event);
}

CUresult sim_cuGraphAddKernelNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                  const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return put_kernel(NEW_NODE, kernel, sizeof *kernel);
}

CUresult sim_cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return put_kernel(IN_GRAPH, kernel, sizeof *kernel);
}

CUresult sim_cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode node,
                                            const CUDA_KERNEL_NODE_PARAMS_v1 *kernel)
{
    return put_kernel(IN_EXEC, kernel, sizeof *kernel);
}

CUresult sim_cuGraphAddKernelNode_v2(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                     const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    return put_kernel(NEW_NODE, kernel, sizeof *kernel);
}

CUresult sim_cuGraphKernelNodeSetParams_v2(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    return put_kernel(IN_GRAPH, kernel, sizeof *kernel);
}

CUresult sim_cuGraphExecKernelNodeSetParams_v2(CUgraphExec exec, CUgraphNode node,
                                               const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    return put_kernel(IN_EXEC, kernel, sizeof *kernel);
}

CUresult sim_cuGraphAddMemcpyNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                  const CUDA_MEMCPY3D *shape, CUcontext context)
{
    return put_copy(NEW_NODE, shape);
}

CUresult sim_cuGraphMemcpyNodeSetParams(CUgraphNode node, const CUDA_MEMCPY3D *shape)
{
    return put_copy(IN_GRAPH, shape);
}

CUresult sim_cuGraphExecMemcpyNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *shape,
                                            CUcontext context)
{
    return put_copy(IN_EXEC, shape);
}

CUresult sim_cuGraphAddMemsetNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                  const CUDA_MEMSET_NODE_PARAMS *fill, CUcontext context)
{
    return put_fill(NEW_NODE, fill);
}

CUresult sim_cuGraphMemsetNodeSetParams(CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return put_fill(IN_GRAPH, fill);
}

CUresult sim_cuGraphExecMemsetNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_MEMSET_NODE_PARAMS *fill,
                                            CUcontext context)
{
    return put_fill(IN_EXEC, fill);
}

CUresult sim_cuGraphAddHostNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                const CUDA_HOST_NODE_PARAMS *host)
{
    return put_host(NEW_NODE, host);
}

CUresult sim_cuGraphHostNodeSetParams(CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host)
{
    return put_host(IN_GRAPH, host);
}

CUresult sim_cuGraphExecHostNodeSetParams(CUgraphExec exec, CUgraphNode node, const CUDA_HOST_NODE_PARAMS *host)
{
    return put_host(IN_EXEC, host);
}

CUresult sim_cuGraphAddEventRecordNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                       CUevent event)
{
    return put_event(NEW_NODE, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
}

CUresult sim_cuGraphEventRecordNodeSetEvent(CUgraphNode node, CUevent event)
{
    return put_event(IN_GRAPH, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
}

CUresult sim_cuGraphExecEventRecordNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event)
{
    return put_event(IN_EXEC, CU_GRAPH_NODE_TYPE_EVENT_RECORD, event);
}

CUresult sim_cuGraphAddEventWaitNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                     CUevent event)
{
    return put_event(NEW_NODE, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
}

CUresult sim_cuGraphEventWaitNodeSetEvent(CUgraphNode node, CUevent event)
{
    return put_event(IN_GRAPH, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
}

CUresult sim_cuGraphExecEventWaitNodeSetEvent(CUgraphExec exec, CUgraphNode node, CUevent event)
{
    return put_event(IN_EXEC, CU_GRAPH_NODE_TYPE_WAIT_EVENT, event);
}

CUresult sim_cuGraphAddNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                            CUgraphNodeParams *any)
{
    return put_any(NEW_NODE, any);
}

CUresult sim_cuGraphNodeSetParams(CUgraphNode node, CUgraphNodeParams *any)
{
    return put_any(IN_GRAPH, any);
}

CUresult sim_cuGraphExecNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraphNodeParams *any)
{
    return put_any(IN_EXEC, any);
}

CUresult sim_cuGraphAddNode_v2(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies,
                               const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *any)
{
    return put_any(NEW_NODE, any);
}

CUresult sim_cuGraphAddChildGraphNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count,
                                      CUgraph child)
{
    return put_child(NEW_NODE, child);
}

CUresult sim_cuGraphAddEmptyNode(CUgraphNode *added, CUgraph graph, const CUgraphNode *dependencies, size_t count)
{
    return put(NEW_NODE, (struct work){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}
