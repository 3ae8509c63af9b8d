#include "report/write/status.h"

#include "report/analyze/prepare.h"
#include "report/commands/command.h"
#include "report/write/hints.h"

static int run(struct invocation *invocation)
{
    struct error error;
    struct profile *profile = prepare_pulses(invocation->operands.items, invocation->operands.count, &error);
    if (!profile)
        return command_fail(&error);
    struct verdict verdict;
    verdict_reach(&verdict, profile);
    const char *format = command_flag(invocation, "format");
    if (format && strcmp(format, "json") == 0) {
        struct json json = {.out = stdout, .indented = 2};
        json_object(&json, NULL);
        json_int(&json, "format", 1);
        status_write_json(&json, &verdict);
        json_end(&json);
    } else {
        struct style style = style_for(stdout);
        char *hint = hints_paths(invocation->operands.items, invocation->operands.count);
        status_write_text(profile, stdout, &style, &(struct status_options){.path_hint = hint});
        free(hint);
    }
    command_print_warnings(profile);
    int status = verdict_is_alarm(&verdict) ? STATUS_CHECK_FAILED : STATUS_OK;
    verdict_free(&verdict);
    profile_free(profile);
    return status;
}

static const struct flag flags[] = {
    {"format", "text|json", "the form of the output"},
    {0},
};

const struct command command_status = {
    .name = "status",
    .operands = "[PATH...]",
    .summary = "say whether a run is stuck or has faulted, and where",
    .details =
        "It reads only the run's files, so the job may be alive or dead. It ends with 3 if the run is stuck or has "
        "faulted, and so can serve as a liveness probe. Several PATHs are merged as ranks of one job.",
    .max_operands = ANY_NUMBER,
    .flags = flags,
    .run = run,
};
