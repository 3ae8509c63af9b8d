/* The work inside conditional nodes. Its records name no launch and no graph that khook knows, so it is found by its
 * likeness among the bodies of all graphs, and has a site only as long as no other there looks alike. */
#ifndef KHOOK_COLLECTOR_TALLY_BODIES_H
#define KHOOK_COLLECTOR_TALLY_BODIES_H

#include <stdint.h>

#include "common/numbers.h"

/* Any thread; this one takes the tally's lock. */
void bodies_offer(uint64_t likeness_key, enum site_number site);

/* Any thread. The first is for a body whose nodes are not known. The second is for a change that may have been to one
 * of those offered. After either, nothing is found. */
void bodies_give_up(void);
void bodies_doubt(void);

/* Under the tally's lock. 0 for none. */
enum site_number bodies_find(uint64_t likeness_key);

#endif
