/* Lengths and pages for attention, and slots for a write to its cache. */
#include "report/repro/make_up.h"

#define KEYS_IN_A_SPLIT 256

struct batch {
    struct sequence *sequences;
    int64_t count;
};

/* The sums and the greatest values over a batch. */
struct extent {
    int64_t queries, stored_keys;
    int64_t longest_query, longest_keys;
};

static struct extent extent_of(const struct attention *attention, struct batch batch)
{
    struct extent extent = {0};
    for (const struct sequence *one = batch.sequences; one < batch.sequences + batch.count; one++) {
        extent.queries = role_least(extent.queries + one->queries, ROLE_LARGEST);
        extent.stored_keys = role_least(extent.stored_keys + attention_stored_keys(attention, *one), ROLE_LARGEST);
        extent.longest_query = role_most(extent.longest_query, one->queries);
        extent.longest_keys = role_most(extent.longest_keys, one->keys);
    }
    return extent;
}

/* One of `count` parts of a total. If the longest is known, the first is that long and the rest are even. */
static int64_t part_of(int64_t total, int64_t longest, int64_t count, int64_t index)
{
    if (longest > 0 && longest <= total / count)
        return longest;
    if (longest > 0 && count > 1) {
        int64_t first = role_least(longest, role_most(total - (count - 1), 1));
        if (!index)
            return role_least(first, total);
        total = role_most(total - first, 0);
        count--;
        index--;
    }
    return total / count + (index < total % count);
}

static bool keys_are_packed(const struct attention *attention)
{
    const struct profile_value *keys = role_tensor(&attention->call, ROLE_KEYS);
    return keys && !attention->paged && (keys->count == 3 || attention->token_axis);
}

static int64_t guess_packed_keys(const struct attention *attention, int64_t index, int64_t queries)
{
    const struct role_call *call = &attention->call;
    int64_t total = role_tensor(call, ROLE_KEYS)->shape[attention->token_axis];
    if (total == attention->query_rows || !role_tensor(call, ROLE_KEY_OFFSETS))
        return queries;
    return part_of(total, role_integer(call, ROLE_LONGEST_KEYS, 0), attention->sequences, index);
}

static int64_t guess_listed_keys(const struct draft *draft, const struct attention *attention, int64_t index,
                                 int64_t queries)
{
    int64_t listed = role_elements_from(role_tensor(&draft->call, ROLE_SLOT_LIST), 0);
    int64_t stored = part_of(listed, 0, attention->sequences, index);
    if (draft->in_graph)
        stored = role_least(stored, draft->usual_context);
    return stored + (role_tensor(&draft->call, ROLE_NEW_KEYS) ? queries : 0);
}

static int64_t guess_keys(const struct draft *draft, const struct attention *attention, int64_t index, int64_t queries)
{
    const struct role_call *call = &draft->call;
    const struct profile_value *keys = role_tensor(call, ROLE_KEYS), *table = role_tensor(call, ROLE_PAGE_TABLE);
    if (keys_are_packed(attention))
        return guess_packed_keys(attention, index, queries);
    if (role_tensor(call, ROLE_SLOT_LIST))
        return guess_listed_keys(draft, attention, index, queries);
    double room = keys ? (double)keys->shape[1] : (double)ROLE_LARGEST;
    if (table)
        room = (double)table->shape[1] * (double)attention->cache.entry_tokens;
    /* In a graph the longest is only a bound, the model's own. Elsewhere some sequence is that long. */
    int64_t longest = role_integer(call, ROLE_LONGEST_KEYS, 0), length = draft->usual_context;
    if (longest > 0 && (longest < length || (!index && !draft->in_graph && (double)longest < room)))
        length = longest;
    return role_most((double)length < room ? length : (int64_t)room, queries);
}

static void guess_batch(const struct draft *draft, const struct attention *attention, struct batch batch)
{
    int64_t longest =
        role_tensor(&draft->call, ROLE_QUERY_OFFSETS) ? role_integer(&draft->call, ROLE_LONGEST_QUERY, 0) : 0;
    for (int64_t i = 0; i < batch.count; i++) {
        int64_t queries = part_of(attention->query_rows, longest, batch.count, i);
        batch.sequences[i] = (struct sequence){queries, guess_keys(draft, attention, i, queries)};
    }
}

