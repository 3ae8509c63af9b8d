#include "collector/tally/generation.h"

#include <stdlib.h>

#include "collector/base/limits.h"
#include "collector/tally/tally.h"
#include "collector/tally/totals.h"
#include "common/map.h"

static struct map generations;
static uint32_t last_number;
static struct generation *oldest_retired, **retired_end = &oldest_retired;
static size_t retired_bytes;

static int by_key(const void *left, const void *right)
{
    const struct generation_node *a = left, *b = right;
    return (a->key > b->key) - (a->key < b->key);
}

void generation_sort(struct generation *generation)
{
    qsort(generation->nodes, generation->count, sizeof *generation->nodes, by_key);
}

const struct generation_node *generation_node(const struct generation *generation, uint64_t key)
{
    if (key < generation->count && generation->nodes[key].key == key)
        return &generation->nodes[key];
    return bsearch(&(struct generation_node){.key = key}, generation->nodes, generation->count,
                   sizeof *generation->nodes, by_key);
}

bool generation_has_alike(const struct generation *generation, uint32_t likeness)
{
    for (uint32_t i = 0; i < generation->count; i++)
        if (generation->nodes[i].likeness == likeness)
            return true;
    return false;
}

enum generation_number generation_publish(struct generation *generation)
{
    tally_lock();
    do
        generation->number = ++last_number;
    while (!last_number || generation_find(last_number));
    enum generation_number number = map_try_put(&generations, last_number, generation) ? last_number : 0;
    tally_unlock();
    if (!number)
        free(generation);
    return number;
}

struct generation *generation_find(enum generation_number number)
{
    TALLY_ASSERT_LOCKED();
    return map_get(&generations, number);
}

static void count_launches(struct generation *generation)
{
    for (uint32_t i = 0; generation->launches && i < generation->count; i++) {
        struct format_totals *totals = totals_edit(generation->nodes[i].site);
        totals->launched += (uint64_t)generation->launches;
        totals->amount += (uint64_t)generation->launches * generation->nodes[i].bytes;
    }
    generation->launches = 0;
}

void generation_count_launches(void)
{
    TALLY_ASSERT_LOCKED();
    for (size_t i = 0; i < generations.capacity; i++)
        if (generations.entries[i].value)
            count_launches(generations.entries[i].value);
}

static size_t size_of(const struct generation *generation)
{
    return 64 + sizeof *generation + generation->count * sizeof *generation->nodes;
}

void generation_retire(enum generation_number number)
{
    tally_lock();
    struct generation *generation = generation_find(number);
    if (generation) {
        *retired_end = generation;
        retired_end = &generation->next_retired;
        retired_bytes += size_of(generation);
    }
    while (generation && oldest_retired != generation && retired_bytes > LIMIT_RETIRED_GRAPH_BYTES) {
        struct generation *oldest = oldest_retired;
        oldest_retired = oldest->next_retired;
        retired_bytes -= size_of(oldest);
        count_launches(oldest);
        free(map_remove(&generations, oldest->number));
    }
    tally_unlock();
}
