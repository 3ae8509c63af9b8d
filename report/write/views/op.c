/* --by op: each distinct call of an operator. */
#include <inttypes.h>

#include "report/analyze/families.h"
#include "report/read/describe.h"
#include "report/write/views.h"

static void add_call_p50(const struct field_row *row)
{
    table_amount(row->table, group_call_time(row->group, 0.5), row->group->totals.timed);
}

static const struct field field_call_p50 = {.add = add_call_p50, .type = COLUMN_TIME};

static void add_family(const struct field_row *row)
{
    const struct family *family = family_of(row->group->heaviest);
    table_text(row->table, family ? family->id : NULL);
}

static const struct field field_family = {.add = add_family, .type = COLUMN_TEXT};

static const struct view_column columns[] = {
    {&field_id, "id", "id", 0},
    {&field_short_name, "operator", NULL, 0},
    {&field_name, NULL, "name", 0},
    {&field_source, NULL, "source", 0},
    {&field_bucket, NULL, "bucket", 0},
    {&field_shapes, "shape", NULL, 0},
    {&field_arguments, NULL, "args", 0},
    {&field_calls, "calls", "calls", 1},
    {&field_count, NULL, "count", 0},
    {&field_in_graph, NULL, "in_graph", 0},
    {&field_time, "time", "total_ns", 0},
    {&field_share, "share", "share", 0},
    {&field_call_p50, "p50", "p50_ns", 2},
    {&field_efficiency, "efficiency", "efficiency", 3},
    {&field_family, NULL, "family", 0},
    {0},
};

static void write_values(struct html_writer *writer, const char *key, const struct profile_value *values,
                         uint32_t count)
{
    json_array(writer->json, key);
    for (const struct profile_value *value = values; count; value++, count--) {
        json_array(writer->json, NULL);
        json_string(writer->json, NULL, value->name);
        describe_value(&writer->text, value);
        for (uint32_t i = 0; value->kind == VALUE_TENSOR && value->strides && i < value->count; i++)
            buffer_format(&writer->text, "%s%" PRId64, i ? "," : "  stride ", value->strides[i]);
        html_rows_flush(writer, NULL);
        json_end(writer->json);
    }
    json_end(writer->json);
}

static void write_call(struct html_writer *writer, const struct profile_site *site)
{
    struct json *json = writer->json;
    write_values(writer, "arguments", site->op->arguments, site->op->argument_count);
    struct arena arena = {0};
    uint32_t count = 0;
    const struct profile_value *outputs = cost_outputs(site->op, &arena, &count);
    write_values(writer, "outputs", outputs, outputs ? count : 0);
    arena_free(&arena);

    json_array(json, "notes");
    for (uint32_t i = 0; i < site->op->note_count; i++) {
        json_array(json, NULL);
        json_string(json, NULL, site->op->notes[i].name);
        json_string(json, NULL, site->op->notes[i].value);
        json_end(json);
    }
    for (const struct profile_chain *call = site->library; call; call = call->outer) {
        json_array(json, NULL);
        json_string(json, NULL, call->op->name);
        describe_arguments(&writer->text, call->op);
        html_rows_flush(writer, NULL);
        json_end(json);
    }
    json_end(json);
    describe_chain(&writer->text, site->within);
    html_rows_flush(writer, "within");
}

static void write_page(struct html_writer *writer, const struct group *row)
{
    html_rows_shapes(writer, row->heaviest->op);
    html_rows_efficiency(writer, view_efficiency(writer->profile, row));
    if (row->heaviest->op)
        write_call(writer, row->heaviest);
    html_rows_bucket(writer, row);
    html_rows_kernels(writer, row);
    html_rows_stacks(writer, row);
}

static void describe_row_shapes(struct buffer *text, const struct group *row)
{
    if (row->heaviest->op)
        describe_shapes(text, row->heaviest->op);
}

const struct view_kind view_op = {
    .name = "op",
    .by = &grouping_op,
    .columns = columns,
    .filter_on = FILTER_ON_OPERATOR,
    .annotate = view_note_peaks,
    .page = {"shapes", "Shapes", "name id shapes time share calls mean efficiency", write_page},
    .diff = {.title = "operator",
             .exchanged_title = "new and gone operators",
             .has_ids = true,
             .describe_name = view_describe_work,
             .describe_shapes = describe_row_shapes},
};
