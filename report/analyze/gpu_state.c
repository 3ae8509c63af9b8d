#include "report/analyze/gpu_state.h"

#include <inttypes.h>
#include <math.h>

#include "report/analyze/phases.h"
#include "report/analyze/steps.h"
#include "report/base/amounts.h"
#include "report/base/units.h"

#define LEAST_COVERED 0.5
#define NOTABLE_REASON 0.01

static const char *const REASONS[] = {
#define X(constant, name, bits) name,
    THROTTLE_REASONS(X)
#undef X
};

static void add_at(double sums[GPU_SUMS], double sign, const struct gpu_series *series, uint64_t time)
{
    const struct gpu_point *after = series->points, *last = after + series->count - 1;
    while (after < last && after->time < time)
        after++;
    const struct gpu_point *before = after > series->points ? after - 1 : after;
    double part = 1;
    if (time < after->time && before != after)
        part = (double)(time - before->time) / (double)(after->time - before->time);
    for (int i = 0; i < GPU_SUMS; i++)
        sums[i] += sign * (before->sums[i] + part * (after->sums[i] - before->sums[i]));
}

/* Gives the seconds that were asked for. */
static double sum_between(double sums[GPU_SUMS], const struct profile_device *device, uint64_t from, uint64_t to)
{
    struct profile_window whole = {device->busy.first, device->busy.last};
    const window_list *windows = &device->recorded.windows;
    double seconds = 0;
    for (size_t i = 0; device->series && (i < windows->count || !i); i++) {
        const struct profile_window *window = windows->count ? &windows->items[i] : &whole;
        uint64_t start = amounts_most(window->start, from), end = amounts_least(window->end, to);
        if (start >= end)
            continue;
        add_at(sums, 1, device->series, end);
        add_at(sums, -1, device->series, start);
        seconds += (double)(end - start) / 1e9;
    }
    return seconds;
}

static double known_if(bool known, double number)
{
    return known ? number : NAN;
}

static struct gpu_state state_between(const struct profile_device *device, uint64_t from, uint64_t to)
{
    double sums[GPU_SUMS] = {0}, seconds = sum_between(sums, device, from, to);
    if (sums[GPU_SAMPLED_S] < LEAST_COVERED * seconds)
        memset(sums, 0, sizeof sums);
    struct gpu_state state = {.clock_mhz = units_ratio(sums[GPU_CLOCK_MHZ_S], sums[GPU_CLOCK_S]),
                              .power_w = units_ratio(sums[GPU_ENERGY_J], sums[GPU_ENERGY_S]),
                              .throttled = units_ratio(sums[GPU_THROTTLED_S], sums[GPU_REASONS_S]),
                              .shared = units_ratio(sums[GPU_SHARED_S], sums[GPU_PROCESSES_S]),
                              .sm = units_ratio(sums[GPU_SM_S], sums[GPU_ACTIVITY_S]),
                              .tensor = units_ratio(sums[GPU_TENSOR_S], sums[GPU_ACTIVITY_S]),
                              .dram = units_ratio(sums[GPU_DRAM_S], sums[GPU_ACTIVITY_S])};
    for (int i = 0; i < THROTTLE_COUNT; i++)
        state.throttled_by[i] = units_ratio(sums[GPU_THROTTLED_BY_S + i], sums[GPU_REASONS_S]);
    /* The moments before the first sample and after the last get the mean power. */
    state.energy_j = known_if(sums[GPU_ENERGY_S] >= LEAST_COVERED * seconds, state.power_w * seconds);
    uint32_t max_clock = device->series ? device->series->max_clock_mhz : 0;
    uint32_t limit = device->series ? device->series->power_limit_mw : 0;
    state.max_clock_mhz = known_if(max_clock, max_clock);
    state.power_limit_w = known_if(limit, limit / 1e3);
    return state;
}

/* 0 if it is not known. */
static uint64_t first_step(const struct profile *profile)
{
    const struct profile_process *process = steps_first_process(profile);
    const char *instant = process ? profile_fact(process, "first_step_ns") : NULL;
    return instant ? strtoull(instant, NULL, 10) : 0;
}

struct gpu_state gpu_state_of(const struct profile *profile, const struct profile_device *device)
{
    return state_between(device, phases_are_steps(profile) ? first_step(profile) : 0, UINT64_MAX);
}

