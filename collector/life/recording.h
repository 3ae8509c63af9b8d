/* Keeps the recording on disk up to date, so that a kill at any moment leaves the last whole state.
 * Only khook's own thread. */
#ifndef KHOOK_COLLECTOR_LIFE_RECORDING_H
#define KHOOK_COLLECTOR_LIFE_RECORDING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Look-ups that were answered with an ABI that khook does not know. Any thread. */
extern _Atomic uint64_t recording_unwrapped;

bool recording_create(const char *folder);

/* Writes only the timeline, so that its staging area does not overflow between two whole writes. */
void recording_write_timeline(void);

void recording_write(bool ended);

#endif
