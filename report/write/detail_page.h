/* What the parts of `khook show` share: its tables, its labelled lines and its stacks. One thread. */
#ifndef KHOOK_REPORT_WRITE_DETAIL_PAGE_H
#define KHOOK_REPORT_WRITE_DETAIL_PAGE_H

#include "report/analyze/launches.h"
#include "report/analyze/lookup.h"
#include "report/base/buffer.h"
#include "report/write/table.h"

struct detail_page {
    const struct profile *profile;
    const struct lookup *found;
    FILE *out;
    const struct style *style;
    size_t top;
    struct group all;                          /* its sites, heaviest first, and their sums */
    VECTOR(const struct profile_site *) calls; /* on the host */
    struct launches launches;
    uint64_t gpu_ns;
    struct buffer line;
};

/* Writes the line under this label, unless it is empty, and clears it. */
void detail_put(struct detail_page *page, const char *label);
void detail_write_facts(struct detail_page *page);
void detail_write_stacks(struct detail_page *page);

/* The spread of lengths or routing, and a row for each sample; or how to get some. */
void detail_write_samples(struct detail_page *page);

/* For a family. This adds the values of its letters to the line. */
void detail_describe_letters(struct detail_page *page);
/* False, with nothing written, where no size moves. */
bool detail_write_curve(struct detail_page *page);
void detail_write_curve_json(const struct detail_page *page, struct json *json);

#endif
