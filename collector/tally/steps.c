#include "collector/tally/steps.h"

#include "collector/base/bounds.h"
#include "collector/base/clock.h"
#include "collector/base/limits.h"
#include "collector/base/memory.h"
#include "collector/base/state.h"
#include "collector/site/site.h"
#include "collector/tally/glimpsed.h"
#include "collector/tally/late.h"
#include "collector/tally/step_sizes.h"
#include "collector/tally/tally.h"
#include "collector/tally/timeline.h"
#include "collector/tally/totals.h"

/* A step stops waiting for its times once one that many later has all of its own: they were lost, or its work runs in
 * the background. */
#define OVERTAKEN_BY 8
/* The steps after a glimpse wait for no record of CUPTI's, so they say nothing of whether its own are lost. */
#define GLIMPSE_PATIENCE (3 * SECOND)

struct step {
    struct step_times times;
    uint64_t last_launch;
    uint64_t gpu_ns, late_gpu_ns; /* the second is the part that was launched after a mark within the step */
    uint64_t work;                /* a sum of hashes of what it launched */
    uint64_t glimpsed_ns;         /* of its launches outside graphs, as are the next two */
    uint32_t glimpsed, unsampled;
    uint32_t serial, awaited;
    uint32_t tokens, requests;
    uint32_t ended_in; /* the pass in which its end was learnt; 0 until then */
    enum site_number site;
    uint8_t phase, era, glimpse;
    bool begun, runs_into_next, ends_with_work;
};

static struct step *ring;
static uint32_t oldest = 1; /* of the open steps */
static uint32_t newest;     /* that has begun */
static uint32_t pass = 1;   /* of emptying the queues */
static uint64_t last_end;

static uint64_t kinds[STEP_KINDS];
static uint32_t kind_count = 1, last_kind = 1;

bool steps_start(void)
{
    ring = memory_map(LIMIT_OPEN_STEPS * sizeof *ring);
    return ring && step_sizes_start();
}

static int32_t steps_between(uint32_t from, uint32_t to)
{
    return (int32_t)(to - from) / STEP_SERIAL_STRIDE;
}

static struct step *slot_of(uint32_t serial)
{
    return &ring[serial / STEP_SERIAL_STRIDE % LIMIT_OPEN_STEPS];
}

static struct step *find(uint32_t serial)
{
    return serial && slot_of(serial)->serial == serial ? slot_of(serial) : NULL;
}

static void count(enum site_number site, uint8_t era, int32_t steps, uint64_t gpu_ns)
{
    struct format_totals *totals = totals_edit(site);
    totals->launched += (uint64_t)steps;
    totals->amount += gpu_ns;
    LATE_NOTE(era, .site = site, .launched = steps, .amount = (int64_t)gpu_ns);
}

/* 0 for work that no closed step has launched. */
static uint32_t find_kind(uint64_t work)
{
    for (uint32_t kind = 1; kind < kind_count; kind++)
        if (kinds[kind] == work)
            return kind;
    return 0;
}

static uint32_t find_or_add_kind(uint64_t work)
{
    uint32_t kind = find_kind(work);
    if (kind || kind_count == STEP_KINDS)
        return kind;
    kinds[kind_count] = work;
    return kind_count++;
}

/* Until its work is known, a step is counted with the one before. */
static void move_to_kind(struct step *step, uint32_t kind)
{
    enum site_number site = step->site;
    if (kind != site_info(site)->what)
        site = site_of_steps(PHASE_STEP, kind);
    last_kind = kind;
    if (!site || site == step->site)
        return;
    uint64_t gpu_ns = step->gpu_ns - step->late_gpu_ns;
    count(step->site, step->era, -1, -gpu_ns);
    count(site, step->era, 1, gpu_ns);
    count(step->site, late_era, 0, -step->late_gpu_ns);
    count(site, late_era, 0, step->late_gpu_ns);
    step->site = site;
}

static void add_length(struct step *step)
{
    const struct step *next = step->runs_into_next ? find(step->serial + STEP_SERIAL_STRIDE) : NULL;
    if (step->ends_with_work || !step->ended_in)
        step->times.host_end = step->last_launch;
    uint64_t start = step->times.host_start > last_end ? step->times.host_start : last_end;
    uint64_t end = step_end_of(&step->times, next ? &next->times : NULL);
    end = end > start ? end : start;
    last_end = step->runs_into_next ? end : 0;

    union {
        struct format_step step;
        struct format_execution execution;
    } entry = {{start, end, step->times.host_start, step->gpu_ns, step->site, step->serial / STEP_SERIAL_STRIDE + 1,
                step->tokens, step->requests}};
    totals_add_time(step->site, end - start);
    LATE_NOTE(step->era, .site = step->site, .start = start, .end = end, .device = FORMAT_NO_DEVICE);
    timeline_add(&entry.execution);
}

static void close_oldest(void)
{
    struct step *step = find(oldest);
    if (step && step->site && step->phase == PHASE_STEP)
        move_to_kind(step, find_or_add_kind(step->work));
    if (step && step->site) {
        add_length(step);
        glimpsed_add(step->site, step->glimpse, step->glimpsed, step->glimpsed_ns);
        glimpsed_add_unsampled(step->site, step->unsampled);
    }
    oldest += STEP_SERIAL_STRIDE;
}

/* NULL for a step that has left the ring. */
static struct step *find_or_add(uint32_t serial)
{
    struct step *step = find(serial);
    if (step || !serial || steps_between(oldest, serial) < 0)
        return step;
    while (steps_between(oldest, serial) >= LIMIT_OPEN_STEPS - 1)
        close_oldest();
    *slot_of(serial) = (struct step){.serial = serial};
    return slot_of(serial);
}

