#include "report/analyze/attention.h"

static bool has(const struct attention *attention, enum role role)
{
    return role_tensor(&attention->call, role);
}

static int64_t size_of(const struct attention *attention, enum role role)
{
    return role_elements_from(role_tensor(&attention->call, role), 0);
}

/* Queries are [token, head, width] or [1, token, head, width] with offsets, and else [sequence, (token,) head, width].
 */
static bool read_queries(struct attention *attention)
{
    const struct profile_value *query = role_tensor(&attention->call, ROLE_INPUT);
    const struct profile_value *rest = role_tensor(&attention->call, ROLE_INPUT_REST);
    if (query->count != 3 && query->count != 4)
        return false;
    attention->heads = query->shape[query->count - 2];
    attention->key_width = role_elements_from(query, -1) + (rest ? role_elements_from(rest, -1) : 0);
    attention->query_rows = query->shape[0] * (query->count == 4 ? query->shape[1] : 1);
    attention->sequences = query->shape[0];
    if (has(attention, ROLE_QUERY_OFFSETS)) {
        attention->token_axis = query->count == 4;
        attention->sequences = size_of(attention, ROLE_QUERY_OFFSETS) - 1;
        if (has(attention, ROLE_QUERY_LENGTHS))
            attention->sequences = role_least(attention->sequences + 1, size_of(attention, ROLE_QUERY_LENGTHS));
        attention->sequences =
            role_least(attention->sequences, role_integer(&attention->call, ROLE_SEQUENCES, ROLE_LARGEST));
    }
    bool is_packed = !attention->token_axis || query->shape[0] == 1;
    return is_packed && attention->sequences > 0 && attention->sequences <= ATTENTION_MOST_SEQUENCES;
}

/* Engines pass a latent cache twice: whole as the keys, and its first columns as the values. */
static bool values_lie_in_keys(const struct profile_value *keys, const struct profile_value *values)
{
    int64_t width = role_elements_from(keys, -1);
    return keys->count == values->count && keys->strides && values->strides && role_elements_from(values, -1) < width &&
           keys->strides[0] == values->strides[0] &&
           values->strides[values->count - 2] == keys->strides[keys->count - 2];
}

static bool read_keys(struct attention *attention)
{
    const struct role_call *call = &attention->call;
    const struct profile_value *keys = role_tensor(call, ROLE_KEYS), *values = role_tensor(call, ROLE_VALUES);
    const struct profile_value *rest = role_tensor(call, ROLE_INPUT_REST);
    if (!keys)
        return call->layout->work == WORK_ATTENTION_MERGE;
    if ((keys->count != 3 && keys->count != 4) || (values && values->count != keys->count))
        return false;
    attention->heads_first = role_integer(call, ROLE_HEADS_FIRST, 0) == 1;
    attention->key_heads = call->layout->cache_has_no_heads ? 1 : keys->shape[keys->count - 2 - attention->heads_first];
    attention->latent = !values || values_lie_in_keys(keys, values);
    attention->value_width = role_integer(call, ROLE_VALUE_WIDTH, rest ? role_elements_from(rest, -1) : 0);
    if (values)
        attention->value_width = role_elements_from(values, -1);
    /* SGLang's prefill of latent attention brings whole keys and values, and reads nothing from its cache. */
    if (has(attention, ROLE_NEW_VALUES))
        attention->value_width = role_elements_from(role_tensor(call, ROLE_NEW_VALUES), -1);
    return attention->value_width > 0;
}

static bool count_entries(struct kv_cache *cache, const struct profile_value *keys)
{
    if (cache->entry_tokens <= 0 || cache->row_tokens <= 0)
        return false;
    cache->entries = keys->shape[0] * cache->row_tokens / cache->entry_tokens;
    return cache->entry_tokens % cache->row_tokens == 0 || cache->row_tokens % cache->entry_tokens == 0;
}

static bool read_cache(struct attention *attention)
{
    const struct role_call *call = &attention->call;
    const struct profile_value *keys = role_tensor(call, ROLE_KEYS), *table = role_tensor(call, ROLE_PAGE_TABLE);
    attention->paged = table || has(attention, ROLE_SLOT_LIST);
    if (!attention->paged)
        return !call->layout->lists_pages;
    if (!keys || (table && (table->count != 2 || table->shape[0] < attention->sequences)))
        return false;
    struct kv_cache *cache = &attention->cache;
    cache->row_tokens =
        keys->count == 4 || call->layout->cache_has_no_heads ? keys->shape[1 + attention->heads_first] : 1;
    cache->entry_tokens =
        table || call->layout->lists_pages ? role_integer(call, ROLE_PAGE_SIZE, cache->row_tokens) : 1;
    bool has_lengths = has(attention, ROLE_KEY_OFFSETS) || (table && has(attention, ROLE_KEY_LENGTHS));
    if (call->layout->lists_pages)
        has_lengths = has(attention, ROLE_KEY_OFFSETS) && has(attention, ROLE_KEY_LENGTHS);
    return has_lengths && count_entries(cache, keys);
}

