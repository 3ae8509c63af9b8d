/* The named ranges that are open on a thread. Any thread; each sees its own. */
#ifndef KHOOK_COLLECTOR_LAUNCH_RANGE_H
#define KHOOK_COLLECTOR_LAUNCH_RANGE_H

#include <stdint.h>

#include "common/numbers.h"

/* The FORMAT_RANGE number of the path of open ranges, or 0. This is on the launch path. */
enum range_number range_current(void);

/* The same with '#' in place of each number in the names. */
enum range_number range_pattern(void);

/* The same for only those that were opened at or after `time`, by clock_now(). */
enum range_number range_opened_since(uint64_t time);

/* `domain` is NULL for the default one. Its address tells domains apart, and must stay valid for good. Each domain
 * has its own order of pushes and pops, and the path has the ranges of all of them, in the order of their opening.
 * None of these changes errno. */
void range_push(const char *domain, const char *name);
void range_pop(const char *domain);

/* A range that may overlap others and may be ended by any thread. It covers the launches of the thread that started
 * it. Returns 0, which range_end() ignores, when too many are open. */
uint64_t range_start(const char *domain, const char *name);
void range_end(uint64_t id);

/* A thread that works for another, which waits for it, borrows that one's ranges: its own then lie inside those. */
struct range_loan;

/* A copy of this thread's open ranges, for free(). NULL if there are none, or no memory. */
struct range_loan *range_lend(void);

/* Takes the place of what this thread has borrowed before. `loan` may be NULL, and is not kept. */
void range_borrow(const struct range_loan *loan);

/* Set once by an adapter. It is called before a thread's ranges are used, and may call range_borrow(). */
extern void (*_Atomic range_before_use)(void);

#endif
