#include "collector/base/wake.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/clock.h"

static _Atomic uint32_t woken;
static __thread bool is_worker;

void wake_wait_on(_Atomic uint32_t *word, uint32_t value, uint64_t ns)
{
    struct timespec timeout = clock_timespec(ns);
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, &timeout, NULL, 0);
}

void wake_all_on(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

void wake_worker(void)
{
    if (!atomic_load_explicit(&woken, memory_order_relaxed) && !atomic_exchange(&woken, 1))
        wake_all_on(&woken);
}

bool wake_is_worker(void)
{
    return is_worker;
}

void wake_become_worker(void)
{
    is_worker = true;
}

void wake_clear(void)
{
    woken = 0;
}

void wake_sleep(uint64_t ns)
{
    wake_wait_on(&woken, 0, ns);
}
