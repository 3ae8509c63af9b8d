#include "report/bench/child.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "common/job.h"
#include "common/settings.h"
#include "report/base/files.h"

#define POLL_US 20000
#define LOG_LIMIT (4 << 20)

static const int STOPPING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupted;

static void note_interruption(int number)
{
    interrupted = number;
}

bool child_interrupted(void)
{
    return interrupted;
}

static void handle_signals(void (*handler)(int))
{
    for (size_t i = 0; i < COUNT_OF(STOPPING_SIGNALS); i++)
        if (signal(STOPPING_SIGNALS[i], handler) == SIG_IGN)
            signal(STOPPING_SIGNALS[i], SIG_IGN);
}

char *child_open_folder(struct error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    char *folder = memory_format("%s/khook-bench-XXXXXX", parent), *whole = NULL;
    if (!mkdtemp(folder) || !(whole = realpath(folder, NULL)))
        error_set(error, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
    else
        handle_signals(note_interruption);
    signal(SIGCHLD, SIG_DFL);
    free(folder);
    return whole;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void child_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void child_close_folder(const char *folder)
{
    child_remove(folder);
    handle_signals(SIG_DFL);
}

/* Of the user's settings only the choice of timer holds. The adapters stay off, since they would slow the host. */
static void set_environment(const char *recording)
{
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

static _Noreturn void become(const struct child *child)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int log = open(child->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (log < 0 || nothing < 0)
        _exit(EXIT_FAILURE);
    dup2(nothing, STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    set_environment(child->recording);

    VECTOR(const char *) words = {0};
    static const char *const UNDER_KHOOK[] = {"khook", "run", "--"};
    for (size_t i = 0; child->recording && i < COUNT_OF(UNDER_KHOOK); i++)
        VECTOR_PUSH(words, UNDER_KHOOK[i]);
    for (const char *const *word = child->words; *word; word++)
        VECTOR_PUSH(words, *word);
    VECTOR_PUSH(words, NULL);
    execvp(child->recording ? "/proc/self/exe" : words.items[0], (char *const *)words.items);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", child->words[0], strerror(errno));
    _exit(127);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Python names its exception last, and a compiler its cause first. */
static void add_telling_line(struct buffer *ending, const char *log)
{
    struct buffer text = {0};
    const char *exception = NULL, *first_error = NULL;
    char *state;
    files_read(log, LOG_LIMIT, &text);
    for (char *line = text.length ? strtok_r(text.data, "\n", &state) : NULL; line;
         line = strtok_r(NULL, "\n", &state)) {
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

bool child_run(const struct child *child, struct buffer *ending)
{
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        become(child);
    if (pid < 0) {
        buffer_format(ending, "could not be started: %s", strerror(errno));
        return false;
    }
    setpgid(pid, pid);
    bool late = false;
    /* It is not reaped until its group has been ended, so that the number cannot pass to another process. */
    siginfo_t info = {0};
    for (double since = seconds(); !late && !interrupted; usleep(POLL_US)) {
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid)
            break;
        if (child->watch && child->watch(child->context))
            since = seconds();
        late = child->timeout_s > 0 && seconds() - since > child->timeout_s;
    }
    int status = 0;
    kill(-pid, SIGKILL);
    while (waitpid(pid, &status, 0) < 0 && errno == EINTR)
        continue;
    if (child->watch)
        child->watch(child->context);

    if (late)
        buffer_format(ending, "timed out after %g s; --timeout gives it longer", child->timeout_s);
    else if (interrupted)
        buffer_add(ending, "was interrupted");
    else if (WIFSIGNALED(status))
        buffer_format(ending, "died of signal %d (%s)", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        buffer_format(ending, "ended with status %d", WEXITSTATUS(status));
    if (!late && !interrupted)
        add_telling_line(ending, child->log);
    return status == 0;
}
