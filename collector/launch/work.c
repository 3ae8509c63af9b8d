#include "collector/launch/work.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/state.h"
#include "collector/launch/arguments.h"
#include "collector/launch/credit.h"
#include "collector/launch/graph_exec.h"
#include "collector/launch/range.h"
#include "collector/launch/sampling.h"
#include "collector/launch/scope.h"
#include "collector/launch/step.h"
#include "collector/launch/stream_capture.h"
#include "collector/site/site.h"
#include "collector/tally/event_pairs.h"

__thread bool work_passed_by;
__thread enum site_number work_failed;

struct work *work_for_unseen(struct thread *thread, bool per_thread)
{
    int saved = errno;
    if (thread->unseen || (thread->unseen = malloc(sizeof *thread->unseen)))
        thread->unseen->per_thread = per_thread;
    errno = saved;
    return thread->unseen;
}

/* Returns the glimpse that the launch is in. The timer is not switched off while `launching` is set. The glimpse may
 * have closed before it was, so it is asked again. */
static uint8_t hold_timer(struct thread *thread)
{
    atomic_store_explicit(&thread->launching, true, memory_order_relaxed);
    atomic_signal_fence(memory_order_seq_cst);
    return state_glimpse();
}

bool work_open(struct work *work, CUstream stream)
{
    if (!state_describing())
        return false;
    struct thread *thread = queue_thread();
    if (!thread || thread->depth)
        return false;
    work->saved_errno = errno;
    work->stream = work_stream(stream, work->per_thread);
    work->captured = false;
    bool unseen = work == thread->unseen;
    uint8_t glimpse = state_glimpse();
    /* Events, and launches that passed the hooks, cannot rely on the hooks having seen every capture begin. */
    if (state_capturing() || unseen || (glimpse && timer_includes_gaps(state_timer()))) {
        CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
        bool usable =
            !DRIVER(cuStreamIsCapturing, work->stream, &status) && status != CU_STREAM_CAPTURE_STATUS_INVALIDATED;
        work->captured = status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
        errno = work->saved_errno;
        if (!usable || (!work->captured && !state_recording()))
            return false;
    }
    if (glimpse)
        glimpse = hold_timer(thread);
    /* And so may the window. */
    if (!work->captured && !state_recording()) {
        atomic_store_explicit(&thread->launching, false, memory_order_relaxed);
        return false;
    }
    thread->depth++;
    work->thread = thread;
    work->announced = false;
    work->function = NULL;
    work->site = (struct format_site){.device = driver_current_device(), .flags = unseen ? SITE_UNHOOKED : 0};
    work->entry = (struct entry){.type = ENTRY_LAUNCH, .glimpse = glimpse};
    return true;
}

/* Outside a glimpse, a kernel or a copy is only counted. */
static bool is_unsampled(const struct work *work)
{
    return !work->entry.glimpse && !work->captured && work->site.kind != SITE_GRAPH;
}

static enum site_number find_site(struct format_site *site, struct entry *entry)
{
    if (!(site->flags & SITE_UNSAMPLED))
        return credit_call(site, SITE_FIRST_STACKS, &entry->size_offset);
    enum site_number exact = site_exact(site, SITE_NO_STACKS);
    if (exact)
        return exact;
    return site_inexact(site, SITE_NO_STACKS);
}

/* Copies of like size stand for one another in an estimate. */
static uint8_t octave_of(uint64_t bytes)
{
    return bytes && !state_is_full() ? (uint8_t)(64 - __builtin_clzll(bytes)) : 0;
}

/* A launch without a time of its own needs only its place among the thread's calls. */
static uint64_t time_of_launch(const struct work *work)
{
    if (!is_unsampled(work))
        return clock_now();
    uint64_t coarse = clock_coarse(), next = work->thread->last_time + 1;
    bool was_set_back = next > coarse + SECOND;
    return coarse > next || was_set_back ? coarse : next;
}

static bool surely_runs_now(CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return !DRIVER(cuStreamIsCapturing, stream, &status) && status == CU_STREAM_CAPTURE_STATUS_NONE;
}

static bool wants_events(const struct work *work)
{
    if (work->entry.glimpse == GLIMPSE_ALWAYS)
        return timer_includes_gaps(state_timer());
    if (work->entry.glimpse)
        return !timer_traces(state_timer());
    return work->site.kind == SITE_GRAPH && surely_runs_now(work->stream);
}

/* A sample is worth most with its own time. Without CUPTI no node has one, in a glimpse or not. */
static bool may_sample_values(const struct work *work)
{
    return work->entry.glimpse || (work->site.kind == SITE_GRAPH && state_settings()->detail == DETAIL_LIGHT);
}

