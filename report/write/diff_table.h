/* The rows of a diff, as tables. One thread. */
#ifndef KHOOK_REPORT_WRITE_DIFF_TABLE_H
#define KHOOK_REPORT_WRITE_DIFF_TABLE_H

#include "report/analyze/diff.h"
#include "report/base/units.h"
#include "report/write/view_kind.h"

/* The first `top` rows (0: all) and the total. For people, new and gone rows get a table of their own, with their
 * balance; for programs there is one table. */
void diff_table_write(const struct diff *diff, const struct view_kind *kind, size_t top, FILE *out,
                      const struct style *style);
/* As an array under `key`, without the total. */
void diff_table_write_json(const struct diff *diff, const struct view_kind *kind, size_t top, struct json *json,
                           const char *key);

uint64_t diff_table_measured_ns(const struct diff_side *side);
struct units diff_table_time(double ns);         /* "-" where it is unknown */
struct units diff_table_change(double fraction); /* +4.1%, -33% */

#endif
