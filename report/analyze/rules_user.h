/* The rules that a user adds in a file; docs/concepts/buckets.md gives the format. buckets.h declares their loading,
 * and the names of the buckets that they add. Main thread only. */
#ifndef KHOOK_REPORT_ANALYZE_RULES_USER_H
#define KHOOK_REPORT_ANALYZE_RULES_USER_H

#include "report/analyze/buckets.h"

#include <stdbool.h>

/* `op` and `library` may be NULL. */
bool rules_user_match(const char *demangled, const char *op, const char *library, struct classification *out);

/* Once the profile has its buckets: says so if there are rules, and none has ever matched. */
void rules_user_warn(struct profile *profile);

#endif
