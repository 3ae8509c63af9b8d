/* Operators that launch their work through other operators, as vllm::moe_forward does. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_ENCLOSING_H
#define KHOOK_REPORT_ANALYZE_ENCLOSING_H

#include "report/read/profile.h"

/* "moe_forward" for "vllm::moe_forward", and the name itself if it has no namespace. */
const char *enclosing_bare_name(const char *name);
/* The whole name of an enclosing operator that is called so, with or without its namespace; or NULL. Of several, it is
 * the one around the heaviest work. */
const char *enclosing_find(const struct profile *profile, const char *name);
/* Whether an operator of that name lies around the site's own. The name must be one of the profile's strings. */
bool enclosing_holds(const char *name, const struct profile_site *site);

#endif
