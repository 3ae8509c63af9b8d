/* Two runs' steps side by side: phase with phase, at the sizes that both have, so that another mix of traffic is no
 * change. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_DIFF_STEPS_H
#define KHOOK_REPORT_ANALYZE_DIFF_STEPS_H

#include "report/analyze/diff.h"

enum step_unit { PER_STEP, PER_TOKEN };

/* Times are per unit, as if both runs had had the old one's mix of the sizes that they share. */
struct phase_change {
    enum phase phase;
    uint64_t steps[DIFF_SIDES];
    double compared; /* the part of the two runs' GPU time in this phase that is at shared sizes */
    struct diff_row gpu, wall;
};

struct step_diff {
    VECTOR(struct phase_change) phases;
    struct phase_change total;
    double work[DIFF_SIDES]; /* all the steps, or tokens */
    bool has_sizes;
};

/* The error is worded for the run at `*side`. */
bool diff_steps_build(struct step_diff *diff, const struct diff_run runs[DIFF_SIDES], enum step_unit unit, int *side,
                      struct error *error);

#endif
