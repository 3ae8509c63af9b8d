#include "collector/launch/sample_call.h"

#include <stdatomic.h>

#include "collector/base/bounds.h"
#include "collector/base/state.h"
#include "collector/site/signature_roles.h"

#define MOST_ARGUMENTS 128
#define MOST_SAMPLE_BYTES (3 << 20)
#define PROBES 32
/* The keys of operators in the table have this bit, and half of the strata to themselves. */
#define KEY_HAS_ROLES 1
#define HALF_OF_STRATA (LIMIT_SAMPLE_STRATA / 2)

/* Only ggml's blocks have fractions of a bit, and its tensors are not sampled. */
static const uint8_t dtype_bits[] = {
#define X(constant, name, bits) (uint8_t)(bits),
    VALUE_DTYPES(X)
#undef X
};

static struct {
    _Atomic uint64_t key, calls;
} strata[LIMIT_SAMPLE_STRATA];

/* Where each argument's head lies among the call's words. */
struct arguments {
    const struct sample_call *call;
    const struct role_binding *binding;
    uint32_t count;
    uint32_t in_use; /* ROLE_BIT of each index tensor that it reads */
    uint16_t at[MOST_ARGUMENTS];
};

static union value_head head_at(const struct sample_call *call, size_t at)
{
    return (union value_head){.word = call->words[at]};
}

static bool is_index(const struct sample_call *call, size_t at)
{
    union value_head head = head_at(call, at);
    return head.kind == VALUE_TENSOR && head.place == VALUE_ON_GPU &&
           (head.dtype == DTYPE_INT32 || head.dtype == DTYPE_INT64);
}

/* The head of the argument that has the role, or NULL. */
static const uint64_t *words_of(const struct arguments *arguments, enum role role)
{
    uint32_t place = arguments->binding ? arguments->binding->place[role] : 0;
    return place && place <= arguments->count ? arguments->call->words + arguments->at[place - 1] : NULL;
}

static void read_arguments(struct arguments *arguments, const struct sample_call *call)
{
    arguments->call = call;
    arguments->binding = signature_roles_find(call->signature);
    arguments->count = 0;
    for (size_t at = 0, nested = 0; at < call->count && arguments->count < MOST_ARGUMENTS;) {
        union value_head head = head_at(call, at);
        if (nested)
            nested--;
        else
            arguments->at[arguments->count++] = (uint16_t)at;
        nested += head.kind == VALUE_LIST ? head.count : 0;
        at += 1 + value_extra_words(head);
    }
    uint32_t present = 0;
    for (int role = 0; role < ROLE_INDEX_COUNT; role++) {
        const uint64_t *words = words_of(arguments, role);
        if (words && is_index(call, (size_t)(words - call->words)))
            present |= ROLE_BIT(role);
    }
    arguments->in_use = present & ROLE_DECIDING_BITS ? roles_in_use(present) : 0;
}

static int64_t integer_of(const struct arguments *arguments, enum role role)
{
    const uint64_t *words = words_of(arguments, role);
    union value_head head = {.word = words ? *words : VALUE_NONE};
    return words && (head.kind == VALUE_INT || head.kind == VALUE_SIZE) ? (int64_t)words[1] : 0;
}

/* A negative axis counts from the end. 0 if there is none. */
static int64_t size_of(const struct arguments *arguments, enum role role, int64_t axis)
{
    const uint64_t *words = words_of(arguments, role);
    union value_head head = {.word = words ? *words : VALUE_NONE};
    axis += axis < 0 ? head.count : 0;
    return words && head.kind == VALUE_TENSOR && axis >= 0 && axis < head.count ? (int64_t)words[1 + axis] : 0;
}

