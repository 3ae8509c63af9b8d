/* The results as tables: three narrow ones for people, and one with every figure for programs. */
#include <math.h>

#include "report/analyze/cost.h"
#include "report/base/text.h"
#include "report/base/units.h"
#include "report/bench/family_effect.h"
#include "report/bench/results.h"
#include "report/repro/notes.h"

enum sheet { TIMES = 1, RATES = 2, EXACT = 4 };

/* One pass over the cells of a row. The first pass declares the columns. */
struct row {
    struct table *table;
    enum sheet sheet;
    bool declaring;
    unsigned arithmetic; /* the sheets that show TFLOP/s: none, if no call has any */
};

static const char *const FIDELITIES[] = {NULL, "same", "other geometry", "other kernels"};

static const char *const CONTENTS[] = {
    [CONTENTS_SAMPLED] = "sampled", [CONTENTS_MADE_UP] = "made up", [CONTENTS_ZEROS] = "zeros"};

/* The same kernels may do quite other work on other contents. */
static const char *fidelity_of(const struct bench_result *result)
{
    enum case_contents contents = result->call->contents;
    if (result->fidelity == FIDELITY_SAME && contents == CONTENTS_MADE_UP)
        return "same, made-up data";
    if (result->fidelity == FIDELITY_SAME && contents == CONTENTS_ZEROS)
        return "same, on zeros";
    return FIDELITIES[result->fidelity];
}

/* What a narrow terminal loses, by a part of the key, last first. */
static const char *const DISPENSABLE[] = {"first_ns",    "warm_p20",    "warm_p80",        "flushed_p20",
                                          "flushed_p80", "host_tflops", "host_peak_share", "calls_per_s"};

static unsigned dispensability(const char *key)
{
    for (unsigned i = 0; key && i < COUNT_OF(DISPENSABLE); i++)
        if (strstr(key, DISPENSABLE[i]))
            return i + 1;
    return 0;
}

static bool wants(const struct row *row, unsigned sheets, const char *title, const char *key, enum column_type type)
{
    bool wanted = row->sheet == EXACT ? key != NULL : (sheets & row->sheet) != 0;
    if (wanted && row->declaring)
        table_column(row->table, title, key, type)->optional = dispensability(key);
    return wanted && !row->declaring;
}

static void text_cell(const struct row *row, unsigned sheets, const char *title, const char *key, const char *text)
{
    if (wants(row, sheets, title, key, COLUMN_TEXT))
        table_text(row->table, text);
}

static void cell(const struct row *row, unsigned sheets, const char *title, const char *key, enum column_type type,
                 double number)
{
    if (!wants(row, sheets, title, key, type))
        return;
    if (type == COLUMN_SHARE || type == COLUMN_NUMBER)
        table_real(row->table, number);
    else
        table_amount(row->table, isfinite(number) ? (uint64_t)llround(number) : 0, isfinite(number));
}

static void add_times(const struct row *row, const struct bench_result *result, const struct bench_timing *timing,
                      unsigned gpu)
{
    cell(row, TIMES, "first", "first_ns", COLUMN_TIME, timing->first_ns);
    cell(row, TIMES, "host", "host_ns", COLUMN_TIME, timing->host_ns);
    cell(row, TIMES & gpu, "L2 warm", "warm_p50_ns", COLUMN_TIME, timing->warm.p50);
    cell(row, TIMES & gpu, "p20", "warm_p20_ns", COLUMN_TIME, timing->warm.p20);
    cell(row, TIMES & gpu, "p80", "warm_p80_ns", COLUMN_TIME, timing->warm.p80);
    cell(row, TIMES & gpu, "L2 flushed", "flushed_p50_ns", COLUMN_TIME, timing->flushed.p50);
    cell(row, TIMES & gpu, "p20", "flushed_p20_ns", COLUMN_TIME, timing->flushed.p20);
    cell(row, TIMES & gpu, "p80", "flushed_p80_ns", COLUMN_TIME, timing->flushed.p80);
    cell(row, TIMES & gpu, "in app", "application_ns", COLUMN_TIME, result->application_ns);
    cell(row, 0, NULL, "application_calls", COLUMN_COUNT, (double)result->call->calls);
    cell(row, 0, NULL, "application_total_ns", COLUMN_TIME,
         result->call->call_ns ? (double)result->call->total_ns : NAN);
    cell(row, 0, NULL, "timed_calls", COLUMN_COUNT, timing->calls ? (double)timing->calls : NAN);
}

