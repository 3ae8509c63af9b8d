/* Definitions: what the recording states once and then refers to by number. Each is found again by a 64-bit hash of its
 * content, and only that hash stays in memory. Any thread, at any time, before CUDA starts too. Finding takes no lock.
 * Nothing here changes errno. */
#ifndef KHOOK_COLLECTOR_BASE_DEFINE_H
#define KHOOK_COLLECTOR_BASE_DEFINE_H

#include <stdbool.h>
#include <sys/uio.h>

#include "common/format.h"

/* A type that is numbered like the others, but never written. */
#define DEFINE_PLACE FORMAT_AFTER_DEFINITIONS

/* The number that was defined under this key, or 0. */
uint32_t define_find(enum format_type type, uint64_t key);

/* Defines the key, unless it is already, with a body made of `parts`. Returns its number, or 0 when this type has had
 * its share of the tables. `added`, if not NULL, tells whether this call defined it. */
uint32_t define_add(enum format_type type, uint64_t key, const struct iovec *parts, int count, bool *added);

/* define_add() for a body that is its own key. */
uint32_t define_body(enum format_type type, const void *body, size_t size);

/* 0 for NULL, for an empty string, and when there is no room. */
enum string_number define_string(const char *text);

/* One of the facts that common/format.h lists. */
void define_fact(const char *name, const char *value);
void define_fact_number(const char *name, uint64_t value);

/* Whether define_add() would still take a new key: spares work whose result would be refused. */
bool define_has_room(enum format_type type);
uint32_t define_count(enum format_type type);

/* Whether so much waits to be written that only what the totals need should be defined. */
bool define_is_backlogged(void);

/* For the writer: takes the records that are not in the file yet. The caller frees the result. */
void *define_take(size_t *size);

#endif
