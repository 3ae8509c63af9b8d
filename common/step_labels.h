/* The names of ranges that mark a step: those that engines and PyTorch write, or those that KHOOK_STEP matches. Any
 * thread. */
#ifndef KHOOK_COMMON_STEP_LABELS_H
#define KHOOK_COMMON_STEP_LABELS_H

#include <regex.h>
#include <stddef.h>

#include "common/steps.h"

/* In rising order of how much they tell. */
enum step_label_kind { LABEL_NONE, LABEL_OPTIMIZER, LABEL_PROFILER, LABEL_ENGINE, LABEL_USER };

struct step_label {
    enum step_label_kind kind;
    bool is_idle; /* the engine had nothing to run */
    struct step_plan plan;
};

struct step_rule {
    enum { STEPS_AUTO, STEPS_OFF, STEPS_MATCH } mode;
    regex_t pattern; /* under STEPS_MATCH */
};

/* From the value of KHOOK_STEP. If that is bad, says why, and leaves STEPS_AUTO. */
bool step_rule_read(struct step_rule *rule, const char *setting, char *why, size_t size);
void step_rule_free(struct step_rule *rule);

struct step_label step_label_read(const struct step_rule *rule, const char *name);

/* Copies a label with '#' for each number, so that all its steps have one name. `pattern` has the room of `name`. */
void step_label_pattern(const char *name, char *pattern);

#endif
