/* A trace's events by their "pid". A profiler writes one for its process and one for each GPU, and a file that was
 * merged from several traces has those of each. For kineto.c and kineto_event.c; one thread. */
#ifndef KHOOK_REPORT_READ_KINETO_PARTS_H
#define KHOOK_REPORT_READ_KINETO_PARTS_H

#include "report/read/imported.h"
#include "report/read/pull.h"

/* Events of further pids go to the last part that was used. */
#define KINETO_MAX_PARTS 4096

struct kineto_part {
    struct imported imported;
    int64_t pid;      /* -1 if it is no number */
    uint64_t label;   /* a hash of what stands before the number, as in "[TP01] 4242" */
    int64_t rank;     /* the one number in that label, else -1 */
    size_t gpu_count; /* the GPUs whose work it has been given */
};

/* Zeros and the profile are an empty one. */
struct kineto_parts {
    struct profile *profile;
    VECTOR(struct kineto_part *) hosts, gpus;
    struct map by_pid;
    struct kineto_part *last[2]; /* by on_gpu */
    bool guessed;                /* the file did not show which process some GPU's work belongs to */
};

struct kineto_part *kineto_parts_find(struct kineto_parts *parts, struct pull_text pid, bool on_gpu);

/* Moves each GPU's work to the host's part that launched it. Parts without work are no processes. */
void kineto_parts_join(struct kineto_parts *parts);

void kineto_parts_free(struct kineto_parts *parts);

#endif
