/* The encoding of tensor maps. It is followed while recording is stopped too, since a map may be used for good. */
#include "collector/launch/tensor_maps.h"

#include "preload/hook.h"

#define TENSOR                                                                                           \
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *address, const cuuint64_t *sizes, \
        const cuuint64_t *strides
#define TENSOR_ARGUMENTS map, type, rank, address, sizes, strides
#define LOADING CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill
#define LOADING_ARGUMENTS swizzle, promotion, fill

// clang-format off
HOOK_NOTE(cuTensorMapEncodeTiled, 12000,
          (TENSOR, const cuuint32_t *box, const cuuint32_t *steps, CUtensorMapInterleave interleave, LOADING),
          (TENSOR_ARGUMENTS, box, steps, interleave, LOADING_ARGUMENTS), tensor_maps_note(map, type, rank, sizes, strides))
HOOK_NOTE(cuTensorMapEncodeIm2col, 12000,
          (TENSOR, const int *lower, const int *upper, cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
           CUtensorMapInterleave interleave, LOADING),
          (TENSOR_ARGUMENTS, lower, upper, channels, pixels, steps, interleave, LOADING_ARGUMENTS),
          tensor_maps_note(map, type, rank, sizes, strides))
HOOK_NOTE(cuTensorMapEncodeIm2colWide, 12080,
          (TENSOR, int lower, int upper, cuuint32_t channels, cuuint32_t pixels, const cuuint32_t *steps,
           CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode, LOADING),
          (TENSOR_ARGUMENTS, lower, upper, channels, pixels, steps, interleave, mode, LOADING_ARGUMENTS),
          tensor_maps_note(map, type, rank, sizes, strides))
// clang-format on

HOOK(cuTensorMapReplaceAddress, 12000, (CUtensorMap * map, void *address), (map, address))
{
    CUtensorMap before = {0};
    if (map)
        memcpy(&before, (const void *)map, sizeof before);
    CUresult result = real(map, address);
    HOOK_AFTER(result, tensor_maps_note_moved(map, &before));
    return result;
}
