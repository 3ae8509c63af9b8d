#include "report/repro/draft.h"

#include "report/analyze/cost_call.h"
#include "report/repro/strides.h"

/* A smaller one is left as it is, with the very page numbers that were sampled. */
#define LARGE_CACHE_BYTES (64 << 20)

void draft_start(struct draft *draft, const struct profile_operator *op, const struct profile_sample *sample,
                 struct arena *arena)
{
    size_t kept = sample ? sample->tensor_count : 0;
    *draft = (struct draft){.arena = arena,
                            .op = arena_copy(arena, op, sizeof *op),
                            .tensors = arena_zeroed(arena, kept + ROLE_INDEX_COUNT, sizeof *draft->tensors),
                            .sampled = sample};
    draft->op->arguments = arena_copy(arena, op->arguments, op->argument_count * sizeof *op->arguments);
    role_call_read(&draft->call, draft->op);
    draft->sample = (struct profile_sample){.call = draft->op, .tensors = draft->tensors};
    for (size_t i = 0; i < kept; i++)
        if (!sample->tensors[i].absence)
            draft->tensors[draft->sample.tensor_count++] = sample->tensors[i];
}

void draft_drop_contents(struct draft *draft)
{
    draft->sample.tensor_count = 0;
    draft->sampled = false;
}

static struct profile_value *argument_at(struct draft *draft, uint32_t position)
{
    return (struct profile_value *)&draft->op->arguments[position];
}

/* A Triton kernel gets strides as arguments too, so they stay wherever they can. */
void draft_resize_argument(struct draft *draft, uint32_t position, uint32_t axis, int64_t size)
{
    struct profile_value *tensor = argument_at(draft, position);
    if (tensor->kind != VALUE_TENSOR || axis >= tensor->count || tensor->shape[axis] == size)
        return;
    int64_t *shape = arena_copy(draft->arena, tensor->shape, tensor->count * sizeof *shape);
    shape[axis] = size;
    if (axis && tensor->strides)
        tensor->strides = strides_for_shape(draft->arena, tensor, shape);
    tensor->shape = shape;
}

void draft_resize(struct draft *draft, enum role role, uint32_t axis, int64_t size)
{
    if (role_value(&draft->call, role))
        draft_resize_argument(draft, role_position(&draft->call, role), axis, size);
}

void draft_grow(struct draft *draft, enum role role, uint32_t axis, int64_t size)
{
    const struct profile_value *tensor = role_tensor(&draft->call, role);
    if (tensor && axis < tensor->count && tensor->shape[axis] < size)
        draft_resize(draft, role, axis, size);
}

void draft_set_integer(struct draft *draft, enum role role, int64_t value)
{
    if (!role_value(&draft->call, role))
        return;
    struct profile_value *argument = argument_at(draft, role_position(&draft->call, role));
    *argument = (struct profile_value){.name = argument->name, .kind = VALUE_INT, .integer = value};
}

void draft_set_text(struct draft *draft, enum role role, const char *text)
{
    if (!draft->call.binding.place[role])
        return;
    struct profile_value *argument = argument_at(draft, role_position(&draft->call, role));
    *argument = (struct profile_value){.name = argument->name, .kind = VALUE_STRING, .text = text};
}

bool draft_lacks(const struct draft *draft, enum role role)
{
    return role_tensor(&draft->call, role) && !role_contents(&draft->call, role, &draft->sample);
}

int64_t *draft_fill(struct draft *draft, enum role role, int64_t rows, int64_t columns)
{
    int64_t *elements = arena_zeroed(draft->arena, (size_t)(rows * columns), sizeof *elements);
    draft->tensors[draft->sample.tensor_count++] =
        (struct sample_tensor){role_position(&draft->call, role), ABSENCE_NONE, rows, columns, elements};
    return elements;
}

const char *draft_fixed_batch(const struct draft *draft)
{
    if (!draft->call.layout->per_token)
        return "khook does not know how this operator's other tensors follow its batch";
    for (uint32_t i = 0; i < draft->op->argument_count; i++)
        if (profile_is_tensor_list(&draft->op->arguments[i]))
            return "its tensor descriptors would not follow its batch";
    return NULL;
}

static int ascending(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* The distinct groups of `size` entries that are named, in order. */
static size_t list_groups(int64_t *groups, const struct sample_tensor *entries, int64_t size)
{
    size_t count = 0, distinct = 0;
    for (int64_t i = 0; i < sample_element_count(entries); i++)
        if (entries->elements[i] >= 0)
            groups[count++] = entries->elements[i] / size;
    /* The rest of a table is zero, and engines keep that page free. */
    groups[count++] = 0;
    qsort(groups, count, sizeof *groups, ascending);
    for (size_t i = 0; i < count; i++)
        if (!distinct || groups[i] != groups[distinct - 1])
            groups[distinct++] = groups[i];
    return distinct;
}

void draft_fit_cache(struct draft *draft, enum role role, const struct kv_cache *cache)
{
    struct sample_tensor *entries = (struct sample_tensor *)role_contents(&draft->call, role, &draft->sample);
    const struct profile_value *keys = role_tensor(&draft->call, ROLE_KEYS);
    /* A group is the least that holds whole entries and whole rows of the cache. */
    int64_t group_tokens = role_most(cache->entry_tokens, cache->row_tokens);
    int64_t size = group_tokens / cache->entry_tokens, count = sample_element_count(entries);
    int64_t *groups = memory_zeroed((size_t)count + 1, sizeof *groups);
    size_t used = list_groups(groups, entries, size);
    if (value_bytes(keys) > LARGE_CACHE_BYTES || groups[used - 1] >= cache->entries / size) {
        int64_t *elements = arena_copy(draft->arena, entries->elements, (size_t)count * sizeof *elements);
        for (int64_t *entry = elements; entry < elements + count; entry++) {
            int64_t group = *entry / size;
            const int64_t *found = *entry < 0 ? NULL : bsearch(&group, groups, used, sizeof group, ascending);
            if (found)
                *entry = (found - groups) * size + *entry % size;
        }
        entries->elements = elements;
        draft->cache_rows = keys->shape[0];
        draft_resize(draft, ROLE_KEYS, 0, (int64_t)used * (group_tokens / cache->row_tokens));
        draft_resize(draft, ROLE_VALUES, 0, keys->shape[0]);
    }
    free(groups);
}
