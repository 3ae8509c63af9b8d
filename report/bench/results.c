#include "report/bench/results.h"

#include <math.h>

#include "report/analyze/cost.h"
#include "report/base/units.h"
#include "report/repro/support.h"

void results_clear(struct bench_timing *timing)
{
    *timing =
        (struct bench_timing){.first_ns = NAN, .host_ns = NAN, .warm = {NAN, NAN, NAN}, .flushed = {NAN, NAN, NAN}};
}

void results_start(struct bench *bench, const struct plan *plan, const struct repro_options *options)
{
    *bench = (struct bench){.count = plan->cases.count, .profile = plan->profile, .options = options};
    bench->results = arena_zeroed(&bench->arena, bench->count, sizeof *bench->results);
    for (size_t i = 0; i < bench->count; i++) {
        struct bench_result *result = &bench->results[i];
        result->call = plan->cases.items[i];
        result->application_ns = result->call->call_ns ? (double)result->call->call_ns : NAN;
        result->on_cpu = options->device && !strcmp(options->device, "cpu");
        for (int side = 0; side < SIDES; side++)
            results_clear(&result->sides[side]);
        if (result->call->form != FORM_NONE)
            continue;
        struct buffer text = {0};
        support_explain(&text, result->call);
        result->sides[SIDE_ORIGINAL].status = BENCH_NO_REPRODUCER;
        result->sides[SIDE_ORIGINAL].message = arena_string(&bench->arena, text.data);
        buffer_free(&text);
    }
}

void results_free(struct bench *bench)
{
    free(bench->warnings.items);
    arena_free(&bench->arena);
}

void results_warn(struct bench *bench, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    bool known = false;
    for (size_t i = 0; i < bench->warnings.count; i++)
        known |= !strcmp(bench->warnings.items[i], buffer_text(&text));
    if (!known)
        VECTOR_PUSH(bench->warnings, arena_string(&bench->arena, buffer_text(&text)));
    buffer_free(&text);
}

void results_add_warnings(struct bench *bench)
{
    for (const struct bench_result *result = bench->results; result < bench->results + bench->count; result++) {
        const struct repro_case *call = result->call;
        const struct profile_device *there = call->site->device, *here = result->device;
        if (result->difference)
            results_warn(bench, "%s did not launch what the application did: %s", call->id, result->difference);
        if (call->contents == CONTENTS_MADE_UP && !call->sample && result->sides[SIDE_ORIGINAL].status == BENCH_OK)
            results_warn(bench, "made-up lengths and routing may give other times than the application's; %s",
                         profile_fact(call->site->process, "values")
                             ? "'khook show ID' says which samples an operator has"
                             : "a run with KHOOK_VALUES=on has samples of the real ones");
        if (call->form == FORM_CAPSULE && result->sides[SIDE_ORIGINAL].status == BENCH_OK)
            results_warn(bench, "%s ran as the one launch that was captured, %s%s%s", call->id, call->capsule,
                         result->sides[SIDE_ORIGINAL].message ? ", and " : "",
                         result->sides[SIDE_ORIGINAL].message ? result->sides[SIDE_ORIGINAL].message : "");
        if (here && here->name && there && there->name && strcmp(here->name, there->name) != 0)
            results_warn(bench, "the application ran on %s, and this benchmark on %s", there->name, here->name);
        if (result->difference && case_is_traced(call))
            results_warn(bench, "a trace may be of other versions of PyTorch and cuBLAS, which have other kernels");
        if (call->call_ns && !result->on_cpu && timer_includes_gaps(call->site->process->timer))
            results_warn(bench, "the application was timed with events, so its times include launch gaps");
        if (results_rates(result, result->sides[SIDE_ORIGINAL].warm.p50).gbps > peaks_gbps(here))
            results_warn(bench, "a warm GB/s above the memory's peak is L2's; an application whose operands are not "
                                "in L2 gets the flushed time");
    }
}

struct bench_rates results_rates(const struct bench_result *result, double ns)
{
    struct cost cost = result->call->cost;
    double tflops = units_ratio(cost.flops, ns) / 1000;
    return (struct bench_rates){
        .calls_per_s = units_ratio(1e9, ns),
        .tflops = tflops,
        .peak_share = result->device ? tflops / peaks_tflops(result->device, cost.precision) : NAN,
        .gbps = units_ratio(cost.bytes, ns),
    };
}

double results_time(const struct bench_result *result, enum bench_side side)
{
    return result->on_cpu ? result->sides[side].host_ns : result->sides[side].warm.p50;
}

const char *results_status_name(enum bench_status status)
{
    static const char *const NAMES[] = {"not run", "ok", "unsupported", "wrong", "failed", "no reproducer"};
    return NAMES[status];
}

const char *results_side_name(enum bench_side side)
{
    return side == SIDE_ORIGINAL ? "original" : "candidate";
}
