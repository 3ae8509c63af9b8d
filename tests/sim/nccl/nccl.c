/* The stand-in for libnccl.so.2. Ranks never meet and no data moves. Like the real library, it has unversioned symbols,
 * wraps its calls in ranges of an NVTX domain, and launches a group's work when the outermost group ends: one kernel
 * for each communicator. */
#include "tests/sim/runtime/named_kernel.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC visibility push(default)
#include <nccl.h>
#pragma GCC visibility pop
#include <nvtx3/nvToolsExt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PENDING = 64, LATENCY_NS = 8000, ELEMENTS_PER_NS = 100 };

struct ncclComm {
    int rank, size;
    CUdevice device;
};

static __thread unsigned depth, pending_count;
static __thread struct work {
    ncclComm_t comm;
    const char *kernel;
    size_t elements;
    cudaStream_t stream;
} pending[MAX_PENDING];

static nvtxDomainHandle_t domain;

__attribute__((constructor)) static void create_domain(void)
{
    domain = nvtxDomainCreateA("NCCL");
}

static ncclResult_t launch_pending(const char *call)
{
    nvtxDomainRangePushEx(domain, &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                                           .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                           .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                           .message.ascii = call});
    bool failed = false;
    CUdevice device = client_device();
    for (const struct work *work = pending; work < pending + pending_count; work++) {
        failed |= client_use_device(work->comm->device) ||
                  named_kernel_launch(work->kernel, LATENCY_NS + work->elements / ELEMENTS_PER_NS, work->stream) ||
                  client_use_device(device);
    }
    pending_count = 0;
    nvtxDomainRangePop(domain);
    return failed ? ncclUnhandledCudaError : ncclSuccess;
}

static ncclResult_t enqueue(const char *call, struct work work)
{
    if (!work.comm || pending_count == MAX_PENDING)
        return ncclInvalidArgument;
    unsigned at = 0;
    while (at < pending_count && pending[at].comm != work.comm)
        at++;
    if (at < pending_count)
        pending[at].elements += work.elements;
    else
        pending[pending_count++] = work;
    return depth ? ncclSuccess : launch_pending(call);
}

ncclResult_t ncclGroupStart(void)
{
    depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void)
{
    if (!depth)
        return ncclInvalidUsage;
    return --depth || !pending_count ? ncclSuccess : launch_pending(__func__);
}

#define OPERATION(name, kernel, ...)                                                           \
    ncclResult_t nccl##name(__VA_ARGS__, ncclComm_t comm, cudaStream_t stream)                 \
    {                                                                                          \
        return enqueue(__func__, (struct work){comm, "ncclDevKernel_" kernel, count, stream}); \
    }

#define BUFFERS const void *from, void *to, size_t count, ncclDataType_t type
OPERATION(AllReduce, "AllReduce_Sum_RING_LL", BUFFERS, ncclRedOp_t op)
OPERATION(ReduceScatter, "ReduceScatter_Sum_RING_LL", BUFFERS, ncclRedOp_t op)
OPERATION(Reduce, "Reduce_Sum_RING_LL", BUFFERS, ncclRedOp_t op, int root)
OPERATION(AllGather, "AllGather_RING_LL", BUFFERS)
OPERATION(AlltoAll, "SendRecv", BUFFERS)
OPERATION(Broadcast, "Broadcast_RING_LL", BUFFERS, int root)
OPERATION(Send, "SendRecv", const void *from, size_t count, ncclDataType_t type, int peer)
OPERATION(Recv, "SendRecv", void *to, size_t count, ncclDataType_t type, int peer)

/* Two of the calls of NCCL 2.32. */
#pragma GCC visibility push(default)
ncclResult_t ncclAllReduceConfig(BUFFERS, ncclRedOp_t op, ncclComm_t comm, cudaStream_t stream, const void *config)
{
    return enqueue(__func__, (struct work){comm, "ncclDevKernel_AllReduce_Sum_RING_LL", count, stream});
}

OPERATION(PutSignal, "SendRecv", const void *from, size_t count, ncclDataType_t type, int peer, ncclWindow_t window,
          size_t offset, int signal, int context, unsigned flags)
#pragma GCC visibility pop

/* Through the dynamic linker, so a hook on both sees the work twice. */
ncclResult_t ncclBcast(void *buffer, size_t count, ncclDataType_t type, int root, ncclComm_t comm, cudaStream_t stream)
{
    return ncclBroadcast(buffer, buffer, count, type, root, comm, stream);
}

ncclResult_t ncclGetVersion(int *version)
{
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    static _Atomic uint64_t count;
    uint64_t words[] = {(uint64_t)getpid(), ++count};
    memset(id, 0, sizeof *id);
    memcpy(id, words, sizeof words);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int size, ncclUniqueId id, int rank)
{
    if (client_ensure_context() || !(*comm = malloc(sizeof **comm)))
        return ncclSystemError;
    **comm = (struct ncclComm){rank, size, client_device()};
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int size, ncclUniqueId id, int rank, ncclConfig_t *config)
{
    return ncclCommInitRank(comm, size, id, rank);
}

ncclResult_t ncclCommInitAll(ncclComm_t *comms, int size, const int *devices)
{
    for (int rank = 0; rank < size; rank++) {
        if (ncclCommInitRank(&comms[rank], size, (ncclUniqueId){{0}}, rank))
            return ncclSystemError;
        comms[rank]->device = devices ? devices[rank] : rank;
    }
    return ncclSuccess;
}

ncclResult_t ncclCommCount(ncclComm_t comm, int *size)
{
    *size = comm->size;
    return ncclSuccess;
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
    *rank = comm->rank;
    return ncclSuccess;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error)
{
    return *error = ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm)
{
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    free(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    return ncclCommDestroy(comm);
}
