#include "collector/life/pulse.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "collector/base/clock.h"
#include "collector/base/debug.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/base/wake.h"
#include "collector/disk/file.h"
#include "collector/launch/collectives.h"
#include "collector/launch/work.h"
#include "collector/life/deadlock.h"
#include "collector/life/reporter.h"
#include "collector/tally/holdings.h"
#include "collector/tally/open_calls.h"
#include "collector/tally/progress.h"
#include "collector/tally/queue.h"
#include "collector/tally/tally.h"
#include "collector/timer/timer.h"

#define PERIOD (250 * MILLISECOND)
#define SUSPENSION (3 * SECOND) /* a longer pause between two pulses is not the program's doing */
#define WORKER_PATIENCE (2 * SECOND)
#define WRITE_WAIT SECOND
#define PROMPT_REFUSALS 16 /* after so many, only one a second is waited for */
#define SETTLING_PULSES 3  /* by then the other ranks have seen what this one has */

/* Only khook's two threads take it. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    struct format_record head;
    struct format_pulse body;
} record;
static uint64_t offset, awake_since;
static uint32_t epoch = 1;
static bool ended, deadlocked;

static const char *own_folder;
static _Atomic uint64_t worker_seen, fault_time;
static _Atomic uint32_t writes_wanted, writes_done, fault, faulty_site;
static const char *_Atomic fault_call;
static _Atomic bool exited_well;

/* The worker's. */
static uint32_t writes_begun;
static bool looked_at_fault;

static void wait_for_write(void)
{
    if (wake_is_worker())
        return;
    int saved = errno;
    uint32_t wanted = ++writes_wanted;
    wake_worker();
    uint64_t deadline = clock_steady() + WRITE_WAIT;
    for (uint32_t done = writes_done; done < wanted && clock_steady() < deadline; done = writes_done)
        wake_wait_on(&writes_done, done, WRITE_WAIT / 10);
    errno = saved;
}

static bool is_sticky(int result)
{
#define X(number, name, ...) result == CUDA_ERROR_##name ||
    return STICKY_ERRORS(X) false;
#undef X
}

void pulse_note_error(int result, const char *call)
{
    const char *none = NULL;
    if (!is_sticky(result) || !state_started() || !atomic_compare_exchange_strong(&fault_call, &none, call))
        return;
    /* Then a launch returns its own kernel's error. */
    const char *blocking = getenv("CUDA_LAUNCH_BLOCKING");
    if (blocking && strcmp(blocking, "1") == 0 && strstr(call, "Launch"))
        faulty_site = work_failed;
    fault_time = clock_now();
    fault = (uint32_t)result;
    wait_for_write();
}

void pulse_note_refusal(void)
{
    static _Atomic uint64_t count, waited_at;
    if (++count > PROMPT_REFUSALS && clock_steady() < waited_at + SECOND)
        return;
    waited_at = clock_steady();
    wait_for_write();
}

static void describe_fault(struct format_pulse *pulse)
{
    pulse->fault = fault;
    if (!pulse->fault)
        return;
    const char *call = fault_call;
    pulse->fault_time = fault_time;
    snprintf(pulse->fault_call, sizeof pulse->fault_call, "%.*s", (int)strcspn(call, "_"), call);
}

static void describe(struct format_pulse *pulse)
{
    uint64_t now = clock_now(), worker = worker_seen;
    if (now - pulse->time > SUSPENSION)
        awake_since = now;
    bool had_head = pulse->heads[0].site;
    *pulse = (struct format_pulse){.time = now, .stuck_ns = state_settings()->stuck_ns};
    pulse->exited_well = exited_well;
    for (unsigned i = 0; i < PULSE_DEVICES; i++)
        driver_copy_uuid(i, pulse->uuids[i]);
    if (now > worker + WORKER_PATIENCE && now > awake_since + WORKER_PATIENCE)
        pulse->worker_since = worker;
    describe_fault(pulse);
    holdings_describe(pulse);
    collectives_describe(pulse);

    struct progress_moment moment = {now, pulse->stuck_ns, awake_since, .without_worker = pulse->worker_since};
    tally_lock();
    queue_drain_locked();
    moment.blocked_since = open_calls_describe(pulse, !had_head && progress_follows_last_launch());
    if (progress_describe(pulse, &moment))
        pulse->alarms |= ALARM_CALL;
    tally_unlock();
    if (pulse->fault && faulty_site) {
        memset(pulse->recent, 0, sizeof pulse->recent);
        pulse->recent[0] = (struct pulse_launches){pulse->fault_time, faulty_site, 1};
        pulse->recent_left = 0;
    }
    if (deadlocked)
        pulse->alarms |= ALARM_DEADLOCK;
}

