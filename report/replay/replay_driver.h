/* The driver, opened at run time so that no other command needs one. One thread. */
#ifndef KHOOK_REPORT_REPLAY_REPLAY_DRIVER_H
#define KHOOK_REPORT_REPLAY_REPLAY_DRIVER_H

/* Makes cuda.h declare every ABI of a call under its own name. */
#define __CUDA_API_VERSION_INTERNAL // NOLINT(bugprone-reserved-identifier)
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL

#include "report/base/error.h"

#define REPLAY_CALLS(X)              \
    X(cuInit)                        \
    X(cuGetErrorName)                \
    X(cuDeviceGet)                   \
    X(cuDeviceGetName)               \
    X(cuDeviceGetAttribute)          \
    X(cuDevicePrimaryCtxRetain)      \
    X(cuDevicePrimaryCtxRelease_v2)  \
    X(cuCtxSetCurrent)               \
    X(cuCtxSynchronize)              \
    X(cuModuleLoadDataEx)            \
    X(cuModuleGetFunction)           \
    X(cuModuleGetGlobal_v2)          \
    X(cuFuncGetAttribute)            \
    X(cuFuncSetAttribute)            \
    X(cuFuncGetParamInfo)            \
    X(cuLaunchKernelEx)              \
    X(cuMemGetAllocationGranularity) \
    X(cuMemAddressReserve)           \
    X(cuMemAddressFree)              \
    X(cuMemCreate)                   \
    X(cuMemRelease)                  \
    X(cuMemMap)                      \
    X(cuMemUnmap)                    \
    X(cuMemSetAccess)                \
    X(cuMemAlloc_v2)                 \
    X(cuMemcpyHtoD_v2)               \
    X(cuMemcpyDtoH_v2)               \
    X(cuMemcpyDtoDAsync_v2)          \
    X(cuMemsetD8Async)               \
    X(cuEventCreate)                 \
    X(cuEventRecord)                 \
    X(cuEventElapsedTime)

extern struct replay_driver {
#define X(name) __typeof__(name) *name;
    REPLAY_CALLS(X)
#undef X
} replay_driver;

/* Loads and initialises it. */
bool replay_driver_open(struct error *error);

const char *replay_driver_error(CUresult result);
bool replay_driver_check(CUresult result, const char *call, struct error *error);

#define CUDA_TRY(name, ...)                            \
    ({                                                 \
        CUresult outcome = CUDA_ERROR_NOT_SUPPORTED;   \
        if (replay_driver.name)                        \
            outcome = replay_driver.name(__VA_ARGS__); \
        outcome;                                       \
    })

/* True if the call succeeded; otherwise `error` names the call and its result. */
#define CUDA_DO(error, name, ...) replay_driver_check(CUDA_TRY(name, __VA_ARGS__), #name, error)

#endif
