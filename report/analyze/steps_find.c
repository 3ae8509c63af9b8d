#include "report/analyze/steps_find.h"

#include "report/analyze/steps_infer.h"
#include "report/base/amounts.h"
#include "report/read/recorded.h"
#include "report/read/step_rule.h"

/* A step while its work is being gathered. */
struct draft {
    struct step_plan plan;
    struct step_times times;
    uint64_t last_launch, gpu_ns, work;
    bool runs_into_next, ends_with_work;
};

typedef VECTOR(struct draft) draft_list;

/* A recording from before steps were recorded has its labels as ranges. */
static void mark_ranges(struct profile_process *process)
{
    struct map others = {0};
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        const struct profile_range *range = entry->site->kind == SITE_RANGE ? entry->site->range : NULL;
        if (!range || map_get(&others, (uintptr_t)range))
            continue;
        struct step_label label = step_label_read(step_rule_chosen(), range->name);
        if (label.kind)
            VECTOR_PUSH(process->steps.marks, (struct step_mark){entry->start, entry->end, range->name, label, NULL});
        else
            map_add(&others, (uintptr_t)range);
    }
    map_free(&others);
}

static int by_start(const void *left, const void *right)
{
    const struct step_mark *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

/* Those of the kind that tells most; and of optimizers, which may wrap one another, those of the first. */
static void keep_best_marks(mark_list *marks)
{
    VECTOR_SORT(*marks, by_start);
    struct step_mark best = marks->items[0];
    for (size_t i = 1; i < marks->count; i++)
        if (marks->items[i].label.kind > best.label.kind)
            best = marks->items[i];
    size_t kept = 0;
    for (size_t i = 0; i < marks->count; i++) {
        struct step_mark mark = marks->items[i];
        bool is_other_optimizer = mark.label.kind == LABEL_OPTIMIZER && strcmp(mark.name, best.name) != 0;
        if (mark.label.kind == best.label.kind && !is_other_optimizer)
            marks->items[kept++] = mark;
    }
    marks->count = kept;
}

static draft_list draft_steps(const struct profile_process *process, const mark_list *marks)
{
    draft_list drafts = {0};
    for (size_t i = 0; i < marks->count; i++) {
        const struct step_mark *mark = &marks->items[i], *next = i + 1 < marks->count ? mark + 1 : NULL;
        if (mark->label.is_idle)
            continue;
        bool is_cut = !next || recorded_paused_between(&process->windows, mark->start, next->start);
        struct draft draft = {mark->label.plan,
                              .times = {.host_start = mark->start, .host_end = is_cut ? mark->end : next->start}};
        draft.runs_into_next = !is_cut && !next->label.is_idle;
        draft.ends_with_work = is_cut || (draft.runs_into_next && next->label.plan.phase == PHASE_PREFILL);
        VECTOR_PUSH(drafts, draft);
    }
    return drafts;
}

static struct draft *draft_at(const draft_list *drafts, uint64_t instant)
{
    size_t low = 0, high = drafts->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (drafts->items[middle].times.host_start <= instant)
            low = middle + 1;
        else
            high = middle;
    }
    struct draft *draft = low ? &drafts->items[low - 1] : NULL;
    return draft && (draft->ends_with_work || instant <= draft->times.host_end) ? draft : NULL;
}

static void add_work(struct draft *draft, const struct profile_execution *entry)
{
    draft->gpu_ns += entry->end - entry->start;
    draft->last_launch = amounts_most(draft->last_launch, entry->host);
    draft->times.gpu_end = amounts_most(draft->times.gpu_end, entry->end);
    if (!draft->times.gpu_start)
        draft->times.gpu_start = entry->start;
    if (entry->site->kind != SITE_COPY)
        draft->work += hash_pointer(0, entry->site->kernel ? (const void *)entry->site->kernel : entry->site->graph);
}

static void add_replay(struct profile_steps *steps, struct map *seen, const struct draft *draft,
                       const struct profile_execution *entry)
{
    enum { SEED_ROW = 1, SEED_LAUNCH, SEED_STEP };
    uint64_t graph = hash_pointer(draft->plan.phase, entry->site->graph);
    if (!map_add(seen, hash_word(hash_word(graph, SEED_LAUNCH), hash_word(entry->host, entry->correlation))))
        return;
    if (!map_get(seen, hash_word(graph, SEED_ROW))) {
        VECTOR_PUSH(steps->replays, (struct step_replays){entry->site->graph, .phase = draft->plan.phase});
        map_put(seen, hash_word(graph, SEED_ROW), (void *)steps->replays.count);
    }
    struct step_replays *row = &steps->replays.items[(uintptr_t)map_get(seen, hash_word(graph, SEED_ROW)) - 1];
    row->launches++;
    if (!map_add(seen, hash_pointer(hash_word(graph, SEED_STEP), draft)))
        return;
    row->steps++;
    row->tokens += draft->plan.tokens;
    step_tokens_widen(&row->min_tokens, &row->max_tokens, draft->plan.tokens, draft->plan.tokens);
}

