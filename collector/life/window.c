#include "collector/life/window.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/state.h"
#include "collector/timer/timer.h"

#define CONTROL_PERIOD (100 * MILLISECOND)
#define STOP_WAIT (1500 * MILLISECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t opens_at, opened_steady, closed_steady, recorded;

static char control_path[PATH_MAX];
static uint64_t control_read_at;
static struct stat control_status;
static uint32_t requested, answered;
static bool mark_wanted;

static void set(bool on)
{
    pthread_mutex_lock(&lock);
    opens_at = 0;
    if (on && !state_recording()) {
        /* The timer first, so that no launch is counted without being timed. */
        timer_resume();
        opened_steady = clock_steady();
        state_set_recording(true);
        DEBUG("window", "recording is on");
    } else if (!on && state_recording()) {
        state_set_recording(false);
        DEBUG("window", "recording is off");
        closed_steady = clock_steady();
        recorded += closed_steady - opened_steady;
    }
    pthread_mutex_unlock(&lock);
}

/* Returns 1 for "start", 0 for "stop", and -1 if there is no new request or it holds neither. */
static int read_control(void)
{
    struct stat status;
    char text[64] = "";
    /* Opening is left for when there is news, since even a short-lived descriptor takes a number from the program. */
    if (stat(control_path, &status) != 0 ||
        (status.st_ino == control_status.st_ino && status.st_mtim.tv_nsec == control_status.st_mtim.tv_nsec &&
         status.st_mtim.tv_sec == control_status.st_mtim.tv_sec))
        return -1;
    int file = open(control_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return -1;
    uint32_t serial = 0;
    if (read(file, text, sizeof text - 1) > 0)
        serial = (uint32_t)strtoul(text, NULL, 10);
    close(file);
    control_status = status;
    if (!serial || serial == requested)
        return -1;
    /* The word after "write" is only for a process that has missed the request before. */
    bool missed = serial != requested + 1;
    requested = serial;
    mark_wanted = strstr(text, "write");
    DEBUG("window", "request %.*s", (int)strcspn(text, "\n"), text);
    if (mark_wanted && !missed)
        return -1;
    if (strstr(text, "start"))
        return 1;
    return strstr(text, "stop") ? 0 : -1;
}

void window_start(const char *folder)
{
    uint64_t start = state_settings()->start;
    snprintf(control_path, sizeof control_path, "%s/" JOB_CONTROL, folder);
    int wanted = read_control();
    answered = requested;
    mark_wanted = false;
    if (wanted == 1 || (wanted < 0 && start == 0))
        set(true);
    else if (wanted < 0 && start < START_PROFILER)
        opens_at = clock_steady() + start;
}

void window_profiler(bool on)
{
    if (state_started() && state_settings()->start == START_PROFILER)
        set(on);
}

void window_close(void)
{
    set(false);
}

uint64_t window_recorded_ns(void)
{
    pthread_mutex_lock(&lock);
    uint64_t total = recorded + (state_window_is_open() ? clock_steady() - opened_steady : 0);
    pthread_mutex_unlock(&lock);
    return total;
}

bool window_tick(void)
{
    uint64_t now = clock_steady(), duration = state_settings()->duration_ns;
    int wanted = -1;
    if (now - control_read_at >= CONTROL_PERIOD) {
        control_read_at = now;
        wanted = read_control();
    }
    pthread_mutex_lock(&lock);
    if (wanted < 0 && opens_at && now >= opens_at)
        wanted = 1;
    if (wanted < 0 && duration && state_recording() && now >= opened_steady + duration)
        wanted = 0;
    pthread_mutex_unlock(&lock);
    if (wanted >= 0)
        set(wanted);

    /* Switching the timer off would spoil the times of recorded work that is still running. The end of the process
     * stops the hooks but leaves the window open, so it is the window that is asked. */
    pthread_mutex_lock(&lock);
    bool settled = state_window_is_open() || timer_rest(clock_steady() - closed_steady > STOP_WAIT);
    pthread_mutex_unlock(&lock);
    if (!settled || answered == requested)
        return false;
    answered = requested;
    return true;
}

bool window_take_mark(void)
{
    bool is_due = mark_wanted && answered == requested;
    if (is_due)
        mark_wanted = false;
    return is_due;
}

uint32_t window_answered(void)
{
    return answered;
}
