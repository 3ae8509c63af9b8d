#include "report/bench/measure.h"

#include <math.h>

#include "report/base/text.h"
#include "report/read/describe.h"
#include "report/read/input.h"

#define NAME_WIDTH 70

struct stage {
    case_launches launches;
    VECTOR(uint64_t) durations; /* in the order in which they started */
    uint64_t executions;
};

enum { WARM, FLUSHED, PHASES };

static struct stage *phase_of(const struct profile_site *site, struct stage *phases, size_t count)
{
    static const char *const NAMES[PHASES] = {"khook warm ", "khook flushed "};
    if (site->kind != SITE_KERNEL && site->kind != SITE_COPY)
        return NULL;
    for (const struct profile_range *range = site->range; range; range = range->parent) {
        for (size_t kind = 0; kind < PHASES; kind++) {
            if (strncmp(range->name, NAMES[kind], strlen(NAMES[kind])) != 0)
                continue;
            char *end;
            size_t number = strtoul(range->name + strlen(NAMES[kind]), &end, 10), side = strtoul(end, NULL, 10);
            return number < count && side < SIDES ? &phases[(number * SIDES + side) * PHASES + kind] : NULL;
        }
    }
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const double *)a, *(const double *)b);
}

static double percentile(const double *sorted, size_t count, double fraction)
{
    double at = fraction * (double)(count - 1), low = sorted[(size_t)floor(at)];
    return low + (sorted[(size_t)ceil(at)] - low) * (at - floor(at));
}

/* A call's time is the sum over its kernels and copies. Where calls differ in their number, only the mean is known. */
static struct bench_spread spread_of(const struct stage *phase, uint64_t calls)
{
    struct bench_spread spread = {NAN, NAN, NAN};
    size_t count = phase->durations.count;
    if (!calls || count < calls || count != phase->executions)
        return spread;
    bool even = count % calls == 0;
    double *times = memory_zeroed(calls, sizeof *times);
    for (size_t i = 0; i < count; i++)
        times[even ? i / (count / calls) : 0] += (double)phase->durations.items[i];
    if (even) {
        qsort(times, calls, sizeof *times, ascending);
        spread = (struct bench_spread){percentile(times, calls, 0.2), percentile(times, calls, 0.5),
                                       percentile(times, calls, 0.8)};
    } else {
        spread.p50 = times[0] / (double)calls;
    }
    free(times);
    return spread;
}

static const struct profile_site *find(const case_launches *launches, const struct profile_site *site, bool geometry)
{
    for (size_t i = 0; i < launches->count; i++)
        if (launches_same_work(launches->items[i].site, site) &&
            (!geometry || launches_same_geometry(launches->items[i].site, site)))
            return launches->items[i].site;
    return NULL;
}

/* One of `these` that is not among `those`; a kernel tells more than a copy. */
static const struct profile_site *stranger(const case_launches *these, const case_launches *those, bool geometry)
{
    const struct profile_site *found = NULL;
    for (size_t i = 0; i < these->count && !(found && found->kernel); i++)
        if (!find(those, these->items[i].site, geometry))
            found = these->items[i].site;
    return found;
}

/* Long names often differ in one template argument, so what they share at the start is left out. */
static void add_name(struct buffer *text, const char *name, const char *other)
{
    size_t shared = 0;
    while (name[shared] && name[shared] == other[shared])
        shared++;
    size_t skipped = shared > NAME_WIDTH / 2 ? shared - NAME_WIDTH / 2 : 0;
    buffer_add(text, skipped ? "..." : "");
    text_add_fitted(text, name + skipped, NAME_WIDTH);
}

static void add_launch(struct buffer *text, const struct profile_site *site, const struct profile_site *other,
                       bool geometry)
{
    if (!site)
        buffer_add(text, "nothing");
    else if (geometry)
        buffer_format(text, "grid %ux%ux%u, block %ux%ux%u", site->grid[0], site->grid[1], site->grid[2],
                      site->block[0], site->block[1], site->block[2]);
    else
        add_name(text, describe_site(site), other ? describe_site(other) : "");
}

static uint64_t executions_in(const case_launches *launches)
{
    uint64_t executions = 0;
    for (size_t i = 0; i < launches->count; i++)
        executions += launches->items[i].count;
    return executions;
}

/* Takes out what the application launched through the operators inside this one, and adds its time to the call's. */
static void set_inner_work_aside(struct bench_result *result, case_launches *here)
{
    const struct repro_case *call = result->call;
    size_t kept = 0;
    result->application_ns = call->call_ns ? (double)call->call_ns : NAN;
    for (size_t i = 0; i < here->count; i++) {
        const struct case_launch *launch = &here->items[i];
        const struct profile_site *inner =
            call->inner && !find(&call->launches, launch->site, true) ? find(call->inner, launch->site, true) : NULL;
        if (!inner)
            here->items[kept++] = *launch;
        else if (!inner->totals.timed)
            result->application_ns = NAN;
        else
            result->application_ns += (double)totals_percentile(&inner->totals, 0.5) * (double)launch->count /
                                      (double)result->sides[SIDE_ORIGINAL].calls;
    }
    here->count = kept;
}

