/* The time, and deadlines. Any thread. */
#ifndef KHOOK_COLLECTOR_BASE_CLOCK_H
#define KHOOK_COLLECTOR_BASE_CLOCK_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define MILLISECOND 1000000ULL
#define SECOND 1000000000ULL

/* The clock of every instant in the recording, and CUPTI's. */
static inline uint64_t clock_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The same, several times as quick, and up to a few milliseconds behind. */
static inline uint64_t clock_coarse(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* For deadlines: nobody can set this one. */
static inline uint64_t clock_steady(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

static inline struct timespec clock_timespec(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / SECOND), (long)(ns % SECOND)};
}

static inline void clock_pause(void)
{
    struct timespec pause = clock_timespec(MILLISECOND);
    nanosleep(&pause, NULL);
}

/* For a lock whose holder may be stuck inside the driver. */
static inline bool clock_lock_by(pthread_mutex_t *lock, uint64_t deadline)
{
    while (pthread_mutex_trylock(lock) != 0) {
        if (clock_steady() > deadline)
            return false;
        clock_pause();
    }
    return true;
}

#endif
