#include <sys/stat.h>
#include <unistd.h>

#include "report/analyze/phases.h"
#include "report/commands/command.h"
#include "report/write/hints.h"
#include "report/write/html.h"
#include "report/write/prose.h"
#include "report/write/summary.h"
#include "report/write/views.h"

/* What goes into `head` or `less` mostly ends up on the terminal that stderr is on. */
static struct style fitted_for_pipe(struct style style, FILE *out)
{
    struct stat status;
    size_t terminal = style_for(stderr).width;
    if (!style.width && terminal < SUMMARY_WIDTH && fstat(fileno(out), &status) == 0 && S_ISFIFO(status.st_mode))
        style.width = terminal;
    return style;
}

static void write_summary(const struct invocation *invocation, struct profile *profile, struct style style, size_t top)
{
    struct findings findings;
    if (style.format != OUTPUT_JSON && !command_flag(invocation, "phase"))
        phases_leave_out_startup(profile);
    findings_build(&findings, profile);
    char *hint = hints_paths(invocation->operands.items, invocation->operands.count);
    struct summary_options options = {.style = fitted_for_pipe(style, invocation->out), .top = top, .path_hint = hint};
    if (style.format == OUTPUT_JSON)
        summary_write_json(profile, &findings, invocation->out, top);
    else
        summary_write_text(profile, &findings, invocation->out, &options);
    free(hint);
    findings_free(&findings);
}

static void write_view(const struct profile *profile, FILE *out, struct style style, const struct view_kind *by,
                       size_t top)
{
    struct view view;
    view_build(&view, profile, by, top);
    view_note_estimates(&view, profile);
    if (style.format != OUTPUT_JSON)
        command_print_warnings(profile);
    if (profile->selection)
        view_note(&view, "only %s", profile->selection);
    /* A total that stands for less than the run must not pass unremarked. */
    for (size_t i = 0; style.format == OUTPUT_CSV && by->needs_timeline && i < view.notes.count; i++)
        error_print("%s", view.notes.items[i]);
    struct buffer dropped = {0};
    table_name_dropped(&view.table, &style, &dropped);
    if (dropped.length)
        view_note(&view, "a wider terminal also shows: %s", dropped.data);
    buffer_free(&dropped);
    view_write(&view, profile, out, &style);
    view_free(&view);
}

static int run(struct invocation *invocation)
{
    uint64_t top = 0;
    if (!command_count(invocation, "top", &top))
        return STATUS_USAGE;
    const struct view_kind *by = views_find(command_flag(invocation, "by"));
    enum output_format format = command_style(invocation).format;
    if (by && format == OUTPUT_HTML)
        return command_usage(invocation, "the page has every table, so it takes no --by");
    if (format == OUTPUT_HTML && !command_flag(invocation, "output") && isatty(STDOUT_FILENO))
        return command_usage(invocation, "the page is for a browser; write it with '-o report.html'");
    if (!by && format == OUTPUT_CSV)
        by = &view_kernel;

    struct profile *profile;
    unsigned flags = LOAD_RECENT_TIMELINE;
    if (by)
        flags = by->needs_timeline ? 0 : LOAD_WITHOUT_TIMELINE;
    else if (format != OUTPUT_HTML)
        flags |= LOAD_POOLED;
    int status = command_load(invocation, invocation->operands.items, invocation->operands.count, flags, &profile);
    if (status != STATUS_OK)
        return status;
    FILE *out = command_output(invocation);
    if (out && by)
        write_view(profile, out, command_style(invocation), by, top);
    else if (out && format == OUTPUT_HTML)
        html_write(profile, out);
    else if (out)
        write_summary(invocation, profile, command_style(invocation), top);
    profile_free(profile);
    return out ? STATUS_OK : STATUS_FAILED;
}

static const struct flag flags[] = {
    {"by", VIEWS_REPORTED,
     "one table, with a total row; 'name' is an operator over all its shapes, 'family' over the sizes that move, 'op' "
     "each shape"},
    {"top", "N", "only the N heaviest rows"},
    {"format", "text|json|csv|md|html", "the form of the output; by default the extension of -o, or text"},
    {0},
};

const struct command command_report = {
    .name = "report",
    .operands = "[PATH...]",
    .summary = "print the summary of a run or a trace, or one table of it",
    .details = "Several PATHs are merged as ranks of one job. The job may still be running.\n\n"
               "  khook report --by op --top 20\n"
               "  khook report --by range --since warm --format csv -o ranges.csv",
    .max_operands = ANY_NUMBER,
    .flags = flags,
    .shares = SHARES_OUTPUT | SHARES_SELECTION | SHARES_RULES | SHARES_PEAKS,
    .run = run,
};
