/* What the rows of the page's tables are made of. Each function adds members to the row's open object. One thread. */
#ifndef KHOOK_REPORT_WRITE_HTML_ROWS_H
#define KHOOK_REPORT_WRITE_HTML_ROWS_H

#include "report/analyze/efficiency.h"
#include "report/analyze/groups.h"
#include "report/base/buffer.h"
#include "report/base/json.h"

enum stack_use { STACK_UNUSED, STACK_PYTHON, STACK_NATIVE };

/* Kernels' names and stacks are written once, after the tables, and rows refer to them by index. */
struct html_writer {
    struct json *json;
    const struct profile *profile;
    uint64_t gpu_ns;
    struct buffer text;
    bool *kernel_used;
    enum stack_use *stack_uses;
};

/* Writes `text` under the key, and empties it. */
void html_rows_flush(struct html_writer *writer, const char *key);
void html_rows_name_and_totals(struct html_writer *writer, const struct group *row);
/* `op` may be NULL. */
void html_rows_shapes(struct html_writer *writer, const struct profile_operator *op);
void html_rows_bucket(struct html_writer *writer, const struct group *row);
void html_rows_efficiency(struct html_writer *writer, struct efficiency efficiency);
void html_rows_percentiles(struct html_writer *writer, const struct group *row);
/* The heaviest of the row's kernels, of its operators' calls, and of its stacks. */
void html_rows_kernels(struct html_writer *writer, const struct group *row);
void html_rows_callers(struct html_writer *writer, const struct group *row);
void html_rows_stacks(struct html_writer *writer, const struct group *row);

#endif
