/* Explains each gap between a process's work on a device by what its host was doing. */
#include "report/analyze/call_site.h"
#include "report/analyze/cost.h"
#include "report/analyze/findings_tally.h"
#include "report/analyze/step_work.h"
#include "report/base/amounts.h"
#include "report/base/words.h"
#include "report/read/recorded.h"

/* Work that starts this soon after its launch found an empty queue. It also covers the error between the clocks. */
#define LAUNCH_LATENCY_NS 20000
/* An eager framework spends less than this between two launches; a longer gap is other work. */
#define LONGEST_LAUNCH_GAP_NS 300000
#define SHORTEST_STRETCH 16
/* Waits this close together, this often, are a habit and not a place. */
#define FEW_KERNELS 3
#define SHORTEST_HABIT 8
#define MAX_OPEN_CALLS 64

struct walk {
    struct tallies *tallies;
    const struct profile_process *process;
    uint64_t span_ns, run_ns;
    uint64_t busy_until, others_busy_until; /* this device, and the process's other ones */
    const struct profile_execution *last;   /* the work that ended then */
    struct map kernels_seen;
    struct eager_steps eager;
    const struct profile_step *last_eager; /* that was charged */

    /* The host's calls and ranges that may reach into the next gap. */
    const struct profile_execution *calls[MAX_OPEN_CALLS];
    size_t call_count;

    /* Held back until it is known how long they go on. */
    VECTOR(struct tally) stretch, habit;
    uint64_t kernels_since_wait;
};

static void charge(struct walk *walk, struct tally tally)
{
    tallies_add(walk->tallies, tally, cause_has_totals(tally.cause) ? walk->run_ns : walk->span_ns);
}

static uint64_t overlap(const struct profile_execution *call, uint64_t from, uint64_t to)
{
    uint64_t start = call->start > from ? call->start : from, end = amounts_least(call->end, to);
    return end > start ? end - start : 0;
}

static void note_call(struct walk *walk, const struct profile_execution *call)
{
    size_t kept = 0, shortest = 0;
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_execution *open = walk->calls[i];
        if (open->end + LAUNCH_LATENCY_NS < walk->busy_until)
            continue;
        walk->calls[kept] = open;
        if (open->end - open->start < walk->calls[shortest]->end - walk->calls[shortest]->start)
            shortest = kept;
        kept++;
    }
    if (kept < MAX_OPEN_CALLS)
        walk->calls[kept++] = call;
    else
        walk->calls[shortest] = call;
    walk->call_count = kept;
}

static void end_stretch(struct walk *walk)
{
    uint64_t idle_ns = 0, work_ns = 0;
    for (size_t i = 0; i < walk->stretch.count; i++) {
        idle_ns += walk->stretch.items[i].cost_ns;
        work_ns += walk->stretch.items[i].amount;
    }
    for (size_t i = 0; walk->stretch.count >= SHORTEST_STRETCH && idle_ns > work_ns && i < walk->stretch.count; i++)
        charge(walk, walk->stretch.items[i]);
    walk->stretch.count = 0;
}

static void end_habit(struct walk *walk)
{
    for (size_t i = 0; i < walk->habit.count; i++) {
        walk->habit.items[i].cause = walk->habit.count >= SHORTEST_HABIT ? CAUSE_SYNC_EACH : CAUSE_WAIT;
        charge(walk, walk->habit.items[i]);
    }
    walk->habit.count = 0;
}

/* The longest call that was blocked when the queue ran dry, and that returned before the next launch. */
static const struct profile_execution *find_wait(const struct walk *walk, uint64_t launched)
{
    const struct profile_execution *found = NULL;
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_execution *call = walk->calls[i];
        bool blocks =
            call->site->flags & SITE_WAITS || (call->site->flags & SITE_COPIES && call->end >= walk->busy_until);
        if (blocks && call->start < walk->busy_until && call->end + LAUNCH_LATENCY_NS >= walk->busy_until &&
            call->end <= launched && (!found || call->end - call->start > found->end - found->start))
            found = call;
    }
    return found;
}

