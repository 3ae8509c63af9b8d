/* Every family of hooked calls, through the exported symbols. Each scenario is checked against the ledger. */
#include <dlfcn.h>
#include <errno.h>
#include <stdbool.h>

#include "tests/e2e/programs/sim_scenarios.h"

#define BYTES 4096

static char pageable[BYTES];

static CUfunction find(const char *name, const char *parameters)
{
    char image[512];
    CUmodule own;
    CUfunction function;
    snprintf(image, sizeof image, ".visible .entry %s(%s) .maxnreg 24 { .shared .align 4 .b8 tile[256]; ret; }", name,
             parameters);
    OK(cuModuleLoadData(&own, image));
    OK(cuModuleGetFunction(&function, own, name));
    return function;
}

static void launches(void)
{
    CUlibrary library;
    CUkernel kernel;
    CUfunction function;
    CUlaunchAttribute cluster = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}};
    CUlaunchConfig config = {8, 2, 1, 64, 2, 1, 512, NULL, &cluster, 1};
    open_device();
    OK(cuLaunchKernel(find("classic", ""), 3, 4, 5, 8, 4, 2, 128, NULL, NULL, NULL));
    OK(cuLaunchKernelEx(&config, find("clustered", ""), NULL, NULL));
    OK(cuLaunchCooperativeKernel(find("cooperative", ""), 2, 1, 1, 32, 1, 1, 0, stream, NULL));
    OK(cuLibraryLoadData(&library, ".visible .entry of_library() { ret; }", NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "of_library"));
    OK(cuKernelGetFunction(&function, kernel));
    OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    OK(cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, CU_STREAM_PER_THREAD, NULL, NULL));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(plain, 1, 1, 1, 4096, 1, 1, 0, NULL, NULL, NULL));
    HOLDS(cuLaunchKernel(NULL, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    HOLDS(cuLaunchKernelEx(NULL, plain, NULL, NULL));
    OK(cuCtxSynchronize());
}

static void linear_copies(void *host)
{
    OK(cuMemcpyHtoD(data, host, 1));
    OK(cuMemcpyDtoH(host, data, 2));
    OK(cuMemcpyDtoD(data + 2048, data, 3));
    OK(cuMemcpy(data, (CUdeviceptr)host, 4));
    OK(cuMemcpy((CUdeviceptr)host, data, 5));
    OK(cuMemcpy((CUdeviceptr)host, (CUdeviceptr)host + 2048, 6));
    OK(cuMemcpyHtoDAsync(data, host, 7, NULL));
    OK(cuMemcpyDtoHAsync(host, data, 8, stream));
    OK(cuMemcpyDtoDAsync(data + 2048, data, 9, stream));
    OK(cuMemcpyAsync(data + 2048, data, 10, NULL));
    OK(cuMemcpyHtoD(data, host, 0));
}

static void shaped_copies(void)
{
    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = pageable,
                           .srcPitch = 64,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = data,
                           .dstPitch = 64,
                           .WidthInBytes = 20,
                           .Height = 3};
    CUDA_MEMCPY3D box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                         .srcDevice = data,
                         .srcPitch = 64,
                         .srcHeight = 4,
                         .dstMemoryType = CU_MEMORYTYPE_HOST,
                         .dstHost = pageable,
                         .dstPitch = 64,
                         .dstHeight = 4,
                         .WidthInBytes = 20,
                         .Height = 3,
                         .Depth = 2};
    CUDA_ARRAY_DESCRIPTOR line = {.Width = 256, .Format = CU_AD_FORMAT_FLOAT, .NumChannels = 1};
    CUarray first, second;
    OK(cuMemcpy2D(&plane));
    OK(cuMemcpy2DUnaligned(&plane));
    OK(cuMemcpy2DAsync(&plane, NULL));
    OK(cuMemcpy3D(&box));
    OK(cuMemcpy3DAsync(&box, stream));
    HOLDS(cuMemcpy2D(NULL));
    OK(cuArrayCreate(&first, &line));
    OK(cuArrayCreate(&second, &line));
    OK(cuMemcpyHtoA(first, 0, pageable, 16));
    OK(cuMemcpyAtoH(pageable, first, 0, 32));
    OK(cuMemcpyDtoA(first, 0, data, 48));
    OK(cuMemcpyAtoD(data, first, 0, 64));
    OK(cuMemcpyAtoA(second, 0, first, 0, 80));
    OK(cuMemcpyHtoAAsync(first, 0, pageable, 96, stream));
    OK(cuMemcpyAtoHAsync(pageable, first, 0, 112, NULL));
}

