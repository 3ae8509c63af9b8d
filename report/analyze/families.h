/* A family is the calls of one operator that differ only in sizes that move, such as the number of tokens:
 * [T,4096] x [4096,28672]. They are found from the shapes alone. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FAMILIES_H
#define KHOOK_REPORT_ANALYZE_FAMILIES_H

#include "report/analyze/groups.h"
#include "report/read/describe.h"

#define FAMILY_LETTERS "TUVW"
#define FAMILY_MAX_LETTERS (sizeof FAMILY_LETTERS - 1)

struct family {
    const struct profile_operator *model; /* any one of its calls */
    struct describe_terms terms;          /* what stands for the model's sizes that move */
    size_t letters[FAMILY_MAX_LETTERS];   /* the size that each letter stands for, as its place in the outline */
    size_t letter_count;
    uint64_t hash; /* the same under other traffic */
    char id[PROFILE_ID_SIZE];
};

/* Gives a family to each operator that has GPU work. Before any selection, so that IDs do not depend on it. */
void families_assign(struct profile *profile);

struct family_span {
    int64_t min, max;
};

/* The values of a letter in one call of the family. They differ only for a size class. */
struct family_span family_span_of(const struct profile_operator *op, size_t letter);
/* The same over the calls of some sites, of which there is at least one. */
struct family_span family_span_over(const struct profile_site *const *sites, size_t count, size_t letter);
/* 48, or 1-8,192 */
void family_describe_span(struct buffer *text, struct family_span span);

/* NULL for work without an operator. */
static inline const struct family *family_of(const struct profile_site *site)
{
    return site->kind != SITE_GRAPH && site->op ? site->op->family : NULL;
}

/* All GPU time; work without an operator is as in grouping_op. `heaviest` and `shapes` are as in grouping_name. */
extern const struct grouping grouping_family;

#endif
