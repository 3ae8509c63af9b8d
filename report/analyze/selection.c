#include "report/analyze/selection.h"

#include <regex.h>

#include "common/expression.h"
#include "report/analyze/enclosing.h"
#include "report/analyze/families.h"
#include "report/analyze/lookup.h"
#include "report/analyze/modules.h"
#include "report/base/pattern.h"
#include "report/base/units.h"
#include "report/read/describe.h"

struct matcher {
    regex_t pattern;
    struct map answers;       /* by the address of a name or range, which are interned */
    struct map whole_answers; /* likewise, for an operator's whole name */
    struct map families;      /* the addresses of those that are wanted whole */
};

static const char matched[] = "yes", missed[] = "no";

static bool compile(regex_t *pattern, const char *text, struct error *error)
{
    if (expression_is_too_large(text))
        return error_set(error, "--filter '%.200s' is too large: " EXPRESSION_TOO_LARGE, text);
    return pattern_compile(pattern, text, 0, error) ||
           error_set(error, "--filter '%.200s' is not a regular expression: %s", text, error->text);
}

bool selection_check(const struct selection *selection, struct error *error)
{
    regex_t pattern;
    if (selection->graph && selection->eager)
        return error_set(error, "--graph and --eager exclude each other");
    if (selection->filter && !compile(&pattern, selection->filter, error))
        return false;
    if (selection->filter)
        regfree(&pattern);
    return true;
}

static bool name_matches(struct matcher *matcher, const char *name)
{
    const char *answer = name ? map_get(&matcher->answers, (uintptr_t)name) : missed;
    if (!answer) {
        answer = regexec(&matcher->pattern, name, 0, NULL, 0) == 0 ? matched : missed;
        map_put(&matcher->answers, (uintptr_t)name, answer);
    }
    return answer == matched;
}

static bool range_matches(struct matcher *matcher, const struct profile_range *range)
{
    const char *answer = range ? map_get(&matcher->answers, (uintptr_t)range) : missed;
    if (!answer) {
        struct buffer path = {0};
        describe_range(&path, range);
        bool found = name_matches(matcher, range->name) ||
                     regexec(&matcher->pattern, buffer_text(&path), 0, NULL, 0) == 0 ||
                     range_matches(matcher, range->parent);
        buffer_free(&path);
        answer = found ? matched : missed;
        map_put(&matcher->answers, (uintptr_t)range, answer);
    }
    return answer == matched;
}

static bool matches_all_of(const regex_t *pattern, const char *text)
{
    regmatch_t match;
    return regexec(pattern, text, 1, &match, 0) == 0 && match.rm_so == 0 && !text[match.rm_eo];
}

static bool names_operator(struct matcher *matcher, const char *name)
{
    const char *answer = map_get(&matcher->whole_answers, (uintptr_t)name);
    if (!answer) {
        bool found =
            matches_all_of(&matcher->pattern, name) || matches_all_of(&matcher->pattern, enclosing_bare_name(name));
        answer = found ? matched : missed;
        map_put(&matcher->whole_answers, (uintptr_t)name, answer);
    }
    return answer == matched;
}

/* Only a whole name takes all that is inside an operator: "mul" must not bring in what aten::matmul launches. */
static bool lies_in_named_operator(struct matcher *matcher, const struct profile_site *site)
{
    for (const struct profile_chain *link = site->within; link; link = link->outer)
        if (names_operator(matcher, link->op->name))
            return true;
    return profile_public_operator(site) && names_operator(matcher, site->op->name);
}

static void want_families(struct matcher *matcher, const struct profile *profile, const struct selection *selection)
{
    struct buffer shapes = {0};
    for (size_t i = 0; i < profile->families.count; i++) {
        const struct family *family = profile->families.items[i];
        bool wanted = family_is_listed(family, selection->filter);
        if (!wanted && selection->filter_on == FILTER_ON_FAMILY) {
            buffer_cut(&shapes, 0);
            describe_shapes_with(&shapes, family->model, &family->terms);
            wanted = regexec(&matcher->pattern, buffer_text(&shapes), 0, NULL, 0) == 0;
        }
        if (wanted)
            map_add(&matcher->families, (uintptr_t)family);
    }
    buffer_free(&shapes);
}

static bool site_matches(struct matcher *matcher, enum filter_on on, const struct profile_site *site)
{
    const char *own = describe_site(site), *op = site->op ? site->op->name : NULL;
    if (map_get(&matcher->families, (uintptr_t)family_of(site)))
        return true;
    if (on != FILTER_ON_RANGE && lies_in_named_operator(matcher, site))
        return true;
    switch (on) {
    case FILTER_ON_KERNEL:
        return name_matches(matcher, own);
    case FILTER_ON_OPERATOR:
    case FILTER_ON_FAMILY:
        return name_matches(matcher, op ? op : own);
    case FILTER_ON_MODULE:
        return name_matches(matcher, modules_name_of(site));
    case FILTER_ON_RANGE:
        return range_matches(matcher, site->range);
    default:
        return (on == FILTER_ON_BUCKET && name_matches(matcher, site->bucket)) || name_matches(matcher, own) ||
               name_matches(matcher, op);
    }
}

