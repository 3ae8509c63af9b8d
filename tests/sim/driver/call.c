#include "tests/sim/driver/call.h"

#include "tests/sim/driver/code.h"
#include "tests/sim/driver/graph.h"
#include "tests/sim/driver/ledger.h"
#include "tests/sim/driver/stream.h"

#include <cupti_driver_cbid.h>
#include <errno.h>
#include <generated_cuda_meta.h>
#include <pthread.h>
#include <time.h>

#define SECOND UINT64_C(1000000000)
enum { POISON = 0xdb, SHORTEST_SLEEP_NS = 60000 };

_Static_assert(sizeof(struct call) <= sizeof(struct simgpu_runtime_call), "a runtime call holds a struct call");

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local bool holds_lock;
static _Thread_local struct call *innermost;
static const struct tool *_Atomic attached;

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t clock_now(void)
{
    static _Atomic uint64_t offset;
    if (!offset) {
        uint64_t unset = 0;
        /* In this order a delay between the readings puts the simulated clock behind the real one, never ahead. */
        uint64_t real = read_clock(CLOCK_REALTIME);
        atomic_compare_exchange_strong(&offset, &unset, real - read_clock(CLOCK_MONOTONIC));
    }
    return read_clock(CLOCK_MONOTONIC) + offset;
}

void clock_wait_until(uint64_t time)
{
    driver_unlock();
    int saved_errno = errno;
    for (uint64_t now = clock_now(); now < time; now = clock_now()) {
        uint64_t left = time - now;
        if (left > SHORTEST_SLEEP_NS)
            nanosleep(&(struct timespec){.tv_nsec = (long)(left < SECOND ? left : SECOND - 1)}, NULL);
    }
    errno = saved_errno;
}

void driver_lock(void)
{
    if (!holds_lock)
        pthread_mutex_lock(&lock);
    holds_lock = true;
}

void driver_unlock(void)
{
    if (holds_lock)
        pthread_mutex_unlock(&lock);
    holds_lock = false;
}

const struct tool *tool_attached(void)
{
    return attached;
}

void tool_announce(struct resource_event event)
{
    const struct tool *tool = attached;
    if (!tool)
        return;
    bool relock = holds_lock;
    driver_unlock();
    if (!event.context)
        event.context = context_top();
    tool->resource(&event);
    if (relock)
        driver_lock();
}

struct call *call_current(void)
{
    return innermost;
}

/* A callback must leave the thread as it found it. */
static void run_callback(void (*callback)(struct call *), struct call *call)
{
    CUcontext context = context_top();
    CUstreamCaptureMode mode = capture_thread_mode();
    call->context = context;
    call->context_id = context ? context->id : 0;
    callback(call);
    if (context_top() != context)
        simgpu_violation("a callback for %s changed the current context", call->name);
    if (capture_thread_mode() != mode)
        simgpu_violation("a callback for %s changed the thread's capture mode", call->name);
}

static void enter(struct call *call)
{
    call->outer = innermost;
    innermost = call;
    const struct tool *tool = attached;
    if (tool && driver_state() == DRIVER_READY)
        run_callback(tool->call_entered, call);
}

static void leave(struct call *call, int result)
{
    driver_unlock();
    call->result = result;
    if (call->traced)
        run_callback(tool_attached()->call_left, call);
    innermost = call->outer;
}

static const char *symbol_of(CUfunction function)
{
    return function_is_valid(function) ? function->code->name->text : NULL;
}

CUresult call_begin(struct call *call, size_t entry, void *parameters, CUfunction launched)
{
    const struct entry_point *point = &entry_points[entry];
    settings_load();
    ledger_count_entry(entry);
    if (simgpu_observe_call)
        simgpu_observe_call(point->symbol);
    *call = (struct call){.domain = DOMAIN_DRIVER,
                          .cbid = point->cbid,
                          .name = point->symbol,
                          .parameters = parameters,
                          .symbol = symbol_of(launched),
                          .per_thread = point->flags & CALL_PER_THREAD};
    enter(call);
    if (!(point->flags & CALL_BEFORE_INIT))
        TRY(driver_check());
    if (point->flags & CALL_LOCKS)
        driver_lock();
    return CUDA_SUCCESS;
}

CUresult call_end(struct call *call, CUresult result, size_t parameter_bytes)
{
    leave(call, (int)result);
    /* A tool that kept the pointer must not find the arguments there. */
    if (call->traced)
        memset(call->parameters, POISON, parameter_bytes);
    return result;
}

void simgpu_runtime_enter(struct simgpu_runtime_call *call, uint32_t cbid, const char *name, const void *parameters,
                          const char *symbol)
{
    struct call *inner = (struct call *)call;
    *inner = (struct call){
        .domain = DOMAIN_RUNTIME, .cbid = cbid, .name = name, .parameters = (void *)parameters, .symbol = symbol};
    enter(inner);
}

void simgpu_runtime_exit(struct simgpu_runtime_call *call, int result)
{
    leave((struct call *)call, result);
}

CUresult simgpu_launch_unhooked(enum simgpu_route route, CUfunction function, unsigned blocks, unsigned threads,
                                CUstream stream, void **arguments)
{
    TRY(driver_check());
    cuLaunchKernel_params given = {function, blocks, 1, 1, threads, 1, 1, 0, stream, arguments, NULL};
    struct call call = {.domain = DOMAIN_DRIVER,
                        .cbid = CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                        .name = "cuLaunchKernel",
                        .parameters = &given,
                        .symbol = symbol_of(function)};
    if (route == SIMGPU_WITH_CALLBACK) {
        enter(&call);
    } else {
        const struct tool *tool = attached;
        call.correlation = tool && route == SIMGPU_NO_CALLBACK ? tool->new_correlation() : 0;
        call.outer = innermost;
        innermost = &call;
    }
    struct geometry geometry = {.grid = {blocks, 1, 1}, .block = {threads, 1, 1}};
    struct launch launch = {.function = function, .geometry = geometry, .parameters = arguments, .unhooked = true};
    return call_end(&call, launch_submit(&launch, stream), sizeof given);
}

static bool attach(const struct tool *tool)
{
    const struct tool *none = NULL;
    return atomic_compare_exchange_strong(&attached, &none, tool) || none == tool;
}

static int version(void)
{
    return settings.driver_version;
}

const struct driver_services *simgpu_services(void)
{
    static const struct driver_services services = {
        .attach = attach,
        .state = driver_state,
        .version = version,
        .now = clock_now,
        .violation = simgpu_violation,
        .count_call = simgpu_count_call,
        .context_ids = context_ids,
        .stream_id = stream_id_of,
        .graph_id = graph_id_of,
        .exec_id = exec_id_of,
        .node_id = node_id_of,
    };
    settings_load();
    return &services;
}
