#include "report/write/table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "report/base/text.h"
#include "report/base/units.h"

#define GAP 2
#define BAR_WIDTH 40
/* A name gives way down to the first before a column is dropped, and to the second once none is left to drop. */
#define NAME_ROOMY 24
#define NAME_NARROW 8
#define WIDEST_PADDING 128

struct table_column *table_column(struct table *table, const char *title, const char *key, enum column_type type)
{
    VECTOR_PUSH(table->columns, (struct table_column){title, type == COLUMN_BAR ? NULL : key, type, 0, false, 0});
    return &table->columns.items[table->columns.count - 1];
}

void table_unknown(struct table *table)
{
    VECTOR_PUSH(table->cells, (struct table_cell){.kind = CELL_UNKNOWN});
}

void table_blank(struct table *table)
{
    VECTOR_PUSH(table->cells, (struct table_cell){.kind = CELL_BLANK});
}

void table_text(struct table *table, const char *text)
{
    if (text)
        VECTOR_PUSH(table->cells, (struct table_cell){CELL_TEXT, .text = arena_string(&table->arena, text)});
    else
        table_unknown(table);
}

void table_format(struct table *table, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vformat(&text, format, arguments);
    va_end(arguments);
    table_text(table, buffer_text(&text));
    buffer_free(&text);
}

void table_integer(struct table *table, int64_t number)
{
    VECTOR_PUSH(table->cells, (struct table_cell){CELL_INTEGER, .integer = number});
}

void table_amount(struct table *table, uint64_t number, bool known)
{
    if (known && number <= INT64_MAX)
        table_integer(table, (int64_t)number);
    else
        table_unknown(table);
}

void table_real(struct table *table, double number)
{
    if (isfinite(number))
        VECTOR_PUSH(table->cells, (struct table_cell){CELL_REAL, .real = number});
    else
        table_unknown(table);
}

void table_mark_estimate(struct table *table, bool is_estimate)
{
    table->cells.items[table->cells.count - 1].is_estimate = is_estimate;
}

void table_end_row(struct table *table)
{
    while (table->cells.count % table->columns.count)
        table_blank(table);
}

size_t table_rows(const struct table *table)
{
    return table->columns.count ? table->cells.count / table->columns.count : 0;
}

void table_free(struct table *table)
{
    free(table->columns.items);
    free(table->cells.items);
    arena_free(&table->arena);
    *table = (struct table){0};
}

static const struct table_cell *cell_at(const struct table *table, size_t row, size_t column)
{
    return &table->cells.items[row * table->columns.count + column];
}

static bool gives_way(enum column_type type)
{
    return type == COLUMN_NAME || type == COLUMN_WORDS;
}

static bool is_left_aligned(enum column_type type)
{
    return type == COLUMN_TEXT || gives_way(type) || type == COLUMN_BAR;
}

static uint64_t magnitude_of(const struct table_cell *cell)
{
    if (cell->kind != CELL_INTEGER)
        return (uint64_t)(fabs(cell->real) + 0.5);
    return cell->integer < 0 ? -(uint64_t)cell->integer : (uint64_t)cell->integer;
}

static struct units with_unit(enum column_type type, uint64_t amount)
{
    if (type == COLUMN_TIME)
        return units_time(amount);
    return type == COLUMN_BYTES ? units_bytes(amount) : units_count(amount);
}

static void show_number(struct buffer *text, enum column_type type, const struct table_cell *cell)
{
    bool whole = cell->kind == CELL_INTEGER;
    double real = whole ? (double)cell->integer : cell->real;
    if (type == COLUMN_BAR) {
        for (int i = 0; i < BAR_WIDTH && i + 0.5 <= real * BAR_WIDTH; i++)
            buffer_add_char(text, '#');
    } else if (type == COLUMN_SHARE) {
        buffer_add(text, units_share(real).text);
    } else if (whole && is_left_aligned(type)) {
        buffer_format(text, "%" PRId64, cell->integer);
    } else if (!whole && ((type != COLUMN_TIME && type != COLUMN_BYTES) || fabs(real) >= 1e19)) {
        buffer_add(text, units_number(real).text);
    } else {
        struct units shown = with_unit(type, magnitude_of(cell));
        buffer_format(text, "%s%s", real < 0 ? "-" : "", shown.text);
    }
}

/* Raw text, good until `spare` is used again. Row 0 holds the titles. */
static const char *shown(const struct table *table, size_t row, size_t column, struct buffer *spare)
{
    const struct table_column *described = &table->columns.items[column];
    if (!row)
        return described->title;
    const struct table_cell *cell = cell_at(table, row - 1, column);
    if (cell->kind == CELL_TEXT)
        return cell->text;
    if (cell->kind == CELL_UNKNOWN || cell->kind == CELL_BLANK)
        return cell->kind == CELL_UNKNOWN && described->type != COLUMN_BAR ? "-" : "";
    buffer_cut(spare, 0);
    if (cell->is_estimate && described->type != COLUMN_BAR)
        buffer_add_char(spare, '~');
    show_number(spare, described->type, cell);
    return buffer_text(spare);
}

