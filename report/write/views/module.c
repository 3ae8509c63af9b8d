/* --by module: GPU time by part of the model. */
#include "report/analyze/modules.h"
#include "report/write/views.h"

static void add_heaviest(const struct field_row *row)
{
    struct groups operators;
    groups_build_from(&operators, row->group->sites.items, row->group->sites.count, &grouping_name);
    if (operators.rows.count)
        view_short_name(row->table, operators.rows.items[0]);
    else
        table_unknown(row->table);
    groups_free(&operators);
}

static const struct field field_heaviest = {.add = add_heaviest, .type = COLUMN_NAME};

static void add_name(const struct field_row *row)
{
    table_text(row->table, row->group->name);
}

static const struct field field_module = {.add = add_name, .type = COLUMN_NAME, .in_total = true, .roomy = 48};

static const struct view_column columns[] = {
    {&field_module, "module", "name", 0},
    {&field_count, "count", "count", 2},
    {&field_time, "time", "total_ns", 0},
    {&field_share, "share", "share", 0},
    {&field_heaviest, "heaviest operator", "operator", 1},
    {0},
};

static void annotate(struct view *view, const struct profile *profile, const struct groups *groups)
{
    bool has_rest = false, has_joined = false;
    for (size_t i = 0; i < groups->rows.count; i++) {
        const struct profile_module *module = groups->rows.items[i]->heaviest->module;
        has_rest |= module && module->has_parts;
        has_joined |= module && strstr(module->path, " + ");
    }
    if (!modules_are_known(profile))
        view_note(view, "No module is known: khook finds them as a PyTorch program runs, and traces do not name them");
    if (has_rest)
        view_note(view, "(rest) is work in that module which khook cannot place in a part of it: its own operators, "
                        "or compiled code that reads no weight");
    if (has_joined)
        view_note(view, "+ joins modules that share a kernel or a weight");
}

static bool has_module(const struct group *row)
{
    return row->heaviest->module;
}

static void write_json(struct json *json, const struct group *row)
{
    json_string(json, "name", row->name);
    json_string(json, "model", row->heaviest->module->model);
    view_write_json_totals(json, row);
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    html_rows_callers(writer, row);
}

const struct view_kind view_module = {
    .name = "module",
    .by = &grouping_module,
    .columns = columns,
    .filter_on = FILTER_ON_MODULE,
    .annotate = annotate,
    .summary = {15, modules_are_known},
    .json = {"modules", has_module, write_json},
    .page = {"modules", "Modules", "name time share count", write_page},
    .diff = {.title = "module", .exchanged_title = "new and gone modules", .hides_per_call = true},
};