/* Without the wait the host would have been ahead by the time it was blocked, and by no more. */
static uint64_t charge_wait(struct walk *walk, const struct profile_execution *wait, uint64_t gap_ns)
{
    uint64_t cost_ns = amounts_least(gap_ns, wait->end - wait->start);
    if (walk->kernels_since_wait > FEW_KERNELS)
        end_habit(walk);
    VECTOR_PUSH(walk->habit,
                (struct tally){.site = wait->site, .cost_ns = cost_ns, .count = 1, .amount = walk->kernels_since_wait});
    walk->kernels_since_wait = 0;
    return cost_ns;
}

/* A compiler's work is not seen, but it ends by loading the code. CUDA's own libraries load theirs ready-made. */
static bool loads_compiled_code(const struct profile_site *call, const struct profile_site *next)
{
    bool before_triton = next->op && next->op->source == SOURCE_TRITON;
    return call->call && strstr(call->call, "ModuleLoad") &&
           (before_triton || call_site_is_compiler(call->python_stack));
}

/* Charges the gap up to the end of the last such load in it, and gives that instant; else the gap's start. */
static uint64_t charge_compiling(struct walk *walk, const struct profile_execution *next)
{
    uint64_t until = walk->busy_until;
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_execution *call = walk->calls[i];
        if (call->end > until && call->end <= amounts_least(next->host, next->start) &&
            loads_compiled_code(call->site, next->site))
            until = call->end;
    }
    if (until > walk->busy_until)
        charge(walk, (struct tally){CAUSE_COMPILING, next->site, .cost_ns = until - walk->busy_until, .count = 1});
    return until;
}

/* CAUSE_COUNT for a call that neither loads code nor manages memory. */
static enum cause driver_call_cause(const struct profile_site *site)
{
    if (site->flags & (SITE_WAITS | SITE_COPIES))
        return CAUSE_COUNT;
    if (words_in(site->call, "module library instantiate*"))
        return CAUSE_FIRST_CALL;
    if (words_in(site->call, "*alloc* free memcreate memmap memunmap memrelease register"))
        return CAUSE_DRIVER_CALL;
    return CAUSE_COUNT;
}

static uint64_t charge_driver_calls(struct walk *walk, uint64_t from, uint64_t until, uint64_t most_ns)
{
    uint64_t charged_ns = 0;
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_site *site = walk->calls[i]->site;
        uint64_t cost_ns = amounts_least(overlap(walk->calls[i], from, until), most_ns - charged_ns);
        enum cause cause = cost_ns && site->call ? driver_call_cause(site) : CAUSE_COUNT;
        if (cause == CAUSE_COUNT)
            continue;
        charge(walk, (struct tally){cause, site, .cost_ns = cost_ns, .count = 1});
        charged_ns += cost_ns;
    }
    return charged_ns;
}

/* The innermost range that takes up most of the gap and ends in it. One that goes on is just the step around it. */
static const char *range_filling(const struct walk *walk, uint64_t until)
{
    const struct profile_execution *found = NULL;
    uint64_t gap_ns = until - walk->busy_until;
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_execution *entry = walk->calls[i];
        uint64_t length_ns = entry->end - entry->start;
        if (entry->site->kind == SITE_RANGE && overlap(entry, walk->busy_until, until) > gap_ns / 2 &&
            entry->end <= until && (!found || length_ns < found->end - found->start))
            found = entry;
    }
    return found ? found->site->range->name : NULL;
}

static bool gap_holds_a_load(const struct walk *walk, const struct profile_execution *next)
{
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_execution *call = walk->calls[i];
        const char *name = call->site->call;
        if (name && overlap(call, walk->busy_until, next->start) &&
            (strstr(name, "ModuleLoad") || strstr(name, "LibraryLoad")))
            return true;
    }
    return false;
}

/* The call that launched the work, if it is on the timeline: a graph's always is, and in a trace any that was slow. */
static const struct profile_execution *find_launch_call(const struct walk *walk, const struct profile_execution *work)
{
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_execution *call = walk->calls[i];
        if (call->site->call && call->thread == work->thread && call->start <= work->host && work->host <= call->end &&
            strstr(call->site->call, "Launch"))
            return call;
    }
    return NULL;
}

/* A timeline that reaches back to the program's start shows each kernel's first launch. In a later stretch, only the
 * loading of code does, or a launch call that blocks the first time. */