static void peer_copies(void)
{
    CUcontext other;
    CUdeviceptr remote;
    OK(cuDevicePrimaryCtxRetain(&other, 1));
    OK(cuCtxSetCurrent(other));
    OK(cuMemAlloc(&remote, BYTES));
    OK(cuCtxSetCurrent(context));
    CUDA_MEMCPY3D_PEER box = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                              .srcDevice = data,
                              .srcContext = context,
                              .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                              .dstDevice = remote,
                              .dstContext = other,
                              .srcPitch = 64,
                              .srcHeight = 4,
                              .dstPitch = 64,
                              .dstHeight = 4,
                              .WidthInBytes = 10,
                              .Height = 2,
                              .Depth = 2};
    OK(cuMemcpyPeer(remote, other, data, context, 100));
    OK(cuMemcpyPeerAsync(data, context, remote, other, 200, stream));
    OK(cuMemcpy3DPeer(&box));
    OK(cuMemcpy3DPeerAsync(&box, NULL));
}

static void memsets(void)
{
    OK(cuMemsetD8(data, 1, 3));
    OK(cuMemsetD16(data, 1, 5));
    OK(cuMemsetD32(data, 1, 7));
    OK(cuMemsetD8Async(data, 1, 11, stream));
    OK(cuMemsetD16Async(data, 1, 13, NULL));
    OK(cuMemsetD32Async(data, 1, 17, stream));
    OK(cuMemsetD2D8(data, 128, 1, 19, 2));
    OK(cuMemsetD2D16(data, 128, 1, 23, 3));
    OK(cuMemsetD2D32(data, 128, 1, 29, 4));
    OK(cuMemsetD2D8Async(data, 128, 1, 31, 5, NULL));
    OK(cuMemsetD2D16Async(data, 128, 1, 2, 6, stream));
    OK(cuMemsetD2D32Async(data, 128, 1, 3, 7, stream));
}

static void copies(void)
{
    void *pinned;
    open_device();
    OK(cuMemAllocHost(&pinned, BYTES));
    linear_copies(pageable);
    linear_copies(pinned);
    shaped_copies();
    peer_copies();
    memsets();
    OK(cuCtxSynchronize());
}

static void batches(void)
{
    open_device();
    CUdeviceptr to[] = {data, data + 512, data + 1024, (CUdeviceptr)pageable + 2048};
    CUdeviceptr from[] = {(CUdeviceptr)pageable, (CUdeviceptr)pageable, data + 2048, data + 3072};
    size_t sizes[] = {100, 200, 400, 800}, first = 0;
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    OK(cuMemcpyBatchAsync(to, from, sizes, 4, &attributes, &first, 1, stream));
    OK(cuMemcpyBatchAsync(to, from, sizes, 1, &attributes, &first, 1, stream));
    OK(cuCtxSynchronize());
}

static void waits(void)
{
    CUevent before, after;
    CUdeviceptr more;
    float elapsed;
    open_device();
    OK(cuEventCreate(&before, 0));
    OK(cuEventCreate(&after, 0));
    OK(cuEventRecord(before, NULL));
    OK(cuStreamWaitEvent(stream, before, 0));
    simgpu_next_duration(500 * MILLISECOND);
    OK(launch(stream, 1));
    OK(cuEventRecordWithFlags(after, stream, 0));
    OK(cuMemcpyDtoHAsync(pageable, data, 8, stream));
    OK(cuEventSynchronize(after));
    OK(cuEventQuery(after));
    OK(cuEventElapsedTime(&elapsed, before, after));
    OK(cuStreamQuery(stream));
    OK(cuStreamSynchronize(NULL));
    OK(cuMemAllocAsync(&more, 64, stream));
    OK(cuMemFreeAsync(more, stream));
    OK(cuCtxSynchronize());
    OK(cuEventDestroy(before));
    OK(cuStreamDestroy(stream));
    OK(cuMemFree(data));
    OK(cuModuleUnload(module));
}

