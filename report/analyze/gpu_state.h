/* A GPU's clock, power and throttling, over the time for which it was recorded. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_GPU_STATE_H
#define KHOOK_REPORT_ANALYZE_GPU_STATE_H

#include "report/base/buffer.h"
#include "report/base/json.h"
#include "report/read/gpu_format.h"
#include "report/read/profile.h"

/* Each is NaN where NVML did not tell, or did for less than half of that time. */
struct gpu_state {
    double clock_mhz, max_clock_mhz; /* the first is the mean while busy */
    double power_w, power_limit_w, energy_j;
    double throttled, throttled_by[THROTTLE_COUNT]; /* shares of the busy time */
    double shared;                                  /* of the time, with another job's process */
    double sm, tensor, dram;                        /* mean activity */
};

/* Where only steps are left, it begins with the first step. */
struct gpu_state gpu_state_of(const struct profile *profile, const struct profile_device *device);

/* Of all the GPUs from the first step to the last work, idle time included, over all steps' tokens; or NaN. */
double gpu_state_energy_per_token(const struct profile *profile);

/* The mean clock of the GPUs in use; or NaN. */
double gpu_state_mean_clock(const struct profile *profile);

/* "power and heat", or nothing. */
void gpu_state_describe_reasons(struct buffer *text, const struct gpu_state *state);

/* One line for all the GPUs in use, or nothing. */
void gpu_state_describe(struct buffer *text, const struct profile *profile);

/* "Xid 79 at ...", or nothing. */
void gpu_state_describe_errors(struct buffer *text, const struct profile_device *device);

/* Members for a device's open object. */
void gpu_state_write_json(struct json *json, const struct profile *profile, const struct profile_device *device);

#endif
