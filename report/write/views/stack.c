/* --by stack: GPU work and host calls by where they were called from. */
#include "report/read/describe.h"
#include "report/write/stacks.h"
#include "report/write/views.h"

static void add_described(const struct field_row *row, bool brief)
{
    struct buffer text = {0};
    if (row->is_total)
        buffer_add(&text, row->group->name);
    else
        stacks_describe(&text, row->symbols, row->group->heaviest, brief);
    table_text(row->table, buffer_text(&text));
    buffer_free(&text);
}

static void add_stack(const struct field_row *row)
{
    add_described(row, true);
}

static const struct field field_stack = {.add = add_stack, .type = COLUMN_WORDS, .in_total = true};

static void add_whole_stack(const struct field_row *row)
{
    add_described(row, false);
}

static const struct field field_whole_stack = {.add = add_whole_stack, .type = COLUMN_NAME, .in_total = true};

static void add_work(const struct field_row *row)
{
    const struct profile_operator *op = view_operator(row->group);
    if (op && op->source != SOURCE_KERNEL)
        table_text(row->table, op->name);
    else
        view_add_shortened(row->table, describe_site(row->group->heaviest));
}

static const struct field field_work = {.add = add_work, .type = COLUMN_NAME};

static const struct view_column columns[] = {
    {&field_stack, "called from", NULL, 0},   {&field_whole_stack, NULL, "stack", 0},
    {&field_work, "heaviest", "heaviest", 3}, {&field_count, "count", "count", 2},
    {&field_time, "GPU time", "total_ns", 0}, {&field_share, "share", "share", 0},
    {&field_host, "host time", "host_ns", 1}, {0},
};

const struct view_kind view_stack = {
    .name = "stack",
    .by = &grouping_stack,
    .columns = columns,
};