struct node_times {
    double all, kept;
    bool any_kept;
};

/* A launch stays with its nodes, and stands for as much of their time as is left. */
static void keep_launches(struct profile *profile, bool *keep)
{
    struct node_times *graphs = memory_zeroed(profile->graphs.count, sizeof *graphs);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (!site->graph || (site->kind != SITE_KERNEL && site->kind != SITE_COPY))
            continue;
        graphs[site->graph->index].all += (double)site->totals.sum;
        graphs[site->graph->index].kept += keep[i] ? (double)site->totals.sum : 0;
        graphs[site->graph->index].any_kept |= keep[i];
    }
    for (size_t i = 0; i < profile->sites.count; i++) {
        struct profile_site *site = profile->sites.items[i];
        if (site->kind != SITE_GRAPH || !site->graph || keep[i] || site->totals.timed)
            continue;
        const struct node_times *nodes = &graphs[site->graph->index];
        keep[i] = nodes->any_kept;
        if (nodes->kept < nodes->all)
            site->totals.amount = (uint64_t)((double)site->totals.amount * (nodes->kept / nodes->all));
    }
    free(graphs);
}

static bool splits_calls(const struct profile *profile, const bool *keep)
{
    struct map kept = {0};
    bool splits = false;
    for (size_t i = 0; i < profile->sites.count; i++)
        if (keep[i] && profile_on_gpu(profile->sites.items[i]) && profile->sites.items[i]->op)
            map_add(&kept, (uintptr_t)profile->sites.items[i]->op);
    for (size_t i = 0; i < profile->sites.count; i++)
        splits |= !keep[i] && profile_on_gpu(profile->sites.items[i]) &&
                  map_get(&kept, (uintptr_t)profile->sites.items[i]->op);
    map_free(&kept);
    return splits;
}

double selection_keep(struct profile *profile, const bool *keep)
{
    for (size_t p = 0; p < profile->processes.count; p++) {
        struct profile_process *process = profile->processes.items[p];
        size_t kept = 0;
        for (size_t i = 0; i < process->timeline.count; i++)
            if (keep[process->timeline.items[i].site->index])
                process->timeline.items[kept++] = process->timeline.items[i];
        process->timeline.count = kept;
    }
    double all_ns = 0, kept_ns = 0;
    size_t kept = 0;
    for (size_t i = 0; i < profile->sites.count; i++) {
        struct profile_site *site = profile->sites.items[i];
        double ns = profile_on_gpu(site) ? (double)site->totals.sum : 0;
        all_ns += ns;
        if (!keep[i]) {
            totals_free(&site->totals);
            continue;
        }
        kept_ns += ns;
        site->index = kept;
        profile->sites.items[kept++] = site;
    }
    profile->sites.count = kept;
    return units_ratio(kept_ns, all_ns);
}

static void name_selection(struct profile *profile, const struct selection *selection, double share)
{
    struct buffer text = {0};
    if (profile->selection)
        buffer_format(&text, "%s ", profile->selection);
    if (selection->filter)
        buffer_format(&text, "--filter %s ", selection->filter);
    if (selection->graph)
        buffer_format(&text, "--graph %s ", selection->graph);
    buffer_format(&text, "%s(%s of GPU time)", selection->eager ? "--eager " : "", units_share(share).text);
    profile->selection = profile_string(profile, buffer_text(&text));
    profile->sites_removed = true;
    buffer_free(&text);
}

bool selection_apply(struct profile *profile, const struct selection *selection, struct error *error)
{
    struct lookup found = {0};
    struct matcher matcher = {0};
    if (!selection->filter && !selection->graph && !selection->eager)
        return true;
    if (selection->graph && !lookup_id(profile, selection->graph, &found, error))
        return false;
    if (selection->graph && !found.graph)
        return error_set(error, "%s is not a graph's ID; 'khook report --by graph' lists them", selection->graph);
    if (selection->filter && !compile(&matcher.pattern, selection->filter, error))
        return false;
    if (selection->filter)
        want_families(&matcher, profile, selection);

    bool *keep = memory_zeroed(profile->sites.count, sizeof *keep);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        keep[i] = (!found.graph || (site->graph && site->graph->whole == found.graph->whole)) &&
                  !(selection->eager && (site->graph || site->kind == SITE_GRAPH)) &&
                  (!selection->filter || site_matches(&matcher, selection->filter_on, site));
    }
    if (selection->filter && (selection->filter_on != FILTER_ON_RANGE || matcher.families.count)) {
        keep_launches(profile, keep);
        profile->calls_split = splits_calls(profile, keep);
    }
    profile->is_filtered = selection->filter;
    name_selection(profile, selection, selection_keep(profile, keep));
    free(keep);
    map_free(&matcher.answers);
    map_free(&matcher.whole_answers);
    map_free(&matcher.families);
    if (selection->filter)
        regfree(&matcher.pattern);
    return true;
}