/* The sequences that have queries, taken in turn. */
static struct batch repeat_batch(struct draft *draft, struct batch old)
{
    struct batch batch = {arena_zeroed(draft->arena, (size_t)draft->change.size, sizeof *old.sequences),
                          draft->change.size};
    int64_t active = 0;
    for (int64_t i = 0; i < old.count; i++)
        if (old.sequences[i].queries)
            old.sequences[active++] = old.sequences[i];
    for (int64_t i = 0; i < batch.count; i++)
        batch.sequences[i] = active ? old.sequences[i % active] : (struct sequence){1, draft->usual_context};
    return batch;
}

static void set_context(const struct draft *draft, const struct attention *attention, struct batch batch)
{
    bool queries_can_change = role_tensor(&draft->call, ROLE_QUERY_OFFSETS);
    for (struct sequence *one = batch.sequences; one < batch.sequences + batch.count; one++) {
        bool attends_to_itself = keys_are_packed(attention) && one->queries == one->keys;
        if (queries_can_change && (attends_to_itself || one->queries > draft->change.context))
            one->queries = draft->change.context;
        one->keys = one->queries ? role_most(draft->change.context, one->queries) : 0;
    }
}

static void resize_listed(struct draft *draft, const char *names, uint32_t axis, int64_t size)
{
    for (uint32_t i = 0; i < draft->op->argument_count; i++)
        if (roles_lists(names, role_argument_name(draft->op, i)))
            draft_resize_argument(draft, i, axis, size);
}

static void resize_queries(struct draft *draft, const struct attention *attention, struct batch batch, int64_t rows)
{
    static const enum role PER_TOKEN[] = {ROLE_INPUT, ROLE_INPUT_REST, ROLE_NEW_KEYS, ROLE_NEW_VALUES};
    static const enum role PER_SEQUENCE[] = {ROLE_QUERY_LENGTHS, ROLE_KEY_LENGTHS, ROLE_SPLITS, ROLE_PAGE_TABLE};
    int64_t first_size = role_tensor(&draft->call, ROLE_QUERY_OFFSETS) ? rows : batch.count;
    for (size_t i = 0; i < COUNT_OF(PER_TOKEN); i++)
        draft_resize(draft, PER_TOKEN[i], attention->token_axis, first_size);
    resize_listed(draft, draft->call.layout->per_token, attention->token_axis, first_size);
    for (size_t i = 0; i < COUNT_OF(PER_SEQUENCE); i++)
        draft_resize(draft, PER_SEQUENCE[i], 0, batch.count);
    resize_listed(draft, draft->call.layout->per_sequence, 0, batch.count);
    draft_resize(draft, ROLE_QUERY_OFFSETS, 0, batch.count + 1);
    draft_resize(draft, ROLE_KEY_OFFSETS, 0, batch.count + 1);
    draft_set_integer(draft, ROLE_SEQUENCES, batch.count);
}

static void resize_keys(struct draft *draft, const struct attention *attention, struct batch batch,
                        struct extent extent)
{
    if (attention->paged)
        return;
    for (enum role role = ROLE_KEYS; role <= ROLE_VALUES; role++) {
        if (keys_are_packed(attention)) {
            draft_resize(draft, role, attention->token_axis, extent.stored_keys);
        } else {
            draft_grow(draft, role, 1, extent.longest_keys);
            draft_resize(draft, role, 0, batch.count);
        }
    }
}

/* The grid's size along the axis that follows the batch. */
static int64_t grid_size(const struct draft *draft, int64_t sequences, int64_t rows)
{
    if (draft->call.layout->grid == GRID_ROWS_X)
        return rows;
    if (draft->call.layout->grid == GRID_QUERY_TILES_X)
        return rows / role_most(role_integer(&draft->call, ROLE_TILE_ROWS, 1), 1) + sequences;
    return sequences;
}

static uint32_t *grid_axis(struct draft *draft)
{
    return &draft->grid[draft->call.layout->grid == GRID_SEQUENCES_Y];
}

static void follow_grid(struct draft *draft, struct batch batch, int64_t rows, int64_t longest_query)
{
    int64_t tile = role_integer(&draft->call, ROLE_TILE_ROWS, 0);
    if (draft->call.layout->grid == GRID_OWN)
        return;
    *grid_axis(draft) = (uint32_t)grid_size(draft, batch.count, rows);
    if (draft->call.layout->grid == GRID_SEQUENCES_X && tile > 0)
        draft->grid[2] = (uint32_t)role_tiles(longest_query, tile);
}

