/* Keeps one copy of each string and label of a trace that is being read. */
#include "report/read/imported.h"

enum { SEED_STRING = 1 };

void *imported_intern(struct imported *imported, uint64_t hash, const void *data, size_t size)
{
    void *known = map_get(&imported->interned, hash);
    if (!known) {
        known = memcpy(arena_zeroed(&imported->arena, 1, size + 1), data, size);
        map_put(&imported->interned, hash, known);
    }
    return known;
}

const char *imported_string(struct imported *imported, const char *text, size_t size)
{
    return imported_intern(imported, hash_bytes(SEED_STRING, text, size), text, size);
}
