#include "report/write/view_fields.h"

#include <math.h>

#include "report/analyze/families.h"
#include "report/base/names.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/gpu_time.h"

double view_share(const struct totals *totals, uint64_t whole_ns)
{
    return totals->timed ? units_ratio((double)totals->sum, (double)whole_ns) : NAN;
}

const struct profile_operator *view_operator(const struct group *row)
{
    return row->heaviest ? groups_operator_of(row->heaviest) : NULL;
}

struct efficiency view_efficiency_of(const struct profile *profile, const struct profile_site *const *sites,
                                     size_t count)
{
    return profile->calls_split ? efficiency_withheld(NULL) : efficiency_of(sites, count);
}

struct efficiency view_efficiency(const struct profile *profile, const struct group *row)
{
    if (!view_operator(row))
        return efficiency_withheld(NULL);
    return view_efficiency_of(profile, row->sites.items, row->sites.count);
}

char *view_brief_name(const struct group *row)
{
    const struct profile_site *site = row->heaviest;
    bool is_kernel = site && site->kind == SITE_KERNEL && row->name == site->kernel->name;
    return is_kernel ? names_short(row->name) : memory_string(row->name);
}

void view_short_name(struct table *table, const struct group *row)
{
    char *name = view_brief_name(row);
    table_text(table, name);
    free(name);
}

void view_add_family(struct table *table, const struct group *row, int name_width)
{
    char *name = view_brief_name(row);
    struct buffer text = {0};
    buffer_format(&text, "%-*s  ", name_width, name);
    family_describe_shapes(&text, row);
    while (text.length && text.data[text.length - 1] == ' ')
        buffer_cut(&text, text.length - 1);
    table_text(table, buffer_text(&text));
    buffer_free(&text);
    free(name);
}

void view_add_shortened(struct table *table, const char *name)
{
    char *shortened = names_short(name);
    table_text(table, shortened);
    free(shortened);
}

void view_add_process(struct table *table, const struct profile *profile, const struct profile_process *process)
{
    struct buffer name = {0};
    if (process)
        describe_process(&name, profile, process);
    table_text(table, process ? buffer_text(&name) : "total");
    buffer_free(&name);
}

void view_describe_work(struct buffer *text, const struct group *row)
{
    if (profile_public_operator(row->heaviest)) {
        buffer_add(text, row->name);
        return;
    }
    char *name = names_short(row->name);
    buffer_add(text, name);
    free(name);
}

void view_write_json_totals(struct json *json, const struct group *row)
{
    json_uint(json, "count", totals_count(&row->totals));
    json_uint(json, "timed", totals_measured(&row->totals));
    gpu_time_write_json(json, gpu_time_of(&row->totals));
}

static void add_id(const struct field_row *row)
{
    if (row->group->id)
        table_text(row->table, row->group->id);
    else
        table_blank(row->table);
}

const struct field field_id = {.add = add_id, .type = COLUMN_TEXT};

static void add_name(const struct field_row *row)
{
    table_text(row->table, row->group->name);
}

const struct field field_name = {.add = add_name, .type = COLUMN_NAME, .in_total = true};

static void add_short_name(const struct field_row *row)
{
    view_short_name(row->table, row->group);
}

const struct field field_short_name = {.add = add_short_name, .type = COLUMN_NAME, .in_total = true};

static void add_bucket(const struct field_row *row)
{
    table_text(row->table, row->group->heaviest->bucket);
}

const struct field field_bucket = {.add = add_bucket, .type = COLUMN_TEXT};

static void add_source(const struct field_row *row)
{
    const struct profile_operator *op = view_operator(row->group);
    table_text(row->table, op ? profile_source_name(op->source) : NULL);
}

const struct field field_source = {.add = add_source, .type = COLUMN_TEXT};

static void add_count(const struct field_row *row)
{
    table_amount(row->table, totals_count(&row->group->totals), true);
}

const struct field field_count = {.add = add_count, .type = COLUMN_COUNT, .in_total = true};

