#include "report/analyze/coverage.h"

#include "report/analyze/capture.h"
#include "report/analyze/full_tables.h"
#include "report/analyze/lost_shapes.h"
#include "report/base/amounts.h"
#include "report/base/names.h"
#include "report/base/units.h"
#include "report/read/describe.h"

#define NAMED_PROCESSES 3
#define NAMED_KERNELS 3
#define LEAST_IDLE_NS 250000000 /* the time between two writes of a recording */
#define KILLED_TEXT "%s %s killed: counts are exact up to the last write (%s)"

static void add_kernel(struct coverage *coverage, const struct profile_site *site)
{
    uint64_t ns = site->totals.sum;
    bool named = profile_public_operator(site);
    coverage->kernels += site->totals.launched;
    coverage->unhooked_kernels += site->flags & SITE_UNHOOKED ? site->totals.launched : 0;
    coverage->kernel_ns += ns;
    coverage->operator_ns += named ? ns : 0;
    coverage->shaped_ns += named && !site->op->name_only ? ns : 0;
    coverage->named_only_ns += named && (site->flags & SITE_FOLDED) ? ns : 0;
    coverage->classed_ns += named && site->op->sizes ? ns : 0;
    coverage->graph_ns += site->graph ? ns : 0;
}

static void add_estimate(struct coverage *coverage, const struct profile_site *site)
{
    const struct estimate *estimate = site->totals.estimate;
    coverage->estimated_ns += estimate->ns;
    if (site->kind == SITE_GRAPH) {
        coverage->replay_ns += estimate->replay_ns;
        coverage->node_ns += site->totals.amount;
    } else {
        coverage->estimated += estimate->count;
        coverage->unknown += estimate->unknown;
    }
}

static void add_site(struct coverage *coverage, const struct profile_site *site)
{
    const struct totals *totals = &site->totals;
    coverage->gpu_ns += totals->sum;
    if (totals->estimate)
        add_estimate(coverage, site);
    if (site->kind == SITE_GRAPH) {
        coverage->kernel_ns += totals->sum;
        coverage->graph_ns += totals->sum;
        coverage->not_split_ns += totals->sum;
        coverage->in_whole_graphs += site->graph ? totals->timed * site->graph->nodes : 0;
        coverage->shared_graph_whole |= site->graph && site->graph->shared && totals->timed;
        return;
    }
    coverage->executions += totals->launched;
    coverage->timed += totals_measured(totals);
    coverage->in_shared_graph += site->graph && site->graph->shared ? totals->launched : 0;
    coverage->unhooked += site->flags & SITE_UNHOOKED ? totals->launched : 0;
    coverage->folded += site->flags & SITE_FOLDED ? totals->launched : 0;
    coverage->folded_ns += site->flags & SITE_FOLDED ? totals->sum : 0;
    if (site->kind == SITE_KERNEL)
        add_kernel(coverage, site);
}

struct coverage coverage_of(const struct profile *profile)
{
    struct coverage coverage = {0};
    for (size_t i = 0; i < profile->sites.count; i++)
        if (profile_on_gpu(profile->sites.items[i]))
            add_site(&coverage, profile->sites.items[i]);
    if (coverage.executions < coverage.timed)
        coverage.executions = coverage.timed;
    if (coverage.shared_graph_whole)
        coverage.in_whole_graphs += coverage.in_shared_graph;
    uint64_t left = amounts_less(coverage.executions - coverage.timed, coverage.estimated + coverage.unknown);
    coverage.in_whole_graphs = amounts_least(coverage.in_whole_graphs, left);
    return coverage;
}

/* The processes that share one trouble, so that a job of many ranks gets one line for it. */
struct affected {
    struct buffer names;
    size_t count;
    uint64_t sum, earliest;
};

enum trouble { KILLED, PENDING, NONE_TIMED, COUNTING, DROPPED, BAD_TIMES, UNWRAPPED, NEVER_ON, TROUBLES };

static void note(struct affected *affected, const struct profile *profile, const struct profile_process *process,
                 uint64_t amount, uint64_t time)
{
    if (affected->count < NAMED_PROCESSES) {
        buffer_separate(&affected->names, ", ");
        describe_process(&affected->names, profile, process);
    }
    if (!affected->count++ || time < affected->earliest)
        affected->earliest = time;
    affected->sum += amount;
}

