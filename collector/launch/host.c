#include "collector/launch/host.h"

#include <errno.h>

#include "collector/cuda/driver.h"
#include "collector/launch/credit.h"
#include "collector/launch/range.h"
#include "collector/launch/scope.h"
#include "collector/launch/step.h"
#include "collector/site/site.h"

void host_end(uint64_t start, enum string_number name, enum host_weight weight, uint16_t flags)
{
    uint64_t end = clock_now();
    if (!state_started())
        return;
    struct thread *thread = queue_thread();
    if (!thread)
        return;
    int saved = errno;
    struct format_site site = {.kind = SITE_CALL, .device = FORMAT_NO_DEVICE, .flags = flags, .what = name};
    site.phase = (uint8_t)step_now().phase;
    enum site_stacks stacks = SITE_NO_STACKS;
    if (weight != HOST_LIGHT) {
        site.device = driver_current_device();
        site.range = range_current();
        scope_fill(&site, false);
        stacks = weight == HOST_BLOCKING ? SITE_ALL_STACKS : SITE_FIRST_STACKS;
    }
    struct entry entry = {.type = weight == HOST_LIGHT ? ENTRY_COUNTED : ENTRY_HOST, .time = start, .end = end};
    if (weight == HOST_LIGHT)
        entry.site = site_intern(&site, stacks);
    else
        entry.site = credit_call(&site, stacks, &entry.size_offset);
    queue_push(thread, &entry);
    errno = saved;
}
