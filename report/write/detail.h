/* All that is known of one kernel, operator, family or graph: the page of `khook show`. One thread. */
#ifndef KHOOK_REPORT_WRITE_DETAIL_H
#define KHOOK_REPORT_WRITE_DETAIL_H

#include "report/analyze/lookup.h"
#include "report/write/table.h"

/* As text, Markdown or JSON. `top` is the rows of each table, and 0 for all. `path_hint` is for suggested commands,
 * or NULL. */
void detail_write(const struct profile *profile, const struct lookup *found, FILE *out, const struct style *style,
                  size_t top, const char *path_hint);

#endif
