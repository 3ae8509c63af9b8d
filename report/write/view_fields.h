/* The columns that several views have, and the pieces that they are made of. One thread. */
#ifndef KHOOK_REPORT_WRITE_VIEW_FIELDS_H
#define KHOOK_REPORT_WRITE_VIEW_FIELDS_H

#include "report/analyze/efficiency.h"
#include "report/analyze/groupings.h"
#include "report/analyze/symbols.h"
#include "report/write/table.h"

struct field_row {
    struct table *table;
    const struct profile *profile;
    struct symbols *symbols;
    const struct group *group;
    uint64_t whole_ns;
    bool is_total; /* then the group has only its name and sums */
};

struct field {
    void (*add)(const struct field_row *row); /* one cell */
    enum column_type type;
    bool in_total;    /* else the total row is blank there */
    bool keeps_start; /* these two as in table_column */
    size_t roomy;
};

extern const struct field field_id, field_name, field_short_name, field_bucket, field_source;
extern const struct field field_count, field_timed, field_calls, field_in_graph, field_shape_count;
extern const struct field field_time, field_time_of_calls, field_share, field_bar, field_min, field_p50, field_p99,
    field_max, field_host;
/* The first two are those of the row's heaviest call. */
extern const struct field field_shapes, field_arguments, field_efficiency;

/* NaN where there is no time. */
double view_share(const struct totals *totals, uint64_t whole_ns);
/* The heaviest call in a row of operators; NULL if it is work without one. */
const struct profile_operator *view_operator(const struct group *row);
/* Over all of the sites, or of the row; withheld if a selection has taken some of their calls' kernels. */
struct efficiency view_efficiency_of(const struct profile *profile, const struct profile_site *const *sites,
                                     size_t count);
struct efficiency view_efficiency(const struct profile *profile, const struct group *row);

/* The row's name, shortened if it is a kernel's: for the caller to free, or as a cell. */
char *view_brief_name(const struct group *row);
void view_short_name(struct table *table, const struct group *row);
/* For a row of grouping_family: a cell with its name, padded to `name_width`, and its shapes. They share a cell so that
 * a long name costs only its own row. */
void view_add_family(struct table *table, const struct group *row, int name_width);
/* Room in that cell for a product of two matrices, since the weight is what tells one family from the next. */
#define VIEW_FAMILY_ROOM 40
/* A cell with a kernel's name, shortened. */
void view_add_shortened(struct table *table, const char *name);
/* A cell with a process's name, or "total" for NULL. */
void view_add_process(struct table *table, const struct profile *profile, const struct profile_process *process);
/* For a row of operators: its name, shortened unless it is an operator's. */
void view_describe_work(struct buffer *text, const struct group *row);

/* Members for an open object: count, timed and total_ns. */
void view_write_json_totals(struct json *json, const struct group *row);

#endif
