/* The allocations that are alive, each with the call site that holds it. It goes on while recording is stopped. The
 * calling thread, once CUDA has started, and under no lock of khook's. */
#ifndef KHOOK_COLLECTOR_LAUNCH_BLOCKS_H
#define KHOOK_COLLECTOR_LAUNCH_BLOCKS_H

#include "collector/cuda/driver.h"
#include "common/holding_format.h"

/* Keys of different spaces may be equal. */
enum block_space { BLOCK_ADDRESS, BLOCK_HANDLE, BLOCK_MAPPING, BLOCK_ARRAY, BLOCK_TENSOR, BLOCK_SPACES };

#define BLOCK_CURRENT_DEVICE (-1)

struct block_request {
    const char *call; /* it must last */
    enum holding_kind kind;
    int device;
    uint64_t bytes;
    bool ends_with_context;
};

/* Whether KHOOK_MEMORY asks for this kind, and CUDA has started. Any thread, at any time. */
bool blocks_are_followed(enum holding_kind kind);

void blocks_add(enum block_space space, uint64_t key, const struct block_request *request);

/* Another thread may be given the same key as soon as the driver has freed it. So a block is taken out before the call,
 * and then let go, or put back if the call failed. The second takes NULL too. */
struct block *blocks_take(enum block_space space, uint64_t key);
void blocks_settle(struct block *block, bool freed);

/* The memory of cuMemCreate lasts until each of its handles is released and each of its mappings is gone. */
void blocks_retain(uint64_t handle);
void blocks_release(uint64_t handle);
void blocks_map(uint64_t address, uint64_t size, uint64_t handle);
void blocks_unmap(uint64_t address, uint64_t size);

void blocks_leave_context(CUcontext context);

/* `torch` is NULL, or the bytes that PyTorch has allocated and reserved. */
void blocks_refuse(const struct block_request *request, const uint64_t torch[2]);

#endif
