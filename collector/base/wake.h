/* Lets khook's own thread sleep, and any other wake it. Any thread. */
#ifndef KHOOK_COLLECTOR_BASE_WAKE_H
#define KHOOK_COLLECTOR_BASE_WAKE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

void wake_worker(void);
bool wake_is_worker(void);

/* Only khook's own thread. It sleeps for `ns`, unless it has been woken since it last called wake_clear(). */
void wake_become_worker(void);
void wake_clear(void);
void wake_sleep(uint64_t ns);

/* The futex itself, which is safe in a signal handler: waits for at most `ns` while `word` holds `value`. */
void wake_wait_on(_Atomic uint32_t *word, uint32_t value, uint64_t ns);
void wake_all_on(_Atomic uint32_t *word);

#endif
