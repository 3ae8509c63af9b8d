#include "report/write/diff_table.h"

#include <math.h>
#include <string.h>

enum part { ALL_ROWS, IN_BOTH, IN_ONE };

static bool is_time(double ns)
{
    return fabs(ns) < 0x1p62;
}

struct units diff_table_time(double ns)
{
    return is_time(ns) ? units_time((uint64_t)llround(fabs(ns))) : (struct units){"-"};
}

struct units diff_table_change(double fraction)
{
    struct units units = {"-"};
    if (fabs(fraction) < 0.0005)
        snprintf(units.text, sizeof units.text, "0%%");
    else if (isfinite(fraction))
        snprintf(units.text, sizeof units.text, fabs(fraction) < 0.1 ? "%+.1f%%" : "%+.0f%%",
                 fmin(fraction, 1e9) * 100);
    return units;
}

uint64_t diff_table_measured_ns(const struct diff_side *side)
{
    return side->total_ns - side->estimate.ns;
}

static void add_columns(struct table *table, const struct view_kind *kind, enum part part)
{
    table_column(table, kind->diff.has_ids ? "id" : NULL, "id", COLUMN_TEXT);
    const char *title = part == IN_ONE ? kind->diff.exchanged_title : kind->diff.title;
    table_column(table, title, NULL, COLUMN_NAME)->roomy = kind->diff.name_room;
    table_column(table, NULL, "name", COLUMN_NAME);
    table_column(table, NULL, kind->diff.describe_shapes ? "shapes" : NULL, COLUMN_NAME);
    table_column(table, NULL, "old_total_ns", COLUMN_TIME);
    table_column(table, "old", "old_ns", COLUMN_TIME);
    table_column(table, NULL, "old_calls", COLUMN_NUMBER);
    table_column(table, NULL, "old_call_ns", COLUMN_TIME);
    table_column(table, NULL, "new_total_ns", COLUMN_TIME);
    table_column(table, "new", "new_ns", COLUMN_TIME);
    table_column(table, NULL, "new_calls", COLUMN_NUMBER);
    table_column(table, NULL, "new_call_ns", COLUMN_TIME);
    table_column(table, NULL, "change_ns", COLUMN_TIME);
    table_column(table, NULL, "change", COLUMN_NUMBER);
    table_column(table, NULL, "noise_ns", COLUMN_TIME);
    table_column(table, "change", NULL, COLUMN_COUNT);
    table_column(table, "calls", NULL, COLUMN_COUNT)->optional = 2;
    table_column(table, kind->diff.hides_per_call ? NULL : "per call", NULL, COLUMN_COUNT)->optional = 1;
    bool alike = kind->diff.at_equal_sizes;
    table_column(table, alike ? "equal sizes" : NULL, NULL, COLUMN_COUNT);
    table_column(table, NULL, alike ? "equal_sizes_change" : NULL, COLUMN_NUMBER);
    table_column(table, NULL, alike ? "equal_sizes_share" : NULL, COLUMN_SHARE);
    table_column(table, "verdict", "verdict", COLUMN_TEXT);
}

static void add_time(struct table *table, double ns)
{
    if (is_time(ns))
        table_integer(table, llround(ns));
    else
        table_unknown(table);
}

static void add_names(struct table *table, const struct group *group, const struct view_kind *kind)
{
    struct buffer name = {0}, shapes = {0};
    if (kind->diff.describe_name)
        kind->diff.describe_name(&name, group);
    else
        buffer_add(&name, group->name);
    if (kind->diff.describe_shapes)
        kind->diff.describe_shapes(&shapes, group);
    if (group->id)
        table_text(table, group->id);
    else
        table_blank(table);
    table_format(table, "%s%s%s", buffer_text(&name), shapes.length ? " " : "", buffer_text(&shapes));
    table_text(table, group->name);
    table_text(table, shapes.data);
    buffer_free(&shapes);
    buffer_free(&name);
}

static struct units calls_text(double calls)
{
    return calls == floor(calls) && is_time(calls) ? units_short_count((uint64_t)calls) : units_number(calls);
}

