/* --by kernel: each kernel over all its launches. */
#include "report/base/names.h"
#include "report/write/views.h"

static const struct view_column columns[] = {
    {&field_id, "id", "id", 0},
    {&field_short_name, "kernel", NULL, 0},
    {&field_name, NULL, "name", 0},
    {&field_bucket, "bucket", "bucket", 3},
    {&field_count, "count", "count", 1},
    {&field_timed, NULL, "timed", 0},
    {&field_in_graph, NULL, "in_graph", 0},
    {&field_time, "time", "total_ns", 0},
    {&field_share, "share", "share", 0},
    {&field_min, NULL, "min_ns", 0},
    {&field_p50, "p50", "p50_ns", 2},
    {&field_p99, "p99", "p99_ns", 4},
    {&field_max, NULL, "max_ns", 0},
    {0},
};

static bool is_kernel(const struct group *row)
{
    return !group_is_not_split(row);
}

static void write_json(struct json *json, const struct group *row)
{
    const struct totals *totals = &row->totals;
    json_string(json, "id", row->id);
    json_string(json, "name", row->name);
    json_string(json, "bucket", row->heaviest->bucket);
    view_write_json_totals(json, row);
    json_uint_or_null(json, "min_ns", totals->min, totals->timed);
    json_uint_or_null(json, "p50_ns", totals_percentile(totals, 0.5), totals->timed);
    json_uint_or_null(json, "p99_ns", totals_percentile(totals, 0.99), totals->timed);
    json_uint_or_null(json, "max_ns", totals->max, totals->timed);
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    html_rows_bucket(writer, row);
    html_rows_percentiles(writer, row);
    html_rows_callers(writer, row);
    html_rows_stacks(writer, row);
}

static void describe_name(struct buffer *text, const struct group *row)
{
    char *name = names_short(row->name);
    buffer_add(text, name);
    free(name);
}

const struct view_kind view_kernel = {
    .name = "kernel",
    .by = &grouping_kernel,
    .columns = columns,
    .filter_on = FILTER_ON_KERNEL,
    .summary = {.rows = 25},
    .json = {"kernels", is_kernel, write_json},
    .page = {"kernels", "Kernels", "name id bucket time share count p50 p99", write_page},
    .diff = {.title = "kernel",
             .exchanged_title = "new and gone kernels",
             .total_label = "all kernels",
             .overview_key = "kernels",
             .has_ids = true,
             .describe_name = describe_name},
};
