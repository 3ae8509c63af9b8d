/* From a command line to a profile that is ready for any table. */
#include <unistd.h>

#include "report/analyze/peaks.h"
#include "report/analyze/phases.h"
#include "report/analyze/prepare.h"
#include "report/analyze/selection.h"
#include "report/base/environment.h"
#include "report/commands/command.h"
#include "report/commands/flags.h"
#include "report/read/input.h"
#include "report/read/step_rule.h"
#include "report/write/views.h"

static int read_flags(const struct invocation *invocation, struct selection *selection)
{
    double tflops = 0, gbps = 0;
    if (!command_real(invocation, "peak-tflops", &tflops) || !command_real(invocation, "peak-gbps", &gbps))
        return STATUS_USAGE;
    peaks_override(tflops, gbps);
    const struct view_kind *kind = views_find(command_flag(invocation, "by"));
    *selection = (struct selection){
        .filter = command_flag(invocation, "filter"),
        .filter_on = kind ? kind->filter_on : FILTER_ON_ANY,
        .graph = command_flag(invocation, "graph"),
        .eager = command_flag(invocation, "eager"),
    };
    struct error error;
    if (!selection_check(selection, &error) || !step_rule_choose(environment_settings()->step, &error))
        return command_usage(invocation, "%s", error.text);
    return STATUS_OK;
}

static bool is_own_report(const char *path)
{
    return access(path, R_OK) == 0 && flags_choice("summary.json|summary.txt|shapes.json", files_base_name(path)) >= 0;
}

const char *command_rules(const struct invocation *invocation)
{
    const char *given = command_flag(invocation, "rules");
    const char *path = given ? given : environment_settings()->rules;
    return *path ? path : NULL;
}

int command_load(const struct invocation *invocation, const char *const *paths, size_t count, unsigned flags,
                 struct profile **profile)
{
    struct error error;
    struct selection selection;
    *profile = NULL;
    if (read_flags(invocation, &selection) != STATUS_OK)
        return STATUS_USAGE;
    const char *phase = command_flag(invocation, "phase") ?: "all";
    /* Steps that were not recorded are found in the timeline, and split each process's own sites. */
    if (strcmp(phase, "all") != 0)
        flags = flags & LOAD_WITHOUT_TIMELINE ? LOAD_WITHOUT_TIMELINE | LOAD_STEPS : 0;
    struct input_options options = {.without_timeline = flags & LOAD_WITHOUT_TIMELINE,
                                    .timeline_limit = flags & LOAD_RECENT_TIMELINE ? INPUT_RECENT_ENTRIES : 0};
    options.may_pool = flags & LOAD_POOLED && !selection.filter && !selection.graph && !selection.eager;
    options.with_steps = flags & LOAD_STEPS;
    options.since = command_flag(invocation, "since");
    options.until = command_flag(invocation, "until");

    *profile = input_read(paths, count, &options, &error);
    if (!*profile && count == 1 && is_own_report(paths[0]))
        error_set(&error, "%s is a report, not a profile; give the folder that it lies in", paths[0]);
    if (*profile && prepare_profile(*profile, command_rules(invocation), &error) &&
        phases_select(*profile, phase, &error) && selection_apply(*profile, &selection, &error))
        return STATUS_OK;
    profile_free(*profile);
    *profile = NULL;
    return command_fail(&error);
}

void command_print_warnings(const struct profile *profile)
{
    for (size_t i = 0; i < profile->warnings.count; i++)
        error_print("warning: %s", profile->warnings.items[i]);
}
