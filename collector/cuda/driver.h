/* The real driver's entry points, for khook's own questions. One that this driver lacks is NULL. Any thread, and
 * under no lock that the program may wait for without a deadline. */
#ifndef KHOOK_COLLECTOR_CUDA_DRIVER_H
#define KHOOK_COLLECTOR_CUDA_DRIVER_H

/* Makes cuda.h declare every ABI of a call under its own name, and not redefine the plain names. */
#define __CUDA_API_VERSION_INTERNAL
#include <cuda.h>
#undef __CUDA_API_VERSION_INTERNAL
#include <stdbool.h>

#if CUDA_VERSION < 13000
#error "khook is built with the headers of CUDA 13.0 or later; the result also runs on CUDA 12. Run scripts/setup."
#endif

#define DRIVER_CALLS(X)                  \
    X(cuDriverGetVersion)                \
    X(cuDeviceGetCount)                  \
    X(cuDeviceGetName)                   \
    X(cuDeviceGetUuid_v2)                \
    X(cuDeviceGetAttribute)              \
    X(cuDeviceTotalMem_v2)               \
    X(cuMemGetInfo_v2)                   \
    X(cuCtxGetCurrent)                   \
    X(cuCtxPushCurrent_v2)               \
    X(cuCtxPopCurrent_v2)                \
    X(cuCtxGetDevice)                    \
    X(cuCtxFromGreenCtx)                 \
    X(cuArray3DGetDescriptor_v2)         \
    X(cuCtxGetId)                        \
    X(cuFuncGetName)                     \
    X(cuFuncGetAttribute)                \
    X(cuFuncGetParamInfo)                \
    X(cuKernelGetName)                   \
    X(cuKernelGetAttribute)              \
    X(cuKernelGetParamInfo)              \
    X(cuPointerGetAttributes)            \
    X(cuMemHostRegister_v2)              \
    X(cuMemcpyDtoHAsync_v2)              \
    X(cuMemcpy2DAsync_v2)                \
    X(cuStreamGetCtx)                    \
    X(cuStreamGetId)                     \
    X(cuStreamIsCapturing)               \
    X(cuStreamGetCaptureInfo_v2)         \
    X(cuStreamGetCaptureInfo_v3)         \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuEventCreate)                     \
    X(cuEventRecord)                     \
    X(cuEventQuery)                      \
    X(cuEventElapsedTime)                \
    X(cuGraphGetNodes)                   \
    X(cuGraphNodeGetDependencies)        \
    X(cuGraphNodeGetDependencies_v2)     \
    X(cuGraphNodeGetType)                \
    X(cuGraphKernelNodeGetParams_v2)     \
    X(cuGraphMemcpyNodeGetParams)        \
    X(cuGraphMemsetNodeGetParams)        \
    X(cuGraphChildGraphNodeGetGraph)

extern struct driver {
#define X(name) __typeof__(name) *name;
    DRIVER_CALLS(X)
#undef X
} driver;

/* Calls one that may be missing. */
#define DRIVER(name, ...)                                     \
    ({                                                        \
        CUresult status_of_##name = CUDA_ERROR_NOT_SUPPORTED; \
        if (driver.name)                                      \
            status_of_##name = driver.name(__VA_ARGS__);      \
        status_of_##name;                                     \
    })

/* The driver that the program has loaded, or NULL. khook never loads it. */
void *driver_handle(void);

/* Fills in `driver`. Called once, when CUDA starts. */
void driver_open(void);

/* The current context's device, which it puts in the recording; or FORMAT_NO_DEVICE. */
uint8_t driver_current_device(void);

/* For a device that only CUPTI's records may have named. The first asks the driver nothing, and so may be called under
 * a lock. The second then puts the device in the recording. */
void driver_want_device(unsigned index);
void driver_define_wanted_devices(void);

/* Leaves `uuid` alone unless the device is in the recording. It asks the driver nothing. */
void driver_copy_uuid(unsigned index, uint8_t uuid[16]);

#endif
