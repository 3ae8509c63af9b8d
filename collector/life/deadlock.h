/* Whether nothing but a signal can ever wake the program: each of its threads waits, with no time limit, for a lock, a
 * condition or a thread of this process. An idle server waits for a socket, a pipe or a timer instead. Only the pulse's
 * thread. */
#ifndef KHOOK_COLLECTOR_LIFE_DEADLOCK_H
#define KHOOK_COLLECTOR_LIFE_DEADLOCK_H

#include <stdint.h>

/* 0 if not. The threads are read one after another, so believe only the same number twice. */
uint64_t deadlock_read(void);

#endif
