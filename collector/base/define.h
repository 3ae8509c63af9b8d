/* Definitions: what the recording states once and then refers to by number. Each is found again by a 64-bit hash of its
 * content, and only that hash stays in memory. Any thread, at any time, before CUDA starts too. Finding takes no lock.
 * Nothing here changes errno. */
#ifndef KHOOK_COLLECTOR_BASE_DEFINE_H
#define KHOOK_COLLECTOR_BASE_DEFINE_H

#include <stdbool.h>
#include <sys/uio.h>

#include "collector/base/rooms.h"

/* The number that was defined under this key, or 0. */
uint32_t define_find(enum format_type type, uint64_t key);

/* Defines the key, unless it is already, with a body made of `parts`. Returns its number, or 0 when this type has had
 * its share of the tables. `added`, if not NULL, tells whether this call defined it. */
uint32_t define_add(enum format_type type, uint64_t key, const struct iovec *parts, int count, bool *added);

/* The same in a room. A key is found again whichever room it was defined in. */
uint32_t define_add_in(enum room room, uint64_t key, const struct iovec *parts, int count, bool *added);

/* The same two for a body that is its own key. */
uint32_t define_body(enum format_type type, const void *body, size_t size);
uint32_t define_body_in(enum room room, const void *body, size_t size);

/* 0 for NULL, for an empty string, and when there is no room. */
enum string_number define_string(const char *text);
enum string_number define_string_in(enum room room, const char *text);

/* One of the facts that common/format.h lists. */
void define_fact(const char *name, const char *value);
void define_fact_number(const char *name, uint64_t value);

/* Whether define_add() would still take a new key, or the room that many: spares work whose result would be refused.
 * A no counts against the bound, as a refusal does. */
bool define_has_room(enum format_type type);
bool define_has_room_in(enum room room, uint32_t count);

/* How much of it is used, from 0 to 100. */
unsigned define_percent_used(enum room room);
uint32_t define_count(enum format_type type);

/* For the writer: takes the records that are not in the file yet. The caller frees the result. */
void *define_take(size_t *size);

/* Whether there are so many that they should not wait for the next periodic write. */
bool define_has_piled_up(void);

#endif
