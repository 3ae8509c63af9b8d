/* Calls NCCL. */
#include <dlfcn.h>
#include <nccl.h>
#include <nvtx3/nvToolsExt.h>

#include "tests/e2e/programs/scenario.h"

static ncclComm_t comm;
static void *data;

static void start(void)
{
    ncclUniqueId id;
    scenario_start_gpu();
    data = scenario_allocate(1 << 20);
    OK(ncclGetUniqueId(&id));
    OK(ncclCommInitRank(&comm, 8, id, 3));
}

static void collectives(void)
{
    start();
    nvtxRangePushA("exchange");
    OK(ncclAllReduce(data, data, 4096, ncclBfloat16, ncclSum, comm, NULL));
    OK(ncclReduceScatter(data, data, 512, ncclFloat32, ncclAvg, comm, NULL));
    OK(ncclReduce(data, data, 7, ncclFloat64, ncclMax, 5, comm, NULL));
    OK(ncclBcast(data, 100, ncclUint8, 2, comm, NULL));
    OK(ncclSend(data, 9, ncclInt64, 4, comm, NULL));
    __typeof__(ncclAllGather) *gather = (__typeof__(gather))dlsym(dlopen("libnccl.so.2", RTLD_NOW), "ncclAllGather");
    OK(gather(data, data, 64, ncclFloat16, comm, NULL));
    nvtxRangePop();
    OK(ncclAllReduce(data, data, 1, ncclInt8, ncclSum, NULL, NULL) != ncclInvalidArgument);
}

static void groups(void)
{
    start();
    OK(ncclGroupStart());
    OK(ncclGroupStart());
    OK(ncclBcast(data, 100, ncclUint8, 2, comm, NULL));
    OK(ncclGroupEnd());
    scenario_launch("inside_the_group", 1000);
    OK(ncclGroupEnd());

    OK(ncclGroupStart());
    OK(ncclGroupEnd());
    OK(ncclGroupEnd() != ncclInvalidUsage);

    OK(ncclGroupStart());
    for (int peer = 0; peer < 10; peer++) {
        OK(ncclSend(data, 16, ncclFloat32, peer, comm, NULL));
        OK(ncclRecv(data, 32, ncclFloat16, peer, comm, NULL));
    }
    OK(ncclGroupEnd());
}

static void one_thread_two_devices(void)
{
    ncclComm_t comms[2];
    start();
    OK(ncclCommInitAll(comms, 2, NULL));
    OK(ncclGroupStart());
    for (int i = 0; i < 2; i++)
        OK(ncclAllReduce(data, data, 256, ncclFloat32, ncclSum, comms[i], NULL));
    OK(ncclGroupEnd());
}

ncclResult_t ncclAllReduceConfig(const void *from, void *to, size_t count, ncclDataType_t type, ncclRedOp_t op,
                                 ncclComm_t comm, cudaStream_t stream, const void *config);
ncclResult_t ncclPutSignal(const void *from, size_t count, ncclDataType_t type, int peer, ncclWindow_t window,
                           size_t offset, int signal, int context, unsigned flags, ncclComm_t comm,
                           cudaStream_t stream);

/* Each group has another number of calls, and each call has 4,000 bytes. */
static void rates(void)
{
    start();
    OK(ncclGroupStart());
    for (int peer = 0; peer < 8; peer++) {
        OK(ncclSend(data, 1000, ncclFloat32, peer, comm, NULL));
        OK(ncclRecv(data, 1000, ncclFloat32, peer, comm, NULL));
    }
    OK(ncclGroupEnd());

    OK(ncclGroupStart());
    for (int root = 0; root < 8; root++)
        OK(ncclBroadcast(data, data, 1000, ncclFloat32, root, comm, NULL));
    OK(ncclGroupEnd());

    OK(ncclGroupStart());
    for (int i = 0; i < 2; i++)
        OK(ncclAllGather(data, data, 1000, ncclFloat32, comm, NULL));
    OK(ncclGroupEnd());

    OK(ncclGroupStart());
    OK(ncclAllReduce(data, data, 1000, ncclFloat32, ncclSum, comm, NULL));
    OK(ncclAllReduceConfig(data, data, 1000, ncclFloat32, ncclSum, comm, NULL, NULL));
    OK(ncclPutSignal(data, 1000, ncclFloat32, 1, NULL, 0, 0, 0, 0, comm, NULL));
    OK(ncclGroupEnd());

    ncclComm_t other = NULL;
    OK(ncclCommInitRank(&other, 8, (ncclUniqueId){{0}}, 4));
    OK(ncclGroupStart());
    for (int i = 0; i < 2; i++) {
        OK(ncclSend(data, 1000, ncclFloat32, 4, comm, NULL));
        OK(ncclRecv(data, 1000, ncclFloat32, 3, other, NULL));
    }
    OK(ncclGroupEnd());

    OK(ncclAllReduceConfig(data, data, 1000, ncclFloat32, ncclSum, comm, NULL, NULL));
    OK(ncclPutSignal(data, 1000, ncclFloat32, 1, NULL, 0, 0, 0, 0, comm, NULL));
}

static void gathers_of_eight_and_one(void)
{
    ncclComm_t alone = NULL;
    start();
    OK(ncclCommInitRank(&alone, 1, (ncclUniqueId){{0}}, 0));
    OK(ncclAllGather(data, (char *)data + (1 << 19), 100000, ncclFloat32, comm, NULL));
    OK(ncclAllGather(data, (char *)data + (1 << 19), 100000, ncclFloat32, alone, NULL));
}

int main(int count, char **words)
{
    return scenario_run(count, words,
                        (struct scenario[]){SCENARIO(collectives),
                                            SCENARIO(groups),
                                            SCENARIO(rates),
                                            SCENARIO(gathers_of_eight_and_one),
                                            SCENARIO(one_thread_two_devices),
                                            {0}});
}
