/* KHOOK_STEP as the command has it, for traces and for recordings without steps. One thread. */
#ifndef KHOOK_REPORT_READ_STEP_RULE_H
#define KHOOK_REPORT_READ_STEP_RULE_H

#include "common/step_labels.h"
#include "report/base/error.h"

/* Without this call, the rule is "auto". */
bool step_rule_choose(const char *setting, struct error *error);
const struct step_rule *step_rule_chosen(void);

#endif
