#include "collector/tally/bodies.h"

#include "collector/site/site.h"
#include "collector/tally/tally.h"
#include "common/map.h"

#define MOST_NODES 16384

static struct map sites, lost_operators;
static _Atomic bool any_offered, gave_up;

static void *as_value(uint32_t number)
{
    return (void *)(uintptr_t)number;
}

/* An operator loses all of its kernels or none. */
static bool lose_operator_of(enum site_number site)
{
    return map_try_put(&lost_operators, (uint64_t)site_info(site)->op + 1, as_value(site));
}

void bodies_offer(uint64_t likeness_key, enum site_number site)
{
    any_offered = true;
    tally_lock();
    enum site_number other = (uint32_t)(uintptr_t)map_get(&sites, likeness_key);
    bool kept = sites.count + lost_operators.count < MOST_NODES;
    if (kept && !other)
        kept = map_try_put(&sites, likeness_key, as_value(site));
    else if (kept && other != site)
        kept = lose_operator_of(other) && lose_operator_of(site);
    tally_unlock();
    if (!kept)
        bodies_give_up();
}

void bodies_give_up(void)
{
    gave_up = true;
}

void bodies_doubt(void)
{
    if (any_offered)
        bodies_give_up();
}

enum site_number bodies_find(uint64_t likeness_key)
{
    TALLY_ASSERT_LOCKED();
    enum site_number site = (uint32_t)(uintptr_t)map_get(&sites, likeness_key);
    if (gave_up || !site || map_get(&lost_operators, (uint64_t)site_info(site)->op + 1))
        return NO_SITE;
    return site;
}
