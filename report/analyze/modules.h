/* GPU time by part of the model. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_MODULES_H
#define KHOOK_REPORT_ANALYZE_MODULES_H

#include "report/analyze/groups.h"
#include "report/base/buffer.h"

/* All GPU time. Work without a module is in rows that say so. */
extern const struct grouping grouping_module;

bool modules_are_known(const struct profile *profile);

/* The name of the site's row. */
const char *modules_name_of(const struct profile_site *site);

/* For a narrow column: the end of the path of the heaviest module in these sites, and "+" if others weigh too. */
void modules_describe_briefly(struct buffer *text, const struct profile_site *const *sites, size_t count);

#endif
