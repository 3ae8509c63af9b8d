#include "collector/site/size_class.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/votes.h"
#include "collector/site/family.h"
#include "collector/site/operator.h"

struct size_class {
    /* `word` is the first size until a call differs in one. It is then set, with `moving`, once and under the lock. */
    struct format_class layout;
    _Atomic bool settled;
    _Atomic uint32_t flags;
    _Atomic int64_t low_offset, high_offset;
    uint32_t count;
    uint64_t words[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct size_class *_Atomic by_operator[ROOM_ALL_OPERATORS + 1];
static struct size_class *classes[LIMIT_CLASSES];
static _Atomic uint32_t class_count;

static uint32_t first_size(const uint64_t *words, size_t count)
{
    struct word_walk walk = {words, .count = count};
    while (word_walk_next(&walk) && walk.role != WORD_SIZE) {
    }
    return (uint32_t)walk.at;
}

/* Under the lock. */
static struct size_class *create(uint64_t key, const struct format_operator *given, const uint64_t *words, size_t count)
{
    struct size_class *class = calloc(1, sizeof *class + count * sizeof *words);
    if (!class)
        return NULL;
    struct format_operator call = {given->signature, given->parent, .flags = given->flags | OPERATOR_CLASS};
    class->layout.op = operator_define(ROOM_CLASS_OPERATORS, key, &call, words, count);
    if (!class->layout.op) {
        free(class);
        return NULL;
    }
    class->layout.word = first_size(words, count);
    class->count = (uint32_t)count;
    memcpy(class->words, words, count * sizeof *words);
    classes[class_count] = class;
    class_count++;
    by_operator[class->layout.op] = class;
    return class;
}

static struct size_class *look_up(uint64_t key)
{
    return atomic_load_explicit(&by_operator[define_find(FORMAT_OPERATOR, key)], memory_order_acquire);
}

static struct size_class *find_class(const struct family_keys *keys, const struct format_operator *call,
                                     const uint64_t *words, size_t count)
{
    struct size_class *class = look_up(keys->fine);
    if (class)
        return class;
    /* So that one operator, whose sizes move in many ways, leaves classes for the others. */
    bool crowded = *keys->class_count >= LIMIT_FAMILY_CLASSES;
    uint64_t key = crowded ? keys->coarse : keys->fine;
    class = look_up(key);
    if (class || !define_has_room_in(ROOM_CLASS_OPERATORS, 1))
        return class;
    if (*keys->class_count >= LIMIT_FAMILY_CLASSES * 3 / 2) {
        bounds_count(BOUND_SIZE_CLASSES);
        return NULL;
    }
    pthread_mutex_lock(&lock);
    class = look_up(key);
    if (!class && class_count < LIMIT_CLASSES) {
        class = create(key, call, words, count);
        *keys->class_count += class != NULL;
    }
    pthread_mutex_unlock(&lock);
    return class;
}

static bool is_number(enum word_role role)
{
    return role == WORD_SIZE || role == WORD_STRIDE || role == WORD_INTEGER;
}

static bool in_proportion(const struct size_class *class, const uint64_t *words, size_t word)
{
    const int64_t *now = (const int64_t *)words, *shown = (const int64_t *)class->words;
    uint32_t size = class->layout.word;
    return (__int128)now[word] * shown[size] == (__int128)shown[word] * now[size];
}

/* The first size that differs is the one that moves. Nothing is settled by a call whose sizes are all those shown. */
static void settle(struct size_class *class, const uint64_t *words)
{
    struct word_walk walk = {words, .count = class->count};
    while (word_walk_next(&walk) && (walk.role != WORD_SIZE || words[walk.at] == class->words[walk.at])) {
    }
    if (walk.at >= class->count)
        return;
    pthread_mutex_lock(&lock);
    if (!class->settled) {
        class->layout.word = (uint32_t)walk.at;
        for (walk = (struct word_walk){words, .count = class->count};
             word_walk_next(&walk) && walk.at < FORMAT_CLASS_WORDS;)
            if (is_number(walk.role) && words[walk.at] != class->words[walk.at] && in_proportion(class, words, walk.at))
                class->layout.moving[walk.at / 64] |= 1ULL << walk.at % 64;
        class->settled = true;
    }
    pthread_mutex_unlock(&lock);
}

/* The flags that a call which is not the one shown gives its class. */
static uint32_t compare(const struct size_class *class, const uint64_t *words, bool settled)
{
    uint32_t flags = CLASS_SEVERAL;
    for (struct word_walk walk = {words, .count = class->count}; word_walk_next(&walk);) {
        if (settled && format_class_moves(&class->layout, walk.at))
            flags |= in_proportion(class, words, walk.at) ? 0 : CLASS_LOOSE;
        else if (words[walk.at] != class->words[walk.at])
            flags |= is_number(walk.role) ? CLASS_LOOSE : CLASS_MIXED;
    }
    return flags;
}

static void widen(struct size_class *class, int64_t offset)
{
    int64_t low = class->low_offset, high = class->high_offset;
    while (offset < low && !atomic_compare_exchange_weak(&class->low_offset, &low, offset)) {
    }
    while (offset > high && !atomic_compare_exchange_weak(&class->high_offset, &high, offset)) {
    }
}

static struct size_class_member join(struct size_class *class, const uint64_t *words)
{
    struct size_class_member member = {.op = class->layout.op};
    member.shown = memcmp(words, class->words, class->count * sizeof *words) == 0;
    if (member.shown)
        return member;
    if (!class->settled)
        settle(class, words);
    bool settled = class->settled;
    uint32_t flags = compare(class, words, settled);
    if (flags & ~class->flags)
        class->flags |= flags;
    if (settled) {
        member.size_offset = (int64_t)(words[class->layout.word] - class->words[class->layout.word]);
        widen(class, member.size_offset);
    }
    return member;
}

static enum operator_number take_from_reserve(const struct format_operator *call, const uint64_t *words, size_t count)
{
    enum operator_number op = operator_intern_in(ROOM_HOT_OPERATORS, call, words, count);
    if (op)
        operator_info(op)->hot = true;
    return op;
}

/* Each word is mixed on its own, so that the multiplications overlap. */
static uint64_t key_of(const struct format_operator *call, const uint64_t *words, size_t count)
{
    uint64_t salt = hash_word(call->flags, (uint64_t)call->signature << 32 | call->parent), key = salt;
    for (size_t i = 0; i < count; i++) {
        salt += 0x9e3779b97f4a7c15ULL;
        key += hash_word(0, words[i] ^ salt);
    }
    return key;
}

static void place_call(struct size_class_call *placed, const struct format_operator *call, const uint64_t *words,
                       size_t count)
{
    struct family_keys keys = {.family = call->signature};
    struct size_class *class = NULL;
    enum family_result found = family_find(call, words, count, &keys);
    placed->member = (struct size_class_member){.shown = true};
    if (found == FAMILY_NO_SIZES)
        placed->member.op = operator_intern_in(ROOM_SPARE_OPERATORS, call, words, count);
    if (found == FAMILY_FOUND)
        class = find_class(&keys, call, words, count);
    if (class)
        placed->member = join(class, words);
    placed->family = keys.family;
    placed->class = class;
}

/* The only shape of its class has a row of its own as it is. */
static bool has_own_row(const struct size_class_call *placed)
{
    return placed->class ? !placed->class->flags : placed->member.op != NO_OPERATOR;
}

struct size_class_member size_class_join(struct size_class_recent *recent, const struct format_operator *call,
                                         const uint64_t *words, size_t count, bool may_win)
{
    int saved = errno;
    uint64_t key = key_of(call, words, count);
    struct size_class_call *placed = &recent->calls[key % SIZE_CLASS_RECENT];
    if (placed->key != key) {
        placed->key = key;
        place_call(placed, call, words, count);
    }
    enum operator_number own = NO_OPERATOR;
    if (may_win && !has_own_row(placed) && votes_cast(placed->family, key))
        own = take_from_reserve(call, words, count);
    if (own)
        *placed = (struct size_class_call){key, .member = {own, .shown = true}};
    errno = saved;
    return placed->member;
}

enum operator_number size_class_single_out(enum operator_number op, int64_t size_offset)
{
    const struct size_class *class = by_operator[op];
    uint64_t words[FORMAT_CLASS_WORDS];
    if (!class || class->flags != CLASS_SEVERAL || !class->settled || class->count > FORMAT_CLASS_WORDS)
        return NO_OPERATOR;
    int64_t shown = (int64_t) class->words[class->layout.word];
    if (!shown)
        return NO_OPERATOR;
    for (uint32_t i = 0; i < class->count; i++) {
        words[i] = class->words[i];
        if (format_class_moves(&class->layout, i))
            words[i] = (uint64_t)((__int128)(int64_t)words[i] * (shown + size_offset) / shown);
    }
    const struct operator_info *info = operator_info(op);
    struct format_operator call = {info->signature, info->parent, .flags = info->flags & ~OPERATOR_CLASS};
    return take_from_reserve(&call, words, class->count);
}

bool size_class_read(uint32_t index, struct format_class *sizes)
{
    if (index >= class_count)
        return false;
    const struct size_class *class = classes[index];
    *sizes = (struct format_class){class->layout.op, .word = first_size(class->words, class->count)};
    bool settled = class->settled;
    if (settled)
        *sizes = class->layout;
    sizes->flags = class->flags;
    sizes->low = (int64_t) class->words[sizes->word] + (settled ? class->low_offset : 0);
    sizes->high = (int64_t) class->words[sizes->word] + (settled ? class->high_offset : 0);
    return true;
}
