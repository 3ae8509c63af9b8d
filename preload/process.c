/* The endings that run no exit handler, which ask for one last write, and the ways to start a program. They are called
 * from signal handlers and vfork children too, so the real functions are looked up beforehand. */
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collector/base/loader.h"
#include "collector/base/state.h"
#include "collector/life/collector.h"
#include "preload/injection.h"

#define EXPORT __attribute__((visibility("default")))
#define REAL_CALLS(X) X(_exit) X(execve) X(execvpe) X(fexecve) X(posix_spawn) X(posix_spawnp) X(kill) X(raise)

static struct {
#define X(name) __typeof__(name) *name##_;
    REAL_CALLS(X)
#undef X
} real;
static _Atomic bool looked_up;

/* On x86-64, dlsym() before glibc 2.36 gives the oldest posix_spawn(), which runs a file of no known format in a shell.
 */
static void *newest_version(const char *name)
{
    void *found = loader_dlsym(RTLD_NEXT, name);
#ifdef __x86_64__
    if (strncmp(name, "posix_spawn", strlen("posix_spawn")) == 0 && found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
        found = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
#endif
    return found;
}

__attribute__((constructor)) static void look_up(void)
{
#define X(name) real.name##_ = (__typeof__(name) *)newest_version(#name);
    REAL_CALLS(X)
#undef X
    looked_up = true;
}

/* Another library's constructor may make these calls before khook's has run. */
static const __typeof__(real) *real_calls(void)
{
    if (!looked_up)
        look_up();
    return &real;
}

#define REAL(name) (real_calls()->name##_)

EXPORT void _exit(int status)
{
    collector_end(true);
    REAL(_exit)(status);
    __builtin_unreachable();
}

EXPORT void _Exit(int status)
{
    _exit(status);
}

static int failed(int result)
{
    collector_go_on();
    return result;
}

/* Python after Ctrl-C, and servers after SIGTERM, shut down in good order and then send the signal to themselves again,
 * to end with its status. */
static bool is_fatal_request(int number)
{
    struct sigaction action;
    return (number == SIGINT || number == SIGTERM || number == SIGHUP) && state_started() &&
           sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL;
}

/* The process lives on if it has blocked the signal. */
EXPORT int kill(pid_t pid, int sig)
{
    if (!is_fatal_request(sig) || pid != getpid())
        return REAL(kill)(pid, sig);
    collector_end(false);
    return failed(REAL(kill)(pid, sig));
}

EXPORT int raise(int sig)
{
    if (!is_fatal_request(sig))
        return REAL(raise)(sig);
    collector_end(false);
    return failed(REAL(raise)(sig));
}

static int exec_path(const char *path, char *const argv[], char *const envp[])
{
    INJECTION_APPLY(path, envp);
    collector_end(false);
    return failed(REAL(execve)(path, argv, envp));
}

static int exec_searching(const char *file, char *const argv[], char *const envp[])
{
    INJECTION_APPLY(file, envp);
    collector_end(false);
    return failed(REAL(execvpe)(file, argv, envp));
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return exec_path(path, argv, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return exec_path(path, argv, environ);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return exec_searching(file, argv, environ);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return exec_searching(file, argv, envp);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    INJECTION_APPLY(argv[0] ? argv[0] : "", envp);
    collector_end(false);
    return failed(REAL(fexecve)(fd, argv, envp));
}

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *file_actions,
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    INJECTION_APPLY(path, envp);
    return REAL(posix_spawn)(pid, path, file_actions, attrp, argv, envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *file_actions,
                        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    INJECTION_APPLY(file, envp);
    return REAL(posix_spawnp)(pid, file, file_actions, attrp, argv, envp);
}

enum listed { PLAIN, SEARCHING, WITH_ENVIRONMENT };

/* libc's list forms reach the system call without passing the hooks above. */
static int exec_listed(enum listed form, const char *file, const char *first, va_list rest)
{
    va_list counting;
    size_t count = 0;
    va_copy(counting, rest);
    for (const char *argument = first; argument; argument = va_arg(counting, const char *))
        count++;
    va_end(counting);
    char **arguments = alloca((count + 1) * sizeof *arguments);
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    if (form == WITH_ENVIRONMENT)
        return exec_path(file, arguments, va_arg(rest, char *const *));
    if (form == SEARCHING)
        return exec_searching(file, arguments, environ);
    return exec_path(file, arguments, environ);
}

#define LISTED(name, form, first_name)                            \
    EXPORT int name(const char *first_name, const char *arg, ...) \
    {                                                             \
        va_list rest;                                             \
        va_start(rest, arg);                                      \
        int result = exec_listed(form, first_name, arg, rest);    \
        va_end(rest);                                             \
        return result;                                            \
    }

LISTED(execl, PLAIN, path)
LISTED(execlp, SEARCHING, file)
LISTED(execle, WITH_ENVIRONMENT, path)
