#include "collector/timer/cupti_filler.h"

#include "collector/base/debug.h"
#include "collector/cuda/cupti_library.h"
#include "collector/cuda/driver.h"
#include "collector/timer/cupti_buffers.h"

#define FILLING_CALL CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount
#define MOST_CALLS (CUPTI_BUFFER_SIZE / sizeof(CUpti_ActivityAPI) + 1)
#define FIRST_VERSION_WITH_THREAD_BUFFERS 130000

static bool enabled, useless;

/* khook's thread can fill only a buffer that it shares with the launching threads, as is usual before CUPTI 13. */
void cupti_filler_prepare(void)
{
    if (cupti.version < FIRST_VERSION_WITH_THREAD_BUFFERS || !cupti.cuptiActivitySetAttribute)
        return;
    uint8_t by_thread = false;
    size_t size = sizeof by_thread;
    CUptiResult result =
        cupti.cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER, &size, &by_thread);
    DEBUG("cupti", "asked for one buffer for all threads: %s", cupti_error(result));
}

static bool fill(void)
{
    if (!enabled && cupti.cuptiActivityEnableDriverApi)
        enabled = cupti.cuptiActivityEnableDriverApi(FILLING_CALL, true) == CUPTI_SUCCESS;
    uint64_t requests = cupti_buffers_requests();
    for (size_t calls = 0; enabled && calls < MOST_CALLS; calls++) {
        int devices = 0;
        DRIVER(cuDeviceGetCount, &devices);
        if (cupti_buffers_requests() != requests) {
            DEBUG("cupti", "closed a buffer that work in flight kept open, with %zu calls", calls + 1);
            return true;
        }
    }
    return false;
}

void cupti_filler_close_stale_buffer(void)
{
    static uint64_t requests_before;
    bool is_stale = cupti_buffers_lent() && cupti_buffers_requests() == requests_before;
    if (is_stale && !useless && !fill()) {
        useless = true;
        DEBUG("cupti", "this release cannot be made to close a buffer; on a GPU that is never idle, times come late");
    }
    requests_before = cupti_buffers_requests();
}

void cupti_filler_leave(void)
{
    if (enabled)
        cupti.cuptiActivityEnableDriverApi(FILLING_CALL, false);
    enabled = false;
}
