#include "report/analyze/families.h"

#include "report/analyze/family_terms.h"
#include "report/analyze/groupings.h"
#include "report/base/units.h"
#include "report/read/ids.h"

struct finder {
    struct profile *profile;
    struct map hashes;
};

static void add_family(const struct family_split *split, const struct family_member *members, size_t count,
                       uint64_t hash)
{
    struct finder *finder = split->context;
    struct family *family = arena_zeroed(&finder->profile->arena, 1, sizeof *family);
    while (!map_add(&finder->hashes, hash))
        hash = hash_word(hash, 1);
    family->hash = hash;
    family_terms_find(family, split, members, count, &finder->profile->arena);
    for (size_t i = 0; i < count; i++)
        members[i].op->family = family;
    VECTOR_PUSH(finder->profile->families, family);
}

static void split_outline(struct finder *finder, struct family_member *members, size_t count)
{
    struct family_split split = {.found = add_family, .context = finder};
    outline_read(&split.outline, members[0].op);
    outline_roles(&split.outline, members[0].op, split.roles);
    size_t width = split.outline.count;
    int64_t *sizes = memory_zeroed(count * width, sizeof *sizes);
    for (size_t i = 0; i < count; i++) {
        struct outline outline;
        outline_read(&outline, members[i].op);
        members[i].sizes = sizes + i * width;
        for (size_t size = 0; size < width && size < outline.count; size++) {
            sizes[i * width + size] = *outline.sizes[size].number;
            if (outline.sizes[size].owner->varies) {
                split.varies[size] = true;
                split.roles[size] = ROLE_DETAIL;
            }
        }
    }
    family_split(&split, members, count);
    free(sizes);
}

static int by_outline(const void *left, const void *right)
{
    const struct family_member *a = left, *b = right;
    int order = COMPARE(a->key, b->key);
    return order ? order : COMPARE(a->value, b->value);
}

static void assign_ids(struct profile *profile)
{
    id_list ids = {0};
    for (size_t i = 0; i < profile->families.count; i++)
        VECTOR_PUSH(ids, (struct id_request){profile->families.items[i]->hash, profile->families.items[i]->id});
    ids_assign(&ids, 'f');
    free(ids.items);
}

void families_assign(struct profile *profile)
{
    VECTOR(struct family_member) members = {0};
    bool *seen = memory_zeroed(profile->operators.count, sizeof *seen);
    for (size_t i = 0; i < profile->sites.count; i++) {
        const struct profile_site *site = profile->sites.items[i];
        if (!site->op || (site->kind != SITE_KERNEL && site->kind != SITE_COPY) || seen[site->op->index])
            continue;
        seen[site->op->index] = true;
        struct outline outline;
        outline_read(&outline, site->op);
        VECTOR_PUSH(members, (struct family_member){.op = profile->operators.items[site->op->index],
                                                    .key = outline.hash,
                                                    .value = (int64_t)site->op->hash});
    }
    VECTOR_SORT(members, by_outline);
    struct finder finder = {profile, {0}};
    for (size_t first = 0, end = 0; first < members.count; first = end) {
        while (end < members.count && members.items[end].key == members.items[first].key)
            end++;
        split_outline(&finder, members.items + first, end - first);
    }
    assign_ids(profile);
    map_free(&finder.hashes);
    free(members.items);
    free(seen);
}

bool family_is_listed(const struct family *family, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, "|");
        if (length == strlen(family->id) && !strncasecmp(list, family->id, length))
            return true;
        list += length + (list[length] == '|');
    }
    return false;
}

void family_span_widen(struct family_span *span, struct family_span more)
{
    span->min = more.min < span->min ? more.min : span->min;
    span->max = more.max > span->max ? more.max : span->max;
}

struct family_span family_span_over(const struct profile_site *const *sites, size_t count, size_t letter)
{
    struct family_span all = {INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < count; i++)
        family_span_widen(&all, sites[i]->op->family_sizes[letter]);
    return all;
}

double family_mean_size(const struct group *call)
{
    return (double)call->heaviest->op->family_sizes[0].min;
}

static void describe_size(struct buffer *text, int64_t size)
{
    if (size < 0)
        buffer_format(text, "%lld", (long long)size);
    else
        buffer_add(text, units_count((uint64_t)size).text);
}

void family_describe_span(struct buffer *text, struct family_span span)
{
    describe_size(text, span.min);
    if (span.max == span.min)
        return;
    buffer_add(text, span.min < 0 ? " to " : "-");
    describe_size(text, span.max);
}

void family_describe_shapes(struct buffer *text, const struct group *row)
{
    if (row->family)
        describe_shapes_with(text, row->family->model, &row->family->terms);
}

void family_describe_sizes(struct buffer *text, const struct group *row)
{
    if (family_row_moves(row))
        family_describe_span(text, family_span_over(row->sites.items, row->sites.count, 0));
}

static uint64_t family_handle(const struct profile_site *site)
{
    return family_of(site) ? (uintptr_t)family_of(site) : grouping_op.handle(site);
}

static void identify_family(struct group *row, const struct profile_site *site)
{
    grouping_op.identify(row, site);
    row->family = family_of(site);
    if (row->family) {
        row->id = row->family->id;
        row->key = row->family->hash;
    }
}

static uint64_t count_calls(const struct profile_site *site)
{
    return grouping_op.count_calls(site);
}

static void finish_family(struct group *row)
{
    const char *id = row->id;
    grouping_name.finish(row);
    row->id = id;
}

const struct grouping grouping_family = {
    .belongs = groupings_is_gpu_time,
    .handle = family_handle,
    .identify = identify_family,
    .count_calls = count_calls,
    .finish = finish_family,
};
