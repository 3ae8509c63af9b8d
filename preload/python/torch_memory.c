/* PyTorch's CUDA allocator tells libc10 of each allocation and of each failure, for PyTorch's own profiler. These stand
 * between the two. They run on any thread, under the allocator's lock. */
#include "collector/launch/blocks.h"
#include "collector/life/pulse.h"
#include "preload/libraries/wrapper.h"

#define REPORT_USAGE "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE"
#define REPORT_FAILURE "_ZN3c1027reportOutOfMemoryToProfilerElmmNS_6DeviceE"
#define ALLOCATOR "PyTorch"

/* A c10::Device travels in a register: a byte for its type, and one for its index. */
enum { DEVICE_TYPE_CUDA = 1 };

typedef void report_usage(void *pointer, int64_t bytes, size_t allocated, size_t reserved, uintptr_t device);
typedef void report_failure(int64_t bytes, size_t allocated, size_t reserved, uintptr_t device);

__attribute__((visibility("default"))) report_usage hook_torch_usage;
__attribute__((visibility("default"))) report_failure hook_torch_failure;
__asm__(".symver hook_torch_usage, " REPORT_USAGE "@KHOOK");
__asm__(".symver hook_torch_failure, " REPORT_FAILURE "@KHOOK");

static const struct library C10 = {.stem = "libc10"};

static bool is_followed(enum holding_kind kind, uintptr_t device)
{
    return (uint8_t)device == DEVICE_TYPE_CUDA && blocks_are_followed(kind);
}

static struct block_request request_for(enum holding_kind kind, int64_t bytes, uintptr_t device)
{
    return (struct block_request){.call = ALLOCATOR, .kind = kind, .device = (int8_t)(device >> 8), .bytes = bytes};
}

void hook_torch_usage(void *pointer, int64_t bytes, size_t allocated, size_t reserved, uintptr_t device)
{
    static const struct library_function function = {.library = &C10, .name = REPORT_USAGE};
    static library_targets known;
    if (is_followed(HOLDING_TENSORS, device)) {
        int saved = errno;
        struct block_request request = request_for(HOLDING_TENSORS, bytes, device);
        if (bytes > 0)
            blocks_add(BLOCK_TENSOR, (uintptr_t)pointer, &request);
        else
            blocks_settle(blocks_take(BLOCK_TENSOR, (uintptr_t)pointer), true);
        errno = saved;
    }
    const struct library_target *target = library_resolve(&function, NULL, &known, __builtin_return_address(0));
    if (target)
        ((report_usage *)target->real)(pointer, bytes, allocated, reserved, device);
}

void hook_torch_failure(int64_t bytes, size_t allocated, size_t reserved, uintptr_t device)
{
    static const struct library_function function = {.library = &C10, .name = REPORT_FAILURE};
    static library_targets known;
    if (is_followed(HOLDING_DEVICE, device)) {
        int saved = errno;
        struct block_request request = request_for(HOLDING_DEVICE, bytes, device);
        blocks_refuse(&request, (uint64_t[]){allocated, reserved});
        pulse_note_refusal();
        errno = saved;
    }
    const struct library_target *target = library_resolve(&function, NULL, &known, __builtin_return_address(0));
    if (target)
        ((report_failure *)target->real)(bytes, allocated, reserved, device);
}
