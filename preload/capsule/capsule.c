/* When a launch is taken, and the order of the steps. Only the launch's own stream is ever waited for: work in another
 * may be waiting for this very launch, or be in a stream capture that a wait for the device would break. */
#include <errno.h>
#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/define.h"
#include "collector/base/notice.h"
#include "collector/base/state.h"
#include "collector/tally/queue.h"
#include "preload/capsule/calls.h"
#include "preload/capsule/choice.h"
#include "preload/capsule/draft.h"

/* Held from capsule_begin() to capsule_end(). It guards the counts. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t skipped, taken, taken_in_graphs;

/* Brackets khook's own use of the GPU, which is no part of the profile. */
static void enter(struct capsule *capsule)
{
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &capsule->cancel_state);
    capsule->capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    DRIVER(cuThreadExchangeStreamCaptureMode, &capsule->capture_mode);
    queue_own_thread->depth++;
    queue_own_thread->own_work = true;
}

static void leave(struct capsule *capsule)
{
    queue_own_thread->own_work = false;
    queue_own_thread->depth--;
    DRIVER(cuThreadExchangeStreamCaptureMode, &capsule->capture_mode);
    pthread_setcancelstate(capsule->cancel_state, NULL);
}

/* The stream may be waiting for something that this thread does only after the launch. */
static bool wait_for_stream(struct capsule *capsule, const char *what)
{
    uint64_t deadline = clock_steady() + state_settings()->capture_wait_ns;
    CUresult status;
    while ((status = CAPSULE_CALL(cuStreamQuery, capsule->call.stream)) == CUDA_ERROR_NOT_READY) {
        if (clock_steady() > deadline)
            return draft_fail(capsule, "%s did not end within KHOOK_CAPTURE_WAIT", what);
        clock_pause();
    }
    return !status || draft_fail(capsule, "%s failed with %s", what, calls_error(status));
}

/* Bytes that are no cubin and no fatbin were measured as text, which a newer form of code is not. */
static bool is_known_form(struct capsule *capsule, const struct image *image)
{
    const unsigned char *bytes = (const unsigned char *)image->bytes;
    for (size_t i = 0; image->kind == CAPSULE_PTX && i < image->size && i < 4; i++)
        if (bytes[i] > '~' || (bytes[i] < ' ' && !strchr("\t\r\n", bytes[i])))
            return draft_fail(capsule, "its code is no PTX, cubin or fatbin (byte %zu is %#x)", i, bytes[i]);
    return true;
}

static bool save_code(struct capsule *capsule)
{
    const struct code *code = code_acquire(capsule->call.function);
    bool saved = false;
    if (code)
        saved = is_known_form(capsule, &code->image) && store_open(capsule, &code->image) &&
                (capsule->in_graph || draft_find_globals(capsule, code));
    else
        draft_fail(capsule, "khook did not see the code of this %s being loaded",
                   choice_is_kernel(capsule->call.function) ? "CUkernel" : "CUfunction");
    code_release();
    return saved;
}

static bool save_inputs(struct capsule *capsule, const char *name)
{
    if (!draft_describe(capsule, name) || !save_code(capsule))
        return false;
    if (capsule->in_graph)
        return draft_find_memory(capsule);
    if (!wait_for_stream(capsule, "the work before it") || !draft_find_memory(capsule) || !store_inputs(capsule))
        return false;
    if (DRIVER(cuEventCreate, &capsule->start, CU_EVENT_DEFAULT))
        capsule->start = NULL;
    if (DRIVER(cuEventCreate, &capsule->end, CU_EVENT_DEFAULT))
        capsule->end = NULL;
    return true;
}

static void tell(const struct capsule *capsule, const char *outcome, const char *reason)
{
    notice_tell("%s (%.60s) %s: %s", capsule->id.text, capsule->strings ? capsule->strings : "", outcome, reason);
}

/* A capsule without memory does not use up the count, since a later launch may give a whole one. */
static void count_attempt(const struct capsule *capsule)
{
    if (capsule->in_graph)
        taken_in_graphs++;
    else if (++taken >= state_settings()->capture_count)
        choice_armed = false;
}

