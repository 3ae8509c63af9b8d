/* The list of views, in the order in which help, the summary, a diff and the page show them. One thread. */
#ifndef KHOOK_REPORT_WRITE_VIEWS_H
#define KHOOK_REPORT_WRITE_VIEWS_H

#include "report/write/view_kind.h"

/* BOTH is a choice of --by in `khook report` and in `khook diff`; REPORT only in the first. */
/* clang-format off */
#define VIEWS(BOTH, REPORT) \
    BOTH(bucket) \
    REPORT(step) \
    BOTH(family) \
    BOTH(module) \
    BOTH(name) \
    BOTH(op) \
    BOTH(kernel) \
    REPORT(copy) \
    REPORT(call) \
    REPORT(graph) \
    BOTH(range) \
    REPORT(stack) \
    REPORT(stream) \
    REPORT(rank) \
    REPORT(memory) \
    /* end */
/* clang-format on */

#define X(name) extern const struct view_kind view_##name;
VIEWS(X, X)
#undef X

/* "bucket|name|...", for a flag's choices. */
#define VIEWS_CHOICE(name) "|" #name
#define VIEWS_NO_CHOICE(name)
#define VIEWS_REPORTED (&VIEWS(VIEWS_CHOICE, VIEWS_CHOICE)[1])
#define VIEWS_COMPARED (&VIEWS(VIEWS_CHOICE, VIEWS_NO_CHOICE)[1])

/* Ends with NULL. */
extern const struct view_kind *const views[];

/* NULL for an unknown name, and for NULL. */
const struct view_kind *views_find(const char *name);

#endif
