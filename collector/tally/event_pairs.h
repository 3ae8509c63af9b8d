/* The event timer: a pair of CUDA events around each launch, read later by khook's thread. It never waits for the GPU
 * on the program's behalf, and records nothing into a capture. */
#ifndef KHOOK_COLLECTOR_TALLY_EVENT_PAIRS_H
#define KHOOK_COLLECTOR_TALLY_EVENT_PAIRS_H

#include "collector/cuda/driver.h"
#include "collector/tally/entry.h"

/* The launching thread, on a stream that is not capturing. Each returns NULL when the launch must go untimed. */
struct event_pair *event_pairs_before(CUstream stream, uint8_t device);
struct event_pair *event_pairs_after(struct event_pair *pair, CUstream stream, bool launched);

/* Under the tally's lock. */
void event_pairs_expect(const struct entry *entry, uint32_t thread);

/* khook's own thread. Adds some of the finished pairs to the tally, and returns whether there may be more. */
bool event_pairs_gather(void);

/* Any thread. These two see only the pairs that have left the queues. */
bool event_pairs_pending(void);

/* Called before a context is destroyed, which frees its events. With a NULL context, for all those of the device. */
void event_pairs_leave(CUcontext context, int device);

#endif
