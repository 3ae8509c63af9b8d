/* Executable graphs. When a node runs is planned in advance, as an offset from the launch's start. */
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/ledger.h"

#include <cupti_callbacks.h>

enum { GAP_DIVISOR = 4 }; /* nodes follow each other more closely than launches do */

static CUresult check(CUgraphExec exec)
{
    return handle_is(exec, HANDLE_EXEC) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

bool exec_id_of(CUgraphExec exec, uint32_t *id)
{
    return check(exec) == CUDA_SUCCESS && graph_id_of(exec->graph, id);
}

/* The body that a node runs, and how often. */
static CUgraph chosen_body(CUgraphNode node, uint32_t *passes)
{
    *passes = 1;
    if (node->work.type != CU_GRAPH_NODE_TYPE_CONDITIONAL)
        return node->bodies[0];
    uint32_t value = (uint32_t)node->work.condition;
    if (node->condition_type == CU_GRAPH_COND_TYPE_SWITCH)
        return value < MAX_BODIES ? node->bodies[value] : NULL;
    if (node->condition_type == CU_GRAPH_COND_TYPE_IF)
        return node->bodies[value ? 0 : 1];
    *passes = value;
    return node->bodies[0];
}

static uint64_t capped(uint64_t time)
{
    return time < SIMGPU_FOREVER ? time : SIMGPU_FOREVER;
}

static bool is_ready(CUgraphNode node)
{
    for (size_t i = 0; i < node->dependencies.count; i++)
        if (!node->dependencies.nodes[i]->planned)
            return false;
    return !node->planned;
}

static CUresult plan_node(CUgraphNode node)
{
    node->offset = 0;
    for (size_t i = 0; i < node->dependencies.count; i++) {
        CUgraphNode before = node->dependencies.nodes[i];
        node->offset = later_of(node->offset, capped(before->offset + before->span + settings.gap / GAP_DIVISOR));
    }
    uint32_t passes;
    CUgraph body = chosen_body(node, &passes);
    if (body) {
        TRY(exec_plan(body));
        node->span = capped(body->span * passes);
    } else {
        node->span = node->disabled ? 0 : node->work.duration;
    }
    node->planned = true;
    node_list_append(&node->graph->order, node);
    node->graph->span = later_of(node->graph->span, capped(node->offset + node->span));
    return CUDA_SUCCESS;
}

/* Nodes are nearly always added after their dependencies, so one sweep is usually enough. */
CUresult exec_plan(CUgraph graph)
{
    node_list_clear(&graph->order);
    graph->span = 0;
    for (size_t i = 0; i < graph->nodes.count; i++)
        graph->nodes.nodes[i]->planned = false;
    while (graph->order.count < graph->nodes.count) {
        size_t before = graph->order.count;
        for (size_t i = 0; i < graph->nodes.count; i++)
            if (is_ready(graph->nodes.nodes[i]))
                TRY(plan_node(graph->nodes.nodes[i]));
        if (graph->order.count == before)
            return CUDA_ERROR_INVALID_VALUE; /* a cycle */
    }
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphInstantiateWithFlags(CUgraphExec *created, CUgraph graph, unsigned long long flags)
{
    CUcontext context;
    TRY(context_current(&context));
    if (!created || !handle_is(graph, HANDLE_GRAPH))
        return CUDA_ERROR_INVALID_VALUE;
    CUgraph copy = graph_clone(graph, true);
    if (exec_plan(copy) != CUDA_SUCCESS) {
        graph_release(copy);
        return CUDA_ERROR_INVALID_VALUE;
    }
    CUgraphExec exec = handle_new(HANDLE_EXEC, sizeof *exec);
    exec->graph = copy;
    exec->flags = flags;
    exec->created = clock_now();
    exec->predates_tool = !tool_attached();
    tool_announce((struct resource_event){.id = CUPTI_CBID_RESOURCE_GRAPHEXEC_CREATED, .graph = graph, .exec = exec});
    *created = exec;
    return CUDA_SUCCESS;
}

CUresult sim_cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *bad_node, char *log, size_t log_size)
{
    GIVE(bad_node, NULL);
    if (log_size)
        GIVE(log, '\0');
    return sim_cuGraphInstantiateWithFlags(exec, graph, 0);
}

CUresult sim_cuGraphInstantiateWithParams(CUgraphExec *exec, CUgraph graph, CUDA_GRAPH_INSTANTIATE_PARAMS *parameters)
{
    if (!parameters)
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result = sim_cuGraphInstantiateWithFlags(exec, graph, parameters->flags);
    parameters->hErrNode_out = NULL;
    parameters->result_out = result == CUDA_SUCCESS ? CUDA_GRAPH_INSTANTIATE_SUCCESS : CUDA_GRAPH_INSTANTIATE_ERROR;
    return result;
}

CUresult sim_cuGraphExecGetFlags(CUgraphExec exec, cuuint64_t *flags)
{
    TRY(check(exec));
    return ANSWER(flags, exec->flags);
}

CUresult sim_cuGraphExecDestroy(CUgraphExec exec)
{
    TRY(check(exec));
    tool_announce((struct resource_event){.id = CUPTI_CBID_RESOURCE_GRAPHEXEC_DESTROY_STARTING, .exec = exec});
    graph_release(exec->graph);
    handle_free(exec);
    return CUDA_SUCCESS;
}

struct replay {
    CUgraphExec exec;
    CUstream stream;
    uint64_t submitted;
};

/* The device launches a conditional node's body, so its records lack the launch's correlation id. */
static void replay_graph(const struct replay *replay, CUgraph graph, uint64_t start, bool by_device)
{
    for (size_t i = 0; i < graph->order.count; i++) {
        CUgraphNode node = graph->order.nodes[i];
        uint64_t node_start = capped(start + node->offset);
        uint32_t passes;
        CUgraph body = chosen_body(node, &passes);
        for (uint32_t pass = 0; body && pass < passes; pass++)
            replay_graph(replay, body, capped(node_start + pass * body->span),
                         by_device || node->work.type == CU_GRAPH_NODE_TYPE_CONDITIONAL);
        if (body || node->disabled)
            continue;
        struct execution execution = work_place(replay->stream, node_start, node->span);
        execution.graph_id = replay->exec->graph->id;
        execution.node_id = node->id;
        if (by_device)
            execution.correlation = 0;
        execution.graph_predates_tool = replay->exec->predates_tool;
        work_perform(&node->work, &execution, replay->submitted);
    }
}

UNLOCKED CUresult sim_cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
    TRY(check(exec));
    TRY(stream_resolve(&stream));
    TRY(capture_forbid_on(stream));
    driver_unlock();
    struct replay replay = {exec, stream, clock_now()};
    uint64_t span = exec->graph->span;
    uint64_t start = stream_book(stream, (struct booking){.duration = span, .not_before = exec->tail});
    struct execution whole = work_place(stream, start, span);
    exec->tail = whole.end;
    replay_graph(&replay, exec->graph, start, false);

    whole.kind = EXECUTION_GRAPH;
    whole.graph_id = exec->graph->id;
    whole.graph_created = exec->created;
    ledger_note(&whole, NULL, replay.submitted);
    const struct tool *tool = tool_attached();
    if (tool)
        tool->executed(&whole);
    return CUDA_SUCCESS;
}

