/* Allocation and free. The driver itself is asked what an address belongs to, so only capture tracks anything. */
#include "collector/launch/arguments.h"
#include "preload/capsule/allocations.h"
#include "preload/hook.h"

#define MEMORY_CALL(symbol, since, parameters, arguments, ...) \
    HOOK_CALL(symbol, since, HOST_SLOW, 0, parameters, arguments, arguments_forget_addresses(); __VA_ARGS__)
#define ORDERED_CALL(symbol, parameters, arguments, ...) \
    HOOK_STREAM_CALL(symbol, 11020, HOST_SLOW, 0, parameters, arguments, arguments_forget_addresses(); __VA_ARGS__)

#define MADE(address, size) allocations_note((uintptr_t)(address), size, false)
#define FREED(address) allocations_forget((uintptr_t)(address), 1)

// clang-format off
MEMORY_CALL(cuMemAlloc_v2, 3020, (CUdeviceptr *address, size_t size), (address, size), MADE(*address, size))
MEMORY_CALL(cuMemAllocPitch_v2, 3020, (CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element),
            (address, pitch, width, height, element), MADE(*address, *pitch * height))
MEMORY_CALL(cuMemAllocManaged, 6000, (CUdeviceptr *address, size_t size, unsigned flags), (address, size, flags),
            MADE(*address, size))
MEMORY_CALL(cuMemFree_v2, 3020, (CUdeviceptr address), (address), FREED(address))

MEMORY_CALL(cuMemAllocHost_v2, 3020, (void **pointer, size_t size), (pointer, size), MADE(*pointer, size))
MEMORY_CALL(cuMemHostAlloc, 2020, (void **pointer, size_t size, unsigned flags), (pointer, size, flags),
            MADE(*pointer, size))
MEMORY_CALL(cuMemFreeHost, 2000, (void *pointer), (pointer), FREED(pointer))
MEMORY_CALL(cuMemHostRegister, 4000, (void *pointer, size_t size, unsigned flags), (pointer, size, flags),
            MADE(pointer, size))
MEMORY_CALL(cuMemHostRegister_v2, 6050, (void *pointer, size_t size, unsigned flags), (pointer, size, flags),
            MADE(pointer, size))
MEMORY_CALL(cuMemHostUnregister, 4000, (void *pointer), (pointer), FREED(pointer))

ORDERED_CALL(cuMemAllocAsync, (CUdeviceptr *address, size_t size, CUstream stream), (address, size, stream),
             MADE(*address, size))
ORDERED_CALL(cuMemAllocFromPoolAsync, (CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream),
             (address, size, pool, stream), MADE(*address, size))
ORDERED_CALL(cuMemFreeAsync, (CUdeviceptr address, CUstream stream), (address, stream), FREED(address))

MEMORY_CALL(cuMemCreate, 10020,
            (CUmemGenericAllocationHandle *handle, size_t size, const CUmemAllocationProp *properties, unsigned long long flags),
            (handle, size, properties, flags))
MEMORY_CALL(cuMemRelease, 10020, (CUmemGenericAllocationHandle handle), (handle))
MEMORY_CALL(cuMemMap, 10020,
            (CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle, unsigned long long flags),
            (address, size, offset, handle, flags), allocations_note(address, size, true))
MEMORY_CALL(cuMemUnmap, 10020, (CUdeviceptr address, size_t size), (address, size), allocations_forget(address, size))

HOOK_NOTE(cuTexObjectCreate, 5000,
          (CUtexObject *object, const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *texture, const CUDA_RESOURCE_VIEW_DESC *view),
          (object, resource, texture, view), allocations_note_texture(*object, true))
HOOK_NOTE(cuSurfObjectCreate, 5000, (CUsurfObject *object, const CUDA_RESOURCE_DESC *resource), (object, resource),
          allocations_note_texture(*object, true))
HOOK_NOTE(cuTexObjectDestroy, 5000, (CUtexObject object), (object), allocations_note_texture(object, false))
HOOK_NOTE(cuSurfObjectDestroy, 5000, (CUsurfObject object), (object), allocations_note_texture(object, false))
// clang-format on
