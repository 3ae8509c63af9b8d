/* Counts what each rank asks of each communicator, so that ranks can be compared when one waits. What is captured
 * counts at each launch of its graph. It goes on while recording is stopped, or the ranks' counts would part. Any
 * thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_COLLECTIVES_H
#define KHOOK_COLLECTOR_LAUNCH_COLLECTIVES_H

#include "collector/cuda/driver.h"
#include "common/pulse_format.h"

/* After a communicator has been made. `identity` is equal in all its ranks; 0 only forgets what the handle was. */
void collectives_name(const void *communicator, uint64_t identity, int rank, int ranks);

/* The identity of the next communicator to be split off `parent`, which all its ranks do in the same order; or 0. */
uint64_t collectives_next_child(const void *parent);

/* `channel` has its traffic, ranks and peer. `call` is a hash of what all ranks must agree on. */
void collectives_count(const void *communicator, struct pulse_channel channel, uint64_t call, CUstream stream);

/* `to` and `from` are graphs or executable graphs: `to` now holds what `from` does. NULL holds nothing. */
void collectives_copy(const void *to, const void *from);
void collectives_replay(CUgraphExec exec);

void collectives_describe(struct format_pulse *pulse);

#endif
