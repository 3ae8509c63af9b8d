/* The steps of one process. They are never pooled. One thread. */
#ifndef KHOOK_REPORT_READ_PROFILE_STEPS_H
#define KHOOK_REPORT_READ_PROFILE_STEPS_H

#include "common/step_labels.h"
#include "report/base/map.h"
#include "report/base/memory.h"
#include "report/read/totals.h"

/* One step that is still in the timeline. */
struct profile_step {
    uint64_t host;       /* when the host began it */
    uint64_t start, end; /* later than on the host, where that launches ahead of the GPU (step_end_of()) */
    uint64_t gpu_ns;     /* of the work launched in it, whenever that ran; 0 is unknown */
    uint32_t number;     /* from 1 */
    uint32_t tokens, requests;
    uint32_t class; /* as in step_totals */
    enum phase phase;
};

/* All the steps of one phase and class. Requests and tokens are 0 where they are unknown. */
struct step_totals {
    enum phase phase;
    uint32_t class; /* step_size_class(); in PHASE_STEP, a number for the work that they launch */
    uint32_t min_tokens, max_tokens;
    uint64_t requests, tokens, prefill_tokens, decode_tokens;
    uint64_t gpu_ns;
    /* Below the full level of detail: the part of `gpu_ns` that is estimated, and the steps that it leaves out. */
    struct estimate gpu_estimate;
    struct step_unknown {
        uint64_t steps, tokens, measured_ns;
    } unknown;
    struct totals wall; /* `launched` counts the steps, and `timed` those whose end is known */
};

/* The steps of one phase that launched one graph. */
struct step_replays {
    const struct profile_graph *graph;
    enum phase phase;
    uint32_t min_tokens, max_tokens;
    uint64_t steps, launches, tokens;
};

/* A range that may start a step. */
struct step_mark {
    uint64_t start, end;
    const char *name;
    struct step_label label;
    const char *given_name; /* with its numbers, where the reader knows it */
};

static inline uint64_t step_mark_key(uint64_t start, uint64_t end)
{
    return hash_word(hash_word(0, start), end);
}

typedef VECTOR(struct step_mark) mark_list;

struct profile_steps {
    enum step_source source;
    bool recorded;          /* by the library, so that sites have phases; else they were found in the timeline */
    const char *label;      /* that starts a step, where one does */
    const char *group;      /* equal in processes that take their steps together; NULL if it is not known */
    uint64_t startup_ns;    /* from the start of CUDA to the first step; 0 if that is unknown or was not read */
    mark_list marks;        /* left by the reader of a trace */
    struct map given_names; /* of those marks, by step_mark_key() */
    VECTOR(struct step_totals) totals;
    VECTOR(struct profile_step) timeline; /* by `host` */
    VECTOR(struct step_replays) replays;
};

/* Finds or adds them. The pointer is good until the next call. */
struct step_totals *profile_steps_totals(struct profile_steps *steps, enum phase phase, uint32_t class);

/* Sums `more` into `totals`, whose phase and class stay. */
void step_totals_add(struct step_totals *totals, const struct step_totals *more);
void step_totals_add_gpu(struct step_totals *totals, const struct step_totals *more);
uint64_t step_totals_measured_ns(const struct step_totals *totals);
void step_tokens_widen(uint32_t *min, uint32_t *max, uint32_t other_min, uint32_t other_max);

/* The step of the timeline in which the host did something at this instant, or NULL. */
const struct profile_step *profile_steps_at(const struct profile_steps *steps, uint64_t instant);

void profile_steps_free(struct profile_steps *steps);

#endif
