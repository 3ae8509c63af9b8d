#include "report/live/rates.h"

#include <math.h>

#include "report/analyze/activity.h"
#include "report/base/amounts.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/prose.h"
#include "report/write/status.h"
#include "report/write/summary.h"
#include "report/write/view_fields.h"

static const struct grouping *const groupings[] = {&grouping_bucket, &grouping_name, &grouping_op, &grouping_kernel};

void rates_read(struct reading *reading, struct profile *profile)
{
    *reading = (struct reading){.profile = profile};
    for (size_t i = 0; i < RATES_TABLES; i++)
        groups_build(&reading->tables[i], profile, groupings[i]);
    steps_build(&reading->steps, profile, STEPS_BY_PHASE);
    for (size_t p = 0; p < profile->processes.count; p++) {
        const struct profile_process *process = profile->processes.items[p];
        reading->running |= process->ended == ENDED_RUNNING;
        reading->time = process->state.time > reading->time ? process->state.time : reading->time;
        reading->recorded_ns =
            process->recorded_ns > reading->recorded_ns ? process->recorded_ns : reading->recorded_ns;
        for (size_t d = 0; d < process->devices.count; d++)
            reading->busy_ns += process->devices.items[d]->busy.busy_ns;
    }
}

void rates_free(struct reading *reading)
{
    for (size_t i = 0; i < RATES_TABLES; i++)
        groups_free(&reading->tables[i]);
    steps_free(&reading->steps);
    profile_free(reading->profile);
    *reading = (struct reading){0};
}

struct rate {
    const struct group *row;
    double calls, timed, ns;
};

typedef VECTOR(struct rate) rate_list;

/* Kernels of one name may differ in their symbols. */
static uint64_t row_key(const struct group *row, enum rates_table table)
{
    bool by_symbol = table >= RATES_OPS && row->heaviest->kernel && row->id == row->heaviest->kernel->id;
    return by_symbol ? row->heaviest->kernel->hash : row->key;
}

/* Each glimpse revises the estimate of the whole run, so the difference of two says little of the time between them. */
static struct rate estimate_rate(const struct group *row, const struct group *was)
{
    double executions = (double)amounts_less(totals_count(&row->totals), totals_count(&was->totals));
    double mean_ns = (double)row->totals.sum / (double)totals_count(&row->totals);
    return (struct rate){row, (double)amounts_less(row->calls, was->calls), executions, executions * mean_ns};
}

/* Gives the GPU time of them all. */
static double subtract(rate_list *rates, const struct reading *before, const struct reading *now,
                       enum rates_table table)
{
    static const struct group none;
    struct map earlier = {0};
    double rows_ns = 0;
    const struct groups *old = &before->tables[table], *new = &now->tables[table];
    for (size_t i = 0; i < old->rows.count; i++)
        map_put(&earlier, row_key(old->rows.items[i], table), old->rows.items[i]);
    for (size_t i = 0; i < new->rows.count; i++) {
        const struct group *row = new->rows.items[i], *was = map_get(&earlier, row_key(row, table));
        was = was ? was : &none;
        struct rate rate = {row, fmax(0, (double)row->calls - (double)was->calls),
                            fmax(0, (double)row->totals.timed - (double)was->totals.timed),
                            fmax(0, (double)row->totals.sum - (double)was->totals.sum)};
        if (totals_are_estimated(&row->totals))
            rate = estimate_rate(row, was);
        rows_ns += rate.ns;
        if (rate.calls > 0 || rate.timed > 0)
            VECTOR_PUSH(*rates, rate);
    }
    map_free(&earlier);
    double all_ns = (double)new->gpu_ns - (double)old->gpu_ns;
    return fmax(0, now->profile->has_estimates ? rows_ns : all_ns);
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct rate *)a)->row->name, ((const struct rate *)b)->row->name);
}

static int by_calls(const void *a, const void *b)
{
    int order = COMPARE(((const struct rate *)b)->calls, ((const struct rate *)a)->calls);
    return order ? order : by_name(a, b);
}

static int by_time(const void *a, const void *b)
{
    int order = COMPARE(((const struct rate *)b)->ns, ((const struct rate *)a)->ns);
    return order ? order : by_calls(a, b);
}

/* An operator's heaviest shape of this moment, and not of the whole run, where start-up may outweigh it. */
static const struct group *heaviest_now(const rate_list *shapes, const struct group *name)
{
    for (size_t i = 0; i < shapes->count; i++)
        if (strcmp(shapes->items[i].row->name, name->name) == 0)
            return shapes->items[i].row;
    return name;
}

static void add_identity(struct table *table, const struct group *row)
{
    struct buffer text = {0};
    buffer_add(&text, row->id ? row->id : "");
    if (view_operator(row) && row->id == view_operator(row)->id) {
        buffer_add_char(&text, ' ');
        describe_shapes(&text, view_operator(row));
    }
    table_text(table, buffer_text(&text));
    buffer_free(&text);
}

