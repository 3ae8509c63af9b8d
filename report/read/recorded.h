/* For how long each GPU was recorded, which is the base of every share "of the run". One thread. */
#ifndef KHOOK_REPORT_READ_RECORDED_H
#define KHOOK_REPORT_READ_RECORDED_H

#include "report/read/profile.h"

/* Fills `recorded` in the devices and in each process's use of them. Busy times have been set. */
void recorded_set(struct profile *profile);

/* The run's length: that of the GPU that was recorded for longest. */
uint64_t recorded_run_ns(const struct profile *profile);

/* How much of the time from `from` to `to` lies between two of the windows, which are in order and apart. */
uint64_t recorded_paused_between(const window_list *windows, uint64_t from, uint64_t to);

/* False if one process's recording had ended well before the other's began. */
bool recorded_together(const struct profile_process *one, const struct profile_process *other);

/* From the first work to the last, less the time that was not recorded. */
static inline uint64_t recorded_span_ns(const struct profile_device *device)
{
    return device->busy.last - device->busy.first - device->recorded.paused_ns;
}

#endif
