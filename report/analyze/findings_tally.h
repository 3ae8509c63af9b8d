/* What the searches for findings share: costs added up by cause and place. findings.c words them. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FINDINGS_TALLY_H
#define KHOOK_REPORT_ANALYZE_FINDINGS_TALLY_H

#include "report/read/profile.h"

enum cause {
    CAUSE_WAIT,          /* site: the call that blocked */
    CAUSE_SYNC_EACH,     /* site: the call that blocked. amount: kernels between the waits */
    CAUSE_DRIVER_CALL,   /* site: the allocation or free */
    CAUSE_HOST_WORK,     /* site: what ended the gap. other: what ran before it. detail: the range that filled it */
    CAUSE_QUEUED,        /* site and other likewise */
    CAUSE_SLOW_LAUNCH,   /* site: what the call launched */
    CAUSE_LAUNCH_BOUND,  /* site: a kernel. amount: the kernels' own time */
    CAUSE_FIRST_CALL,    /* site: the kernel, or the module load */
    CAUSE_COMPILING,     /* site: what ended the gap */
    CAUSE_PAGEABLE,      /* site: the copy. amount: bytes */
    CAUSE_MISALIGNED,    /* site: the GEMM. detail: what is odd about it */
    CAUSE_FP32_GEMM,     /* site: the GEMM */
    CAUSE_FUSABLE,       /* site: the elementwise kernel. other: the GEMM */
    CAUSE_BETWEEN_STEPS, /* site: the wait that ended the step, or else the next one's first work */
    CAUSE_PADDING,       /* site: the graph's launch. amount: tokens of padding. detail: how full the graph was */
    CAUSE_OUT_OF_GRAPHS, /* site: what ended the gap. detail: which steps */
    CAUSE_TUNING,        /* site: what the tuner launches between its trials */
    CAUSE_EMPTY_SMS,     /* site: the kernel. detail: its grid */
    CAUSE_COUNT
};

/* Whether totals, which cover the whole run, add to the cause. All its shares are then of the whole run. */
static inline bool cause_has_totals(enum cause cause)
{
    return cause == CAUSE_FIRST_CALL || cause == CAUSE_PAGEABLE || cause == CAUSE_MISALIGNED ||
           cause == CAUSE_FP32_GEMM || cause == CAUSE_PADDING || cause == CAUSE_EMPTY_SMS;
}

struct tally {
    enum cause cause;
    const struct profile_site *site, *other;
    const char *detail;
    uint64_t cost_ns, count, amount;
    double share; /* the cost, as a part of the time for which its device was recorded */
};

struct tallies {
    VECTOR(struct tally *) list;
    struct map by_place;
    struct arena arena;
    size_t devices;
    const char *steps;    /* where only steps are left, what to call them */
    double working_share; /* the part of the run that lies between its first GPU work and its last */
    uint64_t recent_ns;   /* where timelines have only their newest part, the longest such part */
};

/* Adds the cost, the count, the amount and the share. */
void tally_add(struct tally *sum, const struct tally *more);
/* Adds to the tally of that cause and call site. `span_ns` is the time in which the cost arose. */
void tallies_add(struct tallies *tallies, struct tally more, uint64_t span_ns);

/* One device's share of one process's timeline. */
void findings_search_idle(struct tallies *tallies, const struct profile_process *process,
                          const struct profile_device *device);
void findings_search_fusable(struct tallies *tallies, const struct profile_process *process,
                             const struct profile_device *device);
void findings_search_tuning(struct tallies *tallies, const struct profile_process *process,
                            const struct profile_device *device);
/* These need only the totals. */
void findings_search_padding(struct tallies *tallies, const struct profile *profile);
void findings_search_totals(struct tallies *tallies, const struct profile *profile);

/* The steps that launched no graph, in a process whose other steps did. */
struct eager_steps {
    const bool *is_eager; /* by their place in the timeline of steps; NULL where there are none */
    const char *sizes;    /* " of 513-8,192 tokens" */
};

struct eager_steps findings_eager_steps(struct tallies *tallies, const struct profile_process *process);

/* Before this instant it is not known when recording was on, so the timeline is not searched. */
static inline uint64_t findings_timeline_start(const struct profile_process *process)
{
    return process->windows_partial && process->windows.count ? process->windows.items[0].start : 0;
}

/* The recorded time that the process's timeline covers on that device. It sets `recent_ns` if that is not the run. */
uint64_t findings_timeline_span(struct tallies *tallies, const struct profile_process *process,
                                const struct profile_device *device);

#endif
