/* Users' regular expressions: POSIX extended ones that ignore letter case, with \d for a digit. One thread. */
#ifndef KHOOK_REPORT_BASE_PATTERN_H
#define KHOOK_REPORT_BASE_PATTERN_H

#include <regex.h>

#include "report/base/error.h"

/* `flags` are further ones of regcomp(). The error is only the cause. Release the pattern with regfree(). */
bool pattern_compile(regex_t *pattern, const char *text, int flags, struct error *error);

#endif
