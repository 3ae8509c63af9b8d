/* The graph calls of CUDA 13.3 and 13.4, on top of the simulated driver of 13.0. It calls that through its table of
 * entry points, past every hook. */
#include <cuda.h>
#include <dlfcn.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wmissing-prototypes"

static __typeof__(cuGetProcAddress) *drivers_table(void)
{
    return dlsym(RTLD_NEXT, "cuGetProcAddress_v2");
}

#define DRIVERS(name)                                          \
    ({                                                         \
        void *found = NULL;                                    \
        drivers_table()(#name, &found, CUDA_VERSION, 0, NULL); \
        (__typeof__(name) *)found;                             \
    })

/* It captures into a new graph, which is as good for what a launch under capture counts as. */
CUresult cuStreamBeginRecaptureToGraph(CUstream stream, CUstreamCaptureMode mode, CUgraph graph, void *callback,
                                       void *data)
{
    (void)graph, (void)callback, (void)data;
    return DRIVERS(cuStreamBeginCapture)(stream, mode);
}

CUresult cuGraphAddNode_v3(CUgraphNode *node, CUgraph graph, const CUgraphNode *after, const CUgraphEdgeData *edges,
                           size_t count, CUgraphNodeParams *values)
{
    return DRIVERS(cuGraphAddNode)(node, graph, after, edges, count, values);
}

CUresult cuGraphNodeSetParams_v2(CUgraphNode node, CUgraphNodeParams *values)
{
    return DRIVERS(cuGraphNodeSetParams)(node, values);
}

CUresult cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *symbolStatus)
{
    if (cudaVersion >= 13030 && strcmp(symbol, "cuStreamBeginRecaptureToGraph") == 0)
        *pfn = (void *)cuStreamBeginRecaptureToGraph;
    else if (cudaVersion >= 13040 && strcmp(symbol, "cuGraphAddNode") == 0)
        *pfn = (void *)cuGraphAddNode_v3;
    else if (cudaVersion >= 13040 && strcmp(symbol, "cuGraphNodeSetParams") == 0)
        *pfn = (void *)cuGraphNodeSetParams_v2;
    else
        return drivers_table()(symbol, pfn, cudaVersion, flags, symbolStatus);
    return CUDA_SUCCESS;
}
