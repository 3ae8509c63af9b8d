/* --by call: the time that the host spent in CUDA's calls. */
#include "report/write/views.h"

static const struct view_column columns[] = {
    {&field_name, "host call", "name", 0},
    {&field_count, "count", "count", 0},
    {&field_time_of_calls, "host time", "host_ns", 0},
    {&field_p50, "p50", "p50_ns", 1},
    {&field_max, "max", "max_ns", 2},
    {0},
};

static void write_json(struct json *json, const struct group *row)
{
    json_string(json, "name", row->name);
    json_uint(json, "count", totals_count(&row->totals));
    json_uint_or_null(json, "host_ns", row->totals.sum, row->totals.timed);
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    html_rows_percentiles(writer, row);
    html_rows_stacks(writer, row);
}

const struct view_kind view_call = {
    .name = "call",
    .by = &grouping_call,
    .columns = columns,
    .summary = {.rows = 10},
    .json = {.key = "calls", .write = write_json},
    .page = {"calls", "Host calls", "name waited count p50 p99 max", write_page},
};