double gpu_state_energy_per_token(const struct profile *profile)
{
    uint64_t from = first_step(profile);
    bool has_all_steps = !profile->phases || (profile->phases & PHASES_OF_STEPS) == PHASES_OF_STEPS;
    double joules = known_if(from && has_all_steps, 0);
    for (size_t i = 0; i < profile->devices.count; i++)
        if (profile->devices.items[i]->users)
            joules += state_between(profile->devices.items[i], from, profile->devices.items[i]->busy.last).energy_j;
    if (!(joules > 0))
        return NAN;
    struct step_rows steps;
    steps_build(&steps, profile, STEPS_BY_PHASE);
    double tokens = (double)steps.total.totals.tokens;
    steps_free(&steps);
    return units_ratio(joules, tokens);
}

static double mean_of(const struct profile *profile, size_t field)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < profile->devices.count; i++) {
        struct gpu_state state = gpu_state_of(profile, profile->devices.items[i]);
        double number = *(const double *)((const char *)&state + field);
        if (profile->devices.items[i]->users && !isnan(number)) {
            sum += number;
            count++;
        }
    }
    return units_ratio(sum, count);
}

#define MEAN(profile, field) mean_of(profile, offsetof(struct gpu_state, field))

double gpu_state_mean_clock(const struct profile *profile)
{
    return MEAN(profile, clock_mhz);
}

void gpu_state_describe_reasons(struct buffer *text, const struct gpu_state *state)
{
    for (int i = 0, written = 0; i < THROTTLE_COUNT; i++)
        if (state->throttled_by[i] >= NOTABLE_REASON)
            buffer_format(text, "%s%s", written++ ? " and " : "", REASONS[i]);
}

static void add_figure(struct buffer *text, double number, const char *unit)
{
    if (isnan(number))
        return;
    buffer_separate(text, ", ");
    buffer_format(text, "%s %s",
                  number >= 100 ? units_count((uint64_t)fmin(round(number), 1e18)).text : units_number(number).text,
                  unit);
}

void gpu_state_describe(struct buffer *text, const struct profile *profile)
{
    add_figure(text, MEAN(profile, clock_mhz), "MHz");
    add_figure(text, MEAN(profile, power_w), "W");
    add_figure(text, gpu_state_energy_per_token(profile), "J/token");
    if (isnan(MEAN(profile, sm)))
        return;
    buffer_separate(text, "; ");
    buffer_format(text, "active: SMs %s, tensor cores %s, DRAM %s", units_share(MEAN(profile, sm)).text,
                  units_share(MEAN(profile, tensor)).text, units_share(MEAN(profile, dram)).text);
}

static uint32_t first_kept_error(const struct gpu_series *series)
{
    return series->xid_count > GPU_XIDS ? series->xid_count - GPU_XIDS : 0;
}

void gpu_state_describe_errors(struct buffer *text, const struct profile_device *device)
{
    const struct gpu_series *series = device->series;
    if (!series || !series->xid_count)
        return;
    buffer_format(text, "the driver reported errors of GPU %u, the last at %s: Xid", device->ordinal,
                  units_instant(series->xids[(series->xid_count - 1) % GPU_XIDS].time).text);
    for (uint32_t i = first_kept_error(series); i < series->xid_count; i++)
        buffer_format(text, "%s %" PRIu64, i > first_kept_error(series) ? "," : "", series->xids[i % GPU_XIDS].number);
}

void gpu_state_write_json(struct json *json, const struct profile *profile, const struct profile_device *device)
{
    const struct gpu_series *series = device->series;
    struct gpu_state state = gpu_state_of(profile, device);
    json_double(json, "sm_clock_mhz", round(state.clock_mhz));
    json_double(json, "max_sm_clock_mhz", state.max_clock_mhz);
    json_double(json, "power_w", state.power_w);
    json_double(json, "power_limit_w", state.power_limit_w);
    json_double(json, "energy_j", state.energy_j);
    json_double(json, "throttled_share", state.throttled);
    if (isnan(state.throttled)) {
        json_null(json, "throttle_reasons");
    } else {
        json_array(json, "throttle_reasons");
        for (int i = 0; i < THROTTLE_COUNT; i++)
            if (state.throttled_by[i] >= NOTABLE_REASON)
                json_string(json, NULL, REASONS[i]);
        json_end(json);
    }
    json_double(json, "sm_activity", state.sm);
    json_double(json, "tensor_activity", state.tensor);
    json_double(json, "dram_activity", state.dram);
    json_double(json, "shared_share", state.shared);
    if (!series) {
        json_null(json, "xids");
        return;
    }
    json_array(json, "xids");
    for (uint32_t i = first_kept_error(series); i < series->xid_count; i++)
        json_uint(json, NULL, series->xids[i % GPU_XIDS].number);
    json_end(json);
}
