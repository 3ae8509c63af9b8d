/* Whether a run is stuck or has faulted, and where, from its processes' last pulses. Buckets must have been assigned.
 * One thread. */
#ifndef KHOOK_REPORT_ANALYZE_VERDICT_H
#define KHOOK_REPORT_ANALYZE_VERDICT_H

#include "report/analyze/late_ranks.h"

enum run_state { RUN_RUNNING, RUN_STUCK, RUN_FAULTED, RUN_ENDED };

/* What is wrong with one process. The later, the better it explains the others. */
enum trouble {
    TROUBLE_NONE,
    TROUBLE_CALL,     /* a thread is in a call, and no work is known not to have ended */
    TROUBLE_GPU,      /* work does not end */
    TROUBLE_SILENT,   /* the process exists, but its pulse has stopped */
    TROUBLE_DEADLOCK, /* all its threads wait for one another */
    TROUBLE_MEMORY,   /* an allocation was refused, and nothing has followed */
    TROUBLE_FAULT,
};

struct suspect {
    const struct profile_process *process;
    const struct profile_site *site; /* NULL if the recording does not have it */
    uint64_t for_ns;                 /* without ending; after a fault, from its launch to the error */
};

struct verdict {
    const struct profile *profile;
    enum run_state state;
    enum trouble trouble;                  /* the worst */
    const struct profile_process *process; /* that had it first */
    enum trouble *troubles;                /* by process */
    struct late_rank *late;                /* likewise */
    uint32_t unseen_ranks;
    VECTOR(struct suspect) suspects; /* by process */
};

void verdict_reach(struct verdict *verdict, const struct profile *profile);
void verdict_free(struct verdict *verdict);

static inline bool verdict_is_alarm(const struct verdict *verdict)
{
    return verdict->trouble != TROUBLE_NONE;
}

const char *verdict_state_name(enum run_state state); /* "stuck" */

struct sticky_error {
    const char *name, *meaning;
    bool by_code; /* a kernel's own code causes it */
};

struct sticky_error verdict_error(uint32_t number);

/* The driver's name for the verdict's fault, or NULL. */
const char *verdict_error_name(const struct verdict *verdict);

#endif
