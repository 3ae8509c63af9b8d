/* --by step: the steps of each phase and size. */
#include "report/analyze/slow_steps.h"
#include "report/write/steps_table.h"
#include "report/write/views.h"

static void note_slow_steps(struct view *view, const struct profile *profile)
{
    struct slow_steps slow;
    struct buffer text = {0};
    slow_steps_find(&slow, profile);
    for (size_t i = 0; i < slow.list.count; i++) {
        buffer_cut(&text, 0);
        slow_steps_describe(&text, &slow.list.items[i]);
        view_note(view, "slow: %s", buffer_text(&text));
    }
    buffer_free(&text);
    slow_steps_free(&slow);
}

static void note_terms(struct view *view, const struct profile *profile, const struct step_rows *steps)
{
    struct buffer text = {0};
    steps_describe_source(&text, profile);
    if (steps->rows.count > 1 && steps->rows.items[steps->rows.count - 2].totals.phase == PHASE_STEP) {
        buffer_separate(&text, "; ");
        buffer_add(&text, "those that launch different work are different rows");
    }
    if (text.length)
        view_note(view, "%s", text.data);
    buffer_free(&text);
    view_note(view, "Shares are of the time in steps%s",
              steps->total.ranks > 1 ? "; GPU time is summed over the ranks that share a step" : "");
    if (profile->sites_removed)
        view_note(view, "Steps are shown with all their work, whatever else is selected");
}

static void build(struct view *view, const struct profile *profile, size_t top)
{
    struct step_rows steps;
    steps_build(&steps, profile, STEPS_BY_CLASS);
    steps_table_fill(&view->table, &steps, STEPS_BY_CLASS, top);
    view_note_cut(view, steps.rows.count, top);
    if (steps.rows.count)
        note_terms(view, profile, &steps);
    else
        view_note(view, "No steps were found; KHOOK_STEP names a range that starts each");
    note_slow_steps(view, profile);
    steps_free(&steps);
}

/* The first screen has a row for each phase. */
static bool tells_more(const struct profile *profile)
{
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct profile_steps *steps = &profile->processes.items[i]->steps;
        if (steps->totals.count > 1 || steps->timeline.count > SLOW_STEPS_FEWEST_ALIKE)
            return true;
    }
    return false;
}

const struct view_kind view_step = {
    .name = "step",
    .needs_timeline = true,
    .build = build,
    .summary = {20, tells_more},
};
