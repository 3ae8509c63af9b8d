#include "collector/launch/work_devices.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/base/limits.h"
#include "collector/base/state.h"

/* A site's device, and the events that time it, are those of the current context. */
static bool enter_context_of(CUstream stream)
{
    CUcontext context = NULL;
    return !DRIVER(cuStreamGetCtx, stream, &context) && !DRIVER(cuCtxPushCurrent_v2, context);
}

static void leave_context(void)
{
    CUcontext context = NULL;
    DRIVER(cuCtxPopCurrent_v2, &context);
}

static bool open_one(struct work *work, const CUDA_LAUNCH_PARAMS *launch)
{
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {
        launch->gridDimX,  launch->gridDimY,       launch->gridDimZ, launch->blockDimX, launch->blockDimY,
        launch->blockDimZ, launch->sharedMemBytes, launch->hStream,  &cooperative,      1};
    if (!enter_context_of(launch->hStream))
        return false;
    bool opened =
        work_open(work, launch->hStream) && work_kernel(work, launch->function, &config, launch->kernelParams, NULL);
    leave_context();
    return opened;
}

struct work *work_devices_open(const CUDA_LAUNCH_PARAMS *launches, unsigned count)
{
    if (!state_describing() || !launches || !count || count > LIMIT_DEVICES)
        return NULL;
    int saved = errno;
    struct work *works = calloc(count, sizeof *works);
    unsigned opened = 0;
    for (unsigned i = 0; works && i < count; i++) {
        struct work *work = &works[opened];
        if (!open_one(work, &launches[i]))
            continue;
        work->entry.one_of_devices = true;
        /* Or the next one would pass for something that this one caused. */
        work->thread->depth--;
        if (opened++)
            work[-1].next = work;
    }
    if (opened) {
        works->thread->depth += opened;
        works->thread->work = works;
    } else {
        free(works);
        works = NULL;
    }
    errno = saved;
    return works;
}

void work_devices_close(struct work *works, CUresult result)
{
    int saved = errno;
    for (struct work *work = works; work; work = work->next) {
        bool entered = enter_context_of(work->stream);
        work_close(work, result);
        if (entered)
            leave_context();
    }
    free(works);
    errno = saved;
}
