#include "collector/life/collector.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/base/debug.h"
#include "collector/base/loader.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/cuda/driver.h"
#include "collector/disk/facts.h"
#include "collector/disk/file.h"
#include "collector/launch/sampling.h"
#include "collector/launch/step.h"
#include "collector/life/glimpses.h"
#include "collector/life/reporter.h"
#include "collector/life/window.h"
#include "collector/life/worker.h"
#include "collector/site/site.h"
#include "collector/site/stack.h"
#include "collector/tally/busy.h"
#include "collector/tally/glimpsed.h"
#include "collector/tally/holdings.h"
#include "collector/tally/mirrors.h"
#include "collector/tally/steps.h"
#include "collector/tally/timeline.h"
#include "collector/tally/totals.h"
#include "collector/timer/timer.h"

#define MOST_UNPROFILED_BYTES 512
#define FEWEST_DESCRIPTORS 32 /* khook keeps three */

static struct job job;
static bool has_job;
static _Atomic bool is_injected;
static char folder[PATH_MAX];
static _Atomic pid_t recording_pid; /* tells the process that records from its vfork and fork children */

const char *collector_folder(void)
{
    return folder;
}

/* A shell, or `env`, starts one job after another and is none itself. */
static bool is_shell(const char *program)
{
    static const char *const shells[] = {"sh",  "bash", "dash", "zsh",  "ksh",     "mksh",
                                         "ash", "csh",  "tcsh", "fish", "busybox", "env"};
    program += *program == '-';
    for (size_t i = 0; i < sizeof shells / sizeof *shells; i++)
        if (strcmp(program, shells[i]) == 0)
            return true;
    return false;
}

/* Empty while a library that the program links starts CUDA before khook's constructor. */
static struct {
    size_t count;
    const char *const *words;
} started_as;

static void join_or_lead_job(void)
{
    const char *inherited = getenv(JOB_VARIABLE);
    has_job = inherited && job_parse(&job, inherited);
    if (has_job || is_shell(program_invocation_short_name))
        return;
    char text[sizeof job + 64];
    job_create(&job, program_invocation_short_name, false);
    job_set_command(&job, started_as.count, started_as.words);
    job_print(&job, text, sizeof text);
    setenv(JOB_VARIABLE, text, 1);
    has_job = true;
}

/* Not through state_settings(), whose first call fixes the settings until CUDA starts. */
static void start_log_early(void)
{
    static struct settings settings;
    if (!getenv("KHOOK_DEBUG"))
        return;
    settings_load(&settings, NULL);
    debug_on = settings.debug;
}

static void prepare_once(void)
{
    start_log_early();
    notice_note_stderr();
    loader_note_path();
    join_or_lead_job();
}

/* A library that the program links may start CUDA before khook's constructor has run. */
static void prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare_once);
}

/* Whether this process is to have the run reported when it exits. If so, `folder` is the run's. */
static bool reports_at_exit(void)
{
    static struct settings settings;
    pid_t self = getpid();
    if (recording_pid == self)
        return true;
    if (!has_job || job.leader != self)
        return false;
    settings_load(&settings, NULL);
    return job_folder(&job, settings.out, settings.run, folder, sizeof folder) && access(folder, F_OK) == 0;
}

void collector_note_unprofiled(const char *program)
{
    int saved = errno;
    struct settings settings;
    char path[PATH_MAX + sizeof "/" JOB_UNPROFILED], line[NAME_MAX + 2];
    settings_load(&settings, NULL);
    if (has_job && job_folder(&job, settings.out, settings.run, path, PATH_MAX)) {
        stpcpy(path + strlen(path), "/" JOB_UNPROFILED);
        int length = snprintf(line, sizeof line, "%.*s\n", NAME_MAX, basename(program));
        int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
        if (file >= 0 && lseek(file, 0, SEEK_END) < MOST_UNPROFILED_BYTES)
            (void)!write(file, line, (size_t)length);
        if (file >= 0)
            close(file);
    }
    errno = saved;
}

static void before_exit_handlers(void *unused)
{
    int saved = errno;
    (void)unused;
    if (reports_at_exit())
        notice_keep_stderr();
    errno = saved;
}

