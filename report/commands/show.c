#include "report/analyze/enclosing.h"
#include "report/commands/command.h"
#include "report/write/detail.h"
#include "report/write/enclosed.h"
#include "report/write/hints.h"

#define USUAL_ROWS 20

static int run(struct invocation *invocation)
{
    const char *const *paths = invocation->operands.items + 1;
    size_t path_count = invocation->operands.count - 1;
    uint64_t top = command_style(invocation).format == OUTPUT_JSON ? 0 : USUAL_ROWS;
    if (!command_count(invocation, "top", &top))
        return STATUS_USAGE;
    if (path_count && files_is_folder(invocation->operands.items[0]) && !files_exists(".", paths[0]) &&
        paths[0][0] != '/')
        return command_usage(invocation, "the ID comes first, and then the PATH");
    struct profile *profile;
    int status = command_load(invocation, paths, path_count, LOAD_WITHOUT_TIMELINE, &profile);
    if (status != STATUS_OK)
        return status;

    struct lookup found;
    struct error error;
    const char *wanted = invocation->operands.items[0];
    bool has_own_work = lookup_id(profile, wanted, &found, &error);
    const char *enclosing = has_own_work ? NULL : enclosing_find(profile, wanted);
    if (!has_own_work && !enclosing) {
        status = command_fail(&error);
    } else if (!command_output(invocation)) {
        status = STATUS_FAILED;
    } else {
        struct style style = command_style(invocation);
        char *hint = hints_paths(paths, path_count);
        if (style.format != OUTPUT_JSON)
            command_print_warnings(profile);
        if (style.format != OUTPUT_JSON && style.format != OUTPUT_MARKDOWN)
            style.format = OUTPUT_TEXT;
        if (enclosing)
            enclosed_write(profile, enclosing, invocation->out, &style, top, hint);
        else
            detail_write(profile, &found, invocation->out, &style, top, hint);
        free(hint);
    }
    profile_free(profile);
    return status;
}

static const struct flag flags[] = {
    {"top", "N", "the rows of each table; 0 gives all, and every stack in full"},
    {"format", "text|json|md", "the form of the output; by default the extension of -o, or text"},
    {0},
};

const struct command command_show = {
    .name = "show",
    .operands = "ID [PATH...]",
    .summary = "print all that is known of one kernel, operator, family or graph",
    .details =
        "Every table prints IDs. The beginning of one will do, and so will the name of an operator, for its heaviest "
        "shape, or of a kernel. The name of an operator that only calls others gives all the work inside it.",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .flags = flags,
    .shares = SHARES_OUTPUT | SHARES_SELECTION | SHARES_RULES | SHARES_PEAKS,
    .run = run,
};
