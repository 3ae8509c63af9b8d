/* Copies and memsets. Each is GPU work, and a call whose time on the host counts too: a copy to pageable memory blocks
 * until its stream has drained, "async" or not. */
#include "collector/launch/work.h"
#include "preload/hook.h"

struct copy {
    struct copy_end to, from; /* both zero in a memset */
    uint64_t bytes;
};

struct transfer {
    struct work work;
    uint64_t start;
    bool counted;
};

#define DEVICE(address) ((struct copy_end){CU_MEMORYTYPE_DEVICE, address})
#define HOST(pointer) ((struct copy_end){CU_MEMORYTYPE_HOST, (CUdeviceptr)(uintptr_t)(pointer)})
#define UNIFIED(address) ((struct copy_end){CU_MEMORYTYPE_UNIFIED, address})
#define ARRAY ((struct copy_end){CU_MEMORYTYPE_ARRAY, 0})
#define COPY(to, from, bytes) ((struct copy){to, from, bytes})
#define SET(size) ((struct copy){.bytes = (size)})
#define PLANE(c) ((c) ? COPY(DESCRIBE_END(c, dst), DESCRIBE_END(c, src), (c)->WidthInBytes * (c)->Height) : SET(0))
#define BOX(c) \
    ((c) ? COPY(DESCRIBE_END(c, dst), DESCRIBE_END(c, src), (c)->WidthInBytes * (c)->Height * (c)->Depth) : SET(0))

static void begin(struct transfer *transfer, const struct hook *hook, CUstream stream, struct copy copy)
{
    struct work *work = &transfer->work;
    transfer->start = host_begin(hook->symbol);
    work->per_thread = hook->per_thread;
    /* The driver does nothing for a copy of no bytes. */
    transfer->counted = copy.bytes && work_open(work, stream);
    work_passed_by = copy.bytes && !transfer->counted;
    if (!transfer->counted)
        return;
    work->site.kind = SITE_COPY;
    work->site.what = COPY_MEMSET;
    if (copy.to.type)
        describe_copy(&work->site, copy.to, copy.from);
    work_copy(work, copy.bytes);
    if (transfer->start && !work->captured) {
        transfer->start = work->entry.time;
        thread_call_open(&work->thread->driver_call, hook->symbol, work->entry.site, transfer->start);
    }
}

static CUresult end(struct transfer *transfer, struct hook *hook, CUresult result)
{
    uint16_t flags = SITE_COPIES;
    work_passed_by = false;
    if (transfer->counted) {
        work_close(&transfer->work, result);
        flags |= transfer->work.site.flags & (SITE_PAGEABLE | SITE_PINNED);
    }
    bool blocks = transfer->counted && !transfer->work.captured && transfer->work.site.what == COPY_DTOH;
    if (transfer->start)
        hook_timed(hook, transfer->start, blocks || flags & SITE_PAGEABLE ? HOST_BLOCKING : HOST_SLOW, flags);
    return result;
}

#define TRANSFER(stream, copy, arguments)            \
    {                                                \
        struct transfer transfer;                    \
        if (!state_describing())                     \
            return WORK_PASS_BY(real arguments);     \
        begin(&transfer, hook, stream, copy);        \
        return end(&transfer, hook, real arguments); \
    }

#define WITH_STREAM(...) (__VA_ARGS__, CUstream stream)
#define AND_STREAM(...) (__VA_ARGS__, stream)

#define SYNCHRONOUS(symbol, since, parameters, arguments, copy) \
    HOOK_TWINS(symbol, _ptds, since, parameters, arguments) TRANSFER(NULL, copy, arguments)

#define BOTH(symbol, asynchronous, since, parameters, arguments, copy)                   \
    SYNCHRONOUS(symbol, since, parameters, arguments, copy)                              \
    HOOK_TWINS(asynchronous, _ptsz, since, WITH_STREAM parameters, AND_STREAM arguments) \
    TRANSFER(stream, copy, AND_STREAM arguments)

// clang-format off
BOTH(cuMemcpy, cuMemcpyAsync, 4000, (CUdeviceptr to, CUdeviceptr from, size_t size), (to, from, size),
     COPY(UNIFIED(to), UNIFIED(from), size))
BOTH(cuMemcpyPeer, cuMemcpyPeerAsync, 4000,
     (CUdeviceptr to, CUcontext to_context, CUdeviceptr from, CUcontext from_context, size_t size),
     (to, to_context, from, from_context, size), COPY(DEVICE(to), DEVICE(from), size))
BOTH(cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2, 3020, (CUdeviceptr to, const void *from, size_t size), (to, from, size),
     COPY(DEVICE(to), HOST(from), size))
BOTH(cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2, 3020, (void *to, CUdeviceptr from, size_t size), (to, from, size),
     COPY(HOST(to), DEVICE(from), size))
BOTH(cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2, 3020, (CUdeviceptr to, CUdeviceptr from, size_t size), (to, from, size),
     COPY(DEVICE(to), DEVICE(from), size))
BOTH(cuMemcpyHtoA_v2, cuMemcpyHtoAAsync_v2, 3020, (CUarray to, size_t offset, const void *from, size_t size),
     (to, offset, from, size), COPY(ARRAY, HOST(from), size))
BOTH(cuMemcpyAtoH_v2, cuMemcpyAtoHAsync_v2, 3020, (void *to, CUarray from, size_t offset, size_t size),
     (to, from, offset, size), COPY(HOST(to), ARRAY, size))
SYNCHRONOUS(cuMemcpyDtoA_v2, 3020, (CUarray to, size_t offset, CUdeviceptr from, size_t size), (to, offset, from, size),
            COPY(ARRAY, DEVICE(from), size))
