/* Arrays, and the objects through which kernels reach memory. No kernel reads those, so they hold nothing. */
#include "tests/sim/driver/memory.h"

#include <sys/mman.h>

static size_t channel_bytes(CUarray_format format)
{
    switch (format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return 1;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4;
    default:
        return 0;
    }
}

CUresult sim_cuArray3DCreate_v2(CUarray *created, const CUDA_ARRAY3D_DESCRIPTOR *descriptor)
{
    CUcontext context;
    TRY(context_current(&context));
    if (!created || !descriptor)
        return CUDA_ERROR_INVALID_VALUE;
    struct CUarray_st array = {.descriptor = *descriptor, .device = context->device};
    array.element_bytes = channel_bytes(descriptor->Format) * descriptor->NumChannels;
    array.size =
        array.element_bytes * descriptor->Width * later_of(descriptor->Height, 1) * later_of(descriptor->Depth, 1);
    if (!array.size)
        return CUDA_ERROR_INVALID_VALUE;
    array.bytes = memory_map_bytes(array.size);
    if (!array.bytes)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *created = handle_new(HANDLE_ARRAY, sizeof array);
    **created = array;
    return CUDA_SUCCESS;
}

CUresult sim_cuArrayCreate_v2(CUarray *created, const CUDA_ARRAY_DESCRIPTOR *flat)
{
    if (!flat)
        return CUDA_ERROR_INVALID_VALUE;
    return sim_cuArray3DCreate_v2(
        created, &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0, flat->Format, flat->NumChannels, 0});
}

CUresult sim_cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *descriptor, CUarray array)
{
    return handle_is(array, HANDLE_ARRAY) ? ANSWER(descriptor, array->descriptor) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult sim_cuArrayGetDescriptor_v2(CUDA_ARRAY_DESCRIPTOR *flat, CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR full = {0};
    TRY(sim_cuArray3DGetDescriptor_v2(&full, array));
    return ANSWER(flat, ((CUDA_ARRAY_DESCRIPTOR){full.Width, full.Height, full.Format, full.NumChannels}));
}

CUresult sim_cuArrayDestroy(CUarray array)
{
    if (!handle_is(array, HANDLE_ARRAY))
        return CUDA_ERROR_INVALID_HANDLE;
    munmap(array->bytes, array->size);
    handle_free(array);
    return CUDA_SUCCESS;
}

static unsigned long long last_object;

CUresult sim_cuSurfObjectCreate(CUsurfObject *object, const CUDA_RESOURCE_DESC *resource)
{
    CUcontext context;
    TRY(context_current(&context));
    return resource ? ANSWER(object, ++last_object) : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuSurfObjectDestroy(CUsurfObject object)
{
    return object <= last_object ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult sim_cuTexObjectCreate(CUtexObject *object, const CUDA_RESOURCE_DESC *resource,
                               const CUDA_TEXTURE_DESC *texture, const CUDA_RESOURCE_VIEW_DESC *view)
{
    return sim_cuSurfObjectCreate(object, resource);
}

CUresult sim_cuTexObjectDestroy(CUtexObject object)
{
    return sim_cuSurfObjectDestroy(object);
}

enum { TENSOR_MAP_RANK = 5 };

CUresult sim_cuTensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                    const cuuint64_t *sizes, const cuuint64_t *strides, const cuuint32_t *box,
                                    const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                    CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                    CUtensorMapFloatOOBfill fill)
{
    if (!rank || rank > TENSOR_MAP_RANK || !sizes || (rank > 1 && !strides) || !box || (uintptr_t)address % 16)
        return CUDA_ERROR_INVALID_VALUE;
    /* The real layout is not documented. This one only differs wherever the arguments do. */
    CUtensorMap made = {.opaque = {(uintptr_t)address, type | (uint64_t)swizzle << 8}};
    for (cuuint32_t i = 0; i < rank; i++) {
        made.opaque[2 + i] = sizes[i] | (uint64_t)box[i] << 48;
        made.opaque[2 + TENSOR_MAP_RANK + i] = i ? strides[i - 1] : 0;
    }
    return ANSWER(map, made);
}

CUresult sim_cuTensorMapEncodeIm2col(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address,
                                     const cuuint64_t *sizes, const cuuint64_t *strides, const int *lower,
                                     const int *upper, cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
                                     CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                     CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill)
{
    cuuint32_t box[TENSOR_MAP_RANK] = {channels, pixels};
    return sim_cuTensorMapEncodeTiled(map, type, rank, address, sizes, strides, box, steps, interleave, swizzle,
                                      promotion, fill);
}

CUresult sim_cuTensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    if (!map || (uintptr_t)address % 16)
        return CUDA_ERROR_INVALID_VALUE;
    map->opaque[0] = (uintptr_t)address;
    return CUDA_SUCCESS;
}
