/* An operator's samples, as shapes.json has them. One thread. */
#ifndef KHOOK_REPORT_WRITE_SAMPLES_JSON_H
#define KHOOK_REPORT_WRITE_SAMPLES_JSON_H

#include "report/base/json.h"
#include "report/read/profile.h"

/* Writes nothing if it has none. */
void samples_json_write(struct json *json, const char *key, const struct profile_operator *op);

#endif