static bool engine_had_no_step(const struct profile_steps *steps)
{
    for (size_t i = 0; i < steps->totals.count; i++)
        if (steps->totals.items[i].wall.launched > steps->totals.items[i].wall.timed)
            return false;
    return steps->totals.count && steps->source != STEP_SOURCE_LABEL && steps->recorded;
}

/* An engine kills its idle workers as it shuts down, and that loses nothing. A process that was at work until its last
 * write has most likely launched more since. */
static bool was_idle_at_last_write(const struct profile_process *process)
{
    const struct format_state *state = &process->state;
    if (!state->time || state->pending)
        return false;
    if (!state->recording || engine_had_no_step(&process->steps))
        return true;
    /* Without a timer, nothing tells when the last work ran. */
    if (process->timer == TIMER_NONE || process->has_unsampled || state->counting_since ||
        state->recorded_ns < LEAST_IDLE_NS)
        return false;
    for (size_t i = 0; i < process->devices.count; i++) {
        const struct profile_usage *usage = process->devices.items[i];
        if (usage->used && (!usage->busy.last || usage->busy.last + LEAST_IDLE_NS > state->time))
            return false;
    }
    return true;
}

static void find_troubles(struct affected *troubles, const struct profile *profile,
                          const struct profile_process *process, const struct coverage *own)
{
    const struct format_state *state = &process->state;
    if (process->ended == ENDED_KILLED && !was_idle_at_last_write(process))
        note(&troubles[KILLED], profile, process, state->pending, state->time);
    if (process->ended == ENDED_EXIT && state->pending)
        note(&troubles[PENDING], profile, process, state->pending, 0);
    if (own->executions > own->unknown && !own->timed && !own->not_split_ns)
        note(&troubles[NONE_TIMED], profile, process, own->executions, 0);
    if (state->counting_since)
        note(&troubles[COUNTING], profile, process, 0, state->counting_since);
    if (state->dropped)
        note(&troubles[DROPPED], profile, process, state->dropped, 0);
    if (state->bad_times)
        note(&troubles[BAD_TIMES], profile, process, state->bad_times, 0);
    if (state->unwrapped)
        note(&troubles[UNWRAPPED], profile, process, state->unwrapped, 0);
    if (state->time && !state->recording && !state->recorded_ns && !own->executions && !profile->selection)
        note(&troubles[NEVER_ON], profile, process, 0, 0);
}

/* A graph's nodes have no times of their own under every timer, so they are left out. */
static void warn_of_unfinished(struct profile *profile, const char *who, uint64_t pending)
{
    struct buffer names = {0};
    struct map named = {0};
    const site_list *sites = profile_rank_sites(profile);
    for (size_t i = 0, count = 0; i < sites->count && count <= NAMED_KERNELS; i++) {
        const struct profile_site *site = sites->items[i];
        if (site->kind != SITE_KERNEL || site->graph || site->flags & SITE_UNSAMPLED ||
            site->totals.timed >= site->totals.launched || site->process->ended != ENDED_EXIT ||
            !site->process->state.pending || !map_add(&named, (uintptr_t)site->kernel))
            continue;
        char *name = names_short(site->kernel->name);
        buffer_format(&names, "%s%.60s", count ? ", " : "; without a time: ", count < NAMED_KERNELS ? name : "...");
        free(name);
        count++;
    }
    profile_warn(profile, "%s ended before the times of %s execution%s arrived%s", who, units_count(pending).text,
                 units_plural(pending), buffer_text(&names));
    map_free(&named);
    buffer_free(&names);
}

