/* A glimpse is a short stretch of a run in which launches are named and timed, at a level of detail below full. These
 * are their kinds, and when the random ones come. Any thread. */
#ifndef KHOOK_COMMON_GLIMPSES_H
#define KHOOK_COMMON_GLIMPSES_H

#include <stdbool.h>
#include <stdint.h>

#include "common/hash.h"

/* Random glimpses are dealt into groups, whose differences give the interval of an estimate. */
#define GLIMPSE_GROUPS 16

/* What a launch bears. Between the first two lie the groups, from 1. */
enum {
    GLIMPSE_NONE,
    GLIMPSE_ASKED = GLIMPSE_GROUPS + 1, /* by `khook detail` */
    GLIMPSE_ALWAYS                      /* the level of detail is full */
};

static inline bool glimpse_is_sample(uint8_t glimpse)
{
    return glimpse != GLIMPSE_NONE && glimpse != GLIMPSE_ALWAYS;
}

/* A run is cut into slots, which are steps or equal stretches of the clock. Each block of `one_in` slots has one
 * glimpse. Its place is a hash, so that it keeps no rhythm of the program's, and every rank chooses the same. */
static inline uint64_t glimpse_slot_in(uint64_t block, uint64_t one_in)
{
    return block * one_in + hash_word(hash_word(0, block), 0) % one_in;
}

/* The first slot from `slot` on that has a glimpse. */
static inline uint64_t glimpse_next_slot(uint64_t slot, uint64_t one_in)
{
    uint64_t own = glimpse_slot_in(slot / one_in, one_in);
    return own >= slot ? own : glimpse_slot_in(slot / one_in + 1, one_in);
}

static inline uint8_t glimpse_group_of(uint64_t slot, uint64_t one_in)
{
    return (uint8_t)(1 + slot / one_in % GLIMPSE_GROUPS);
}

#endif
