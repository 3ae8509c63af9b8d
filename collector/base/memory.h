/* Zeroed memory that costs nothing until it is touched, for tables with a fixed bound. Any thread. */
#ifndef KHOOK_COLLECTOR_BASE_MEMORY_H
#define KHOOK_COLLECTOR_BASE_MEMORY_H

#include <stddef.h>
#include <sys/mman.h>

static inline void *memory_map(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* One touch would otherwise cost 2 MB. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

#endif
