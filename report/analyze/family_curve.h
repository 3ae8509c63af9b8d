/* A family's time against the size that moves, in as many rows as there is room for. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FAMILY_CURVE_H
#define KHOOK_REPORT_ANALYZE_FAMILY_CURVE_H

#include "report/analyze/families.h"

/* The calls at one value of T, or at neighbouring ones. */
struct curve_row {
    struct family_span span;
    double size;    /* the mean of T over the calls */
    double call_ns; /* the mean over the calls of their shape's median time; NaN without times */
    uint64_t calls, total_ns;
    bool timed;
    size_t shapes;
    const struct profile_site *heaviest; /* the heaviest kernel or copy of the heaviest shape */
    size_t variants;                     /* how many different ones its calls launch */
    const struct profile_site *const *sites;
    size_t site_count;
};

struct family_curve {
    VECTOR(struct curve_row) rows; /* by size */
    size_t sizes;                  /* the rows that there would be without a limit */
    VECTOR(const struct profile_site *) sites;
};

/* The sites are of one family; if it has no letter, there are no rows. Past `most` rows (0: any number) neighbours are
 * joined, last of all where the kernel changes or the time takes a step. */
void family_curve_build(struct family_curve *curve, const struct profile_site *const *sites, size_t count, size_t most);
void family_curve_free(struct family_curve *curve);

/* A kernel's short name; of a Triton kernel, whose name is the operator's, the constants that differ in the family. */
void family_curve_describe_variant(struct buffer *text, const struct profile_site *site);

#endif
