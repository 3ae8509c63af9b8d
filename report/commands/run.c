#include <signal.h>
#include <unistd.h>

#include "common/settings.h"
#include "common/step_labels.h"
#include "report/analyze/buckets.h"
#include "report/analyze/capture.h"
#include "report/analyze/prepare.h"
#include "report/commands/command.h"
#include "report/commands/library.h"
#include "report/live/census.h"
#include "report/live/finish.h"
#include "report/live/no_work.h"
#include "report/live/preload.h"
#include "report/live/sampler.h"
#include "report/live/supervisor.h"

/* Workers often outlive their launcher by a moment. */
#define STRAGGLER_POLLS 100
#define STRAGGLER_POLL_MS 50

static struct error complaint;

static void keep_first_complaint(const char *line)
{
    if (!*complaint.text)
        error_set(&complaint, "%s", line);
}

/* The program may change its directory before the file is needed. */
static void export_absolute(const char *variable, const char *path)
{
    char *real = *path ? realpath(path, NULL) : NULL;
    if (real)
        setenv(variable, real, 1);
    free(real);
}

/* Only a profile can tell which kernel an operator's ID stands for. The latest run is where the user read it. */
static void export_operator_as_kernel(const struct settings *settings)
{
    const char *id = settings->capture;
    struct error error;
    /* No mangled name has "::", as in aten::mm. */
    bool is_id = (*id | 32) == 'o' && !id[1 + strspn(id + 1, "0123456789abcdefABCDEF")];
    if (!is_id && !strstr(id, "::"))
        return;
    struct profile *profile = prepare_run(settings->out, &(struct input_options){.without_timeline = true}, &error);
    char *kernel = NULL;
    if (profile)
        kernel = capture_setting_for(profile, id, &error);
    if (kernel) {
        error_print("capturing %s, the heaviest kernel of %s in the latest run", kernel, id);
        setenv("KHOOK_CAPTURE", kernel, 1);
    }
    free(kernel);
    profile_free(profile);
}

static int export_settings(const struct invocation *invocation, struct settings *settings)
{
    struct error error;
    if (command_export_settings(invocation) != STATUS_OK)
        return STATUS_USAGE;
    settings_load(settings, keep_first_complaint);
    if (*complaint.text) {
        error_print("%s", complaint.text);
        return STATUS_USAGE;
    }
    /* Better now than after an hour's run. */
    if (*settings->rules && !buckets_load_rules(settings->rules, &error))
        return command_usage(invocation, "%s", error.text);
    struct step_rule steps;
    if (!step_rule_read(&steps, settings->step, error.text, sizeof error.text))
        return command_usage(invocation, "%s", error.text);
    step_rule_free(&steps);
    export_operator_as_kernel(settings);
    buckets_forget_rules();
    export_absolute("KHOOK_RULES", settings->rules);
    export_absolute("KHOOK_CUPTI", settings->cupti);
    return STATUS_OK;
}

static bool export_preload(struct error *error)
{
    char *library = library_find(error);
    bool usable = library && preload_accepts(library, error);
    if (usable)
        preload_export(library);
    free(library);
    return usable;
}

struct own_processes {
    size_t all, running;
};

static struct own_processes count_own(const char *folder, const char *job)
{
    struct own_processes own = {0};
    struct census census;
    census_take(&census, folder);
    for (size_t i = 0; i < census.members.count; i++) {
        const struct member *member = &census.members.items[i];
        own.all += strcmp(member->job, job) == 0;
        own.running += strcmp(member->job, job) == 0 && member->local && member->ended == ENDED_RUNNING;
    }
    census_free(&census);
    return own;
}

/* False if the job has no recording there. */
static bool report_folder(const char *folder, const char *job)
{
    struct own_processes own = count_own(folder, job);
    for (int i = 0; own.running && i < STRAGGLER_POLLS && !supervisor_pause(STRAGGLER_POLL_MS); i++)
        own = count_own(folder, job);
    if (!own.all)
        return false;
    /* When a container's first process ends, so do all the others. */
    if (getpid() == 1) {
        finish_now(folder);
    } else if (!finish_if_last(folder, getpid()) && own.running) {
        /* The library's watcher reports when they have gone. */
        finish_save(folder);
        error_print(
            "%zu of the job's processes still use CUDA; %s has the figures so far, and gets the rest at the end",
            own.running, folder);
    }
    return true;
}

static int run(struct invocation *invocation)
{
    static struct settings settings;
    static struct job job;
    static char text[sizeof job + 64], folder[PATH_MAX], later_folder[PATH_MAX];
    struct error error;
    if (export_settings(invocation, &settings) != STATUS_OK)
        return STATUS_USAGE;
    const char *program = invocation->operands.items[0];
    job_create(&job, program, true);
    job_set_command(&job, invocation->operands.count, invocation->operands.items);
    job_print(&job, text, sizeof text);
    setenv(JOB_VARIABLE, text, 1);
    if (!job_folder(&job, settings.out, settings.run, folder, sizeof folder))
        return command_usage(invocation, "the path of the output folder is too long");

    int status = 0;
    VECTOR_PUSH(invocation->operands, NULL);
    sampler_start(folder);
    if (!export_preload(&error) || !supervisor_run(invocation->operands.items, &status, &error))
        return command_fail(&error);
    sampler_stop();
    signal(SIGPIPE, SIG_IGN);
    /* Another job of the same name may have finished the first folder meanwhile. */
    bool moved = job_folder(&job, settings.out, settings.run, later_folder, sizeof later_folder) &&
                 strcmp(folder, later_folder) != 0;
    bool seen = report_folder(folder, text);
    seen |= moved && report_folder(later_folder, text);
    if (!seen)
        no_work_explain(program, status, folder);
    return supervisor_end_like(status);
}

const struct command command_run = {
    .name = "run",
    .operands = "[--] PROGRAM [ARGUMENT...]",
    .summary = "profile a program, and print the summary however it ends",
    .details = "Signals are passed on, and khook ends as the program ended. Each option is also a variable, which "
               "works with LD_PRELOAD alone.",
    .min_operands = 1,
    .max_operands = ANY_NUMBER,
    .shares = SHARES_SETTINGS,
    .run = run,
};
