#include "report/analyze/slow_steps.h"

#include "report/analyze/slow_cause.h"
#include "report/analyze/steps.h"
#include "report/base/units.h"

#define SLOW_FACTOR 1.5
#define LEAST_EXCESS_NS 200000

static uint64_t length_of(const struct profile_step *step)
{
    return step->end - step->start;
}

static int by_class_then_length(const void *left, const void *right)
{
    const struct profile_step *a = *(const struct profile_step *const *)left;
    const struct profile_step *b = *(const struct profile_step *const *)right;
    int order = COMPARE(a->phase, b->phase);
    order = order ? order : COMPARE(a->class, b->class);
    order = order ? order : COMPARE(length_of(a), length_of(b));
    return order ? order : COMPARE(a->number, b->number);
}

static uint64_t excess_of(const struct slow_step *slow)
{
    return length_of(slow->slow.step) - length_of(slow->usual.step);
}

static int by_excess(const void *left, const void *right)
{
    return COMPARE(excess_of(right), excess_of(left));
}

struct search {
    struct slow_steps *found;
    const struct profile_process *process;
    struct step_work *work;
    uint64_t typical_ns; /* of the typical step's class */
};

static struct worked_step with_work(const struct search *search, const struct profile_step *step)
{
    return (struct worked_step){search->process, step, search->work[step - search->process->steps.timeline.items]};
}

static void offer(struct search *search, const struct profile_step *step, const struct profile_step *usual)
{
    if ((double)length_of(step) < SLOW_FACTOR * (double)length_of(usual) ||
        length_of(step) < length_of(usual) + LEAST_EXCESS_NS)
        return;
    VECTOR_PUSH(search->found->list, (struct slow_step){with_work(search, step), .usual = with_work(search, usual)});
    VECTOR_SORT(search->found->list, by_excess);
    if (search->found->list.count > SLOW_STEPS_MOST)
        search->found->list.count = SLOW_STEPS_MOST;
}

static size_t end_of_class(const struct profile_step **steps, size_t first, size_t count)
{
    size_t end = first;
    while (end < count && steps[end]->phase == steps[first]->phase && steps[end]->class == steps[first]->class)
        end++;
    return end;
}

static void search_process(struct search *search)
{
    VECTOR(const struct profile_step *) steps = {0};
    for (size_t i = 0; i < search->process->steps.timeline.count; i++)
        if (search->work[i].is_whole)
            VECTOR_PUSH(steps, &search->process->steps.timeline.items[i]);
    VECTOR_SORT(steps, by_class_then_length);
    const struct profile_step *commonest = NULL; /* the median of unknown work's largest class */
    for (size_t first = 0, end = 0, most = SLOW_STEPS_FEWEST_ALIKE - 1; first < steps.count; first = end) {
        end = end_of_class(steps.items, first, steps.count);
        const struct profile_step *median = steps.items[first + (end - first - 1) / 2];
        if (median->phase == PHASE_STEP && end - first > most) {
            most = end - first;
            commonest = median;
        }
        if (length_of(median) * (end - first) >= search->typical_ns) {
            search->typical_ns = length_of(median) * (end - first);
            search->found->typical = with_work(search, median);
        }
    }
    for (size_t first = 0, end = 0; first < steps.count; first = end) {
        end = end_of_class(steps.items, first, steps.count);
        const struct profile_step *usual = steps.items[first]->phase == PHASE_STEP ? commonest : NULL;
        if (end - first >= SLOW_STEPS_FEWEST_ALIKE)
            usual = steps.items[first + (end - first - 1) / 2];
        for (size_t i = first; usual && i < end; i++)
            offer(search, steps.items[i], usual);
    }
    free(steps.items);
}

void slow_steps_find(struct slow_steps *found, const struct profile *profile)
{
    *found = (struct slow_steps){0};
    struct search search = {.found = found};
    for (size_t i = 0; i < profile->processes.count && !profile->sites_removed; i++) {
        search.process = profile->processes.items[i];
        if (!steps_are_led_by(profile, search.process))
            continue;
        search.work = step_work_of(search.process);
        search_process(&search);
        free(search.work);
    }
    for (size_t i = 0; i < found->list.count; i++)
        slow_cause_find(&found->list.items[i]);
}

void slow_steps_free(struct slow_steps *found)
{
    for (size_t i = 0; i < found->list.count; i++)
        free(found->list.items[i].cause);
    free(found->list.items);
}

void slow_steps_name(struct buffer *text, const struct profile_step *step)
{
    if (step->phase != PHASE_STEP)
        buffer_format(text, "%s ", phase_name(step->phase));
    buffer_format(text, "step %s", units_count(step->number).text);
    if (step->tokens)
        buffer_format(text, " (%s token%s)", units_count(step->tokens).text, units_plural(step->tokens));
}

void slow_steps_describe(struct buffer *text, const struct slow_step *slow)
{
    slow_steps_name(text, slow->slow.step);
    buffer_format(text, " took %s against the usual %s: %s", units_time(length_of(slow->slow.step)).text,
                  units_time(length_of(slow->usual.step)).text, slow->cause);
}