/* The line's width if names take at most `name_limit`. A width of 0 is a column that is not shown. */
static size_t line_width(const struct table *table, const size_t *widths, size_t name_limit)
{
    size_t sum = 0;
    for (size_t c = 0; c < table->columns.count; c++) {
        bool limited = gives_way(table->columns.items[c].type) && widths[c] > name_limit;
        if (widths[c] && sum)
            sum += GAP;
        sum += limited ? name_limit : widths[c];
    }
    return sum;
}

static bool drop_column(const struct table *table, size_t *widths)
{
    size_t chosen = 0;
    unsigned highest = 0;
    for (size_t c = 0; c < table->columns.count; c++)
        if (widths[c] && table->columns.items[c].optional >= highest) {
            highest = table->columns.items[c].optional;
            chosen = c;
        }
    if (highest)
        widths[chosen] = 0;
    return highest;
}

static void fit_widths(const struct table *table, size_t *widths, size_t room)
{
    size_t roomy = NAME_ROOMY;
    for (size_t c = 0; c < table->columns.count; c++)
        roomy = table->columns.items[c].roomy > roomy ? table->columns.items[c].roomy : roomy;
    while (line_width(table, widths, roomy) > room && drop_column(table, widths))
        continue;
    size_t limit = room;
    while (limit > NAME_NARROW && line_width(table, widths, limit) > room)
        limit--;
    for (size_t c = 0; c < table->columns.count; c++)
        if (gives_way(table->columns.items[c].type) && widths[c] > limit)
            widths[c] = limit;
}

static size_t *measure_columns(const struct table *table, size_t room)
{
    size_t *widths = memory_zeroed(table->columns.count, sizeof *widths);
    struct buffer spare = {0}, plain = {0};
    for (size_t c = 0; c < table->columns.count; c++)
        for (size_t row = 0; table->columns.items[c].title && row <= table_rows(table); row++) {
            buffer_cut(&plain, 0);
            text_add_plain(&plain, shown(table, row, c, &spare));
            size_t width = text_width(buffer_text(&plain));
            width = !room && width > WIDEST_PADDING ? WIDEST_PADDING : width;
            widths[c] = width > widths[c] ? width : widths[c];
        }
    if (room)
        fit_widths(table, widths, room);
    buffer_free(&spare);
    buffer_free(&plain);
    return widths;
}

void table_name_dropped(const struct table *table, const struct style *style, struct buffer *titles)
{
    size_t *widths = measure_columns(table, style->format == OUTPUT_TEXT ? style->width : 0);
    for (size_t c = 0; c < table->columns.count; c++) {
        const char *title = table->columns.items[c].title;
        if (!widths[c] && title && *title) {
            buffer_separate(titles, ", ");
            buffer_add(titles, title);
        }
    }
    free(widths);
}

/* One row of text as it is put together. */
struct line {
    struct buffer text, overflow, cell, spare;
    size_t column, room;
};

/* Fills the cell with the words that fit, and the overflow with the rest. */
static void break_words(struct line *line, const char *text, size_t width)
{
    text_add_plain(&line->cell, text);
    const char *plain = buffer_text(&line->cell);
    if (text_width(plain) <= width)
        return;
    /* No character takes more columns than bytes. */
    const char *space = memrchr(plain, ' ', width + 1);
    /* A shape stays with the type before it. */
    while (space && space[1] == '[')
        space = memrchr(plain, ' ', (size_t)(space - plain));
    if (space && line->column + GAP < line->room) {
        buffer_format(&line->overflow, "%*s", (int)line->column + GAP, "");
        text_add_fitted(&line->overflow, space + 1, line->room - line->column - GAP);
        buffer_add_char(&line->overflow, '\n');
        buffer_cut(&line->cell, (size_t)(space - plain));
    } else {
        buffer_cut(&line->cell, 0);
        text_add_fitted(&line->cell, text, width);
    }
}

static void add_cell(struct line *line, const struct table_column *column, const char *text, size_t width)
{
    enum column_type type = column->type;
    buffer_cut(&line->cell, 0);
    if (!line->room)
        text_add_plain(&line->cell, text);
    else if (type == COLUMN_WORDS)
        break_words(line, text, width);
    else if (column->keeps_start)
        text_add_fitted(&line->cell, text, width);
    else
        text_add_abridged(&line->cell, text, width);
    size_t taken = text_width(buffer_text(&line->cell));
    int padding = taken < width ? (int)(width - taken) : 0, before = is_left_aligned(type) ? 0 : padding;
    buffer_format(&line->text, "%*s%s%*s", before, "", buffer_text(&line->cell), padding - before + GAP, "");
    line->column += width + GAP;
}

