#include "report/analyze/peaks.h"
#include "report/base/units.h"
#include "report/write/prose.h"
#include "report/write/summary.h"
#include "report/write/view_fields.h"

#define GRAPH_LABEL_ROOM 36

/* A title shows the field in text, and a key in CSV and JSON. The last number is table_column.optional. */
static const struct layout {
    const char *name;
    enum group_by by;
    struct {
        enum field field;
        const char *title, *key;
        unsigned optional;
    } columns[16];
} layouts[] = {
    /* clang-format off */
    {"bucket", GROUP_BUCKET, {
        {FIELD_NAME, "bucket", "name", 0}, {FIELD_COUNT, "count", "count", 1}, {FIELD_TIMED, NULL, "timed", 0},
        {FIELD_TIME, "time", "total_ns", 0}, {FIELD_SHARE, "share", "share", 0}, {FIELD_BAR, "", NULL, 2}}},
    {"kernel", GROUP_KERNEL, {
        {FIELD_ID, "id", "id", 0}, {FIELD_SHORT_NAME, "kernel", NULL, 0}, {FIELD_NAME, NULL, "name", 0},
        {FIELD_BUCKET, "bucket", "bucket", 3}, {FIELD_COUNT, "count", "count", 1}, {FIELD_TIMED, NULL, "timed", 0},
        {FIELD_IN_GRAPH, NULL, "in_graph", 0}, {FIELD_TIME, "time", "total_ns", 0}, {FIELD_SHARE, "share", "share", 0},
        {FIELD_MIN, NULL, "min_ns", 0}, {FIELD_P50, "p50", "p50_ns", 2}, {FIELD_P99, "p99", "p99_ns", 4},
        {FIELD_MAX, NULL, "max_ns", 0}}},
    {"name", GROUP_NAME, {
        {FIELD_SHORT_NAME, "operator", NULL, 0}, {FIELD_NAME, NULL, "name", 0}, {FIELD_SOURCE, NULL, "source", 0},
        {FIELD_BUCKET, "bucket", "bucket", 5}, {FIELD_CALLS, "calls", "calls", 1}, {FIELD_COUNT, NULL, "count", 0},
        {FIELD_TIME, "time", "total_ns", 0}, {FIELD_SHARE, "share", "share", 0},
        {FIELD_SHAPE_COUNT, "shapes", "shapes", 3}, {FIELD_ID, "heaviest", "id", 0}, {FIELD_SHAPES, "shape", NULL, 2},
        {FIELD_ARGUMENTS, NULL, "args", 0}, {FIELD_EFFICIENCY, "efficiency", "efficiency", 4}}},
    {"op", GROUP_OP, {
        {FIELD_ID, "id", "id", 0}, {FIELD_SHORT_NAME, "operator", NULL, 0}, {FIELD_NAME, NULL, "name", 0},
        {FIELD_SOURCE, NULL, "source", 0}, {FIELD_BUCKET, NULL, "bucket", 0}, {FIELD_SHAPES, "shape", NULL, 0},
        {FIELD_ARGUMENTS, NULL, "args", 0}, {FIELD_CALLS, "calls", "calls", 1}, {FIELD_COUNT, NULL, "count", 0},
        {FIELD_IN_GRAPH, NULL, "in_graph", 0}, {FIELD_TIME, "time", "total_ns", 0}, {FIELD_SHARE, "share", "share", 0},
        {FIELD_P50, "p50", "p50_ns", 2}, {FIELD_EFFICIENCY, "efficiency", "efficiency", 3}}},
    {"graph", GROUP_GRAPH, {
        {FIELD_ID, "id", "id", 0}, {FIELD_SHORT_NAME, "graph", NULL, 0}, {FIELD_NAME, NULL, "label", 0},
        {FIELD_CALLS, "launches", "launches", 1}, {FIELD_NODES, "nodes", "nodes", 2},
        {FIELD_TIME, "time", "total_ns", 0}, {FIELD_SHARE, "share", "share", 0},
        {FIELD_PER_CALL, "per launch", "per_launch_ns", 3}}},
    {"range", GROUP_RANGE, {
        {FIELD_NAME, "range", "name", 0}, {FIELD_CALLS, "count", "count", 1},
        {FIELD_COUNT, "executions", "executions", 4}, {FIELD_TIME, "GPU time", "total_ns", 0},
        {FIELD_SHARE, "share", "share", 0}, {FIELD_SELF, "self", "self_ns", 3}, {FIELD_HOST, "host time", "host_ns", 2}}},
    {"stack", GROUP_STACK, {
        {FIELD_STACK, "called from", NULL, 0}, {FIELD_WHOLE_STACK, NULL, "stack", 0},
        {FIELD_WORK, "heaviest", "heaviest", 3}, {FIELD_COUNT, "count", "count", 2},
        {FIELD_TIME, "GPU time", "total_ns", 0}, {FIELD_SHARE, "share", "share", 0},
        {FIELD_HOST, "host time", "host_ns", 1}}},
    {"copy", GROUP_COPY, {
        {FIELD_NAME, "copy", "kind", 0}, {FIELD_COUNT, "count", "count", 1}, {FIELD_BYTES, "bytes", "bytes", 0},
        {FIELD_TIME, "time", "total_ns", 0}, {FIELD_SHARE, "share", "share", 2}, {FIELD_GBPS, "GB/s", "gbps", 3},
        {FIELD_MEMORY, "pageable", "pageable_share", 4}}},
    {"call", GROUP_CALL, {
        {FIELD_NAME, "host call", "name", 0}, {FIELD_COUNT, "count", "count", 0},
        {FIELD_TIME, "host time", "host_ns", 0}, {FIELD_P50, "p50", "p50_ns", 1}, {FIELD_MAX, "max", "max_ns", 2}}},
    /* clang-format on */
};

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