static void gather_work(struct profile_process *process, const draft_list *drafts)
{
    struct map seen = {0};
    for (size_t i = 0; i < process->timeline.count; i++) {
        const struct profile_execution *entry = &process->timeline.items[i];
        struct draft *draft = profile_on_gpu(entry->site) ? draft_at(drafts, entry->host) : NULL;
        if (draft)
            add_work(draft, entry);
        if (draft && draft->plan.tokens && entry->site->graph)
            add_replay(&process->steps, &seen, draft, entry);
    }
    map_free(&seen);
}

static uint32_t class_of(const struct draft *draft, struct map *kinds)
{
    if (draft->plan.phase != PHASE_STEP)
        return step_size_class(draft->plan.tokens);
    if (!map_get(kinds, draft->work) && kinds->count + 1 < STEP_KINDS)
        map_put(kinds, draft->work, (void *)(kinds->count + 1));
    return (uint32_t)(uintptr_t)map_get(kinds, draft->work);
}

static void add_step(struct profile_steps *steps, const struct profile_step *step, const struct step_plan *plan)
{
    struct step_totals one = {.min_tokens = plan->tokens,
                              .max_tokens = plan->tokens,
                              .requests = plan->requests,
                              .tokens = plan->tokens,
                              .prefill_tokens = plan->prefill_tokens,
                              .decode_tokens = plan->decode_tokens,
                              .gpu_ns = step->gpu_ns};
    struct step_totals *totals = profile_steps_totals(steps, step->phase, step->class);
    step_totals_add(totals, &one);
    totals_add_time(&totals->wall, step->end - step->start);
    VECTOR_PUSH(steps->timeline, *step);
}

static void cut_at_marks(struct profile_process *process, const mark_list *marks)
{
    draft_list drafts = draft_steps(process, marks);
    gather_work(process, &drafts);
    struct map kinds = {0};
    uint64_t last_end = 0;
    for (struct draft *draft = drafts.items; draft < VECTOR_END(drafts); draft++) {
        /* A profiler opens the next step's label as it closes the last. */
        if (!draft->runs_into_next && !draft->last_launch && draft->plan.phase == PHASE_STEP)
            continue;
        if (draft->ends_with_work && draft->runs_into_next)
            draft->times.host_end = draft->last_launch;
        struct profile_step step = {.host = draft->times.host_start,
                                    .start = amounts_most(draft->times.host_start, last_end),
                                    .gpu_ns = draft->gpu_ns,
                                    .number = (uint32_t)process->steps.timeline.count + 1,
                                    .tokens = draft->plan.tokens,
                                    .requests = draft->plan.requests,
                                    .class = class_of(draft, &kinds),
                                    .phase = draft->plan.phase};
        step.end = amounts_most(step.start, step_end_of(&draft->times, draft->runs_into_next ? &draft[1].times : NULL));
        last_end = draft->runs_into_next ? step.end : 0;
        add_step(&process->steps, &step, &draft->plan);
    }
    map_free(&kinds);
    free(drafts.items);
}

static void find_in(struct profile *profile, struct profile_process *process)
{
    struct profile_steps *steps = &process->steps;
    if (process->origin == ORIGIN_RECORDING)
        mark_ranges(process);
    enum step_source source = STEP_SOURCE_LABEL;
    if (steps->marks.count) {
        keep_best_marks(&steps->marks);
        char *pattern = memory_string(steps->marks.items[0].name);
        step_label_pattern(pattern, pattern);
        steps->label = profile_string(profile, pattern);
        free(pattern);
    } else if (step_rule_chosen()->mode == STEPS_AUTO) {
        steps_infer(process, &steps->marks);
        source = STEP_SOURCE_INFERRED;
    }
    cut_at_marks(process, &steps->marks);
    if (steps->timeline.count)
        steps->source = source;
}

void steps_find(struct profile *profile)
{
    for (size_t i = 0; i < profile->processes.count; i++) {
        struct profile_process *process = profile->processes.items[i];
        /* The run's own setting holds, unless the report is given another. */
        bool was_decided = profile_fact(process, "step") && step_rule_chosen()->mode == STEPS_AUTO;
        if (!process->steps.recorded && !was_decided && !process->has_unsampled)
            find_in(profile, process);
    }
}
