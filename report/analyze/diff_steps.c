#include "report/analyze/diff_steps.h"

#include <math.h>

#include "report/analyze/steps.h"
#include "report/base/units.h"

enum { GPU, WALL, MEASURES };

/* Sums over the size classes of a phase, each weighed by the old run's steps in it. */
struct sums {
    double ns[MEASURES][DIFF_SIDES], variance[MEASURES][DIFF_SIDES];
    double doubt_ns[MEASURES];             /* from sizes that differ within a class */
    struct estimate estimates[DIFF_SIDES]; /* of the GPU's time */
    double units;
    double shared_gpu_ns, all_gpu_ns;
    uint64_t steps[DIFF_SIDES];
};

/* Of the mean of these steps' lengths, as a part of that mean squared. Their GPU times are taken to spread as much. */
static double relative_variance(const struct totals *wall)
{
    double mean = units_ratio((double)wall->sum, (double)wall->timed), squares = 0;
    for (uint32_t i = 0; i < wall->bucket_count; i++)
        squares +=
            (double)wall->buckets[i].count * pow((double)format_bucket_middle(wall->buckets[i].bucket) - mean, 2);
    return wall->timed > 1 && mean > 0 ? squares / (double)(wall->timed - 1) / (double)wall->timed / (mean * mean) : 0;
}

static double mean_tokens(const struct step_totals *totals)
{
    return totals->tokens ? (double)totals->tokens / (double)totals->wall.launched : 1;
}

/* Within a class, sizes differ by up to a quarter. A step's time follows its tokens wholly, as in a long prefill, or
 * not at all, as in a padded graph. So half of that is allowed for, and the other half is noise. */
static void add_class(struct sums *sums, const struct step_totals *const pair[DIFF_SIDES], enum step_unit unit)
{
    double weight = (double)pair[DIFF_OLD]->wall.launched;
    double scale = (1 + mean_tokens(pair[DIFF_OLD]) / mean_tokens(pair[DIFF_NEW])) / 2;
    sums->units += unit == PER_TOKEN ? (double)pair[DIFF_OLD]->tokens : weight;
    for (int side = 0; side < DIFF_SIDES; side++) {
        const struct step_totals *totals = pair[side];
        double means[MEASURES] = {[GPU] = (double)totals->gpu_ns / (double)totals->wall.launched,
                                  [WALL] = (double)totals->wall.sum / (double)totals->wall.timed};
        sums->shared_gpu_ns += (double)totals->gpu_ns;
        struct estimate weighed = estimate_part(&totals->gpu_estimate, weight / (double)totals->wall.launched);
        estimate_add(&sums->estimates[side], &weighed);
        for (int measure = 0; measure < MEASURES; measure++) {
            double ns = weight * means[measure];
            if (side == DIFF_NEW) {
                sums->doubt_ns[measure] += ns * fabs(scale - 1);
                ns *= scale;
            }
            sums->ns[measure][side] += ns;
            sums->variance[measure][side] += ns * ns * relative_variance(&totals->wall);
        }
    }
}

static struct phase_change change_of(const struct sums *sums, enum phase phase)
{
    struct phase_change change = {phase,
                                  {sums->steps[DIFF_OLD], sums->steps[DIFF_NEW]},
                                  .compared = units_ratio(sums->shared_gpu_ns, sums->all_gpu_ns)};
    struct diff_row *rows[MEASURES] = {[GPU] = &change.gpu, [WALL] = &change.wall};
    for (int side = 0; side < DIFF_SIDES; side++) {
        change.gpu.sides[side].estimate = sums->estimates[side];
        change.gpu.sides[side].work = sums->units;
    }
    for (int measure = 0; measure < MEASURES; measure++) {
        for (int side = 0; side < DIFF_SIDES; side++) {
            double ns = sums->ns[measure][side];
            rows[measure]->sides[side].ns = ns > 0 ? units_ratio(ns, sums->units) : NAN;
            rows[measure]->sides[side].variance = units_ratio(sums->variance[measure][side], sums->units * sums->units);
        }
        diff_judge_total(rows[measure], units_ratio(sums->doubt_ns[measure], sums->units));
        if (!sums->units)
            rows[measure]->verdict = VERDICT_OTHER_SIZES;
    }
    return change;
}

/* Steps of unknown work are one class here, since each run numbers their kinds in its own way. */
static const struct step_totals *find(const struct step_rows steps[2], enum phase phase, uint32_t class)
{
    const struct step_rows *rows = &steps[phase == PHASE_STEP ? STEPS_BY_PHASE : STEPS_BY_CLASS];
    for (size_t i = 0; i < rows->rows.count; i++)
        if (rows->rows.items[i].totals.phase == phase && rows->rows.items[i].totals.class == class)
            return &rows->rows.items[i].totals;
    return NULL;
}

static void add_phase(struct sums *sums, struct step_rows steps[DIFF_SIDES][2], enum phase phase, enum step_unit unit)
{
    for (uint32_t class = 0; class < STEP_SIZE_CLASSES; class ++) {
        const struct step_totals *pair[DIFF_SIDES] = {find(steps[DIFF_OLD], phase, class),
                                                      find(steps[DIFF_NEW], phase, class)};
        bool is_shared = true;
        for (int side = 0; side < DIFF_SIDES; side++) {
            sums->steps[side] += pair[side] ? pair[side]->wall.launched : 0;
            sums->all_gpu_ns += pair[side] ? (double)pair[side]->gpu_ns : 0;
            is_shared = is_shared && pair[side] && pair[side]->wall.launched && pair[side]->wall.timed &&
                        !pair[side]->unknown.steps;
        }
        if (is_shared && (unit == PER_STEP || pair[DIFF_OLD]->tokens))
            add_class(sums, pair, unit);
    }
}

static bool count_work(double *work, const struct step_totals *all, enum step_unit unit, struct error *error)
{
    *work = (double)(unit == PER_TOKEN ? all->tokens : all->wall.launched);
    if (!all->wall.launched)
        return error_set(error, "it has no steps; KHOOK_STEP names a range that starts each");
    return *work > 0 || error_set(error, "its steps do not say how many tokens they ran; give --per step, or --work");
}

bool diff_steps_build(struct step_diff *diff, const struct diff_run runs[DIFF_SIDES], enum step_unit unit, int *side,
                      struct error *error)
{
    *diff = (struct step_diff){0};
    struct step_rows steps[DIFF_SIDES][2];
    bool good = true;
    for (int each = 0; each < DIFF_SIDES; each++) {
        steps_build(&steps[each][STEPS_BY_CLASS], runs[each].profile, STEPS_BY_CLASS);
        steps_build(&steps[each][STEPS_BY_PHASE], runs[each].profile, STEPS_BY_PHASE);
        const struct step_totals *all = &steps[each][STEPS_BY_PHASE].total.totals;
        diff->has_sizes |= all->tokens > 0;
        if (good)
            *side = each;
        good = good && count_work(&diff->work[each], all, unit, error);
    }
    struct sums total = {0};
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct sums sums = {0};
        add_phase(&sums, steps, phase, unit);
        add_phase(&total, steps, phase, unit);
        if (sums.steps[DIFF_OLD] || sums.steps[DIFF_NEW])
            VECTOR_PUSH(diff->phases, change_of(&sums, phase));
    }
    diff->total = change_of(&total, PHASE_STEP);
    for (int each = 0; each < DIFF_SIDES; each++) {
        steps_free(&steps[each][STEPS_BY_CLASS]);
        steps_free(&steps[each][STEPS_BY_PHASE]);
    }
    return good;
}
