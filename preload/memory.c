/* Allocation and free: who holds what, and what a capsule may have to save. */
#include "collector/cuda/describe.h"
#include "collector/launch/arguments.h"
#include "collector/launch/blocks.h"
#include "preload/capsule/allocations.h"
#include "preload/hook.h"

static void note_allocation(const struct hook *hook, CUresult result, enum block_space space, uint64_t key,
                            struct block_request request)
{
    int saved = errno;
    request.call = hook->symbol;
    if (result == CUDA_SUCCESS && key) {
        blocks_add(space, key, &request);
    } else if (result == CUDA_ERROR_OUT_OF_MEMORY) {
        blocks_refuse(&request, NULL);
        pulse_note_refusal();
    }
    errno = saved;
}

static struct block_request of_context(enum holding_kind kind, uint64_t bytes)
{
    return (struct block_request){
        .kind = kind, .device = BLOCK_CURRENT_DEVICE, .bytes = bytes, .ends_with_context = true};
}

/* A pool may belong to another device than the stream's, and outlives contexts. */
static struct block_request of_pool(const CUdeviceptr *address, uint64_t bytes)
{
    struct block_request request = {.kind = HOLDING_DEVICE, .device = BLOCK_CURRENT_DEVICE, .bytes = bytes};
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int device = 0;
    if (!address || DRIVER(cuPointerGetAttributes, 2, wanted, (void *[]){&type, &device}, *address))
        return request;
    if (type == CU_MEMORYTYPE_DEVICE)
        request.device = device;
    if (type == CU_MEMORYTYPE_HOST)
        request.kind = HOLDING_PINNED;
    return request;
}