uint64_t sample_call_key(const struct sample_call *call)
{
    bool every_tensor = state_settings()->values == VALUES_ALL, has_index = false;
    if (call->cut || (!every_tensor && !signature_roles_find(call->signature)))
        return 0;
    struct arguments arguments;
    read_arguments(&arguments, call);
    uint64_t key = call->signature;
    for (uint32_t i = 0; i < arguments.count; i++) {
        union value_head head = head_at(call, arguments.at[i]);
        head.alignment = 0;
        key = key * 31 + head.word;
        has_index |= is_index(call, arguments.at[i]);
    }
    if (!arguments.in_use)
        return every_tensor && has_index ? (hash_word(0, key) & ~(uint64_t)KEY_HAS_ROLES) | 2 : 0;
    /* Layers of one model may differ in these, and are then other families. */
    const int64_t fixed[] = {size_of(&arguments, ROLE_INPUT, -1), size_of(&arguments, ROLE_WEIGHTS, 1),
                             integer_of(&arguments, ROLE_WINDOW_LEFT), integer_of(&arguments, ROLE_WINDOW_SIZE)};
    return hash_bytes(key, fixed, sizeof fixed) | KEY_HAS_ROLES;
}

static bool find_stratum(uint64_t key, bool has_roles, uint32_t *stratum)
{
    for (uint64_t i = 0; i < PROBES; i++) {
        *stratum = (uint32_t)((key + i) % HALF_OF_STRATA + (has_roles ? 0 : HALF_OF_STRATA));
        uint64_t owner = atomic_load_explicit(&strata[*stratum].key, memory_order_relaxed);
        if (!owner && atomic_compare_exchange_strong(&strata[*stratum].key, &owner, key))
            return true;
        if (owner == key)
            return true;
    }
    bounds_count(BOUND_SAMPLES);
    return false;
}

bool sample_call_draw(uint64_t key, bool in_graph, uint8_t phase, struct sample_slot *slot)
{
    if (!find_stratum(hash_word(key, 2 * (uint64_t)phase + in_graph), key & KEY_HAS_ROLES, &slot->stratum))
        return false;
    uint64_t before = atomic_fetch_add_explicit(&strata[slot->stratum].calls, 1, memory_order_relaxed);
    uint64_t index = before;
    if (before >= LIMIT_SAMPLES_EACH)
        index = hash_word(hash_word(slot->stratum, before), key) % (before + 1);
    slot->index = (uint32_t)index;
    return index < LIMIT_SAMPLES_EACH;
}

/* One copy can take rows that have no gaps inside, and lie evenly apart. */
static enum format_absence lay_out(struct planned_tensor *tensor, uint32_t rank, const int64_t *sizes,
                                   const int64_t *strides)
{
    double elements = 1;
    for (uint32_t i = 0; i < rank; i++)
        elements *= (double)sizes[i];
    if (elements * tensor->contents.width > FORMAT_SAMPLE_TENSOR_BYTES)
        return ABSENCE_TOO_LARGE;
    if (elements <= 0)
        return ABSENCE_NONE;
    int64_t columns = rank ? sizes[rank - 1] : 1, rows = 1, pitch = columns;
    if (!tensor->address || (columns > 1 && strides[rank - 1] != 1))
        return ABSENCE_SCATTERED;
    for (uint32_t i = rank ? rank - 1 : 0; i--; rows *= sizes[i]) {
        if (sizes[i] > 1 && rows == 1)
            pitch = strides[i];
        if (sizes[i] > 1 && (pitch < columns || pitch > INT32_MAX / 8 || strides[i] != rows * pitch))
            return ABSENCE_SCATTERED;
    }
    tensor->contents.rows = (uint32_t)rows;
    tensor->contents.columns = (uint32_t)columns;
    tensor->pitch = (uint64_t)pitch * tensor->contents.width;
    return ABSENCE_NONE;
}

static struct planned_tensor plan_tensor(const struct arguments *arguments, uint32_t position, enum role role)
{
    const struct sample_call *call = arguments->call;
    size_t at = arguments->at[position];
    union value_head head = head_at(call, at);
    const int64_t *sizes = (const int64_t *)call->words + at + 1;
    struct planned_tensor tensor = {.contents = {.argument = (uint16_t)position, .width = dtype_bits[head.dtype] / 8},
                                    .address = call->addresses[at],
                                    .role = role};
    tensor.storage = head.count && tensor.address ? call->addresses[at + 1] : tensor.address;
    tensor.contents.absence = ABSENCE_SCATTERED;
    if (!(head.flags & VALUE_NO_STRIDES))
        tensor.contents.absence = lay_out(&tensor, head.count, sizes, sizes + head.count);
    return tensor;
}

