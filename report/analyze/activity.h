/* How busy the GPUs were, over all devices whose busy time is known. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_ACTIVITY_H
#define KHOOK_REPORT_ANALYZE_ACTIVITY_H

#include "report/read/profile.h"

/* Shares are of the time for which the devices were recorded, and NaN where unknown. */
struct activity {
    size_t devices;
    bool shared_unknown; /* processes share a device, and their timelines are not whole */
    bool work_missing;   /* some work has no time, so the GPUs were busier than `busy` */
    double busy;
    double only_communicating; /* needs whole timelines */
    double last_minute;        /* of a run much longer than that */
};

/* Buckets must have been assigned. */
struct activity activity_of(const struct profile *profile);

/* Whether so much of the process's work has no time that the gaps in its timeline are not idle time. */
bool activity_has_holes(const struct profile_process *process);

bool activity_is_communication(const struct profile_site *site);

#endif
