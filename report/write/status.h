/* A verdict, as `khook status`, the summary, `khook top` and the page show it. One thread. */
#ifndef KHOOK_REPORT_WRITE_STATUS_H
#define KHOOK_REPORT_WRITE_STATUS_H

#include "report/analyze/verdict.h"
#include "report/write/memory_words.h"
#include "report/write/table.h"

struct status_options {
    bool brief;            /* a few lines; and none, unless there is an alarm or a process was killed in a call */
    const char *prefix;    /* of the first line; or NULL */
    const char *path_hint; /* what to add to a suggested command; or NULL */
};

/* The lines are raw, and the caller's to free. Those that belong to the one before are indented. */
void status_describe(line_list *lines, const struct verdict *verdict, const struct status_options *options);

/* Gives how many lines it wrote, before they were wrapped. */
size_t status_write_text(const struct profile *profile, FILE *out, const struct style *style,
                         const struct status_options *options);

/* Members for an open object. */
void status_write_json(struct json *json, const struct verdict *verdict);

#endif