/* Ends what enter() and capsule_begin() began. */
static void finish(struct capsule *capsule)
{
    store_discard(capsule);
    if (capsule->start)
        CAPSULE_CALL(cuEventDestroy_v2, capsule->start);
    if (capsule->end)
        CAPSULE_CALL(cuEventDestroy_v2, capsule->end);
    leave(capsule);
    free(capsule->strings);
    free(capsule);
    pthread_mutex_unlock(&lock);
}

static bool is_due(const struct capsule_call *call, const char *name, bool *in_graph)
{
    const struct settings *settings = state_settings();
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    if (!choice_armed || !name || DRIVER(cuStreamIsCapturing, call->stream, &status))
        return false;
    if (skipped < settings->capture_skip) {
        define_fact("capture_skipped", "1");
        skipped++;
        return false;
    }
    define_fact("capture_matched", "1");
    if (choice_is_collective(name)) {
        notice_tell("%.60s is not captured: a collective needs its peers, and cannot be replayed alone", name);
        return false;
    }
    *in_graph = status != CU_STREAM_CAPTURE_STATUS_NONE || state_capturing();
    return !*in_graph || taken_in_graphs < settings->capture_count;
}

static struct capsule *begin(const struct capsule_call *call)
{
    if (!state_recording())
        return NULL;
    struct thread *thread = queue_thread();
    /* While one thread makes a capsule, the launches of the others go on and are not taken. */
    if (!thread || thread->depth || !choice_matches(call->function, call->config) || pthread_mutex_trylock(&lock))
        return NULL;
    bool in_graph = false;
    const char *name = choice_name(call->function);
    struct capsule *capsule = NULL;
    if (is_due(call, name, &in_graph))
        capsule = calloc(1, sizeof *capsule);
    if (!capsule) {
        pthread_mutex_unlock(&lock);
        return NULL;
    }
    capsule->call = *call;
    capsule->in_graph = in_graph;
    capsule->device = driver_current_device();
    capsule->id = capsule_kernel_id(name);
    enter(capsule);
    if (save_inputs(capsule, name)) {
        leave(capsule);
        return capsule;
    }
    tell(capsule, "is not captured", capsule->failure);
    count_attempt(capsule);
    finish(capsule);
    return NULL;
}

struct capsule *capsule_begin(const struct capsule_call *call)
{
    int saved = errno;
    struct capsule *capsule = begin(call);
    errno = saved;
    return capsule;
}

static void record(const struct capsule *capsule, CUevent event)
{
    int saved = errno;
    if (event)
        DRIVER(cuEventRecord, event, capsule->call.stream);
    errno = saved;
}

void capsule_launching(struct capsule *capsule)
{
    if (capsule)
        record(capsule, capsule->start);
}

void capsule_launched(struct capsule *capsule)
{
    if (capsule)
        record(capsule, capsule->end);
}

/* A kernel that faults or hangs is worth a capsule too, with its inputs alone. */
static bool save_outputs(struct capsule *capsule)
{
    if (capsule->in_graph)
        draft_fail(capsule, "it was launched during a stream capture, so only its code and arguments are saved");
    if (capsule->in_graph || !wait_for_stream(capsule, "the kernel"))
        return true;
    float milliseconds = 0;
    if (capsule->start && capsule->end && !DRIVER(cuEventElapsedTime, &milliseconds, capsule->start, capsule->end))
        capsule->header.time_ns = (uint64_t)(milliseconds * 1e6);
    return store_outputs(capsule);
}

void capsule_end(struct capsule *capsule, CUresult result)
{
    if (!capsule)
        return;
    int saved = errno;
    enter(capsule);
    if (result == CUDA_SUCCESS) {
        if (!save_outputs(capsule) || !store_commit(capsule))
            tell(capsule, "is not captured", capsule->failure);
        else if (*capsule->failure)
            tell(capsule, capsule->in_graph ? "is captured without memory" : "is captured without outputs",
                 capsule->failure);
        count_attempt(capsule);
    } else {
        tell(capsule, "is not captured, because the driver refused the launch", calls_error(result));
    }
    finish(capsule);
    errno = saved;
}
