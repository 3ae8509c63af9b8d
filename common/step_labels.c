#include "common/step_labels.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "common/expression.h"

#define LONGEST_SETTING 1024
#define MOST_DIGITS 9

bool step_rule_read(struct step_rule *rule, const char *setting, char *why, size_t size)
{
    rule->mode = strcasecmp(setting, "off") == 0 ? STEPS_OFF : STEPS_AUTO;
    if (rule->mode == STEPS_OFF || !*setting || strcasecmp(setting, "auto") == 0)
        return true;
    char posix[EXPRESSION_GROWTH * LONGEST_SETTING], cause[200] = EXPRESSION_TOO_LARGE;
    if (strlen(setting) < LONGEST_SETTING && !expression_is_too_large(setting)) {
        expression_write_posix(setting, posix);
        int status = regcomp(&rule->pattern, posix, REG_EXTENDED | REG_NOSUB);
        if (!status) {
            rule->mode = STEPS_MATCH;
            return true;
        }
        regerror(status, &rule->pattern, cause, sizeof cause);
    }
    snprintf(why, size, "KHOOK_STEP: '%.60s' is not auto, off or a regular expression (%s)", setting, cause);
    return false;
}

void step_rule_free(struct step_rule *rule)
{
    if (rule->mode == STEPS_MATCH)
        regfree(&rule->pattern);
    rule->mode = STEPS_AUTO;
}

/* Whether `name` begins with `form`, in which '#' is a number to keep, and '*' all up to the next ')'. */
static bool begins_with(const char *name, const char *form, uint32_t *numbers)
{
    for (; *form; form++) {
        if (*form == '*') {
            name += strcspn(name, ")");
            continue;
        }
        if (*form != '#') {
            if (*name++ != *form)
                return false;
            continue;
        }
        const char *first = name;
        uint32_t number = 0;
        for (; *name >= '0' && *name <= '9'; name++)
            number = number * 10 + (uint32_t)(*name - '0');
        if (name == first || name - first > MOST_DIGITS)
            return false;
        *numbers++ = number;
    }
    return true;
}

static bool starts_with(const char *name, const char *start)
{
    return strncmp(name, start, strlen(start)) == 0;
}

/* Detailed labels give sums of lengths after the tokens. */
static struct step_label read_vllm(const char *name)
{
    enum { PREFILL_REQUESTS, PREFILL_TOKENS, DECODE_REQUESTS, DECODE_TOKENS, COUNT };
    uint32_t counts[COUNT];
    const char *sizes = starts_with(name, "execute_") ? strstr(name, "_context_") : NULL;
    if (!sizes || (!begins_with(sizes, "_context_#(#*)_generation_#(#", counts) &&
                   !begins_with(sizes, "_context_#(sq#*)_generation_#(sq#", counts)))
        return (struct step_label){.kind = LABEL_NONE};
    struct step_plan plan =
        step_plan_of(counts[PREFILL_REQUESTS] + counts[DECODE_REQUESTS], counts[PREFILL_TOKENS], counts[DECODE_TOKENS]);
    return (struct step_label){LABEL_ENGINE, !plan.tokens, plan};
}

/* A draft's passes belong to the step that verifies them, and start none. */
static struct step_label read_sglang(const char *name)
{
    enum { REQUESTS, TOKENS, COUNT };
    uint32_t counts[COUNT] = {0};
    struct step_label label = {.kind = LABEL_ENGINE};
    if (begins_with(name, "step[DECODE bs=#", counts))
        label.plan = step_plan_of(counts[REQUESTS], 0, counts[REQUESTS]);
    else if (begins_with(name, "step[EXTEND bs=# toks=#", counts))
        label.plan = step_plan_of(counts[REQUESTS], counts[TOKENS], 0);
    else if (begins_with(name, "step[MIXED bs=#", counts))
        label.plan = (struct step_plan){PHASE_MIXED, .requests = counts[REQUESTS]};
    else if (begins_with(name, "step[TARGET_VERIFY bs=#", counts) || begins_with(name, "step[VERIFY bs=#", counts))
        label.plan = (struct step_plan){PHASE_DECODE, .requests = counts[REQUESTS]};
    else if (begins_with(name, "step[IDLE", counts))
        label.is_idle = true;
    else
        label.kind = LABEL_NONE;
    return label;
}

static struct step_label read_known(const char *name)
{
    struct step_label label = {LABEL_NONE, .plan.phase = PHASE_STEP};
    if (*name == 'e')
        return read_vllm(name);
    if (*name == 's')
        return read_sglang(name);
    if (*name == 'P' && starts_with(name, "ProfilerStep#"))
        label.kind = LABEL_PROFILER;
    if (*name == 'O' && starts_with(name, "Optimizer.step#"))
        label.kind = LABEL_OPTIMIZER;
    return label;
}

struct step_label step_label_read(const struct step_rule *rule, const char *name)
{
    if (rule->mode == STEPS_AUTO)
        return read_known(name);
    if (rule->mode == STEPS_OFF || regexec(&rule->pattern, name, 0, NULL, 0) != 0)
        return (struct step_label){.kind = LABEL_NONE};
    /* An engine's label keeps its sizes when the user names it. */
    struct step_label label = read_known(name);
    if (label.kind != LABEL_ENGINE)
        label = (struct step_label){.plan.phase = PHASE_STEP};
    label.kind = LABEL_USER;
    return label;
}

void step_label_pattern(const char *name, char *pattern)
{
    char last = 0;
    for (; *name; name++) {
        char next = *name >= '0' && *name <= '9' ? '#' : *name;
        if (next != '#' || last != '#')
            *pattern++ = next;
        last = next;
    }
    *pattern = 0;
}
