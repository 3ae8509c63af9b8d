/* Graphs whose kernels look alike to CUPTI: one name, one grid, one block. Only the argument tells them apart, and each
 * runs for as many microseconds as its argument says. */
#include <stdbool.h>
#include <unistd.h>

#include "tests/e2e/programs/sim_scenarios.h"

#define COUNT(...) (sizeof((int[]){__VA_ARGS__}) / sizeof(int))
#define CAPTURE(...) capture((int[]){__VA_ARGS__}, COUNT(__VA_ARGS__))

static CUfunction work;
static CUgraphNode nodes[8]; /* of the graph that was captured last */

static void start(void)
{
    CUmodule own;
    open_device();
    OK(cuModuleLoadData(&own, ".visible .entry _Z4worki(.param .u32 n) { ret; }"));
    OK(cuModuleGetFunction(&work, own, "_Z4worki"));
}

/* Arguments of 100 and more get a grid of their own. */
static unsigned blocks_for(int n)
{
    simgpu_next_duration(1000 * (uint64_t)n);
    return 1 + (unsigned)n / 100;
}

static void launch_work(CUstream on, int n)
{
    OK(cuLaunchKernel(work, blocks_for(n), 1, 1, 32, 1, 1, 0, on, (void *[]){&n}, NULL));
}

static const CUDA_KERNEL_NODE_PARAMS *parameters_for(int n)
{
    static int argument;
    static void *arguments[] = {&argument};
    static CUDA_KERNEL_NODE_PARAMS parameters;
    argument = n;
    parameters = (CUDA_KERNEL_NODE_PARAMS){work, blocks_for(n), 1, 1, 32, 1, 1, .kernelParams = arguments};
    return &parameters;
}

static CUgraph end_capture(void)
{
    CUgraph graph;
    size_t count = sizeof nodes / sizeof *nodes;
    OK(cuStreamEndCapture(stream, &graph));
    OK(cuGraphGetNodes(graph, nodes, &count));
    return graph;
}

static CUgraph capture(const int *sizes, size_t count)
{
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (size_t i = 0; i < count; i++)
        launch_work(stream, sizes[i]);
    return end_capture();
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static CUgraphExec replay(CUgraphExec exec, int count)
{
    for (int i = 0; i < count; i++)
        OK(cuGraphLaunch(exec, stream));
    return exec;
}

static void update(CUgraphExec exec, CUgraph graph)
{
    CUgraphExecUpdateResultInfo outcome;
    OK(cuGraphExecUpdate(exec, graph, &outcome));
}

static CUgraphNode add_child(CUgraph parent, CUgraph child)
{
    CUgraphNode node;
    OK(cuGraphAddChildGraphNode(&node, parent, NULL, 0, child));
    OK(cuGraphDestroy(child));
    return node;
}

static void several(void)
{
    start();
    CUgraph a = CAPTURE(1, 2), b = CAPTURE(3, 4), c = CAPTURE(5, 6);
    CUgraphExec third = instantiate(c), first = instantiate(a), second = instantiate(b);
    OK(cuGraphDestroy(a) || cuGraphDestroy(b) || cuGraphDestroy(c));
    replay(first, 2);
    replay(second, 3);
    replay(third, 4);
}

static void instantiated_twice(void)
{
    start();
    CUgraph graph = CAPTURE(1, 2);
    CUgraphExec first = instantiate(graph), second = instantiate(graph);
    OK(cuGraphExecDestroy(replay(first, 2)));
    replay(second, 3);
}

static void reused_handles(void)
{
    start();
    for (int n = 1; n < 9; n += 2) {
        CUgraph graph = CAPTURE(n, n + 1);
        CUgraphExec exec = instantiate(graph);
        OK(cuGraphDestroy(graph));
        OK(cuGraphExecDestroy(replay(exec, n)));
    }
}

static void *launch_on_side(void *side)
{
    OK(cuCtxSetCurrent(context));
    launch_work(side, 2);
    return NULL;
}

static void across_streams(void)
{
    CUstream side, outside;
    CUevent forked, joined;
    pthread_t thread;
    start();
    OK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING) || cuStreamCreate(&outside, CU_STREAM_NON_BLOCKING));
    OK(cuEventCreate(&forked, 0) || cuEventCreate(&joined, 0));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_work(stream, 1);
    OK(cuEventRecord(forked, stream) || cuStreamWaitEvent(side, forked, 0));
    OK(pthread_create(&thread, NULL, launch_on_side, side) || pthread_join(thread, NULL));
    launch_work(stream, 3);
    launch_work(outside, 9);
    OK(cuEventRecord(joined, side) || cuStreamWaitEvent(stream, joined, 0));
    launch_work(stream, 4);
    replay(instantiate(end_capture()), 3);
}

