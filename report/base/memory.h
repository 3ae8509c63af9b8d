/* Allocation for the command: out of memory ends it with one line, so no caller checks. Growing arrays and arenas.
 * One thread. */
#ifndef KHOOK_REPORT_BASE_MEMORY_H
#define KHOOK_REPORT_BASE_MEMORY_H

#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* All are released with free(). */
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *memory_string(const char *text) __attribute__((returns_nonnull));
void *memory_grow(void *block, size_t *capacity, size_t size) __attribute__((returns_nonnull));

/* A growing array; zeros are an empty one. Release it with free(vector.items). */
#define VECTOR(type)            \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

#define VECTOR_PUSH(vector, ...)                                                                      \
    do {                                                                                              \
        if ((vector).count == (vector).capacity)                                                      \
            (vector).items = memory_grow((vector).items, &(vector).capacity, sizeof *(vector).items); \
        (vector).items[(vector).count] = (__VA_ARGS__);                                               \
        (vector).count++;                                                                             \
    } while (0)

/* Past the last item. An empty vector may have no array, and nothing may be added to NULL. */
#define VECTOR_END(vector) ((vector).count ? (vector).items + (vector).count : (vector).items)

#define VECTOR_SORT(vector, compare)                                                \
    do {                                                                            \
        if ((vector).count > 1)                                                     \
            qsort((vector).items, (vector).count, sizeof *(vector).items, compare); \
    } while (0)

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Many small blocks that are released together; zeros are an empty one. */
struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t left;
};

void *arena_zeroed(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(struct arena *arena, const void *data, size_t size) __attribute__((returns_nonnull));
char *arena_string(struct arena *arena, const char *text) __attribute__((returns_nonnull));
void arena_free(struct arena *arena);

#endif