static void warn_of(struct profile *profile, enum trouble trouble, struct affected *affected)
{
    if (affected->count > NAMED_PROCESSES)
        buffer_format(&affected->names, " and %zu more", affected->count - NAMED_PROCESSES);
    const char *who = buffer_text(&affected->names), *verb = affected->count > 1 ? "were" : "was";
    struct units sum = units_count(affected->sum), when = units_instant(affected->earliest);
    switch (trouble) {
    case KILLED:
        if (affected->sum)
            profile_warn(profile, KILLED_TEXT ", and the times of %s execution%s had not arrived", who, verb, when.text,
                         sum.text, units_plural(affected->sum));
        else
            profile_warn(profile, KILLED_TEXT ", and any later work is missing", who, verb, when.text);
        break;
    case PENDING:
        warn_of_unfinished(profile, who, affected->sum);
        break;
    case NONE_TIMED:
        profile_warn(profile, "%s launched and none timed in %s; 'khook doctor' checks the timers", sum.text, who);
        break;
    case COUNTING:
        profile_warn(profile, "counting only since %s in %s: later work has counts and shapes, but no times", when.text,
                     who);
        break;
    case DROPPED:
        profile_warn(profile, "CUPTI dropped %s record%s in %s: that work is counted, but has no time", sum.text,
                     units_plural(affected->sum), who);
        break;
    case BAD_TIMES:
        profile_warn(profile, "%s record%s in %s had no valid time: that work is counted, but has no time", sum.text,
                     units_plural(affected->sum), who);
        break;
    case UNWRAPPED:
        profile_warn(profile,
                     "%s driver look-up%s in %s gave a version that khook does not know: such calls have no "
                     "arguments or host time",
                     sum.text, units_plural(affected->sum), who);
        break;
    default:
        profile_warn(profile, "recording was never on in %s: see KHOOK_START and 'khook start'", who);
    }
}

static void warn_of_processes(struct profile *profile)
{
    struct affected troubles[TROUBLES] = {0};
    struct coverage *own = memory_zeroed(profile->processes.count, sizeof *own);
    const site_list *sites = profile_rank_sites(profile);
    for (size_t i = 0; i < sites->count; i++)
        if (profile_on_gpu(sites->items[i]))
            add_site(&own[sites->items[i]->process->index], sites->items[i]);
    bool with_gaps = false, without_gaps = false;
    for (size_t i = 0; i < profile->processes.count; i++) {
        find_troubles(troubles, profile, profile->processes.items[i], &own[i]);
        enum format_timer timer = profile->processes.items[i]->timer;
        with_gaps |= own[i].gpu_ns && timer_includes_gaps(timer);
        without_gaps |= own[i].gpu_ns && timer_traces(timer);
    }
    for (enum trouble trouble = 0; trouble < TROUBLES; trouble++) {
        if (troubles[trouble].count)
            warn_of(profile, trouble, &troubles[trouble]);
        buffer_free(&troubles[trouble].names);
    }
    if (with_gaps && without_gaps)
        profile_warn(profile, "some processes were timed by CUPTI and others by events, which include launch gaps");
    free(own);
}

/* Processes are in the order of their ranks. */
static void warn_of_missing_ranks(struct profile *profile)
{
    uint64_t present = 0, expected = 0;
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        const char *size = profile_fact(process, "world_size");
        if (process->rank < 0 || process->origin != ORIGIN_RECORDING)
            continue;
        present += !i || process->rank != profile->processes.items[i - 1]->rank;
        expected = size ? strtoull(size, NULL, 10) : expected;
    }
    if (profile->path && present && present < expected)
        profile_warn(profile, "%s of the job's %s ranks %s here; name the other hosts' folders too, to merge them",
                     units_count(present).text, units_count(expected).text, present == 1 ? "is" : "are");
}

void coverage_warn(struct profile *profile)
{
    warn_of_processes(profile);
    warn_of_missing_ranks(profile);
    capture_warn(profile);
    struct coverage coverage = coverage_of(profile);
    full_tables_warn(profile);
    lost_shapes_warn(profile, coverage.kernel_ns);
    if (coverage.folded)
        profile_warn(profile,
                     "khook's tables filled up: %s of executions (%s of GPU time) are folded into the rows of their "
                     "operators or kernels, without shapes; totals are exact",
                     units_part(coverage.folded, coverage.executions).text,
                     units_part(coverage.folded_ns, coverage.gpu_ns).text);
    uint64_t late = 0, busy = 0;
    for (size_t i = 0; i < profile->devices.count; i++) {
        late += profile->devices.items[i]->busy.late_ns;
        busy += profile->devices.items[i]->busy.busy_ns;
    }
    if (late > busy / 100)
        profile_warn(profile, "busy time may be short by up to %s, for work whose times arrived late",
                     units_time(late).text);
}
