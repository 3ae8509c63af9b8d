/* A growing hash map from 64-bit keys to pointers; zeros are an empty one. Anything longer is keyed by its hash, and
 * two things with the same 64-bit hash count as one. The caller does the locking. */
#ifndef KHOOK_COMMON_MAP_H
#define KHOOK_COMMON_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_entry {
        uint64_t key;
        void *value; /* NULL in an empty entry */
    } * entries;
    size_t count, capacity;
};

void *map_get(const struct map *map, uint64_t key);

/* Adds or replaces. `value` is not NULL. False when there is no memory. */
bool map_try_put(struct map *map, uint64_t key, void *value);

/* Returns the value that it removed. */
void *map_remove(struct map *map, uint64_t key);

void map_free(struct map *map);

#endif
