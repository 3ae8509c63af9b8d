/* Who is left of a run: its recordings' processes and their jobs' leaders. One thread. */
#ifndef KHOOK_REPORT_LIVE_CENSUS_H
#define KHOOK_REPORT_LIVE_CENSUS_H

#include "common/job.h"
#include "report/read/profile.h"

/* One recording, as far as its first records tell. */
struct member {
    const char *path;
    const char *job;     /* the value of JOB_VARIABLE, or "" */
    const char *command; /* as started_by() gives it */
    pid_t pid, leader;
    uint64_t boot_ns, leader_boot_ns, start_ns;
    bool local;   /* its process ids mean the same here */
    bool is_full; /* its level of detail */
    enum profile_ending ended;
    struct format_state state;
};

struct census {
    VECTOR(struct member) members;
    size_t unborn; /* files so new that they do not yet say whose they are */
    struct arena arena;
};

/* Quick however large the recordings are. */
void census_take(struct census *census, const char *folder);
void census_free(struct census *census);

#endif
