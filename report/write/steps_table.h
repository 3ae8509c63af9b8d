/* Steps as a table, and as the members of summary.json. One thread. */
#ifndef KHOOK_REPORT_WRITE_STEPS_TABLE_H
#define KHOOK_REPORT_WRITE_STEPS_TABLE_H

#include "report/analyze/steps.h"
#include "report/write/table.h"

/* Columns, the `top` rows with the most time (0: all) in their own order, and a total if the table has one. */
void steps_table_fill(struct table *table, const struct step_rows *steps, enum steps_by by, size_t top);

/* "steps" and "slow_steps", into an open object. */
void steps_table_write_json(struct json *json, const struct profile *profile);

#endif
