#include "report/analyze/steps.h"

#include <math.h>

#include "report/analyze/step_work.h"
#include "report/base/units.h"

static bool step_together(const struct profile_process *one, const struct profile_process *other)
{
    if (!one->steps.source || !other->steps.source)
        return false;
    if (one == other)
        return true;
    if (one->steps.group || other->steps.group)
        return one->steps.group == other->steps.group;
    return one->rank >= 0 && other->rank >= 0 && one->rank != other->rank;
}

static const struct profile_process *leader_of(const struct profile *profile, const struct profile_process *process)
{
    for (size_t i = 0; i < profile->processes.count; i++)
        if (step_together(profile->processes.items[i], process))
            return profile->processes.items[i];
    return NULL;
}

bool steps_are_led_by(const struct profile *profile, const struct profile_process *process)
{
    return leader_of(profile, process) == process;
}

const struct profile_process *steps_first_process(const struct profile *profile)
{
    for (size_t i = 0; i < profile->processes.count; i++)
        if (profile->processes.items[i]->steps.totals.count)
            return profile->processes.items[i];
    return NULL;
}

/* A rank may sort its steps of unknown work in other ways than its leader. Those go to the phase's largest row. */
static struct step_row *closest_row(struct step_rows *steps, enum phase phase, uint32_t class)
{
    struct step_row *largest = NULL;
    for (struct step_row *row = steps->rows.items; row < VECTOR_END(steps->rows); row++) {
        if (row->totals.phase != phase)
            continue;
        if (row->totals.class == class)
            return row;
        if (!largest || row->totals.wall.launched > largest->totals.wall.launched)
            largest = row;
    }
    return largest;
}

static void add_totals(struct step_rows *steps, const struct profile_process *process, enum steps_by by, bool leads,
                       uint32_t ranks)
{
    for (size_t i = 0; i < process->steps.totals.count; i++) {
        const struct step_totals *more = &process->steps.totals.items[i];
        uint32_t class = by == STEPS_BY_CLASS ? more->class : 0;
        struct step_row *row = closest_row(steps, more->phase, class);
        if (leads && (!row || row->totals.class != class)) {
            VECTOR_PUSH(
                steps->rows,
                (struct step_row){{more->phase, .class = class}, .source = process->steps.source, .ranks = ranks});
            row = &steps->rows.items[steps->rows.count - 1];
        }
        if (leads)
            step_totals_add(&row->totals, more);
        else if (row)
            step_totals_add_gpu(&row->totals, more);
    }
}

static void add_busy_times(struct step_rows *steps, const struct profile_process *process, enum steps_by by)
{
    struct step_work *work = step_work_of(process);
    for (size_t i = 0; i < process->steps.timeline.count; i++) {
        const struct profile_step *step = &process->steps.timeline.items[i];
        struct step_row *row = closest_row(steps, step->phase, by == STEPS_BY_CLASS ? step->class : 0);
        if (!row || !work[i].is_whole)
            continue;
        row->busy_ns += work[i].busy_ns;
        row->watched_ns += step->end - step->start;
    }
    free(work);
}

static uint32_t count_ranks(const struct profile *profile, const struct profile_process *leader)
{
    uint32_t ranks = 0;
    for (size_t i = 0; i < profile->processes.count; i++)
        ranks += step_together(leader, profile->processes.items[i]);
    return ranks;
}

static int in_order(const void *left, const void *right)
{
    const struct step_totals *a = &((const struct step_row *)left)->totals,
                             *b = &((const struct step_row *)right)->totals;
    if (a->phase != b->phase)
        return COMPARE(a->phase, b->phase);
    if (a->phase == PHASE_STEP && a->wall.sum != b->wall.sum)
        return COMPARE(b->wall.sum, a->wall.sum);
    return COMPARE(a->class, b->class);
}

void steps_build(struct step_rows *steps, const struct profile *profile, enum steps_by by)
{
    *steps = (struct step_rows){0};
    /* Leaders come before their ranks. */
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_process *process = profile->processes.items[i];
        bool leads = steps_are_led_by(profile, process);
        add_totals(steps, process, by, leads, leads ? count_ranks(profile, process) : 0);
        add_busy_times(steps, process, by);
    }
    VECTOR_SORT(steps->rows, in_order);
    for (const struct step_row *row = steps->rows.items; row < VECTOR_END(steps->rows); row++) {
        step_totals_add(&steps->total.totals, &row->totals);
        steps->total.busy_ns += row->busy_ns;
        steps->total.watched_ns += row->watched_ns;
        steps->total.ranks = row->ranks > steps->total.ranks ? row->ranks : steps->total.ranks;
    }
}

void steps_free(struct step_rows *steps)
{
    for (size_t i = 0; i < steps->rows.count; i++)
        totals_free(&steps->rows.items[i].totals.wall);
    totals_free(&steps->total.totals.wall);
    free(steps->rows.items);
}

void steps_describe_source(struct buffer *text, const struct profile *profile)
{
    const struct profile_process *process = steps_first_process(profile);
    if (!process)
        return;
    if (process->steps.source == STEP_SOURCE_INFERRED)
        buffer_add(text, "steps are inferred from launches that repeat");
    else if (process->steps.label)
        buffer_format(text, "a step starts at each %s", process->steps.label);
    if (!process->steps.recorded && process->timeline_partial)
        buffer_add(text, ", in the newest part of the run, which the timeline still holds");
}

void steps_describe_tokens(struct buffer *text, uint32_t min, uint32_t max)
{
    if (min != max)
        buffer_format(text, "%s-", units_count(min).text);
    if (max)
        buffer_add(text, units_count(max).text);
}

double step_row_busy(const struct step_row *row)
{
    return units_ratio((double)row->busy_ns, (double)row->watched_ns);
}

double step_row_gpu_per_step(const struct step_row *row)
{
    uint64_t steps = row->totals.wall.launched - row->totals.unknown.steps;
    return row->totals.gpu_ns ? units_ratio((double)row->totals.gpu_ns, (double)steps) : NAN;
}

double step_row_gpu_per_token(const struct step_row *row)
{
    uint64_t tokens = row->totals.tokens - row->totals.unknown.tokens;
    return row->totals.gpu_ns ? units_ratio((double)row->totals.gpu_ns, (double)tokens) : NAN;
}
