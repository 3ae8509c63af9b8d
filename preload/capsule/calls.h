/* The driver's entry points that only capture needs. One that this driver lacks is NULL. Any thread. */
#ifndef KHOOK_PRELOAD_CAPSULE_CALLS_H
#define KHOOK_PRELOAD_CAPSULE_CALLS_H

#include "collector/cuda/driver.h"

#define CAPSULE_CALLS(X)    \
    X(cuGetErrorName)       \
    X(cuFuncGetModule)      \
    X(cuKernelGetLibrary)   \
    X(cuKernelGetFunction)  \
    X(cuModuleGetGlobal_v2) \
    X(cuLibraryGetGlobal)   \
    X(cuMemcpyAsync)        \
    X(cuStreamQuery)        \
    X(cuStreamSynchronize)  \
    X(cuEventDestroy_v2)

extern struct capsule_calls {
#define X(name) __typeof__(name) *name;
    CAPSULE_CALLS(X)
#undef X
} capsule_calls;

#define CAPSULE_CALL(name, ...) (capsule_calls.name ? capsule_calls.name(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)

void calls_open(void);
const char *calls_error(CUresult result);

#endif
