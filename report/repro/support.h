/* Whether a call can be written as a program, and what to say when it cannot. One thread. */
#ifndef KHOOK_REPORT_REPRO_SUPPORT_H
#define KHOOK_REPORT_REPRO_SUPPORT_H

#include "report/base/buffer.h"
#include "report/repro/plan.h"

/* Sets `form` and the fields that go with it. A program is preferred to a capsule, since it can be varied. */
void support_decide(struct repro_case *call, struct plan *plan);

/* For a case that turns out to have no program after all. */
void support_refuse(struct repro_case *call, const char *why);

/* For FORM_NONE: one line with what is missing, and how to capture the launch instead. */
void support_explain(struct buffer *text, const struct repro_case *call);

#endif
