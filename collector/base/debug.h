/* The log of KHOOK_DEBUG: what the library decided, and why. Lines wait in memory until khook's thread writes them, so
 * logging takes no lock and makes no system call. Any thread, also before CUDA starts. */
#ifndef KHOOK_COLLECTOR_BASE_DEBUG_H
#define KHOOK_COLLECTOR_BASE_DEBUG_H

#include <stdbool.h>
#include <stdint.h>

extern _Atomic bool debug_on;

/* For decisions, and never on the path of a launch that khook has seen before. The arguments are evaluated only when
 * the log is on. Each use has a share of the log, so that one that repeats cannot crowd the others out. */
#define DEBUG(topic, ...)                               \
    do {                                                \
        static _Atomic uint32_t debug_uses;             \
        if (debug_on)                                   \
            debug_add(&debug_uses, topic, __VA_ARGS__); \
    } while (0)

void debug_add(_Atomic uint32_t *uses, const char *topic, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Appends the waiting lines to the log beside this recording. Only khook's own thread. */
void debug_write(const char *recording);

#endif
