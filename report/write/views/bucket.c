/* --by bucket: all GPU time by the kind of work. */
#include "report/write/views.h"

static const struct view_column columns[] = {
    {&field_name, "bucket", "name", 0},
    {&field_count, "count", "count", 1},
    {&field_timed, NULL, "timed", 0},
    {&field_time, "time", "total_ns", 0},
    {&field_share, "share", "share", 0},
    {&field_bar, "", NULL, 2},
    {0},
};

static void write_json(struct json *json, const struct group *row)
{
    json_string(json, "name", row->name);
    view_write_json_totals(json, row);
}

const struct view_kind view_bucket = {
    .name = "bucket",
    .by = &grouping_bucket,
    .columns = columns,
    .filter_on = FILTER_ON_BUCKET,
    .json = {.key = "buckets", .write = write_json},
    .page = {.key = "buckets"},
    .diff = {.title = "bucket", .overview_key = "buckets", .hides_per_call = true},
};