static const char *change_batch(struct draft *draft, const struct attention *attention, struct batch *batch)
{
    if (draft_fixed_batch(draft))
        return draft_fixed_batch(draft);
    if (draft->change.size > ATTENTION_MOST_SEQUENCES)
        return "a batch has at most 1,048,576 sequences";
    if (draft->call.layout->grid != GRID_OWN && !draft->needs_grid &&
        *grid_axis(draft) != grid_size(draft, batch->count, attention->query_rows))
        return "its grid does not follow its batch as khook expects";
    if (draft->change.size)
        *batch = repeat_batch(draft, *batch);
    if (draft->change.context)
        set_context(draft, attention, *batch);
    struct extent extent = extent_of(attention, *batch);
    if (extent.queries > INT32_MAX || extent.stored_keys > INT32_MAX)
        return "its lengths would add up to more than 32 bits hold";
    int64_t rows = extent.queries;
    if (!draft->change.size && !keys_are_packed(attention))
        rows = role_most(rows, attention->query_rows);
    draft_drop_contents(draft);
    resize_queries(draft, attention, *batch, rows);
    resize_keys(draft, attention, *batch, extent);
    follow_grid(draft, *batch, rows, extent.longest_query);
    draft_set_integer(draft, ROLE_LONGEST_QUERY, extent.longest_query);
    if (!draft->in_graph)
        draft_set_integer(draft, ROLE_LONGEST_KEYS, extent.longest_keys);
    return NULL;
}

static void write_lengths(struct draft *draft, const struct attention *attention, struct batch batch, bool of_keys)
{
    enum role offsets_role = of_keys ? ROLE_KEY_OFFSETS : ROLE_QUERY_OFFSETS;
    enum role lengths_role = of_keys ? ROLE_KEY_LENGTHS : ROLE_QUERY_LENGTHS;
    int64_t *offsets = NULL, *lengths = NULL, offset_count = 0, sum = 0;
    if (draft_lacks(draft, offsets_role)) {
        offset_count = role_least(role_elements_from(role_tensor(&draft->call, offsets_role), -1), batch.count + 1);
        offsets = draft_fill(draft, offsets_role, 1, offset_count);
    }
    if (draft_lacks(draft, lengths_role))
        lengths = draft_fill(draft, lengths_role, 1, batch.count);
    for (int64_t i = 0; i < batch.count; i++) {
        int64_t length = of_keys ? attention_stored_keys(attention, batch.sequences[i]) : batch.sequences[i].queries;
        sum = role_least(sum + length, ROLE_LARGEST);
        if (offsets && i + 1 < offset_count)
            offsets[i + 1] = sum;
        if (lengths)
            lengths[i] = length;
    }
}

/* Page 0 stays free, as in the engines. */
static const char *write_page_table(struct draft *draft, const struct attention *attention, struct batch batch,
                                    struct extent extent)
{
    int64_t size = attention->cache.entry_tokens, columns = role_tiles(extent.longest_keys, size), next = 1;
    if (columns > DRAFT_MOST_ELEMENTS / batch.count)
        return "its page table would have more than 16 million entries";
    draft_grow(draft, ROLE_PAGE_TABLE, 1, columns);
    const struct profile_value *table = role_tensor(&draft->call, ROLE_PAGE_TABLE);
    if (table && table->strides)
        draft_set_integer(draft, ROLE_TABLE_STRIDE, table->strides[0]);
    int64_t *pages = draft_fill(draft, ROLE_PAGE_TABLE, batch.count, columns);
    for (int64_t i = 0; i < batch.count; i++)
        for (int64_t page = 0; page < role_tiles(batch.sequences[i].keys, size); page++)
            pages[i * columns + page] = next++;
    return NULL;
}

static const char *write_slot_list(struct draft *draft, struct batch batch)
{
    int64_t count = sample_flat_element(role_contents(&draft->call, ROLE_KEY_OFFSETS, &draft->sample), batch.count);
    if (count < 0 || count > DRAFT_MOST_ELEMENTS)
        return "its list of slots would have more than 16 million entries";
    draft_grow(draft, ROLE_SLOT_LIST, 0, count);
    int64_t *slots = draft_fill(draft, ROLE_SLOT_LIST, 1, count);
    for (int64_t i = 0; i < count; i++)
        slots[i] = i + 1;
    return NULL;
}

