#include "collector/life/reporter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "collector/base/clock.h"
#include "collector/base/loader.h"
#include "collector/base/memory.h"
#include "collector/base/notice.h"
#include "collector/disk/facts.h"

#define STACK_SIZE (64 << 10)
#define REPORT_WAIT (20 * SECOND)
#define MAX_VARIABLES 64
#define CLOSE_RANGE 436 /* the same on every architecture, and missing from older headers */

/* The two helpers below share the program's memory, like a vfork child, so they make only system calls. */
struct command {
    char *arguments[6];
    char *environment[MAX_VARIABLES + 1];
    bool detached;
    int error_descriptor; /* or -1 */
    char *stack;
};

/* Sanitizers take over clone() and expect a child with memory of its own. */
int __clone(int (*function)(void *), void *stack, int flags, void *argument,
            ...); // NOLINT(bugprone-reserved-identifier)

#define BARE __attribute__((no_sanitize("address", "thread")))

BARE static int execute(void *argument)
{
    const struct command *command = argument;
    /* The kernel's struct sigaction and sigset_t. No handler of the program's may run here. */
    const uint64_t default_action[4] = {0}, none = 0;
    for (int number = 1; number <= 64; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, sizeof none);
    if (command->detached)
        syscall(SYS_setsid);
    if (command->error_descriptor > STDERR_FILENO)
        syscall(SYS_dup3, command->error_descriptor, STDERR_FILENO, 0);
    struct rlimit limit = {1024, 1024};
    if (syscall(CLOSE_RANGE, 3, ~0U, 0) != 0 && syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0)
        for (rlim_t file = 3; file < limit.rlim_cur && file < 65536; file++)
            syscall(SYS_close, file);
    for (int file = 0; file < (command->error_descriptor >= 0 ? 2 : 3); file++) {
        syscall(SYS_close, file);
        syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    }
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
    syscall(SYS_execve, command->arguments[0], command->arguments, command->environment);
    return 127;
}

/* A child that ends without a signal and that wait() does not see, but only as long as it does not exec. So it stands
 * between the program and the command. */
BARE static int stand_between(void *argument)
{
    const struct command *command = argument;
    const struct timespec pause = {0, MILLISECOND};
    int child = __clone(execute, command->stack + STACK_SIZE, CLONE_VM | CLONE_VFORK | SIGCHLD, argument);
    for (uint64_t waited = 0; child > 0 && !command->detached && waited < REPORT_WAIT; waited += MILLISECOND) {
        if (syscall(SYS_wait4, child, NULL, WNOHANG, NULL) != 0)
            break;
        syscall(SYS_nanosleep, &pause, NULL);
    }
    return 0;
}

static bool is_command(const char *relative, char *path, size_t size)
{
    struct stat status;
    return loader_beside(relative, path, size) && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static void choose_environment(char **environment)
{
    static const char *const kept[] = {"KHOOK_", "TERM=", "NO_COLOR=", "COLUMNS=", "LANG=", "LC_", "TZ=", "TMPDIR="};
    int count = 0;
    for (char **entry = environ; entry && *entry; entry++)
        for (size_t i = 0; i < sizeof kept / sizeof *kept && count < MAX_VARIABLES; i++)
            if (strncmp(*entry, kept[i], strlen(kept[i])) == 0)
                environment[count++] = *entry;
}

static void run_finish(const char *folder, char *flag, char *value, bool detached)
{
    char path[PATH_MAX];
    struct stat error;
    sigset_t all, before;
    struct command command = {{path, "finish", (char *)folder, flag, value}, .detached = detached};
    /* A reader of a pipe waits for every process that holds it. */
    int descriptor = notice_stderr(&error);
    bool keeps = descriptor >= 0 && (!detached || S_ISREG(error.st_mode) || isatty(descriptor));
    command.error_descriptor = keeps ? descriptor : -1;
    choose_environment(command.environment);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (!is_command("khook", path, sizeof path) && !is_command("../bin/khook", path, sizeof path)) {
        notice_tell("no summary will be printed: the khook command is not beside the library; run 'khook report %s'",
                    folder);
    } else if ((command.stack = memory_map(2 * STACK_SIZE))) {
        int child = __clone(stand_between, command.stack + 2 * STACK_SIZE, CLONE_VM | CLONE_VFORK, &command);
        if (child > 0)
            syscall(SYS_wait4, child, NULL, __WCLONE, NULL);
        else
            notice_tell("no summary will be printed: cannot start a process: %m; run 'khook report %s'", folder);
        munmap(command.stack, 2 * STACK_SIZE);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void reporter_watch(const struct job *job, const char *folder)
{
    char claim[PATH_MAX];
    int adopts = 0;
    /* Such a process would become the watcher's parent, and if it waits for all its children, each for the other. */
    prctl(PR_GET_CHILD_SUBREAPER, &adopts);
    if (job->leader == 1 || getpid() == 1 || adopts)
        return;
    snprintf(claim, sizeof claim, "%s/.watcher-%s-%d", folder, facts_host(), (int)job->leader);
    if (mknod(claim, S_IFREG | 0600, 0) == 0 || errno != EEXIST)
        run_finish(folder, "--watch", NULL, true);
}

void reporter_alarm(const char *folder)
{
    run_finish(folder, "--alarm", NULL, false);
}

void reporter_leave(const struct job *job, const char *folder)
{
    char pid[16];
    snprintf(pid, sizeof pid, "%d", (int)getpid());
    if (job->supervised)
        return;
    /* Without khook the process would be gone by now. So Ctrl-C ends the command, and leaves the program's status. */
    struct sigaction ignore = {.sa_handler = SIG_IGN}, before;
    sigaction(SIGINT, &ignore, &before);
    run_finish(folder, "--leaving", pid, false);
    sigaction(SIGINT, &ignore, NULL); /* discards one that came while signals were blocked */
    sigaction(SIGINT, &before, NULL);
}
