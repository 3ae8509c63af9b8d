#include "common/map.h"

#include <stdlib.h>

#include "common/hash.h"

static size_t home(const struct map *map, uint64_t key)
{
    return hash_word(0, key) & (map->capacity - 1);
}

static struct map_entry *probe(const struct map *map, uint64_t key)
{
    size_t i = home(map, key);
    while (map->entries[i].value && map->entries[i].key != key)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

void *map_get(const struct map *map, uint64_t key)
{
    return map->capacity ? probe(map, key)->value : NULL;
}

bool map_try_put(struct map *map, uint64_t key, void *value)
{
    if (map->count >= map->capacity / 3 * 2) {
        struct map larger = {.capacity = map->capacity ? map->capacity * 2 : 16, .count = map->count};
        larger.entries = calloc(larger.capacity, sizeof *larger.entries);
        if (!larger.entries)
            return false;
        for (size_t i = 0; i < map->capacity; i++)
            if (map->entries[i].value)
                *probe(&larger, map->entries[i].key) = map->entries[i];
        free(map->entries);
        *map = larger;
    }
    struct map_entry *entry = probe(map, key);
    map->count += !entry->value;
    *entry = (struct map_entry){key, value};
    return true;
}

void *map_remove(struct map *map, uint64_t key)
{
    struct map_entry *entry = map->capacity ? probe(map, key) : NULL;
    void *value = entry ? entry->value : NULL;
    if (!value)
        return NULL;
    size_t mask = map->capacity - 1, hole = (size_t)(entry - map->entries);
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        if (((i - home(map, map->entries[i].key)) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = NULL;
    map->count--;
    return value;
}

void map_free(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}
