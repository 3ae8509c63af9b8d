/* The page's data on steps. One thread. */
#ifndef KHOOK_REPORT_WRITE_HTML_STEPS_H
#define KHOOK_REPORT_WRITE_HTML_STEPS_H

#include "report/base/json.h"
#include "report/read/profile.h"

/* The member "steps" of an open object. */
void html_steps_write(struct json *json, const struct profile *profile);

#endif
