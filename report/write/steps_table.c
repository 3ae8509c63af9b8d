#include "report/write/steps_table.h"

#include <math.h>

#include "report/analyze/slow_steps.h"
#include "report/base/units.h"
#include "report/write/gpu_time.h"

static void add_columns(struct table *table, enum steps_by by, bool has_tokens, bool has_estimates)
{
    bool is_short = by == STEPS_BY_PHASE;
    table_column(table, "phase", "phase", COLUMN_TEXT);
    table_column(table, NULL, "source", COLUMN_TEXT);
    table_column(table, "steps", "count", COLUMN_COUNT);
    table_column(table, has_tokens ? "tokens/step" : NULL, NULL, COLUMN_COUNT);
    table_column(table, has_tokens && !is_short ? "requests/step" : NULL, NULL, COLUMN_NUMBER)->optional = 5;
    static const char *const sums[] = {"min_tokens", "max_tokens",     "requests",
                                       "tokens",     "prefill_tokens", "decode_tokens"};
    for (size_t i = 0; i < COUNT_OF(sums); i++)
        table_column(table, NULL, sums[i], COLUMN_COUNT);
    table_column(table, NULL, "wall_ns", COLUMN_TIME);
    table_column(table, "p50", "p50_ns", COLUMN_TIME);
    table_column(table, "p99", "p99_ns", COLUMN_TIME)->optional = 1;
    table_column(table, NULL, "gpu_ns", COLUMN_TIME);
    table_column(table, NULL, has_estimates ? "gpu_estimate_ns" : NULL, COLUMN_TIME);
    table_column(table, NULL, has_estimates ? "gpu_error_ns" : NULL, COLUMN_TIME);
    table_column(table, has_estimates ? NULL : "GPU busy", "busy", COLUMN_SHARE)->optional = 3;
    table_column(table, "share", "share", COLUMN_SHARE);
    table_column(table, has_tokens && is_short ? NULL : "GPU time/step", NULL, COLUMN_TIME)->optional = 4;
    table_column(table, has_tokens ? "GPU time/token" : NULL, NULL, COLUMN_TIME)->optional = 2;
    table_column(table, has_estimates ? "+/-" : NULL, NULL, COLUMN_SHARE)->optional = 2;
    table_column(table, NULL, "ranks", COLUMN_COUNT);
}

static void add_time(struct table *table, double ns)
{
    bool known = ns >= 0 && ns < 0x1p63;
    table_amount(table, known ? (uint64_t)llround(ns) : 0, known);
}

static struct gpu_time gpu_time_of_steps(const struct step_totals *totals)
{
    return (struct gpu_time){.ns = totals->gpu_ns,
                             .error_ns = totals->unknown.steps ? NAN : estimate_error_ns(&totals->gpu_estimate, 1),
                             .known = totals->gpu_ns,
                             .is_estimate = totals->gpu_estimate.count || totals->unknown.steps};
}

static void add_row(struct table *table, const struct step_row *row, const struct step_row *total)
{
    const struct step_totals *totals = &row->totals;
    struct buffer tokens = {0};
    steps_describe_tokens(&tokens, totals->min_tokens, totals->max_tokens);
    table_text(table, row == total ? "total" : phase_name(totals->phase));
    table_text(table, row == total ? NULL : step_source_name(row->source));
    table_amount(table, totals->wall.launched, true);
    table_text(table, tokens.length ? tokens.data : NULL);
    table_real(table, totals->requests ? units_ratio((double)totals->requests, (double)totals->wall.launched) : NAN);
    table_amount(table, totals->min_tokens, totals->tokens);
    table_amount(table, totals->max_tokens, totals->tokens);
    table_amount(table, totals->requests, totals->requests);
    table_amount(table, totals->tokens, totals->tokens);
    table_amount(table, totals->prefill_tokens, totals->tokens);
    table_amount(table, totals->decode_tokens, totals->tokens);
    table_amount(table, totals->wall.sum, totals->wall.timed);
    table_amount(table, totals_percentile(&totals->wall, 0.5), totals->wall.timed);
    table_amount(table, totals_percentile(&totals->wall, 0.99), totals->wall.timed);
    struct gpu_time gpu = gpu_time_of_steps(totals);
    table_amount(table, step_totals_measured_ns(totals), step_totals_measured_ns(&total->totals));
    table_amount(table, totals->gpu_ns, !totals->unknown.steps);
    add_time(table, gpu.error_ns);
    table_real(table, step_row_busy(row));
    table_real(table, units_ratio((double)totals->wall.sum, (double)total->totals.wall.sum));
    add_time(table, step_row_gpu_per_step(row));
    table_mark_estimate(table, gpu.is_estimate);
    add_time(table, step_row_gpu_per_token(row));
    table_mark_estimate(table, gpu.is_estimate);
    gpu_time_add_error(table, gpu);
    table_amount(table, row->ranks, row->ranks);
    buffer_free(&tokens);
}

/* Of rows that took equally long, the earlier counts as the heavier. */
static size_t count_heavier(const struct step_rows *steps, size_t row)
{
    uint64_t own_ns = steps->rows.items[row].totals.wall.sum;
    size_t heavier = 0;
    for (size_t i = 0; i < steps->rows.count; i++) {
        uint64_t ns = steps->rows.items[i].totals.wall.sum;
        heavier += ns > own_ns || (ns == own_ns && i < row);
    }
    return heavier;
}

void steps_table_fill(struct table *table, const struct step_rows *steps, enum steps_by by, size_t top)
{
    add_columns(table, by, steps->total.totals.tokens, gpu_time_of_steps(&steps->total.totals).is_estimate);
    for (size_t i = 0; i < steps->rows.count; i++)
        if (!top || count_heavier(steps, i) < top)
            add_row(table, &steps->rows.items[i], &steps->total);
    if (table->has_total)
        add_row(table, &steps->total, &steps->total);
}

static void write_slow_step(struct json *json, const struct slow_step *slow)
{
    const struct profile_step *step = slow->slow.step;
    json_object(json, NULL);
    json_string(json, "phase", phase_name(step->phase));
    json_uint(json, "number", step->number);
    json_uint_or_null(json, "tokens", step->tokens, step->tokens);
    json_uint(json, "start_ns", step->start);
    json_uint(json, "wall_ns", step->end - step->start);
    json_uint(json, "usual_ns", slow->usual.step->end - slow->usual.step->start);
    json_string(json, "kind", slow->kind);
    json_string(json, "cause", slow->cause);
    json_end(json);
}

void steps_table_write_json(struct json *json, const struct profile *profile)
{
    struct step_rows steps;
    struct table table = {0};
    steps_build(&steps, profile, STEPS_BY_CLASS);
    steps_table_fill(&table, &steps, STEPS_BY_CLASS, 0);
    table_write_json(&table, json, "steps");
    table_free(&table);
    steps_free(&steps);

    struct slow_steps slow;
    slow_steps_find(&slow, profile);
    json_array(json, "slow_steps");
    for (size_t i = 0; i < slow.list.count; i++)
        write_slow_step(json, &slow.list.items[i]);
    json_end(json);
    slow_steps_free(&slow);
}
