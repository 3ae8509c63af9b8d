/* NVML, NVIDIA's management library, opened at run time. Any call may be missing, fail, or never return. One thread. */
#ifndef KHOOK_REPORT_LIVE_NVML_H
#define KHOOK_REPORT_LIVE_NVML_H

#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>
#include <stdbool.h>

#define NVML_CALLS(X)                          \
    X(nvmlInit_v2)                             \
    X(nvmlDeviceGetHandleByUUID)               \
    X(nvmlDeviceGetClockInfo)                  \
    X(nvmlDeviceGetMaxClockInfo)               \
    X(nvmlDeviceGetEnforcedPowerLimit)         \
    X(nvmlDeviceGetPowerUsage)                 \
    X(nvmlDeviceGetTotalEnergyConsumption)     \
    X(nvmlDeviceGetUtilizationRates)           \
    X(nvmlDeviceGetCurrentClocksEventReasons)  \
    X(nvmlDeviceGetComputeRunningProcesses_v3) \
    X(nvmlEventSetCreate)                      \
    X(nvmlDeviceRegisterEvents)                \
    X(nvmlEventSetWait_v2)                     \
    X(nvmlGpmQueryDeviceSupport)               \
    X(nvmlGpmSampleAlloc)                      \
    X(nvmlGpmSampleGet)                        \
    X(nvmlGpmMetricsGet)

extern struct nvml {
#define X(name) __typeof__(name) *name;
    NVML_CALLS(X)
#undef X
} nvml;

/* Whether the call exists and succeeds. */
#define NVML(name, ...) (nvml.name && nvml.name(__VA_ARGS__) == NVML_SUCCESS)

/* Looks where the loader does, and then in `library_path`, a list of folders as in LD_LIBRARY_PATH, or NULL. */
bool nvml_load(const char *library_path);

#endif
