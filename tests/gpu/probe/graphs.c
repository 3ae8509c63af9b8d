/* How a graph's nodes are numbered in its records. Kernels are told apart by their grids. */
#include "tests/gpu/probe/probe.h"

static void print_nodes(const char *label, CUgraph graph)
{
    CUgraphNode nodes[16];
    size_t count = 16;
    CHECK(cuGraphGetNodes(graph, nodes, &count));
    printf("%s:", label);
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type;
        uint64_t id = 0;
        CHECK(cuGraphNodeGetType(nodes[i], &type));
        CHECK(cuptiGetGraphNodeId(nodes[i], &id));
        printf(" type%d/%u:%u", type, (uint32_t)(id >> 32), (uint32_t)id);
    }
    printf("\n");
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void replay(const char *label, CUgraphExec exec)
{
    CHECK(cuGraphLaunch(exec, stream));
    probe_collect(label);
}

static CUgraphNode add_kernel(CUgraph graph, unsigned grid, const CUgraphNode *after)
{
    CUgraphNode node;
    unsigned long long zero = 0;
    void *arguments[] = {&zero};
    CUDA_KERNEL_NODE_PARAMS kernel = {spin, grid, 1, 1, 32, 1, 1, 0, arguments, NULL, NULL, NULL};
    CHECK(cuGraphAddKernelNode(&node, graph, after, after ? 1 : 0, &kernel));
    return node;
}

static void built_by_hand(void)
{
    CUgraph graph, clone, child = probe_capture(2, 31, false);
    CUgraphNode empty, nested;
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphDestroyNode(add_kernel(graph, 20, NULL)));
    CUgraphNode late = add_kernel(graph, 21, NULL), early = add_kernel(graph, 22, NULL);
    CHECK(cuGraphAddDependencies(graph, &early, &late, NULL, 1));
    CHECK(cuGraphAddEmptyNode(&empty, graph, &late, 1));
    CUgraphNode last = add_kernel(graph, 23, &empty);
    print_nodes("by_hand_nodes", graph);
    replay("by_hand", instantiate(graph));
    CHECK(cuGraphClone(&clone, graph));
    print_nodes("clone_nodes", clone);
    replay("clone", instantiate(clone));
    CHECK(cuGraphAddChildGraphNode(&nested, graph, &last, 1, child));
    add_kernel(graph, 24, &nested);
    print_nodes("parent_nodes", graph);
    replay("with_child", instantiate(graph));
}

static void conditional(void)
{
    CUgraph graph;
    CUgraphNode node;
    CUgraphNodeParams body = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CHECK(cuGraphCreate(&graph, 0));
    CUgraphNode first = add_kernel(graph, 41, NULL);
    body.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){.type = CU_GRAPH_COND_TYPE_IF, .size = 1, .ctx = context};
    if (cuGraphConditionalHandleCreate(&body.conditional.handle, graph, context, 1, CU_GRAPH_COND_ASSIGN_DEFAULT) ||
        cuGraphAddNode(&node, graph, &first, NULL, 1, &body)) {
        printf("conditional: not supported\n");
        return;
    }
    add_kernel(body.conditional.phGraph_out[0], 42, NULL);
    add_kernel(graph, 43, &node);
    print_nodes("conditional_nodes", graph);
    replay("conditional", instantiate(graph));
}

void probe_graphs(char **words)
{
    (void)words;
    print_resources = true;
    probe_callbacks();
    probe_activity(true);
    print_resources = false;
    probe_open();
    probe_collect("set_up");
    printf("resource_callbacks_of_capture:");
    print_resources = true;
    CUgraph graph = probe_capture(3, 1, true);
    printf("\nresource_callbacks_of_instantiation:");
    CUgraphExec first = instantiate(graph);
    print_resources = false;
    printf("\n");
    print_nodes("captured_nodes", graph);
    CUgraphExec second = instantiate(graph);
    probe_kinds(false);
    CUgraphExec unwatched = instantiate(graph);
    replay("kinds_off", unwatched);
    probe_kinds(true);
    CHECK(cuGraphDestroy(graph));
    replay("first", first);
    replay("first_again", first);
    replay("second", second);
    replay("instantiated_with_kinds_off", unwatched);
    CUgraphExecUpdateResultInfo result;
    CHECK(cuGraphExecUpdate(first, probe_capture(3, 11, true), &result));
    replay("updated", first);
    built_by_hand();
    conditional();
}