static void add_rates(const struct row *row, const struct bench_result *result, const struct bench_timing *timing,
                      unsigned gpu)
{
    struct cost cost = result->call->cost;
    struct bench_rates host = results_rates(result, timing->host_ns), kernel = results_rates(result, timing->warm.p50);
    cell(row, 0, NULL, "flops", COLUMN_COUNT, cost.flops);
    cell(row, 0, NULL, "bytes", COLUMN_BYTES, cost.bytes);
    cell(row, 0, NULL, "peak_tflops", COLUMN_NUMBER,
         result->device ? peaks_tflops(result->device, cost.precision) : NAN);
    enum column_type per_second = row->sheet == EXACT ? COLUMN_NUMBER : COLUMN_COUNT;
    cell(row, RATES, "host calls/s", "host_calls_per_s", per_second, host.calls_per_s);
    cell(row, row->arithmetic, "host TFLOP/s", "host_tflops", COLUMN_NUMBER, host.tflops);
    cell(row, row->arithmetic & gpu, "peak", "host_peak_share", COLUMN_SHARE, host.peak_share);
    cell(row, RATES & ~gpu, "GB/s", "host_gbps", COLUMN_NUMBER, host.gbps);
    cell(row, RATES & gpu, "kernel calls/s", "kernel_calls_per_s", per_second, kernel.calls_per_s);
    cell(row, row->arithmetic & gpu, "kernel TFLOP/s", "kernel_tflops", COLUMN_NUMBER, kernel.tflops);
    cell(row, row->arithmetic & gpu, "peak", "kernel_peak_share", COLUMN_SHARE, kernel.peak_share);
    cell(row, RATES & gpu, "GB/s warm", "warm_gbps", COLUMN_NUMBER, kernel.gbps);
    cell(row, RATES & gpu, "flushed", "flushed_gbps", COLUMN_NUMBER, results_rates(result, timing->flushed.p50).gbps);
}

static void add_row(const struct row *row, const struct bench_result *result, enum bench_side side)
{
    const struct repro_case *call = result->call;
    const struct bench_timing *timing = &result->sides[side], *original = &result->sides[SIDE_ORIGINAL];
    unsigned gpu = result->on_cpu ? 0 : TIMES | RATES;
    bool compared = side == SIDE_CANDIDATE && timing->status == BENCH_OK;
    text_cell(row, TIMES | RATES, "id", NULL, side == SIDE_ORIGINAL ? call->id : "  candidate");
    text_cell(row, 0, NULL, "id", call->id);
    text_cell(row, 0, NULL, "name", call->op->name);
    text_cell(row, 0, NULL, "shapes", call->shapes);
    text_cell(row, 0, NULL, "varied", call->varied);
    text_cell(row, 0, NULL, "implementation", results_side_name(side));
    text_cell(row, 0, NULL, "status", results_status_name(timing->status));
    const char *no_device = gpu ? NULL : "cpu";
    text_cell(row, 0, NULL, "device", result->device ? result->device->name : no_device);
    add_times(row, result, timing, gpu);
    add_rates(row, result, timing, gpu);
    cell(row, 0, NULL, "speedup", COLUMN_NUMBER,
         compared ? units_ratio(results_time(result, SIDE_ORIGINAL), results_time(result, side)) : NAN);
    cell(row, 0, NULL, "flushed_speedup", COLUMN_NUMBER,
         compared ? units_ratio(original->flushed.p50, timing->flushed.p50) : NAN);
    cell(row, 0, NULL, "host_speedup", COLUMN_NUMBER, compared ? units_ratio(original->host_ns, timing->host_ns) : NAN);
    text_cell(row, 0, NULL, "fidelity", side == SIDE_ORIGINAL ? fidelity_of(result) : NULL);
    const char *difference = side ? NULL : result->difference;
    text_cell(row, 0, NULL, "message", timing->message ? timing->message : difference);
    text_cell(row, 0, NULL, "contents", CONTENTS[call->contents]);
    text_cell(row, 0, NULL, "work", call->contents_note);
}

static void build(struct table *table, const struct bench *bench, enum sheet sheet)
{
    unsigned arithmetic = 0;
    for (size_t i = 0; i < bench->count; i++)
        arithmetic |= bench->results[i].call->cost.flops > 0 ? RATES : 0;
    add_row(&(struct row){table, sheet, true, arithmetic}, bench->results, SIDE_ORIGINAL);
    for (const struct bench_result *result = bench->results; result < bench->results + bench->count; result++) {
        for (enum bench_side side = 0; side < (bench->options->candidate ? SIDES : 1); side++)
            if (sheet == EXACT || result->sides[side].calls)
                add_row(&(struct row){table, sheet, false, arithmetic}, result, side);
    }
}

