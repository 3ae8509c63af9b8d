#include "tests/sim/driver/call.h"

#include "tests/sim/switches.h"

#include <pthread.h>

/* Lies just before the object that a handle points to. */
struct header {
    struct header *next_free;
    _Atomic uint32_t tag;
    uint32_t kind;
};

enum { ALIVE = 0x51a17e00, FIRST_MAPPED_ADDRESS = 4096 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct header *freed[HANDLE_KINDS];

static void *checked(void *memory)
{
    if (!memory) {
        dprintf(STDERR_FILENO, "simgpu: the host is out of memory\n");
        _Exit(SIMGPU_FAILURE_STATUS);
    }
    return memory;
}

void *heap_zeroed(size_t bytes)
{
    return checked(calloc(1, bytes ? bytes : 1));
}

void *heap_copy(const void *bytes, size_t size)
{
    char *copy = heap_zeroed(size + 1); /* so that a copy of text ends */
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

void *heap_grow(void *items, size_t count, size_t item_size)
{
    bool may_be_full = (count & (count - 1)) == 0;
    if (!may_be_full)
        return items;
    size_t capacity = count ? 2 * count : 1;
    return checked(realloc(items, capacity * item_size));
}

void *handle_new(enum handle_kind kind, size_t size)
{
    pthread_mutex_lock(&lock);
    struct header *header = settings.reuse_handles ? freed[kind] : NULL;
    if (header)
        freed[kind] = header->next_free;
    pthread_mutex_unlock(&lock);
    if (header)
        memset(header + 1, 0, size);
    else
        header = heap_zeroed(sizeof *header + size);
    header->kind = kind;
    header->tag = ALIVE + kind;
    return header + 1;
}

void handle_free(void *handle)
{
    struct header *header = (struct header *)handle - 1;
    header->tag = 0;
    pthread_mutex_lock(&lock);
    header->next_free = freed[header->kind];
    freed[header->kind] = header;
    pthread_mutex_unlock(&lock);
}

bool handle_is(const void *handle, enum handle_kind kind)
{
    return (uintptr_t)handle >= FIRST_MAPPED_ADDRESS && ((const struct header *)handle - 1)->tag == ALIVE + kind;
}
