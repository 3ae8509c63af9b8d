/* What `khook repro` and `khook bench` share: their flags, and the way from a command line to a plan. One thread. */
#ifndef KHOOK_REPORT_COMMANDS_REPRODUCING_H
#define KHOOK_REPORT_COMMANDS_REPRODUCING_H

#include "report/analyze/phases.h"
#include "report/commands/command.h"
#include "report/repro/plan.h"

/* clang-format off */
#define REPRODUCING_FLAGS \
    {"from", "PATH", "the profile; repeatable"}, \
    {"top", "N", "the N heaviest calls, in place of IDs; 0 for all"}, \
    {"all-shapes", NULL, "every shape of the operator or family, heaviest first"}, \
    {"filter", "REGEX", "only calls whose name, shapes or kernels match"}, \
    {"phase", PHASES_CHOICES, "only the calls of this phase"}, \
    {"vary", "ARG=V1,V2", "these values, as in 'self.shape[0]=4,8' or 'context=512,8192'; repeatable"}, \
    {"sample", "N|median|none", "which sample of lengths or routing to run; 'none' makes them up"}, \
    {"candidate", "MODULE:FUNCTION", "check this function against the original, and time both"}, \
    {"rtol", "X", "the check's relative tolerance"}, \
    {"atol", "X", "the check's absolute tolerance"}, \
    {"no-check", NULL, "time the candidate without comparing results"}, \
    {"import", "MODULE", "a module, .py or .so file that registers operators; repeatable"}, \
    {"python", "PATH", "the interpreter, in place of the recorded one"}, \
    {"device", "DEVICE", "cuda, cuda:N or cpu"}
/* clang-format on */

struct reproducing {
    struct repro_options options;
    struct plan plan;
};

/* Gives STATUS_OK and at least one case that has a reproducer, or prints why not. Call reproducing_free() either way.
 */
int reproducing_plan(struct invocation *invocation, struct reproducing *request);
void reproducing_free(struct reproducing *request);

#endif
