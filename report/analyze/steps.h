/* The steps of a whole job, as rows. Ranks that take a step together count it once. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_STEPS_H
#define KHOOK_REPORT_ANALYZE_STEPS_H

#include "report/base/buffer.h"
#include "report/read/profile.h"

struct step_row {
    struct step_totals totals; /* its gpu_ns is summed over the ranks */
    enum step_source source;
    uint32_t ranks;               /* that share a step */
    uint64_t busy_ns, watched_ns; /* of the steps that are whole in the timeline */
};

struct step_rows {
    VECTOR(struct step_row) rows; /* by phase, then by size; unknown work by its time */
    struct step_row total;
};

enum steps_by { STEPS_BY_CLASS, STEPS_BY_PHASE };

void steps_build(struct step_rows *steps, const struct profile *profile, enum steps_by by);
void steps_free(struct step_rows *steps);

/* Whether the process has steps, and is the first of those that take them together. */
bool steps_are_led_by(const struct profile *profile, const struct profile_process *process);

/* The first process with steps, or NULL. */
const struct profile_process *steps_first_process(const struct profile *profile);

/* "steps are inferred from ...", or nothing for those of an engine. */
void steps_describe_source(struct buffer *text, const struct profile *profile);

/* "48" or "33-48"; nothing where they are unknown. */
void steps_describe_tokens(struct buffer *text, uint32_t min, uint32_t max);

/* NaN where unknown. */
double step_row_busy(const struct step_row *row);
double step_row_gpu_per_step(const struct step_row *row);
double step_row_gpu_per_token(const struct step_row *row);

#endif
