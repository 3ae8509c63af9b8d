/* The private folder of `khook bench`, and the programs that it runs there. One thread. */
#ifndef KHOOK_REPORT_BENCH_CHILD_H
#define KHOOK_REPORT_BENCH_CHILD_H

#include "report/base/buffer.h"
#include "report/base/error.h"

struct child {
    const char *const *words; /* ends with NULL */
    const char *log;          /* gets stdout and stderr */
    const char *recording;    /* if not NULL, it runs under khook, which writes there */
    double timeout_s;
    /* Called while it runs and once after. True for progress, which starts the timeout anew. May be NULL. */
    bool (*watch)(void *context);
    void *context;
};

/* As process_open_folder(), in TMPDIR. */
char *child_open_folder(struct error *error);

/* True if it ended with status 0. `ending` gets how it ended, with the telling line of its log. Whatever it started is
 * ended too. */
bool child_run(const struct child *child, struct buffer *ending);

#endif
