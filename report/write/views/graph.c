/* --by graph: each CUDA graph with its nodes. */
#include "report/base/units.h"
#include "report/write/gpu_time.h"
#include "report/write/views.h"

/* Graphs of one model differ in the batch size, which comes early in their labels. */
#define LABEL_ROOM 36

static void add_label(const struct field_row *row)
{
    if (!row->is_total && strchr(row->group->name, '('))
        view_add_shortened(row->table, row->group->name);
    else
        view_short_name(row->table, row->group);
}

static const struct field field_label = {
    .add = add_label, .type = COLUMN_NAME, .in_total = true, .keeps_start = true, .roomy = LABEL_ROOM};

/* Of all its pieces together. */
static uint32_t nodes_of(const struct group *row)
{
    const struct profile_graph *whole = row->heaviest->graph->whole;
    return whole->pieces > 1 ? whole->whole_nodes : whole->nodes;
}

static uint32_t pieces_of(const struct group *row)
{
    uint32_t pieces = row->heaviest->graph->whole->pieces;
    return pieces ? pieces : 1;
}

static void add_nodes(const struct field_row *row)
{
    uint32_t nodes = nodes_of(row->group);
    table_amount(row->table, nodes, nodes);
}

static const struct field field_nodes = {.add = add_nodes, .type = COLUMN_COUNT};

/* Below the full level of detail every replay has a time of its own, which is exact where those of its nodes are not.
 */
static uint64_t replay_ns_of(const struct group *row)
{
    uint64_t ns = 0;
    for (size_t i = 0; i < row->sites.count; i++) {
        const struct profile_site *site = row->sites.items[i];
        if (site->kind == SITE_GRAPH && site->process->detail != DETAIL_FULL)
            ns += site->totals.sum + (site->totals.estimate ? site->totals.estimate->replay_ns : 0);
    }
    return ns;
}

static void add_per_launch(const struct field_row *row)
{
    uint64_t all_ns = row->group->totals.sum;
    if (replay_ns_of(row->group) && !row->profile->is_filtered)
        all_ns = replay_ns_of(row->group);
    double ns = units_ratio((double)all_ns, (double)row->group->calls) * pieces_of(row->group);
    bool known = row->group->totals.timed && ns >= 0 && ns < 0x1p63;
    table_amount(row->table, known ? (uint64_t)(ns + 0.5) : 0, known);
}

static const struct field field_per_launch = {.add = add_per_launch, .type = COLUMN_TIME};

static const struct view_column columns[] = {
    {&field_id, "id", "id", 0},
    {&field_label, "graph", NULL, 0},
    {&field_name, NULL, "label", 0},
    {&field_calls, "launches", "launches", 1},
    {&field_nodes, "nodes", "nodes", 2},
    {&field_time, "time", "total_ns", 0},
    {&field_share, "share", "share", 0},
    {&field_per_launch, "per launch", "per_launch_ns", 3},
    {0},
};

static void annotate(struct view *view, const struct profile *profile, const struct groups *groups)
{
    (void)profile;
    if (groups->rows.count)
        view_note(view, "'khook report --by op --graph ID' lists a graph's operators");
    bool has_pieces = false;
    for (size_t i = 0; i < groups->rows.count; i++)
        has_pieces |= pieces_of(groups->rows.items[i]) > 1;
    if (has_pieces)
        view_note(view,
                  "Pieces are graphs that one step launches in turn; nodes and time per launch are of all of them");
}

static void write_json(struct json *json, const struct group *row)
{
    json_string(json, "id", row->id);
    json_string(json, "label", row->heaviest->graph->label);
    json_uint(json, "launches", row->calls);
    json_uint(json, "pieces", pieces_of(row));
    json_uint_or_null(json, "nodes", nodes_of(row), nodes_of(row));
    gpu_time_write_json(json, gpu_time_of(&row->totals));
    json_uint_or_null(json, "replay_ns", replay_ns_of(row), replay_ns_of(row));
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    json_uint_or_null(writer->json, "nodes", nodes_of(row), nodes_of(row));
    html_rows_callers(writer, row);
    html_rows_stacks(writer, row);
}

const struct view_kind view_graph = {
    .name = "graph",
    .by = &grouping_graph,
    .columns = columns,
    .annotate = annotate,
    .summary = {.rows = 10},
    .json = {.key = "graphs", .write = write_json},
    .page = {"graphs", "Graphs", "name id time share launches nodes mean", write_page},
};
