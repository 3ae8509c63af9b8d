/* khook detail: times everything for a while, in a run that is below the full level of detail. */
#include <unistd.h>

#include "report/base/text.h"
#include "report/base/units.h"
#include "report/commands/command.h"
#include "report/live/census.h"
#include "report/live/control.h"
#include "report/read/input.h"
#include "report/read/liveness.h"

#define USUAL_WAIT_SECONDS 30
#define LONGEST_NS 86400000000000
#define POLL_MICROSECONDS 50000

typedef VECTOR(const char *) path_set;

static bool is_asked(const struct member *member)
{
    return member->ended == ENDED_RUNNING && !member->is_full;
}

/* A process that starts later takes no part. */
static bool find_asked(struct invocation *invocation, const char *folder, path_set *paths, struct error *error)
{
    struct census census;
    bool any_full = false;
    census_take(&census, folder);
    for (size_t i = 0; i < census.members.count; i++) {
        const struct member *member = &census.members.items[i];
        any_full |= member->ended == ENDED_RUNNING && member->is_full;
        if (is_asked(member))
            VECTOR_PUSH(*paths, arena_string(&invocation->arena, member->path));
    }
    census_free(&census);
    if (paths->count)
        return true;
    if (any_full)
        return error_set(error,
                         "this run times everything already; 'khook detail' is for KHOOK_DETAIL=light or sampled");
    return error_set(error, "no process of the job in %s is using CUDA; 'khook list' shows which runs are live",
                     folder);
}

struct outcome {
    size_t recorded, refused, unfinished;
    char refusal[sizeof(struct format_glimpses){0}.refusal];
};

static void add_member(struct outcome *outcome, const struct member *member, uint32_t serial)
{
    const struct format_glimpses *glimpses = &member->state.glimpses;
    if (glimpses->request >= serial && *glimpses->refusal) {
        snprintf(outcome->refusal, sizeof outcome->refusal, "%.*s", (int)sizeof outcome->refusal - 1,
                 glimpses->refusal);
        outcome->refused++;
    } else if (glimpses->request < serial && member->ended == ENDED_RUNNING) {
        outcome->unfinished++;
    } else {
        outcome->recorded += member->state.control >= serial;
    }
}

static struct outcome look(const char *folder, const path_set *paths, uint32_t serial)
{
    struct outcome outcome = {0};
    struct census census;
    census_take(&census, folder);
    for (size_t i = 0; i < census.members.count; i++)
        for (size_t p = 0; p < paths->count; p++)
            if (strcmp(paths->items[p], census.members.items[i].path) == 0)
                add_member(&outcome, &census.members.items[i], serial);
    census_free(&census);
    return outcome;
}

static int tell(const struct outcome *outcome, size_t asked)
{
    if (outcome->recorded)
        printf("timed everything in %zu of %zu process%s; 'khook report' has it\n", outcome->recorded, asked,
               asked == 1 ? "" : "es");
    fflush(stdout);
    if (outcome->refused)
        error_print("nothing has changed in %zu of %zu process%s: %s", outcome->refused, asked, asked == 1 ? "" : "es",
                    outcome->refusal);
    if (outcome->unfinished)
        error_print("%zu did not finish in time; they may be suspended, or capturing a graph", outcome->unfinished);
    if (!outcome->recorded && !outcome->refused && !outcome->unfinished)
        error_print("the job ended before it had seen the request");
    return outcome->recorded == asked ? STATUS_OK : STATUS_FAILED;
}

static int ask(const char *folder, const path_set *paths, uint64_t ns, double seconds)
{
    struct error error;
    struct control_answers answers;
    uint64_t began = liveness_now();
    if (!control_ask(folder, (struct control_order){CONTROL_DETAIL, .detail_ns = ns}, seconds, &answers, &error))
        return command_fail(&error);
    struct outcome outcome = look(folder, paths, answers.serial);
    while (outcome.unfinished && (double)(liveness_now() - began) < (double)ns + seconds * 1e9) {
        usleep(POLL_MICROSECONDS);
        outcome = look(folder, paths, answers.serial);
    }
    return tell(&outcome, paths->count);
}

static int run(struct invocation *invocation)
{
    uint64_t ns = 0;
    double seconds = USUAL_WAIT_SECONDS;
    const char *duration = invocation->operands.items[0];
    if (!settings_parse_time(duration, &ns) || !ns || ns > LONGEST_NS)
        return command_usage(invocation, "'%s' is not a time of up to a day, such as 500ms or 5s", duration);
    if (!command_real(invocation, "wait", &seconds))
        return STATUS_USAGE;
    struct error error;
    path_set paths = {0};
    char *folder = input_find_run(invocation->operands.count > 1 ? invocation->operands.items[1] : NULL, &error);
    bool can_ask = folder && find_asked(invocation, folder, &paths, &error);
    int status = can_ask ? ask(folder, &paths, ns, seconds) : command_fail(&error);
    free(paths.items);
    free(folder);
    return status;
}

static const struct flag flags[] = {
    {"wait", "SECONDS", "how much longer to wait for the processes to finish (default 30)"},
    {0},
};

const struct command command_detail = {
    .name = "detail",
    .operands = "DURATION [PATH]",
    .summary = "time everything for a while in a live light or sampled run",
    .details = "It attaches CUPTI, so that graphs' nodes get their times, and then lets go of it:\n\n"
               "  khook detail 5s\n"
               "  khook report",
    .min_operands = 1,
    .max_operands = 2,
    .flags = flags,
    .run = run,
};
