#include "preload/capsule/allocations.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/map.h"
#include "preload/capsule/choice.h"

struct allocation {
    uint64_t start, end;
    bool is_mapping;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *table; /* in order, with no overlap */
static size_t count, room;
static struct map textures; /* how many have the handle: textures and surfaces are numbered apart */

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (table[middle].end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Returns the place of the gap. */
static size_t remove_overlapping(uint64_t start, uint64_t end)
{
    size_t first = first_ending_after(start), last = first;
    while (last < count && table[last].start < end)
        last++;
    if (last > first)
        memmove(table + first, table + last, (count - last) * sizeof *table);
    count -= last - first;
    return first;
}

static bool make_room(void)
{
    if (count < room)
        return true;
    size_t more = 2 * room + 256;
    struct allocation *larger = reallocarray(table, more, sizeof *table);
    if (!larger)
        return false;
    table = larger;
    room = more;
    return true;
}

void allocations_note(uint64_t address, uint64_t size, bool is_mapping)
{
    if (!choice_wanted() || !address || !size)
        return;
    pthread_mutex_lock(&lock);
    /* What overlaps was freed with its context. */
    size_t at = remove_overlapping(address, address + size);
    if (make_room()) {
        memmove(table + at + 1, table + at, (count++ - at) * sizeof *table);
        table[at] = (struct allocation){address, address + size, is_mapping};
    }
    pthread_mutex_unlock(&lock);
}

void allocations_forget(uint64_t address, uint64_t size)
{
    if (!choice_wanted())
        return;
    pthread_mutex_lock(&lock);
    remove_overlapping(address, address + size);
    pthread_mutex_unlock(&lock);
}

static bool joins_next(size_t at)
{
    return at + 1 < count && table[at].is_mapping && table[at + 1].is_mapping && table[at].end == table[at + 1].start;
}

/* For virtual memory the driver's range is the whole reservation, of which only parts may be mapped. */
static void narrow_to_mappings(uint64_t pointer, struct capsule_region *region)
{
    pthread_mutex_lock(&lock);
    size_t first = first_ending_after(pointer), last = first;
    if (first < count && table[first].start <= pointer && (table[first].is_mapping || !region->size)) {
        while (first && joins_next(first - 1))
            first--;
        while (joins_next(last))
            last++;
        region->address = table[first].start;
        region->size = table[last].end - table[first].start;
    }
    pthread_mutex_unlock(&lock);
}

bool allocations_find(uint64_t pointer, int device, struct capsule_region *region)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                                    CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    unsigned type = 0, managed = 0;
    int owner = device;
    *region = (struct capsule_region){0};
    void *results[] = {&type, &managed, &owner, &region->address, &region->size};
    if (pointer < 1ULL << 32 || DRIVER(cuPointerGetAttributes, 5, wanted, results, pointer) || !type)
        return false;
    narrow_to_mappings(pointer, region);
    if (managed)
        region->kind = CAPSULE_MANAGED;
    else if (type == CU_MEMORYTYPE_HOST)
        region->kind = CAPSULE_PINNED;
    else if (owner != device)
        region->kind = CAPSULE_PEER;
    else
        region->kind = CAPSULE_DEVICE;
    return pointer - region->address < region->size;
}

uint64_t allocations_next(uint64_t from)
{
    pthread_mutex_lock(&lock);
    size_t at = first_ending_after(from);
    at += at < count && table[at].start < from;
    uint64_t address = at < count ? table[at].start : 0;
    pthread_mutex_unlock(&lock);
    return address;
}

void allocations_note_texture(uint64_t handle, bool alive)
{
    if (!choice_wanted() || !handle)
        return;
    pthread_mutex_lock(&lock);
    uintptr_t users = (uintptr_t)map_remove(&textures, handle);
    if (alive || users > 1)
        map_try_put(&textures, handle, (void *)(alive ? users + 1 : users - 1));
    pthread_mutex_unlock(&lock);
}

bool allocations_is_texture(uint64_t word)
{
    pthread_mutex_lock(&lock);
    bool found = map_get(&textures, word);
    pthread_mutex_unlock(&lock);
    return found;
}
