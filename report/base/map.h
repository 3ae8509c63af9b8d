/* The command's ways into common/map.h, which end the process when there is no memory. One thread. */
#ifndef KHOOK_REPORT_BASE_MAP_H
#define KHOOK_REPORT_BASE_MAP_H

#include "common/hash.h"
#include "common/map.h"

/* Adds or replaces. `value` is not NULL. */
void map_put(struct map *map, uint64_t key, const void *value);
/* The map as a set: true if the key is new. */
bool map_add(struct map *map, uint64_t key);

/* NULL hashes as the empty string. */
static inline uint64_t hash_text(uint64_t hash, const char *text)
{
    return hash_bytes(hash, text ? text : "", text ? strlen(text) : 0);
}

static inline uint64_t hash_pointer(uint64_t hash, const void *pointer)
{
    return hash_word(hash, (uintptr_t)pointer);
}

#endif
