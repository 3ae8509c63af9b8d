/* A family is the calls of one operator that differ only in sizes that move, such as the number of tokens:
 * [T,4096] x [4096,28672]. They are found from the shapes alone. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_FAMILIES_H
#define KHOOK_REPORT_ANALYZE_FAMILIES_H

#include "report/analyze/groups.h"
#include "report/read/describe.h"

#define FAMILY_LETTERS "TUVWXY"
#define FAMILY_MAX_LETTERS (sizeof FAMILY_LETTERS - 1)

struct family {
    const struct profile_operator *model; /* any one of its calls */
    struct describe_terms terms;          /* what stands for the model's sizes that move */
    size_t letter_count;                  /* an operator's `family_sizes` has a value for each */
    uint64_t hash;                        /* the same under other traffic */
    char id[PROFILE_ID_SIZE];
};

/* Gives a family to each operator that has GPU work. Before any selection, so that IDs do not depend on it. */
void families_assign(struct profile *profile);

/* Whether its whole ID is among the words of "a|b|c". A part would not do, since a filter's "f16" means no family. */
bool family_is_listed(const struct family *family, const char *list);

/* In one call the two differ only if it stands for a size class. */
struct family_span {
    int64_t min, max;
};

/* The values of a letter over the calls of some sites, of which there is at least one. */
struct family_span family_span_over(const struct profile_site *const *sites, size_t count, size_t letter);
void family_span_widen(struct family_span *span, struct family_span more);
/* The mean of T over the calls in a row of grouping_op. */
double family_mean_size(const struct group *call);
/* 48, or 1-8,192 */
void family_describe_span(struct buffer *text, struct family_span span);

/* NULL for work without an operator. */
static inline const struct family *family_of(const struct profile_site *site)
{
    return site->kind != SITE_GRAPH && site->op ? site->op->family : NULL;
}

/* Of a row of grouping_family: its shapes with their letters, and the values of T. Nothing where it has none. */
void family_describe_shapes(struct buffer *text, const struct group *row);
void family_describe_sizes(struct buffer *text, const struct group *row);

static inline bool family_row_moves(const struct group *row)
{
    return row->family && row->family->letter_count;
}

/* All GPU time; work without an operator is as in grouping_op. `heaviest` and `shapes` are as in grouping_name. */
extern const struct grouping grouping_family;

#endif
