#include "report/analyze/activity.h"

#include <math.h>

#include "report/analyze/buckets.h"
#include "report/analyze/steps.h"
#include "report/base/units.h"
#include "report/read/recorded.h"
#include "report/read/timeline.h"

#define MINUTE_NS 60000000000
#define NOTABLE_LOSS 0.01

bool activity_is_communication(const struct profile_site *site)
{
    return site->kind == SITE_KERNEL && site->bucket && strcmp(site->bucket, buckets_name(BUCKET_COMMUNICATION)) == 0;
}

bool activity_has_holes(const struct profile_process *process)
{
    const struct format_state *state = &process->state;
    uint64_t entries = process->origin == ORIGIN_RECORDING ? state->timeline_total : process->timeline.count;
    return process->launches_unanswered || (double)(state->dropped + state->bad_times) > NOTABLE_LOSS * (double)entries;
}

static uint64_t computing_ns(const struct profile_process *process, const struct profile_device *device,
                             const bool *communicates)
{
    uint64_t sum = 0, reached = 0;
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if (entry->end <= reached || !profile_runs_on(process, entry, device) || communicates[entry->site->index])
            continue;
        sum += entry->end - (entry->start > reached ? entry->start : reached);
        reached = entry->end;
    }
    return sum;
}

static double only_communicating_ns(const struct profile *profile)
{
    bool *communicates = memory_zeroed(profile->sites.count, sizeof *communicates), any = false;
    for (size_t i = 0; i < profile->sites.count; i++)
        any |= communicates[i] = activity_is_communication(profile->sites.items[i]);
    double sum = any && !profile->sites_removed ? 0 : NAN;
    for (size_t p = 0; p < profile->processes.count && !isnan(sum); p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (size_t d = 0; d < process->devices.count; d++) {
            const struct profile_usage *usage = process->devices.items[d];
            if (usage->used && (process->timeline_partial || usage->device->users > 1))
                sum = NAN;
            else if (usage->used)
                sum +=
                    fmax(0, (double)usage->busy.busy_ns - (double)computing_ns(process, usage->device, communicates));
        }
    }
    free(communicates);
    return sum;
}

/* 0 unless the run is much longer than a minute, and its last one was recorded without a pause. */
static uint64_t end_of_last_minute(const struct profile_device *device)
{
    const window_list *windows = &device->recorded.windows;
    if (!device->busy.bin_ns || device->busy.bin_ns > MINUTE_NS || recorded_span_ns(device) < 2 * MINUTE_NS)
        return 0;
    if (!windows->count)
        return device->recorded.paused_ns ? 0 : device->busy.last;
    struct profile_window last = windows->items[windows->count - 1];
    return last.end - last.start >= MINUTE_NS ? last.end : 0;
}

static double busy_in_steps(const struct profile *profile)
{
    struct step_rows steps;
    steps_build(&steps, profile, STEPS_BY_PHASE);
    double busy = step_row_busy(&steps.total);
    steps_free(&steps);
    return busy;
}

struct activity activity_of(const struct profile *profile)
{
    struct activity activity = {0};
    for (size_t i = 0; i < profile->processes.count; i++)
        activity.work_missing |=
            activity_has_holes(profile->processes.items[i]) || profile->processes.items[i]->state.counting_since;
    double busy_ns = 0, span_ns = 0, minute_busy_ns = 0, minute_ns = 0;
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct profile_device *device = profile->devices.items[i];
        const struct profile_busy *busy = &device->busy;
        activity.devices += device->users > 0;
        activity.shared_unknown |= device->users > 1 && !busy->known && busy->last;
        if (!device->users || !busy->known)
            continue;
        busy_ns += (double)busy->busy_ns;
        span_ns += (double)device->recorded.ns;
        uint64_t end = end_of_last_minute(device);
        if (end) {
            minute_busy_ns += timeline_busy_between(busy, end - MINUTE_NS, end);
            minute_ns += MINUTE_NS;
        }
    }
    activity.busy = units_ratio(busy_ns, fmax(span_ns, busy_ns));
    activity.only_communicating = units_ratio(only_communicating_ns(profile), span_ns);
    activity.last_minute = units_ratio(minute_busy_ns, fmax(minute_ns, minute_busy_ns));
    if (profile->phases) {
        activity.busy = busy_in_steps(profile);
        activity.only_communicating = activity.last_minute = NAN;
    }
    return activity;
}
