#include "report/read/ids.h"

#include <inttypes.h>
#include <stdio.h>

static int by_hash(const void *a, const void *b)
{
    return COMPARE(((const struct id_request *)a)->hash, ((const struct id_request *)b)->hash);
}

static int digits_to_tell_apart(uint64_t a, uint64_t b)
{
    return a == b ? 16 : __builtin_clzll(a ^ b) / 4 + 1;
}

void ids_assign(id_list *list, char letter)
{
    VECTOR_SORT(*list, by_hash);
    int after = 0;
    for (size_t i = 0; i < list->count; i++) {
        int digits = after > ID_DIGITS ? after : ID_DIGITS;
        after = i + 1 < list->count ? digits_to_tell_apart(list->items[i].hash, list->items[i + 1].hash) : 0;
        snprintf(list->items[i].id, PROFILE_ID_SIZE, "%c%016" PRIx64, letter, list->items[i].hash);
        list->items[i].id[1 + (after > digits ? after : digits)] = '\0';
    }
    list->count = 0;
}
