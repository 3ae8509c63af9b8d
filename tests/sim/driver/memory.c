#include "tests/sim/driver/memory.h"

#include "tests/sim/driver/graph.h"

#include <sys/mman.h>
#include <unistd.h>

/* Device addresses start in an area that the host leaves empty, so another process can ask for the same ones. */
#define DEVICE_AREA UINT64_C(0x200000000000)
enum { PITCH_ALIGNMENT = 512 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region *regions; /* sorted by base */
static size_t region_count;
static struct region last_freed;

static size_t count_at_or_below(CUdeviceptr address)
{
    size_t low = 0;
    for (size_t high = region_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (regions[middle].base <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void memory_insert(struct region region)
{
    static uint64_t last_id;
    pthread_mutex_lock(&lock);
    region.id = ++last_id;
    size_t at = count_at_or_below(region.base);
    regions = heap_grow(regions, region_count, sizeof region);
    memmove(regions + at + 1, regions + at, (region_count++ - at) * sizeof region);
    regions[at] = region;
    pthread_mutex_unlock(&lock);
}

bool memory_find(CUdeviceptr address, struct region *region)
{
    pthread_mutex_lock(&lock);
    size_t at = count_at_or_below(address);
    bool found = at > 0 && address - regions[at - 1].base < regions[at - 1].size;
    if (found)
        *region = regions[at - 1];
    pthread_mutex_unlock(&lock);
    return found;
}

void *simgpu_memory(CUdeviceptr address)
{
    struct region region;
    return memory_find(address, &region) ? region.bytes + (address - region.base) : NULL;
}

static char *map(CUdeviceptr hint, size_t size, int protection)
{
    void *bytes = mmap(as_pointer(hint), size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return bytes == MAP_FAILED ? NULL : bytes;
}

char *memory_map_bytes(size_t size)
{
    return map(0, size, PROT_READ | PROT_WRITE);
}

CUdeviceptr memory_reserve(CUdeviceptr wanted, size_t size, size_t alignment)
{
    static _Atomic CUdeviceptr next = DEVICE_AREA;
    size_t page = (size_t)getpagesize();
    alignment = later_of(alignment, page);
    size = round_up(size, page);
    CUdeviceptr hint = wanted ? wanted : round_up(atomic_fetch_add(&next, size + alignment), alignment);
    char *bytes = map(hint, size, PROT_NONE);
    if (!bytes || (uintptr_t)bytes % alignment == 0)
        return (uintptr_t)bytes;
    munmap(bytes, size);
    return round_up((uintptr_t)map(0, size + alignment, PROT_NONE), alignment);
}

CUresult memory_charge(int device, size_t size)
{
    _Atomic size_t *used = &device_get(device)->used_bytes;
    if (size > device_memory_bytes())
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (atomic_fetch_add(used, size) + size <= device_memory_bytes())
        return CUDA_SUCCESS;
    *used -= size;
    return CUDA_ERROR_OUT_OF_MEMORY;
}

static CUdeviceptr reusable_address(size_t size)
{
    pthread_mutex_lock(&lock);
    CUdeviceptr address = settings.reuse_handles && size <= last_freed.size ? last_freed.base : 0;
    if (address)
        last_freed.size = 0;
    pthread_mutex_unlock(&lock);
    return address;
}

static size_t charged_bytes(const struct region *region)
{
    return region->kind == MEMORY_DEVICE && region->origin == REGION_ALLOCATED ? region->size : 0;
}

static CUresult allocate(CUdeviceptr *address, struct region region)
{
    if (!address || !region.size)
        return CUDA_ERROR_INVALID_VALUE;
    bool on_device = region.kind == MEMORY_DEVICE;
    size_t charged = charged_bytes(&region);
    TRY(memory_charge(region.device, charged));
    region.reach = region.size;
    region.bytes = memory_map_bytes(region.size);
    region.base = (uintptr_t)region.bytes;
    if (on_device && region.bytes)
        region.base = memory_reserve(reusable_address(region.size), region.size, 1);
    if (!region.base) {
        if (region.bytes)
            munmap(region.bytes, region.size);
        device_get(region.device)->used_bytes -= charged;
        return CUDA_ERROR_OUT_OF_MEMORY;
    }
    memory_insert(region);
    return ANSWER(address, region.base);
}

CUresult memory_allocate(CUdeviceptr *address, size_t size, enum memory_kind kind, CUcontext context)
{
    return allocate(address,
                    (struct region){.size = size, .kind = kind, .context = context, .device = context->device});
}

CUresult memory_import(CUdeviceptr *address, size_t size, CUcontext context)
{
    struct region region = {
        .size = size, .kind = MEMORY_DEVICE, .origin = REGION_IMPORTED, .context = context, .device = context->device};
    return allocate(address, region);
}

static void remove_at(size_t at)
{
    struct region region = regions[at];
    memmove(regions + at, regions + at + 1, (--region_count - at) * sizeof region);
    if (region.origin != REGION_ALLOCATED && region.origin != REGION_IMPORTED)
        return;
    munmap(region.bytes, region.size);
    if (region.kind == MEMORY_DEVICE) {
        munmap(as_pointer(region.base), region.size);
        device_get(region.device)->used_bytes -= charged_bytes(&region);
        last_freed = region;
    }
}

void memory_free(CUdeviceptr base)
{
    pthread_mutex_lock(&lock);
    size_t at = count_at_or_below(base);
    if (at > 0 && regions[at - 1].base == base)
        remove_at(at - 1);
    pthread_mutex_unlock(&lock);
}

void memory_free_all(CUcontext context)
{
    pthread_mutex_lock(&lock);
    for (size_t at = region_count; at-- > 0;)
        if (regions[at].context == context)
            remove_at(at);
    pthread_mutex_unlock(&lock);
}

static CUresult allocate_now(CUdeviceptr *address, size_t size, enum memory_kind kind, unsigned flags)
{
    CUcontext context;
    TRY(context_current(&context));
    TRY(capture_forbid_unsafe_call());
    return allocate(
        address,
        (struct region){.size = size, .kind = kind, .flags = flags, .context = context, .device = context->device});
}

static CUresult check_allocation(CUdeviceptr address, bool pinned, struct region *region)
{
    bool valid = memory_find(address, region) && region->base == address && region->origin == REGION_ALLOCATED &&
                 (region->kind == MEMORY_PINNED) == pinned;
    return valid ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* Freeing waits for the device. */
static CUresult free_now(CUdeviceptr address, bool pinned)
{
    if (!address)
        return CUDA_SUCCESS;
    struct region region;
    TRY(check_allocation(address, pinned, &region));
    TRY(capture_forbid_unsafe_call());
    if (region.context)
        clock_wait_until(context_tail(region.context));
    memory_free(address);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    return allocate_now(address, size, MEMORY_DEVICE, 0);
}

CUresult sim_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element)
{
    if (element != 4 && element != 8 && element != 16)
        return CUDA_ERROR_INVALID_VALUE;
    TRY(ANSWER(pitch, round_up(width, PITCH_ALIGNMENT)));
    return allocate_now(address, *pitch * height, MEMORY_DEVICE, 0);
}

CUresult sim_cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    if (flags != CU_MEM_ATTACH_GLOBAL && flags != CU_MEM_ATTACH_HOST)
        return CUDA_ERROR_INVALID_VALUE;
    return allocate_now(address, size, MEMORY_MANAGED, flags);
}

CUresult sim_cuMemFree_v2(CUdeviceptr address)
{
    return free_now(address, false);
}

CUresult sim_cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    CUdeviceptr address = 0;
    TRY(ANSWER(pointer, NULL));
    if (size)
        TRY(allocate_now(&address, size, MEMORY_PINNED, flags));
    return ANSWER(pointer, as_pointer(address));
}

CUresult sim_cuMemAllocHost_v2(void **pointer, size_t size)
{
    return sim_cuMemHostAlloc(pointer, size, 0);
}

CUresult sim_cuMemFreeHost(void *pointer)
{
    return free_now((uintptr_t)pointer, true);
}

CUresult sim_cuMemHostRegister_v2(void *pointer, size_t size, unsigned flags)
{
    CUcontext context;
    TRY(context_current(&context));
    if (!pointer || !size)
        return CUDA_ERROR_INVALID_VALUE;
    struct region other;
    if (memory_find((uintptr_t)pointer, &other) || memory_find((uintptr_t)pointer + size - 1, &other))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    memory_insert((struct region){.base = (uintptr_t)pointer,
                                  .size = size,
                                  .reach = size,
                                  .bytes = pointer,
                                  .kind = MEMORY_PINNED,
                                  .origin = REGION_REGISTERED,
                                  .device = context->device,
                                  .context = context,
                                  .flags = flags});
    return CUDA_SUCCESS;
}

CUresult sim_cuMemHostUnregister(void *pointer)
{
    struct region region;
    if (!memory_find((uintptr_t)pointer, &region) || region.bytes != pointer || region.origin != REGION_REGISTERED)
        return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
    memory_free(region.base);
    return CUDA_SUCCESS;
}

CUresult sim_cuMemGetInfo_v2(size_t *free_bytes, size_t *total_bytes)
{
    CUcontext context;
    TRY(context_current(&context));
    GIVE(free_bytes, device_memory_bytes() - device_get(context->device)->used_bytes);
    GIVE(total_bytes, device_memory_bytes());
    return CUDA_SUCCESS;
}

CUresult sim_cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    TRY(stream_resolve(&stream));
    TRY(capture_admit(stream));
    if (!size)
        return ANSWER(address, 0);
    TRY(allocate(address, (struct region){.size = size, .kind = MEMORY_DEVICE, .device = stream->context->device}));
    return work_submit(&(struct work){.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC}, stream);
}

CUresult sim_cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    return handle_is(pool, HANDLE_POOL) ? sim_cuMemAllocAsync(address, size, stream) : CUDA_ERROR_INVALID_VALUE;
}

/* What a graph allocates is never freed, since every replay needs it. */
CUresult sim_cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    TRY(stream_resolve(&stream));
    if (!address)
        return CUDA_SUCCESS;
    struct region region;
    TRY(check_allocation(address, false, &region));
    if (!stream->capture)
        memory_free(address);
    return work_submit(&(struct work){.type = CU_GRAPH_NODE_TYPE_MEM_FREE}, stream);
}
