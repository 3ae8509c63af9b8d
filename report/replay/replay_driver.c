#include "report/replay/replay_driver.h"

#include <dlfcn.h>

struct replay_driver replay_driver;

const char *replay_driver_error(CUresult result)
{
    const char *name = NULL;
    if (CUDA_TRY(cuGetErrorName, result, &name) || !name)
        return "an unknown error";
    return name;
}

bool replay_driver_check(CUresult result, const char *call, struct error *error)
{
    return result == CUDA_SUCCESS || error_set(error, "%s gave %s (%d)", call, replay_driver_error(result), result);
}

bool replay_driver_open(struct error *error)
{
    void *handle = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!handle)
        return error_set(error, "a replay needs a GPU and NVIDIA's driver: %s", dlerror());
#define X(name) replay_driver.name = (__typeof__(replay_driver.name))dlsym(handle, #name);
    REPLAY_CALLS(X)
#undef X
    return CUDA_DO(error, cuInit, 0) || error_set(error, "a replay needs a GPU: %s", error->text);
}
