/* A family in summary.json and in `khook show`. One thread. */
#ifndef KHOOK_REPORT_WRITE_FAMILY_JSON_H
#define KHOOK_REPORT_WRITE_FAMILY_JSON_H

#include "report/analyze/families.h"
#include "report/base/json.h"

/* Members for an open object: shape, args, moving and shapes. The row has a family, and may have no sites. */
void family_json_members(struct json *json, const struct group *row);

#endif
