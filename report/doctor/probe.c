#include "report/doctor/probe.h"

#include <cuda.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdlib.h>

#include "report/base/units.h"

#define LAUNCHES 3

static const char kernel_text[] = ".version 7.0\n"
                                  ".target sm_52\n"
                                  ".address_size 64\n"
                                  ".visible .entry khook_doctor() { ret; }\n";

static void *driver;
static FILE *out;

static void *enter(const char *name)
{
    fprintf(out, "step %s\n", name);
    return dlsym(driver, name);
}

static bool succeeded(CUresult result)
{
    if (result == CUDA_SUCCESS)
        return true;
    __typeof__(cuGetErrorName) *get_name = dlsym(driver, "cuGetErrorName");
    const char *name = NULL;
    fprintf(out, "error %d %s\n", result, get_name && !get_name(result, &name) && name ? name : "unnamed");
    return false;
}

/* Write the name of the export, since cuda.h maps plain names to versioned ones. */
#define CALL(name, ...)                            \
    ({                                             \
        __typeof__(name) *function = enter(#name); \
        CUresult outcome = CUDA_ERROR_NOT_FOUND;   \
        if (function)                              \
            outcome = function(__VA_ARGS__);       \
        succeeded(outcome);                        \
    })

static bool open_driver(void)
{
    char path[PATH_MAX];
    struct link_map *module = NULL;
    int version = 0;
    fputs("step dlopen\n", out);
    if (!(driver = dlopen("libcuda.so.1", RTLD_NOW))) {
        fprintf(out, "missing %s\n", dlerror());
        return false;
    }
    if (dlinfo(driver, RTLD_DI_LINKMAP, &module) == 0 && realpath(module->l_name, path))
        fprintf(out, "driver %s\n", path);
    if (!CALL(cuDriverGetVersion, &version))
        return false;
    fprintf(out, "version %d\n", version);
    return CALL(cuInit, 0);
}

static bool describe_device(int ordinal)
{
    CUdevice device = 0;
    char name[256] = "";
    int major = 0, minor = 0;
    size_t bytes = 0;
    bool known = CALL(cuDeviceGet, &device, ordinal) && CALL(cuDeviceGetName, name, sizeof name - 1, device) &&
                 CALL(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) &&
                 CALL(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device) &&
                 CALL(cuDeviceTotalMem_v2, &bytes, device);
    if (known)
        fprintf(out, "device %s (sm_%d%d, %s)\n", name, major, minor, units_bytes(bytes).text);
    return known;
}

static bool launch(void)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    CUmodule module = NULL;
    CUfunction kernel = NULL;
    bool fine = CALL(cuDeviceGet, &device, 0) && CALL(cuDevicePrimaryCtxRetain, &context, device) &&
                CALL(cuCtxSetCurrent, context) && CALL(cuModuleLoadData, &module, kernel_text) &&
                CALL(cuModuleGetFunction, &kernel, module, "khook_doctor");
    for (int i = 0; fine && i < LAUNCHES; i++)
        fine = CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
    return fine && CALL(cuStreamSynchronize, NULL);
}

void probe_driver(FILE *answers)
{
    int count = 0;
    out = answers;
    setvbuf(out, NULL, _IOLBF, 0);
    bool fine = open_driver() && CALL(cuDeviceGetCount, &count);
    for (int i = 0; fine && i < count; i++)
        fine = describe_device(i);
    if (fine && launch())
        fputs("step exit\n", out);
    fputs("done\n", out);
}
