/* What must be known of two runs before their times can be compared: the work that each did, and how they differ. */
#include "report/analyze/coverage.h"
#include "report/analyze/diff.h"
#include "report/analyze/families.h"
#include "report/analyze/gpu_state.h"
#include "report/analyze/lookup.h"
#include "report/base/buffer.h"
#include "report/base/units.h"

#include <string.h>

static bool is_unit(const struct group *row, const struct grouping *by, const char *unit, const char *id)
{
    if (id)
        return row->id && !strcmp(row->id, id);
    if (by == &grouping_range)
        return row->range && (!strcmp(row->range->name, unit) || !strcmp(row->name, unit));
    return !strcmp(row->name, unit);
}

static double count_calls(const struct profile *profile, const struct grouping *by, const char *unit, const char *id)
{
    struct groups groups;
    double calls = 0;
    groups_build(&groups, profile, by);
    for (size_t i = 0; i < groups.rows.count; i++)
        calls += is_unit(groups.rows.items[i], by, unit, id) ? (double)groups.rows.items[i]->calls : 0;
    groups_free(&groups);
    return calls;
}

/* A profiler's steps are numbered, as in ProfilerStep#12. */
static double count_numbered_ranges(const struct profile *profile, const char *unit)
{
    double openings = 0;
    for (size_t i = 0, length = strlen(unit); i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (site->kind != SITE_RANGE || !site->range || strncmp(site->range->name, unit, length))
            continue;
        const char *number = site->range->name + length;
        if (!number[strspn(number, "0123456789#_ ")])
            openings += (double)totals_count(&site->totals);
    }
    return openings;
}

bool diff_has_unit(const struct profile *profile, const char *unit)
{
    /* A selection removes sites, and leaves the ranges. */
    for (size_t i = 0; i < profile->ranges.count; i++)
        if (strcmp(profile->ranges.items[i]->name, unit) == 0)
            return true;
    return count_calls(profile, &grouping_name, unit, NULL) > 0 || count_numbered_ranges(profile, unit) > 0;
}

bool diff_count_work(const struct profile *profile, const char *unit, double *work, struct error *error)
{
    if ((*work = count_calls(profile, &grouping_range, unit, NULL)) > 0 ||
        (*work = count_calls(profile, &grouping_name, unit, NULL)) > 0 ||
        (*work = count_numbered_ranges(profile, unit)) > 0)
        return true;

    struct lookup found;
    bool like_id = lookup_is_like_id(unit, 1);
    if (like_id && !lookup_id(profile, unit, &found, error))
        return false;
    if (like_id && found.op)
        *work = count_calls(profile, &grouping_op, unit, found.op->id);
    else if (like_id && found.kernel)
        *work = count_calls(profile, &grouping_kernel, unit, found.kernel->id);
    else if (like_id && found.family)
        *work = count_calls(profile, &grouping_family, unit, found.family->id);
    else if (like_id)
        *work = count_calls(profile, &grouping_graph, unit, found.graph->id);
    return *work > 0 ||
           error_set(error, "no range, operator or ID \"%s\" ran; 'khook report --by range' and '--by name' list them",
                     unit);
}

static bool times_graphs_whole(const struct profile *profile)
{
    for (size_t i = 0; i < profile->sites.count; i++) {
        if (profile->sites.items[i]->kind == SITE_GRAPH && profile->sites.items[i]->totals.timed)
            return true;
    }
    return false;
}

double diff_timed_share(const struct profile *profile)
{
    if (profile->has_estimates) {
        struct coverage coverage = coverage_of(profile);
        uint64_t known = coverage.timed + coverage.estimated + coverage.in_whole_graphs;
        return coverage.executions ? (double)known / (double)coverage.executions : 0;
    }
    bool whole = times_graphs_whole(profile);
    double launched = 0, timed = 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (profile_on_gpu(site) && (!site->graph || whole == (site->kind == SITE_GRAPH))) {
            launched += (double)site->totals.launched;
            timed += (double)site->totals.timed;
        }
    }
    return timed >= launched ? timed > 0 : timed / launched;
}

static int by_text(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static void describe_devices(struct buffer *text, const struct profile *profile)
{
    VECTOR(const char *) names = {0};
    for (size_t i = 0; i < profile->devices.count; i++) {
        const struct profile_device *device = profile->devices.items[i];
        if (device->users)
            VECTOR_PUSH(names, device->name ? device->name : "unknown GPU");
    }
    VECTOR_SORT(names, by_text);
    for (size_t i = 0, first = 0; i < names.count; i++) {
        if (i + 1 < names.count && !strcmp(names.items[i], names.items[i + 1]))
            continue;
        buffer_separate(text, " and ");
        buffer_format(text, "%zu x %s", i + 1 - first, names.items[i]);
        first = i + 1;
    }
    free(names.items);
}

static void describe_timers(struct buffer *text, const struct profile *profile)
{
    for (enum format_timer timer = TIMER_NONE; timer < TIMER_COUNT; timer++) {
        bool used = false;
        for (size_t i = 0; i < profile->processes.count; i++)
            used |= profile->processes.items[i]->timer == timer && profile->processes.items[i]->devices.count;
        if (used) {
            buffer_separate(text, " and ");
            buffer_add(text, timer_name(timer));
        }
    }
    if (times_graphs_whole(profile))
        buffer_add(text, " with graphs timed whole");
}

static void describe_detail(struct buffer *text, const struct profile *profile)
{
    buffer_add(text, detail_name(profile->processes.items[0]->detail));
}

static void warn_if_unlike(const struct diff_run runs[DIFF_SIDES], diff_warnings *warnings, const char *what,
                           void (*describe)(struct buffer *text, const struct profile *profile))
{
    struct buffer old = {0}, new = {0};
    describe(&old, runs[DIFF_OLD].profile);
    describe(&new, runs[DIFF_NEW].profile);
    if (strcmp(buffer_text(&old), buffer_text(&new)))
        VECTOR_PUSH(*warnings, memory_format("the %s differ: %s in the old run, %s in the new", what, buffer_text(&old),
                                             buffer_text(&new)));
    buffer_free(&old);
    buffer_free(&new);
}

static void warn_of_clocks(const struct diff_run runs[DIFF_SIDES], diff_warnings *warnings)
{
    const double notable = 1.03;
    double old = gpu_state_mean_clock(runs[DIFF_OLD].profile), new = gpu_state_mean_clock(runs[DIFF_NEW].profile);
    if (old > notable * new || new > notable * old)
        VECTOR_PUSH(*warnings,
                    memory_format("the GPUs' clocks differ: %.0f MHz in the old run, %.0f MHz in the new", old, new));
}

void diff_warn(const struct diff_run runs[DIFF_SIDES], diff_warnings *warnings)
{
    warn_if_unlike(runs, warnings, "devices", describe_devices);
    warn_if_unlike(runs, warnings, "timers", describe_timers);
    warn_if_unlike(runs, warnings, "levels of detail", describe_detail);
    warn_of_clocks(runs, warnings);
    for (int side = 0; side < DIFF_SIDES; side++) {
        const struct profile *profile = runs[side].profile;
        for (size_t i = 0; i < profile->warnings.count; i++)
            VECTOR_PUSH(*warnings, memory_format("%s run: %s", side ? "new" : "old", profile->warnings.items[i]));
    }
}
