/* Finds what an ID stands for. Any unambiguous beginning of an ID will do, and so will the name of an operator or a
 * kernel, which stands for the heaviest of that name. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_LOOKUP_H
#define KHOOK_REPORT_ANALYZE_LOOKUP_H

#include "report/base/error.h"
#include "report/read/profile.h"

/* Exactly one is not NULL. */
struct lookup {
    const struct profile_kernel *kernel;
    const struct profile_operator *op;
    const struct profile_graph *graph;
    const struct family *family;
};

/* Whether the word is an ID's letter and some hexadecimal digits, at least this many. */
bool lookup_is_like_id(const char *word, size_t least_digits);
bool lookup_id(const struct profile *profile, const char *id, struct lookup *found, struct error *error);
/* Whether the site is work or a call of what was found; an operator may also be one of its library calls. */
bool lookup_matches(const struct lookup *found, const struct profile_site *site);

#endif
