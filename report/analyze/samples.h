/* The samples of some sites' operators, each with its work. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_SAMPLES_H
#define KHOOK_REPORT_ANALYZE_SAMPLES_H

#include "report/analyze/sample_work.h"
#include "report/base/buffer.h"

struct worked_sample {
    const struct profile_sample *sample;
    const struct profile_operator *op; /* that it is a sample of */
    struct sample_work work;
};

typedef VECTOR(struct worked_sample) sample_list;

/* Adds those of the operator that belong to selected work, and leaves the list in the order of their launches. */
void samples_add(sample_list *samples, const struct profile_operator *op);
/* The same for each of the sites' operators. */
void samples_add_of_sites(sample_list *samples, const struct profile_site *const *sites, size_t count);
void samples_free(sample_list *samples);

static inline bool samples_is_usable(const struct worked_sample *sample)
{
    return !sample->work.fault && !sample->work.is_idle;
}

bool samples_any_usable(const struct profile_operator *op);

/* Of the usable ones: by time where all have one, and else by work. NULL if there is none. */
const struct worked_sample *samples_median(const sample_list *samples);

/* The median of all their sequences' lengths, or 0. */
int64_t samples_median_context(const sample_list *samples);

/* Each adds nothing where there is nothing to say.
 * "12 to 4,096 tokens, p50 310, p90 2,048; 3 to 48 sequences in a call" */
void samples_describe_contexts(struct buffer *text, const sample_list *samples);
/* "52 of 128 experts get rows, and the busiest 4.1 times the mean (medians)" */
void samples_describe_balance(struct buffer *text, const sample_list *samples);
/* Of one: "3 sequences of 17 to 57 tokens, 40 queries" */
void samples_describe_work(struct buffer *text, const struct sample_work *work);
/* "page_table is left out: it is over 1 MiB" */
void samples_describe_absences(struct buffer *text, const sample_list *samples);
const char *samples_absence_reason(enum format_absence absence);

/* A sample that stands for a part of some sites' calls. */
struct weighted_sample {
    struct cost cost;
    const struct profile_site *site;
    double ns, calls;
};

typedef VECTOR(struct weighted_sample) weighted_samples;

/* Each timed sample gets a weight, so that those of a family add up to the time of its sites. Eager calls and graphs'
 * nodes are weighted apart, since the library samples them apart. Sets covered[i] where sites[i] is so accounted for.
 */
void samples_weigh(weighted_samples *weighted, const struct profile_site *const *sites, size_t count, bool *covered);

#endif
