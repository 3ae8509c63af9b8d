/* The cost of sampled attention, and of a write to its cache. */
#include "report/analyze/attention.h"
#include "report/analyze/cost_call.h"
#include "report/analyze/sample_kinds.h"

/* The sum of min(j, keys) for j from 0 to count - 1. */
static double capped_sum(double count, double keys)
{
    if (count <= 0)
        return 0;
    if (count <= keys)
        return count * (count - 1) / 2;
    return keys * (keys - 1) / 2 + (count - keys) * keys;
}

/* Over all queries: how many keys lie before the position `shift` away from the query's own. */
static double keys_before(const struct attention *attention, struct sequence sequence, int64_t shift)
{
    int64_t first = shift + (attention->from_top ? 0 : sequence.keys - sequence.queries);
    double keys = (double)sequence.keys;
    if (first >= sequence.keys)
        return (double)sequence.queries * keys;
    return capped_sum((double)(first + sequence.queries), keys) - capped_sum((double)first, keys);
}

static double attended_pairs(const struct attention *attention, struct sequence sequence)
{
    return keys_before(attention, sequence, attention->right + 1) - keys_before(attention, sequence, -attention->left);
}

/* The slots of one page that some sequence reads. */
struct page_use {
    int64_t from, to;
};

/* Sequences with a common prefix share its pages, which then need be read only once. */
struct pages_read {
    struct map uses;
    struct arena arena;
    double tokens;
};

static void read_page(struct pages_read *read, int64_t page, struct page_use more)
{
    struct page_use *use = map_get(&read->uses, hash_word(0, (uint64_t)page));
    if (use) {
        read->tokens -= (double)(use->to - use->from);
        *use = (struct page_use){role_least(use->from, more.from), role_most(use->to, more.to)};
    } else {
        use = arena_copy(&read->arena, &more, sizeof more);
        map_put(&read->uses, hash_word(0, (uint64_t)page), use);
    }
    read->tokens += (double)(use->to - use->from);
}

static void read_keys(struct pages_read *read, const struct attention *attention, const struct profile_sample *sample,
                      int64_t index, struct sequence sequence)
{
    const struct sample_tensor *table = role_contents(&attention->call, ROLE_PAGE_TABLE, sample);
    const struct sample_tensor *list = role_contents(&attention->call, ROLE_SLOT_LIST, sample);
    int64_t from = attention_first_seen(attention, sequence), to = attention_stored_keys(attention, sequence);
    if (attention->from_top)
        to = role_least(to, sequence.queries);
    if (!list && !table) {
        read->tokens += (double)role_most(to - from, 0);
        return;
    }
    int64_t size = attention->cache.entry_tokens;
    int64_t start = list ? sample_flat_element(role_contents(&attention->call, ROLE_KEY_OFFSETS, sample), index) : 0;
    for (int64_t page = from / size; from < to && page * size < to; page++)
        read_page(read, list ? sample_flat_element(list, start + page) : sample_element(table, index, page),
                  (struct page_use){role_most(from - page * size, 0), role_least(to - page * size, size)});
}

/* Of one token in a tensor whose last dimensions are [head, width]. */
static double token_bytes(const struct profile_value *tensor, int dimensions)
{
    return tensor ? (double)role_elements_from(tensor, -dimensions) * dtype_bytes(tensor->dtype) : 0;
}

static double stored_token_bytes(const struct attention *attention)
{
    const struct role_call *call = &attention->call;
    double values = attention->latent ? 0 : token_bytes(role_tensor(call, ROLE_VALUES), 1);
    return (double)attention->key_heads * (token_bytes(role_tensor(call, ROLE_KEYS), 1) + values);
}

/* A query, its result, and its own key and value where those are apart from the cache. */
static double query_bytes(const struct attention *attention)
{
    const struct role_call *call = &attention->call;
    enum value_dtype dtype = role_tensor(call, ROLE_INPUT)->dtype;
    double result_width = dtype_bytes(dtype) < 2 ? 2 : dtype_bytes(dtype); /* 8-bit attention gives bfloat16 */
    return (double)attention->heads *
               ((double)attention->key_width * dtype_bytes(dtype) + (double)attention->value_width * result_width) +
           token_bytes(role_tensor(call, ROLE_NEW_KEYS), 2) + token_bytes(role_tensor(call, ROLE_NEW_VALUES), 2);
}

static void set_cost(struct sample_work *work, const struct attention *attention, const struct profile_sample *sample,
                     const struct sequence *sequences)
{
    struct pages_read read = {0};
    double pairs = 0;
    for (int64_t i = 0; i < attention->sequences; i++) {
        if (!sequences[i].queries)
            continue;
        pairs += attended_pairs(attention, sequences[i]);
        read_keys(&read, attention, sample, i, sequences[i]);
    }
    /* Backward works the scores out again, then the gradients of scores, values, queries and keys. */
    bool backward = attention->call.layout->work == WORK_ATTENTION_BACKWARD;
    double key_width = (double)attention->key_width, value_width = (double)attention->value_width;
    double widths = backward ? 3 * key_width + 2 * value_width : key_width + value_width;
    work->cost.kind = COST_ATTENTION;
    work->cost.precision = dtype_precision(role_tensor(&attention->call, ROLE_INPUT)->dtype);
    work->cost.flops = 2 * (double)attention->heads * pairs * widths;
    work->cost.bytes =
        (1 + backward) * ((double)work->tokens * query_bytes(attention) + read.tokens * stored_token_bytes(attention));
    map_free(&read.uses);
    arena_free(&read.arena);
}

const char *sample_kind_attention(struct sample_work *work, const struct role_call *call,
                                  const struct profile_sample *sample)
{
    struct attention attention;
    if (!attention_read(&attention, call))
        return "its tensors' sizes are not those of attention";
    struct sequence *sequences = memory_zeroed((size_t)attention.sequences, sizeof *sequences);
    const char *fault = attention_sequences(&attention, sample, sequences);
    for (int64_t i = 0; !fault && i < attention.sequences; i++) {
        work->tokens = role_least(work->tokens + sequences[i].queries, ROLE_LARGEST);
        if (sequences[i].queries && sequences[i].keys)
            VECTOR_PUSH(work->contexts, sequences[i].keys);
    }
    work->is_idle = !work->contexts.count;
    if (!fault && call->layout->work != WORK_ATTENTION_MERGE && !attention_has_own_mask(call))
        set_cost(work, &attention, sample, sequences);
    free(sequences);
    return fault;
}

const char *sample_kind_cache_write(struct sample_work *work, const struct role_call *call,
                                    const struct profile_sample *sample)
{
    struct kv_cache cache;
    if (!attention_read_written_cache(&cache, call))
        return "its tensors' sizes are not those of a cache";
    const struct sample_tensor *slots = role_contents(call, ROLE_SLOTS, sample);
    for (int64_t i = 0; i < sample_element_count(slots); i++) {
        if (slots->elements[i] >= cache.entries)
            return "it names a slot outside the cache";
        work->tokens += slots->elements[i] >= 0;
    }
    const struct profile_value *input = role_tensor(call, ROLE_INPUT), *rest = role_tensor(call, ROLE_INPUT_REST);
    double elements = (double)(role_elements_from(input, 1) + (rest ? role_elements_from(rest, 1) : 0));
    double each = dtype_bytes(input->dtype) + dtype_bytes(role_tensor(call, ROLE_KEYS)->dtype);
    work->is_idle = !work->tokens;
    work->cost.kind = COST_MEMORY;
    work->cost.flops = 0;
    work->cost.bytes = (double)work->tokens * elements * each;
    return NULL;
}
