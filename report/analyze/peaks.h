/* What a device can do at best: dense figures, for exactly named models, and any device's own memory bandwidth. One
 * thread. */
#ifndef KHOOK_REPORT_ANALYZE_PEAKS_H
#define KHOOK_REPORT_ANALYZE_PEAKS_H

#include "report/base/buffer.h"
#include "report/read/profile.h"

enum precision {
    PRECISION_FP64,
    PRECISION_FP32,
    PRECISION_TF32,
    PRECISION_FP16,
    PRECISION_BF16,
    PRECISION_FP8,
    PRECISION_INT8,
    PRECISION_FP4,
    PRECISION_UNKNOWN
};

/* --peak-tflops and --peak-gbps, for every device and precision; 0 leaves the table's figure. */
void peaks_override(double tflops, double gbps);

/* NaN where it is unknown. `device` may be NULL. */
double peaks_tflops(const struct profile_device *device, enum precision precision);
double peaks_gbps(const struct profile_device *device);

const char *peaks_precision_name(enum precision precision); /* "bf16"; NULL for PRECISION_UNKNOWN */

/* Adds a line to print under a table of efficiencies, without a newline:
 * "peaks of H100 SXM: 3350 GB/s; dense TFLOP/s: fp32 67, bf16 989", or how to give them for an unknown device. */
void peaks_describe(struct buffer *text, const struct profile_device *device);

#endif