static struct block_request of_location(const CUmemAllocationProp *properties, uint64_t bytes)
{
    if (properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return (struct block_request){.kind = HOLDING_PINNED, .bytes = bytes};
    return (struct block_request){.kind = HOLDING_DEVICE, .device = properties->location.id, .bytes = bytes};
}

/* The driver may round this up. */
static struct block_request of_array(const CUarray *array, uint64_t width, uint64_t height, uint64_t depth)
{
    uint64_t elements = width * (height ? height : 1) * (depth ? depth : 1);
    return of_context(HOLDING_DEVICE, elements * describe_element_size(array ? *array : NULL));
}

/* In `request`, MADE(pointer) is that of a call that succeeded, and else NULL. */
#define MADE(pointer) (result == CUDA_SUCCESS ? (pointer) : NULL)
#define ALLOCATING(space, made, request, arguments, ...)                                          \
    {                                                                                             \
        CUresult result = HOOK_TIMED_CALL(HOST_SLOW, 0, arguments);                               \
        bool tells = result == CUDA_SUCCESS || result == CUDA_ERROR_OUT_OF_MEMORY;                \
        if (tells && blocks_are_followed(HOLDING_DEVICE))                                         \
            note_allocation(hook, result, space, MADE(made) ? (uintptr_t) * (made) : 0, request); \
        HOOK_AFTER(result, arguments_forget_addresses(); __VA_ARGS__);                            \
        return result;                                                                            \
    }

#define FREEING(space, key, arguments, ...)                                                                      \
    {                                                                                                            \
        struct block *block = blocks_are_followed(HOLDING_DEVICE) ? blocks_take(space, (uintptr_t)(key)) : NULL; \
        CUresult result = HOOK_TIMED_CALL(HOST_SLOW, 0, arguments);                                              \
        blocks_settle(block, result == CUDA_SUCCESS);                                                            \
        HOOK_AFTER(result, arguments_forget_addresses(); __VA_ARGS__);                                           \
        return result;                                                                                           \
    }

#define SAVABLE(address, size) allocations_note((uintptr_t)(address), size, false)
#define GONE(address) allocations_forget((uintptr_t)(address), 1)

#define ALLOCATES(symbol, since, parameters, arguments, kind, made, size) \
    HOOK(symbol, since, parameters, arguments)                            \
    ALLOCATING(BLOCK_ADDRESS, made, of_context(kind, size), arguments, SAVABLE(*(made), size))
#define ALLOCATES_IN_ORDER(symbol, parameters, arguments)   \
    HOOK_TWINS(symbol, _ptsz, 11020, parameters, arguments) \
    ALLOCATING(BLOCK_ADDRESS, address, of_pool(MADE(address), size), arguments, SAVABLE(*address, size))
#define FREES(symbol, since, parameters, key) \
    HOOK(symbol, since, parameters, (key)) FREEING(BLOCK_ADDRESS, key, (key), GONE(key))

#define REGISTERS(symbol, since)                                                                  \
    HOOK(symbol, since, (void *pointer, size_t size, unsigned flags), (pointer, size, flags))     \
    {                                                                                             \
        void **made = &pointer;                                                                   \
        ALLOCATING(BLOCK_ADDRESS, made, of_context(HOLDING_PINNED, size), (pointer, size, flags), \
                   SAVABLE(pointer, size))                                                        \
    }

// clang-format off
ALLOCATES(cuMemAlloc_v2, 3020, (CUdeviceptr *address, size_t size), (address, size), HOLDING_DEVICE, address, size)
ALLOCATES(cuMemAllocPitch_v2, 3020, (CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element),
          (address, pitch, width, height, element), HOLDING_DEVICE, address, (MADE(pitch) ? *pitch : width) * height)
ALLOCATES(cuMemAllocManaged, 6000, (CUdeviceptr *address, size_t size, unsigned flags), (address, size, flags),
          HOLDING_MANAGED, address, size)
FREES(cuMemFree_v2, 3020, (CUdeviceptr address), address)

ALLOCATES(cuMemAllocHost_v2, 3020, (void **pointer, size_t size), (pointer, size), HOLDING_PINNED, pointer, size)
ALLOCATES(cuMemHostAlloc, 2020, (void **pointer, size_t size, unsigned flags), (pointer, size, flags), HOLDING_PINNED,
          pointer, size)
FREES(cuMemFreeHost, 2000, (void *pointer), pointer)
REGISTERS(cuMemHostRegister, 4000)
REGISTERS(cuMemHostRegister_v2, 6050)
FREES(cuMemHostUnregister, 4000, (void *pointer), pointer)

ALLOCATES_IN_ORDER(cuMemAllocAsync, (CUdeviceptr *address, size_t size, CUstream stream), (address, size, stream))
ALLOCATES_IN_ORDER(cuMemAllocFromPoolAsync, (CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream),
                   (address, size, pool, stream))
HOOK_TWINS(cuMemFreeAsync, _ptsz, 11020, (CUdeviceptr address, CUstream stream), (address, stream))
FREEING(BLOCK_ADDRESS, address, (address, stream), GONE(address))

HOOK(cuArrayCreate_v2, 3020, (CUarray *array, const CUDA_ARRAY_DESCRIPTOR *plane), (array, plane))
ALLOCATING(BLOCK_ARRAY, array, of_array(MADE(array), plane->Width, plane->Height, 1), (array, plane))
HOOK(cuArray3DCreate_v2, 3020, (CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *box), (array, box))
ALLOCATING(BLOCK_ARRAY, array, of_array(MADE(array), box->Width, box->Height, box->Depth), (array, box))
HOOK(cuArrayDestroy, 2000, (CUarray array), (array))
FREEING(BLOCK_ARRAY, array, (array))

HOOK(cuMemCreate, 10020,
     (CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties, unsigned long long flags),
     (handle, size, properties, flags))
ALLOCATING(BLOCK_HANDLE, handle, of_location(properties, size), (handle, size, properties, flags))
HOOK_NOTE(cuMemRetainAllocationHandle, 11000, (CUmemGenericAllocationHandle *handle, void *address), (handle, address),
          blocks_retain(*handle))
HOOK_CALL(cuMemMap, 10020, HOST_SLOW, 0,
          (CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags),
          (address, size, offset, handle, flags), arguments_forget_addresses(); allocations_note(address, size, true);
          blocks_map(address, size, handle))

/* These two count before the call, after which another thread may be given the same handle. */
HOOK(cuMemRelease, 10020, (CUmemGenericAllocationHandle handle), (handle))
{
    HOOK_BEFORE(blocks_release(handle));
    HOOK_TIMED(HOST_SLOW, 0, (handle), arguments_forget_addresses())
}

HOOK(cuMemUnmap, 10020, (CUdeviceptr address, size_t size), (address, size))
{
    HOOK_BEFORE(blocks_unmap(address, size));
    HOOK_TIMED(HOST_SLOW, 0, (address, size), arguments_forget_addresses(); allocations_forget(address, size))
}

HOOK_NOTE(cuTexObjectCreate, 5000,
          (CUtexObject *object, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *texture, const CUDA_RESOURCE_VIEW_DESC *view),
          (object, resource, texture, view), allocations_note_texture(*object, true))
HOOK_NOTE(cuSurfObjectCreate, 5000, (CUsurfObject *object, const CUDA_RESOURCE_DESC *resource), (object, resource),
          allocations_note_texture(*object, true))
HOOK_NOTE(cuTexObjectDestroy, 5000, (CUtexObject object), (object), allocations_note_texture(object, false))
HOOK_NOTE(cuSurfObjectDestroy, 5000, (CUsurfObject object), (object), allocations_note_texture(object, false))
// clang-format on
