#include "report/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "report/base/buffer.h"

#define POLL_US 20000
#define SECONDS_AFTER_KILL 2

static const int STOPPING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t interrupted;

static void note_interruption(int number)
{
    interrupted = number;
}

int process_interruption(void)
{
    return interrupted;
}

static void handle_signals(void (*handler)(int))
{
    for (size_t i = 0; i < COUNT_OF(STOPPING_SIGNALS); i++)
        if (signal(STOPPING_SIGNALS[i], handler) == SIG_IGN)
            signal(STOPPING_SIGNALS[i], SIG_IGN);
}

char *process_open_folder(const char *parent, const char *name)
{
    handle_signals(note_interruption);
    signal(SIGCHLD, SIG_DFL);
    char *folder = memory_format("%s/%s-XXXXXX", parent, name), *whole = NULL;
    if (mkdtemp(folder))
        whole = realpath(folder, NULL);
    int cause = errno;
    if (!whole)
        handle_signals(SIG_DFL);
    free(folder);
    errno = cause;
    return whole;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void process_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

void process_close_folder(const char *folder)
{
    process_remove(folder);
    handle_signals(SIG_DFL);
}

static _Noreturn void become(const struct process *process)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int log = open(process->log, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (log < 0 || nothing < 0)
        _exit(EXIT_FAILURE);
    dup2(nothing, STDIN_FILENO);
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    process->prepare(process->context);
    execvp(process->program ? process->program : process->words[0], (char *const *)process->words);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", process->words[0], strerror(errno));
    _exit(127);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* It is not reaped until its group has been ended, so that the number cannot pass to another process. */
static bool has_ended(pid_t pid)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid;
}

static enum process_outcome wait_for(const struct process *process, pid_t pid)
{
    for (double since = seconds(); !interrupted; usleep(POLL_US)) {
        if (has_ended(pid))
            return PROCESS_ENDED;
        if (process->watch && process->watch(process->context))
            since = seconds();
        if (process->timeout_s > 0 && seconds() - since > process->timeout_s)
            return PROCESS_TIMED_OUT;
    }
    return PROCESS_INTERRUPTED;
}

/* A process that is stuck in the driver may outlive SIGKILL, so this wait has a deadline too. */
static void end_group(pid_t pid, int *status)
{
    kill(-pid, SIGKILL);
    kill(pid, SIGKILL);
    double deadline = seconds() + SECONDS_AFTER_KILL;
    while (waitpid(pid, status, WNOHANG) == 0 && seconds() < deadline)
        usleep(POLL_US);
}

enum process_outcome process_run(const struct process *process, int *status)
{
    *status = 0;
    fflush(NULL);
    pid_t pid = fork();
    if (pid == 0)
        become(process);
    if (pid < 0)
        return PROCESS_NOT_STARTED;
    setpgid(pid, pid);
    enum process_outcome outcome = wait_for(process, pid);
    end_group(pid, status);
    if (process->watch)
        process->watch(process->context);
    return outcome;
}
