#include "report/doctor/trial.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/base/process.h"
#include "report/live/preload.h"
#include "report/read/input.h"

#define MAX_OUTPUT (1 << 20)
#define RUN_NAME "run"

static char *make_folder(void)
{
    const char *places[] = {getenv("TMPDIR"), "/tmp", "/dev/shm", "."};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = process_open_folder(places[i] && *places[i] ? places[i] : "/tmp", "khook-doctor");
        if (path)
            return path;
    }
    return NULL;
}

/* Of the user's settings, only those that choose the timer apply to a trial. */
static void set_environment(const struct doctor *doctor, enum trial_kind kind, const char *folder)
{
    static struct job job;
    static char text[sizeof job + 64];
    for (char **entry = environ; *entry;) {
        if (strncmp(*entry, "KHOOK_", strlen("KHOOK_")) == 0)
            for (char **later = entry; *later; later++)
                later[0] = later[1];
        else
            entry++;
    }
    preload_withdraw();
    setenv("CUDA_CACHE_DISABLE", "1", 1);
    if (kind == TRIAL_BARE)
        return;
    preload_export(doctor->library);
    /* As under `khook run`, so that no report is written while this command lives. */
    job_create(&job, "doctor", true);
    job.leader = getppid();
    job_print(&job, text, sizeof text);
    setenv(JOB_VARIABLE, text, 1);
    setenv("KHOOK_OUT", folder, 1);
    setenv("KHOOK_RUN", RUN_NAME, 1);
    setenv("KHOOK_TIMELINE", "0", 1);
    setenv("KHOOK_CUPTI", doctor->settings->cupti, 1);
    if (kind == TRIAL_WITH_EVENTS || doctor->settings->timer == TIMER_WANTED_EVENTS)
        setenv("KHOOK_TIMER", "events", 1);
}

struct setup {
    const struct doctor *doctor;
    enum trial_kind kind;
    const char *folder;
};

static void prepare(void *context)
{
    const struct setup *setup = context;
    set_environment(setup->doctor, setup->kind, setup->folder);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

static char *read_text(struct doctor *doctor, const char *folder, const char *name)
{
    struct buffer text = {0};
    files_read(arena_format(&doctor->arena, "%s/%s", folder, name), MAX_OUTPUT, &text);
    char *kept = arena_string(&doctor->arena, buffer_text(&text));
    buffer_free(&text);
    return kept;
}

static void read_results(struct doctor *doctor, struct trial *trial, const char *folder)
{
    char *rest = read_text(doctor, folder, "answers");
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " ");
        VECTOR_PUSH(trial->answers, (struct profile_note){name, line ? line : ""});
    }
    struct error error;
    const char *run = arena_format(&doctor->arena, "%s/" RUN_NAME, folder);
    if (files_is_folder(run))
        trial->profile = input_read(&run, 1, &(struct input_options){.without_timeline = true}, &error);
    if (trial->profile && trial->profile->processes.count)
        trial->recorded = trial->profile->processes.items[0];
}

static const char *describe_mishap(struct doctor *doctor, const struct trial *trial, bool ended, int status,
                                   const char *folder)
{
    struct arena *arena = &doctor->arena;
    const char *step = trial_answer(trial, "step"), *last_line = NULL;
    const char *where = step ? arena_format(arena, " in %s", step) : "";
    if (!ended)
        return arena_format(arena, "hung for %llu s%s", (unsigned long long)doctor->timeout_s, where);
    if (WIFSIGNALED(status))
        return arena_format(arena, "crashed (%s)%s", strsignal(WTERMSIG(status)), where);
    if (!WEXITSTATUS(status) && trial_answer(trial, "done"))
        return NULL;
    char *rest = read_text(doctor, folder, "output");
    for (char *line; (line = strsep(&rest, "\n"));)
        last_line = *line ? line : last_line;
    return arena_format(arena, "ended with status %d%s%s%.200s", WEXITSTATUS(status), where, last_line ? ": " : "",
                        last_line ? last_line : "");
}

static void run_in(struct doctor *doctor, struct trial *trial, struct setup *setup, const char *const *probe)
{
    VECTOR(const char *) words = {0};
    for (; *probe; probe++)
        VECTOR_PUSH(words, *probe);
    VECTOR_PUSH(words, arena_format(&doctor->arena, "%s/answers", setup->folder));
    VECTOR_PUSH(words, NULL);
    struct process process = {
        .words = words.items,
        .log = arena_format(&doctor->arena, "%s/output", setup->folder),
        .timeout_s = (double)doctor->timeout_s,
        .prepare = prepare,
        .context = setup,
    };
    int status;
    enum process_outcome outcome = process_run(&process, &status);
    trial->started = outcome != PROCESS_NOT_STARTED;
    if (trial->started) {
        read_results(doctor, trial, setup->folder);
        trial->mishap = describe_mishap(doctor, trial, outcome == PROCESS_ENDED, status, setup->folder);
    } else {
        trial->mishap = arena_format(&doctor->arena, "could not start: %s", strerror(errno));
    }
    free(words.items);
}

void trial_run(struct doctor *doctor, struct trial *trial, enum trial_kind kind, const char *const *words)
{
    static const char *const driver_probe[] = {"/proc/self/exe", "probe", NULL};
    *trial = (struct trial){0};
    char *folder = make_folder();
    if (!folder) {
        trial->mishap = arena_format(&doctor->arena, "could not get a temporary folder: %s", strerror(errno));
        return;
    }
    run_in(doctor, trial, &(struct setup){doctor, kind, folder}, words ? words : driver_probe);
    process_close_folder(folder);
    free(folder);
    /* It takes effect now that the folder is gone. */
    if (process_interruption())
        raise(process_interruption());
}

const char *trial_answer(const struct trial *trial, const char *name)
{
    for (size_t i = trial->answers.count; i--;)
        if (strcmp(trial->answers.items[i].name, name) == 0)
            return trial->answers.items[i].value;
    return NULL;
}

void trial_free(struct trial *trial)
{
    if (trial->profile)
        profile_free(trial->profile);
    free(trial->answers.items);
    *trial = (struct trial){0};
}