static bool is_first_launch(struct walk *walk, const struct profile_execution *next)
{
    const struct profile_process *process = walk->process;
    const struct profile_site *site = next->site;
    if (!site->kernel || !map_add(&walk->kernels_seen, site->kernel->hash))
        return false;
    if (process->origin != ORIGIN_RECORDING)
        return !site->graph && find_launch_call(walk, next);
    if (process->timeline_partial || process->after_mark || process->state.began_late || process->state.openings > 1)
        return gap_holds_a_load(walk, next);
    return site->totals.timed > 1 + (uint64_t)site->later_firsts;
}

static uint64_t charge_slow_launch(struct walk *walk, const struct profile_execution *next, uint64_t most_ns)
{
    const struct profile_execution *call = find_launch_call(walk, next);
    uint64_t cost_ns = call ? amounts_least(overlap(call, walk->busy_until, next->start), most_ns) : 0;
    if (cost_ns)
        charge(walk, (struct tally){CAUSE_SLOW_LAUNCH, next->site, .cost_ns = cost_ns, .count = 1});
    return cost_ns;
}

/* From the start of the call that launched the work, the host is no longer outside CUDA. The driver may be staging
 * pageable memory, or loading a kernel's code. */
static uint64_t charge_late_start(struct walk *walk, const struct profile_execution *next, bool first_launch,
                                  uint64_t most_ns)
{
    uint64_t late_ns = amounts_least(next->start > next->host ? next->start - next->host : 0, most_ns);
    struct tally tally = {CAUSE_QUEUED, next->site, walk->last->site, .cost_ns = late_ns, .count = 1};
    if (next->site->flags & SITE_PAGEABLE && next->bytes >= COST_SMALLEST_COPY && late_ns > LAUNCH_LATENCY_NS)
        tally = (struct tally){CAUSE_PAGEABLE, next->site, .cost_ns = late_ns}; /* the totals count the copy */
    else if (late_ns <= LONGEST_LAUNCH_GAP_NS)
        return 0;
    else if (first_launch)
        tally = (struct tally){CAUSE_FIRST_CALL, next->site, .cost_ns = late_ns, .count = 1};
    else
        tally.cost_ns -= charge_slow_launch(walk, next, late_ns);
    if (tally.cause != CAUSE_QUEUED || tally.cost_ns > LONGEST_LAUNCH_GAP_NS)
        charge(walk, tally);
    return late_ns;
}

/* The part of a gap for which "outside CUDA" would be untrue: the launching thread was in a call, or the process was
 * keeping another GPU busy. */
static uint64_t time_in_cuda(const struct walk *walk, const struct profile_execution *next,
                             const struct profile_execution *wait)
{
    uint64_t from = amounts_most(walk->busy_until, amounts_least(walk->others_busy_until, next->host));
    uint64_t ns = from - walk->busy_until;
    for (size_t i = 0; i < walk->call_count; i++) {
        const struct profile_execution *call = walk->calls[i];
        if (!call->site->call || call->thread != next->thread || call->end <= from)
            continue;
        uint64_t within_ns = overlap(call, from, next->host);
        from = call->end;
        if (driver_call_cause(call->site) == CAUSE_COUNT && call != wait)
            ns += within_ns;
    }
    return ns;
}

static void charge_host_work(struct walk *walk, const struct profile_execution *next, uint64_t cost_ns)
{
    if (cost_ns > LONGEST_LAUNCH_GAP_NS)
        charge(walk, (struct tally){CAUSE_HOST_WORK, next->site, walk->last->site, range_filling(walk, next->start),
                                    .cost_ns = cost_ns, .count = 1});
}

/* The time between two steps that do not touch is the engine's own: it had nothing to do, or ran a phase that is left
 * out. This takes it off the gap. Returns whether the gap then lies between two steps. */
static bool clip_to_steps(struct walk *walk, const struct profile_execution *next)
{
    const struct profile_steps *steps = &walk->process->steps;
    if (!walk->tallies->steps && !steps->recorded)
        return false;
    const struct profile_step *before = step_of_work(walk->process, walk->last),
                              *after = step_of_work(walk->process, next);
    if (!after && (before || walk->tallies->steps))
        walk->busy_until = amounts_most(walk->busy_until, next->start);
    if (!after || before == after)
        return false;
    bool touch = before && before->end == after->start;
    if (!touch && (before || walk->tallies->steps || after > steps->timeline.items))
        walk->busy_until = amounts_most(walk->busy_until, amounts_least(after->start, next->start));
    /* An optimizer's step lies in the middle of the program's. */
    return touch && !(steps->label && strncmp(steps->label, "Optimizer.", strlen("Optimizer.")) == 0);
}

