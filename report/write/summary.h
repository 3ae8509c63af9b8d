/* The summary of a profile: the first screen, summary.txt and summary.json. Buckets must have been assigned.
 * One thread. */
#ifndef KHOOK_REPORT_WRITE_SUMMARY_H
#define KHOOK_REPORT_WRITE_SUMMARY_H

#include "report/analyze/findings.h"
#include "report/write/table.h"

#define SUMMARY_WIDTH 100

struct summary_options {
    struct style style;    /* text or Markdown */
    size_t top;            /* the rows of the long tables; 0 for the usual number */
    bool first_screen;     /* no more than that, and without the warnings that the library has printed */
    const char *saved_in;  /* for the last line; or NULL */
    const char *path_hint; /* what to add to a suggested command; or NULL */
};

void summary_write_text(const struct profile *profile, const struct findings *findings, FILE *out,
                        const struct summary_options *options);
/* Only the lines on what was run, and on coverage. */
void summary_write_heading(const struct profile *profile, FILE *out, const struct style *style);

/* `top`, unless it is 0, cuts the lists that are sorted by time. */
void summary_write_json(const struct profile *profile, const struct findings *findings, FILE *out, size_t top);

#endif
