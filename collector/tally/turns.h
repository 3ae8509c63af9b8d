/* Holds back the records of a graph's nodes that look alike and run one after another, until all of one launch have
 * come. The order of their starts then tells which node each is of. Only under the tally's lock. */
#ifndef KHOOK_COLLECTOR_TALLY_TURNS_H
#define KHOOK_COLLECTOR_TALLY_TURNS_H

#include <stdbool.h>

#include "collector/tally/join_record.h"

#define TURN_UNKNOWN UINT32_MAX

typedef void (*turns_taker)(const struct join_record *record, uint32_t turn);

/* Whether a record of this launch and likeness is being held. */
bool turns_are_open(uint32_t correlation, uint64_t likeness_key);

/* Holds one of `count` records; the count is read only if none is being held. Each is given to `take` once. */
void turns_hold(const struct join_record *record, uint64_t likeness_key, uint32_t count, turns_taker take);

size_t turns_held(void);
void turns_give_up(turns_taker take);

#endif