static bool charge_eager_step(struct walk *walk, const struct profile_execution *next, uint64_t cost_ns)
{
    const struct profile_step *step = walk->eager.is_eager ? step_of_work(walk->process, next) : NULL;
    if (!step || !walk->eager.is_eager[step - walk->process->steps.timeline.items])
        return false;
    charge(walk, (struct tally){CAUSE_OUT_OF_GRAPHS, next->site, .detail = walk->eager.sizes, .cost_ns = cost_ns,
                                .count = step != walk->last_eager});
    walk->last_eager = step;
    return true;
}

static void explain_gap(struct walk *walk, const struct profile_execution *next, bool first_launch)
{
    bool between_steps = clip_to_steps(walk, next);
    uint64_t gap_ns = next->start > walk->busy_until ? next->start - walk->busy_until : 0, left_ns = gap_ns;
    bool queued_in_time = next->host && next->host + LAUNCH_LATENCY_NS < walk->busy_until;
    if (gap_ns && recorded_paused_between(&walk->process->windows, walk->busy_until, next->start)) {
        end_stretch(walk);
        return;
    }
    if (queued_in_time)
        charge_late_start(walk, next, first_launch, gap_ns);
    if (queued_in_time || !next->host) {
        end_stretch(walk);
        return;
    }
    uint64_t compiled_at = charge_compiling(walk, next);
    left_ns -= compiled_at - walk->busy_until;
    left_ns -= charge_driver_calls(walk, compiled_at, next->start, left_ns);
    left_ns -= charge_late_start(walk, next, first_launch, left_ns);
    const struct profile_execution *wait = gap_ns ? find_wait(walk, next->host) : NULL;
    if (between_steps && left_ns > LAUNCH_LATENCY_NS && !first_launch) {
        charge(walk,
               (struct tally){CAUSE_BETWEEN_STEPS, wait ? wait->site : next->site, .cost_ns = left_ns, .count = 1});
        return;
    }
    if (wait)
        left_ns -= charge_wait(walk, wait, left_ns);

    if (charge_eager_step(walk, next, left_ns))
        return;
    struct tally rest = {.site = next->site, .cost_ns = left_ns, .count = 1};
    if (left_ns > LONGEST_LAUNCH_GAP_NS && first_launch && walk->process->origin == ORIGIN_RECORDING) {
        rest.cause = CAUSE_FIRST_CALL;
        charge(walk, rest);
    } else if (left_ns > LONGEST_LAUNCH_GAP_NS) {
        charge_host_work(walk, next, amounts_less(left_ns, time_in_cuda(walk, next, wait)));
    } else if (wait) {
        end_stretch(walk);
    } else if (next->site->kind == SITE_KERNEL && !next->site->graph) {
        rest.cause = CAUSE_LAUNCH_BOUND;
        rest.amount = next->end - next->start;
        VECTOR_PUSH(walk->stretch, rest);
    }
}

void findings_search_idle(struct tallies *tallies, const struct profile_process *process,
                          const struct profile_device *device)
{
    struct walk walk = {.tallies = tallies,
                        .process = process,
                        .span_ns = findings_timeline_span(tallies, process, device),
                        .run_ns = device->recorded.ns,
                        .eager = findings_eager_steps(tallies, process)};
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        if ((entry->site->kind == SITE_CALL && entry->site->call) ||
            (entry->site->kind == SITE_RANGE && entry->site->range))
            note_call(&walk, entry);
        if (!profile_on_gpu(entry->site) || entry->start < findings_timeline_start(process))
            continue;
        if (profile_device_of(process, entry) != device) {
            walk.others_busy_until = amounts_most(walk.others_busy_until, entry->end);
            continue;
        }
        bool first_launch = is_first_launch(&walk, entry);
        if (walk.last)
            explain_gap(&walk, entry, first_launch);
        /* A graph is many kernels, even where it is timed as one. */
        walk.kernels_since_wait += entry->site->graph ? FEW_KERNELS + 1 : entry->site->kind == SITE_KERNEL;
        if (!walk.last || entry->end > walk.busy_until) {
            walk.busy_until = entry->end;
            walk.last = entry;
        }
    }
    end_stretch(&walk);
    end_habit(&walk);
    free(walk.stretch.items);
    free(walk.habit.items);
    map_free(&walk.kernels_seen);
}