static void end(struct step *step, uint64_t time, bool runs_into_next)
{
    if (!step || (step->ended_in && step->times.host_end <= time))
        return;
    step->times.host_end = time;
    step->ended_in = pass;
    step->runs_into_next = runs_into_next;
}

static void begin(struct step *step, const struct entry *entry)
{
    const struct step_plan *plan = &entry->plan;
    struct step *before = find_or_add(step->serial - STEP_SERIAL_STRIDE);
    if (before && !before->ended_in)
        before->ends_with_work = entry->after_wait;
    end(before, entry->time, true);
    if (!newest || steps_between(newest, step->serial) > 0)
        newest = step->serial;

    step->begun = true;
    step->times.host_start = entry->time;
    step->phase = plan->phase;
    step->tokens = plan->tokens;
    step->requests = plan->requests;
    step->era = late_era;
    step->site = site_of_steps(plan->phase, plan->phase == PHASE_STEP ? last_kind : step_size_class(plan->tokens));
    if (!step->site)
        return;
    count(step->site, late_era, 1, step->gpu_ns);
    step_sizes_add(step->site, plan);
}

void steps_take(const struct entry *entry)
{
    TALLY_ASSERT_LOCKED();
    struct step *step = find_or_add(entry->step);
    if (step && entry->type == ENTRY_STEP)
        begin(step, entry);
    else
        end(step, entry->time, false);
}

void steps_add_launch(const struct entry *entry, uint64_t work)
{
    TALLY_ASSERT_LOCKED();
    struct step *step = find_or_add(entry->step);
    if (!step)
        return;
    step->work += work;
    if (entry->time > step->last_launch)
        step->last_launch = entry->time;
    const struct site_info *info = site_info(entry->site);
    step->unsampled += (info->flags & SITE_UNSAMPLED) != 0;
    if (info->kind == SITE_GRAPH && step->tokens)
        step_sizes_add_replay(info->graph, step->phase, step->serial, step->tokens);
}

void steps_await(uint32_t serial, int64_t times)
{
    TALLY_ASSERT_LOCKED();
    struct step *step = find(serial);
    if (step)
        step->awaited += (uint32_t)times;
}

void steps_add_time(uint32_t serial, const struct format_execution *execution, uint8_t era, uint8_t glimpse)
{
    TALLY_ASSERT_LOCKED();
    struct step *step = find(serial);
    if (!step) {
        bounds_count(BOUND_STEPS);
        return;
    }
    uint64_t ns = execution->end - execution->start;
    step->gpu_ns += ns;
    const struct site_info *info = site_info(execution->site);
    if (glimpse_is_sample(glimpse) && !info->graph && info->kind != SITE_GRAPH) {
        step->glimpse = glimpse;
        step->glimpsed++;
        step->glimpsed_ns += ns;
    }
    if (step->begun && era != step->era)
        step->late_gpu_ns += ns;
    if (step->site)
        count(step->site, era, 0, ns);
    if (!step->times.gpu_start || execution->start < step->times.gpu_start)
        step->times.gpu_start = execution->start;
    if (execution->end > step->times.gpu_end)
        step->times.gpu_end = execution->end;
}

enum phase steps_phase_at(uint64_t time)
{
    TALLY_ASSERT_LOCKED();
    const struct step *step = find(newest);
    for (int back = 0; step && step->times.host_start > time && back < OVERTAKEN_BY; back++)
        step = find(step->serial - STEP_SERIAL_STRIDE);
    if (!step || (step->ended_in && !step->runs_into_next && step->times.host_end < time))
        return PHASE_STARTUP;
    return step->phase;
}

/* Other threads' launches can be in queues that were emptied just before the step's end was seen. */
static bool is_complete(const struct step *step)
{
    return step && step->begun && step->ended_in && step->ended_in != pass && !step->awaited;
}

static bool is_overtaken(const struct step *step)
{
    if (!is_complete(find(oldest + OVERTAKEN_BY * STEP_SERIAL_STRIDE)))
        return false;
    if (state_is_full() || !step || !step->awaited)
        return true;
    const struct step *last = find(newest);
    return !last || last->times.host_start > step->times.host_start + GLIMPSE_PATIENCE;
}

static bool can_close(const struct step *step)
{
    if (is_overtaken(step))
        return true;
    if (!is_complete(step))
        return false;
    if (!step->runs_into_next || step->times.gpu_end <= step->times.host_end)
        return true;
    const struct step *next = find(oldest + STEP_SERIAL_STRIDE);
    return is_complete(next) || (next && next->times.gpu_end >= step->times.gpu_end);
}

void steps_settle(void)
{
    TALLY_ASSERT_LOCKED();
    if (!newest)
        return;
    while (can_close(find(oldest)))
        close_oldest();
    /* The newest stays open until another begins, which may be never. */
    struct step *last = find(newest);
    if (last && last->site && last->phase == PHASE_STEP && find_kind(last->work))
        move_to_kind(last, find_kind(last->work));
    pass += pass == UINT32_MAX ? 2 : 1;
}

void steps_finish(void)
{
    TALLY_ASSERT_LOCKED();
    /* A profiler opens the next step's label as it closes the last. */
    struct step *last = find(newest);
    if (last && last->site && last->phase == PHASE_STEP && !last->last_launch && !last->ended_in) {
        count(last->site, last->era, -1, 0);
        last->site = NO_SITE;
    }
    while (newest && steps_between(oldest, newest) >= 0)
        close_oldest();
}
