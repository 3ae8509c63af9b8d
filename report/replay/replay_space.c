#include "report/replay/replay_space.h"

#include "report/base/units.h"

/* The driver hands out address space in pieces of this size, and may pass over a wish for less. */
#define WINDOW_ALIGNMENT ((uint64_t)32 << 20)

static struct span widen(struct span span, uint64_t alignment)
{
    return (struct span){span.start / alignment * alignment, (span.end + alignment - 1) / alignment * alignment};
}

static struct span span_of(const struct capsule_region *region)
{
    return (struct span){region->address, region->address + region->size};
}

static bool reserve_exactly(struct space *space, struct span wanted)
{
    CUdeviceptr address = 0;
    if (CUDA_TRY(cuMemAddressReserve, &address, wanted.end - wanted.start, 0, wanted.start, 0))
        return false;
    if (address == wanted.start)
        VECTOR_PUSH(space->reservations, wanted);
    else
        CUDA_TRY(cuMemAddressFree, address, wanted.end - wanted.start);
    return address == wanted.start;
}

static bool reserve_originals(struct space *space, struct error *error)
{
    if (!CUDA_DO(error, cuMemGetAllocationGranularity, &space->granularity, &space->properties,
                 CU_MEM_ALLOC_GRANULARITY_MINIMUM))
        return error_set(error, "a replay needs the driver's virtual memory management: %s", error->text);
    for (size_t i = 0; i < space->windows.count; i++) {
        struct window *window = &space->windows.items[i];
        window->reserved = window->reserved || reserve_exactly(space, widen(window->original, WINDOW_ALIGNMENT)) ||
                           reserve_exactly(space, widen(window->original, space->granularity));
    }
    return true;
}

void space_plan(struct space *space, const struct capsule *capsule, int device)
{
    *space = (struct space){
        .capsule = capsule,
        .properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = {CU_MEM_LOCATION_TYPE_DEVICE, device}}};
    struct window *last = NULL;
    for (uint32_t i = 0; i < capsule->header->region_count; i++) {
        struct span span = span_of(&capsule->regions[i]);
        if (capsule->regions[i].kind == CAPSULE_GLOBAL)
            continue;
        if (last && span.start < widen(last->original, WINDOW_ALIGNMENT).end) {
            last->original.end = span.end;
            last->last = i;
        } else {
            VECTOR_PUSH(space->windows, (struct window){.original = span, .first = i, .last = i});
            last = &space->windows.items[space->windows.count - 1];
        }
    }
    /* What a driver refuses without a context is asked for again with one. */
    reserve_originals(space, &(struct error){0});
}

static bool reserve_anywhere(struct space *space, struct window *window, struct error *error)
{
    struct span span = widen(window->original, space->granularity);
    CUdeviceptr address = 0;
    if (!CUDA_DO(error, cuMemAddressReserve, &address, span.end - span.start, space->granularity, 0, 0))
        return false;
    VECTOR_PUSH(space->reservations, (struct span){address, address + (span.end - span.start)});
    window->shift = address - span.start;
    return true;
}

static bool map_span(struct space *space, uint64_t address, size_t size, struct error *error)
{
    CUmemGenericAllocationHandle memory = 0;
    CUmemAccessDesc access = {space->properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    if (!CUDA_DO(error, cuMemCreate, &memory, size, &space->properties, 0))
        return error_set(error, "cannot get %s of GPU memory: %s", units_bytes(size).text, error->text);
    bool mapped = CUDA_DO(error, cuMemMap, address, size, 0, memory, 0);
    CUDA_TRY(cuMemRelease, memory);
    if (mapped)
        VECTOR_PUSH(space->mappings, (struct span){address, address + size});
    return mapped && CUDA_DO(error, cuMemSetAccess, address, size, &access, 1) &&
           CUDA_DO(error, cuMemsetD8Async, address, 0, size, NULL);
}

/* Small allocations share pages, so each run of pages is mapped once. */
static bool map_window(struct space *space, const struct window *window, struct error *error)
{
    const struct capsule_region *regions = space->capsule->regions;
    for (uint32_t i = window->first; i <= window->last;) {
        struct span pages = widen(span_of(&regions[i]), space->granularity);
        while (++i <= window->last && regions[i].address < pages.end)
            pages.end = widen(span_of(&regions[i]), space->granularity).end;
        if (!map_span(space, pages.start + window->shift, pages.end - pages.start, error))
            return false;
    }
    return true;
}

bool space_map(struct space *space, bool relocate, uint64_t *addresses, struct error *error)
{
    /* With `relocate` the originals stay reserved and empty, so that a pointer which was missed faults. */
    if (!reserve_originals(space, error))
        return false;
    for (size_t i = 0; i < space->windows.count; i++) {
        struct window *window = &space->windows.items[i];
        if (((relocate || !window->reserved) && !reserve_anywhere(space, window, error)) ||
            !map_window(space, window, error))
            return false;
        for (uint32_t region = window->first; region <= window->last; region++)
            addresses[region] = space->capsule->regions[region].address + window->shift;
    }
    return true;
}

void space_free(struct space *space)
{
    for (const struct span *span = space->mappings.items; space->mappings.count--; span++)
        CUDA_TRY(cuMemUnmap, span->start, span->end - span->start);
    for (const struct span *span = space->reservations.items; space->reservations.count--; span++)
        CUDA_TRY(cuMemAddressFree, span->start, span->end - span->start);
    free(space->windows.items);
    free(space->reservations.items);
    free(space->mappings.items);
    *space = (struct space){0};
}
