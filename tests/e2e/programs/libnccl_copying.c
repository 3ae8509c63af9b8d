/* Stands for NCCL under NCCL_CTA_POLICY_ZERO, which does a collective by copies and launches no kernel. */
#include <dlfcn.h>
#include <nccl.h>

#include "tests/e2e/programs/scenario.h"

ncclResult_t ncclAllGather(const void *sendbuff, void *recvbuff, size_t sendcount, ncclDataType_t datatype,
                           ncclComm_t comm, cudaStream_t stream)
{
    (void)datatype, (void)comm;
    for (int part = 0; part < 2; part++) {
        simgpu_next_duration(5000);
        OK(cuMemcpyAsync((CUdeviceptr)recvbuff, (CUdeviceptr)sendbuff, sendcount * sizeof(float), stream));
    }
    return ncclSuccess;
}

/* khook asks only the library that has the collective about its communicator. */
#define PASS_ON(name, ...) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))(__VA_ARGS__)

ncclResult_t ncclCommCount(ncclComm_t comm, int *count)
{
    return PASS_ON(ncclCommCount, comm, count);
}

ncclResult_t ncclCommUserRank(ncclComm_t comm, int *rank)
{
    return PASS_ON(ncclCommUserRank, comm, rank);
}
