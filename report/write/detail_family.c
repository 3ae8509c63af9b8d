/* The parts of `khook show` that are a family's own: its letters, and its time against the size that moves. */
#include <math.h>

#include "report/analyze/family_curve.h"
#include "report/base/units.h"
#include "report/write/detail_page.h"
#include "report/write/gpu_time.h"
#include "report/write/prose.h"
#include "report/write/view_fields.h"

#define KERNEL_ROOM 28

void detail_describe_letters(struct detail_page *page)
{
    for (size_t i = 0; page->all.sites.count && i < page->found->family->letter_count; i++) {
        buffer_format(&page->line, "%c is ", FAMILY_LETTERS[i]);
        family_describe_span(&page->line, family_span_over(page->all.sites.items, page->all.sites.count, i));
        buffer_add(&page->line, "; ");
    }
    buffer_format(&page->line, "%s shape%s", units_count(page->all.shapes).text, units_plural(page->all.shapes));
}

static void add_columns(struct table *table, const struct profile *profile, bool any_efficiency)
{
    table_column(table, "T", NULL, COLUMN_COUNT);
    table_column(table, NULL, "min_size", COLUMN_COUNT);
    table_column(table, NULL, "max_size", COLUMN_COUNT);
    table_column(table, NULL, "mean_size", COLUMN_NUMBER);
    table_column(table, NULL, "shapes", COLUMN_COUNT);
    table_column(table, "calls", "calls", COLUMN_COUNT)->optional = 3;
    table_column(table, NULL, profile->has_estimates ? "estimate_ns" : "total_ns", COLUMN_TIME);
    table_column(table, "share", "share", COLUMN_SHARE);
    table_column(table, "each", "call_ns", COLUMN_TIME);
    table_column(table, "each/T", NULL, COLUMN_TIME)->optional = 2;
    table_column(table, any_efficiency ? "efficiency" : NULL, "efficiency", COLUMN_TEXT)->optional = 1;
    table_column(table, NULL, "peak_share", COLUMN_SHARE);
    table_column(table, "heaviest", "id", COLUMN_TEXT)->optional = 4;
    table_column(table, "kernel", NULL, COLUMN_NAME)->roomy = KERNEL_ROOM;
    table_column(table, NULL, "kernel", COLUMN_NAME);
    table_column(table, NULL, "kernel_id", COLUMN_TEXT);
    table_column(table, NULL, "kernels", COLUMN_COUNT);
}

static void add_time(struct table *table, double ns)
{
    bool known = ns >= 0 && ns < 0x1p63;
    table_amount(table, known ? (uint64_t)(ns + 0.5) : 0, known);
}

static void add_row(struct table *table, const struct detail_page *page, const struct curve_row *row,
                    const struct efficiency *efficiency)
{
    struct buffer text = {0};
    family_describe_span(&text, row->span);
    table_text(table, buffer_text(&text));
    table_integer(table, row->span.min);
    table_integer(table, row->span.max);
    table_real(table, row->size);
    table_amount(table, row->shapes, true);
    const struct estimate *estimate = page->all.totals.estimate;
    table_amount(table, row->calls, true);
    table_mark_estimate(table, estimate && estimate->shares_counts);
    table_amount(table, row->total_ns, row->timed);
    table_real(table, row->timed ? units_ratio((double)row->total_ns, (double)page->all.totals.sum) : NAN);
    table_mark_estimate(table, totals_are_estimated(&page->all.totals));
    add_time(table, row->call_ns);
    add_time(table, units_ratio(row->call_ns, row->size));
    table_text(table, efficiency->text);
    table_real(table, efficiency->share);
    table_text(table, row->heaviest->op->id);
    buffer_cut(&text, 0);
    family_curve_describe_variant(&text, row->heaviest);
    if (row->variants > 1)
        table_format(table, "(1 of %zu) %s", row->variants, buffer_text(&text));
    else
        table_text(table, buffer_text(&text));
    table_text(table, buffer_text(&text));
    table_text(table, row->heaviest->kernel ? row->heaviest->kernel->id : NULL);
    table_amount(table, row->variants, true);
    buffer_free(&text);
}

/* Gives the number of rows that it would have without a limit. */
static size_t build_curve(struct table *table, const struct detail_page *page)
{
    struct family_curve curve;
    family_curve_build(&curve, page->all.sites.items, page->all.sites.count, page->top);
    struct efficiency *efficiencies = memory_zeroed(curve.rows.count, sizeof *efficiencies);
    bool any_rate = false;
    for (size_t i = 0; i < curve.rows.count; i++) {
        efficiencies[i] = view_efficiency_of(page->profile, curve.rows.items[i].sites, curve.rows.items[i].site_count);
        any_rate |= !isnan(efficiencies[i].gbps) || !isnan(efficiencies[i].tflops);
    }
    add_columns(table, page->profile, any_rate);
    for (size_t i = 0; i < curve.rows.count; i++)
        add_row(table, page, &curve.rows.items[i], &efficiencies[i]);
    free(efficiencies);
    family_curve_free(&curve);
    return curve.sizes;
}

bool detail_write_curve(struct detail_page *page)
{
    struct table table = {0};
    size_t sizes = build_curve(&table, page), rows = table_rows(&table);
    if (rows) {
        fputc('\n', page->out);
        table_write(&table, page->out, page->style);
        fputs(page->style->format == OUTPUT_MARKDOWN ? "\n" : "", page->out);
    }
    if (rows < sizes)
        prose_write(page->out, page->style, PROSE_PLAIN,
                    "%s sizes in %zu row%s, cut where the kernel or the time changes most; --top 0 gives all",
                    units_count(sizes).text, rows, units_plural(rows));
    if (rows && page->found->family->letter_count > 1)
        prose_write(page->out, page->style, PROSE_PLAIN, "Other sizes move too, and a row is over all their values");
    table_free(&table);
    return rows;
}

void detail_write_curve_json(const struct detail_page *page, struct json *json)
{
    struct table table = {0};
    build_curve(&table, page);
    table_write_json(&table, json, "sizes");
    table_free(&table);
}
