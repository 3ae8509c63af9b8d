/* One table, written as aligned text, CSV, Markdown or JSON. Text and Markdown show amounts with units; CSV and JSON
 * hold exact numbers under the columns' keys. Cells may hold any text. One thread.
 *
 *     struct table table = {0};
 *     table_column(&table, "kernel", "name", COLUMN_NAME);
 *     table_column(&table, "time", "total_ns", COLUMN_TIME);
 *     table_text(&table, name);      cells fill each row from the left
 *     table_integer(&table, ns);
 */
#ifndef KHOOK_REPORT_WRITE_TABLE_H
#define KHOOK_REPORT_WRITE_TABLE_H

#include "report/base/buffer.h"
#include "report/base/json.h"
#include "report/base/memory.h"

enum output_format { OUTPUT_TEXT, OUTPUT_JSON, OUTPUT_CSV, OUTPUT_MARKDOWN, OUTPUT_HTML };

struct style {
    enum output_format format;
    size_t width; /* of the terminal; 0 for no limit */
    bool color;
};

#define STYLE_BOLD "\033[1m"
#define STYLE_YELLOW "\033[33m"
#define STYLE_PLAIN "\033[0m"

enum column_type {
    COLUMN_TEXT,   /* never shortened */
    COLUMN_NAME,   /* shortened to fit the width */
    COLUMN_WORDS,  /* likewise, but what does not fit goes on in a second line; one to a table */
    COLUMN_COUNT,  /* integer */
    COLUMN_TIME,   /* integer nanoseconds */
    COLUMN_BYTES,  /* integer */
    COLUMN_SHARE,  /* real: a fraction, shown in percent */
    COLUMN_NUMBER, /* real */
    COLUMN_BAR,    /* real: a fraction, drawn in text only */
};

struct table_column {
    const char *title; /* NULL keeps the column out of text and Markdown */
    const char *key;   /* NULL keeps it out of CSV and JSON */
    enum column_type type;
    unsigned optional; /* where text is too wide, columns are dropped from the highest of these down; 0 stays */
    bool keeps_start;  /* a name is only ever cut at its end */
    size_t roomy;      /* columns are dropped before a name gets less than this; 0 for the usual */
};

struct table_cell {
    enum { CELL_UNKNOWN, CELL_BLANK, CELL_TEXT, CELL_INTEGER, CELL_REAL } kind;
    bool is_estimate;
    union {
        const char *text;
        int64_t integer;
        double real;
    };
};

struct table {
    VECTOR(struct table_column) columns;
    VECTOR(struct table_cell) cells;
    bool has_total; /* the last row is a total */
    struct arena arena;
};

/* The pointer is good until the next column is added. Titles and keys are not copied. */
struct table_column *table_column(struct table *table, const char *title, const char *key, enum column_type type);

/* Any kind of cell may go in any column. Text is copied. */
void table_text(struct table *table, const char *text); /* NULL is unknown */
void table_format(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
void table_integer(struct table *table, int64_t number);
void table_amount(struct table *table, uint64_t number, bool known);
void table_real(struct table *table, double number); /* unknown unless finite */
void table_unknown(struct table *table);             /* "-" in text, empty in CSV, null in JSON */
void table_blank(struct table *table);               /* as unknown, but empty in text too */
/* Text shows the last cell, if it is a number, after a "~". */
void table_mark_estimate(struct table *table, bool is_estimate);
/* Fills what is left of the row with blanks. */
void table_end_row(struct table *table);

size_t table_rows(const struct table *table);

/* As JSON it is a whole document: {"format": 1, "rows": [...], "total": {...}}. OUTPUT_HTML gives text. */
void table_write(const struct table *table, FILE *out, const struct style *style);
/* Into an open object: the rows as an array under `key`, and any total under "total". */
void table_write_json(const struct table *table, struct json *json, const char *key);
/* Adds the titles of the columns that text of this width has no room for. */
void table_name_dropped(const struct table *table, const struct style *style, struct buffer *titles);
void table_free(struct table *table);

/* Text for this stream: a terminal's width (or COLUMNS), and colour on a terminal unless NO_COLOR is set. */
struct style style_for(FILE *out);

#endif
