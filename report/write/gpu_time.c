#include "report/write/gpu_time.h"

#include <math.h>

#include "report/analyze/coverage.h"
#include "report/base/amounts.h"

struct gpu_time gpu_time_of(const struct totals *totals)
{
    return (struct gpu_time){.ns = totals->sum,
                             .measured_ns = totals_measured_ns(totals),
                             .error_ns = totals->timed ? totals_error_ns(totals) : NAN,
                             .known = totals->timed,
                             .is_estimate = totals->estimate && (totals->estimate->count || totals->estimate->unknown),
                             .was_never_sampled = !totals->timed && totals->estimate && totals->estimate->unknown};
}

struct gpu_time gpu_time_or_zero(const struct totals *totals)
{
    if (!totals_count(totals))
        return (struct gpu_time){.ns = totals->sum, .measured_ns = totals->sum, .known = true};
    return gpu_time_of(totals);
}

const char *gpu_time_error_title(const struct profile *profile)
{
    return profile->has_estimates ? "+/-" : NULL;
}

void gpu_time_add_columns(struct table *table, const struct profile *profile, const char *title, unsigned optional)
{
    table_column(table, title, profile->has_estimates ? NULL : "total_ns", COLUMN_TIME)->optional = optional;
    if (!profile->has_estimates)
        return;
    table_column(table, title ? gpu_time_error_title(profile) : NULL, NULL, COLUMN_SHARE)->optional = optional;
    table_column(table, NULL, "total_ns", COLUMN_TIME);
    table_column(table, NULL, "estimate_ns", COLUMN_TIME);
    table_column(table, NULL, "error_ns", COLUMN_TIME);
}

void gpu_time_add_shown(struct table *table, struct gpu_time time)
{
    if (time.was_never_sampled)
        table_text(table, "unknown");
    else
        table_amount(table, time.ns, time.known);
    table_mark_estimate(table, time.is_estimate);
}

void gpu_time_add_error(struct table *table, struct gpu_time time)
{
    if (time.known && time.is_estimate)
        table_real(table, units_ratio(time.error_ns, (double)time.ns));
    else
        table_blank(table);
}

static bool has_interval(struct gpu_time time)
{
    return time.known && time.error_ns < 0x1p63;
}

static uint64_t whole_error_ns(struct gpu_time time)
{
    return has_interval(time) ? (uint64_t)ceil(time.error_ns) : 0;
}

void gpu_time_add_cells(struct table *table, const struct profile *profile, struct gpu_time time)
{
    gpu_time_add_shown(table, time);
    if (!profile->has_estimates)
        return;
    gpu_time_add_error(table, time);
    table_amount(table, time.measured_ns, time.known);
    table_amount(table, time.ns, time.known);
    table_amount(table, whole_error_ns(time), has_interval(time));
}

void gpu_time_write_json(struct json *json, struct gpu_time time)
{
    json_uint_or_null(json, "total_ns", time.measured_ns, time.known);
    json_uint_or_null(json, "estimate_ns", time.ns, time.known);
    json_uint_or_null(json, "error_ns", whole_error_ns(time), has_interval(time));
}

struct units gpu_time_text(struct gpu_time time)
{
    struct units text = units_time(time.ns);
    if (time.is_estimate && has_interval(time))
        snprintf(text.text, sizeof text.text, "~%.16s +/-%.16s", units_time(time.ns).text,
                 units_share(units_ratio(time.error_ns, (double)time.ns)).text);
    else if (time.is_estimate)
        snprintf(text.text, sizeof text.text, "~%.16s", units_time(time.ns).text);
    return text;
}

/* An engine's glimpses come by the clock only during its start-up. */
uint64_t gpu_time_glimpses(const struct profile *profile, const struct profile_process *process)
{
    const struct format_glimpses *glimpses = &process->state.glimpses;
    bool has_startup = !profile->phases || profile->phases & 1U << PHASE_STARTUP;
    bool has_steps = !profile->phases || profile->phases != 1U << PHASE_STARTUP;
    uint64_t count = has_steps ? glimpses->by_step : 0;
    return has_startup || !glimpses->by_step ? count + glimpses->by_clock : count;
}

/* Of the process that has the most. */
struct sampling {
    uint64_t glimpses, asked_ns, age_ns;
};

static struct sampling sampling_of(const struct profile *profile)
{
    struct sampling most = {0};
    for (size_t i = 0; i < profile->processes.count; i++) {
        const struct format_state *state = &profile->processes.items[i]->state;
        most.glimpses = amounts_most(most.glimpses, gpu_time_glimpses(profile, profile->processes.items[i]));
        if (state->glimpses.asked_ns > most.asked_ns) {
            most.asked_ns = state->glimpses.asked_ns;
            most.age_ns = amounts_less(state->time, state->glimpses.asked_until);
        }
    }
    return most;
}

static void explain_sample(struct buffer *line, const struct profile *profile, const struct coverage *coverage)
{
    struct sampling sampling = sampling_of(profile);
    buffer_format(line, "~ marks estimates from %s glimpse%s", units_count(sampling.glimpses).text,
                  units_plural(sampling.glimpses));
    if (sampling.asked_ns)
        buffer_format(line, " and %s of 'khook detail', %s before the end", units_time(sampling.asked_ns).text,
                      units_time(sampling.age_ns).text);
    buffer_add(line, "; +/- is a 95% interval");
    if (coverage->unknown)
        buffer_format(line, "; the time of %s execution%s is unknown", units_short_count(coverage->unknown).text,
                      units_plural(coverage->unknown));
    buffer_add_char(line, '\n');
}

void gpu_time_explain(struct buffer *lines, const struct profile *profile)
{
    if (!profile->has_estimates)
        return;
    struct coverage coverage = coverage_of(profile);
    if (coverage.estimated_ns || coverage.unknown)
        explain_sample(lines, profile, &coverage);
    if (coverage.replay_ns && !profile->is_filtered)
        buffer_format(lines, "graphs' nodes add up to ~%s; their replays took %s\n", units_time(coverage.node_ns).text,
                      units_time(coverage.replay_ns).text);
    else if (coverage.not_split_ns && profile->processes.items[0]->ended == ENDED_RUNNING)
        buffer_add(lines, "'khook detail 5s' splits the graphs' time among their nodes\n");
}