static void write_splits(struct draft *draft, struct batch batch)
{
    const struct profile_value *partials = role_tensor(&draft->call, ROLE_PARTIALS);
    int64_t most = partials && partials->count > 2 ? partials->shape[2] : 1;
    int64_t *splits = draft_fill(draft, ROLE_SPLITS, 1, batch.count);
    for (int64_t i = 0; i < batch.count; i++)
        splits[i] = role_most(role_least(role_tiles(batch.sequences[i].keys, KEYS_IN_A_SPLIT), most), 1);
}

static void raise_to(struct draft *draft, enum role role, int64_t least)
{
    draft_set_integer(draft, role, role_most(role_integer(&draft->call, role, 0), least));
}

static const char *write_contents(struct draft *draft, const struct attention *attention, struct batch batch)
{
    struct extent extent = extent_of(attention, batch);
    const char *fault = NULL;
    write_lengths(draft, attention, batch, false);
    write_lengths(draft, attention, batch, true);
    raise_to(draft, ROLE_LONGEST_QUERY, extent.longest_query);
    raise_to(draft, ROLE_LONGEST_KEYS, extent.longest_keys);
    if (draft_lacks(draft, ROLE_SPLITS))
        write_splits(draft, batch);
    if (draft_lacks(draft, ROLE_PAGE_TABLE))
        fault = write_page_table(draft, attention, batch, extent);
    if (draft_lacks(draft, ROLE_SLOT_LIST))
        fault = write_slot_list(draft, batch);
    if (!fault && attention->paged)
        draft_fit_cache(draft,
                        role_contents(&draft->call, ROLE_PAGE_TABLE, &draft->sample) ? ROLE_PAGE_TABLE : ROLE_SLOT_LIST,
                        &attention->cache);
    return fault;
}

const char *make_up_attention(struct draft *draft)
{
    struct attention attention;
    if (!attention_read(&attention, &draft->call))
        return "its tensors' sizes are not those of attention";
    struct batch batch = {arena_zeroed(draft->arena, (size_t)attention.sequences, sizeof *batch.sequences),
                          attention.sequences};
    const char *fault = NULL;
    if (draft->sampled)
        fault = attention_sequences(&attention, &draft->sample, batch.sequences);
    else
        guess_batch(draft, &attention, batch);
    if (!fault && (draft->change.context || draft->change.size))
        fault = change_batch(draft, &attention, &batch);
    else if (draft->needs_grid)
        follow_grid(draft, batch, attention.query_rows, extent_of(&attention, batch).longest_query);
    return fault ? fault : write_contents(draft, &attention, batch);
}

const char *make_up_cache_write(struct draft *draft)
{
    static const enum role PER_TOKEN[] = {ROLE_INPUT, ROLE_INPUT_REST, ROLE_SLOTS};
    struct kv_cache cache;
    if (!attention_read_written_cache(&cache, &draft->call))
        return "its tensors' sizes are not those of a cache";
    for (size_t i = 0; draft->change.size && i < COUNT_OF(PER_TOKEN); i++) {
        draft_resize(draft, PER_TOKEN[i], 0, draft->change.size);
        draft_drop_contents(draft);
    }
    int64_t count = role_elements_from(role_tensor(&draft->call, ROLE_SLOTS), -1);
    if (count > DRAFT_MOST_ELEMENTS)
        return "it would write more than 16 million tokens";
    if (draft->change.size || draft->needs_grid)
        follow_grid(draft, (struct batch){.count = count}, count, 1);
    if (draft_lacks(draft, ROLE_SLOTS)) {
        int64_t *slots = draft_fill(draft, ROLE_SLOTS, 1, count);
        for (int64_t i = 0; i < count; i++)
            slots[i] = cache.row_tokens + i;
    }
    /* A trace has no strings. */
    if (!role_value(&draft->call, ROLE_CACHE_FORMAT))
        draft_set_text(draft, ROLE_CACHE_FORMAT,
                       profile_dtype_bits(role_tensor(&draft->call, ROLE_KEYS)->dtype) == 8 ? "fp8" : "auto");
    draft_fit_cache(draft, ROLE_SLOTS, &cache);
    return NULL;
}
