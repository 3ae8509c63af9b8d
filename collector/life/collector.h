/* The collector's life in a process: idle until CUDA starts, then recording or stopped, and at last ended.
 * Any thread. */
#ifndef KHOOK_COLLECTOR_LIFE_COLLECTOR_H
#define KHOOK_COLLECTOR_LIFE_COLLECTOR_H

#include <stdbool.h>

/* The run's folder, once CUDA has started. */
const char *collector_folder(void);

/* Called after a successful cuInit. */
void collector_start(void);

/* The same, in a program whose call of cuInit has passed the hooks by. */
void collector_start_injected(void);

/* Called before the process ends, or before an exec, which may fail: then call collector_go_on(). Both are safe in a
 * signal handler and in a vfork child. */
void collector_end(bool for_good);
void collector_go_on(void);

/* Has the run warn of a program that is being started out of khook's reach, if the run exists by now. Any process. */
void collector_note_unprofiled(const char *program);

#endif
