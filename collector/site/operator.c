#include "collector/site/operator.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"

#define MAX_DISTINCT 64
/* Several words that each stay under MAX_DISTINCT can still multiply into any number of calls. */
#define MAX_COMBINATIONS 512

struct bounds {
    uint32_t place, word;
    bool is_float;
    uint64_t first;
    _Atomic uint64_t low, high;
};

struct variable {
    uint64_t first;
    uint64_t *others; /* the distinct values after the first */
    uint32_t other_count;
    _Atomic uint32_t bounds; /* index + 1, once it varies */
};

/* The calls that differ only in words that may vary. */
struct place {
    uint32_t number, combinations;
    struct variable variables[];
};

/* One call, taken apart. */
struct shape {
    uint64_t key; /* of all but the variables */
    uint32_t count;
    struct {
        uint32_t word;
        bool is_float, is_offset;
        uint8_t flags; /* of its value */
    } variables[OPERATOR_MAX_VARIABLES];
};

/* A call that is let in must find room for all its kernels. */
#define SPARE_SITES 128

static struct operator_info infos[ROOM_ALL_OPERATORS + 2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct place *_Atomic places[LIMIT_PLACES + 1];
static size_t place_bytes;
static struct bounds all_bounds[LIMIT_VARIES];
static _Atomic uint32_t varying_count;

static void take_apart(uint64_t seed, const uint64_t *words, size_t count, struct shape *shape)
{
    shape->key = ~seed;
    shape->count = 0;
    for (size_t i = 0; i < count;) {
        union value_head head = {.word = words[i++]};
        shape->key = hash_word(shape->key, head.word);
        for (size_t end = i + value_extra_words(head); i < end; i++) {
            if (value_may_vary(head) && shape->count < OPERATOR_MAX_VARIABLES) {
                shape->variables[shape->count].word = (uint32_t)i;
                shape->variables[shape->count].is_offset = head.kind == VALUE_POINTER && i + 1 == end;
                shape->variables[shape->count].flags = head.flags;
                shape->variables[shape->count++].is_float = head.kind == VALUE_FLOAT;
            } else {
                shape->key = hash_word(shape->key, words[i]);
            }
        }
    }
}

static bool is_less(const struct bounds *bounds, uint64_t a, uint64_t b)
{
    union {
        uint64_t word;
        double real;
    } left = {a}, right = {b};
    return bounds->is_float ? left.real < right.real : (int64_t)a < (int64_t)b;
}

static void widen(struct bounds *bounds, uint64_t value)
{
    uint64_t low = bounds->low, high = bounds->high;
    while (is_less(bounds, value, low) && !atomic_compare_exchange_weak(&bounds->low, &low, value)) {
    }
    while (is_less(bounds, high, value) && !atomic_compare_exchange_weak(&bounds->high, &high, value)) {
    }
}

/* The call's key without the words that vary, whose bounds it widens; 0 while none does. */
static uint64_t varied_key(struct place *place, const struct shape *shape, const uint64_t *words)
{
    uint64_t key = shape->key;
    bool any = false;
    for (uint32_t i = 0; i < shape->count; i++) {
        uint32_t bounds = atomic_load_explicit(&place->variables[i].bounds, memory_order_acquire);
        uint64_t value = words[shape->variables[i].word];
        if (bounds)
            widen(&all_bounds[bounds - 1], value);
        any |= bounds != 0;
        key = bounds ? hash_word(~key, i) : hash_word(key, value);
    }
    return any ? key : 0;
}

static void let_vary(struct place *place, const struct shape *shape, uint32_t index)
{
    struct variable *variable = &place->variables[index];
    if (varying_count == LIMIT_VARIES) {
        bounds_count(BOUND_SCALARS);
        return;
    }
    struct bounds *bounds = &all_bounds[varying_count];
    bounds->place = place->number;
    bounds->word = shape->variables[index].word;
    bounds->is_float = shape->variables[index].is_float;
    bounds->low = bounds->high = bounds->first = variable->first;
    for (uint32_t i = 0; i < variable->other_count; i++)
        widen(bounds, variable->others[i]);
    free(variable->others);
    place_bytes -= variable->other_count * sizeof *variable->others;
    variable->others = NULL;
    variable->other_count = 0;
    variable->bounds = ++varying_count;
}

/* Returns false when the value is one too many. */
static bool remember(struct variable *variable, uint64_t value)
{
    if (value == variable->first)
        return true;
    for (uint32_t i = 0; i < variable->other_count; i++)
        if (variable->others[i] == value)
            return true;
    if (variable->other_count + 1 == MAX_DISTINCT || place_bytes > LIMIT_PLACE_BYTES + LIMIT_PLACE_BYTES / 4)
        return false;
    uint64_t *others = realloc(variable->others, (variable->other_count + 1) * sizeof *others);
    if (others) {
        others[variable->other_count++] = value;
        variable->others = others;
        place_bytes += sizeof *others;
    }
    return true;
}

/* Padding holds what was on the stack before, which is mostly addresses of the host. A size is small, or else round. */
static bool looks_like_padding(uint8_t flags, uint64_t half)
{
    if (!(flags & (VALUE_LOW_HALF | VALUE_HIGH_HALF)) || half % 256 == 0)
        return false;
    /* Where Linux puts a program and its heap, and libraries and stacks: on x86-64, and on aarch64. */
    uint64_t top = half >> 8;
    bool ends_address = top == 0x55 || top == 0x56 || (top >= 0x70 && top <= 0x7f) || top == 0xaa || top == 0xff;
    return (half >= 1U << 24 && half < UINT32_MAX - 256) || ((flags & VALUE_HIGH_HALF) && ends_address);
}

/* Whether a second value of the variable is no second shape. */
static bool is_accident(const struct shape *shape, uint32_t index, uint64_t first, uint64_t value)
{
    uint8_t flags = shape->variables[index].flags;
    return value != first &&
           (shape->variables[index].is_offset || looks_like_padding(flags, first) || looks_like_padding(flags, value));
}

static void observe(struct place *place, const struct shape *shape, const uint64_t *words)
{
    uint32_t busiest = 0;
    for (uint32_t i = 0; i < shape->count; i++) {
        struct variable *variable = &place->variables[i];
        uint64_t value = words[shape->variables[i].word];
        if (!variable->bounds && (is_accident(shape, i, variable->first, value) || !remember(variable, value)))
            let_vary(place, shape, i);
        if (variable->other_count > place->variables[busiest].other_count)
            busiest = i;
    }
    if (++place->combinations > MAX_COMBINATIONS && place->variables[busiest].other_count) {
        let_vary(place, shape, busiest);
        place->combinations -= MAX_DISTINCT;
    }
}

static struct place *create_place(const struct shape *shape, const uint64_t *words)
{
    if (place_bytes >= LIMIT_PLACE_BYTES) {
        bounds_count(BOUND_SCALARS);
        return NULL;
    }
    uint32_t number = define_add(DEFINE_PLACE, shape->key, NULL, 0, NULL);
    if (!number)
        return NULL;
    size_t size = sizeof(struct place) + shape->count * sizeof(struct variable);
    struct place *place = calloc(1, size);
    if (!place)
        return NULL;
    place_bytes += size + 16;
    place->number = number;
    for (uint32_t i = 0; i < shape->count; i++)
        place->variables[i].first = words[shape->variables[i].word];
    places[number] = place;
    return place;
}

/* Under the lock. */
static enum operator_number add(enum room room, uint64_t key, const struct format_operator *call, const uint64_t *words,
                                size_t count)
{
    /* Before the definition, since other threads use a number as soon as they can find it. */
    struct operator_info *info = &infos[define_count(FORMAT_OPERATOR) + 1];
    info->signature = call->signature;
    info->parent = call->parent;
    info->flags = (uint8_t)call->flags;
    struct iovec parts[] = {{(void *)call, sizeof *call}, {(void *)words, count * sizeof *words}};
    return define_add_in(room, key, parts, 2, NULL);
}

enum operator_number operator_define(enum room room, uint64_t key, const struct format_operator *call,
                                     const uint64_t *words, size_t count)
{
    pthread_mutex_lock(&lock);
    enum operator_number number = add(room, key, call, words, count);
    pthread_mutex_unlock(&lock);
    return number;
}

static struct place *find_place(const struct shape *shape)
{
    return shape->count ? places[define_find(DEFINE_PLACE, shape->key)] : NULL;
}

static enum operator_number find_varied(const struct shape *shape, const uint64_t *words)
{
    struct place *place = find_place(shape);
    if (!place)
        return NO_OPERATOR;
    uint64_t varied = varied_key(place, shape, words);
    return varied ? define_find(FORMAT_OPERATOR, varied) : 0;
}

static bool sites_have_room(enum room room)
{
    if (room == ROOM_EAGER_OPERATORS)
        return define_has_room_in(ROOM_EAGER_SITES, SPARE_SITES);
    return room != ROOM_GRAPH_OPERATORS || define_has_room_in(ROOM_GRAPH_SITES, SPARE_SITES);
}

/* For a call whose exact key is not known. */
static __attribute__((noinline)) enum operator_number intern_new(enum room room, const struct format_operator *given,
                                                                 const uint64_t *words, size_t count, uint64_t seed,
                                                                 uint64_t key)
{
    struct shape shape;
    take_apart(seed, words, count, &shape);
    enum operator_number number = find_varied(&shape, words);
    if (number || !define_has_room_in(room, 1) || !sites_have_room(room))
        return number;
    pthread_mutex_lock(&lock);
    struct format_operator call = *given;
    struct place *place = find_place(&shape);
    if (!place && shape.count)
        place = create_place(&shape, words);
    uint64_t varied = 0;
    if (place) {
        observe(place, &shape, words);
        varied = varied_key(place, &shape, words);
    }
    call.place = place ? place->number : 0;
    number = add(room, varied ? varied : key, &call, words, count);
    pthread_mutex_unlock(&lock);
    return number;
}

enum operator_number operator_intern_in(enum room room, const struct format_operator *call, const uint64_t *words,
                                        size_t count)
{
    uint64_t seed = hash_word(hash_word(call->flags, (uint64_t)call->signature << 32 | call->parent), count);
    uint64_t key = seed;
    for (size_t i = 0; i < count; i++)
        key = hash_word(key, words[i]);
    enum operator_number number = define_find(FORMAT_OPERATOR, key);
    if (number)
        return number;
    return intern_new(room, call, words, count, seed, key);
}

enum operator_number operator_intern(const struct format_operator *call, const uint64_t *words, size_t count)
{
    return operator_intern_in(ROOM_EAGER_OPERATORS, call, words, count);
}

enum operator_number operator_name_only(enum signature_number signature, enum operator_number parent)
{
    struct format_operator call = {.signature = signature, .parent = parent, .flags = OPERATOR_NAME_ONLY};
    return operator_intern_in(ROOM_NAMED_OPERATORS, &call, NULL, 0);
}

struct operator_info *operator_info(enum operator_number number)
{
    return &infos[number];
}

bool operator_varies(uint32_t index, struct format_varies *varies)
{
    if (index >= varying_count)
        return false;
    struct bounds *bounds = &all_bounds[index];
    *varies = (struct format_varies){bounds->place, bounds->word, bounds->first, bounds->low, bounds->high};
    return true;
}
