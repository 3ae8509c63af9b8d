/* Finds what has turned hot among the things that have no row of their own. Any thread. */
#ifndef KHOOK_COLLECTOR_BASE_VOTES_H
#define KHOOK_COLLECTOR_BASE_VOTES_H

#include <stdbool.h>
#include <stdint.h>

/* Counts one call of `candidate`, and returns true when it has won: when it has made more than about a ninth of its
 * group's calls for long enough. That is 128 calls at first, and twice as many after every second win, since a model's
 * layers repeat each passing shape, and must not use up the reserve. */
bool votes_cast(uint64_t group, uint64_t candidate);

#endif
