/* The endings that run no exit handler. Each asks for one last write. They are called from signal handlers and vfork
 * children too, so the real functions are looked up beforehand. */
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include "collector/base/loader.h"
#include "collector/base/state.h"
#include "collector/life/collector.h"

#define EXPORT __attribute__((visibility("default")))
#define REAL_CALLS(X) X(_exit) X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(kill) X(raise)

static struct {
#define X(name) __typeof__(name) *name##_;
    REAL_CALLS(X)
#undef X
} real;
static _Atomic bool looked_up;

__attribute__((constructor)) static void look_up(void)
{
#define X(name) real.name##_ = (__typeof__(name) *)loader_dlsym(RTLD_NEXT, #name);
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

#define EXEC(name, ...) (collector_end(false), failed(REAL(name)(__VA_ARGS__)))

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return EXEC(execve, path, argv, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return EXEC(execv, path, argv);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return EXEC(execvp, file, argv);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return EXEC(execvpe, file, argv, envp);
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    return EXEC(fexecve, fd, argv, envp);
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
        return EXEC(execve, file, arguments, va_arg(rest, char *const *));
    if (form == SEARCHING)
        return EXEC(execvp, file, arguments);
    return EXEC(execv, file, arguments);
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
