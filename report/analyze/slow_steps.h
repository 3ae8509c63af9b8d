/* The slowest steps in the timeline, and what set each apart from the usual step of its size. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_SLOW_STEPS_H
#define KHOOK_REPORT_ANALYZE_SLOW_STEPS_H

#include "report/analyze/step_work.h"
#include "report/base/buffer.h"

#define SLOW_STEPS_MOST 3
#define SLOW_STEPS_FEWEST_ALIKE 5 /* for one of them to be the usual */

struct worked_step {
    const struct profile_process *process;
    const struct profile_step *step; /* NULL for none */
    struct step_work work;
};

struct slow_step {
    struct worked_step slow, usual;
    const char *kind; /* of the cause: "kernel", "call", "gap" or "spread" */
    char *cause;
};

struct slow_steps {
    VECTOR(struct slow_step) list; /* by how much longer they took */
    struct worked_step typical;    /* the median step of the class that took the most time */
};

void slow_steps_find(struct slow_steps *found, const struct profile *profile);
void slow_steps_free(struct slow_steps *found);

/* "decode step 812 (48 tokens)" */
void slow_steps_name(struct buffer *text, const struct profile_step *step);
/* That, its times and the cause. */
void slow_steps_describe(struct buffer *text, const struct slow_step *slow);

#endif
