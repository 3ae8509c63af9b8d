#include "collector/site/range_names.h"

#include <stdatomic.h>

#include "collector/base/define.h"
#include "collector/base/limits.h"

enum {
    EXACT_PER_PARENT = 4096,
    PATTERNS_PER_PARENT = 1024,
    /* Numbered requests, each around a whole model, reach this without crowding any parent. Each path takes at least
     * two sites, and those for ranges must not run out before the patterns have theirs. */
    EXACT_IN_ALL = LIMIT_SITES_OF_RANGES * 3 / 8,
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

/* Defines the path only if `may_add`. */
static enum range_number find_path(enum range_number parent, const char *domain, const char *name, uint64_t hash,
                                   bool may_add)
{
    uint64_t key = hash_word(hash, parent);
    enum range_number number = define_find(FORMAT_RANGE, key);
    if (number || !may_add || !define_has_room(FORMAT_RANGE))
        return number;

    struct format_range range = {.parent = parent, .name = define_string(name), .domain = define_string(domain)};
    bool added = false;
    number = define_add(FORMAT_RANGE, key, &(struct iovec){&range, sizeof range}, 1, &added);
    if (added) {
        children[parent % PARENT_SLOTS]++;
        defined_count++;
        name_seen(hash, true);
    }
    return number;
}

enum range_number range_names_number(enum range_number parent, const char *domain, const char *name)
{
    uint64_t hash = name_hash(domain, name);
    enum range_number number = find_path(parent, domain, name, hash, false);
    if (number)
        return number;

    unsigned siblings = children[parent % PARENT_SLOTS];
    if (siblings < EXACT_PER_PARENT && (defined_count < EXACT_IN_ALL || name_seen(hash, false)))
        number = find_path(parent, domain, name, hash, true);
    if (!number) {
        char pattern[RANGE_NAME_SIZE];
        drop_numbers(name, pattern);
        bool may_add = siblings < EXACT_PER_PARENT + PATTERNS_PER_PARENT;
        number = find_path(parent, domain, pattern, name_hash(domain, pattern), may_add);
    }
    if (!number)
        number = find_path(parent, NULL, OTHERS, name_hash(NULL, OTHERS), true);
    return number ? number : parent;
}
