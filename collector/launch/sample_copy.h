/* Asks the GPU for a sample's copies, and never waits for them. The launching thread, inside a hook. */
#ifndef KHOOK_COLLECTOR_LAUNCH_SAMPLE_COPY_H
#define KHOOK_COLLECTOR_LAUNCH_SAMPLE_COPY_H

#include "collector/cuda/driver.h"
#include "collector/tally/sample_flight.h"

/* The stream is not being captured. Gives the flight, which has started; or NULL. */
struct sample_flight *sample_copy(const struct sample_order *order, CUstream stream);

/* Call it ahead of every launch. Pinning memory may wait for the GPU, so it is done while nothing has been launched. */
void sample_copy_prepare(void);

#endif
