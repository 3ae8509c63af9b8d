#include "report/analyze/activity.h"

#include <math.h>

#include "report/analyze/buckets.h"
#include "report/base/units.h"
#include "report/read/timeline.h"

#define MINUTE_NS 60000000000

bool activity_is_communication(const struct profile_site *site)
{
    return site->kind == SITE_KERNEL && site->bucket && strcmp(site->bucket, buckets_name(BUCKET_COMMUNICATION)) == 0;
}

uint64_t activity_span(const struct profile_busy *busy, uint64_t recorded_ns)
{
    uint64_t span = busy->last - busy->first;
    return recorded_ns < span && recorded_ns >= busy->busy_ns ? recorded_ns : span;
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

struct activity activity_of(const struct profile *profile)
{
    struct activity activity = {0};
    uint64_t recorded_ns = 0;
    for (size_t i = 0; i < profile->processes.count; i++)
        if (profile->processes.items[i]->recorded_ns > recorded_ns)
            recorded_ns = profile->processes.items[i]->recorded_ns;
    double busy_ns = 0, span_ns = 0, minute_busy_ns = 0, minute_ns = 0;
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct profile_device *device = profile->devices.items[i];
        const struct profile_busy *busy = &device->busy;
        activity.devices += device->users > 0;
        activity.shared_unknown |= device->users > 1 && !busy->known && busy->last;
        if (!device->users || !busy->known)
            continue;
        busy_ns += (double)busy->busy_ns;
        span_ns += (double)activity_span(busy, device->users == 1 ? recorded_ns : 0);
        if (busy->bin_ns && busy->bin_ns <= MINUTE_NS && busy->last - busy->first >= 2 * MINUTE_NS) {
            minute_busy_ns += timeline_busy_between(busy, busy->last - MINUTE_NS, busy->last);
            minute_ns += MINUTE_NS;
        }
    }
    activity.busy = units_ratio(busy_ns, fmax(span_ns, busy_ns));
    activity.only_communicating = units_ratio(only_communicating_ns(profile), span_ns);
    activity.last_minute = units_ratio(minute_busy_ns, fmax(minute_ns, minute_busy_ns));
    return activity;
}
