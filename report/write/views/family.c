/* --by family: the calls of an operator that differ only in sizes that move. */
#include "report/analyze/families.h"
#include "report/write/views.h"

static void describe_pattern(struct buffer *text, const struct group *row)
{
    if (row->family)
        describe_shapes_with(text, row->family->model, &row->family->terms);
}

static bool has_size(const struct group *row)
{
    return row->family && row->family->letter_count;
}

static struct family_span span_of(const struct group *row)
{
    if (!has_size(row))
        return (struct family_span){0};
    return family_span_over(row->sites.items, row->sites.count, 0);
}

static void describe_span(struct buffer *text, const struct group *row)
{
    if (has_size(row))
        family_describe_span(text, span_of(row));
}

static void describe_row_arguments(struct buffer *text, const struct group *row)
{
    if (row->family)
        describe_arguments_with(text, row->family->model, &row->family->terms);
}

static void add_described(const struct field_row *row, void (*describe)(struct buffer *, const struct group *))
{
    struct buffer text = {0};
    describe(&text, row->group);
    table_text(row->table, buffer_text(&text));
    buffer_free(&text);
}

static void add_pattern(const struct field_row *row)
{
    add_described(row, describe_pattern);
}

static void add_arguments(const struct field_row *row)
{
    add_described(row, describe_row_arguments);
}

static void add_span(const struct field_row *row)
{
    add_described(row, describe_span);
}

static void add_min_size(const struct field_row *row)
{
    if (has_size(row->group))
        table_integer(row->table, span_of(row->group).min);
    else
        table_unknown(row->table);
}

static void add_max_size(const struct field_row *row)
{
    if (has_size(row->group))
        table_integer(row->table, span_of(row->group).max);
    else
        table_unknown(row->table);
}

static const struct field field_pattern = {.add = add_pattern, .type = COLUMN_WORDS};
static const struct field field_pattern_arguments = {.add = add_arguments, .type = COLUMN_NAME};
static const struct field field_span = {.add = add_span, .type = COLUMN_COUNT};
static const struct field field_min_size = {.add = add_min_size, .type = COLUMN_COUNT};
static const struct field field_max_size = {.add = add_max_size, .type = COLUMN_COUNT};

static const struct view_column columns[] = {
    {&field_id, "id", "id", 0},
    {&field_short_name, "operator", NULL, 0},
    {&field_name, NULL, "name", 0},
    {&field_source, NULL, "source", 0},
    {&field_bucket, NULL, "bucket", 0},
    {&field_pattern, "shape", "shape", 0},
    {&field_pattern_arguments, NULL, "args", 0},
    {&field_span, "T", NULL, 1},
    {&field_min_size, NULL, "min_size", 0},
    {&field_max_size, NULL, "max_size", 0},
    {&field_shape_count, "shapes", "shapes", 5},
    {&field_calls, "calls", "calls", 4},
    {&field_count, NULL, "count", 0},
    {&field_in_graph, NULL, "in_graph", 0},
    {&field_time, "time", "total_ns", 3},
    {&field_share, "share", "share", 0},
    {&field_efficiency, "efficiency", "efficiency", 2},
    {0},
};

const struct view_kind view_family = {
    .name = "family",
    .by = &grouping_family,
    .columns = columns,
    .filter_on = FILTER_ON_OPERATOR,
    .annotate = view_note_peaks,
    .diff = {.title = "family",
             .exchanged_title = "new and gone families",
             .has_ids = true,
             .describe_name = view_describe_work,
             .describe_shapes = describe_pattern},
};
