/* Arguments and outputs as JSON; docs/reference/json.md gives the forms. One thread. */
#ifndef KHOOK_REPORT_WRITE_VALUE_JSON_H
#define KHOOK_REPORT_WRITE_VALUE_JSON_H

#include "report/base/json.h"
#include "report/read/profile.h"

/* An object by the arguments' names, and after it "args_missing" if they are not all known. */
void value_json_arguments(struct json *json, const char *key, const struct profile_operator *op);
/* An array, with no strides; null where the outputs are neither seen nor derivable. */
void value_json_outputs(struct json *json, const char *key, const struct profile_operator *op);

#endif