/* exit() runs the calling thread's destructors before any exit handler. This is how C++ registers them. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *argument, void *address_in_library);

__attribute__((constructor)) static void on_load(int count, char **arguments)
{
    int saved = errno;
    facts_note_arguments(count, arguments);
    started_as.count = arguments ? (size_t)count : 0;
    started_as.words = (const char *const *)arguments;
    prepare();
    if (has_job)
        __cxa_thread_atexit_impl(before_exit_handlers, NULL, &job);
    errno = saved;
}

static void print_notices(void)
{
    sigset_t quiet, before, pending_before;
    sigemptyset(&quiet);
    sigaddset(&quiet, SIGPIPE);
    sigaddset(&quiet, SIGXFSZ);
    sigaddset(&quiet, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &quiet, &before);
    sigpending(&pending_before);
    notice_print();
    /* Takes back what that write raised, and leaves what was the program's. */
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigismember(&pending_before, number) == 1)
            sigdelset(&quiet, number);
    while (sigtimedwait(&quiet, NULL, &(struct timespec){0}) > 0) {
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void collector_end(bool for_good)
{
    int saved = errno;
    if (recording_pid && recording_pid == getpid()) {
        if (for_good)
            state_word = 0;
        worker_finish(for_good);
    }
    errno = saved;
}

void collector_go_on(void)
{
    int saved = errno;
    if (recording_pid && recording_pid == getpid())
        worker_go_on();
    errno = saved;
}

static void on_exit_with_driver(void)
{
    collector_end(true);
}

/* By now the driver has shut down, and only files can be written. */
__attribute__((destructor)) static void on_unload(void)
{
    int saved = errno;
    collector_end(true);
    if (reports_at_exit()) {
        reporter_leave(&job, folder);
        print_notices();
    }
    errno = saved;
}

/* The child of a process that has started CUDA cannot use it, and must not touch its parent's recording. */
static void in_forked_child(void)
{
    state_word = 0;
    timer_abandon();
    file_abandon();
}

static void complain(const char *line)
{
    notice_tell("%s; it is ignored", line);
}

static bool create_recording(void)
{
    const struct settings *settings = state_settings();
    if (!has_job)
        job_create(&job, program_invocation_short_name, false);
    if (!job_folder(&job, settings->out, settings->run, folder, sizeof folder)) {
        notice_tell("not recording: the path of the output folder is too long; set KHOOK_OUT to a shorter one");
        return false;
    }
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && descriptors.rlim_cur < FEWEST_DESCRIPTORS) {
        notice_tell("not recording: the program needs the few descriptors that it may open; raise 'ulimit -n'");
        return false;
    }
    if (!site_start() || !totals_start() || !mirrors_start() || !busy_start() || !steps_start() || !holdings_start() ||
        !glimpsed_start()) {
        notice_tell("not recording: out of memory");
        return false;
    }
    timeline_start(settings->timeline_bytes);
    facts_define(&job);
    return worker_start(&job, folder);
}

static void start(void)
{
    prepare();
    driver_open();
    state_load_settings(complain, !is_injected);
    debug_on = state_settings()->debug;
    if (create_recording()) {
        recording_pid = getpid();
        pthread_atfork(NULL, NULL, in_forked_child);
        if (state_settings()->stacks != STACKS_OFF)
            stack_start();
        timer_start();
        glimpses_start();
        /* Registered after the driver's and CUPTI's own, so it runs while both still work. */
        atexit(on_exit_with_driver);
        at_quick_exit(on_exit_with_driver);
        sampling_enabled = state_settings()->values != VALUES_OFF;
        state_word = STATE_STARTED | (state_is_full() ? 0 : STATE_NAMELESS);
        window_start(folder);
        step_start();
        worker_begin();
    }
    print_notices();
    dlerror();
}

void collector_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    static __thread bool starting;
    /* CUPTI calls the driver as it starts. */
    if (starting || state_started())
        return;
    int saved = errno;
    starting = true;
    if (driver_handle())
        pthread_once(&once, start);
    starting = false;
    errno = saved;
}

void collector_start_injected(void)
{
    is_injected = true;
    collector_start();
}
