/* --by family: the calls of an operator that differ only in sizes that move. */
#include "report/analyze/families.h"
#include "report/write/family_json.h"
#include "report/write/html_curve.h"
#include "report/write/views.h"

static struct family_span span_of(const struct group *row)
{
    return family_span_over(row->sites.items, row->sites.count, 0);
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

static void add_label(const struct field_row *row)
{
    view_add_family(row->table, row->group, 0);
}

static void add_pattern(const struct field_row *row)
{
    add_described(row, family_describe_shapes);
}

static void add_arguments(const struct field_row *row)
{
    add_described(row, describe_row_arguments);
}

static void add_span(const struct field_row *row)
{
    add_described(row, family_describe_sizes);
}

static void add_min_size(const struct field_row *row)
{
    if (family_row_moves(row->group))
        table_integer(row->table, span_of(row->group).min);
    else
        table_unknown(row->table);
}

static void add_max_size(const struct field_row *row)
{
    if (family_row_moves(row->group))
        table_integer(row->table, span_of(row->group).max);
    else
        table_unknown(row->table);
}

static const struct field field_label = {
    .add = add_label, .type = COLUMN_NAME, .in_total = true, .keeps_start = true, .roomy = VIEW_FAMILY_ROOM};
static const struct field field_pattern = {.add = add_pattern, .type = COLUMN_NAME};
static const struct field field_pattern_arguments = {.add = add_arguments, .type = COLUMN_NAME};
static const struct field field_span = {.add = add_span, .type = COLUMN_COUNT};
static const struct field field_min_size = {.add = add_min_size, .type = COLUMN_COUNT};
static const struct field field_max_size = {.add = add_max_size, .type = COLUMN_COUNT};

static const struct view_column columns[] = {
    {&field_id, "id", "id", 0},
    {&field_label, "family", NULL, 0},
    {&field_name, NULL, "name", 0},
    {&field_source, NULL, "source", 0},
    {&field_bucket, NULL, "bucket", 0},
    {&field_pattern, NULL, "shape", 0},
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

static void annotate(struct view *view, const struct profile *profile, const struct groups *groups)
{
    bool moves = false;
    for (size_t i = 0; i < groups->rows.count; i++)
        moves |= family_row_moves(groups->rows.items[i]);
    if (moves)
        view_note(view, "T is the size that moves; 'khook show ID' gives a family's time against it");
    view_note_peaks(view, profile, groups);
}

static bool is_family(const struct group *row)
{
    return row->family;
}

static void write_json(struct json *json, const struct group *row)
{
    json_string(json, "id", row->id);
    json_string(json, "name", row->name);
    family_json_members(json, row);
    json_uint(json, "calls", row->calls);
    view_write_json_totals(json, row);
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    family_describe_shapes(&writer->text, row);
    html_rows_flush(writer, "shapes");
    family_describe_sizes(&writer->text, row);
    html_rows_flush(writer, "sizes");
    json_uint(writer->json, "distinct", row->shapes);
    html_rows_efficiency(writer, view_efficiency(writer->profile, row));
    html_rows_bucket(writer, row);
    if (family_row_moves(row))
        html_curve_write(writer, row);
    html_rows_callers(writer, row);
    html_rows_stacks(writer, row);
}

const struct view_kind view_family = {
    .name = "family",
    .by = &grouping_family,
    .columns = columns,
    .filter_on = FILTER_ON_FAMILY,
    .annotate = annotate,
    .json = {"families", is_family, write_json},
    .page = {"families", "Families", "name id shapes time share sizes distinct efficiency", write_page},
    .diff = {.title = "family",
             .exchanged_title = "new and gone families",
             .has_ids = true,
             .at_equal_sizes = true,
             .name_room = VIEW_FAMILY_ROOM,
             .describe_name = view_describe_work,
             .describe_shapes = family_describe_shapes},
};
