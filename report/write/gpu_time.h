/* A total of GPU time as every report shows it, measured or estimated. Text shows the estimate, with "~" and its
 * interval. In CSV and JSON `total_ns` is always what was measured, and the estimate stands beside it. One thread. */
#ifndef KHOOK_REPORT_WRITE_GPU_TIME_H
#define KHOOK_REPORT_WRITE_GPU_TIME_H

#include "report/base/units.h"
#include "report/read/profile.h"
#include "report/write/table.h"

struct gpu_time {
    uint64_t ns, measured_ns;
    double error_ns; /* NaN where there is no interval */
    bool known, is_estimate;
    bool was_never_sampled;
};

struct gpu_time gpu_time_of(const struct totals *totals);

/* Where nothing was launched it is a known 0. */
struct gpu_time gpu_time_or_zero(const struct totals *totals);

/* The column `total_ns`, and those of estimates if the profile has any. Then their cells. */
void gpu_time_add_columns(struct table *table, const struct profile *profile, const char *title, unsigned optional);
void gpu_time_add_cells(struct table *table, const struct profile *profile, struct gpu_time time);

/* For text alone: the time, and its interval as a share of it. */
void gpu_time_add_shown(struct table *table, struct gpu_time time);
const char *gpu_time_error_title(const struct profile *profile);
void gpu_time_add_error(struct table *table, struct gpu_time time);

void gpu_time_write_json(struct json *json, struct gpu_time time);

/* "5.20 ms", "~5.20 ms +/-3.1%" or "~5.20 ms". */
struct units gpu_time_text(struct gpu_time time);

/* How many random glimpses the selected phases rest on. */
uint64_t gpu_time_glimpses(const struct profile *profile, const struct profile_process *process);

/* What the level of detail means for the figures, a sentence for each line; nothing at the full level. */
void gpu_time_explain(struct buffer *lines, const struct profile *profile);

#endif
