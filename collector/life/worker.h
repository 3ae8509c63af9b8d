/* The worker, which other headers call khook's own thread. It runs with all signals blocked, gathers the times, and
 * writes the recording. */
#ifndef KHOOK_COLLECTOR_LIFE_WORKER_H
#define KHOOK_COLLECTOR_LIFE_WORKER_H

#include <stdbool.h>

#include "common/job.h"

/* Returns once the recording exists, or false if it cannot. Both arguments must last. */
bool worker_start(const struct job *job, const char *folder);

/* Sets it going, once the timer and the window are ready. */
void worker_begin(void);

/* Has the last write made, and waits for it, but never long. Any thread, in a signal handler too. If `for_good` is
 * false the process is about to exec, and the thread waits for worker_go_on() in case that fails. */
void worker_finish(bool for_good);
void worker_go_on(void);

#endif
