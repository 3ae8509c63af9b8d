#include "collector/site/range_names.h"

#include <stdatomic.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/votes.h"

enum {
    EXACT_PER_PARENT = 4096,
    PATTERNS_PER_PARENT = 1024,
    /* Numbered requests, each around a whole model, reach this without crowding any parent. Names that other paths
     * have get twice as many, and the rest of the ranges' share is for the patterns. */
    EXACT_IN_ALL = FORMAT_MOST_RANGE * 3 / 8,
    PARENT_SLOTS = 1 << 18,
    NAME_SLOTS = 1 << 18,
    NAME_TRIES = 8,
    SHORTEST_HEX_WORD = 4
};

static const char OTHERS[] = "(other ranges)";

/* Range numbers are dense, so parents share a slot only in a table that is larger than this. */
static _Atomic uint16_t children[PARENT_SLOTS];
static _Atomic uint32_t defined_count;
static _Atomic uint32_t name_tags[NAME_SLOTS];

/* Whether some path has this name; with `add`, one has from now on. */
static bool name_seen(uint64_t hash, bool add)
{
    uint32_t tag = (uint32_t)(hash >> 32) | 1;
    for (uint64_t i = 0; i < NAME_TRIES; i++) {
        _Atomic uint32_t *slot = &name_tags[(hash + i) % NAME_SLOTS];
        uint32_t held = *slot;
        if (held == tag || (!held && add && atomic_compare_exchange_strong(slot, &held, tag)))
            return true;
    }
    return false;
}

static uint64_t name_hash(const char *domain, const char *name)
{
    return hash_bytes(domain ? hash_bytes(0, domain, strlen(domain)) : 0, name, strlen(name));
}

/* Not isalnum(), whose answer depends on the program's locale. */
static const char DIGITS[] = "0123456789";
static const char HEX_DIGITS[] = "0123456789abcdefABCDEF";

static bool is_letter(char character)
{
    return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

/* The length of the number that starts at `at`, or 0. A whole word of hex, as in a UUID, is a number too. */
static size_t number_length(const char *at, bool starts_word)
{
    size_t hex = starts_word ? strspn(at, HEX_DIGITS) : 0;
    if (hex >= SHORTEST_HEX_WORD && !is_letter(at[hex]) && strcspn(at, DIGITS) < hex)
        return hex;
    return strspn(at, DIGITS);
}

static void drop_numbers(const char *name, char *pattern)
{
    for (const char *at = name; *at;) {
        size_t length = number_length(at, at == name || !is_letter(at[-1]));
        *pattern++ = length ? '#' : *at;
        at += length ? length : 1;
    }
    *pattern = 0;
}

enum admission { ONLY_FIND, ADD, ADD_HOT };

static enum range_number find_path(enum range_number parent, const char *domain, const char *name, uint64_t hash,
                                   enum admission admission)
{
    uint64_t key = hash_word(hash, parent);
    enum range_number number = define_find(FORMAT_RANGE, key);
    if (number || admission == ONLY_FIND || (admission == ADD && !define_has_room(FORMAT_RANGE)))
        return number;

    struct format_range range = {.parent = parent, .name = define_string(name), .domain = define_string(domain)};
    struct iovec body = {&range, sizeof range};
    bool added = false;
    if (admission == ADD_HOT && !range.name)
        range.name = define_string_in(ROOM_HOT_NAMES, name);
    if (!range.name)
        return NO_RANGE;
    if (admission == ADD_HOT)
        number = define_add_in(ROOM_HOT_RANGES, key, &body, 1, &added);
    else
        number = define_add(FORMAT_RANGE, key, &body, 1, &added);
    if (added) {
        children[parent % PARENT_SLOTS]++;
        defined_count++;
        name_seen(hash, true);
    }
    return number;
}

enum range_number range_names_pattern(enum range_number parent, const char *domain, const char *name)
{
    char pattern[RANGE_NAME_SIZE];
    drop_numbers(name, pattern);
    uint64_t hash = name_hash(domain, pattern);
    bool may_add = children[parent % PARENT_SLOTS] < EXACT_PER_PARENT + PATTERNS_PER_PARENT;
    enum range_number number = find_path(parent, domain, pattern, hash, may_add ? ADD : ONLY_FIND);
    if (!number && votes_cast(~(uint64_t)parent, hash))
        number = find_path(parent, domain, pattern, hash, ADD_HOT);
    if (!number)
        number = find_path(parent, NULL, OTHERS, name_hash(NULL, OTHERS), ADD);
    return number ? number : parent;
}

enum range_number range_names_number(enum range_number parent, const char *domain, const char *name)
{
    uint64_t hash = name_hash(domain, name);
    enum range_number number = find_path(parent, domain, name, hash, ONLY_FIND);
    if (number)
        return number;

    bool has_room = defined_count < EXACT_IN_ALL || (defined_count < 2 * EXACT_IN_ALL && name_seen(hash, false));
    if (children[parent % PARENT_SLOTS] < EXACT_PER_PARENT && has_room)
        number = find_path(parent, domain, name, hash, ADD);
    if (!number && votes_cast(hash_word(FORMAT_RANGE, parent), hash))
        number = find_path(parent, domain, name, hash, ADD_HOT);
    if (number)
        return number;
    number = range_names_pattern(parent, domain, name);
    /* A name without numbers is its own pattern, and has lost nothing. */
    if (number != find_path(parent, domain, name, hash, ONLY_FIND))
        bounds_count(BOUND_RANGE_NAMES);
    return number;
}
