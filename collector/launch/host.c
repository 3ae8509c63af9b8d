#include "collector/launch/host.h"

#include <errno.h>

#include "collector/cuda/driver.h"
#include "collector/launch/credit.h"
#include "collector/launch/range.h"
#include "collector/launch/scope.h"
#include "collector/launch/step.h"
#include "collector/site/site.h"

static struct entry describe(enum string_number name, enum host_weight weight, uint16_t flags)
{
    struct format_site site = {.kind = SITE_CALL, .device = FORMAT_NO_DEVICE, .flags = flags, .what = name};
    site.phase = (uint8_t)step_now().phase;
    if (weight == HOST_LIGHT)
        return (struct entry){.type = ENTRY_COUNTED, .site = site_intern(&site, SITE_NO_STACKS)};
    site.device = driver_current_device();
    site.range = range_current();
    scope_fill(&site, false);
    struct entry entry = {.type = ENTRY_HOST};
    entry.site = credit_call(&site, weight == HOST_BLOCKING ? SITE_ALL_STACKS : SITE_FIRST_STACKS, &entry.size_offset);
    return entry;
}

void host_describe_wait(enum string_number name, uint16_t flags)
{
    struct thread *thread = queue_own_thread;
    int saved = errno;
    thread->wait = describe(name, HOST_BLOCKING, flags);
    atomic_store_explicit(&thread->driver_call.site, thread->wait.site, memory_order_relaxed);
    errno = saved;
}

void host_end(uint64_t start, enum string_number name, enum host_weight weight, uint16_t flags)
{
    uint64_t end = clock_now();
    struct thread *thread = queue_own_thread;
    if (!thread)
        return;
    thread_call_close(&thread->driver_call);
    if (!state_started())
        return;
    int saved = errno;
    struct entry entry;
    if (flags & SITE_WAITS && thread->wait.site) {
        entry = thread->wait;
        thread->wait.site = NO_SITE;
    } else {
        entry = describe(name, weight, flags);
    }
    entry.time = start;
    entry.end = thread->last_time = end;
    queue_push(thread, &entry);
    errno = saved;
}
