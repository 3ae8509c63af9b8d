/* Arithmetic on counts and times that never wraps, since a damaged file may hold any figure. Any thread. */
#ifndef KHOOK_REPORT_BASE_AMOUNTS_H
#define KHOOK_REPORT_BASE_AMOUNTS_H

#include <stdint.h>

static inline uint64_t amounts_least(uint64_t one, uint64_t other)
{
    return one < other ? one : other;
}

static inline uint64_t amounts_most(uint64_t one, uint64_t other)
{
    return one > other ? one : other;
}

/* At least 0. */
static inline uint64_t amounts_less(uint64_t amount, uint64_t part)
{
    return amount > part ? amount - part : 0;
}

/* amount * part / whole; all of it when `whole` is 0. */
static inline uint64_t amounts_part(uint64_t amount, uint64_t part, uint64_t whole)
{
    return whole ? (uint64_t)((__uint128_t)amount * part / whole) : amount;
}

#endif