static bool ready(struct work *work)
{
    if (!work->captured) {
        struct step_now step = step_now();
        work->entry.step = step.serial;
        work->site.phase = (uint8_t)step.phase;
        work->site.range = range_current();
        work->entry.site = find_site(&work->site, &work->entry);
        work->entry.time = work->thread->last_time = time_of_launch(work);
        if (sampling_on())
            sampling_before_launch(work, may_sample_values(work));
        if (wants_events(work))
            work->entry.events = event_pairs_before(work->stream, work->site.device);
    }
    work->thread->work = work;
    errno = work->saved_errno;
    return true;
}

bool work_kernel(struct work *work, CUfunction function, const CUlaunchConfig *config, void **parameters, void **extra)
{
    const struct kernel *kernel = describe_kernel(&work->site, function, config);
    work->function = kernel->name ? NULL : function;
    if (is_unsampled(work))
        work->site.flags |= SITE_UNSAMPLED;
    else if (!scope_fill(&work->site, work->captured))
        arguments_fill(&work->site, work->captured, kernel, parameters, extra);
    return ready(work);
}

bool work_copy(struct work *work, uint64_t bytes)
{
    work->entry.bytes = bytes;
    if (!work->captured)
        work->site.octave = octave_of(bytes);
    if (is_unsampled(work))
        work->site.flags |= SITE_UNSAMPLED;
    else
        scope_fill(&work->site, work->captured);
    return ready(work);
}

bool work_graph(struct work *work, CUgraphExec exec)
{
    work->site.kind = SITE_GRAPH;
    work->exec = exec;
    graph_exec_launching(exec, &work->site.graph, &work->entry.generation);
    return ready(work);
}

/* Drivers before 12.3 cannot name a handle, but CUPTI can. */
static void learn_name(struct work *work, const char *name)
{
    int saved = errno;
    kernel_note_name(work->function, name);
    work->site.what = kernel_find(work->function, work->site.device)->number;
    if (!work->captured)
        work->entry.site = find_site(&work->site, &work->entry);
    errno = saved;
}

static void announce(struct work *work, uint32_t correlation, const char *name)
{
    if (work->announced)
        return;
    if (work->function && name)
        learn_name(work, name);
    /* A launch that began under events must be queued with them, after the call. */
    if (work->captured || work->entry.events || !work->entry.glimpse)
        return;
    /* Queued now, because the record can be delivered before the call returns. */
    work->announced = true;
    struct entry *placed = queue_place(work->thread, &work->entry);
    placed->correlation = correlation;
    placed->traced = true;
    queue_publish(work->thread);
    work->entry.correlation = correlation;
    work->entry.traced = true;
}

void work_announce(struct work *work, uint32_t correlation, const char *name)
{
    for (; work; work = work->entry.one_of_devices ? work->next : NULL)
        announce(work, correlation, name);
}

void work_close(struct work *work, CUresult result)
{
    struct thread *thread = work->thread;
    thread->work = NULL;
    if (result != CUDA_SUCCESS)
        work_failed = work->entry.site;
    if (work->announced && result != CUDA_SUCCESS) {
        work->entry.type = ENTRY_CANCEL;
        queue_push(thread, &work->entry);
    } else if (!work->announced) {
        int saved = errno;
        /* The time of a whole batch is no sample of its first copy. */
        bool wants_time = result == CUDA_SUCCESS && !(work->entry.batch && glimpse_is_sample(work->entry.glimpse));
        if (work->entry.events)
            work->entry.events = event_pairs_after(work->entry.events, work->stream, wants_time);
        if (work->entry.glimpse == GLIMPSE_ALWAYS && timer_traces(state_timer()))
            work->entry.traced = true;
        if (result == CUDA_SUCCESS && !work->captured)
            queue_push(thread, &work->entry);
        else if (result == CUDA_SUCCESS && work->site.kind != SITE_GRAPH)
            stream_capture_note_node(work->stream, &work->site, work->entry.bytes);
        errno = saved;
    }
    thread->depth--;
    atomic_store_explicit(&thread->launching, false, memory_order_release);
}

void work_add_to_batch(const struct work *work, struct copy_end to, struct copy_end from, uint64_t bytes)
{
    int saved = errno;
    struct format_site site = work->site;
    site.flags &= SITE_FOLDED | SITE_UNSAMPLED;
    site.octave = octave_of(bytes);
    describe_copy(&site, to, from);
    struct entry entry = {.type = ENTRY_LAUNCH, .time = work->entry.time, .bytes = bytes, .batch = true};
    entry.step = work->entry.step;
    entry.glimpse = work->entry.glimpse;
    entry.site = find_site(&site, &entry);
    queue_push(work->thread, &entry);
    errno = saved;
}
