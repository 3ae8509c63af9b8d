#include "collector/launch/sample_copy.h"

#include "collector/base/debug.h"
#include "collector/base/notice.h"
#include "collector/tally/queue.h"

enum { PINNING_IDLE, PINNING_BUSY, PINNING_FAILED };

static _Atomic int pinning;

static bool is_pinned(char *memory)
{
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *result = &type;
    return !DRIVER(cuPointerGetAttributes, 1, &wanted, &result, (uintptr_t)memory) && type == CU_MEMORYTYPE_HOST;
}

/* A copy to memory that is not pinned would wait for the GPU. The memory is khook's own, so that it outlives the
 * context that pins it, after which the next one does. */
static bool pin(char *memory)
{
    int idle = PINNING_IDLE;
    if (!memory || is_pinned(memory))
        return memory;
    if (!atomic_compare_exchange_strong(&pinning, &idle, PINNING_BUSY))
        return false;
    CUresult status = DRIVER(cuMemHostRegister_v2, memory, LIMIT_SAMPLE_STAGING_BYTES, CU_MEMHOSTREGISTER_PORTABLE);
    bool pinned = !status || status == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    bool is_final = !pinned && status != CUDA_ERROR_INVALID_CONTEXT;
    if (is_final)
        notice_tell("KHOOK_VALUES takes no samples: the driver cannot pin memory for them (error %d)", status);
    pinning = is_final ? PINNING_FAILED : PINNING_IDLE;
    return pinned;
}

static CUresult copy_tensor(char *to, const struct planned_tensor *tensor, CUstream stream)
{
    uint64_t row_bytes = planned_row_bytes(tensor);
    if (tensor->contents.rows == 1 || tensor->pitch == row_bytes)
        return DRIVER(cuMemcpyDtoHAsync_v2, to, tensor->address, tensor->contents.rows * row_bytes, stream);
    CUDA_MEMCPY2D rows = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = tensor->address,
                          .srcPitch = tensor->pitch,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = to,
                          .dstPitch = row_bytes,
                          .WidthInBytes = row_bytes,
                          .Height = tensor->contents.rows};
    return DRIVER(cuMemcpy2DAsync_v2, &rows, stream);
}

static struct sample_flight *start_flight(const struct sample_order *order, CUstream stream)
{
    struct sample_landing landing;
    struct sample_flight *flight = sample_flight_create(order, &landing);
    if (!flight) {
        DEBUG("values", "no sample of operator %u: too many are under way", order->head.op);
        return NULL;
    }
    uint64_t last_source = 0;
    bool whole = true;
    for (uint32_t i = 0; whole && i < order->plan->tensor_count; i++) {
        const struct planned_tensor *tensor = &order->plan->tensors[i];
        if (!planned_bytes(tensor))
            continue;
        whole = !copy_tensor(landing.copies, tensor, stream);
        last_source = whole ? tensor->address : last_source;
        landing.copies += planned_bytes(tensor);
    }
    if (!whole)
        DEBUG("values", "no sample of operator %u: the driver refused a copy", order->head.op);
    if (!last_source || DRIVER(cuMemcpyDtoHAsync_v2, landing.flag, last_source, sizeof *landing.flag, stream)) {
        sample_flight_abandon(flight, last_source);
        return NULL;
    }
    sample_flight_start(flight, whole);
    return flight;
}

/* Without an order it only pins. */
static struct sample_flight *pin_and_copy(const struct sample_order *order, CUstream stream)
{
    /* Pinning would break a capture that another thread has begun in the global mode. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (DRIVER(cuThreadExchangeStreamCaptureMode, &mode))
        return NULL;
    struct sample_flight *flight = NULL;
    queue_own_thread->own_work = true;
    if (pin(sample_flight_staging()) && order)
        flight = start_flight(order, stream);
    queue_own_thread->own_work = false;
    DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    return flight;
}

void sample_copy_prepare(void)
{
    static _Atomic bool prepared;
    if (!atomic_load_explicit(&prepared, memory_order_relaxed) && !atomic_exchange(&prepared, true))
        pin_and_copy(NULL, NULL);
}

struct sample_flight *sample_copy(const struct sample_order *order, CUstream stream)
{
    return pin_and_copy(order, stream);
}
