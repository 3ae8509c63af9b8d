#include "report/analyze/lookup.h"
#include "report/analyze/families.h"
#include "report/analyze/groupings.h"
#include "report/base/names.h"

#define LEAST_DIGITS 3

struct search {
    uint64_t prefix;
    unsigned shift;
    const char *first, *second; /* IDs that match */
};

static bool offer(struct search *search, uint64_t hash, const char *id)
{
    if (hash >> search->shift != search->prefix)
        return false;
    if (search->first)
        search->second = id;
    else
        search->first = id;
    return true;
}

/* With or without its namespace. */
static bool is_called(const char *whole, const char *name)
{
    const char *colons = strstr(whole, "::");
    return strcmp(whole, name) == 0 || (colons && strcmp(colons + 2, name) == 0);
}

static bool kernel_is_called(const struct profile_kernel *kernel, const char *name)
{
    char *brief = names_short(kernel->name);
    bool is = is_called(brief, name) || strcmp(kernel->name, name) == 0 || strcmp(kernel->symbol, name) == 0;
    free(brief);
    return is;
}

/* The heaviest call of the operator of that name, or else the heaviest kernel. */
static bool find_by_name(const struct profile *profile, const char *name, struct lookup *found)
{
    struct groups groups;
    groups_build(&groups, profile, &grouping_op);
    for (size_t i = 0; i < groups.rows.count && !found->op; i++) {
        const struct profile_operator *op = groups.rows.items[i]->heaviest->op;
        found->op = op && op->source != SOURCE_KERNEL && is_called(op->name, name) ? op : NULL;
    }
    groups_free(&groups);
    groups_build(&groups, profile, &grouping_kernel);
    for (size_t i = 0; i < groups.rows.count && !found->op && !found->kernel; i++) {
        const struct profile_kernel *kernel = groups.rows.items[i]->heaviest->kernel;
        found->kernel = kernel && kernel_is_called(kernel, name) ? kernel : NULL;
    }
    groups_free(&groups);
    return found->op || found->kernel;
}

bool lookup_is_like_id(const char *word, size_t least_digits)
{
    size_t digits = *word ? strspn(word + 1, "0123456789abcdefABCDEF") : 0;
    return *word && strchr("kogfKOGF", *word) && !word[1 + digits] && digits >= least_digits && digits <= 16;
}

/* Gives the name of the table that lists IDs with that letter. */
static const char *find_by_id(const struct profile *profile, int letter, struct search *search, struct lookup *found)
{
    switch (letter) {
    case 'k':
        for (size_t i = 0; i < profile->kernels.count; i++)
            if (offer(search, profile->kernels.items[i]->hash, profile->kernels.items[i]->id))
                found->kernel = profile->kernels.items[i];
        return "kernel";
    case 'o':
        for (size_t i = 0; i < profile->operators.count; i++)
            if (offer(search, profile->operators.items[i]->hash, profile->operators.items[i]->id))
                found->op = profile->operators.items[i];
        return "op";
    case 'f':
        for (size_t i = 0; i < profile->families.count; i++)
            if (offer(search, profile->families.items[i]->hash, profile->families.items[i]->id))
                found->family = profile->families.items[i];
        return "family";
    default:
        for (size_t i = 0; i < profile->graphs.count; i++)
            if (offer(search, profile->graphs.items[i]->hash, profile->graphs.items[i]->id))
                found->graph = profile->graphs.items[i];
        return "graph";
    }
}

bool lookup_id(const struct profile *profile, const char *id, struct lookup *found, struct error *error)
{
    *found = (struct lookup){0};
    int letter = *id | 32;
    bool like_id = lookup_is_like_id(id, LEAST_DIGITS);
    /* A kernel may well be called "fade" or "f16f32". */
    if ((!like_id || letter == 'f') && find_by_name(profile, id, found))
        return true;
    if (!like_id)
        return error_set(error,
                         "'%s' is not an ID, nor a name in this profile; 'khook report --by kernel', '--by op', "
                         "'--by family' and '--by graph' list them",
                         id);

    struct search search = {.prefix = strtoull(id + 1, NULL, 16), .shift = 64 - 4 * (unsigned)strlen(id + 1)};
    const char *table = find_by_id(profile, letter, &search, found);
    if (search.second)
        return error_set(error, "%s could be %s or %s; give more of it", id, search.first, search.second);
    if (!search.first)
        return error_set(error, "%s is not in this profile; 'khook report --by %s' lists the IDs that are", id, table);
    return true;
}

bool lookup_matches(const struct lookup *found, const struct profile_site *site)
{
    if (found->kernel)
        return site->kernel == found->kernel;
    if (found->graph)
        return site->graph && site->graph->whole == found->graph->whole;
    if (found->family)
        return family_of(site) == found->family;
    /* As in the tables, a graph's time is its nodes' or nobody's, whichever operator launched it. */
    if (site->kind == SITE_GRAPH)
        return false;
    for (const struct profile_chain *call = site->library; call; call = call->outer)
        if (call->op == found->op)
            return true;
    return site->op == found->op;
}
