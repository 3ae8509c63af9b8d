/* Launches a kernel that only takes time, for the stand-ins of libraries. Any thread may call it. */
#ifndef TESTS_SIM_RUNTIME_NAMED_KERNEL_H
#define TESTS_SIM_RUNTIME_NAMED_KERNEL_H

#include "tests/sim/runtime/client.h"

#include <pthread.h>

static CUlibrary named_kernels;

static inline void named_kernels_load(void)
{
    DRIVER(cuLibraryLoadData)(&named_kernels, "any", NULL, NULL, 0, NULL, NULL, 0);
}

static inline CUresult named_kernel_launch(const char *name, uint64_t ns, CUstream stream)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUresult result = client_ensure_context();
    if (result)
        return result;
    pthread_once(&once, named_kernels_load);
    DRIVER_SYMBOL(simgpu_set_parameters)(name, 0, NULL);
    CUkernel kernel = NULL;
    result = DRIVER(cuLibraryGetKernel)(&kernel, named_kernels, name);
    if (result)
        return result;
    DRIVER_SYMBOL(simgpu_next_model)(ns);
    return DRIVER(cuLaunchKernel)((CUfunction)kernel, 16, 1, 1, 256, 1, 1, 0, stream, NULL, NULL);
}

#endif
