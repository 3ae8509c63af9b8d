#include "report/analyze/capture.h"

#include "report/analyze/lookup.h"
#include "report/base/buffer.h"

char *capture_setting_for(const struct profile *profile, const char *id, struct error *error)
{
    struct lookup found;
    if (!lookup_id(profile, id, &found, error))
        return NULL;
    const struct profile_site *best = NULL;
    for (size_t i = 0; (found.op || found.family) && i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (site->kernel && lookup_matches(&found, site) && (!best || site->totals.sum > best->totals.sum))
            best = site;
    }
    if (!best) {
        error_set(error, "%s is no operator that launches a kernel", id);
        return NULL;
    }
    if (!best->grid[0])
        return memory_string(best->kernel->id);
    return memory_format("%s@%u,%u,%u", best->kernel->id, best->grid[0], best->grid[1], best->grid[2]);
}

static const char *any_fact(const struct profile *profile, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; !value && i < profile->processes.count; i++)
        value = profile_fact(profile->processes.items[i], name);
    return value;
}

const char *capture_saved(const struct profile *profile)
{
    return any_fact(profile, "capsule");
}

static bool has_graph_nodes(const struct profile *profile)
{
    for (size_t i = 0; i < profile->sites.count; i++)
        if (profile->sites.items[i]->kernel && profile->sites.items[i]->graph)
            return true;
    return false;
}

void capture_warn(struct profile *profile)
{
    const char *wanted = any_fact(profile, "capture");
    if (!wanted || any_fact(profile, "capture_matched"))
        return;
    struct error ignored;
    char *instead = capture_setting_for(profile, wanted, &ignored);
    if (any_fact(profile, "capture_skipped"))
        profile_warn(profile, "nothing was captured: KHOOK_CAPTURE_SKIP passed over every launch that matched %s",
                     wanted);
    else if (instead)
        profile_warn(profile, "nothing was captured: %s is an operator; KHOOK_CAPTURE=%s takes its heaviest kernel",
                     wanted, instead);
    else
        profile_warn(profile,
                     "nothing was captured: no launch matched KHOOK_CAPTURE=%s while recording was on%s; "
                     "'khook report --by kernel' lists the IDs",
                     wanted, has_graph_nodes(profile) ? " (a graph's replay launches no kernel by itself)" : "");
    free(instead);
}
