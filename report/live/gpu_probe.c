#include "report/live/gpu_probe.h"

#include <math.h>

#include "report/base/amounts.h"
#include "report/live/census.h"
#include "report/read/liveness.h"

#define MOST_PROCESSES 128
#define LONGEST_INTERVAL_S 5 /* one answer says nothing of a longer one */

void gpu_probe_open(struct gpu_probe *probe)
{
    char uuid[GPU_UUID_TEXT], name[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    static const char *const kinds[] = {"GPU", "MIG"};
    gpu_uuid_text(probe->uuid, uuid);
    for (size_t i = 0; i < COUNT_OF(kinds) && !probe->device; i++) {
        snprintf(name, sizeof name, "%s-%s", kinds[i], uuid);
        if (!NVML(nvmlDeviceGetHandleByUUID, name, &probe->device))
            probe->device = NULL;
    }
    probe->stride = 1;
    if (!probe->device)
        return;
    unsigned amount = 0;
    if (NVML(nvmlDeviceGetMaxClockInfo, probe->device, NVML_CLOCK_SM, &amount))
        probe->series.max_clock_mhz = amount;
    if (NVML(nvmlDeviceGetEnforcedPowerLimit, probe->device, &amount))
        probe->series.power_limit_mw = amount;
    if (!NVML(nvmlEventSetCreate, &probe->events) ||
        !NVML(nvmlDeviceRegisterEvents, probe->device, nvmlEventTypeXidCriticalError, probe->events))
        probe->events = NULL;
    nvmlGpmSupport_t support = {.version = NVML_GPM_SUPPORT_VERSION};
    if (!NVML(nvmlGpmQueryDeviceSupport, probe->device, &support) || !support.isSupportedDevice ||
        !NVML(nvmlGpmSampleAlloc, &probe->activity[0]) || !NVML(nvmlGpmSampleAlloc, &probe->activity[1]))
        probe->activity[0] = NULL;
}

static void add_energy(struct gpu_probe *probe, double *sums, double seconds)
{
    unsigned long long before = probe->energy_mj;
    unsigned milliwatts = 0;
    bool had_energy = probe->has_energy;
    probe->has_energy = NVML(nvmlDeviceGetTotalEnergyConsumption, probe->device, &probe->energy_mj);
    if (seconds && had_energy && probe->has_energy && probe->energy_mj >= before)
        sums[GPU_ENERGY_J] += (double)(probe->energy_mj - before) / 1e3;
    else if (NVML(nvmlDeviceGetPowerUsage, probe->device, &milliwatts))
        sums[GPU_ENERGY_J] += milliwatts / 1e3 * seconds;
    else
        return;
    sums[GPU_ENERGY_S] += seconds;
}

/* An idle GPU lowers its clock by itself, so each answer weighs as much as the GPU was busy. */
static void add_clock(const struct gpu_probe *probe, double *sums, double seconds)
{
    static const unsigned long long reason_bits[] = {
#define X(constant, name, bits) bits,
        THROTTLE_REASONS(X)
#undef X
    };
    unsigned long long reasons = 0;
    nvmlUtilization_t busy = {0};
    unsigned mhz = 0;
    bool has_reasons = NVML(nvmlDeviceGetCurrentClocksEventReasons, probe->device, &reasons);
    if (NVML(nvmlDeviceGetUtilizationRates, probe->device, &busy))
        seconds *= fmin(busy.gpu / 100.0, 1);
    if (has_reasons && reasons & nvmlClocksEventReasonGpuIdle)
        return;
    if (NVML(nvmlDeviceGetClockInfo, probe->device, NVML_CLOCK_SM, &mhz)) {
        sums[GPU_CLOCK_S] += seconds;
        sums[GPU_CLOCK_MHZ_S] += mhz * seconds;
    }
    if (!has_reasons)
        return;
    bool throttled = false;
    for (int i = 0; i < THROTTLE_COUNT; i++) {
        /* The bit of a hardware slowdown is also set with each of its known causes. */
        if (reasons & reason_bits[i] && !(i == THROTTLE_HARDWARE && throttled)) {
            sums[GPU_THROTTLED_BY_S + i] += seconds;
            throttled = true;
        }
    }
    sums[GPU_REASONS_S] += seconds;
    sums[GPU_THROTTLED_S] += throttled ? seconds : 0;
}

static void add_activity(struct gpu_probe *probe, double *sums, double seconds)
{
    static const unsigned metrics[] = {NVML_GPM_METRIC_SM_UTIL, NVML_GPM_METRIC_ANY_TENSOR_UTIL,
                                       NVML_GPM_METRIC_DRAM_BW_UTIL};
    /* A newer NVML knows more metrics, and may take the array to be longer. */
    static union {
        nvmlGpmMetricsGet_t get;
        char room[4 * sizeof(nvmlGpmMetricsGet_t)];
    } question;
    nvmlGpmSample_t older = probe->activity[0], newer = probe->activity[1];
    bool had_sample = probe->has_activity;
    probe->has_activity = older && NVML(nvmlGpmSampleGet, probe->device, newer);
    if (!probe->has_activity)
        return;
    probe->activity[0] = newer;
    probe->activity[1] = older;
    question.get =
        (nvmlGpmMetricsGet_t){NVML_GPM_METRICS_GET_VERSION, COUNT_OF(metrics), .sample1 = older, .sample2 = newer};
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        question.get.metrics[i].metricId = metrics[i];
    bool known = had_sample && NVML(nvmlGpmMetricsGet, &question.get);
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        known &= question.get.metrics[i].nvmlReturn == NVML_SUCCESS && question.get.metrics[i].value >= 0;
    if (!known)
        return;
    sums[GPU_ACTIVITY_S] += seconds;
    for (size_t i = 0; i < COUNT_OF(metrics); i++)
        sums[GPU_SM_S + i] += fmin(question.get.metrics[i].value / 100, 1) * seconds;
}

static bool is_member(const struct census *census, unsigned pid)
{
    for (size_t i = 0; i < census->members.count; i++)
        if (census->members.items[i].local && (unsigned)census->members.items[i].pid == pid)
            return true;
    return false;
}

/* In a container NVML may give the host's process ids. Where none is the job's, only a list that is longer than the
 * job proves a neighbour. */
static void add_neighbours(struct gpu_probe *probe, const char *folder, double *sums, double seconds)
{
    static nvmlProcessInfo_t listed[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES, strangers = 0;
    if (!NVML(nvmlDeviceGetComputeRunningProcesses_v3, probe->device, &count, listed) || count > MOST_PROCESSES)
        return;
    sums[GPU_PROCESSES_S] += seconds;
    if (count < 2)
        return;
    struct census census;
    uint64_t bytes = 0;
    census_take(&census, folder);
    for (unsigned i = 0; i < count; i++) {
        if (is_member(&census, listed[i].pid))
            continue;
        strangers++;
        if (listed[i].usedGpuMemory != (unsigned long long)NVML_VALUE_NOT_AVAILABLE)
            bytes += listed[i].usedGpuMemory;
    }
    if (strangers == count) {
        strangers = (unsigned)amounts_less(count, census.members.count);
        bytes = 0;
    }
    if (strangers && !census.unborn) {
        sums[GPU_SHARED_S] += seconds;
        probe->series.neighbours = (uint32_t)amounts_most(probe->series.neighbours, strangers);
        probe->series.neighbour_bytes = amounts_most(probe->series.neighbour_bytes, bytes);
    }
    census_free(&census);
}

static void take_errors(struct gpu_probe *probe, uint64_t now)
{
    struct gpu_series *series = &probe->series;
    nvmlEventData_t event;
    for (int i = 0; i < GPU_XIDS && probe->events && NVML(nvmlEventSetWait_v2, probe->events, &event, 0); i++)
        series->xids[series->xid_count++ % GPU_XIDS] = (struct gpu_xid){now, event.eventData};
}

/* The last point is always the newest sample. When the series is full, every other point goes. */
static void add_point(struct gpu_probe *probe, const struct gpu_point *point)
{
    struct gpu_series *series = &probe->series;
    if (probe->samples++ % probe->stride == 0 || series->count < 2)
        series->count++;
    if (series->count > GPU_POINTS) {
        for (size_t i = 0; i < GPU_POINTS / 2; i++)
            series->points[i] = series->points[2 * i];
        series->count = GPU_POINTS / 2 + 1;
        probe->stride *= 2;
    }
    series->points[series->count - 1] = *point;
}

void gpu_probe_sample(struct gpu_probe *probe, const char *folder)
{
    uint64_t now = liveness_now();
    struct gpu_point point = {0};
    if (probe->series.count)
        point = probe->series.points[probe->series.count - 1];
    if (!probe->device || now <= point.time)
        return;
    double seconds = probe->asked_at ? (double)(now - probe->asked_at) / 1e9 : 0;
    seconds = seconds > LONGEST_INTERVAL_S ? 0 : seconds;
    probe->asked_at = point.time = now;
    point.sums[GPU_SAMPLED_S] += seconds;
    add_energy(probe, point.sums, seconds);
    add_clock(probe, point.sums, seconds);
    add_activity(probe, point.sums, seconds);
    add_neighbours(probe, folder, point.sums, seconds);
    take_errors(probe, now);
    add_point(probe, &point);
}
