/* What NVML has told of one GPU during a run. It is the file FORMAT_BESIDE/gpu-UUID, which begins as a recording does,
 * holds one record of type FORMAT_GPU, and is replaced whole. One thread. */
#ifndef KHOOK_REPORT_READ_GPU_FORMAT_H
#define KHOOK_REPORT_READ_GPU_FORMAT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPU_POINTS 256
#define GPU_XIDS 8
#define GPU_UUID_TEXT 37

/* X(constant, name in reports, NVML's bits) */
#define THROTTLE_REASONS(X) \
    X(POWER, "power", 0x4) X(HEAT, "heat", 0x60) X(BRAKE, "power brake", 0x80) X(HARDWARE, "hardware", 0x8)

// clang-format off
enum throttle_reason {
#define X(constant, ...) THROTTLE_##constant,
    THROTTLE_REASONS(X)
#undef X
    THROTTLE_COUNT
};
// clang-format on

/* Each is summed over time, in seconds, so that any stretch is the difference of two points. NVML may refuse any
 * question, so each figure comes with the time for which it was known. */
enum gpu_sum {
    GPU_SAMPLED_S,
    GPU_ENERGY_S,
    GPU_ENERGY_J,
    GPU_CLOCK_S, /* of busy time, as are the next four */
    GPU_CLOCK_MHZ_S,
    GPU_REASONS_S,
    GPU_THROTTLED_S,
    GPU_THROTTLED_BY_S, /* one for each reason */
    GPU_PROCESSES_S = GPU_THROTTLED_BY_S + THROTTLE_COUNT,
    GPU_SHARED_S, /* with a process that is not the job's */
    GPU_ACTIVITY_S,
    GPU_SM_S,
    GPU_TENSOR_S,
    GPU_DRAM_S,
    GPU_SUMS = 24 /* with room for more */
};

struct gpu_point {
    uint64_t time;
    double sums[GPU_SUMS];
};

struct gpu_series {
    uint32_t max_clock_mhz, power_limit_mw; /* 0 is unknown */
    uint32_t neighbours;                    /* the most processes of other jobs at one time */
    uint32_t xid_count;                     /* error n, from 0, is at n % GPU_XIDS */
    uint64_t neighbour_bytes;               /* the most that they held; 0 is unknown */
    struct gpu_xid {
        uint64_t time, number;
    } xids[GPU_XIDS];
    uint64_t count;
    struct gpu_point points[GPU_POINTS]; /* the file has only those in use */
};

bool gpu_uuid_is_known(const uint8_t uuid[16]);

/* Without "GPU-". */
void gpu_uuid_text(const uint8_t uuid[16], char text[GPU_UUID_TEXT]);

/* Of the file in a run's folder, for the caller to free. */
char *gpu_series_path(const char *folder, const uint8_t uuid[16]);

/* False, with zeros, unless the file is there and whole. */
bool gpu_series_read(struct gpu_series *series, const char *path);
bool gpu_series_parse(struct gpu_series *series, const void *data, size_t size);
void gpu_series_write(const struct gpu_series *series, const char *path);

#endif
