/* Graphs: capture, building node by node, instantiation, updates and launch. All but the launch are followed while
 * recording is stopped too, since the graph may be replayed once it is on. */
#include "collector/launch/collectives.h"
#include "collector/launch/graph_exec.h"
#include "collector/launch/stream_capture.h"
#include "collector/launch/work.h"
#include "preload/hook.h"

#define STREAM work_stream(stream, hook->per_thread)
#define AFTER const CUgraphNode *after, size_t count

#if CUDA_VERSION < 13030
typedef void (*CUgraphRecaptureCallback)(void); /* it is only passed on */
#endif

// clang-format off
HOOK_STREAM_CALL(cuStreamBeginCapture, 10000, HOST_LIGHT, 0, (CUstream stream), (stream), stream_capture_began(STREAM))
HOOK_STREAM_CALL(cuStreamBeginCapture_v2, 10010, HOST_LIGHT, 0, (CUstream stream, CUstreamCaptureMode mode),
                 (stream, mode), stream_capture_began(STREAM))
HOOK_STREAM_CALL(cuStreamBeginCaptureToGraph, 12030, HOST_LIGHT, 0,
                 (CUstream stream, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges, size_t count,
                  CUstreamCaptureMode mode),
                 (stream, graph, after, edges, count, mode), stream_capture_began(STREAM))
HOOK_STREAM_CALL(cuStreamBeginRecaptureToGraph, 13030, HOST_LIGHT, 0,
                 (CUstream stream, CUstreamCaptureMode mode, CUgraph graph, CUgraphRecaptureCallback callback, void *data),
                 (stream, mode, graph, callback, data), stream_capture_began(STREAM))
// clang-format on

/* A call that fails may or may not have ended the capture. */
static void after_end_capture(CUstream stream, CUresult result)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (result == CUDA_SUCCESS || DRIVER(cuStreamIsCapturing, stream, &status) ||
        status == CU_STREAM_CAPTURE_STATUS_NONE)
        stream_capture_ended(stream, result != CUDA_SUCCESS);
}

HOOK_TWINS(cuStreamEndCapture, _ptsz, 10000, (CUstream stream, CUgraph *graph), (stream, graph))
{
    uint64_t start = host_begin(hook->symbol);
    CUresult result = real(stream, graph);
    if (start)
        hook_timed(hook, start, HOST_LIGHT, 0);
    HOOK_AFTER(CUDA_SUCCESS, after_end_capture(STREAM, result));
    return result;
}

HOOK_TWINS(cuGraphLaunch, _ptsz, 10000, (CUgraphExec exec, CUstream stream), (exec, stream))
{
    struct work work;
    work.per_thread = hook->per_thread;
    collectives_replay(exec);
    if (!state_recording() || !work_open(&work, stream))
        return WORK_PASS_BY(real(exec, stream));
    work_graph(&work, exec);
    CUresult result = real(exec, stream);
    work_close(&work, result);
    if (!work.captured)
        hook_timed(hook, work.entry.time, HOST_SLOW, 0);
    return result;
}

HOOK(cuGraphDestroy, 10000, (CUgraph graph), (graph))
{
    HOOK_BEFORE(graph_nodes_forget_graph(graph), collectives_copy(graph, NULL));
    HOOK_TIMED(HOST_LIGHT, 0, (graph))
}

HOOK(cuGraphDestroyNode, 10000, (CUgraphNode node), (node))
{
    HOOK_BEFORE(graph_nodes_forget(node));
    HOOK_TIMED(HOST_LIGHT, 0, (node))
}

HOOK(cuGraphExecDestroy, 10000, (CUgraphExec exec), (exec))
{
    HOOK_BEFORE(graph_exec_destroying(exec), collectives_copy(exec, NULL));
    HOOK_TIMED(HOST_LIGHT, 0, (exec))
}

static void set_node(CUgraphExec exec, CUgraphNode node, struct node_site known)
{
    graph_nodes_put_in_scope(&known);
    graph_exec_set_node(exec, node, &known);
}

static void set_kernel(CUgraphExec exec, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel)
{
    set_node(exec, node, graph_nodes_of_kernel(kernel));
}

