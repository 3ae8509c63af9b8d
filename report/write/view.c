#include "report/analyze/peaks.h"
#include "report/base/units.h"
#include "report/write/gpu_time.h"
#include "report/write/prose.h"
#include "report/write/view_kind.h"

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
        view_note(view, "%zu of %s rows; 'khook report --by %s' has all", top, units_count(rows).text,
                  view->kind->name);
}

void view_describe_peaks(struct buffer *text, const struct profile *profile)
{
    bool any = false;
    for (size_t i = 0; i < profile->operators.count; i++)
        any |= profile->operators.items[i]->source != SOURCE_KERNEL && !profile->operators.items[i]->name_only;
    struct map seen = {0};
    for (size_t i = 0; any && i < profile->devices.count; i++) {
        if (!profile->devices.items[i]->users || !map_add(&seen, (uintptr_t)profile->devices.items[i]->name))
            continue;
        buffer_separate(text, ". ");
        peaks_describe(text, profile->devices.items[i]);
    }
    map_free(&seen);
}

void view_note_peaks(struct view *view, const struct profile *profile, const struct groups *groups)
{
    (void)groups;
    struct buffer peaks = {0};
    view_describe_peaks(&peaks, profile);
    if (peaks.length)
        view_note(view, "%s", buffer_text(&peaks));
    buffer_free(&peaks);
}

/* Launches and times are summed apart, since a launch and its time may lie in two rows. */
static struct group total_of(const struct groups *groups)
{
    struct group total = {.name = "total"};
    for (size_t r = 0; r < groups->rows.count; r++) {
        const struct group *row = groups->rows.items[r];
        if (row->range && row->range->parent)
            continue;
        totals_add_sums(&total.totals, &row->totals);
        total.calls += row->calls;
        total.in_graph += row->in_graph;
        total.shapes += row->shapes;
        total.host_ns += row->host_ns;
    }
    return total;
}

/* A node may lie in a range from its capture and in another from its replay, and still ran only once. */
static void count_work_once(struct group *total, const struct profile_site *const *sites, size_t count)
{
    totals_free(&total->totals);
    for (size_t i = 0; i < count; i++) {
        if (!profile_on_gpu(sites[i]))
            continue;
        struct totals work = sites[i]->totals;
        work.launched = sites[i]->kind == SITE_GRAPH ? 0 : work.launched;
        totals_add_sums(&total->totals, &work);
    }
}

static void add_row(struct field_row *row, const struct view_kind *kind, const struct group *group)
{
    row->group = group;
    for (const struct view_column *column = kind->columns; column->field; column++) {
        if (row->is_total && !column->field->in_total)
            table_blank(row->table);
        else
            column->field->add(row);
    }
}

void view_build_from(struct view *view, const struct profile *profile, const struct profile_site *const *sites,
                     size_t count, const struct view_kind *kind, size_t top)
{
    *view = (struct view){.kind = kind, .table.has_total = true};
    for (const struct view_column *column = kind->columns; column->field; column++) {
        if (column->field == &field_time) {
            gpu_time_add_columns(&view->table, profile, column->title, column->optional);
            continue;
        }
        struct table_column *added = table_column(&view->table, column->title, column->key, column->field->type);
        added->optional = column->optional;
        added->keeps_start = column->field->keeps_start;
        added->roomy = column->field->roomy;
    }
    struct groups groups;
    struct symbols symbols = {0};
    groups_build_from(&groups, sites, count, kind->by);
    struct field_row row = {.table = &view->table, .profile = profile, .symbols = &symbols, .whole_ns = groups.gpu_ns};
    size_t rows = 0;
    for (size_t i = 0; i < groups.rows.count; i++) {
        const struct group *group = groups.rows.items[i];
        /* The ranges around a selection would show only a part of their time. */
        if (profile->sites_removed && group->range && !group->sites.count)
            continue;
        if (kind->hides && kind->hides(profile, group))
            continue;
        rows++;
        if (!top || rows <= top)
            add_row(&row, kind, group);
    }
    struct group total = total_of(&groups);
    if (kind->by->add_nested_rows)
        count_work_once(&total, sites, count);
    row.is_total = true;
    add_row(&row, kind, &total);
    totals_free(&total.totals);
    view_note_cut(view, rows, top);
    if (kind->annotate)
        kind->annotate(view, profile, &groups);
    symbols_free(&symbols);
    groups_free(&groups);
}

void view_build(struct view *view, const struct profile *profile, const struct view_kind *kind, size_t top)
{
    if (kind->build) {
        *view = (struct view){.kind = kind, .table.has_total = true};
        kind->build(view, profile, top);
        return;
    }
    view_build_from(view, profile, (const struct profile_site *const *)profile->sites.items, profile->sites.count, kind,
                    top);
}

void view_note_estimates(struct view *view, const struct profile *profile)
{
    struct buffer lines = {0};
    gpu_time_explain(&lines, profile);
    for (char *rest = lines.data, *line; rest && (line = strsep(&rest, "\n"));)
        if (*line)
            view_note(view, "%s", line);
    buffer_free(&lines);
}

void view_write_json_warnings(struct json *json, const struct profile *profile)
{
    if (profile->selection)
        json_string(json, "selection", profile->selection);
    json_strings(json, "warnings", profile->warnings.items, profile->warnings.count);
}

static void write_json(const struct view *view, const struct profile *profile, FILE *out)
{
    struct json json = {.out = out, .indented = 2};
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    json_string(&json, "by", view->kind->name);
    view_write_json_warnings(&json, profile);
    table_write_json(&view->table, &json, "rows");
    json_strings(&json, "notes", (const char *const *)view->notes.items, view->notes.count);
    json_end(&json);
}

void view_write(const struct view *view, const struct profile *profile, FILE *out, const struct style *style)
{
    if (style->format == OUTPUT_JSON) {
        write_json(view, profile, out);
        return;
    }
    table_write(&view->table, out, style);
    if (style->format == OUTPUT_MARKDOWN && view->notes.count)
        fputc('\n', out);
    for (size_t i = 0; style->format != OUTPUT_CSV && i < view->notes.count; i++)
        prose_write(out, style, PROSE_PLAIN, "%s", view->notes.items[i]);
}

void view_free(struct view *view)
{
    for (size_t i = 0; i < view->notes.count; i++)
        free(view->notes.items[i]);
    free(view->notes.items);
    table_free(&view->table);
}
