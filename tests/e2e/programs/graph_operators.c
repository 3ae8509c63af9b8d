/* Operators of two kernels in graphs that change. The first kernel of each looks like all the other first ones, and the
 * second has a grid of its own. They take 1 and 2 microseconds. */
#include <nvtx3/nvToolsExt.h>

#include "tests/e2e/programs/likenesses.h"
#include "tests/e2e/programs/scenario.h"

static CUstream stream;
static unsigned rows;
static CUgraphExec changed; /* if set, a launch sets the next of `nodes` in it instead */
static CUgraphNode nodes[2];

static void launch(const char *name)
{
    bool is_second = strcmp(name, "quantize_q8_1") != 0;
    CUDA_KERNEL_NODE_PARAMS kernel = {NULL, is_second ? rows : 1, 1, 1, 32, 1, 1, .kernelParams = NULL};
    simgpu_set_parameters(name, 0, NULL);
    OK(cuModuleGetFunction(&kernel.func, scenario_module, name));
    simgpu_next_duration(is_second ? 2000 : 1000);
    if (changed)
        OK(cuGraphExecKernelNodeSetParams(changed, nodes[is_second], &kernel));
    else
        OK(cuLaunchKernel(kernel.func, kernel.gridDimX, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
}

static void multiply(unsigned count)
{
    struct node weights = ggml_like_node(F16, "w", 64, count, 1), data = ggml_like_node(F32, NULL, 64, 1, 1);
    struct node result = ggml_like_node(F32, NULL, count, 1, 1);
    result.src[0] = &weights;
    result.src[1] = &data;
    rows = count;
    OK(ggml_like_compute(PRODUCT, &result, launch));
}

static CUgraph capture(unsigned first, unsigned second)
{
    CUgraph graph;
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    multiply(first);
    if (second)
        multiply(second);
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec run_once(CUgraph graph)
{
    CUgraphExec exec;
    OK(cuGraphInstantiate(&exec, graph, 0) || cuGraphLaunch(exec, stream));
    return exec;
}

/* As llama.cpp does while its cache grows. */
static void update_at_each_step(void)
{
    CUgraphExec exec = run_once(capture(32, 64));
    for (int step = 1; step < 20; step++) {
        CUgraphExecUpdateResultInfo outcome;
        CUgraph graph = capture(32, 64);
        OK(cuGraphExecUpdate(exec, graph, &outcome) || cuGraphDestroy(graph) || cuGraphLaunch(exec, stream));
    }
}

static void run_children_side_by_side(void)
{
    CUgraph outer;
    CUgraphNode node;
    OK(cuGraphCreate(&outer, 0));
    for (unsigned count = 96; count <= 128; count += 32)
        OK(cuGraphAddChildGraphNode(&node, outer, NULL, 0, capture(count, 0)));
    run_once(outer);
}

static void set_nodes(void)
{
    size_t count = 2;
    CUgraph graph = capture(160, 0);
    OK(cuGraphGetNodes(graph, nodes, &count));
    changed = run_once(graph);
    launch("quantize_q8_1");
    OK(cuGraphLaunch(changed, stream));
    nvtxRangePushA("setting");
    multiply(192);
    nvtxRangePop();
    for (int i = 0; i < 5; i++)
        OK(cuGraphLaunch(changed, stream));
}

int main(void)
{
    scenario_start_gpu();
    OK(!ggml_backend_cuda_init(0) || cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    update_at_each_step();
    run_children_side_by_side();
    set_nodes();
    return cuCtxSynchronize();
}