CUresult exec_find_node(CUgraphExec exec, CUgraphNode original, CUgraphNode *node)
{
    TRY(check(exec));
    *node = handle_is(original, HANDLE_NODE) ? graph_find_clone(exec->graph, original) : NULL;
    return *node ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult find_switchable(CUgraphExec exec, CUgraphNode *node)
{
    TRY(exec_find_node(exec, *node, node));
    return (*node)->work.type <= CU_GRAPH_NODE_TYPE_MEMSET ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuGraphNodeSetEnabled(CUgraphExec exec, CUgraphNode node, unsigned enabled)
{
    TRY(find_switchable(exec, &node));
    node->disabled = !enabled;
    return exec_plan(exec->graph);
}

CUresult sim_cuGraphNodeGetEnabled(CUgraphExec exec, CUgraphNode node, unsigned *enabled)
{
    TRY(find_switchable(exec, &node));
    return ANSWER(enabled, !node->disabled);
}

/* Nodes are paired in the order in which they were added. */
static CUgraphExecUpdateResult compare(CUgraph graph, CUgraph update, CUgraphNode *culprit)
{
    if (!graph || !update || graph->nodes.count != update->nodes.count)
        return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.nodes[i];
        CUgraphNode other = *culprit = update->nodes.nodes[i];
        if (node->dependencies.count != other->dependencies.count)
            return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        for (size_t j = 0; j < node->dependencies.count; j++)
            if (node->dependencies.nodes[j]->index != other->dependencies.nodes[j]->index)
                return CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED;
        if (node->work.type != other->work.type)
            return CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED;
        for (size_t j = 0; j < MAX_BODIES && (node->bodies[j] || other->bodies[j]); j++) {
            CUgraphExecUpdateResult result = compare(node->bodies[j], other->bodies[j], culprit);
            if (result != CU_GRAPH_EXEC_UPDATE_SUCCESS)
                return result;
        }
    }
    *culprit = NULL;
    return CU_GRAPH_EXEC_UPDATE_SUCCESS;
}

static void apply(CUgraphExec exec, CUgraph graph, CUgraph update)
{
    for (size_t i = 0; i < graph->nodes.count; i++) {
        CUgraphNode node = graph->nodes.nodes[i];
        CUgraphNode other = update->nodes.nodes[i];
        work_release(&node->work);
        node->work = work_copy(&other->work);
        for (size_t j = 0; j < MAX_BODIES && node->bodies[j]; j++)
            apply(exec, node->bodies[j], other->bodies[j]);
        tool_announce((struct resource_event){.id = CUPTI_CBID_RESOURCE_GRAPH_NODE_UPDATED,
                                              .graph = graph,
                                              .original_graph = update,
                                              .node = node,
                                              .original_node = other,
                                              .node_type = node->work.type,
                                              .exec = exec});
    }
}

CUresult sim_cuGraphExecUpdate(CUgraphExec exec, CUgraph update, CUgraphNode *culprit, CUgraphExecUpdateResult *result)
{
    TRY(check(exec));
    if (!handle_is(update, HANDLE_GRAPH))
        return CUDA_ERROR_INVALID_VALUE;
    CUgraphNode node = NULL;
    TRY(ANSWER(result, compare(exec->graph, update, &node)));
    GIVE(culprit, node);
    if (*result != CU_GRAPH_EXEC_UPDATE_SUCCESS)
        return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
    apply(exec, exec->graph, update);
    return exec_plan(exec->graph);
}

CUresult sim_cuGraphExecUpdate_v2(CUgraphExec exec, CUgraph update, CUgraphExecUpdateResultInfo *info)
{
    TRY(ANSWER(info, (CUgraphExecUpdateResultInfo){0}));
    return sim_cuGraphExecUpdate(exec, update, &info->errorNode, &info->result);
}

CUresult sim_cuGraphExecChildGraphNodeSetParams(CUgraphExec exec, CUgraphNode node, CUgraph update)
{
    TRY(exec_find_node(exec, node, &node));
    CUgraphNode culprit;
    if (node->work.type != CU_GRAPH_NODE_TYPE_GRAPH || !handle_is(update, HANDLE_GRAPH) ||
        compare(node->bodies[0], update, &culprit) != CU_GRAPH_EXEC_UPDATE_SUCCESS)
        return CUDA_ERROR_INVALID_VALUE;
    apply(exec, node->bodies[0], update);
    return exec_plan(exec->graph);
}