/* What each call is, and how it went. */
static void build_overview(struct table *table, const struct bench *bench)
{
    bool compares = bench->options->candidate;
    table_column(table, "id", NULL, COLUMN_TEXT);
    table_column(table, "operator", NULL, COLUMN_NAME);
    table_column(table, "arguments", NULL, COLUMN_WORDS);
    table_column(table, "time", NULL, COLUMN_TIME)->optional = 1;
    table_column(table, bench->results->on_cpu ? "original" : "kernels", NULL, COLUMN_TEXT);
    if (compares) {
        table_column(table, "candidate", NULL, COLUMN_TEXT);
        table_column(table, "speed-up", NULL, COLUMN_NUMBER);
    }
    for (const struct bench_result *result = bench->results; result < bench->results + bench->count; result++) {
        enum bench_status original = result->sides[SIDE_ORIGINAL].status;
        enum bench_status candidate = result->sides[SIDE_CANDIDATE].status;
        double ns = results_time(result, SIDE_ORIGINAL);
        table_text(table, result->call->id);
        table_text(table, result->call->op->name);
        struct buffer label = {0};
        notes_label(&label, result->call);
        table_text(table, buffer_text(&label));
        buffer_free(&label);
        table_amount(table, isfinite(ns) ? (uint64_t)llround(ns) : 0, isfinite(ns));
        table_text(table,
                   original == BENCH_OK && !result->on_cpu ? fidelity_of(result) : results_status_name(original));
        if (compares) {
            table_text(table, candidate == BENCH_OK && bench->options->unchecked ? "unchecked"
                                                                                 : results_status_name(candidate));
            table_real(table, candidate == BENCH_OK ? units_ratio(ns, results_time(result, SIDE_CANDIDATE)) : NAN);
        }
    }
}

static void write_line(FILE *out, const struct style *style, struct buffer *text)
{
    if (style->format == OUTPUT_MARKDOWN) {
        text_write_markdown(out, text->data);
        fputs("  \n", out);
    } else {
        text_write_wrapped(out, text->data, style->width, "  ");
    }
    buffer_cut(text, 0);
}

static void write_remarks(const struct bench *bench, FILE *out, const struct style *style)
{
    struct buffer text = {0};
    const struct profile_device *device = NULL;
    for (const struct bench_result *result = bench->results; result < bench->results + bench->count; result++) {
        device = device ? device : result->device;
        if (result->sides[SIDE_ORIGINAL].status == BENCH_OK)
            notes_contents(&text, result->call);
        if (text.length)
            write_line(out, style, &text);
        for (enum bench_side side = 0; side < SIDES; side++) {
            if (!result->sides[side].message)
                continue;
            buffer_format(&text, "%s%s %s: %s", result->call->id, side ? " candidate" : "",
                          results_status_name(result->sides[side].status), result->sides[side].message);
            write_line(out, style, &text);
        }
    }
    for (size_t i = 0; i < bench->warnings.count; i++) {
        buffer_format(&text, "warning: %s", bench->warnings.items[i]);
        write_line(out, style, &text);
    }
    if (device) {
        peaks_describe(&text, device);
        write_line(out, style, &text);
    }
    buffer_free(&text);
}

static void write_json(const struct bench *bench, const struct table *table, FILE *out)
{
    struct json json = {.out = out, .indented = 2};
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    json_object(&json, "benchmark");
    json_string(&json, "device", bench->options->device ? bench->options->device : "cuda");
    json_string(&json, "candidate", bench->options->candidate);
    json_bool(&json, "checked", bench->options->candidate && !bench->options->unchecked);
    json_end(&json);
    json_array(&json, "warnings");
    for (size_t i = 0; i < bench->warnings.count; i++)
        json_string(&json, NULL, bench->warnings.items[i]);
    json_end(&json);
    table_write_json(table, &json, "rows");
    struct table families = {0};
    family_effect_build(&families, bench, true);
    table_write_json(&families, &json, "families");
    table_free(&families);
    json_end(&json);
}

static void write_families(const struct bench *bench, FILE *out, const struct style *style)
{
    struct table table = {0};
    struct buffer text = {0};
    family_effect_build(&table, bench, false);
    if (table_rows(&table)) {
        table_write(&table, out, style);
        fputc('\n', out);
        buffer_add(&text, "a family's shapes are weighted by the application's calls");
        if (bench->options->candidate)
            buffer_add(&text, "; a step changes as predicted only if it waits for the GPU");
        write_line(out, style, &text);
    }
    buffer_free(&text);
    table_free(&table);
}

void results_write(const struct bench *bench, FILE *out, const struct style *style)
{
    struct table table = {0};
    if (style->format == OUTPUT_JSON || style->format == OUTPUT_CSV) {
        build(&table, bench, EXACT);
        if (style->format == OUTPUT_JSON)
            write_json(bench, &table, out);
        else
            table_write(&table, out, style);
        table_free(&table);
        return;
    }
    for (enum sheet sheet = 0; sheet <= RATES; sheet++) {
        table = (struct table){0};
        if (sheet)
            build(&table, bench, sheet);
        else
            build_overview(&table, bench);
        if (table_rows(&table)) {
            table_write(&table, out, style);
            fputc('\n', out);
        }
        table_free(&table);
    }
    write_families(bench, out, style);
    write_remarks(bench, out, style);
}
