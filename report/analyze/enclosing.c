#include "report/analyze/enclosing.h"

const char *enclosing_bare_name(const char *name)
{
    const char *colons = strstr(name, "::");
    return colons ? colons + 2 : name;
}

const char *enclosing_find(const struct profile *profile, const char *name)
{
    const char *found = NULL;
    uint64_t found_ns = 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (!profile_on_gpu(site) || (found && site->totals.sum <= found_ns))
            continue;
        for (const struct profile_chain *link = site->within; link; link = link->outer) {
            if (strcmp(link->op->name, name) == 0 || strcmp(enclosing_bare_name(link->op->name), name) == 0) {
                found = link->op->name;
                found_ns = site->totals.sum;
            }
        }
    }
    return found;
}

bool enclosing_holds(const char *name, const struct profile_site *site)
{
    for (const struct profile_chain *link = site->within; link; link = link->outer)
        if (link->op->name == name)
            return true;
    return false;
}
