/* --by name: each operator over all its shapes. */
#include "report/write/views.h"

/* The row shows its heaviest shape, so the efficiency beside it is that shape's alone. */
static struct efficiency heaviest_efficiency(const struct profile *profile, const struct group *row)
{
    VECTOR(const struct profile_site *) sites = {0};
    for (size_t i = 0; view_operator(row) && i < row->sites.count; i++)
        if (row->sites.items[i]->op == view_operator(row))
            VECTOR_PUSH(sites, row->sites.items[i]);
    struct efficiency efficiency = view_efficiency_of(profile, sites.items, sites.count);
    free(sites.items);
    return efficiency;
}

static void add_heaviest_efficiency(const struct field_row *row)
{
    table_text(row->table, heaviest_efficiency(row->profile, row->group).text);
}

static const struct field field_heaviest_efficiency = {.add = add_heaviest_efficiency, .type = COLUMN_TEXT};

static const struct view_column columns[] = {
    {&field_short_name, "operator", NULL, 0},
    {&field_name, NULL, "name", 0},
    {&field_source, NULL, "source", 0},
    {&field_bucket, "bucket", "bucket", 5},
    {&field_calls, "calls", "calls", 1},
    {&field_count, NULL, "count", 0},
    {&field_time, "time", "total_ns", 0},
    {&field_share, "share", "share", 0},
    {&field_shape_count, "shapes", "shapes", 3},
    {&field_id, "heaviest", "id", 0},
    {&field_shapes, "shape", NULL, 2},
    {&field_arguments, NULL, "args", 0},
    {&field_efficiency, NULL, "efficiency", 0},
    {&field_heaviest_efficiency, "its efficiency", "heaviest_efficiency", 4},
    {0},
};

static void write_page(struct html_writer *writer, const struct group *row)
{
    html_rows_shapes(writer, row->heaviest->op);
    html_rows_efficiency(writer, heaviest_efficiency(writer->profile, row));
    json_uint(writer->json, "distinct", row->shapes);
    html_rows_bucket(writer, row);
    html_rows_callers(writer, row);
    html_rows_stacks(writer, row);
}

const struct view_kind view_name = {
    .name = "name",
    .by = &grouping_name,
    .columns = columns,
    .filter_on = FILTER_ON_OPERATOR,
    .annotate = view_note_peaks,
    .page = {"operators", "Operators", "name bucket time share calls distinct heaviest itsEfficiency", write_page},
    .diff = {.title = "operator",
             .exchanged_title = "new and gone operators",
             .overview_key = "operators",
             .has_ids = true,
             .needs_operators = true,
             .describe_name = view_describe_work},
};