/* scale(float *, int, float) at two sizes, by list and by buffer; then a step that never repeats. */
static void arguments(void)
{
    open_device();
    CUfunction scale = find("_Z5scalePfif", ".param .u64 data, .param .u32 n, .param .f32 factor");
    CUfunction step = find("_Z4stepii", ".param .u32 position, .param .u32 width");
    struct {
        CUdeviceptr data;
        int n;
        float factor;
    } packed = {data + 256, 100, 0.5F};
    size_t size = sizeof packed;
    void *list[] = {&packed.data, &packed.n, &packed.factor};
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    CUlaunchConfig config = {1, 1, 1, 128, 1, 1, 0, stream, NULL, 0};
    OK(cuLaunchKernelEx(&config, scale, list, NULL));
    OK(cuLaunchKernelEx(&config, scale, NULL, extra));
    packed.n = 900;
    config.gridDimX = 8;
    OK(cuLaunchKernelEx(&config, scale, list, NULL));
    for (int position = 5, width = 64; position < 1005; position++)
        OK(cuLaunchKernel(step, 1, 1, 1, 32, 1, 1, 0, stream, (void *[]){&position, &width}, NULL));
    OK(cuCtxSynchronize());
}

/* Each new module, and then each new context, gets the handles of the last. */
static void reused_handles(void)
{
    OK(cuInit(0));
    for (int round = 0; round < 6; round++) {
        if (round % 2)
            OK(cuCtxCreate(&context, NULL, 0, 0));
        else
            OK(cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
        for (int i = 0; i < 3; i++) {
            char name[32];
            snprintf(name, sizeof name, "kernel_%d_%d", round, i);
            OK(cuModuleLoadData(&module, "any"));
            OK(cuModuleGetFunction(&plain, module, name));
            simgpu_next_duration(MILLISECOND);
            OK(launch(NULL, 1));
            if (i < 2)
                OK(cuModuleUnload(module));
        }
        if (round % 2)
            OK(cuCtxDestroy(context));
        else if (round % 4)
            OK(cuDevicePrimaryCtxReset(0));
        else
            OK(cuDevicePrimaryCtxRelease(0));
    }
}

static void unhooked(void)
{
    open_device();
    for (enum simgpu_route route = SIMGPU_WITH_CALLBACK; route <= SIMGPU_NO_ID; route++) {
        OK(launch(stream, 1));
        OK(simgpu_launch_unhooked(route, plain, 2, 32, stream, NULL));
    }
    OK(cuCtxSynchronize());
}

/* No hook or callback sees any work on the device. */
static void only_records(void)
{
    open_device();
    OK(simgpu_launch_unhooked(SIMGPU_NO_CALLBACK, plain, 2, 32, stream, NULL));
    OK(cuCtxSynchronize());
}

#define UNTOUCHED(call)                          \
    do {                                         \
        HOLDS(!dlopen("/no/such.so", RTLD_NOW)); \
        errno = EDOM;                            \
        OK(call);                                \
        EXPECT(EDOM, errno);                     \
        HOLDS(dlerror());                        \
    } while (0)

static void untouched(void)
{
    void *entry;
    CUgraph graph;
    CUgraphExec exec;
    CUcontext current;
    open_device();
    for (int i = 0; i < 3000; i++)
        UNTOUCHED(launch(stream, 1 + i % 3));
    UNTOUCHED(cuMemcpyDtoH(pageable, data, 8));
    UNTOUCHED(cuMemsetD8(data, 0, 8));
    UNTOUCHED(cuGetProcAddress("cuLaunchKernel", &entry, CUDA_VERSION, 0, NULL));
    UNTOUCHED(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    UNTOUCHED(launch(stream, 1));
    UNTOUCHED(cuStreamEndCapture(stream, &graph));
    UNTOUCHED(cuGraphInstantiate(&exec, graph, 0));
    UNTOUCHED(cuGraphLaunch(exec, stream));
    UNTOUCHED(cuStreamSynchronize(stream));
    UNTOUCHED(cuMemFree(data));
    OK(cuCtxGetCurrent(&current));
    HOLDS(current == context);
}

/* Eager work and graphs, long enough to fill several of CUPTI's buffers. */
static void mixed(void)
{
    CUgraphExec exec;
    open_device();
    OK(cuGraphInstantiate(&exec, capture_three_nodes(), 0));
    for (int i = 0; i < 1000; i++) {
        OK(launch(i % 2 ? stream : NULL, 3 + i % 4));
        OK(i % 5 ? cuGraphLaunch(exec, stream) : cuMemcpyHtoDAsync(data, pageable, 100, stream));
    }
    OK(cuCtxSynchronize());
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"launches", launches},
                                                {"copies", copies},
                                                {"batches", batches},
                                                {"waits", waits},
                                                {"arguments", arguments},
                                                {"reused_handles", reused_handles},
                                                {"unhooked", unhooked},
                                                {"only_records", only_records},
                                                {"untouched", untouched},
                                                {"mixed", mixed},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
