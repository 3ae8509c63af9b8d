/* shapes.json: one entry for each distinct call of an innermost operator. docs/reference/json.md describes it. One
 * thread. */
#ifndef KHOOK_REPORT_WRITE_SHAPES_H
#define KHOOK_REPORT_WRITE_SHAPES_H

#include "report/analyze/groupings.h"
#include "report/base/json.h"

void shapes_write(const struct profile *profile, FILE *out);
/* The entries for a grouping_op table, as an array in an open object. Rows without an operator are left out. */
void shapes_write_operators(struct json *json, const char *key, const struct profile *profile,
                            const struct groups *calls);

#endif