static int64_t window_side(const struct role_call *call, enum role role)
{
    int64_t side = role_integer(call, role, -1);
    return side < 0 || (side == 0 && call->layout->zero_is_no_window) ? NO_WINDOW : side;
}

/* A kernel that has no such switch is causal. */
static void read_mask(struct attention *attention)
{
    const struct role_call *call = &attention->call;
    int64_t causal = role_integer(call, ROLE_CAUSAL, role_integer(call, ROLE_MASK_MODE, 1));
    int64_t size = role_integer(call, ROLE_WINDOW_SIZE, 0);
    attention->left = size > 0 ? size - 1 : window_side(call, ROLE_WINDOW_LEFT);
    attention->right = size > 0 ? size - 1 : window_side(call, ROLE_WINDOW_RIGHT);
    if (causal)
        attention->right = 0;
    attention->from_top = call->layout->causal_from_top && causal == 1;
}

static bool lengths_are_enough(const struct attention *attention)
{
    static const enum role PER_SEQUENCE[] = {ROLE_QUERY_LENGTHS, ROLE_KEY_LENGTHS, ROLE_SPLITS};
    for (size_t i = 0; i < COUNT_OF(PER_SEQUENCE); i++)
        if (has(attention, PER_SEQUENCE[i]) && size_of(attention, PER_SEQUENCE[i]) < attention->sequences)
            return false;
    return !has(attention, ROLE_KEY_OFFSETS) || size_of(attention, ROLE_KEY_OFFSETS) > attention->sequences;
}

bool attention_read(struct attention *attention, const struct role_call *call)
{
    *attention = (struct attention){.call = *call};
    read_mask(attention);
    return read_queries(attention) && read_keys(attention) && read_cache(attention) && lengths_are_enough(attention);
}

bool attention_has_own_mask(const struct role_call *call)
{
    return role_first_set(call, call->layout->masks) || role_integer(call, ROLE_MASK_MODE, 0) > 1;
}

bool attention_read_written_cache(struct kv_cache *cache, const struct role_call *call)
{
    const struct profile_value *keys = role_tensor(call, ROLE_KEYS), *input = role_tensor(call, ROLE_INPUT);
    if (!keys || keys->count < 2 || !role_elements_from(input, 1))
        return false;
    *cache = (struct kv_cache){.entry_tokens = 1, .row_tokens = 1};
    /* A page's tokens may lie on any axis where the cache holds the keys alone. */
    if (role_tensor(call, ROLE_VALUES))
        cache->row_tokens = role_elements_from(keys, 1) / role_elements_from(input, 1);
    else if (keys->count == 4 || call->layout->cache_has_no_heads)
        cache->row_tokens = keys->shape[1];
    return role_elements_from(role_tensor(call, ROLE_SLOTS), 0) <= input->shape[0] && count_entries(cache, keys);
}

int64_t attention_stored_keys(const struct attention *attention, struct sequence sequence)
{
    return sequence.keys - (has(attention, ROLE_NEW_KEYS) ? sequence.queries : 0);
}

int64_t attention_first_seen(const struct attention *attention, struct sequence sequence)
{
    return attention->from_top ? 0 : role_most(sequence.keys - sequence.queries - attention->left, 0);
}

/* Where a sequence's queries or keys lie among those of all. */
struct stretch {
    int64_t start, length;
};

static bool is_plausible(int64_t number)
{
    return number >= 0 && number <= ROLE_LARGEST;
}

/* Leaves the stretch as it is where there are neither offsets nor lengths. */
static bool read_stretch(const struct sample_tensor *offsets, const struct sample_tensor *lengths, int64_t index,
                         struct stretch *stretch)
{
    if (offsets)
        stretch->start = sample_flat_element(offsets, index);
    if (!is_plausible(stretch->start))
        return false;
    if (lengths)
        stretch->length = sample_flat_element(lengths, index);
    else if (offsets && is_plausible(sample_flat_element(offsets, index + 1)))
        stretch->length = sample_flat_element(offsets, index + 1) - stretch->start;
    else if (offsets)
        return false;
    return is_plausible(stretch->length);
}

static int64_t room_for_keys(const struct attention *attention)
{
    const struct profile_value *keys = role_tensor(&attention->call, ROLE_KEYS);
    if (has(attention, ROLE_SLOT_LIST))
        return size_of(attention, ROLE_SLOT_LIST);
    if (!keys || attention->paged)
        return 2 * ROLE_LARGEST;
    return keys->shape[(keys->count == 4) + attention->heads_first];
}

