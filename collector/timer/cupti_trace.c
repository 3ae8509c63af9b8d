#include "collector/timer/cupti_trace.h"

#include <errno.h>
#include <stdio.h>

#include "collector/base/debug.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/cuda/cupti_library.h"
#include "collector/launch/work.h"
#include "collector/tally/join.h"
#include "collector/tally/tally.h"
#include "collector/timer/cupti_buffers.h"
#include "collector/timer/cupti_filler.h"

#define MAX_CALLBACK_ID 2048
/* On a GPU, 13.0 goes back to tracing a graph's nodes. The header of 13.5 says that it does not. */
#define FIRST_VERSION_THAT_MAY_STAY_WHOLE 130100
#define ASKING_CALL CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount

/* With the copy kinds off, a graph that has copy nodes exhausts CUPTI's pool, and then all records stop. */
static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                           CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMCPY2};

enum call { CALL_NONE, CALL_OTHER, CALL_KERNEL, CALL_COOPERATIVE, CALL_CONFIGURED, CALL_GRAPH };

/* By name, so that the calls of a release newer than khook's headers get their ids too. The first match counts. */
static const struct {
    const char *prefix;
    enum call call;
} traced_calls[] = {
    {"cuLaunchKernelEx", CALL_CONFIGURED},
    {"cuLaunchKernel", CALL_KERNEL},
    {"cuLaunchCooperativeKernelMulti", CALL_OTHER},
    {"cuLaunchCooperativeKernel", CALL_COOPERATIVE},
    {"cuLaunchHostFunc", CALL_NONE},
    {"cuLaunch", CALL_OTHER},
    {"cuGraphLaunch", CALL_GRAPH},
    {"cuMemcpy", CALL_OTHER},
    {"cuMemset", CALL_OTHER},
};

static struct {
    uint8_t call;
    bool per_thread;
} calls[MAX_CALLBACK_ID];

static CUpti_SubscriberHandle subscriber;
static __thread uint32_t answered_id; /* of this thread's last ASKING_CALL */

/* The parameters that CUPTI shows for these calls. Its own header for them cannot be used with every ABI declared. */
struct launch_parameters {
    CUfunction function;
    unsigned grid[3], block[3], shared;
    CUstream stream;
    void **parameters, **extra;
};

struct configured_parameters {
    const CUlaunchConfig *config;
    CUfunction function;
    void **parameters, **extra;
};

struct graph_parameters {
    CUgraphExec exec;
    CUstream stream;
};

/* A launch that came past every hook is described from here, with the thread's open scopes. */
static bool describe_unseen(struct work *work, enum call call, const void *parameters)
{
    const struct launch_parameters *launch = parameters;
    const struct configured_parameters *configured = parameters;
    const struct graph_parameters *graph = parameters;
    if (call == CALL_GRAPH)
        return work_open(work, graph->stream) && work_graph(work, graph->exec);
    if (call == CALL_CONFIGURED)
        return configured->config && work_open(work, configured->config->hStream) &&
               work_kernel(work, configured->function, configured->config, configured->parameters, configured->extra);
    CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    CUlaunchConfig config = {launch->grid[0],  launch->grid[1],         launch->grid[2], launch->block[0],
                             launch->block[1], launch->block[2],        launch->shared,  launch->stream,
                             &cooperative,     call == CALL_COOPERATIVE};
    return work_open(work, launch->stream) &&
           work_kernel(work, launch->function, &config, launch->parameters, call == CALL_KERNEL ? launch->extra : NULL);
}

/* To count them in glimpses alone would give figures that look exact and are not. */
static void tell_of_unseen(void)
{
    static atomic_flag told = ATOMIC_FLAG_INIT;
    if (state_recording() && !atomic_flag_test_and_set(&told))
        notice_tell("some launches pass khook's hooks by, and are left out; KHOOK_DETAIL=full records them");
}

/* As when the driver launches a kernel of its own inside the program's call. */
static bool is_second_launch(const struct work *work, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    return work && work->announced && work->entry.correlation != data->correlationId && calls[id].call != CALL_OTHER;
}

static void on_enter(struct thread *thread, CUpti_CallbackId id, const CUpti_CallbackData *data)
{
    /* The window may open at any moment, so it is asked once, and the hook's answer comes first. */
    bool unwanted = work_passed_by || !state_recording();
    bool is_unseen = !work_passed_by && !thread->depth && calls[id].call != CALL_OTHER && data->functionParams;
    if (!state_is_full() && (is_unseen || is_second_launch(thread->work, id, data))) {
        tell_of_unseen();
    } else if (is_unseen) {
        struct work *work = work_for_unseen(thread, calls[id].per_thread);
        if (work && describe_unseen(work, calls[id].call, data->functionParams))
            work->unseen_correlation = data->correlationId;
    }
    if (thread->work)
        work_announce(thread->work, data->correlationId, calls[id].call == CALL_OTHER ? NULL : data->symbolName);
    else if (thread->own_work)
        queue_push(thread, &(struct entry){.type = ENTRY_OWN, .correlation = data->correlationId, .traced = true});
    else if (unwanted)
        queue_push(thread, &(struct entry){.type = ENTRY_IGNORE, .correlation = data->correlationId, .traced = true});
}

