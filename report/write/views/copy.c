/* --by copy: copies by direction, and memsets. */
#include <math.h>

#include "report/base/units.h"
#include "report/write/views.h"

static void add_bytes(const struct field_row *row)
{
    table_amount(row->table, row->group->totals.amount, true);
}

static const struct field field_bytes = {.add = add_bytes, .type = COLUMN_BYTES, .in_total = true};

static void add_gbps(const struct field_row *row)
{
    const struct totals *totals = &row->group->totals;
    bool all_timed = totals->timed >= totals->launched;
    table_real(row->table, all_timed ? units_ratio((double)totals->amount, (double)totals->sum) : NAN);
}

static const struct field field_gbps = {.add = add_gbps, .type = COLUMN_NUMBER};

static double pageable_share(const struct group *group)
{
    double pageable = 0, known = 0;
    for (size_t i = 0; i < group->sites.count; i++) {
        const struct profile_site *site = group->sites.items[i];
        pageable += site->flags & SITE_PAGEABLE ? (double)site->totals.amount : 0;
        known += site->flags & (SITE_PAGEABLE | SITE_PINNED) ? (double)site->totals.amount : 0;
    }
    return units_ratio(pageable, known);
}

static void add_pageable(const struct field_row *row)
{
    table_real(row->table, pageable_share(row->group));
}

static const struct field field_pageable = {.add = add_pageable, .type = COLUMN_SHARE};

static const struct view_column columns[] = {
    {&field_name, "copy", "kind", 0},
    {&field_count, "count", "count", 1},
    {&field_bytes, "bytes", "bytes", 0},
    {&field_time, "time", "total_ns", 0},
    {&field_share, "share", "share", 2},
    {&field_gbps, "GB/s", "gbps", 3},
    {&field_pageable, "pageable", "pageable_share", 4},
    {0},
};

static void write_json(struct json *json, const struct group *row)
{
    json_string(json, "kind", row->name);
    json_uint(json, "bytes", row->totals.amount);
    view_write_json_totals(json, row);
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    json_uint(writer->json, "bytes", row->totals.amount);
    html_rows_percentiles(writer, row);
    html_rows_callers(writer, row);
    html_rows_stacks(writer, row);
}

const struct view_kind view_copy = {
    .name = "copy",
    .by = &grouping_copy,
    .columns = columns,
    .summary = {.rows = 10},
    .json = {.key = "copies", .write = write_json},
    .page = {"copies", "Copies", "name time share count bytes p50 max", write_page},
};
