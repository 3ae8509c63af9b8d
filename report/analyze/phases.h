/* Cuts a profile down to some of its phases. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_PHASES_H
#define KHOOK_REPORT_ANALYZE_PHASES_H

#include "report/base/error.h"
#include "report/read/profile.h"

#define PHASES_CHOICES "startup|prefill|decode|mixed|step|steps|all"
#define PHASES_OF_STEPS (((1U << PHASE_COUNT) - 1) & ~(1U << PHASE_STARTUP))

/* `name` is one of PHASES_CHOICES. Where the library did not record the steps, the profile must not be pooled. */
bool phases_select(struct profile *profile, const char *name, struct error *error);

/* For a summary that was not asked for a phase: leaves start-up out where steps were recorded. */
void phases_leave_out_startup(struct profile *profile);

/* Whether only steps are left. Shares are then taken of their time. */
static inline bool phases_are_steps(const struct profile *profile)
{
    return profile->phases && !(profile->phases & 1U << PHASE_STARTUP);
}

/* What is left then: "step", or "decode step". */
const char *phases_step_name(const struct profile *profile);

#endif