static void node_by_node(void)
{
    CUgraph graph;
    CUgraphNode empty, set;
    start();
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddEmptyNode(&empty, graph, NULL, 0));
    for (int n = 1; n <= 3; n++)
        OK(cuGraphAddKernelNode(&nodes[n], graph, &empty, 1, parameters_for(n)));
    OK(cuGraphAddMemsetNode(&set, graph, NULL, 0, &(CUDA_MEMSET_NODE_PARAMS){data, 0, 0, 4, 25, 1}, context));
    CUgraphExec before = instantiate(graph);
    OK(cuGraphKernelNodeSetParams(nodes[2], parameters_for(7)));
    replay(instantiate(graph), 3);
    replay(before, 2);
}

static void destroyed_node(void)
{
    start();
    CUgraph graph = CAPTURE(1, 100, 200, 300);
    OK(cuGraphDestroyNode(nodes[0]));
    replay(instantiate(graph), 3);
}

static void cloned(void)
{
    CUgraph clone;
    start();
    CUgraph graph = CAPTURE(1, 2);
    OK(cuGraphClone(&clone, graph));
    OK(cuGraphDestroy(graph));
    replay(instantiate(clone), 3);
}

static void children(void)
{
    start();
    CUgraph inner = CAPTURE(200), middle = CAPTURE(3, 4, 100), outer = CAPTURE(1, 2);
    add_child(middle, inner);
    add_child(outer, middle);
    replay(instantiate(outer), 3);
}

static void copies_in_a_child(void)
{
    void *host;
    start();
    OK(cuMemAllocHost(&host, 4096));
    CUgraph outer = CAPTURE(1);
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    simgpu_next_duration(10000);
    OK(cuMemcpyHtoDAsync(data, host, 100, stream));
    simgpu_next_duration(20000);
    OK(cuMemcpyDtoDAsync(data + 1024, data, 200, stream));
    simgpu_next_duration(40000);
    OK(cuMemcpyDtoHAsync(host, data, 400, stream));
    add_child(outer, end_capture());
    replay(instantiate(outer), 3);
}

static void replaced_child(void)
{
    start();
    CUgraph outer = CAPTURE(1);
    add_child(outer, CAPTURE(100));
    CUgraphNode child = add_child(outer, CAPTURE(200));
    CUgraphExec exec = replay(instantiate(outer), 2);
    OK(cuGraphExecChildGraphNodeSetParams(exec, child, CAPTURE(150)));
    replay(exec, 3);
}

static void changed_node(void)
{
    start();
    CUgraphExec exec = replay(instantiate(CAPTURE(1, 2)), 2);
    OK(cuGraphExecKernelNodeSetParams(exec, nodes[1], parameters_for(3)));
    replay(exec, 3);
    OK(cuGraphExecKernelNodeSetParams(exec, nodes[0], parameters_for(100)));
    replay(exec, 4);
}

static void updated(void)
{
    start();
    CUgraphExec exec = replay(instantiate(CAPTURE(1, 2, 100)), 2);
    update(exec, CAPTURE(3, 4, 101));
    replay(exec, 3);
}

