/* Cuts a profile down to the part that was asked for. Busy times stay those of all the work. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_SELECTION_H
#define KHOOK_REPORT_ANALYZE_SELECTION_H

#include "report/base/error.h"
#include "report/read/profile.h"

/* But for FILTER_ON_RANGE, the whole name of an operator also keeps all the work inside it. */
enum filter_on {
    FILTER_ON_ANY,      /* a kernel's, copy's or call's name, or its operator's */
    FILTER_ON_KERNEL,   /* the first of those alone */
    FILTER_ON_OPERATOR, /* the operator's name, where there is one */
    FILTER_ON_FAMILY,   /* that, or the family's shapes as the table writes them */
    FILTER_ON_RANGE,    /* the path of any range around it */
    FILTER_ON_MODULE,   /* the module's name */
    FILTER_ON_BUCKET,   /* the bucket's name, or as FILTER_ON_ANY */
};

struct selection {
    const char *filter; /* an extended regular expression, in any letter case, or families' IDs between bars; or NULL */
    enum filter_on filter_on;
    const char *graph; /* an ID, or NULL */
    bool eager;
};

/* What can be told to be wrong without a profile. */
bool selection_check(const struct selection *selection, struct error *error);
/* Removes the other sites and their executions. Buckets must have been assigned. */
bool selection_apply(struct profile *profile, const struct selection *selection, struct error *error);

/* Removes the sites without `keep` at their index, and gives the share of GPU time that is left. */
double selection_keep(struct profile *profile, const bool *keep);

#endif