static void write_rates(const struct reading *before, const struct reading *now, FILE *out, double seconds,
                        struct rates_options options)
{
    static const char *const titles[] = {"bucket", "operator", "operator", "kernel"};
    rate_list rates = {0}, shapes = {0};
    if (options.table == RATES_NAMES)
        subtract(&shapes, before, now, RATES_OPS);
    VECTOR_SORT(shapes, by_time);
    double all_ns = subtract(&rates, before, now, options.table);
    static int (*const orders[])(const void *, const void *) = {
        [RATES_BY_TIME] = by_time, [RATES_BY_CALLS] = by_calls, [RATES_BY_NAME] = by_name};
    VECTOR_SORT(rates, orders[options.order]);
    struct table table = {0};
    table_column(&table, titles[options.table], NULL, COLUMN_NAME);
    table_column(&table, "calls/s", NULL, COLUMN_NUMBER)->optional = 1;
    table_column(&table, "time/s", NULL, COLUMN_TIME);
    table_column(&table, "share", NULL, COLUMN_SHARE);
    if (options.table == RATES_BUCKETS)
        table_column(&table, "", NULL, COLUMN_BAR)->optional = 2;
    else
        table_column(&table, options.table == RATES_NAMES ? "heaviest" : "id", NULL, COLUMN_NAME)->optional = 2;
    for (size_t i = 0; i < rates.count && i < options.rows; i++) {
        const struct rate *rate = &rates.items[i];
        double share = rate->timed > 0 ? units_ratio(rate->ns, all_ns) : NAN;
        view_short_name(&table, rate->row);
        table_real(&table, units_ratio(rate->calls, seconds));
        table_real(&table, rate->timed > 0 ? units_ratio(rate->ns, seconds) : NAN);
        table_mark_estimate(&table, totals_are_estimated(&rate->row->totals));
        table_real(&table, share);
        if (options.table == RATES_BUCKETS)
            table_real(&table, share);
        else
            add_identity(&table, heaviest_now(&shapes, rate->row));
    }
    if (rates.count) {
        fputc('\n', out);
        table_write(&table, out, &options.style);
    }
    table_free(&table);
    free(rates.items);
    free(shapes.items);
}

static const struct step_totals *totals_of_phase(const struct step_rows *steps, enum phase phase)
{
    static const struct step_totals none;
    for (size_t i = 0; i < steps->rows.count; i++)
        if (steps->rows.items[i].totals.phase == phase)
            return &steps->rows.items[i].totals;
    return &none;
}

static void write_steps(const struct reading *before, const struct reading *now, FILE *out, double seconds,
                        const struct style *style)
{
    bool has_tokens = now->steps.total.totals.tokens;
    struct table table = {0};
    table_column(&table, "phase", NULL, COLUMN_TEXT);
    table_column(&table, "steps/s", NULL, COLUMN_NUMBER);
    table_column(&table, has_tokens ? "tokens/s" : NULL, NULL, COLUMN_NUMBER);
    table_column(&table, has_tokens ? "tokens/step" : NULL, NULL, COLUMN_NUMBER)->optional = 1;
    table_column(&table, "time/step", NULL, COLUMN_TIME);
    for (size_t i = 0; i < now->steps.rows.count; i++) {
        const struct step_totals *is = &now->steps.rows.items[i].totals,
                                 *was = totals_of_phase(&before->steps, is->phase);
        double steps = (double)amounts_less(is->wall.launched, was->wall.launched);
        double tokens = is->tokens ? (double)amounts_less(is->tokens, was->tokens) : NAN;
        table_text(&table, phase_name(is->phase));
        table_real(&table, units_ratio(steps, seconds));
        table_real(&table, units_ratio(tokens, seconds));
        table_real(&table, units_ratio(tokens, steps));
        table_real(&table, units_ratio((double)amounts_less(is->wall.sum, was->wall.sum),
                                       (double)amounts_less(is->wall.timed, was->wall.timed)));
    }
    if (now->steps.rows.count) {
        fputc('\n', out);
        table_write(&table, out, style);
    }
    table_free(&table);
}

void rates_write(const struct reading *before, const struct reading *now, FILE *out,
                 const struct rates_options *options)
{
    uint64_t ns = amounts_less(now->recorded_ns, before->recorded_ns);
    uint64_t passed_ns = before->profile ? amounts_less(now->time, before->time) : ns;
    size_t devices = 0, users = 0;
    for (size_t i = 0; i < now->profile->devices.count; i++) {
        devices += now->profile->devices.items[i]->users > 0;
        users += now->profile->devices.items[i]->users;
    }
    /* Times arrive in batches, so a short stretch may be handed more than its length. */
    double busy = units_ratio(fmax(0, (double)now->busy_ns - (double)before->busy_ns), (double)ns * (double)devices);
    summary_write_heading(now->profile, out, &options->style);
    status_write_text(now->profile, out, &options->style, &(struct status_options){.brief = true});
    for (size_t i = 0; i < now->profile->warnings.count && i < 2; i++)
        prose_write(out, &options->style, PROSE_ALERT, "warning: %s", now->profile->warnings.items[i]);
    if (busy > 1)
        busy = 1;
    if (!now->busy_ns)
        busy = NAN;
    const char *stretch = before->profile ? "the last" : "the whole run of";
    if (ns)
        prose_write(out, &options->style, PROSE_PLAIN, "GPU busy %s%s over %s %s", users > devices ? "at most " : "",
                    units_share(busy).text, stretch, units_time(ns).text);
    else
        prose_write(out, &options->style, PROSE_PLAIN, "GPU busy - over %s %s, in which nothing was recorded", stretch,
                    units_time(passed_ns).text);
    write_steps(before, now, out, (double)ns / 1e9, &options->style);
    struct rates_options buckets = {RATES_BUCKETS, RATES_BY_TIME, SIZE_MAX, options->style};
    write_rates(before, now, out, (double)ns / 1e9, buckets);
    write_rates(before, now, out, (double)ns / 1e9, *options);
}