/* Each later form of a kernel node's parameters begins like the first. */
#define KERNEL_FIELDS(from)                                                                                   \
    (from)->func, (from)->gridDimX, (from)->gridDimY, (from)->gridDimZ, (from)->blockDimX, (from)->blockDimY, \
        (from)->blockDimZ, (from)->sharedMemBytes, (from)->kernelParams, (from)->extra

static void set_copy(CUgraphExec exec, CUgraphNode node, const CUDA_MEMCPY3D *copy)
{
    set_node(exec, node, graph_nodes_of_copy(copy));
}

static void set_memset(CUgraphExec exec, CUgraphNode node, uint64_t bytes)
{
    set_node(exec, node, graph_nodes_of_memset(bytes));
}

static void set_any(CUgraphExec exec, CUgraphNode node, const CUgraphNodeParams *any)
{
    if (any->type == CU_GRAPH_NODE_TYPE_KERNEL)
        set_kernel(exec, node, &(CUDA_KERNEL_NODE_PARAMS){KERNEL_FIELDS(&any->kernel), .kern = any->kernel.kern});
    else if (any->type == CU_GRAPH_NODE_TYPE_MEMCPY)
        set_copy(exec, node, &any->memcpy.copyParams);
    else if (any->type == CU_GRAPH_NODE_TYPE_MEMSET)
        set_memset(exec, node, any->memset.width * any->memset.elementSize * any->memset.height);
    else if (any->type == CU_GRAPH_NODE_TYPE_GRAPH)
        graph_exec_set_child(exec, node, any->graph.graph);
}

