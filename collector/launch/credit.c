#include "collector/launch/credit.h"

#include "collector/base/define.h"
#include "collector/base/votes.h"
#include "collector/launch/range.h"
#include "collector/launch/scope.h"
#include "collector/site/operator.h"

/* Work that has no size class, such as a kernel with only raw arguments, turns hot site by site. */
static bool site_wins(const struct format_site *site)
{
    bool is_work = site->kind == SITE_KERNEL || site->kind == SITE_COPY;
    return is_work && votes_cast(hash_word(site->kind, site->what), site_key(site));
}

enum site_number credit_inexactly(const struct format_site *given, enum site_stacks stacks, int64_t *size_offset)
{
    struct format_site site = *given;
    struct size_class_member member = {0};
    enum site_number number = NO_SITE;
    bool has_operator = site.kind != SITE_GRAPH && scope_coarsen(&site, false, &member);
    const struct operator_info *op = operator_info(site.op);
    *size_offset = member.size_offset;
    /* It may have won only now. */
    if (has_operator && op->hot)
        number = site_exact(&site, stacks);
    else if (!has_operator && site_wins(&site))
        number = site_hot(&site, stacks);
    if (number)
        return number;
    if (!member.shown || !(op->flags & OPERATOR_CLASS))
        site_forget_grid(&site);
    number = site_coarse(&site, stacks);
    if (number)
        return number;
    site.range = range_pattern();
    return site_general(&site, stacks);
}

void credit_node(struct format_site *site, int64_t *size_offset)
{
    struct size_class_member member = {0};
    if ((site->flags & SITE_FOLDED) || !define_has_room_in(ROOM_GRAPH_SITES, 1))
        scope_coarsen(site, true, &member);
    *size_offset = member.size_offset;
}
