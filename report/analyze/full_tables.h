/* The bounds of the library's tables that a run has met. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FULL_TABLES_H
#define KHOOK_REPORT_ANALYZE_FULL_TABLES_H

#include "report/base/json.h"
#include "report/read/profile.h"

/* Adds one warning for each remedy. */
void full_tables_warn(struct profile *profile);

/* An object that says how often each was met, without those that were not. */
void full_tables_write_json(struct json *json, const char *key, const struct profile *profile);

#endif