static void judge(struct bench *bench, struct bench_result *result, case_launches *here)
{
    const case_launches *there = &result->call->launches;
    set_inner_work_aside(result, here);
    const struct profile_site *extra = stranger(here, there, false), *absent = stranger(there, here, false);
    bool geometry = !extra && !absent;
    if (geometry) {
        extra = stranger(here, there, true);
        absent = stranger(there, here, true);
    }
    /* The application may have run one call in several ways, and then any one of them is faithful. */
    double per_call = (double)executions_in(there) / (double)result->call->calls;
    bool as_many = (uint64_t)llround(per_call) * result->sides[SIDE_ORIGINAL].calls == executions_in(here);
    if (!stranger(here, there, true) && (!absent || as_many)) {
        result->fidelity = FIDELITY_SAME;
        return;
    }
    if (geometry && extra)
        absent = find(there, extra, false);
    struct buffer text = {0};
    add_launch(&text, extra, absent, geometry);
    buffer_add(&text, " in place of ");
    add_launch(&text, absent, extra, geometry);
    result->fidelity = geometry ? FIDELITY_OTHER_GEOMETRY : FIDELITY_OTHER_KERNELS;
    result->difference = arena_string(&bench->arena, text.data);
    buffer_free(&text);
}

static const struct profile_device *keep_device(struct bench *bench, const struct profile_device *device)
{
    struct profile_device *copy = arena_copy(&bench->arena, device, sizeof *device);
    copy->name = device->name ? arena_string(&bench->arena, device->name) : NULL;
    copy->host = NULL;
    return copy;
}

static void gather(struct bench *bench, const struct profile *profile, struct stage *phases, size_t count)
{
    struct stage **of_site = memory_zeroed(profile->sites.count + 1, sizeof(struct stage *));
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        struct stage *phase = of_site[site->index] = phase_of(site, phases, count);
        if (phase && totals_count(&site->totals)) {
            phase->executions += totals_count(&site->totals);
            launches_add(&phase->launches, site, totals_count(&site->totals));
        }
    }
    for (size_t p = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        for (size_t i = 0; i < process->timeline.count; i++) {
            const struct profile_execution *execution = &process->timeline.items[i];
            if (of_site[execution->site->index])
                VECTOR_PUSH(of_site[execution->site->index]->durations, execution->end - execution->start);
        }
        if (timer_includes_gaps(process->timer))
            results_warn(bench, "the benchmark was timed with events, so its kernel times include launch gaps; "
                                "'khook doctor' says how to get CUPTI");
        if (process->timer == TIMER_NONE)
            results_warn(bench, "no timer worked, so there are no kernel times; 'khook doctor' says why");
    }
    free(of_site);
}

void measure_read(struct bench *bench, struct bench_result *const *results, size_t count, const char *recording)
{
    struct error error;
    struct profile *profile = input_read(&recording, 1, &(struct input_options){0}, &error);
    if (!profile)
        return;
    struct stage *phases = memory_zeroed(count * SIDES * PHASES, sizeof *phases);
    gather(bench, profile, phases, count);
    const struct profile_device *device = NULL;
    for (size_t i = 0; i < count; i++) {
        struct bench_result *result = results[i];
        struct stage *own = &phases[i * SIDES * PHASES];
        for (size_t side = 0; side < SIDES; side++) {
            result->sides[side].warm = spread_of(&own[side * PHASES + WARM], result->sides[side].calls);
            result->sides[side].flushed = spread_of(&own[side * PHASES + FLUSHED], result->sides[side].calls);
            /* A recording that was cut short may hold only the first of the flushed calls. */
            if (own[side * PHASES + FLUSHED].executions < own[side * PHASES + WARM].executions)
                result->sides[side].flushed = (struct bench_spread){NAN, NAN, NAN};
        }
        if (!device && own[WARM].launches.count)
            device = keep_device(bench, own[WARM].launches.items[0].site->device);
        result->device = own[WARM].launches.count ? device : NULL;
        if (result->sides[SIDE_ORIGINAL].status == BENCH_OK && result->call->calls)
            judge(bench, result, &own[WARM].launches);
    }
    for (size_t i = 0; i < count * SIDES * PHASES; i++) {
        free(phases[i].launches.items);
        free(phases[i].durations.items);
    }
    free(phases);
    profile_free(profile);
}
