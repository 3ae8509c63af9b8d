#include "collector/site/family.h"

#include <pthread.h>

#include "collector/base/bounds.h"
#include "collector/base/limits.h"

enum { STILL_VALUES = 16, SLOTS = 2 * LIMIT_FAMILIES };

/* A tag for each value that a word has had; 0 ends them. */
struct history {
    _Atomic uint16_t tags[STILL_VALUES];
};

/* An operator, and the kinds, types and ranks of its arguments. */
static struct outline {
    _Atomic uint64_t key;
    uint32_t first_history;
    _Atomic uint32_t class_count;
} outlines[SLOTS];

static struct history histories[LIMIT_FAMILY_WORDS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint32_t outline_count, history_count;

static struct outline *probe(uint64_t key)
{
    for (uint64_t i = key >> 32;; i++) {
        uint64_t found = atomic_load_explicit(&outlines[i % SLOTS].key, memory_order_acquire);
        if (found == key || !found)
            return &outlines[i % SLOTS];
    }
}

static bool has_room(uint32_t words)
{
    return outline_count < LIMIT_FAMILIES && history_count + words <= LIMIT_FAMILY_WORDS;
}

static struct outline *find_outline(uint64_t key, uint32_t words)
{
    struct outline *outline = probe(key);
    if (outline->key != key && has_room(words)) {
        pthread_mutex_lock(&lock);
        outline = probe(key);
        if (!outline->key && has_room(words)) {
            outline->first_history = history_count;
            history_count += words;
            outline_count++;
            outline->key = key;
        }
        pthread_mutex_unlock(&lock);
    }
    return outline->key == key ? outline : NULL;
}

static bool moves(struct history *history, uint64_t value)
{
    if (atomic_load_explicit(&history->tags[STILL_VALUES - 1], memory_order_relaxed))
        return true;
    uint16_t tag = (uint16_t)hash_word(0, value) | 1;
    for (int i = 0; i < STILL_VALUES; i++) {
        uint16_t held = atomic_load_explicit(&history->tags[i], memory_order_relaxed);
        if (held == tag || (!held && atomic_compare_exchange_strong(&history->tags[i], &held, tag)))
            return false;
    }
    return true;
}

/* An octave has 1 << `bits` classes, and each ends on a round size, as 1025 to 1280 does: tiles end there too. */
static uint64_t class_of(uint64_t size, unsigned bits)
{
    if (size <= 2U << bits)
        return size;
    unsigned shift = 63 - (unsigned)__builtin_clzll(size - 1) - bits;
    return (((size - 1) >> shift) + 1) << shift;
}

static void add_moving_word(struct family_keys *keys, enum word_role role, uint64_t word)
{
    if (role == WORD_SIZE) {
        keys->fine = hash_word(~keys->fine, class_of(word, 2));
        keys->coarse = hash_word(~keys->coarse, class_of(word, 0));
    } else {
        /* A tensor that is broadcast or transposed is another problem. */
        keys->fine = hash_word(~keys->fine, role == WORD_STRIDE && word < 2 ? word : 2);
    }
}

static void add_still_word(struct family_keys *keys, enum word_role role, uint64_t word)
{
    keys->family = hash_word(keys->family, word);
    keys->fine = hash_word(keys->fine, word);
    if (role == WORD_SIZE)
        keys->coarse = hash_word(keys->coarse, word);
}

enum family_result family_find(const struct format_operator *call, const uint64_t *words, size_t count,
                               struct family_keys *keys)
{
    uint64_t key = hash_word(call->flags, call->signature);
    bool has_sizes = false;
    for (struct word_walk walk = {words, .count = count}; word_walk_next(&walk);) {
        has_sizes |= walk.role == WORD_SIZE;
        if (walk.role != WORD_HEAD)
            continue;
        /* The alignment of a slice changes with the size. */
        union value_head head = walk.head;
        head.alignment = 0;
        key = hash_word(key, head.word);
    }
    if (!has_sizes)
        return FAMILY_NO_SIZES;
    /* Words beyond those that have a history count as moving. */
    uint32_t watched = count < FORMAT_CLASS_WORDS ? (uint32_t)count : FORMAT_CLASS_WORDS;
    struct outline *outline = find_outline(key | 1, watched);
    if (!outline) {
        bounds_count(BOUND_SIZE_CLASSES);
        return FAMILY_NO_ROOM;
    }
    key = hash_word(key, call->parent);
    *keys = (struct family_keys){key, hash_word(key, 1), hash_word(key, 2), &outline->class_count};
    for (struct word_walk walk = {words, .count = count}; word_walk_next(&walk);) {
        uint64_t word = words[walk.at];
        if (walk.role == WORD_HEAD)
            continue;
        if (walk.at >= watched || moves(&histories[outline->first_history + walk.at], word))
            add_moving_word(keys, walk.role, word);
        else
            add_still_word(keys, walk.role, word);
    }
    return FAMILY_FOUND;
}
