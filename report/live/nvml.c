#include "report/live/nvml.h"

#include <dlfcn.h>
#include <string.h>

#include "report/base/buffer.h"

#define LIBRARY "libnvidia-ml.so.1"

struct nvml nvml;

static void *load(const char *library_path)
{
    void *handle = dlopen(LIBRARY, RTLD_LAZY);
    char *folders = memory_string(library_path ? library_path : "");
    for (char *unread = folders; unread && !handle;) {
        const char *folder = strsep(&unread, ":");
        char *path = memory_format("%s/" LIBRARY, folder);
        if (*folder == '/')
            handle = dlopen(path, RTLD_LAZY);
        free(path);
    }
    free(folders);
    return handle;
}

bool nvml_load(const char *library_path)
{
    void *handle = load(library_path);
    if (!handle)
        return false;
#define X(name) nvml.name = (__typeof__(nvml.name))dlsym(handle, #name);
    NVML_CALLS(X)
#undef X
    /* Its name before driver 535. */
    if (!nvml.nvmlDeviceGetCurrentClocksEventReasons)
        nvml.nvmlDeviceGetCurrentClocksEventReasons = (__typeof__(nvml.nvmlDeviceGetCurrentClocksEventReasons))dlsym(
            handle, "nvmlDeviceGetCurrentClocksThrottleReasons");
    return true;
}
