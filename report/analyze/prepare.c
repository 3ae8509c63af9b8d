#include "report/analyze/prepare.h"

#include "report/analyze/activity.h"
#include "report/analyze/buckets.h"
#include "report/analyze/coverage.h"
#include "report/analyze/families.h"
#include "report/analyze/gpu_state.h"
#include "report/analyze/graph_names.h"
#include "report/analyze/sole_products.h"
#include "report/analyze/steps_find.h"

/* The run's own rules may have moved since, and that must not cost the report. */
static void load_recorded_rules(struct profile *profile)
{
    for (size_t i = 0; i < profile->processes.count; i++) {
        const char *rules = profile_fact(profile->processes.items[i], "rules");
        const char *cwd = profile_fact(profile->processes.items[i], "cwd");
        if (!rules || !*rules)
            continue;
        struct error error;
        char *path = rules[0] == '/' || !cwd ? memory_string(rules) : memory_format("%s/%s", cwd, rules);
        if (!buckets_load_rules(path, &error))
            profile_warn(profile, "the run's bucket rules are not used: %s", error.text);
        free(path);
        return;
    }
}

static void warn_of_gpu_errors(struct profile *profile)
{
    for (size_t i = 0; i < profile->devices.count; i++) {
        struct buffer errors = {0};
        gpu_state_describe_errors(&errors, profile->devices.items[i]);
        if (errors.length)
            profile_warn(profile, "%s", errors.data);
        buffer_free(&errors);
    }
}

/* A glimpse delays its rank, which moves waiting time to the others. */
static void withhold_intervals_of_collectives(const site_list *sites)
{
    for (size_t i = 0; i < sites->count; i++) {
        struct estimate *estimate = sites->items[i]->totals.estimate;
        if (estimate && activity_is_communication(sites->items[i]))
            estimate->unbounded_ns = estimate->ns;
    }
}

bool prepare_profile(struct profile *profile, const char *rules, struct error *error)
{
    /* Only once, so that both sides of a diff and all frames of `khook top` have the same buckets. */
    static bool loaded;
    if (!loaded && rules && !buckets_load_rules(rules, error))
        return false;
    if (!loaded && !rules)
        load_recorded_rules(profile);
    loaded = true;
    buckets_assign(profile);
    withhold_intervals_of_collectives(&profile->sites);
    withhold_intervals_of_collectives(&profile->rank_sites);
    sole_products_mark(profile);
    families_assign(profile);
    steps_find(profile);
    graph_names_assign(profile);
    warn_of_gpu_errors(profile);
    coverage_warn(profile);
    return true;
}

struct profile *prepare_run(const char *folder, const struct input_options *options, struct error *error)
{
    struct profile *profile = input_read(&folder, 1, options, error);
    if (profile)
        prepare_profile(profile, NULL, error);
    return profile;
}

struct profile *prepare_pulses(const char *const *paths, size_t count, struct error *error)
{
    struct profile *profile =
        input_read(paths, count, &(struct input_options){.only_pulses = true, .without_timeline = true}, error);
    if (profile)
        buckets_assign(profile);
    return profile;
}
