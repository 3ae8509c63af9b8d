#include "report/base/map.h"

#include <stdio.h>
#include <stdlib.h>

void map_put(struct map *map, uint64_t key, const void *value)
{
    if (!map_try_put(map, key, (void *)value)) {
        fputs("khook: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
}

bool map_add(struct map *map, uint64_t key)
{
    size_t before = map->count;
    map_put(map, key, "");
    return map->count > before;
}