static void add_timed(const struct field_row *row)
{
    table_amount(row->table, totals_measured(&row->group->totals), true);
}

const struct field field_timed = {.add = add_timed, .type = COLUMN_COUNT, .in_total = true};

static void add_calls(const struct field_row *row)
{
    const struct estimate *estimate = row->group->totals.estimate;
    table_amount(row->table, row->group->calls, true);
    table_mark_estimate(row->table, estimate && estimate->shares_counts && view_operator(row->group));
}

const struct field field_calls = {.add = add_calls, .type = COLUMN_COUNT, .in_total = true};

static void add_in_graph(const struct field_row *row)
{
    table_amount(row->table, row->group->in_graph, true);
}

const struct field field_in_graph = {.add = add_in_graph, .type = COLUMN_COUNT, .in_total = true};

static void add_shape_count(const struct field_row *row)
{
    table_amount(row->table, row->group->shapes, row->group->shapes);
}

const struct field field_shape_count = {.add = add_shape_count, .type = COLUMN_COUNT, .in_total = true};

static void add_time(const struct field_row *row)
{
    gpu_time_add_cells(row->table, row->profile, gpu_time_or_zero(&row->group->totals));
}

static void add_call_time(const struct field_row *row)
{
    gpu_time_add_shown(row->table, gpu_time_or_zero(&row->group->totals));
}

const struct field field_time_of_calls = {.add = add_call_time, .type = COLUMN_TIME, .in_total = true};

const struct field field_time = {.add = add_time, .type = COLUMN_TIME, .in_total = true};

static void add_share(const struct field_row *row)
{
    const struct totals *totals = &row->group->totals;
    table_real(row->table, totals_count(totals) ? view_share(totals, row->whole_ns) : 0);
    table_mark_estimate(row->table, totals_are_estimated(totals) && !row->is_total);
}

const struct field field_share = {.add = add_share, .type = COLUMN_SHARE, .in_total = true};
const struct field field_bar = {.add = add_share, .type = COLUMN_BAR};

static void add_min(const struct field_row *row)
{
    table_amount(row->table, row->group->totals.min, row->group->totals.timed);
}

const struct field field_min = {.add = add_min, .type = COLUMN_TIME};

static void add_p50(const struct field_row *row)
{
    table_amount(row->table, totals_percentile(&row->group->totals, 0.5), row->group->totals.timed);
}

const struct field field_p50 = {.add = add_p50, .type = COLUMN_TIME};

static void add_p99(const struct field_row *row)
{
    table_amount(row->table, totals_percentile(&row->group->totals, 0.99), row->group->totals.timed);
}

const struct field field_p99 = {.add = add_p99, .type = COLUMN_TIME};

static void add_max(const struct field_row *row)
{
    table_amount(row->table, row->group->totals.max, row->group->totals.timed);
}

const struct field field_max = {.add = add_max, .type = COLUMN_TIME};

static void add_host(const struct field_row *row)
{
    if (row->group->host_ns)
        table_amount(row->table, row->group->host_ns, true);
    else
        table_blank(row->table);
}

const struct field field_host = {.add = add_host, .type = COLUMN_TIME, .in_total = true};

static void add_described(const struct field_row *row,
                          void (*describe)(struct buffer *, const struct profile_operator *))
{
    const struct profile_operator *op = view_operator(row->group);
    struct buffer text = {0};
    if (op)
        describe(&text, op);
    table_text(row->table, buffer_text(&text));
    buffer_free(&text);
}

static void add_shapes(const struct field_row *row)
{
    add_described(row, describe_shapes);
}

const struct field field_shapes = {.add = add_shapes, .type = COLUMN_WORDS};

static void add_arguments(const struct field_row *row)
{
    add_described(row, describe_arguments);
}

const struct field field_arguments = {.add = add_arguments, .type = COLUMN_NAME};

static void add_efficiency(const struct field_row *row)
{
    table_text(row->table, view_efficiency(row->profile, row->group).text);
}

const struct field field_efficiency = {.add = add_efficiency, .type = COLUMN_TEXT};
