#include "report/analyze/findings_tally.h"

#include "report/analyze/step_work.h"
#include "report/base/amounts.h"
#include "report/read/recorded.h"

#define NEARLY_WHOLE 0.98

/* The same line of the same program, in any process and with any shape. */
static uint64_t place_key(uint64_t key, const struct profile_site *site)
{
    if (!site)
        return key;
    key = hash_pointer(hash_pointer(key, site->python_stack), site->python_stack ? NULL : site->native_stack);
    if (site->op)
        return hash_pointer(key, site->op->name);
    return hash_pointer(key, site->kernel ? site->kernel->name : site->call);
}

void tally_add(struct tally *sum, const struct tally *more)
{
    sum->cost_ns += more->cost_ns;
    sum->count += more->count;
    sum->amount += more->amount;
    sum->share += more->share;
}

void tallies_add(struct tallies *tallies, struct tally more, uint64_t span_ns)
{
    if (!span_ns)
        return;
    more.share = (double)more.cost_ns / (double)span_ns;
    uint64_t key = place_key(place_key(more.cause, more.site), more.other);
    if (more.cause == CAUSE_PADDING)
        key = hash_pointer(key, more.site->graph->whole);
    if (more.cause == CAUSE_MISALIGNED || more.cause == CAUSE_FP32_GEMM || more.cause == CAUSE_EMPTY_SMS)
        key = hash_pointer(key, more.site->op);
    struct tally *tally = map_get(&tallies->by_place, key);
    if (tally) {
        tally_add(tally, &more);
        return;
    }
    tally = arena_copy(&tallies->arena, &more, sizeof more);
    map_put(&tallies->by_place, key, tally);
    VECTOR_PUSH(tallies->list, tally);
}

static uint64_t span_of_steps(const struct profile_process *process)
{
    uint64_t ns = 0;
    struct step_work *work = step_work_of(process);
    for (size_t i = 0; i < process->steps.timeline.count; i++)
        if (work[i].gpu_ns)
            ns += process->steps.timeline.items[i].end - process->steps.timeline.items[i].start;
    free(work);
    return ns;
}

uint64_t findings_timeline_span(struct tallies *tallies, const struct profile_process *process,
                                const struct profile_device *device)
{
    if (!process->timeline_partial && !(process->windows_partial && process->windows.count))
        return device->recorded.ns;
    uint64_t first = UINT64_MAX, last = 0;
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if (profile_runs_on(process, entry, device) && entry->start >= findings_timeline_start(process)) {
            first = entry->start < first ? entry->start : first;
            last = entry->end > last ? entry->end : last;
        }
    }
    uint64_t span_ns = amounts_less(amounts_less(last, first), recorded_paused_between(&process->windows, first, last));
    if (tallies->steps)
        span_ns = span_of_steps(process);
    if ((double)span_ns >= NEARLY_WHOLE * (double)device->recorded.ns)
        return device->recorded.ns;
    tallies->recent_ns = amounts_most(tallies->recent_ns, span_ns);
    return span_ns;
}