SYNCHRONOUS(cuMemcpyAtoD_v2, 3020, (CUdeviceptr to, CUarray from, size_t offset, size_t size), (to, from, offset, size),
            COPY(DEVICE(to), ARRAY, size))
SYNCHRONOUS(cuMemcpyAtoA_v2, 3020, (CUarray to, size_t to_offset, CUarray from, size_t from_offset, size_t size),
            (to, to_offset, from, from_offset, size), COPY(ARRAY, ARRAY, size))
BOTH(cuMemcpy2D_v2, cuMemcpy2DAsync_v2, 3020, (const CUDA_MEMCPY2D *plane), (plane), PLANE(plane))
SYNCHRONOUS(cuMemcpy2DUnaligned_v2, 3020, (const CUDA_MEMCPY2D *plane), (plane), PLANE(plane))
BOTH(cuMemcpy3D_v2, cuMemcpy3DAsync_v2, 3020, (const CUDA_MEMCPY3D *box), (box), BOX(box))
BOTH(cuMemcpy3DPeer, cuMemcpy3DPeerAsync, 4000, (const CUDA_MEMCPY3D_PEER *box), (box), BOX(box))

#define MEMSETS(bits, type)                                                                                         \
    BOTH(cuMemsetD##bits##_v2, cuMemsetD##bits##Async, 3020, (CUdeviceptr to, type value, size_t count),            \
         (to, value, count), SET(count * sizeof value))                                                             \
    BOTH(cuMemsetD2D##bits##_v2, cuMemsetD2D##bits##Async, 3020,                                                    \
         (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height), (to, pitch, value, width, height), \
         SET(width * height * sizeof value))
MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)

/* New in 13.2. */
HOOK_TWINS(cuMemcpyWithAttributesAsync, _ptsz, 13020,
           (CUdeviceptr to, CUdeviceptr from, size_t size, CUmemcpyAttributes *attributes, CUstream stream),
           (to, from, size, attributes, stream))
TRANSFER(stream, COPY(UNIFIED(to), UNIFIED(from), size), (to, from, size, attributes, stream))
// clang-format on

struct batch {
    size_t count;
    const CUdeviceptr *to, *from;
    const size_t *sizes;
    const CUDA_MEMCPY3D_BATCH_OP *boxes;
};

static struct copy_end end_of(const CUmemcpy3DOperand *operand)
{
    return operand->type == CU_MEMCPY_OPERAND_TYPE_POINTER ? UNIFIED(operand->op.ptr.ptr) : ARRAY;
}

static struct copy copy_of(const struct batch *batch, size_t index)
{
    if (index < batch->count && batch->boxes) {
        const CUDA_MEMCPY3D_BATCH_OP *box = &batch->boxes[index];
        CUarray array = NULL;
        if (box->dst.type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
            array = box->dst.op.array.array;
        else if (box->src.type == CU_MEMCPY_OPERAND_TYPE_ARRAY)
            array = box->src.op.array.array;
        size_t elements = box->extent.width * box->extent.height * box->extent.depth;
        return COPY(end_of(&box->dst), end_of(&box->src), elements * describe_element_size(array));
    }
    if (index < batch->count && batch->to && batch->from && batch->sizes)
        return COPY(UNIFIED(batch->to[index]), UNIFIED(batch->from[index]), batch->sizes[index]);
    return SET(0);
}

/* Each copy is counted by its own direction. The time is the first's, unless CUPTI gives the others their own. */
static CUresult end_batch(struct transfer *transfer, struct hook *hook, const struct batch *batch, CUresult result)
{
    end(transfer, hook, result);
    for (size_t i = 1; result == CUDA_SUCCESS && transfer->counted && !transfer->work.captured && i < batch->count;
         i++) {
        struct copy copy = copy_of(batch, i);
        work_add_to_batch(&transfer->work, copy.to, copy.from, copy.bytes);
    }
    return result;
}

#define BATCH(symbol, since, parameters, arguments, ...)                           \
    HOOK_TWINS(symbol, _ptsz, since, WITH_STREAM parameters, AND_STREAM arguments) \
    {                                                                              \
        struct transfer transfer;                                                  \
        const struct batch batch = {__VA_ARGS__};                                  \
        if (!state_describing())                                                   \
            return WORK_PASS_BY(real AND_STREAM arguments);                        \
        begin(&transfer, hook, stream, copy_of(&batch, 0));                        \
        transfer.work.entry.batch = batch.count > 1;                               \
        return end_batch(&transfer, hook, &batch, real AND_STREAM arguments);      \
    }

#define LISTS                                                                                                        \
    CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, CUmemcpyAttributes *attributes, size_t *firsts, \
        size_t attribute_count
#define LIST_ARGUMENTS to, from, sizes, count, attributes, firsts, attribute_count

// clang-format off
BATCH(cuMemcpyBatchAsync, 12080, (LISTS, size_t *failed), (LIST_ARGUMENTS, failed), count, to, from, sizes, NULL)
BATCH(cuMemcpyBatchAsync_v2, 13000, (LISTS), (LIST_ARGUMENTS), count, to, from, sizes, NULL)
BATCH(cuMemcpy3DBatchAsync, 12080, (size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, size_t *failed, unsigned long long flags),
      (count, boxes, failed, flags), count, .boxes = boxes)
BATCH(cuMemcpy3DBatchAsync_v2, 13000, (size_t count, CUDA_MEMCPY3D_BATCH_OP *boxes, unsigned long long flags),
      (count, boxes, flags), count, .boxes = boxes)
BATCH(cuMemcpy3DWithAttributesAsync, 13020, (CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags), (box, flags), 1,
      .boxes = box)
// clang-format on