static bool are_entries(const struct kv_cache *cache, const struct sample_tensor *tensor, int64_t row, int64_t from,
                        int64_t to)
{
    if (from < to && (row >= tensor->rows || to > tensor->columns))
        return false;
    for (int64_t i = from; i < to; i++)
        if (sample_element(tensor, row, i) < 0 || sample_element(tensor, row, i) >= cache->entries)
            return false;
    return true;
}

static const char *check_pages(const struct attention *attention, const struct profile_sample *sample, int64_t index,
                               struct sequence sequence, struct stretch keys)
{
    const struct kv_cache *cache = &attention->cache;
    const struct sample_tensor *list = role_contents(&attention->call, ROLE_SLOT_LIST, sample);
    const struct sample_tensor *table = role_contents(&attention->call, ROLE_PAGE_TABLE, sample);
    if (!attention->paged || !sequence.queries)
        return NULL;
    if (has(attention, ROLE_SLOT_LIST)) {
        bool inside = !list || are_entries(cache, list, 0, keys.start, keys.start + keys.length);
        return inside ? NULL : "it names a slot outside the cache";
    }
    int64_t pages = role_tiles(keys.length, cache->entry_tokens);
    if (pages > role_tensor(&attention->call, ROLE_PAGE_TABLE)->shape[1])
        return "a sequence is longer than its row of the page table";
    if (table &&
        !are_entries(cache, table, index, attention_first_seen(attention, sequence) / cache->entry_tokens, pages))
        return "it names a page outside the cache";
    return NULL;
}

static const char *check_splits(const struct attention *attention, const struct profile_sample *sample, int64_t index)
{
    const struct sample_tensor *splits = role_contents(&attention->call, ROLE_SPLITS, sample);
    const struct profile_value *partials = role_tensor(&attention->call, ROLE_PARTIALS);
    if (!splits || !partials || partials->count < 3)
        return NULL;
    int64_t count = sample_flat_element(splits, index);
    return count >= 1 && count <= partials->shape[2] ? NULL : "a sequence has no splits, or too many";
}

static const char *read_listed_pages(const struct attention *attention, const struct profile_sample *sample,
                                     int64_t index, struct sequence *sequence)
{
    const struct role_call *call = &attention->call;
    int64_t size = attention->cache.entry_tokens;
    int64_t last = sample_flat_element(role_contents(call, ROLE_KEY_LENGTHS, sample), index);
    struct stretch pages = {0};
    if (!read_stretch(role_contents(call, ROLE_KEY_OFFSETS, sample), NULL, index, &pages) ||
        pages.start + pages.length > room_for_keys(attention) || pages.length > ROLE_LARGEST / size)
        return "its pages' offsets fall, or pass the end of their list";
    if (pages.length && (last < 0 || last > size))
        return "a last page has more keys than a page holds";
    sequence->keys = pages.length ? (pages.length - 1) * size + last : 0;
    return check_pages(attention, sample, index, *sequence, pages);
}

static const char *read_sequence(const struct attention *attention, const struct profile_sample *sample, int64_t index,
                                 struct sequence *sequence)
{
    const struct role_call *call = &attention->call;
    const struct profile_value *key_tensor = role_tensor(call, ROLE_KEYS);
    int64_t each = attention->query_rows / attention->sequences;
    struct stretch queries = {index * each, each};
    if (!read_stretch(role_contents(call, ROLE_QUERY_OFFSETS, sample), role_contents(call, ROLE_QUERY_LENGTHS, sample),
                      index, &queries) ||
        queries.start + queries.length > attention->query_rows)
        return "its queries' offsets fall, or pass the end of the queries";

    sequence->queries = queries.length;
    if (call->layout->lists_pages)
        return read_listed_pages(attention, sample, index, sequence);

    struct stretch keys = queries;
    bool is_batched = key_tensor && key_tensor->count == 4 && !attention->token_axis;
    if (is_batched || has(attention, ROLE_KEY_LENGTHS))
        keys = (struct stretch){0, is_batched ? key_tensor->shape[1] : 0};
    if (!read_stretch(role_contents(call, ROLE_KEY_OFFSETS, sample), role_contents(call, ROLE_KEY_LENGTHS, sample),
                      index, &keys) ||
        keys.start + keys.length > room_for_keys(attention))
        return "its keys' offsets fall, or its lengths pass the end of the keys";

    *sequence = (struct sequence){queries.length, keys.length + (has(attention, ROLE_NEW_KEYS) ? queries.length : 0)};
    const char *fault = check_pages(attention, sample, index, *sequence, keys);
    return fault ? fault : check_splits(attention, sample, index);
}

const char *attention_sequences(const struct attention *attention, const struct profile_sample *sample,
                                struct sequence *sequences)
{
    for (int64_t i = 0; i < attention->sequences; i++) {
        const char *fault = read_sequence(attention, sample, i, &sequences[i]);
        if (fault)
            return fault;
    }
    return NULL;
}
