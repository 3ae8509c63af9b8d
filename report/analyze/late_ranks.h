/* Compares the ranks of a job in which some wait in a collective, to find who keeps them waiting. Buckets must have
 * been assigned. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_LATE_RANKS_H
#define KHOOK_REPORT_ANALYZE_LATE_RANKS_H

#include "report/read/profile.h"

enum lateness {
    LATE_NOT,
    LATE_BEHIND,        /* it has made fewer calls */
    LATE_CALLED_OTHERS, /* as many, but not the same */
    LATE_GONE,          /* it made them, but it ended or died before the others were stuck */
    LATE_ON_GPU,        /* it made them, but its GPU is stuck in other work before them */
    LATE_IDLE,          /* the collective is not NCCL's, so nothing counts it; but this rank's GPU has no work */
};

struct late_rank {
    enum lateness why;
    enum pulse_traffic traffic; /* of what it has made too few */
    uint64_t made, wanted;
    bool gone;
};

/* One for each process, by index, for the caller to free. *unseen is how many ranks of the communicators in which
 * some wait have no recording here. */
struct late_rank *late_ranks_find(const struct profile *profile, uint32_t *unseen);

/* Its rank in the job, or else in its largest communicator; or -1. */
int64_t late_ranks_rank_of(const struct profile_process *process);

/* The NCCL call that launched the site, or NULL. */
const struct profile_operator *late_ranks_collective_of(const struct profile_site *site);

#endif
