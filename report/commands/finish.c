/* What the library starts to get a run reported. It is not for users, and so not in the help. */
#include "report/live/finish.h"

#include <limits.h>

#include "common/job.h"
#include "report/commands/command.h"
#include "report/live/alarm.h"
#include "report/live/sampler.h"

/* `khook run` has a sampler of its own, which has the program's whole environment. */
static void watch(const char *folder)
{
    static struct job job;
    const char *text = getenv(JOB_VARIABLE);
    if (!text || !job_parse(&job, text) || !job.supervised)
        sampler_start(folder);
    finish_watch(folder);
    sampler_stop();
}

static int run(struct invocation *invocation)
{
    uint64_t leaving = 0;
    if (!command_count(invocation, "leaving", &leaving))
        return STATUS_USAGE;
    if (command_flag(invocation, "watch"))
        watch(invocation->operands.items[0]);
    else if (command_flag(invocation, "alarm"))
        alarm_announce(invocation->operands.items[0]);
    else
        finish_if_last(invocation->operands.items[0], leaving <= INT_MAX ? (pid_t)leaving : 0);
    return STATUS_OK;
}

static const struct flag flags[] = {
    {"leaving", "PID", "report if no process of the run but this one is left on the host"},
    {"watch", NULL, "wait until none is left, and then report"},
    {"alarm", NULL, "say that the run is stuck, or no longer is, unless that has been said"},
    {0},
};

const struct command command_finish = {
    .name = "finish",
    .operands = "FOLDER",
    .min_operands = 1,
    .max_operands = 1,
    .flags = flags,
    .run = run,
};
