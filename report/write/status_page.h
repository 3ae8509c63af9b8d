/* What the parts of the status's text share. One thread. */
#ifndef KHOOK_REPORT_WRITE_STATUS_PAGE_H
#define KHOOK_REPORT_WRITE_STATUS_PAGE_H

#include "report/write/status.h"

struct status_page {
    const struct verdict *verdict;
    const struct status_options *options;
    line_list *lines;
    struct buffer line;
    struct symbols symbols;
};

/* Ends the line, unless it is empty. */
void status_put(struct status_page *page);

/* These add to the line. */
void status_name_process(struct status_page *page, const struct profile_process *process);
void status_name_work(struct status_page *page, const struct profile_site *site);

/* These put indented lines. */
void status_put_origin(struct status_page *page, const struct profile_site *site);
void status_put_recent(struct status_page *page, const struct profile_process *process, const char *title);
void status_put_last_launch(struct status_page *page, const struct profile_process *process);
void status_put_threads(struct status_page *page, const struct profile_process *process);
void status_put_heads(struct status_page *page, const struct profile_process *process);

#endif