/* As llama.cpp does: it changes the source graph's nodes, and updates from that. */
static void updated_from_its_source(void)
{
    start();
    CUgraph graph = CAPTURE(1, 2);
    CUgraphExec exec = replay(instantiate(graph), 2);
    OK(cuGraphKernelNodeSetParams(nodes[1], parameters_for(3)));
    update(exec, graph);
    replay(exec, 3);
    OK(cuGraphNodeSetEnabled(exec, nodes[0], 0));
    replay(exec, 4);
}

static void updated_then_changed(void)
{
    start();
    CUgraphExec exec = replay(instantiate(CAPTURE(1, 100)), 2);
    CUgraphNode first = nodes[0];
    update(exec, CAPTURE(2, 101));
    OK(cuGraphExecKernelNodeSetParams(exec, first, parameters_for(102)));
    replay(exec, 3);
}

/* Its two branches run side by side, so only their numbers tell their nodes apart. */
static CUgraph branches(int left, int right, bool reversed)
{
    CUgraph graph;
    OK(cuGraphCreate(&graph, 0));
    OK(cuGraphAddKernelNode(&nodes[0], graph, NULL, 0, parameters_for(100)));
    OK(cuGraphAddKernelNode(&nodes[1], graph, nodes, 1, parameters_for(left)));
    OK(cuGraphAddKernelNode(&nodes[2], graph, nodes, 1, parameters_for(right)));
    OK(cuGraphAddEmptyNode(&nodes[3], graph, (CUgraphNode[]){nodes[1 + reversed], nodes[2 - reversed]}, 2));
    return graph;
}

static void updated_branches(void)
{
    start();
    CUgraphExec exec = replay(instantiate(branches(1, 2, false)), 2);
    update(exec, branches(3, 4, false));
    replay(exec, 3);
}

static CUgraphNode append_child(CUgraph parent, CUgraphNode after, CUgraph child, bool moved)
{
    CUgraphNode node;
    CUgraphNodeParams any = {.type = CU_GRAPH_NODE_TYPE_GRAPH};
    any.graph.graph = child;
    any.graph.ownership = moved ? CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE : CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE;
    OK(cuGraphAddNode(&node, parent, &after, NULL, after != NULL, &any));
    return node;
}

/* As XLA does with cuBLAS's calls. */
static void children_in_a_row(void)
{
    CUgraph outer;
    start();
    OK(cuGraphCreate(&outer, 0));
    CUgraphNode first = append_child(outer, NULL, CAPTURE(5, 1), false);
    CUgraphNode second = append_child(outer, first, branches(200, 300, true), false);
    append_child(outer, second, CAPTURE(3, 2), false);
    CUgraphExec exec = replay(instantiate(outer), 20);
    OK(cuGraphExecChildGraphNodeSetParams(exec, first, CAPTURE(7, 6)));
    replay(exec, 30);
}

static void moved_child(void)
{
    start();
    CUgraph outer = CAPTURE(1);
    CUgraphNode first = nodes[0];
    CUgraph middle = CAPTURE(2, 3);
    CUgraphNode changed = nodes[1], inner = append_child(middle, changed, CAPTURE(4), false);
    append_child(outer, first, middle, true);
    CUgraphExec exec = replay(instantiate(outer), 2);
    OK(cuGraphExecKernelNodeSetParams(exec, changed, parameters_for(5)));
    replay(exec, 3);
    OK(cuGraphExecChildGraphNodeSetParams(exec, inner, CAPTURE(6)));
    replay(exec, 4);
}

static void disabled_node(void)
{
    start();
    CUgraphExec exec = replay(instantiate(CAPTURE(1, 2, 3)), 2);
    OK(cuGraphNodeSetEnabled(exec, nodes[1], 0));
    replay(exec, 3);
    OK(cuGraphNodeSetEnabled(exec, nodes[1], 1));
    replay(exec, 4);
}

