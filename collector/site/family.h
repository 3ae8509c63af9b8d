/* Learns which of an operator's words move, from the calls that find no room for their exact shape. A word moves once
 * it has had 16 values, so the sizes of a model's weights stay apart and a count of tokens does not. Any thread; a
 * known family takes no lock. */
#ifndef KHOOK_COLLECTOR_SITE_FAMILY_H
#define KHOOK_COLLECTOR_SITE_FAMILY_H

#include <stdatomic.h>
#include <stdbool.h>

#include "common/format.h"

enum word_role {
    WORD_HEAD,
    WORD_SIZE, /* of a tensor or of a problem */
    WORD_STRIDE,
    WORD_INTEGER,
    WORD_OTHER,
};

/* Goes through a call's words: `for (struct word_walk walk = {words, .count = count}; word_walk_next(&walk);)`. */
struct word_walk {
    const uint64_t *words;
    size_t count;
    size_t at, next, value_end; /* `at` is the word that has `role` */
    union value_head head;
    enum word_role role;
};

static inline bool word_walk_next(struct word_walk *walk)
{
    walk->at = walk->next++;
    if (walk->at >= walk->count)
        return false;
    if (walk->at == walk->value_end) {
        walk->head.word = walk->words[walk->at];
        walk->value_end = walk->next + value_extra_words(walk->head);
        walk->role = WORD_HEAD;
    } else if (walk->head.kind == VALUE_TENSOR) {
        walk->role = walk->at < walk->value_end - walk->head.count ? WORD_SIZE : WORD_STRIDE;
    } else if (walk->head.kind == VALUE_SIZE) {
        walk->role = WORD_SIZE;
    } else {
        walk->role = walk->head.kind == VALUE_INT ? WORD_INTEGER : WORD_OTHER;
    }
    return true;
}

struct family_keys {
    uint64_t family;               /* of the words that do not move */
    uint64_t fine;                 /* the family, and each size that moves to a quarter of an octave */
    uint64_t coarse;               /* only the sizes, those that move to an octave */
    _Atomic uint32_t *class_count; /* of all the families whose arguments are of these kinds */
};

enum family_result { FAMILY_FOUND, FAMILY_NO_SIZES, FAMILY_NO_ROOM };

enum family_result family_find(const struct format_operator *call, const uint64_t *words, size_t count,
                               struct family_keys *keys);

#endif
