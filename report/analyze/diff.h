/* Two profiles set side by side, per unit of work. Times are sums over all processes. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_DIFF_H
#define KHOOK_REPORT_ANALYZE_DIFF_H

#include "report/analyze/groupings.h"
#include "report/base/error.h"

enum { DIFF_OLD, DIFF_NEW, DIFF_SIDES };

struct diff_run {
    const struct profile *profile;
    double work; /* the units of work that it did; 1 compares whole runs */
};

enum diff_verdict {
    VERDICT_SAME,    /* within the noise */
    VERDICT_UNCLEAR, /* a large change, but the noise is larger */
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_MORE_CALLS, /* and that explains the change */
    VERDICT_FEWER_CALLS,
    VERDICT_NEW,
    VERDICT_GONE,
    VERDICT_UNTIMED,
    VERDICT_OTHER_SIZES, /* the time per call changed, but not at the sizes that both runs have */
};

/* Amounts are per unit of work, and NaN where they are unknown. A row that a run lacks has 0 time and 0 calls. */
struct diff_side {
    const struct group *group; /* NULL where the run lacks the row, and in a total */
    uint64_t total_ns;
    double ns, calls, call_ns;
    double variance; /* of `ns` */
    /* Of `total_ns`, and the units of work to divide that by. */
    struct estimate estimate;
    double work;
};

struct diff_row {
    struct diff_side sides[DIFF_SIDES];
    double change_ns, change; /* new less old; and as a fraction of old */
    double noise_ns;          /* a change up to this size proves nothing */
    double doubt_ns;          /* the part of that which comes from estimates */
    /* Of a family, else NaN: the change at the sizes that both runs have, and their share of its new time. */
    double alike_change, alike_share;
    enum diff_verdict verdict, alike_verdict;
};

struct diff {
    struct groups groups[DIFF_SIDES];
    VECTOR(struct diff_row) rows; /* by the size of the change */
    struct diff_row total;        /* the rows together; by range, where rows overlap, all GPU time */
    struct diff_row exchanged;    /* the rows that are gone against those that are new */
};

void diff_build(struct diff *diff, const struct diff_run runs[DIFF_SIDES], const struct grouping *by);
void diff_free(struct diff *diff);

/* All GPU time. */
struct diff_row diff_total(const struct diff_run runs[DIFF_SIDES]);

/* For a total whose sides have `ns` and `variance`: sets the rest. `doubt_ns` is noise of another origin. */
void diff_judge_total(struct diff_row *total, double doubt_ns);

const char *diff_verdict_name(enum diff_verdict verdict);

/* How often `unit` ran: a range's name or path, an operator's name, or an ID. */
bool diff_count_work(const struct profile *profile, const char *unit, double *work, struct error *error);

/* Whether a range or an operator of that very name ran. */
bool diff_has_unit(const struct profile *profile, const char *unit);

/* The part of the profile's executions that have a time. */
double diff_timed_share(const struct profile *profile);

typedef VECTOR(char *) diff_warnings;

/* Adds what makes the two runs unlike, a line each, for the caller to free. */
void diff_warn(const struct diff_run runs[DIFF_SIDES], diff_warnings *warnings);

#endif