static void added_any(CUgraph graph, CUgraphNode node, const CUgraphNodeParams *any)
{
    graph_nodes_added(graph, node, any->type == CU_GRAPH_NODE_TYPE_GRAPH ? any->graph.graph : NULL);
    if (any->type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
        graph_nodes_added_conditional(graph, node, any->conditional.phGraph_out, any->conditional.size);
}

#define ADDS(symbol, since, note, last_parameters, ...)                                                    \
    HOOK_CALL(symbol, since, HOST_LIGHT, 0, (CUgraphNode * node, CUgraph graph HOOK_MORE last_parameters), \
              (node, graph, __VA_ARGS__), note)
#define CHANGES(symbol, since, type)                                                           \
    HOOK_CALL(symbol, since, HOST_LIGHT, 0, (CUgraphNode node, type * values), (node, values), \
              graph_nodes_changed(node))
#define INSTANTIATES(kind, symbol, since, last_parameters, ...)                                      \
    kind(symbol, since, HOST_SLOW, 0, (CUgraphExec * exec, CUgraph graph HOOK_MORE last_parameters), \
         (exec, graph, __VA_ARGS__), graph_exec_created(*exec, graph), collectives_copy(*exec, graph))
#define SETS(symbol, since, last_parameters, last_arguments, ...)                                           \
    HOOK_CALL(symbol, since, HOST_LIGHT, 0, (CUgraphExec exec, CUgraphNode node HOOK_MORE last_parameters), \
              (exec, node HOOK_MORE last_arguments), __VA_ARGS__)
#define PLAIN graph_nodes_added(graph, *node, NULL)
#define CHILD graph_nodes_added(graph, *node, child)
#define ANY added_any(graph, *node, any)

// clang-format off
ADDS(cuGraphAddKernelNode, 10000, PLAIN, (AFTER, const CUDA_KERNEL_NODE_PARAMS_v1 *kernel), after, count, kernel)
ADDS(cuGraphAddKernelNode_v2, 12000, PLAIN, (AFTER, const CUDA_KERNEL_NODE_PARAMS *kernel), after, count, kernel)
ADDS(cuGraphAddMemcpyNode, 10000, PLAIN, (AFTER, const CUDA_MEMCPY3D *copy, CUcontext context), after, count, copy, context)
ADDS(cuGraphAddMemsetNode, 10000, PLAIN, (AFTER, const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context), after, count, set,
     context)
ADDS(cuGraphAddChildGraphNode, 10000, CHILD, (AFTER, CUgraph child), after, count, child)
ADDS(cuGraphAddNode, 12020, ANY, (AFTER, CUgraphNodeParams *any), after, count, any)
ADDS(cuGraphAddNode_v2, 12030, ANY,
     (const CUgraphNode *after, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *any), after, edges, count, any)
ADDS(cuGraphAddNode_v3, 13040, ANY,
     (const CUgraphNode *after, const CUgraphEdgeData *edges, size_t count, CUgraphNodeParams *any), after, edges, count, any)
HOOK_CALL(cuGraphClone, 10000, HOST_LIGHT, 0, (CUgraph *clone, CUgraph original), (clone, original),
          graph_nodes_cloned(*clone, original), collectives_copy(*clone, original))

CHANGES(cuGraphKernelNodeSetParams, 10000, const CUDA_KERNEL_NODE_PARAMS_v1)
CHANGES(cuGraphKernelNodeSetParams_v2, 12000, const CUDA_KERNEL_NODE_PARAMS)
CHANGES(cuGraphMemcpyNodeSetParams, 10000, const CUDA_MEMCPY3D)
CHANGES(cuGraphMemsetNodeSetParams, 10000, const CUDA_MEMSET_NODE_PARAMS)
CHANGES(cuGraphNodeSetParams, 12020, CUgraphNodeParams)
CHANGES(cuGraphNodeSetParams_v2, 13040, CUgraphNodeParams)

INSTANTIATES(HOOK_CALL, cuGraphInstantiate, 10000, (CUgraphNode *failed, char *log, size_t size), failed, log, size)
INSTANTIATES(HOOK_CALL, cuGraphInstantiate_v2, 11000, (CUgraphNode *failed, char *log, size_t size), failed, log, size)
INSTANTIATES(HOOK_CALL, cuGraphInstantiateWithFlags, 11040, (unsigned long long flags), flags)
INSTANTIATES(HOOK_STREAM_CALL, cuGraphInstantiateWithParams, 12000, (CUDA_GRAPH_INSTANTIATE_PARAMS *values), values)

HOOK_CALL(cuGraphExecUpdate, 10020, HOST_SLOW, 0,
          (CUgraphExec exec, CUgraph graph, CUgraphNode *failed, CUgraphExecUpdateResult *outcome),
          (exec, graph, failed, outcome), graph_exec_updated(exec, graph), collectives_copy(exec, graph))
HOOK_CALL(cuGraphExecUpdate_v2, 12000, HOST_SLOW, 0, (CUgraphExec exec, CUgraph graph, CUgraphExecUpdateResultInfo *outcome),
          (exec, graph, outcome), graph_exec_updated(exec, graph), collectives_copy(exec, graph))

SETS(cuGraphExecKernelNodeSetParams, 10010, (const CUDA_KERNEL_NODE_PARAMS_v1 *kernel), (kernel),
     set_kernel(exec, node, &(CUDA_KERNEL_NODE_PARAMS){KERNEL_FIELDS(kernel), .kern = NULL}))
SETS(cuGraphExecKernelNodeSetParams_v2, 12000, (const CUDA_KERNEL_NODE_PARAMS *kernel), (kernel),
     set_kernel(exec, node, kernel))
SETS(cuGraphExecMemcpyNodeSetParams, 10020, (const CUDA_MEMCPY3D *copy, CUcontext context), (copy, context),
     set_copy(exec, node, copy))
SETS(cuGraphExecMemsetNodeSetParams, 10020, (const CUDA_MEMSET_NODE_PARAMS *set, CUcontext context), (set, context),
     set_memset(exec, node, set->width * set->elementSize * set->height))
SETS(cuGraphExecChildGraphNodeSetParams, 11010, (CUgraph child), (child), graph_exec_set_child(exec, node, child))
SETS(cuGraphExecNodeSetParams, 12020, (CUgraphNodeParams *any), (any), set_any(exec, node, any))
SETS(cuGraphNodeSetEnabled, 11060, (unsigned enabled), (enabled), graph_exec_enable_node(exec, node, enabled))
// clang-format on