static void changed_copy(void)
{
    void *host;
    start();
    OK(cuMemAllocHost(&host, 4096));
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_work(stream, 1);
    OK(cuMemcpyHtoDAsync(data, host, 100, stream));
    OK(cuMemsetD8Async(data, 0, 10, stream));
    CUgraphExec exec = replay(instantiate(end_capture()), 2);
    CUDA_MEMCPY3D copy;
    OK(cuGraphMemcpyNodeGetParams(nodes[1], &copy));
    copy.WidthInBytes = copy.srcPitch = copy.dstPitch = 300;
    OK(cuGraphExecMemcpyNodeSetParams(exec, nodes[1], &copy, context));
    OK(cuGraphExecMemsetNodeSetParams(exec, nodes[2], &(CUDA_MEMSET_NODE_PARAMS){data, 0, 0, 1, 70, 1}, context));
    replay(exec, 3);
}

static void loop_over(int n)
{
    CUgraphNode node;
    CUgraphNodeParams loop = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CUgraph graph = CAPTURE(1);
    loop.conditional = (CUDA_CONDITIONAL_NODE_PARAMS){.type = CU_GRAPH_COND_TYPE_WHILE, .size = 1, .ctx = context};
    OK(cuGraphConditionalHandleCreate(&loop.conditional.handle, graph, context, 3, CU_GRAPH_COND_ASSIGN_DEFAULT));
    OK(cuGraphAddNode(&node, graph, nodes, NULL, 1, &loop));
    OK(cuGraphAddKernelNode(&node, loop.conditional.phGraph_out[0], NULL, 0, parameters_for(n)));
    replay(instantiate(graph), 2);
}

static void conditional(void)
{
    start();
    loop_over(2);
}

static void bodies_alike(void)
{
    start();
    loop_over(2);
    loop_over(3);
    loop_over(100);
}

static void into_a_graph(void)
{
    start();
    CUgraph graph = CAPTURE(1);
    OK(cuStreamBeginCaptureToGraph(stream, graph, nodes, NULL, 1, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_work(stream, 2);
    replay(instantiate(end_capture()), 3);
}

static void per_thread_stream(void)
{
    start();
    stream = CU_STREAM_PER_THREAD;
    replay(instantiate(CAPTURE(1, 2)), 3);
    launch_work(stream, 9);
}

/* The waits give khook's own thread time to read the times of the earlier launches while the capture is open. */
static void slow_capture(void)
{
    start();
    for (int i = 0; i < 50; i++)
        launch_work(stream, 9000);
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int n = 1; n <= 2; n++) {
        launch_work(stream, n);
        usleep(300000);
    }
    replay(instantiate(end_capture()), 100);
}

static void broken_capture(void)
{
    CUgraph graph;
    start();
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_work(stream, 8);
    HOLDS(cuStreamSynchronize(stream));
    HOLDS(launch(stream, 1));
    HOLDS(cuStreamEndCapture(stream, &graph));
    launch_work(stream, 9);
    replay(instantiate(CAPTURE(1, 2)), 3);
}

int main(int argc, char **argv)
{
#define SCENARIO(name) \
    {                  \
#name, name    \
    }
    // clang-format off
    static const struct scenario scenarios[] = {
        SCENARIO(several), SCENARIO(instantiated_twice), SCENARIO(reused_handles), SCENARIO(across_streams),
        SCENARIO(node_by_node), SCENARIO(destroyed_node), SCENARIO(cloned), SCENARIO(children),
        SCENARIO(copies_in_a_child), SCENARIO(replaced_child), SCENARIO(changed_node), SCENARIO(updated),
        SCENARIO(updated_from_its_source), SCENARIO(updated_then_changed), SCENARIO(disabled_node),
        SCENARIO(slow_capture), SCENARIO(broken_capture), SCENARIO(changed_copy), SCENARIO(conditional),
        SCENARIO(into_a_graph), SCENARIO(per_thread_stream), SCENARIO(updated_branches), SCENARIO(children_in_a_row),
        SCENARIO(moved_child), SCENARIO(bodies_alike), {NULL, NULL}};
    // clang-format on
    return run_scenario(scenarios, argc, argv);
}
