#include "report/analyze/phases.h"

#include "report/analyze/selection.h"
#include "report/analyze/step_work.h"
#include "report/analyze/steps.h"
#include "report/base/amounts.h"
#include "report/base/units.h"

/* A label that came once is no loop, and what came before it no start-up. */
#define FEWEST_LABELLED_STEPS 2

static struct profile_site *site_in_phase(struct profile *profile, const struct profile_site *site, enum phase phase)
{
    struct profile_site identity = *site;
    identity.phase = phase;
    struct profile_site *added = profile_add_site(profile, &identity);
    added->bucket = site->bucket;
    added->fine_kind = site->fine_kind;
    added->rule = site->rule;
    return added;
}

/* A graph's launch is not in the timeline where its nodes are. Its site is the one with the range of the call. */
struct launches {
    struct map sites; /* by graph and range, and by graph alone */
    struct map seen;
    struct map calls; /* the newest launch call's site, by thread */
};

static void index_launch_sites(struct launches *launches, const struct profile *profile,
                               const struct profile_process *process)
{
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (site->process != process || site->kind != SITE_GRAPH || site->totals.timed)
            continue;
        map_put(&launches->sites, (uintptr_t)site->graph, site);
        map_put(&launches->sites, hash_pointer((uintptr_t)site->graph, site->range), site);
    }
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if (entry->site->call && strstr(entry->site->call, "GraphLaunch") && entry->correlation)
            map_put(&launches->calls, entry->correlation, entry->site);
    }
}

static void move_launch(struct profile *profile, struct launches *launches, const struct profile_execution *node,
                        enum phase phase)
{
    const struct profile_site *call = map_get(&launches->calls, node->correlation);
    struct profile_site *from =
        call ? map_get(&launches->sites, hash_pointer((uintptr_t)node->site->graph, call->range)) : NULL;
    if (!from)
        from = map_get(&launches->sites, (uintptr_t)node->site->graph);
    if (!from)
        return;
    struct profile_site *to = site_in_phase(profile, from, phase);
    bool is_first_node = map_add(&launches->seen, hash_word(node->host, node->correlation));
    from->totals.launched = amounts_less(from->totals.launched, is_first_node);
    from->totals.amount = amounts_less(from->totals.amount, node->end - node->start);
    to->totals.launched += is_first_node;
    to->totals.amount += node->end - node->start;
}

static void add_entry(struct totals *totals, const struct profile_execution *entry)
{
    totals_add_time(totals, entry->end - entry->start);
    totals->amount += entry->bytes;
    if (entry->site->op && entry->site->op->sizes && entry->site->flags & SITE_STARTS_CALL)
        totals->size_sum += (uint64_t)entry->site->op->sizes->shown;
}

/* The totals of the process's sites are made anew from its timeline. What was never in that, such as the time of the
 * launch calls, is in no phase. */
static void split_by_timeline(struct profile *profile, struct profile_process *process)
{
    struct launches launches = {0};
    index_launch_sites(&launches, profile, process);
    for (size_t i = 0; i < profile->sites.count; i++) {
        struct profile_site *site = profile->sites.items[i];
        if (site->process != process || (site->kind == SITE_GRAPH && !site->totals.timed))
            continue;
        totals_free(&site->totals);
        site->totals = (struct totals){0};
    }
    for (size_t i = 0; i < process->timeline.count; i++) {
        struct profile_execution *entry = &process->timeline.items[i];
        bool on_gpu = profile_on_gpu(entry->site);
        const struct profile_step *step = profile_steps_at(&process->steps, on_gpu ? entry->host : entry->start);
        if (step && on_gpu && entry->site->graph && entry->site->kind != SITE_GRAPH)
            move_launch(profile, &launches, entry, step->phase);
        struct profile_site *site = site_in_phase(profile, entry->site, step ? step->phase : PHASE_STARTUP);
        add_entry(&site->totals, entry);
        entry->site = site;
    }
    map_free(&launches.sites);
    map_free(&launches.seen);
    map_free(&launches.calls);
}

static void keep_steps(struct profile_steps *steps, unsigned phases)
{
    size_t kept = 0;
    for (size_t i = 0; i < steps->totals.count; i++) {
        if (phases >> steps->totals.items[i].phase & 1)
            steps->totals.items[kept++] = steps->totals.items[i];
        else
            totals_free(&steps->totals.items[i].wall);
    }
    steps->totals.count = kept;
    kept = 0;
    for (size_t i = 0; i < steps->timeline.count; i++)
        if (phases >> steps->timeline.items[i].phase & 1)
            steps->timeline.items[kept++] = steps->timeline.items[i];
    steps->timeline.count = kept;
    kept = 0;
    for (size_t i = 0; i < steps->replays.count; i++)
        if (phases >> steps->replays.items[i].phase & 1)
            steps->replays.items[kept++] = steps->replays.items[i];
    steps->replays.count = kept;
}

