/* The contents of an index tensor as a Python list, short enough to read and to edit. */
#include <inttypes.h>

#include "report/repro/python.h"

#define LINE_WIDTH 116
#define INDENT "                    "
#define SHORTEST_RUN 6

static size_t column_of(const struct buffer *code)
{
    const char *newline = memrchr(code->data, '\n', code->length);
    return newline ? (size_t)(code->data + code->length - newline - 1) : code->length;
}

/* How many elements from the first on lie one step apart. */
static int64_t run_length(const int64_t *elements, int64_t count, int64_t *step)
{
    int64_t length = 1, next;
    if (count < 2 || __builtin_sub_overflow(elements[1], elements[0], step))
        return 1;
    /* The end of a range is one step past its last element, and must fit too. */
    while (length < count && !__builtin_sub_overflow(elements[length], elements[length - 1], &next) && next == *step &&
           !__builtin_add_overflow(elements[length], *step, &next))
        length++;
    return length;
}

/* Gives how many elements it stands for. */
static int64_t spell_item(struct buffer *item, const int64_t *elements, int64_t count)
{
    int64_t step = 0, length = run_length(elements, count, &step);
    if (length < SHORTEST_RUN) {
        buffer_format(item, "%" PRId64, *elements);
        return 1;
    }
    if (!step) {
        buffer_format(item, "*[%" PRId64 "] * %" PRId64, *elements, length);
        return length;
    }
    buffer_format(item, "*range(%" PRId64 ", %" PRId64, *elements, elements[length - 1] + step);
    if (step != 1)
        buffer_format(item, ", %" PRId64, step);
    buffer_add(item, ")");
    return length;
}

static void write_row(struct buffer *code, const int64_t *elements, int64_t count)
{
    struct buffer item = {0};
    buffer_add(code, "[");
    for (int64_t at = 0; at < count;) {
        bool is_first = !at;
        buffer_cut(&item, 0);
        at += spell_item(&item, elements + at, count - at);
        if (column_of(code) + item.length > LINE_WIDTH - 2)
            buffer_format(code, "%s\n" INDENT " ", is_first ? "" : ",");
        else if (!is_first)
            buffer_add(code, ", ");
        buffer_add(code, item.data);
    }
    buffer_add(code, "]");
    buffer_free(&item);
}

void python_write_data(struct buffer *code, const struct sample_tensor *tensor, bool in_rows)
{
    if (!in_rows) {
        write_row(code, tensor->elements, sample_element_count(tensor));
        return;
    }
    buffer_add(code, "[\n");
    for (int64_t row = 0; row < tensor->rows; row++) {
        int64_t count = tensor->columns;
        while (count > 1 && !sample_element(tensor, row, count - 1))
            count--;
        buffer_add(code, INDENT);
        write_row(code, tensor->elements + row * tensor->columns, count);
        buffer_add(code, ",\n");
    }
    buffer_add(code, "                ]");
}
