#include "collector/tally/turns.h"

#include <stdlib.h>

#include "collector/tally/tally.h"
#include "common/map.h"

/* Of the room for held records. Past it, the oldest have most likely lost one of their number. */
#define MOST_RECORDS 16384

struct held {
    struct held *older, *newer;
    uint64_t key;
    uint32_t count, wanted;
    struct join_record records[];
};

static struct map by_key;
static struct held *oldest, *newest;
static size_t held_count, room_count;

static uint64_t key_of(uint32_t correlation, uint64_t likeness_key)
{
    return hash_word(hash_word(0, correlation), likeness_key);
}

bool turns_are_open(uint32_t correlation, uint64_t likeness_key)
{
    return map_get(&by_key, key_of(correlation, likeness_key));
}

static int by_start(const void *left, const void *right)
{
    const struct join_record *a = left, *b = right;
    return (a->start > b->start) - (a->start < b->start);
}

/* A record without a time could be any of them. */
static bool is_in_order(const struct held *held)
{
    for (uint32_t i = 0; i < held->count; i++) {
        const struct join_record *record = &held->records[i];
        if (record->start <= (i ? record[-1].start : 0) || record->end < record->start)
            return false;
    }
    return held->count == held->wanted;
}

static void release(struct held *held, turns_taker take)
{
    map_remove(&by_key, held->key);
    *(held->older ? &held->older->newer : &oldest) = held->newer;
    *(held->newer ? &held->newer->older : &newest) = held->older;
    held_count -= held->count;
    room_count -= held->wanted;
    qsort(held->records, held->count, sizeof *held->records, by_start);
    bool is_sure = is_in_order(held);
    for (uint32_t i = 0; i < held->count; i++)
        take(&held->records[i], is_sure ? i : TURN_UNKNOWN);
    free(held);
}

static struct held *open_turns(uint64_t key, uint32_t count, turns_taker take)
{
    while (oldest && room_count + count > MOST_RECORDS)
        release(oldest, take);
    struct held *held = malloc(sizeof *held + count * sizeof *held->records);
    if (!held || !map_try_put(&by_key, key, held)) {
        free(held);
        return NULL;
    }
    *held = (struct held){.older = newest, .key = key, .wanted = count};
    *(newest ? &newest->newer : &oldest) = held;
    newest = held;
    room_count += count;
    return held;
}

void turns_hold(const struct join_record *record, uint64_t likeness_key, uint32_t count, turns_taker take)
{
    TALLY_ASSERT_LOCKED();
    uint64_t key = key_of(record->correlation, likeness_key);
    struct held *held = map_get(&by_key, key);
    if (!held)
        held = open_turns(key, count, take);
    if (!held) {
        take(record, TURN_UNKNOWN);
        return;
    }
    held->records[held->count++] = *record;
    held_count++;
    if (held->count == held->wanted)
        release(held, take);
}

size_t turns_held(void)
{
    return held_count;
}

void turns_give_up(turns_taker take)
{
    TALLY_ASSERT_LOCKED();
    while (oldest)
        release(oldest, take);
}
