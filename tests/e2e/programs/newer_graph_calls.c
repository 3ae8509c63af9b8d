/* Uses the graph calls of CUDA 13.3 and 13.4, which it finds as cuda-bindings does. It needs libnewer_driver.so. */
#include "tests/e2e/programs/scenario.h"

static void *look_up(const char *name)
{
    void *found = NULL;
    OK(cuGetProcAddress(name, &found, 13041, 0, NULL));
    return found;
}

int main(void)
{
    scenario_start_gpu();
    CUresult (*recapture)(CUstream, CUstreamCaptureMode, CUgraph, void *, void *) =
        look_up("cuStreamBeginRecaptureToGraph");
    CUresult (*add)(CUgraphNode *, CUgraph, const CUgraphNode *, const CUgraphEdgeData *, size_t, CUgraphNodeParams *) =
        look_up("cuGraphAddNode");
    CUresult (*set)(CUgraphNode, CUgraphNodeParams *) = look_up("cuGraphNodeSetParams");

    CUstream stream = NULL;
    CUgraph graph = NULL;
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(recapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, NULL, NULL, NULL));
    scenario_launch_on(stream, "captured", 1000);
    OK(cuStreamEndCapture(stream, &graph));

    CUgraphNode node = NULL;
    CUgraphNodeParams values = {.type = CU_GRAPH_NODE_TYPE_MEMSET,
                                .memset = {(CUdeviceptr)scenario_allocate(64), .elementSize = 1, .width = 16,
                                           .height = 1, .ctx = scenario_context}};
    OK(add(&node, graph, NULL, NULL, 0, &values));
    values.memset.width = 64;
    OK(set(node, &values));

    CUgraphExec executable = NULL;
    OK(cuGraphInstantiate(&executable, graph, 0));
    OK(cuGraphLaunch(executable, stream));
    return cuCtxSynchronize();
}
