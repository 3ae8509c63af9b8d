#include "report/read/step_rule.h"

static struct step_rule chosen;

bool step_rule_choose(const char *setting, struct error *error)
{
    step_rule_free(&chosen);
    return step_rule_read(&chosen, setting, error->text, sizeof error->text);
}

const struct step_rule *step_rule_chosen(void)
{
    return &chosen;
}
