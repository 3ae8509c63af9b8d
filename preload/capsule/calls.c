#include "preload/capsule/calls.h"

#include <dlfcn.h>

#include "collector/base/loader.h"

struct capsule_calls capsule_calls;

void calls_open(void)
{
    void *handle = driver_handle();
#define X(name) capsule_calls.name = (__typeof__(capsule_calls.name))loader_dlsym(handle, #name);
    CAPSULE_CALLS(X)
#undef X
    dlerror();
}

const char *calls_error(CUresult result)
{
    const char *name = NULL;
    if (CAPSULE_CALL(cuGetErrorName, result, &name) || !name)
        return "an unknown error";
    return name;
}
