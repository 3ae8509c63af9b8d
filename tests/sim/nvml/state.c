/* The clocks, power and processes of the NVML stand-in. They are what the switches say, whatever runs. */
#include "tests/sim/nvml/stand_in.h"

#include <time.h>

enum { MAX_CLOCK_MHZ = 1980, POWER_LIMIT_MW = 700000, SHORTEST_ACTIVITY_NS = 100000000, FIRST_WITH_ACTIVITY = 90 };

struct nvmlGpmSample_st {
    uint64_t time;
};

struct nvmlEventSet_st {
    nvmlDevice_t device;
    bool told;
};

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static nvmlReturn_t check_state(nvmlDevice_t device, const void *output)
{
    enum { WORKING, REFUSING, HANGING };
    int mode = switch_choice("SIMGPU_NVML", (const char *[]){"working", "refusing", "hanging", NULL});
    TRY(stand_in_check(device, output));
    if (mode == HANGING)
        for (;;)
            pause();
    return mode == REFUSING ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

static nvmlReturn_t give(nvmlDevice_t device, unsigned *output, uint64_t number)
{
    TRY(check_state(device, output));
    *output = (unsigned)number;
    return NVML_SUCCESS;
}

static uint64_t watts(void)
{
    return switch_number("SIMGPU_NVML_WATTS", 400);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    if (type != NVML_CLOCK_SM)
        return NVML_ERROR_NOT_SUPPORTED;
    return give(device, mhz, switch_number("SIMGPU_NVML_MHZ", MAX_CLOCK_MHZ));
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz)
{
    return type == NVML_CLOCK_SM ? give(device, mhz, MAX_CLOCK_MHZ) : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetEnforcedPowerLimit(nvmlDevice_t device, unsigned *milliwatts)
{
    return give(device, milliwatts, POWER_LIMIT_MW);
}

nvmlReturn_t nvmlDeviceGetPowerUsage(nvmlDevice_t device, unsigned *milliwatts)
{
    return give(device, milliwatts, watts() * 1000);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules)
{
    TRY(check_state(device, millijoules));
    *millijoules = now() / 1000 * watts() / 1000;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *busy)
{
    TRY(check_state(device, busy));
    *busy = (nvmlUtilization_t){.gpu = 100, .memory = 50};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons)
{
    TRY(check_state(device, reasons));
    *reasons = switch_number("SIMGPU_NVML_REASONS", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_t *processes)
{
    TRY(check_state(device, count));
    const char *path = switch_text("SIMGPU_NVML_PROCESSES", NULL);
    FILE *file = path ? fopen(path, "r") : NULL;
    unsigned room = *count;
    char line[64];
    for (*count = 0; file && fgets(line, sizeof line, file); ++*count) {
        char *rest = NULL;
        nvmlProcessInfo_t process = {
            .pid = (unsigned)strtoul(line, &rest, 10), .gpuInstanceId = ~0U, .computeInstanceId = ~0U};
        process.usedGpuMemory = strtoull(rest, NULL, 10);
        if (*count < room)
            processes[*count] = process;
    }
    if (file)
        fclose(file);
    return *count > room ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    *set = calloc(1, sizeof **set);
    return *set ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set)
{
    TRY(check_state(device, set));
    if (types & nvmlEventTypeXidCriticalError)
        set->device = device;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *event, unsigned timeout_ms)
{
    uint64_t xid = switch_number("SIMGPU_NVML_XID", 0);
    if (!xid || !set->device || set->told) {
        usleep(timeout_ms * 1000);
        return NVML_ERROR_TIMEOUT;
    }
    set->told = true;
    *event = (nvmlEventData_t){set->device, nvmlEventTypeXidCriticalError, xid, ~0U, ~0U};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *support)
{
    TRY(check_state(device, support));
    if (support->version != NVML_GPM_SUPPORT_VERSION)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    support->isSupportedDevice = machine_capability() >= FIRST_WITH_ACTIVITY;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *sample)
{
    *sample = calloc(1, sizeof **sample);
    return *sample ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t sample)
{
    TRY(check_state(device, sample));
    sample->time = now();
    return machine_capability() >= FIRST_WITH_ACTIVITY ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *question)
{
    static const double percents[] = {
        [NVML_GPM_METRIC_SM_UTIL] = 80, [NVML_GPM_METRIC_ANY_TENSOR_UTIL] = 30, [NVML_GPM_METRIC_DRAM_BW_UTIL] = 60};
    if (question->version != NVML_GPM_METRICS_GET_VERSION)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    if (!question->sample1->time || question->sample2->time < question->sample1->time + SHORTEST_ACTIVITY_NS)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (nvmlGpmMetric_t *metric = question->metrics; metric < question->metrics + question->numMetrics; metric++) {
        bool known = metric->metricId < sizeof percents / sizeof *percents && percents[metric->metricId];
        metric->nvmlReturn = known ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
        metric->value = known ? percents[metric->metricId] : 0;
    }
    return NVML_SUCCESS;
}