static void CUPTIAPI on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *pointer)
{
    const CUpti_CallbackData *data = pointer;
    struct thread *thread = queue_own_thread;
    (void)unused;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API || id >= MAX_CALLBACK_ID)
        return;
    if (id == ASKING_CALL) {
        answered_id = data->correlationId;
    } else if (data->callbackSite == CUPTI_API_ENTER) {
        /* Other threads go on launching while the process ends, and their records must not pass for strangers'. */
        if ((state_started() || state_timer() == TIMER_CUPTI) && (thread = queue_thread()))
            on_enter(thread, id, data);
    } else if (thread && thread->work && thread->work == thread->unseen &&
               thread->work->unseen_correlation == data->correlationId) {
        work_close(thread->work,
                   data->functionReturnValue ? *(const CUresult *)data->functionReturnValue : CUDA_SUCCESS);
    }
}

static void find_calls(void)
{
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++) {
        const char *name = NULL;
        if (cupti.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        for (size_t i = 0; i < sizeof traced_calls / sizeof *traced_calls; i++) {
            size_t length = strlen(traced_calls[i].prefix);
            if (strncmp(name, traced_calls[i].prefix, length) != 0)
                continue;
            /* The parameters of a variant that khook has never heard of are not read. */
            calls[id].per_thread = strcmp(name + length, "_ptsz") == 0;
            bool is_known = !name[length] || calls[id].per_thread || traced_calls[i].call == CALL_NONE;
            calls[id].call = is_known ? traced_calls[i].call : CALL_OTHER;
            break;
        }
    }
}

enum cupti_outcome cupti_trace_attach(char *why, size_t size)
{
    if (!cupti_open(why, size))
        return CUPTI_UNUSABLE;
    if (!cupti_buffers_start()) {
        snprintf(why, size, "there is no memory for CUPTI's records");
        return CUPTI_UNUSABLE;
    }
    CUptiResult result = cupti.cuptiSubscribe(&subscriber, on_call, NULL);
    if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
        snprintf(why, size, "nsys, ncu, a debugger or the like");
        return CUPTI_TAKEN;
    }
    bool subscribed = result == CUPTI_SUCCESS;
    if (subscribed) {
        cupti_filler_prepare();
        result = cupti.cuptiActivityRegisterCallbacks(cupti_buffers_request, cupti_buffers_complete);
    }
    /* Now and for good: launching a graph that was instantiated before this kind was on crashes the driver. */
    if (result == CUPTI_SUCCESS && state_settings()->graphs == GRAPHS_WHOLE)
        result = cupti.cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    if (result == CUPTI_SUCCESS) {
        find_calls();
        return CUPTI_ATTACHED;
    }
    if (subscribed)
        cupti.cuptiUnsubscribe(subscriber);
    snprintf(why, size, "CUPTI does not work here (%s)", cupti_error(result));
    return CUPTI_UNUSABLE;
}

static void enable_callbacks(bool on)
{
    for (uint32_t id = 1; id < MAX_CALLBACK_ID; id++)
        if (calls[id].call)
            cupti.cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

/* A launch that began before the callbacks were on may still give a record. Its id is lower than that of this call. */
static void note_first_announced_id(void)
{
    int devices = 0;
    cupti.cuptiEnableCallback(true, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, ASKING_CALL);
    answered_id = 0;
    DRIVER(cuDeviceGetCount, &devices);
    cupti.cuptiEnableCallback(false, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, ASKING_CALL);
    tally_lock();
    join_ignore_before(answered_id);
    tally_unlock();
}

/* The callbacks are on for longer than the kinds, so that every record's launch has been announced. */
const char *cupti_trace_on(bool mid_run)
{
    enable_callbacks(true);
    if (mid_run)
        note_first_announced_id();
    CUptiResult result = CUPTI_SUCCESS;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds && !result; i++)
        result = cupti.cuptiActivityEnable(kinds[i]);
    DEBUG("cupti", "switched records on: %s", cupti_error(result));
    return result ? cupti_error(result) : NULL;
}

void cupti_trace_off(void)
{
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        cupti.cuptiActivityDisable(kinds[i]);
    /* Whole graphs go on being reported, and have to be told from those to record. */
    if (state_settings()->graphs != GRAPHS_WHOLE)
        enable_callbacks(false);
    DEBUG("cupti", "switched records off");
}

void cupti_trace_flush(bool unfinished_too)
{
    size_t dropped = 0;
    cupti.cuptiActivityFlushAll(unfinished_too ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    if (cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped) == CUPTI_SUCCESS && dropped) {
        DEBUG("cupti", "%zu records were dropped", dropped);
        tally_lock();
        tally_counts.dropped += dropped;
        tally_counts.never_coming += dropped;
        join_stragglers();
        tally_unlock();
    }
}

void cupti_trace_detach(void)
{
    DEBUG("cupti", "letting go");
    cupti_filler_leave();
    cupti_trace_off();
    bool was_whole = state_settings()->graphs == GRAPHS_WHOLE;
    if (was_whole)
        cupti.cuptiActivityDisable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    if (was_whole && cupti.version >= FIRST_VERSION_THAT_MAY_STAY_WHOLE)
        notice_tell("after KHOOK_GRAPHS=whole, another profiler in this process may show no kernels inside graphs");
    cupti_trace_flush(true);
    cupti.cuptiUnsubscribe(subscriber);
}
