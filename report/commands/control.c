/* khook start, stop and mark. */
#include "report/live/control.h"

#include "report/base/text.h"
#include "report/commands/command.h"
#include "report/read/recording.h"

#define USUAL_WAIT_SECONDS 30

static int tell(const char *done, const struct control_answers *answers)
{
    size_t asked = answers->answered + answers->silent;
    text_write_plain(stdout, done);
    printf(": %zu of %zu process%s answered\n", answers->answered, asked, asked == 1 ? "" : "es");
    if (!answers->silent)
        return STATUS_OK;
    fflush(stdout);
    error_print("%zu did not answer in time, and will do so when they can; they may be suspended, or their disk full",
                answers->silent);
    return STATUS_FAILED;
}

/* `mark` is NULL unless the request is CONTROL_WRITE. */
static int ask(struct invocation *invocation, enum control_request request, const char *mark)
{
    double seconds = USUAL_WAIT_SECONDS;
    if (!command_real(invocation, "wait", &seconds))
        return STATUS_USAGE;
    struct error error;
    struct control_answers answers = {0};
    size_t path_at = mark ? 1 : 0;
    char *folder =
        input_find_run(invocation->operands.count > path_at ? invocation->operands.items[path_at] : NULL, &error);
    bool done = folder && control_ask(folder, (struct control_order){request, .mark = mark}, seconds, &answers, &error);
    free(folder);
    if (!done)
        return command_fail(&error);
    if (mark)
        return tell(arena_format(&invocation->arena, "marked %s", mark), &answers);
    return tell(request == CONTROL_START ? "recording started" : "recording stopped", &answers);
}

static int start(struct invocation *invocation)
{
    return ask(invocation, CONTROL_START, NULL);
}

static int stop(struct invocation *invocation)
{
    return ask(invocation, CONTROL_STOP, NULL);
}

static int mark(struct invocation *invocation)
{
    const char *name = invocation->operands.items[0];
    if (!recording_is_mark_name(name))
        return command_usage(invocation, "a mark's name is short, has no '/' and does not start with '.'");
    return ask(invocation, CONTROL_WRITE, name);
}

static const struct flag flags[] = {
    {"wait", "SECONDS", "how long to wait for the processes to answer (default 30)"},
    {0},
};

const struct command command_start = {
    .name = "start",
    .operands = "[PATH]",
    .summary = "switch recording on in a live run",
    .details = "Start the job with KHOOK_START=manual to have it wait for this. A run exists once the job uses CUDA.",
    .max_operands = 1,
    .flags = flags,
    .run = start,
};

const struct command command_stop = {
    .name = "stop",
    .operands = "[PATH]",
    .summary = "switch recording off in a live run; the job goes on",
    .max_operands = 1,
    .flags = flags,
    .run = stop,
};

const struct command command_mark = {
    .name = "mark",
    .operands = "NAME [PATH]",
    .summary = "name this moment of a live run, for --since and --until",
    .details = "To leave out the warm-up:\n\n"
               "  khook mark warm\n"
               "  khook report --since warm",
    .min_operands = 1,
    .max_operands = 2,
    .flags = flags,
    .run = mark,
};
