#include "report/analyze/modules.h"

#include "report/analyze/groupings.h"

/* A module that has this much of a family's time stands for it alone. */
#define NEARLY_ALL 0.9

static bool is_within(const struct profile_site *site, const char *start)
{
    for (const struct profile_chain *link = site->within; link; link = link->outer)
        if (strncmp(link->op->name, start, strlen(start)) == 0)
            return true;
    return false;
}

const char *modules_name_of(const struct profile_site *site)
{
    if (site->kind == SITE_GRAPH)
        return PROFILE_NOT_SPLIT;
    if (site->module)
        return site->module->name;
    if (is_within(site, "Optimizer."))
        return "(no module: optimizer)";
    return is_within(site, "autograd::") ? "(no module: backward pass)" : "(no module)";
}

static uint64_t handle(const struct profile_site *site)
{
    return (uintptr_t)modules_name_of(site);
}

static void identify(struct group *row, const struct profile_site *site)
{
    row->name = modules_name_of(site);
}

const struct grouping grouping_module = {.belongs = groupings_is_gpu_time, .handle = handle, .identify = identify};

bool modules_are_known(const struct profile *profile)
{
    for (size_t i = 0; profile->modules.count && i < profile->sites.count; i++)
        if (profile->sites.items[i]->module)
            return true;
    return false;
}

/* Its last name, and the one before if that is a number. */
static const char *end_of_path(const char *path)
{
    const char *end = path + strcspn(path, " ");
    while (end > path && (end[-1] != '.' || strchr("*0123456789", *end)))
        end--;
    return end;
}

void modules_describe_briefly(struct buffer *text, const struct profile_site *const *sites, size_t count)
{
    struct groups modules;
    groups_build_from(&modules, sites, count, &grouping_module);
    const struct group *heaviest = modules.rows.count ? modules.rows.items[0] : NULL;
    const struct profile_module *module = heaviest ? heaviest->heaviest->module : NULL;
    if (module && *module->path) {
        const char *end = end_of_path(module->path);
        bool is_alone = !strchr(end, ' ') && (double)heaviest->totals.sum >= NEARLY_ALL * (double)modules.gpu_ns;
        buffer_format(text, "%.*s%s", (int)strcspn(end, " "), end, is_alone ? "" : " +");
    }
    groups_free(&modules);
}
