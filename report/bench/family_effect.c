#include "report/bench/family_effect.h"

#include <math.h>

#include "report/analyze/families.h"
#include "report/analyze/steps.h"
#include "report/base/units.h"

/* Of one family in one phase. */
struct effect {
    double family_ns;
    /* Of the calls whose shape ran: in the application, in the benchmark, and with the candidate's gain. */
    double calls, application_ns, original_ns, saved_ns;
    bool compared, is_wrong;
};

static double whole_time(const struct profile_site *site)
{
    const struct totals *totals = &site->totals;
    return totals->timed ? (double)totals->sum * (double)totals_count(totals) / (double)totals->timed : 0;
}

/* Of every family for NULL. */
static double gpu_time_of(const struct profile *profile, const struct family *family, enum phase phase)
{
    double ns = 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (site->phase == phase && profile_on_gpu(site) && (!family || family_of(site) == family))
            ns += whole_time(site);
    }
    return ns;
}

/* The ratio of the two is applied to the application's own time, whose caches and clocks are not the benchmark's.
 * Where the candidate does not run, the original stays. */
static void add_shape(struct effect *effect, const struct bench_result *result, enum phase phase)
{
    double original = results_time(result, SIDE_ORIGINAL);
    enum bench_status status = result->sides[SIDE_CANDIDATE].status;
    double ratio = status == BENCH_OK ? units_ratio(results_time(result, SIDE_CANDIDATE), original) : NAN;
    effect->is_wrong |= status == BENCH_WRONG;
    if (result->sides[SIDE_ORIGINAL].status != BENCH_OK || !isfinite(original))
        return;
    for (size_t i = 0; i < result->call->share_site_count; i++) {
        const struct profile_site *site = result->call->share_sites[i];
        if (site->phase != phase)
            continue;
        double calls = site->flags & SITE_STARTS_CALL ? (double)totals_count(&site->totals) : 0;
        effect->calls += calls;
        effect->original_ns += calls * original;
        effect->application_ns += whole_time(site);
        effect->compared |= isfinite(ratio);
        effect->saved_ns += isfinite(ratio) ? whole_time(site) * (1 - ratio) : 0;
    }
}

static const struct family *family_asked(const struct bench_result *result)
{
    return result->call->varied || result->on_cpu ? NULL : result->call->family;
}

static void add_time(struct table *table, double ns)
{
    table_amount(table, isfinite(ns) ? (uint64_t)llround(fmax(ns, 0)) : 0, isfinite(ns));
}

static const struct step_row *steps_in(const struct step_rows *steps, enum phase phase)
{
    for (size_t i = 0; i < steps->rows.count; i++)
        if (steps->rows.items[i].totals.phase == phase)
            return &steps->rows.items[i];
    return NULL;
}

static void add_prediction(struct table *table, const struct effect *effect, const struct step_row *row, double gpu_ns)
{
    double saved = effect->compared && !effect->is_wrong ? effect->saved_ns : NAN;
    double step = row ? units_ratio((double)row->totals.wall.sum, (double)row->totals.wall.timed) : NAN;
    double saved_in_step = row ? units_ratio(saved, (double)row->totals.wall.launched * row->ranks) : NAN;
    table_real(table, units_ratio(effect->application_ns, effect->application_ns - saved));
    table_real(table, units_ratio(0 - saved, gpu_ns));
    add_time(table, step);
    add_time(table, step - saved_in_step);
    table_real(table, units_ratio(0 - saved_in_step, step));
}

static void add_family(struct table *table, const struct bench *bench, const struct family *family,
                       const struct step_rows *steps, bool predicts)
{
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++) {
        struct effect effect = {.family_ns = gpu_time_of(bench->profile, family, phase)};
        for (size_t i = 0; i < bench->count; i++)
            if (family_asked(&bench->results[i]) == family)
                add_shape(&effect, &bench->results[i], phase);
        if (!effect.calls)
            continue;
        const struct step_row *row = steps_in(steps, phase);
        table_text(table, family->id);
        table_text(table, row ? phase_name(phase) : NULL);
        table_integer(table, llround(effect.calls));
        table_real(table, units_ratio(effect.application_ns, effect.family_ns));
        add_time(table, effect.application_ns ? effect.application_ns / effect.calls : NAN);
        add_time(table, effect.original_ns / effect.calls);
        if (predicts)
            add_prediction(table, &effect, row, gpu_time_of(bench->profile, NULL, phase));
    }
}

void family_effect_build(struct table *table, const struct bench *bench, bool exact)
{
    bool predicts = exact || bench->options->candidate;
    table_column(table, "family", "id", COLUMN_TEXT);
    table_column(table, "phase", "phase", COLUMN_TEXT);
    table_column(table, "calls", "application_calls", COLUMN_COUNT)->optional = 4;
    table_column(table, "covered", "covered_share", COLUMN_SHARE)->optional = 1;
    table_column(table, "in app", "application_ns", COLUMN_TIME)->optional = 3;
    table_column(table, "weighted", "weighted_ns", COLUMN_TIME)->optional = 2;
    if (predicts) {
        table_column(table, "speed-up", "speedup", COLUMN_NUMBER);
        table_column(table, "GPU time", "gpu_change", COLUMN_SHARE);
        table_column(table, "step", "step_ns", COLUMN_TIME);
        table_column(table, "predicted", "predicted_step_ns", COLUMN_TIME);
        table_column(table, "change", "step_change", COLUMN_SHARE);
    }
    struct step_rows steps;
    struct map seen = {0};
    steps_build(&steps, bench->profile, STEPS_BY_PHASE);
    for (size_t i = 0; i < bench->count; i++) {
        const struct family *family = family_asked(&bench->results[i]);
        if (family && map_add(&seen, hash_pointer(0, family)))
            add_family(table, bench, family, &steps, predicts);
    }
    map_free(&seen);
    steps_free(&steps);
}
