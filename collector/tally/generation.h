/* The nodes of an executable graph between two updates. A launch carries only its generation's number, so that it
 * costs the same whatever the graph's size, and its records find the nodes as they were then. */
#ifndef KHOOK_COLLECTOR_TALLY_GENERATION_H
#define KHOOK_COLLECTOR_TALLY_GENERATION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/format.h"

/* The key of a node whose number in CUPTI's records is not known, and which is found by what a record shows. */
static inline uint64_t generation_likeness_key(const struct format_site *site, uint32_t likeness)
{
    return 1ULL << 32 | (site->kind == SITE_KERNEL ? likeness : site->what);
}

#define GENERATION_MOST_TURNS 4096

/* The key of one of several such nodes that run one after another: the `turn`th to start, from 0. */
static inline uint64_t generation_turn_key(uint64_t likeness_key, uint32_t turn)
{
    return likeness_key + ((uint64_t)(turn + 1) << 32);
}

static inline bool generation_key_is_number(uint64_t key)
{
    return key <= UINT32_MAX;
}

struct generation_node {
    uint64_t key; /* the low half of its id in CUPTI's records, or a generation_likeness_key() */
    uint64_t bytes;
    int64_t size_offset;
    enum site_number site;
    uint32_t likeness;
};

/* A model's layers repeat, so the nodes that differ only in their numbers share a row. */
struct generation_row {
    struct generation_node node; /* its key is 0 in place of a number */
    uint32_t count;
};

struct generation {
    enum generation_number number;
    uint32_t count, row_count;
    uint32_t first_number, number_count;
    uint32_t *row_of_number;       /* counts rows from 1; it lies after the rows */
    int64_t launches[PHASE_COUNT]; /* not yet added to the nodes' totals */
    struct generation *next_retired;
    struct generation_row rows[]; /* in the order of their keys */
};

/* Any thread. It reorders the nodes, whose numbers must lie close together. NULL when there is no memory. */
struct generation *generation_create(struct generation_node *nodes, uint32_t count);
size_t generation_size(const struct generation *generation);

/* Any thread; these two take the tally's lock. Publishing takes over the memory, and returns the number or 0. */
enum generation_number generation_publish(struct generation *generation);

/* Its launches must have left the queues. */
void generation_retire(enum generation_number number);

/* The rest only under the tally's lock. */
struct generation *generation_find(enum generation_number number);
const struct generation_node *generation_node(const struct generation *generation, uint64_t key);
/* How many nodes of that likeness take turns. */
uint32_t generation_count_turns(const struct generation *generation, uint64_t likeness_key);
extern bool generation_any_has_turns;
bool generation_has_alike(const struct generation *generation, uint32_t likeness);
void generation_count_launches(void);

#endif