/* One figure where only one run has the row, or both have the same. */
static void add_pair(struct table *table, const struct diff_row *row, struct units old, struct units new)
{
    if (row->sides[DIFF_OLD].group && row->sides[DIFF_NEW].group && strcmp(old.text, new.text))
        table_format(table, "%s -> %s", old.text, new.text);
    else if (row->sides[DIFF_OLD].group)
        table_text(table, old.text);
    else
        table_text(table, row->sides[DIFF_NEW].group ? new.text : "");
}

static void add_amounts(struct table *table, const struct diff_row *row, bool is_total)
{
    for (const struct diff_side *side = row->sides; side < row->sides + DIFF_SIDES; side++) {
        table_amount(table, diff_table_measured_ns(side), !isnan(side->ns));
        add_time(table, side->ns);
        table_mark_estimate(table, side->estimate.count);
        if (is_total)
            table_blank(table);
        else if (side->calls == floor(side->calls) && is_time(side->calls))
            table_integer(table, (int64_t)side->calls);
        else
            table_real(table, side->calls);
        if (is_total || !side->group)
            table_blank(table);
        else
            add_time(table, side->call_ns);
    }
    add_time(table, row->change_ns);
    table_real(table, row->change);
    add_time(table, row->noise_ns);
    table_text(table,
               row->verdict == VERDICT_NEW || row->verdict == VERDICT_GONE ? "" : diff_table_change(row->change).text);
    const struct diff_side *old = &row->sides[DIFF_OLD], *new = &row->sides[DIFF_NEW];
    add_pair(table, row, calls_text(old->calls), calls_text(new->calls));
    add_pair(table, row, diff_table_time(old->call_ns), diff_table_time(new->call_ns));
    table_text(table, isnan(row->alike_share) ? "" : diff_table_change(row->alike_change).text);
    table_real(table, row->alike_change);
    table_real(table, row->alike_share);
    table_text(table, diff_verdict_name(row->verdict));
}

static void add_total(struct table *table, const char *label, const struct diff_row *total)
{
    table_blank(table);
    table_text(table, label);
    table_text(table, "total");
    table_blank(table);
    add_amounts(table, total, true);
    table->has_total = true;
}

/* Returns how many rows that part has, shown or not. */
static size_t add_rows(struct table *table, const struct diff *diff, const struct view_kind *kind, enum part part,
                       size_t top)
{
    size_t count = 0;
    add_columns(table, kind, part);
    for (const struct diff_row *row = diff->rows.items; row < VECTOR_END(diff->rows); row++) {
        bool in_one = row->verdict == VERDICT_NEW || row->verdict == VERDICT_GONE;
        if ((part != ALL_ROWS && in_one != (part == IN_ONE)) || (++count > top && top))
            continue;
        add_names(table, row->sides[row->verdict == VERDICT_GONE ? DIFF_OLD : DIFF_NEW].group, kind);
        add_amounts(table, row, false);
    }
    return count;
}

void diff_table_write(const struct diff *diff, const struct view_kind *kind, size_t top, FILE *out,
                      const struct style *style)
{
    bool split = style->format != OUTPUT_CSV && kind->diff.exchanged_title;
    for (enum part part = split ? IN_BOTH : ALL_ROWS; part <= (split ? IN_ONE : ALL_ROWS); part++) {
        struct table table = {0};
        size_t count = add_rows(&table, diff, kind, part, top), shown = table_rows(&table);
        if (part == IN_ONE)
            add_total(&table, "gone against new", &diff->exchanged);
        else
            add_total(&table, kind->diff.total_label ? kind->diff.total_label : "all GPU time", &diff->total);
        if (count || part == ALL_ROWS) {
            fputs(style->format == OUTPUT_CSV ? "" : "\n", out);
            table_write(&table, out, style);
        }
        if (count > shown && style->format != OUTPUT_CSV)
            fprintf(out, "%s(%zu more; --top 0 shows all)\n", style->format == OUTPUT_MARKDOWN ? "\n" : "",
                    count - shown);
        table_free(&table);
    }
}

void diff_table_write_json(const struct diff *diff, const struct view_kind *kind, size_t top, struct json *json,
                           const char *key)
{
    struct table table = {0};
    add_rows(&table, diff, kind, ALL_ROWS, top);
    table_write_json(&table, json, key);
    table_free(&table);
}
