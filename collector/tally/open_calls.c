#include "collector/tally/open_calls.h"

#include <stdio.h>
#include <string.h>

#include "collector/base/clock.h"
#include "collector/tally/queue.h"

#define SHORTEST_NS (200 * MILLISECOND)
#define BURNING_PART 20 /* a thread that gets one part in so many of a core is at work */

static uint64_t cpu_time(const struct thread *thread)
{
    struct timespec used = {0};
    clock_gettime(thread->cpu_clock, &used);
    return (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

/* The thread may go on to its next call meanwhile. Then `since` changes, and the call was none to report. */
static struct pulse_call read_call(const struct thread_call *open)
{
    struct pulse_call call = {.since = atomic_load_explicit(&open->since, memory_order_acquire), .site = open->site};
    const char *name = open->name;
    if (!call.since || !name || open->since != call.since)
        return (struct pulse_call){0};
    snprintf(call.name, sizeof call.name, "%.*s", (int)strcspn(name, "_"), name);
    return call;
}

/* A launch pays nothing to be watched: it is known by the queue, which stands still while the thread is in it. */
static struct pulse_call call_of(struct thread *thread, uint64_t now)
{
    struct pulse_call call = read_call(&thread->driver_call);
    if (!call.since)
        call = read_call(&thread->library_call);
    bool launching = !call.since && thread->launching;
    uint64_t mark = launching ? (uint64_t)thread->head + 1 : call.since;
    if (mark != thread->watched.mark)
        thread->watched = (struct thread_watch){mark, now, cpu_time(thread)};
    if (launching)
        call.since = thread->watched.time;
    call.thread = thread->id;
    return call;
}

static bool compiles(const struct thread *thread, const struct pulse_call *call, uint64_t now, bool gpu_is_idle)
{
    bool may_compile = strstr(call->name, "Load") || (!*call->name && gpu_is_idle);
    return may_compile && cpu_time(thread) >= thread->watched.cpu_ns + (now - thread->watched.time) / BURNING_PART;
}

static void insert(struct pulse_call calls[PULSE_CALLS], const struct pulse_call *call)
{
    size_t at = 0;
    while (at < PULSE_CALLS && calls[at].since && calls[at].since <= call->since)
        at++;
    if (at == PULSE_CALLS)
        return;
    memmove(calls + at + 1, calls + at, (PULSE_CALLS - at - 1) * sizeof *calls);
    calls[at] = *call;
}

uint64_t open_calls_describe(struct format_pulse *pulse, bool gpu_is_idle)
{
    uint64_t oldest = 0;
    for (struct thread *thread = queue_first_thread(); thread; thread = thread->next) {
        if (thread->gone)
            continue;
        struct pulse_call call = call_of(thread, pulse->time);
        if (!call.since || call.since + SHORTEST_NS > pulse->time)
            continue;
        insert(pulse->calls, &call);
        if ((!oldest || call.since < oldest) && !compiles(thread, &call, pulse->time, gpu_is_idle))
            oldest = call.since;
    }
    return oldest;
}
