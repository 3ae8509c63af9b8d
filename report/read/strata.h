/* Makes estimates: work that was only counted gets the mean time of like work in the glimpses. One thread. */
#ifndef KHOOK_REPORT_READ_STRATA_H
#define KHOOK_REPORT_READ_STRATA_H

#include <stddef.h>

#include "common/format.h"
#include "report/read/totals.h"

/* One site of GPU work, as the recording has it. */
struct stratum_site {
    struct format_site site;
    struct format_glimpsed glimpsed; /* zeros if it has no such row */
    struct totals *totals;
};

/* Turns the totals of one process's sites into estimates. Each kernel keeps its count. */
void strata_estimate(struct stratum_site *sites, size_t count);

/* For `unsampled` more launches like those of this row. It has no `count` if none of those was timed. */
struct estimate strata_estimate_from(const struct format_glimpsed *glimpsed, uint64_t unsampled);

#endif
