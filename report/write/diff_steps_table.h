/* The phases of a diff, as a table. One thread. */
#ifndef KHOOK_REPORT_WRITE_DIFF_STEPS_TABLE_H
#define KHOOK_REPORT_WRITE_DIFF_STEPS_TABLE_H

#include "report/analyze/diff_steps.h"
#include "report/write/table.h"

void diff_steps_table_fill(struct table *table, const struct step_diff *diff);

/* The families that both runs have at some size, by what their change at those sizes costs the new run. `diff` is by
 * grouping_family, and `top` 0 for all. */
void diff_steps_table_fill_families(struct table *table, const struct diff *diff, size_t top);

#endif
