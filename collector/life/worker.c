#include "collector/life/worker.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "collector/base/clock.h"
#include "collector/base/notice.h"
#include "collector/base/wake.h"
#include "collector/cuda/driver.h"
#include "collector/life/glimpses.h"
#include "collector/life/pulse.h"
#include "collector/life/recording.h"
#include "collector/life/reporter.h"
#include "collector/life/window.h"
#include "collector/tally/queue.h"
#include "collector/tally/sample_flight.h"
#include "collector/tally/sample_store.h"
#include "collector/timer/timer.h"

#define TICK (20 * MILLISECOND)
#define WRITE_PERIOD (250 * MILLISECOND)
#define START_WAIT (10 * SECOND)
#define GPU_WAIT (1500 * MILLISECOND)
#define FINISH_WAIT (3 * SECOND) /* for the GPU and then the disk */
#define STACK_SIZE (1 << 20)

enum stage { STARTING, FAILED, CREATED, RUNNING, FINISH_WANTED, EXEC_WANTED, PAUSED, FINISHED };

static _Atomic uint32_t stage;
static const struct job *own_job;
static const char *own_folder;

static bool change_stage(uint32_t from, uint32_t to)
{
    bool changed = atomic_compare_exchange_strong(&stage, &from, to);
    wake_all_on(&stage);
    return changed;
}

static void wait_for_stage_to_pass(uint32_t passing, uint64_t ns)
{
    for (uint64_t now = clock_steady(), deadline = now + ns; stage == passing && now < deadline; now = clock_steady())
        wake_wait_on(&stage, passing, deadline - now);
}

static void gather(bool flush)
{
    if (flush)
        timer_flush();
    queue_drain();
    /* A bound, so that a GPU that is quicker than this thread cannot keep the totals from the disk. */
    for (int i = 0; i < 256 && timer_gather(); i++)
        recording_write_timeline();
    driver_define_wanted_devices();
    recording_write_timeline();
}

static void finish(void)
{
    /* The counts first: the process may be killed while it waits for the GPU. */
    gather(true);
    if (timer_expects_more())
        recording_write(false);
    for (uint64_t deadline = clock_steady() + GPU_WAIT; timer_expects_more() && clock_steady() < deadline;) {
        clock_pause();
        gather(true);
    }
    timer_flush_unfinished();
    gather(false);
    pulse_end();
    recording_write(true);
    sample_flight_gather(SAMPLE_AT_END);
    sample_store_write(true);
    notice_print();
}

static void run(void)
{
    uint64_t written_at = 0;
    for (uint32_t now = stage; now != FINISHED; now = stage) {
        if (now == FINISH_WANTED || now == EXEC_WANTED) {
            finish();
            change_stage(now, now == FINISH_WANTED ? FINISHED : PAUSED);
            wait_for_stage_to_pass(PAUSED, FINISH_WAIT);
            change_stage(PAUSED, RUNNING);
            if (stage == RUNNING)
                pulse_go_on();
            continue;
        }
        wake_clear();
        bool awaited = pulse_tick();
        bool due = window_tick() || awaited || clock_steady() - written_at >= WRITE_PERIOD;
        due |= glimpses_tick();
        gather(due);
        sample_flight_gather(due ? SAMPLE_BEFORE_WRITE : SAMPLE_ANY_ROUND);
        if (due) {
            written_at = clock_steady();
            pulse_before_write();
            recording_write(false);
            pulse_after_write();
            sample_store_write(false);
            /* These may switch CUPTI off, which is the likeliest call not to return. */
            window_after_write();
            glimpses_after_write();
            timer_check();
        }
        notice_print();
        if (stage == RUNNING)
            wake_sleep(glimpses_sleep_ns(TICK));
    }
}

static void *start(void *unused)
{
    wake_become_worker();
    prctl(PR_SET_NAME, "khook");
    bool created = recording_create(own_folder);
    if (created) {
        recording_write(false);
        reporter_watch(own_job, own_folder);
    }
    notice_print();
    if (change_stage(STARTING, created ? CREATED : FAILED) && created) {
        while (stage == CREATED)
            wake_wait_on(&stage, CREATED, SECOND);
        timer_enter_worker();
        pulse_start(own_folder);
        run();
    }
    return unused;
}

bool worker_start(const struct job *job, const char *folder)
{
    pthread_t thread;
    pthread_attr_t attributes;
    sigset_t all, before;
    own_job = job;
    own_folder = folder;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* The usual stack first, since the program's thread-local storage has to fit in it too. */
    int error = pthread_create(&thread, &attributes, start, NULL);
    if (error && pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0)
        error = pthread_create(&thread, &attributes, start, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    errno = error;
    if (error)
        notice_tell("not recording: cannot start a thread: %m");
    else
        wait_for_stage_to_pass(STARTING, START_WAIT);
    if (change_stage(STARTING, FAILED) && !error)
        notice_tell("not recording: %s does not answer; set KHOOK_OUT to a folder on a local disk", folder);
    return stage == CREATED;
}

void worker_begin(void)
{
    change_stage(CREATED, RUNNING);
}

void worker_finish(bool for_good)
{
    uint32_t wanted = for_good ? FINISH_WANTED : EXEC_WANTED;
    if (wake_is_worker())
        return;
    if (change_stage(RUNNING, wanted) || change_stage(PAUSED, wanted))
        wake_worker();
    wait_for_stage_to_pass(wanted, FINISH_WAIT);
}

void worker_go_on(void)
{
    change_stage(PAUSED, RUNNING);
}
