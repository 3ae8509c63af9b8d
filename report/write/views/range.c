/* --by range: each range with all that is inside it. */
#include "report/base/units.h"
#include "report/write/gpu_time.h"
#include "report/write/views.h"

static void add_openings(const struct field_row *row)
{
    if (row->group->calls)
        table_amount(row->table, row->group->calls, true);
    else
        table_blank(row->table);
}

static const struct field field_openings = {.add = add_openings, .type = COLUMN_COUNT, .in_total = true};

static void add_self(const struct field_row *row)
{
    const struct totals *totals = &row->group->totals;
    table_amount(row->table, row->group->self_ns, totals->timed || !totals->launched);
    table_mark_estimate(row->table, totals_are_estimated(totals) && row->group->self_ns);
}

static const struct field field_self = {.add = add_self, .type = COLUMN_TIME};

static const struct view_column columns[] = {
    {&field_name, "range", "name", 0},
    {&field_openings, "count", "count", 1},
    {&field_count, "executions", "executions", 4},
    {&field_time, "GPU time", "total_ns", 0},
    {&field_share, "share", "share", 0},
    {&field_self, "self", "self_ns", 3},
    {&field_host, "host time", "host_ns", 2},
    {0},
};

/* XLA opens a range around each of its compiler's hundreds of passes. */
static bool is_idle_in_xla(const struct profile *profile, const struct group *row)
{
    const char *domain = row->range ? row->range->domain : NULL;
    return domain && strcmp(domain, SOURCE_XLA_DOMAIN) == 0 && !totals_count(&row->totals) && !profile->is_filtered;
}

static void annotate(struct view *view, const struct profile *profile, const struct groups *groups)
{
    size_t hidden = 0;
    for (size_t i = 0; i < groups->rows.count; i++)
        hidden += is_idle_in_xla(profile, groups->rows.items[i]);
    if (hidden)
        view_note(view, "Left out: %s of XLA's ranges, which have no GPU work; '--filter .' shows them",
                  units_count(hidden).text);
    if (groups->rows.count > 1)
        view_note(view, "A range's GPU time is that of the work launched while it was open, inner ranges included");
}

static bool has_ranges(const struct profile *profile)
{
    return profile->ranges.count;
}

static bool is_range(const struct group *row)
{
    return row->range;
}

static void write_path(struct json *json, const struct profile_range *range)
{
    if (range->parent)
        write_path(json, range->parent);
    json_string(json, NULL, range->name);
}

static void write_json(struct json *json, const struct group *row)
{
    json_array(json, "path");
    write_path(json, row->range);
    json_end(json);
    if (row->range->domain)
        json_string(json, "domain", row->range->domain);
    json_uint_or_null(json, "count", row->calls, row->calls);
    json_uint(json, "executions", totals_count(&row->totals));
    gpu_time_write_json(json, gpu_time_or_zero(&row->totals));
    json_uint_or_null(json, "host_ns", row->host_ns, row->calls);
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    json_uint_or_null(writer->json, "hostNs", row->host_ns, row->range);
    html_rows_callers(writer, row);
    html_rows_stacks(writer, row);
}

const struct view_kind view_range = {
    .name = "range",
    .by = &grouping_range,
    .columns = columns,
    .filter_on = FILTER_ON_RANGE,
    .hides = is_idle_in_xla,
    .annotate = annotate,
    .summary = {10, has_ranges},
    .json = {"ranges", is_range, write_json},
    .page = {"ranges", "Ranges", "name time share calls open", write_page},
    .diff = {.title = "range", .exchanged_title = "new and gone ranges"},
};
