/* The start of CUDA, the life of contexts, and the program's own profiler switch. */
#include "collector/base/limits.h"
#include "collector/launch/arguments.h"
#include "collector/launch/blocks.h"
#include "collector/life/collector.h"
#include "collector/life/window.h"
#include "collector/timer/timer.h"
#include "preload/hook.h"

static __thread bool initialising;

static struct {
    _Atomic(CUcontext) context;
    _Atomic int references;
} primaries[LIMIT_DEVICES];

HOOK(cuInit, 2000, (unsigned flags), (flags))
{
    bool outermost = !initialising;
    initialising = true;
    CUresult result = real(flags);
    initialising = !outermost;
    if (result == CUDA_SUCCESS && outermost) {
        hook_resolve_all();
        collector_start();
    }
    return result;
}

/* The driver calls this from cuInit when CUDA_INJECTION64_PATH names the library: the way into a program whose look-ups
 * pass the hooks, as they do under RTLD_DEEPBIND. */
__attribute__((visibility("default"))) int InitializeInjection(void);
int InitializeInjection(void)
{
    if (!initialising)
        collector_start_injected();
    return 1;
}

/* Another preload may have kept cuInit from khook, but no work runs without a context. */
static CUresult created(CUresult result)
{
    if (result == CUDA_SUCCESS && !initialising)
        collector_start();
    return result;
}

HOOK(cuCtxCreate_v2, 3020, (CUcontext * context, unsigned flags, CUdevice device), (context, flags, device))
{
    return created(real(context, flags, device));
}

HOOK(cuCtxCreate_v3, 11040,
     (CUcontext * context, CUexecAffinityParam *list, int count, unsigned flags, CUdevice device),
     (context, list, count, flags, device))
{
    return created(real(context, list, count, flags, device));
}

HOOK(cuCtxCreate_v4, 12050, (CUcontext * context, CUctxCreateParams *parameters, unsigned flags, CUdevice device),
     (context, parameters, flags, device))
{
    return created(real(context, parameters, flags, device));
}

static bool is_tracked(CUdevice device)
{
    return device >= 0 && device < LIMIT_DEVICES;
}

HOOK(cuDevicePrimaryCtxRetain, 7000, (CUcontext * context, CUdevice device), (context, device))
{
    CUresult result = created(real(context, device));
    if (result == CUDA_SUCCESS && is_tracked(device)) {
        primaries[device].context = *context;
        primaries[device].references++;
    }
    return result;
}

static void forget_handles(void)
{
    kernel_forget_handles();
    arguments_forget_addresses();
}

static void leave_context(CUcontext context)
{
    if (context)
        timer_leave(context, -1);
    blocks_leave_context(context);
}

static void leave_primary(CUdevice device, bool reset)
{
    if (!is_tracked(device))
        return;
    if (!reset && primaries[device].references > 0 && --primaries[device].references > 0)
        return;
    timer_leave(primaries[device].context, device);
    blocks_leave_context(primaries[device].context);
}

#define DESTROYS(symbol, since, parameters, arguments, before) \
    HOOK(symbol, since, parameters, arguments)                 \
    {                                                          \
        HOOK_BEFORE(before);                                   \
        CUresult result = real arguments;                      \
        HOOK_AFTER(result, forget_handles());                  \
        return result;                                         \
    }

DESTROYS(cuCtxDestroy, 2000, (CUcontext context), (context), leave_context(context))
DESTROYS(cuCtxDestroy_v2, 4000, (CUcontext context), (context), leave_context(context))
DESTROYS(cuDevicePrimaryCtxRelease, 7000, (CUdevice device), (device), leave_primary(device, false))
DESTROYS(cuDevicePrimaryCtxRelease_v2, 11000, (CUdevice device), (device), leave_primary(device, false))
DESTROYS(cuDevicePrimaryCtxReset, 7000, (CUdevice device), (device), leave_primary(device, true))
DESTROYS(cuDevicePrimaryCtxReset_v2, 11000, (CUdevice device), (device), leave_primary(device, true))

static void leave_green(CUgreenCtx green)
{
    CUcontext context = NULL;
    if (!DRIVER(cuCtxFromGreenCtx, &context, green))
        leave_context(context);
}

DESTROYS(cuGreenCtxDestroy, 12040, (CUgreenCtx green), (green), leave_green(green))

HOOK(cuProfilerStart, 4000, (), ())
{
    CUresult result = real();
    HOOK_AFTER(result, window_profiler(true));
    return result;
}

HOOK(cuProfilerStop, 4000, (), ())
{
    HOOK_BEFORE(window_profiler(false));
    return real();
}
