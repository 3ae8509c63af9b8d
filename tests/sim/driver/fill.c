/* Memsets. */
#include "tests/sim/driver/memory.h"
#include "tests/sim/driver/work.h"

#include <sys/mman.h>
#include <unistd.h>

enum { SHORTEST_NS = 1000, BYTES_PER_NS = 2800, LARGE_BYTES = 1 << 20 };

static size_t row_bytes(const CUDA_MEMSET_NODE_PARAMS *fill)
{
    return fill->width * fill->elementSize;
}

static bool locate(const CUDA_MEMSET_NODE_PARAMS *fill, struct region *region)
{
    return memory_find(fill->dst, region) &&
           (fill->height - 1) * fill->pitch + row_bytes(fill) <= region->reach - (fill->dst - region->base);
}

CUresult fill_check(const CUDA_MEMSET_NODE_PARAMS *fill, uint64_t *duration)
{
    struct region region;
    unsigned element = fill->elementSize;
    if ((element != 1 && element != 2 && element != 4) || fill->dst % element || !fill->width || !fill->height ||
        (fill->height > 1 && fill->pitch < row_bytes(fill)) || !locate(fill, &region))
        return CUDA_ERROR_INVALID_VALUE;
    *duration = SHORTEST_NS + row_bytes(fill) * fill->height / BYTES_PER_NS;
    return CUDA_SUCCESS;
}

/* Gives whole pages back to the kernel, which reads them as zeros: a KV cache of many GB then costs no host memory. */
static void clear_device_bytes(char *bytes, size_t size)
{
    size_t page = (size_t)getpagesize();
    size_t head = round_up((uintptr_t)bytes, page) - (uintptr_t)bytes;
    size_t middle = (size - head) / page * page;
    memset(bytes, 0, head);
    if (madvise(bytes + head, middle, MADV_DONTNEED) != 0)
        memset(bytes + head, 0, middle);
    memset(bytes + head + middle, 0, size - head - middle);
}

static void fill_row(const CUDA_MEMSET_NODE_PARAMS *fill, enum memory_kind kind, char *row)
{
    if (fill->value == 0 && kind == MEMORY_DEVICE && row_bytes(fill) >= LARGE_BYTES)
        clear_device_bytes(row, row_bytes(fill));
    else if (fill->elementSize == 1 || fill->value == 0)
        memset(row, (int)fill->value, row_bytes(fill));
    else
        for (size_t i = 0; i < fill->width; i++)
            memcpy(row + i * fill->elementSize, &fill->value, fill->elementSize);
}

void fill_perform(const CUDA_MEMSET_NODE_PARAMS *fill, struct execution *execution)
{
    struct region region = {.kind = MEMORY_DEVICE};
    if (locate(fill, &region))
        for (size_t row = 0; row < fill->height; row++)
            fill_row(fill, region.kind, region.bytes + (fill->dst - region.base) + row * fill->pitch);
    execution->kind = EXECUTION_MEMSET;
    execution->bytes = row_bytes(fill) * fill->height;
    execution->value = fill->value;
    execution->target = (struct copy_end){region.kind, region.device};
}

static CUresult submit(CUDA_MEMSET_NODE_PARAMS fill, CUstream stream, bool synchronous)
{
    TRY(stream_resolve(&stream));
    if (!fill.width || !fill.height)
        return CUDA_SUCCESS;
    return work_submit(&(struct work){.type = CU_GRAPH_NODE_TYPE_MEMSET, .synchronous = synchronous, .fill = fill},
                       stream);
}

UNLOCKED CUresult sim_cuMemsetD8_v2(CUdeviceptr target, unsigned char value, size_t count)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, 0, value, sizeof value, count, 1}, NULL, true);
}

UNLOCKED CUresult sim_cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, 0, value, sizeof value, count, 1}, stream, false);
}

UNLOCKED CUresult sim_cuMemsetD16_v2(CUdeviceptr target, unsigned short value, size_t count)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, 0, value, sizeof value, count, 1}, NULL, true);
}

UNLOCKED CUresult sim_cuMemsetD16Async(CUdeviceptr target, unsigned short value, size_t count, CUstream stream)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, 0, value, sizeof value, count, 1}, stream, false);
}

UNLOCKED CUresult sim_cuMemsetD32_v2(CUdeviceptr target, unsigned value, size_t count)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, 0, value, sizeof value, count, 1}, NULL, true);
}

UNLOCKED CUresult sim_cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, 0, value, sizeof value, count, 1}, stream, false);
}

UNLOCKED CUresult sim_cuMemsetD2D8_v2(CUdeviceptr target, size_t pitch, unsigned char value, size_t width,
                                      size_t height)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, pitch, value, sizeof value, width, height}, NULL, true);
}

UNLOCKED CUresult sim_cuMemsetD2D8Async(CUdeviceptr target, size_t pitch, unsigned char value, size_t width,
                                        size_t height, CUstream stream)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, pitch, value, sizeof value, width, height}, stream, false);
}

UNLOCKED CUresult sim_cuMemsetD2D16_v2(CUdeviceptr target, size_t pitch, unsigned short value, size_t width,
                                       size_t height)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, pitch, value, sizeof value, width, height}, NULL, true);
}

UNLOCKED CUresult sim_cuMemsetD2D16Async(CUdeviceptr target, size_t pitch, unsigned short value, size_t width,
                                         size_t height, CUstream stream)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, pitch, value, sizeof value, width, height}, stream, false);
}

UNLOCKED CUresult sim_cuMemsetD2D32_v2(CUdeviceptr target, size_t pitch, unsigned value, size_t width, size_t height)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, pitch, value, sizeof value, width, height}, NULL, true);
}

UNLOCKED CUresult sim_cuMemsetD2D32Async(CUdeviceptr target, size_t pitch, unsigned value, size_t width, size_t height,
                                         CUstream stream)
{
    return submit((CUDA_MEMSET_NODE_PARAMS){target, pitch, value, sizeof value, width, height}, stream, false);
}
