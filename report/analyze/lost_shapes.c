#include "report/analyze/lost_shapes.h"

#include "report/base/names.h"
#include "report/base/units.h"

/* Of the kernels' time. */
#define LEAST_SHARE 0.005

static bool records_shapes(const struct profile_site *site)
{
    const char *setting = site->process->origin == ORIGIN_RECORDING ? profile_fact(site->process, "shapes") : NULL;
    return setting && strcmp(setting, "on") == 0;
}

/* Full tables have a warning of their own. */
static bool is_lost_in_graph(const struct profile_site *site)
{
    return site->graph && !site->graph->shared && !site->op && !(site->flags & SITE_FOLDED);
}

/* Its products are the kernels that take the time, and each of them belongs to an operator. */
static bool is_bare_in_ggml(const struct profile_site *site)
{
    if (!site->op || site->op->source != SOURCE_KERNEL)
        return false;
    struct name_span own = names_split(site->kernel->name).own;
    return strncmp(own.text, "mul_mat_", strlen("mul_mat_")) == 0 &&
           (strstr(site->kernel->name, "ggml_") || strncmp(own.text, "mul_mat_vec", strlen("mul_mat_vec")) == 0);
}

void lost_shapes_warn(struct profile *profile, uint64_t kernel_ns)
{
    uint64_t in_graphs = 0, in_ggml = 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (site->kind != SITE_KERNEL)
            continue;
        if (is_lost_in_graph(site) && records_shapes(site))
            in_graphs += site->totals.sum;
        if (is_bare_in_ggml(site) && records_shapes(site))
            in_ggml += site->totals.sum;
    }
    if ((double)in_graphs > LEAST_SHARE * (double)kernel_ns)
        profile_warn(profile,
                     "%s of kernel time has no shape: it is in graphs whose nodes could not be told apart, or were "
                     "changed in a way that khook cannot follow",
                     units_part(in_graphs, kernel_ns).text);
    if ((double)in_ggml > LEAST_SHARE * (double)kernel_ns)
        profile_warn(profile,
                     "%s of kernel time is in products of ggml that have only raw arguments: it is linked "
                     "statically, splits them by rows, or is a release that khook cannot read",
                     units_part(in_ggml, kernel_ns).text);
}