static void write_text(const struct table *table, FILE *out, const struct style *style)
{
    size_t *widths = measure_columns(table, style->width);
    struct line line = {.room = style->width};
    for (size_t row = 0; row <= table_rows(table) && !ferror(out); row++) {
        buffer_cut(&line.text, 0);
        buffer_cut(&line.overflow, 0);
        line.column = 0;
        for (size_t c = 0; c < table->columns.count; c++)
            if (widths[c])
                add_cell(&line, &table->columns.items[c], shown(table, row, c, &line.spare), widths[c]);
        while (line.text.length && line.text.data[line.text.length - 1] == ' ')
            buffer_cut(&line.text, line.text.length - 1);
        bool bold = style->color && (!row || (table->has_total && row == table_rows(table)));
        fprintf(out, bold ? STYLE_BOLD "%s" STYLE_PLAIN "\n%s" : "%s\n%s", buffer_text(&line.text),
                buffer_text(&line.overflow));
    }
    buffer_free(&line.text);
    buffer_free(&line.overflow);
    buffer_free(&line.cell);
    buffer_free(&line.spare);
    free(widths);
}

static bool is_in_markdown(const struct table_column *column)
{
    return column->title && column->type != COLUMN_BAR;
}

static void write_markdown(const struct table *table, FILE *out)
{
    struct buffer spare = {0};
    for (size_t row = 0; row <= table_rows(table); row++) {
        for (size_t c = 0; c < table->columns.count; c++) {
            if (!is_in_markdown(&table->columns.items[c]))
                continue;
            fputs("| ", out);
            text_write_markdown(out, shown(table, row, c, &spare));
            fputc(' ', out);
        }
        fputs("|\n", out);
        for (size_t c = 0; !row && c < table->columns.count; c++)
            if (is_in_markdown(&table->columns.items[c]))
                fputs(is_left_aligned(table->columns.items[c].type) ? "|---" : "|--:", out);
        fputs(row ? "" : "|\n", out);
    }
    buffer_free(&spare);
}

static void write_csv(const struct table *table, FILE *out)
{
    for (size_t row = 0; row <= table_rows(table); row++) {
        const char *separator = "";
        for (size_t c = 0; c < table->columns.count; c++) {
            const char *key = table->columns.items[c].key;
            if (!key)
                continue;
            const struct table_cell *cell = row ? cell_at(table, row - 1, c) : NULL;
            fputs(separator, out);
            separator = ",";
            if (!cell || cell->kind == CELL_TEXT)
                text_write_csv(out, cell ? cell->text : key);
            else if (cell->kind == CELL_INTEGER)
                fprintf(out, "%" PRId64, cell->integer);
            else if (cell->kind == CELL_REAL)
                fprintf(out, "%.12g", cell->real);
        }
        fputc('\n', out);
    }
}

static void write_json_row(const struct table *table, struct json *json, const char *name, size_t row)
{
    json_object(json, name);
    for (size_t c = 0; c < table->columns.count; c++) {
        const char *key = table->columns.items[c].key;
        const struct table_cell *cell = cell_at(table, row, c);
        if (key && cell->kind == CELL_INTEGER)
            json_int(json, key, cell->integer);
        else if (key && cell->kind == CELL_REAL)
            json_double(json, key, cell->real);
        else if (key)
            json_string(json, key, cell->kind == CELL_TEXT ? cell->text : NULL);
    }
    json_end(json);
}

void table_write_json(const struct table *table, struct json *json, const char *key)
{
    bool total = table->has_total && table_rows(table);
    json_array(json, key);
    for (size_t row = 0; row < table_rows(table) - total; row++)
        write_json_row(table, json, NULL, row);
    json_end(json);
    if (total)
        write_json_row(table, json, "total", table_rows(table) - 1);
}

void table_write(const struct table *table, FILE *out, const struct style *style)
{
    struct json json = {.out = out, .indented = 2};
    switch (style->format) {
    case OUTPUT_JSON:
        json_object(&json, NULL);
        json_int(&json, "format", 1);
        table_write_json(table, &json, "rows");
        json_end(&json);
        break;
    case OUTPUT_CSV:
        write_csv(table, out);
        break;
    case OUTPUT_MARKDOWN:
        write_markdown(table, out);
        break;
    default:
        write_text(table, out, style);
    }
}

struct style style_for(FILE *out)
{
    struct style style = {0};
    struct winsize size;
    const char *columns = getenv("COLUMNS"), *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
    long asked = columns ? strtol(columns, NULL, 10) : 0;
    if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col)
        style.width = size.ws_col;
    else if (asked > 0 && asked < 100000)
        style.width = (size_t)asked;
    style.color = isatty(fileno(out)) && !(no_color && *no_color) && terminal && strcmp(terminal, "dumb") != 0;
    return style;
}
