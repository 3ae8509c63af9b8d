#include "collector/tally/generation.h"

#include <stdlib.h>
#include <string.h>

#include "collector/base/limits.h"
#include "collector/site/site.h"
#include "collector/tally/tally.h"
#include "collector/tally/totals.h"
#include "common/map.h"

static struct map generations;
static uint32_t last_number;
static struct generation *oldest_retired, **retired_end = &oldest_retired;
static size_t retired_bytes;
bool generation_any_has_turns;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static uint64_t row_key(const struct generation_node *node)
{
    return generation_key_is_number(node->key) ? 0 : node->key;
}

static int by_key(const void *left, const void *right)
{
    return COMPARE(row_key(left), row_key(right));
}

static int by_row(const void *left, const void *right)
{
    const struct generation_node *a = left, *b = right;
    int order = by_key(a, b);
    return order ? order : memcmp(&a->bytes, &b->bytes, sizeof *a - offsetof(struct generation_node, bytes));
}

size_t generation_size(const struct generation *generation)
{
    return sizeof *generation + generation->row_count * sizeof *generation->rows +
           generation->number_count * sizeof *generation->row_of_number;
}

/* Fills in all of a generation but its arrays. */
static void measure(struct generation *head, const struct generation_node *nodes, uint32_t count)
{
    head->count = count;
    head->first_number = UINT32_MAX;
    uint64_t end = 0;
    for (uint32_t i = 0; i < count; i++) {
        head->row_count += !i || by_row(&nodes[i - 1], &nodes[i]);
        if (!generation_key_is_number(nodes[i].key))
            continue;
        head->first_number = nodes[i].key < head->first_number ? (uint32_t)nodes[i].key : head->first_number;
        end = nodes[i].key >= end ? nodes[i].key + 1 : end;
    }
    head->number_count = end ? (uint32_t)(end - head->first_number) : 0;
}

struct generation *generation_create(struct generation_node *nodes, uint32_t count)
{
    qsort(nodes, count, sizeof *nodes, by_row);
    struct generation head = {0};
    measure(&head, nodes, count);
    struct generation *generation = calloc(1, generation_size(&head));
    if (!generation)
        return NULL;
    *generation = head;
    generation->row_of_number = (uint32_t *)(generation->rows + head.row_count);
    for (uint32_t i = 0, rows = 0; i < count; i++) {
        rows += !i || by_row(&nodes[i - 1], &nodes[i]);
        struct generation_row *row = &generation->rows[rows - 1];
        row->node = nodes[i];
        row->node.key = row_key(&nodes[i]);
        row->count++;
        if (generation_key_is_number(nodes[i].key))
            generation->row_of_number[nodes[i].key - head.first_number] = rows;
    }
    return generation;
}

const struct generation_node *generation_node(const struct generation *generation, uint64_t key)
{
    if (!generation_key_is_number(key))
        return bsearch(&(struct generation_node){.key = key}, generation->rows, generation->row_count,
                       sizeof *generation->rows, by_key);
    uint64_t index = key - generation->first_number;
    uint32_t row = index < generation->number_count ? generation->row_of_number[index] : 0;
    return row ? &generation->rows[row - 1].node : NULL;
}

uint32_t generation_count_turns(const struct generation *generation, uint64_t likeness_key)
{
    uint32_t count = 0;
    while (generation_node(generation, generation_turn_key(likeness_key, count)))
        count++;
    return count;
}

static bool has_turns(const struct generation *generation)
{
    return generation->row_count && generation->rows[generation->row_count - 1].node.key >> 32 > 1;
}

bool generation_has_alike(const struct generation *generation, uint32_t likeness)
{
    for (uint32_t i = 0; i < generation->row_count; i++)
        if (generation->rows[i].node.likeness == likeness)
            return true;
    return false;
}

enum generation_number generation_publish(struct generation *generation)
{
    tally_lock();
    generation_any_has_turns |= has_turns(generation);
    do
        generation->number = ++last_number;
    while (!last_number || generation_find(last_number));
    enum generation_number number = NO_GENERATION;
    if (map_try_put(&generations, last_number, generation))
        number = last_number;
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

static void count_in_phase(struct generation *generation, enum phase phase)
{
    for (uint32_t i = 0; i < generation->row_count; i++) {
        const struct generation_row *row = &generation->rows[i];
        int64_t launches = generation->launches[phase] * row->count;
        struct format_totals *totals = totals_edit(site_in_phase(row->node.site, phase));
        totals->launched += (uint64_t)launches;
        totals->amount += (uint64_t)launches * row->node.bytes;
        totals->size_offset += launches * row->node.size_offset;
    }
    generation->launches[phase] = 0;
}

static void count_launches(struct generation *generation)
{
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        if (generation->launches[phase])
            count_in_phase(generation, phase);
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
    return 64 + generation_size(generation);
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