static enum role role_at(const struct arguments *arguments, uint32_t position)
{
    for (int role = 0; arguments->in_use && role < ROLE_INDEX_COUNT; role++)
        if (arguments->in_use & ROLE_BIT(role) && arguments->binding->place[role] == position + 1)
            return role;
    return SAMPLE_NO_ROLE;
}

bool sample_call_leave_out(struct planned_tensor *tensor, enum format_absence absence)
{
    tensor->contents.absence = absence;
    return tensor->role > ROLE_LAST_DECIDING;
}

static int64_t count_sequences(const struct arguments *arguments)
{
    if (!(arguments->in_use & ROLE_BIT(ROLE_QUERY_OFFSETS)))
        return size_of(arguments, ROLE_INPUT, 0);
    if (arguments->in_use & ROLE_BIT(ROLE_QUERY_LENGTHS))
        return size_of(arguments, ROLE_QUERY_LENGTHS, 0);
    int64_t stated = integer_of(arguments, ROLE_SEQUENCES);
    return stated > 0 && stated <= INT32_MAX ? stated : size_of(arguments, ROLE_QUERY_OFFSETS, 0) - 1;
}

bool sample_call_plan(const struct sample_call *call, bool every_tensor, struct sample_plan *plan)
{
    struct arguments arguments;
    read_arguments(&arguments, call);
    *plan = (struct sample_plan){.page_size = integer_of(&arguments, ROLE_PAGE_SIZE),
                                 .tile_rows = integer_of(&arguments, ROLE_TILE_ROWS),
                                 .sequences = count_sequences(&arguments)};
    if (!plan->page_size)
        plan->page_size = size_of(&arguments, ROLE_KEYS, 1);
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < arguments.count; i++) {
        enum role role = role_at(&arguments, i);
        bool is_extra = every_tensor && is_index(call, arguments.at[i]) && bytes < MOST_SAMPLE_BYTES &&
                        plan->tensor_count < SAMPLE_MOST_TENSORS / 2;
        if ((role == SAMPLE_NO_ROLE && !is_extra) || plan->tensor_count == SAMPLE_MOST_TENSORS)
            continue;
        struct planned_tensor *tensor = &plan->tensors[plan->tensor_count++];
        *tensor = plan_tensor(&arguments, i, role);
        bytes += planned_bytes(tensor);
    }
    return bytes > 0;
}

static uint64_t span_of(const struct sample_call *call, size_t at)
{
    union value_head head = head_at(call, at);
    uint64_t last = 0;
    for (uint32_t i = 0; i < head.count; i++) {
        uint64_t size = call->words[at + 1 + i];
        if (!size)
            return 0;
        last += (size - 1) * call->words[at + 1 + head.count + i];
    }
    /* No dtype is wider than complex128. */
    return ((last + 1) * (dtype_bits[head.dtype] ? dtype_bits[head.dtype] : 128) + 7) / 8;
}

/* Whether it is one of the call's lengths or tables, which engines also pass in place of a tensor that goes unused. */
static bool is_only_read(const struct arguments *arguments, size_t at)
{
    const struct sample_call *call = arguments->call;
    for (int role = 0; role < ROLE_INDEX_COUNT; role++) {
        if (!(arguments->in_use & ROLE_BIT(role)))
            continue;
        size_t own = (size_t)(words_of(arguments, role) - call->words);
        if (call->addresses[own] == call->addresses[at] && span_of(call, own) == span_of(call, at))
            return true;
    }
    return false;
}

void sample_call_each_written(const struct sample_call *call, void (*visit)(void *context, uint64_t from, uint64_t to),
                              void *context)
{
    struct arguments arguments;
    read_arguments(&arguments, call);
    for (size_t at = 0; at < call->count; at += 1 + value_extra_words(head_at(call, at))) {
        union value_head head = head_at(call, at);
        bool is_located = head.kind == VALUE_TENSOR && head.place == VALUE_ON_GPU && call->addresses[at];
        if (is_located && !is_only_read(&arguments, at))
            visit(context, call->addresses[at], call->addresses[at] + span_of(call, at));
    }
}
