/* Where in the program a site was called from, in a word or two. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_CALLER_H
#define KHOOK_REPORT_ANALYZE_CALLER_H

#include "report/base/buffer.h"
#include "report/read/profile.h"

/* "model.py:88", a native function or a range; or nothing. The text is raw. */
void caller_describe(struct buffer *text, const struct profile_site *site);

#endif
