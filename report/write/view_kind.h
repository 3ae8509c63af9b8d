/* All that makes one table of `khook report --by`, and says where else it appears. Each is a file in views/ that
 * defines `const struct view_kind view_NAME`, and a row of VIEWS in views.h. One thread. */
#ifndef KHOOK_REPORT_WRITE_VIEW_KIND_H
#define KHOOK_REPORT_WRITE_VIEW_KIND_H

#include "report/analyze/selection.h"
#include "report/write/html_rows.h"
#include "report/write/view.h"
#include "report/write/view_fields.h"

/* A title shows the field in text, and a key in CSV and JSON. */
struct view_column {
    const struct field *field;
    const char *title, *key;
    unsigned optional; /* as in table_column */
};

struct view_kind {
    const char *name;
    const struct grouping *by;
    enum filter_on filter_on;
    bool needs_timeline;
    const struct view_column *columns; /* ends with {0} */
    /* Whether a row is left out of the table; or NULL. */
    bool (*hides)(const struct profile *profile, const struct group *row);
    /* Adds the notes, once the table is filled; or NULL. */
    void (*annotate)(struct view *view, const struct profile *profile, const struct groups *groups);
    /* For a table whose rows are not groups: fills it, in place of `columns`. */
    void (*build)(struct view *view, const struct profile *profile, size_t top);

    struct {
        size_t rows;                                   /* 0 keeps it out of the summary's text */
        bool (*wanted)(const struct profile *profile); /* NULL for whenever it has rows */
    } summary;

    struct {
        const char *key;                         /* NULL keeps it out of summary.json */
        bool (*wanted)(const struct group *row); /* NULL for all rows */
        void (*write)(struct json *json, const struct group *row);
    } json;

    struct {
        const char *key;                                                    /* NULL keeps it out of the HTML page */
        const char *title;                                                  /* of its tab; NULL for none */
        const char *columns;                                                /* names in COLUMNS of page/tables.js */
        void (*write)(struct html_writer *writer, const struct group *row); /* besides name and totals; or NULL */
    } page;

    struct {
        const char *title;
        const char *exchanged_title; /* over the rows that only one run has; NULL leaves them among the others */
        const char *total_label;     /* NULL for all GPU time */
        const char *overview_key;    /* in JSON; NULL keeps it out of a diff without --by */
        bool has_ids, hides_per_call;
        bool at_equal_sizes;  /* shows the change at the sizes that both runs have */
        size_t name_room;     /* as `roomy` in table_column */
        bool needs_operators; /* the overview leaves it out where neither run has any */
        /* Adds a row's name as text shows it; NULL for its whole name. */
        void (*describe_name)(struct buffer *text, const struct group *row);
        /* NULL where rows have no shapes. */
        void (*describe_shapes)(struct buffer *text, const struct group *row);
    } diff;
};

#endif
