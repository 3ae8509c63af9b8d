/* Misra and Gries's count of frequent items: a call of one that has no counter takes a vote from all that have. */
#include "collector/base/votes.h"

#include <stdatomic.h>

#include "common/hash.h"

enum { BALLOTS = 2048, COUNTERS = 8, FIRST_THRESHOLD = 128, MOST_WINS = 40 };

/* Groups that hash alike share one, which only delays their winners. */
static struct ballot {
    atomic_flag busy;
    uint8_t wins;
    uint32_t candidates[COUNTERS], votes[COUNTERS];
} ballots[BALLOTS];

static bool count(struct ballot *ballot, uint32_t candidate)
{
    int chosen = -1;
    for (int i = 0; i < COUNTERS; i++)
        if (ballot->votes[i] ? ballot->candidates[i] == candidate : chosen < 0)
            chosen = i;
    if (chosen < 0) {
        for (int i = 0; i < COUNTERS; i++)
            ballot->votes[i]--;
        return false;
    }
    ballot->candidates[chosen] = candidate;
    if (++ballot->votes[chosen] < (uint32_t)FIRST_THRESHOLD << ballot->wins / 2)
        return false;
    ballot->votes[chosen] = 0;
    ballot->wins += ballot->wins < MOST_WINS;
    return true;
}

bool votes_cast(uint64_t group, uint64_t candidate)
{
    struct ballot *ballot = &ballots[hash_word(0, group) % BALLOTS];
    /* A vote is not worth waiting for. */
    if (atomic_flag_test_and_set_explicit(&ballot->busy, memory_order_acquire))
        return false;
    bool won = count(ballot, (uint32_t)hash_word(group, candidate));
    atomic_flag_clear_explicit(&ballot->busy, memory_order_release);
    return won;
}
