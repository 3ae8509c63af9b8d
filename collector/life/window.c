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
#include "collector/launch/step.h"
#include "collector/tally/queue.h"
#include "collector/timer/timer.h"

#define CONTROL_PERIOD (100 * MILLISECOND)
#define STOP_WAIT (1500 * MILLISECOND)

/* Never held across a call into the timer, which may not return. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t opens_at, opened_steady, closed_steady, recorded;
static uint32_t openings, closings, settled_closings;
static struct format_window windows[FORMAT_WINDOWS];
static bool began_late, rest_is_due;

static char control_path[PATH_MAX];
static uint64_t control_read_at;
static struct stat control_status;
static uint32_t requested, answered;
static bool mark_wanted;
static struct detail_request detail_wanted;

static void open_window(bool mid_run)
{
    timer_begin_opening(mid_run);
    pthread_mutex_lock(&lock);
    opens_at = 0;
    if (!state_recording()) {
        opened_steady = clock_steady();
        began_late |= mid_run && !openings;
        windows[openings % FORMAT_WINDOWS] = (struct format_window){.start = clock_now()};
        openings++;
        state_set_recording(true);
        DEBUG("window", "recording is on");
    }
    pthread_mutex_unlock(&lock);
    timer_end_opening();
}

void window_close(void)
{
    pthread_mutex_lock(&lock);
    opens_at = 0;
    if (state_recording()) {
        state_set_recording(false);
        DEBUG("window", "recording is off");
        closed_steady = clock_steady();
        recorded += closed_steady - opened_steady;
        windows[(openings - 1) % FORMAT_WINDOWS].ns = closed_steady - opened_steady;
        closings++;
    }
    pthread_mutex_unlock(&lock);
    step_cut();
}

static void set(bool on)
{
    if (on)
        open_window(true);
    else
        window_close();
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
    /* The last word after "write" or "detail" is only for a process that has missed the request before. */
    bool missed = serial != requested + 1;
    requested = serial;
    mark_wanted = strstr(text, "write");
    DEBUG("window", "request %.*s", (int)strcspn(text, "\n"), text);
    const char *detail = strstr(text, "detail ");
    if (detail)
        detail_wanted = (struct detail_request){serial, strtoull(detail + strlen("detail "), NULL, 10) & INT64_MAX};
    if ((mark_wanted || detail) && !missed)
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
    detail_wanted.serial = 0;
    if (wanted == 1 || (wanted < 0 && start == 0))
        open_window(false);
    else if (wanted < 0 && start < START_PROFILER)
        opens_at = clock_steady() + start;
}

void window_profiler(bool on)
{
    if (state_started() && state_settings()->start == START_PROFILER)
        set(on);
}

void window_describe(struct format_state *state)
{
    pthread_mutex_lock(&lock);
    state->recorded_ns = recorded;
    state->openings = openings;
    state->began_late = began_late;
    memcpy(state->windows, windows, sizeof windows);
    if (state_window_is_open()) {
        uint64_t open_ns = clock_steady() - opened_steady;
        state->recorded_ns += open_ns;
        state->windows[(openings - 1) % FORMAT_WINDOWS].ns = open_ns;
    }
    pthread_mutex_unlock(&lock);
}

/* False while times of the window that has closed are still to come: switching the timer off would spoil them. The end
 * of the process stops the hooks but leaves the window open, so it is the window that is asked. */
static bool settle(void)
{
    pthread_mutex_lock(&lock);
    uint32_t closing = closings;
    bool impatient = clock_steady() - closed_steady > STOP_WAIT;
    pthread_mutex_unlock(&lock);
    if (closing == settled_closings || state_window_is_open())
        return true;
    bool launching = queue_any_launching();
    timer_flush();
    while (timer_gather()) {
    }
    if (!impatient && (launching || timer_expects_more()))
        return false;
    settled_closings = closing;
    rest_is_due = true;
    return true;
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

    if (!settle())
        return false;
    bool is_news = answered != requested;
    answered = requested;
    return is_news || rest_is_due;
}

void window_after_write(void)
{
    if (rest_is_due)
        timer_rest();
    rest_is_due = false;
}

bool window_take_mark(void)
{
    bool is_due = mark_wanted && answered == requested;
    if (is_due)
        mark_wanted = false;
    return is_due;
}

bool window_take_detail(struct detail_request *request)
{
    if (!detail_wanted.serial)
        return false;
    *request = detail_wanted;
    detail_wanted.serial = 0;
    return true;
}

uint32_t window_answered(void)
{
    return answered;
}
