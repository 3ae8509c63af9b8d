/* Finds the site to credit a call to, with as much detail as there is room for. The calling thread, after scope_fill()
 * or arguments_fill(). `size_offset` is as in struct size_class_member. */
#ifndef KHOOK_COLLECTOR_LAUNCH_CREDIT_H
#define KHOOK_COLLECTOR_LAUNCH_CREDIT_H

#include "collector/site/site.h"

/* For what has no exact site. Never 0. */
enum site_number credit_inexactly(const struct format_site *site, enum site_stacks stacks, int64_t *size_offset);

static inline enum site_number credit_call(struct format_site *site, enum site_stacks stacks, int64_t *size_offset)
{
    enum site_number number = site_exact(site, stacks);
    if (number)
        return number;
    return credit_inexactly(site, stacks, size_offset);
}

/* A node gets its site only when its graph is instantiated, and the arguments are gone by then. So this gives it its
 * size class now, if it will need one. */
void credit_node(struct format_site *site, int64_t *size_offset);

#endif
