/* Graphs that change, and a kernel with tensor maps. All tagged kernels look alike to CUPTI, and each waits for as many
 * microseconds as its tag says. A tag also runs a tenth as often as it says. */
#include <cstdio>
#include <cuda.h>
#include <initializer_list>

#define CHECK(call)                                                    \
    do {                                                               \
        if (int failure = (int)(call)) {                               \
            fprintf(stderr, "line %d: error %d\n", __LINE__, failure); \
            throw failure;                                             \
        }                                                              \
    } while (0)

static void *entry(const char *name)
{
    void *function = nullptr;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, CUDA_VERSION, cudaEnableDefault, nullptr));
    return function;
}

#define DRIVER(name) ((decltype(&name))entry(#name))

__global__ void tagged(int tag)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < 1000ULL * tag);
}

struct Block {
    int count;
    char table[700];
    CUtensorMap map;
};

__global__ void mapped(const __grid_constant__ CUtensorMap alone, const __grid_constant__ Block block)
{
}

static cudaStream_t stream;

static cudaGraph_t capture(std::initializer_list<int> tags)
{
    cudaGraph_t graph;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int tag : tags)
        tagged<<<1, 1, 0, stream>>>(tag);
    CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiate(cudaGraph_t graph)
{
    cudaGraphExec_t exec;
    CHECK(cudaGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void replay(cudaGraphExec_t exec, int count)
{
    while (count--)
        CHECK(cudaGraphLaunch(exec, stream));
    CHECK(cudaStreamSynchronize(stream));
}

static void update_from_a_new_capture()
{
    cudaGraphExecUpdateResultInfo outcome;
    cudaGraphExec_t exec = instantiate(capture({19, 10}));
    replay(exec, 1);
    CHECK(cudaGraphExecUpdate(exec, capture({20, 29}), &outcome));
    replay(exec, 2);
}

static void children_in_a_row()
{
    cudaGraph_t outer;
    cudaGraphNode_t first, second;
    CHECK(cudaGraphCreate(&outer, 0));
    CHECK(cudaGraphAddChildGraphNode(&first, outer, nullptr, 0, capture({39})));
    CHECK(cudaGraphAddChildGraphNode(&second, outer, &first, 1, capture({30, 35})));
    replay(instantiate(outer), 3);
}

static void set_in_a_moved_child()
{
    cudaGraph_t outer;
    cudaGraphNode_t nodes[2], node;
    size_t count = 2;
    CUgraphNodeParams child = {CU_GRAPH_NODE_TYPE_GRAPH};
    child.graph = {capture({49, 1}), CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE};
    CHECK(cudaGraphGetNodes(child.graph.graph, nodes, &count) || cudaGraphCreate(&outer, 0));
    CHECK(DRIVER(cuGraphAddNode)(&node, outer, nullptr, nullptr, 0, &child));
    cudaGraphExec_t exec = instantiate(outer);
    int tag = 40;
    void *arguments[] = {&tag};
    cudaKernelNodeParams kernel = {(void *)tagged, 1, 1, 0, arguments};
    CHECK(cudaGraphExecKernelNodeSetParams(exec, nodes[1], &kernel));
    replay(exec, 4);
}

static void conditional_body()
{
    cudaGraph_t graph, body;
    cudaGraphNode_t node;
    CUgraphNodeParams branch = {CU_GRAPH_NODE_TYPE_CONDITIONAL};
    CUDA_CONDITIONAL_NODE_PARAMS &condition = branch.conditional;
    condition.type = CU_GRAPH_COND_TYPE_IF;
    condition.size = 1;
    CHECK(cudaGraphCreate(&graph, 0) || DRIVER(cuCtxGetCurrent)(&condition.ctx));
    CHECK(DRIVER(cuGraphConditionalHandleCreate)(&condition.handle, graph, condition.ctx, 1,
                                                 CU_GRAPH_COND_ASSIGN_DEFAULT));
    CHECK(DRIVER(cuGraphAddNode)(&node, graph, nullptr, nullptr, 0, &branch));
    CHECK(DRIVER(cuStreamBeginCaptureToGraph)(stream, condition.phGraph_out[0], nullptr, nullptr, 0,
                                              CU_STREAM_CAPTURE_MODE_GLOBAL));
    tagged<<<1, 1, 0, stream>>>(50);
    CHECK(cudaStreamEndCapture(stream, &body));
    replay(instantiate(graph), 5);
}

static CUtensorMap map_of(void *data, cuuint64_t rows)
{
    CUtensorMap map;
    cuuint64_t sizes[] = {64, rows}, strides[] = {128};
    cuuint32_t box[] = {64, 8}, steps[] = {1, 1};
    CHECK(DRIVER(cuTensorMapEncodeTiled)(&map, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, data, sizes, strides, box, steps,
                                         CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    return map;
}

static void tensor_maps()
{
    char *data;
    CHECK(cudaMalloc(&data, 8 << 20));
    for (int i = 0; i < 6; i++) {
        Block block = {7, {}, map_of(data, 4096)};
        CHECK(DRIVER(cuTensorMapReplaceAddress)(&block.map, data + 1024 * i));
        mapped<<<1, 1, 0, stream>>>(map_of(data + 1024 * i, 100), block);
    }
}

/* A case that the driver refuses does not stop the others. */
static int fails(void (*run)())
{
    try {
        run();
    } catch (int) {
        cudaGetLastError();
        return 1;
    }
    return 0;
}

int main()
{
    int major, refused = 0;
    CHECK(cudaStreamCreate(&stream) || cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
    if (major >= 9)
        refused += fails(tensor_maps);
    for (auto run : {update_from_a_new_capture, children_in_a_row, set_in_a_moved_child, conditional_body})
        refused += fails(run);
    printf("{\"has_tensor_maps\": %d, \"refused\": %d}\n", major >= 9, refused);
    return cudaDeviceSynchronize();
}