static void take_shares_of_steps(struct profile *profile)
{
    for (size_t i = 0; i < profile->devices.count; i++)
        profile->devices.items[i]->recorded.ns = 0;
    for (size_t p = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        uint64_t ns = 0;
        for (size_t i = 0; i < process->steps.totals.count; i++)
            ns += process->steps.totals.items[i].wall.sum;
        for (size_t d = 0; d < process->devices.count; d++) {
            struct profile_usage *usage = process->devices.items[d];
            usage->recorded.ns = ns;
            if (usage->used)
                usage->device->recorded.ns = amounts_most(usage->device->recorded.ns, ns);
        }
    }
}

/* Gives the share of GPU time that is left. */
static double keep_phases(struct profile *profile, unsigned phases)
{
    bool *keep = memory_zeroed(profile->sites.count + 1, sizeof *keep);
    for (size_t i = 0; i < profile->sites.count; i++)
        keep[i] = phases >> profile->sites.items[i]->phase & 1;
    size_t kept = 0;
    for (size_t i = 0; i < profile->rank_sites.count; i++) {
        struct profile_site *site = profile->rank_sites.items[i];
        if (phases >> site->phase & 1)
            profile->rank_sites.items[kept++] = site;
        else if (site->process->pool_owner)
            totals_free(&site->totals);
    }
    profile->rank_sites.count = kept;
    for (size_t i = 0; i < profile->processes.count; i++)
        keep_steps(&profile->processes.items[i]->steps, phases);
    double share = selection_keep(profile, keep);
    free(keep);
    profile->phases = phases;
    if (phases_are_steps(profile))
        take_shares_of_steps(profile);
    return share;
}

const char *phases_step_name(const struct profile *profile)
{
    static const char *const names[] = {
        [PHASE_PREFILL] = "prefill step", [PHASE_DECODE] = "decode step", [PHASE_MIXED] = "mixed step"};
    for (enum phase phase = PHASE_PREFILL; phase <= PHASE_MIXED; phase++)
        if (profile->phases == 1U << phase)
            return names[phase];
    return "step";
}

static unsigned phases_named(const char *name)
{
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        if (strcmp(name, phase_name(phase)) == 0)
            return 1U << phase;
    return strcmp(name, "steps") == 0 ? PHASES_OF_STEPS : 0;
}

static unsigned phases_present(const struct profile *profile)
{
    unsigned phases = 1U << PHASE_STARTUP;
    for (size_t p = 0; p < profile->processes.count; p++)
        for (size_t i = 0; i < profile->processes.items[p]->steps.totals.count; i++)
            phases |= 1U << profile->processes.items[p]->steps.totals.items[i].phase;
    return phases;
}

static bool check_present(const struct profile *profile, const char *name, struct error *error)
{
    unsigned present = phases_present(profile);
    if (!(present & PHASES_OF_STEPS))
        return error_set(error, "there are no steps here, and so no phases; KHOOK_STEP names a range that starts each");
    if (present & phases_named(name))
        return true;
    struct buffer names = {0};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        if (present >> phase & 1) {
            buffer_separate(&names, ", ");
            buffer_add(&names, phase_name(phase));
        }
    }
    error_set(error, "there is no phase '%s' here, only: %s", name, buffer_text(&names));
    buffer_free(&names);
    return false;
}

bool phases_select(struct profile *profile, const char *name, struct error *error)
{
    unsigned phases = phases_named(name);
    if (!phases)
        return true;
    if (!check_present(profile, name, error))
        return false;
    for (size_t i = 0; i < profile->processes.count; i++) {
        struct profile_process *process = profile->processes.items[i];
        if (!process->steps.source || process->steps.recorded)
            continue;
        if (process->timeline_partial)
            return error_set(error,
                             "%s has steps only in its timeline, which is not whole; record with a larger "
                             "KHOOK_TIMELINE, or name a range that starts each step in KHOOK_STEP",
                             process->path);
        split_by_timeline(profile, process);
    }
    char *text = memory_format("--phase %s (%s of GPU time)", name, units_share(keep_phases(profile, phases)).text);
    profile->selection = profile_string(profile, text);
    /* Start-up has no length of its own to take shares of. */
    profile->sites_removed |= !phases_are_steps(profile);
    free(text);
    return true;
}

static bool has_steps_to_describe(const struct profile_process *process)
{
    uint64_t count = 0, gpu_ns = 0;
    for (size_t i = 0; i < process->steps.totals.count; i++) {
        count += process->steps.totals.items[i].wall.launched;
        gpu_ns += process->steps.totals.items[i].gpu_ns + process->steps.totals.items[i].unknown.steps;
    }
    bool is_loop = count >= FEWEST_LABELLED_STEPS || process->steps.source != STEP_SOURCE_LABEL;
    return process->steps.recorded && gpu_ns && is_loop;
}

void phases_leave_out_startup(struct profile *profile)
{
    bool any = false;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        /* The loop of a process without recorded steps would pass for start-up. */
        if (process->steps.source && !process->steps.recorded)
            return;
        any |= has_steps_to_describe(process);
    }
    if (any && !profile->selection)
        profile->startup_share = 1 - keep_phases(profile, PHASES_OF_STEPS);
}
