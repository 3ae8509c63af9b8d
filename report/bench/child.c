#include "report/bench/child.h"

#include <errno.h>
#include <string.h>
#include <sys/wait.h>

#include "common/job.h"
#include "common/settings.h"
#include "report/base/files.h"
#include "report/base/process.h"

#define LOG_LIMIT (4 << 20)

char *child_open_folder(struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *folder = process_open_folder(parent, "khook-bench");
    if (!folder)
        error_set(error, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
    return folder;
}

/* Of the user's settings only the choice of timer holds. The adapters stay off, since they would slow the host. */
static void set_environment(void *context)
{
    const char *recording = ((const struct child *)context)->recording;
    for (const struct setting *setting = settings_table; setting < settings_table + settings_count; setting++)
        if (strcmp(setting->variable, "KHOOK_TIMER") != 0 && strcmp(setting->variable, "KHOOK_CUPTI") != 0)
            unsetenv(setting->variable);
    unsetenv(JOB_VARIABLE);
    setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
    if (!recording)
        return;
    setenv("KHOOK_OUT", recording, 1);
    setenv("KHOOK_SHAPES", "off", 1);
    setenv("KHOOK_STACKS", "off", 1);
    setenv("KHOOK_QUIET", "on", 1);
    setenv("KHOOK_TIMELINE", "256M", 1);
}

static bool watch(void *context)
{
    const struct child *child = context;
    return child->watch && child->watch(child->context);
}

/* Python names its exception last, and a compiler its cause first. */
static void add_telling_line(struct buffer *ending, const char *log)
{
    struct buffer text = {0};
    const char *exception = NULL, *first_error = NULL;
    files_read(log, LOG_LIMIT, &text);
    char *rest = text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (*line != ' ' && strstr(line, "Error"))
            exception = line;
        if (!first_error && (strstr(line, "error") || strstr(line, "cannot ") || strstr(line, "Assertion") ||
                             !strncmp(line, "khook: the ", 11)))
            first_error = line;
    }
    if (exception || first_error)
        buffer_format(ending, ": %.400s", exception ? exception : first_error);
    buffer_free(&text);
}

static void describe_ending(struct buffer *ending, const struct child *child, enum process_outcome outcome, int status)
{
    if (outcome == PROCESS_NOT_STARTED)
        buffer_format(ending, "could not be started: %s", strerror(errno));
    else if (outcome == PROCESS_TIMED_OUT)
        buffer_format(ending, "timed out after %g s; --timeout gives it longer", child->timeout_s);
    else if (outcome == PROCESS_INTERRUPTED)
        buffer_add(ending, "was interrupted");
    else if (WIFSIGNALED(status))
        buffer_format(ending, "died of signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        buffer_format(ending, "ended with status %d", WEXITSTATUS(status));
    if (outcome == PROCESS_ENDED)
        add_telling_line(ending, child->log);
}

bool child_run(const struct child *child, struct buffer *ending)
{
    static const char *const UNDER_KHOOK[] = {"khook", "run", "--"};
    VECTOR(const char *) words = {0};
    for (size_t i = 0; child->recording && i < COUNT_OF(UNDER_KHOOK); i++)
        VECTOR_PUSH(words, UNDER_KHOOK[i]);
    for (const char *const *word = child->words; *word; word++)
        VECTOR_PUSH(words, *word);
    VECTOR_PUSH(words, NULL);
    struct process process = {
        .words = words.items,
        .program = child->recording ? "/proc/self/exe" : NULL,
        .log = child->log,
        .timeout_s = child->timeout_s,
        .prepare = set_environment,
        .watch = watch,
        .context = (void *)child,
    };
    int status;
    enum process_outcome outcome = process_run(&process, &status);
    describe_ending(ending, child, outcome, status);
    free(words.items);
    return outcome == PROCESS_ENDED && status == 0;
}
