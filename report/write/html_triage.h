/* The page's verdict, GPU state and memory. One thread. */
#ifndef KHOOK_REPORT_WRITE_HTML_TRIAGE_H
#define KHOOK_REPORT_WRITE_HTML_TRIAGE_H

#include "report/base/json.h"
#include "report/read/profile.h"

/* Members for the open object of the page's data. */
void html_triage_write(struct json *json, const struct profile *profile);

#endif
