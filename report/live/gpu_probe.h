/* Asks NVML about one GPU, and adds the answers to its series. One thread. */
#ifndef KHOOK_REPORT_LIVE_GPU_PROBE_H
#define KHOOK_REPORT_LIVE_GPU_PROBE_H

#include "report/live/nvml.h"
#include "report/read/gpu_format.h"

struct gpu_probe {
    uint8_t uuid[16];
    nvmlDevice_t device; /* NULL if NVML does not know it */
    nvmlEventSet_t events;
    nvmlGpmSample_t activity[2]; /* the last sample, and room for the next; NULL before Hopper */
    bool has_activity, has_energy;
    unsigned long long energy_mj;
    uint64_t asked_at;
    uint64_t stride, samples; /* one sample in `stride` becomes a point for good */
    struct gpu_series series;
};

/* The UUID has been set, and the series may hold what another sampler left. */
void gpu_probe_open(struct gpu_probe *probe);

/* `folder` is the run's, which tells the job's processes from others. */
void gpu_probe_sample(struct gpu_probe *probe, const char *folder);

#endif
