#include "report/base/memory.h"

#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CHUNK_SIZE (64u << 10)
#define HUGE_BLOCK_SIZE (8u << 20)

struct arena_chunk {
    struct arena_chunk *next;
    uint64_t data[];
};

static void *checked(void *block)
{
    if (!block) {
        fputs("khook: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return block;
}

void *memory_zeroed(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

/* Faults of small pages are a third of the time that a long timeline takes. The advice covers the block's first and
 * last pages too, since a mapping that it split could not be grown in place. */
static void prefer_huge_pages(void *block, size_t size)
{
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    if (size >= HUGE_BLOCK_SIZE)
        madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}

void *memory_resize(void *block, size_t count, size_t size)
{
    block = checked(reallocarray(block, count ? count : 1, size ? size : 1));
    prefer_huge_pages(block, count * size);
    return block;
}

char *memory_string(const char *text)
{
    return checked(strdup(text));
}

void *memory_grow(void *block, size_t *capacity, size_t size)
{
    *capacity = *capacity ? *capacity * 2 : 2;
    return memory_resize(block, *capacity, size);
}

static void *add_chunk(struct arena *arena, size_t size)
{
    struct arena_chunk *chunk = memory_zeroed(1, sizeof *chunk + size);
    chunk->next = arena->chunks;
    arena->chunks = chunk;
    return chunk->data;
}

void *arena_zeroed(struct arena *arena, size_t count, size_t size)
{
    if (__builtin_mul_overflow(count, size, &size) || size > SIZE_MAX / 2)
        checked(NULL);
    size = (size + 7) & ~(size_t)7;
    if (size > CHUNK_SIZE / 8)
        return add_chunk(arena, size);
    if (size >= arena->left) {
        /* Chunks start small, since many arenas hold only a few rows. */
        arena->left = arena->next ? CHUNK_SIZE : size + CHUNK_SIZE / 32;
        arena->next = add_chunk(arena, arena->left);
    }
    void *block = arena->next;
    arena->next += size;
    arena->left -= size;
    return block;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
    void *block = arena_zeroed(arena, 1, size);
    return size ? memcpy(block, data, size) : block;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

void arena_free(struct arena *arena)
{
    while (arena->chunks) {
        struct arena_chunk *chunk = arena->chunks;
        arena->chunks = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
