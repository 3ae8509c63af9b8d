#include "report/write/view_fields.h"

#include <math.h>

#include "report/base/names.h"
#include "report/base/units.h"
#include "report/read/describe.h"
#include "report/write/stacks.h"

void view_note(struct view *view, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    VECTOR_PUSH(view->notes, buffer_take(&text));
}

void view_note_cut(struct view *view, size_t rows, size_t top)
{
    if (top && rows > top)
        view_note(view, "%zu of %s rows; 'khook report --by %s' has all", top, units_count(rows).text, view->by);
}

double view_share(const struct totals *totals, uint64_t whole_ns)
{
    return totals->timed ? units_ratio((double)totals->sum, (double)whole_ns) : NAN;
}

const struct profile_operator *view_operator(const struct group *row)
{
    return row->heaviest && row->heaviest->kind != SITE_GRAPH ? row->heaviest->op : NULL;
}

struct efficiency view_efficiency(const struct profile *profile, const struct group *row)
{
    if (profile->calls_split || !view_operator(row))
        return efficiency_withheld(NULL);
    return efficiency_of(row->sites.items, row->sites.count);
}

static void add_shortened(struct table *table, const char *name)
{
    char *shortened = names_short(name);
    table_text(table, shortened);
    free(shortened);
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

static const struct {
    enum column_type type;
    bool in_total;
} fields[] = {
    [FIELD_ID] = {COLUMN_TEXT, false},         [FIELD_NAME] = {COLUMN_NAME, true},
    [FIELD_SHORT_NAME] = {COLUMN_NAME, true},  [FIELD_BUCKET] = {COLUMN_TEXT, false},
    [FIELD_SOURCE] = {COLUMN_TEXT, false},     [FIELD_COUNT] = {COLUMN_COUNT, true},
    [FIELD_TIMED] = {COLUMN_COUNT, true},      [FIELD_CALLS] = {COLUMN_COUNT, true},
    [FIELD_IN_GRAPH] = {COLUMN_COUNT, true},   [FIELD_TIME] = {COLUMN_TIME, true},
    [FIELD_SHARE] = {COLUMN_SHARE, true},      [FIELD_BAR] = {COLUMN_BAR, false},
    [FIELD_MIN] = {COLUMN_TIME, false},        [FIELD_P50] = {COLUMN_TIME, false},
    [FIELD_P99] = {COLUMN_TIME, false},        [FIELD_MAX] = {COLUMN_TIME, false},
    [FIELD_PER_CALL] = {COLUMN_TIME, false},   [FIELD_SHAPE_COUNT] = {COLUMN_COUNT, true},
    [FIELD_SHAPES] = {COLUMN_WORDS, false},    [FIELD_ARGUMENTS] = {COLUMN_NAME, false},
    [FIELD_EFFICIENCY] = {COLUMN_TEXT, false}, [FIELD_NODES] = {COLUMN_COUNT, false},
    [FIELD_SELF] = {COLUMN_TIME, false},       [FIELD_HOST] = {COLUMN_TIME, true},
    [FIELD_STACK] = {COLUMN_WORDS, true},      [FIELD_WHOLE_STACK] = {COLUMN_NAME, true},
    [FIELD_WORK] = {COLUMN_NAME, false},       [FIELD_BYTES] = {COLUMN_BYTES, true},
    [FIELD_GBPS] = {COLUMN_NUMBER, false},     [FIELD_MEMORY] = {COLUMN_SHARE, false},
};

void view_field_column(struct table *table, enum field field, const char *title, const char *key, unsigned optional)
{
    table_column(table, title, key, fields[field].type)->optional = optional;
}

static void add_described(const struct field_row *row, enum field field)
{
    const struct profile_operator *op = view_operator(row->group);
    struct buffer text = {0};
    if (row->is_total)
        buffer_add(&text, row->group->name);
    else if (field == FIELD_STACK || field == FIELD_WHOLE_STACK)
        stacks_describe(&text, row->symbols, row->group->heaviest, field == FIELD_STACK);
    else if (op)
        (field == FIELD_SHAPES ? describe_shapes : describe_arguments)(&text, op);
    table_text(row->table, buffer_text(&text));
    buffer_free(&text);
}

/* The mean over the calls that have times. */
static void add_per_call(struct table *table, const struct group *group, enum group_by by)
{
    const struct totals *totals = &group->totals;
    double timed_share = by == GROUP_GRAPH ? 1 : units_ratio((double)totals->timed, (double)totals_count(totals));
    double ns = units_ratio((double)totals->sum, (double)group->calls * timed_share);
    bool known = totals->timed && ns >= 0 && ns < 0x1p63;
    table_amount(table, known ? (uint64_t)(ns + 0.5) : 0, known);
}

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

static void add_text(const struct field_row *row, enum field field)
{
    const struct group *group = row->group;
    const struct profile_operator *op = view_operator(group);
    switch (field) {
    case FIELD_ID:
        return group->id ? table_text(row->table, group->id) : table_blank(row->table);
    case FIELD_NAME:
        return table_text(row->table, group->name);
    case FIELD_SHORT_NAME:
        return row->by == GROUP_GRAPH && group->heaviest && strchr(group->name, '(')
                   ? add_shortened(row->table, group->name)
                   : view_short_name(row->table, group);
    case FIELD_BUCKET:
        return table_text(row->table, group->heaviest->bucket);
    case FIELD_SOURCE:
        return table_text(row->table, op ? profile_source_name(op->source) : NULL);
    case FIELD_EFFICIENCY:
        return table_text(row->table, view_efficiency(row->profile, group).text);
    case FIELD_WORK:
        return op && op->source != SOURCE_KERNEL ? table_text(row->table, op->name)
                                                 : add_shortened(row->table, describe_site(group->heaviest));
    default:
        return add_described(row, field);
    }
}

static void add_time(const struct field_row *row, enum field field)
{
    const struct group *group = row->group;
    const struct totals *totals = &group->totals;
    bool known = totals->timed || !totals->launched;
    switch (field) {
    case FIELD_TIME:
        return table_amount(row->table, totals->sum, known);
    case FIELD_SELF:
        return table_amount(row->table, group->self_ns, known);
    case FIELD_MIN:
        return table_amount(row->table, totals->min, totals->timed);
    case FIELD_MAX:
        return table_amount(row->table, totals->max, totals->timed);
    case FIELD_P50:
    case FIELD_P99:
        return table_amount(row->table,
                            row->by == GROUP_OP ? group_call_time(group, field == FIELD_P50 ? 0.5 : 0.99)
                                                : totals_percentile(totals, field == FIELD_P50 ? 0.5 : 0.99),
                            totals->timed);
    case FIELD_PER_CALL:
        return add_per_call(row->table, group, row->by);
    default:
        return group->host_ns ? table_amount(row->table, group->host_ns, true) : table_blank(row->table);
    }
}

static void add_number(const struct field_row *row, enum field field)
{
    const struct group *group = row->group;
    const struct totals *totals = &group->totals;
    switch (field) {
    case FIELD_COUNT:
        return table_amount(row->table, totals_count(totals), true);
    case FIELD_TIMED:
        return table_amount(row->table, totals->timed, true);
    case FIELD_CALLS:
        return row->by == GROUP_RANGE && !group->calls ? table_blank(row->table)
                                                       : table_amount(row->table, group->calls, true);
    case FIELD_IN_GRAPH:
        return table_amount(row->table, group->in_graph, true);
    case FIELD_SHAPE_COUNT:
        return table_amount(row->table, group->shapes, group->shapes);
    case FIELD_NODES:
        return table_amount(row->table, group->heaviest->graph->nodes, group->heaviest->graph->nodes);
    case FIELD_BYTES:
        return table_amount(row->table, totals->amount, true);
    case FIELD_GBPS:
        return table_real(row->table, totals->timed < totals->launched
                                          ? NAN
                                          : units_ratio((double)totals->amount, (double)totals->sum));
    case FIELD_MEMORY:
        return table_real(row->table, pageable_share(group));
    default:
        return table_real(row->table, totals->launched || totals->timed ? view_share(totals, row->whole_ns) : 0);
    }
}

void view_field_cell(const struct field_row *row, enum field field)
{
    enum column_type type = fields[field].type;
    if (row->is_total && !fields[field].in_total)
        table_blank(row->table);
    else if (type == COLUMN_TEXT || type == COLUMN_NAME || type == COLUMN_WORDS)
        add_text(row, field);
    else if (type == COLUMN_TIME)
        add_time(row, field);
    else
        add_number(row, field);
}