/* Launches and times are summed apart, since a launch and its time may lie in two rows. */
static struct group total_of(const struct groups *groups, enum group_by by)
{
    struct group total = {.name = "total"};
    for (size_t r = 0; r < groups->rows.count; r++) {
        const struct group *row = groups->rows.items[r];
        if (by == GROUP_RANGE && row->range && row->range->parent)
            continue;
        total.totals.launched += row->totals.launched;
        total.totals.timed += row->totals.timed;
        total.totals.sum += row->totals.sum;
        total.totals.amount += row->totals.amount;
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
    total->totals = (struct totals){0};
    for (size_t i = 0; i < count; i++) {
        if (!profile_on_gpu(sites[i]))
            continue;
        total->totals.launched += sites[i]->kind == SITE_GRAPH ? 0 : sites[i]->totals.launched;
        total->totals.timed += sites[i]->totals.timed;
        total->totals.sum += sites[i]->totals.sum;
    }
}

static void add_row(struct field_row *row, const struct layout *layout, const struct group *group)
{
    row->group = group;
    for (size_t c = 0; layout->columns[c].field; c++)
        view_field_cell(row, layout->columns[c].field);
}

static void add_notes(struct view *view, const struct profile *profile, const struct groups *groups, enum group_by by)
{
    if (by == GROUP_GRAPH && groups->rows.count)
        view_note(view, "'khook report --by op --graph ID' lists a graph's operators");
    if (by == GROUP_RANGE && groups->rows.count > 1)
        view_note(view, "A range's GPU time is that of the work launched while it was open, inner ranges included");
    struct buffer peaks = {0};
    if (by == GROUP_OP || by == GROUP_NAME)
        view_describe_peaks(&peaks, profile);
    if (peaks.length)
        view_note(view, "%s", buffer_text(&peaks));
    buffer_free(&peaks);
}

void view_build_from(struct view *view, const struct profile *profile, const struct profile_site *const *sites,
                     size_t count, const char *by, size_t top)
{
    const struct layout *layout = layouts;
    while (layout < layouts + COUNT_OF(layouts) - 1 && strcmp(layout->name, by) != 0)
        layout++;
    *view = (struct view){.by = layout->name, .table.has_total = true};
    for (size_t c = 0; layout->columns[c].field; c++)
        view_field_column(&view->table, layout->columns[c].field, layout->columns[c].title, layout->columns[c].key,
                          layout->columns[c].optional);
    /* Graphs of one model differ in the batch size, which comes early in their labels. */
    if (layout->by == GROUP_GRAPH) {
        view->table.columns.items[1].keeps_start = true;
        view->table.columns.items[1].roomy = GRAPH_LABEL_ROOM;
    }
    struct groups groups;
    struct symbols symbols = {0};
    groups_build_from(&groups, sites, count, layout->by);
    struct field_row row = {&view->table, profile, &symbols, NULL, layout->by, groups.gpu_ns, false};
    size_t rows = 0;
    for (size_t i = 0; i < groups.rows.count; i++) {
        const struct group *group = groups.rows.items[i];
        /* The ranges around a selection would show only a part of their time. */
        bool outside = profile->sites_removed && group->range && !group->sites.count;
        if (!outside && (rows++ < top || !top))
            add_row(&row, layout, group);
    }
    struct group total = total_of(&groups, layout->by);
    if (layout->by == GROUP_RANGE)
        count_work_once(&total, sites, count);
    row.is_total = true;
    add_row(&row, layout, &total);
    view_note_cut(view, rows, top);
    add_notes(view, profile, &groups, layout->by);
    symbols_free(&symbols);
    groups_free(&groups);
}

void view_build(struct view *view, const struct profile *profile, const char *by, size_t top)
{
    *view = (struct view){.by = by, .table.has_total = true};
    if (strcmp(by, "stream") == 0)
        view_of_streams(view, profile, top);
    else if (strcmp(by, "rank") == 0)
        view_of_ranks(view, profile, top);
    else
        view_build_from(view, profile, (const struct profile_site *const *)profile->sites.items, profile->sites.count,
                        by, top);
}

static void write_json(const struct view *view, const struct profile *profile, FILE *out)
{
    struct json json = {.out = out, .indented = 2};
    json_object(&json, NULL);
    json_int(&json, "format", 1);
    json_string(&json, "by", view->by);
    summary_write_json_warnings(&json, profile);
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