static void write_locked(void)
{
    describe(&record.body);
    file_seal(&record.head, FORMAT_PULSE, 0, epoch + 1, sizeof record.body);
    if (file_rewrite(offset + (epoch + 1) % 2 * sizeof record, &record, sizeof record))
        epoch++;
}

/* Reading the threads takes descriptors, so a program that is merely idle is asked only now and then. */
static void check_for_deadlock(const struct format_pulse *last)
{
    static uint64_t read_at, reading;
    uint64_t quiet_since = last->last_launch > read_at ? last->last_launch : read_at;
    if (!last->stuck_ns || !last->last_launch || (!reading && last->time < quiet_since + last->stuck_ns))
        return;
    uint64_t before = reading;
    reading = last->calls[0].since ? 0 : deadlock_read();
    read_at = last->time;
    deadlocked = reading && reading == before;
}

static void *beat(void *unused)
{
    prctl(PR_SET_NAME, "khook-pulse");
    bool announced = false;
    for (unsigned differing = 0;;) {
        struct timespec period = clock_timespec(PERIOD);
        nanosleep(&period, NULL);
        pthread_mutex_lock(&lock);
        if (!ended) {
            check_for_deadlock(&record.body);
            write_locked();
        }
        const struct format_pulse *pulse = &record.body;
        differing = !ended && !pulse->fault && (pulse->alarms != 0) != announced ? differing + 1 : 0;
        bool lost_worker =
            pulse->stuck_ns && pulse->worker_since && pulse->time > pulse->worker_since + pulse->stuck_ns;
        pthread_mutex_unlock(&lock);
        if (lost_worker) {
            notice_tell("a call that khook made into CUPTI or the driver has not returned; its figures stop until it "
                        "does, but 'khook status' goes on");
            notice_print();
        }
        if (differing == SETTLING_PULSES) {
            announced = !announced;
            differing = 0;
            reporter_alarm(own_folder);
        }
    }
    return unused;
}

bool pulse_create(void)
{
    record.body.time = clock_now();
    record.body.stuck_ns = state_settings()->stuck_ns;
    file_seal(&record.head, FORMAT_PULSE, 0, epoch, sizeof record.body);
    offset = file_append_pair(&record.head, sizeof record);
    return offset;
}

static void note_exit(int status, void *unused)
{
    (void)unused;
    exited_well = status == 0;
}

void pulse_start(const char *folder)
{
    pthread_t thread;
    own_folder = folder;
    worker_seen = clock_now();
    on_exit(note_exit, NULL);
    errno = pthread_create(&thread, NULL, beat, NULL);
    if (errno)
        notice_tell("a hang will not be noticed: cannot start a thread: %m");
}

bool pulse_tick(void)
{
    worker_seen = clock_now();
    writes_begun = writes_wanted;
    return writes_begun != writes_done;
}

void pulse_before_write(void)
{
    bool after_fault = fault && !looked_at_fault;
    looked_at_fault |= after_fault;
    tally_lock();
    bool looks = after_fault || progress_look_is_due(clock_now(), state_settings()->stuck_ns);
    if (looks)
        progress_begin_look(after_fault);
    tally_unlock();
    if (!looks)
        return;
    DEBUG("pulse", "asking which work has not ended");
    timer_flush_unfinished();
    while (timer_gather()) {
    }
    tally_lock();
    progress_end_look(clock_now());
    tally_unlock();
}

void pulse_after_write(void)
{
    if (writes_begun == writes_done)
        return;
    pthread_mutex_lock(&lock);
    write_locked();
    pthread_mutex_unlock(&lock);
    writes_done = writes_begun;
    wake_all_on(&writes_done);
}

void pulse_end(void)
{
    worker_seen = clock_now();
    pthread_mutex_lock(&lock);
    write_locked();
    ended = true;
    pthread_mutex_unlock(&lock);
}

void pulse_go_on(void)
{
    pthread_mutex_lock(&lock);
    ended = false;
    pthread_mutex_unlock(&lock);
}
