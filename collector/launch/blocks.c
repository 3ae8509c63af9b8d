#include "collector/launch/blocks.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/state.h"
#include "collector/launch/scope.h"
#include "collector/site/stack.h"
#include "collector/tally/holdings.h"
#include "common/map.h"

struct block {
    uint64_t key, bytes;
    union {
        CUcontext context;      /* that it ends with, or NULL */
        struct block *physical; /* of a mapping */
    };
    uint32_t holder;
    uint16_t users;
    uint8_t space;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map blocks[BLOCK_SPACES];

bool blocks_are_followed(enum holding_kind kind)
{
    if (!state_started())
        return false;
    uint64_t wanted = state_settings()->memory;
    return wanted == MEMORY_TENSORS || (wanted == MEMORY_DRIVER && kind != HOLDING_TENSORS);
}

static uint8_t device_of(const struct block_request *request)
{
    if (request->kind == HOLDING_PINNED)
        return 0;
    int device = request->device;
    if (device == BLOCK_CURRENT_DEVICE)
        device = driver_current_device();
    if (device < 0 || device >= HOLDING_DEVICES)
        return FORMAT_NO_DEVICE;
    driver_want_device((unsigned)device);
    return (uint8_t)device;
}

static uint32_t holder_of(const struct block_request *request, uint8_t device)
{
    if (device == FORMAT_NO_DEVICE)
        return HOLDINGS_NOBODY;
    struct format_holder holder = {.kind = (uint8_t)request->kind, .device = device};
    holder.call = define_body(FORMAT_STRING, request->call, strcspn(request->call, "_"));
    scope_name_outermost(&holder.signature, &holder.module);
    uint32_t (*python)(void) = stack_python;
    if (state_settings()->stacks != STACKS_OFF) {
        holder.python_stack = python ? python() : NO_STACK;
        /* A tensor's native stack is all PyTorch's own, and is not worth unwinding that often. */
        if (request->kind != HOLDING_TENSORS || !python)
            holder.native_stack = stack_native();
    }
    return holdings_holder(&holder);
}

/* Under the lock, as is the next. */
static void let_go(struct block *block)
{
    if (!block || --block->users)
        return;
    if (map_get(&blocks[block->space], block->key) == block)
        map_remove(&blocks[block->space], block->key);
    if (block->space == BLOCK_MAPPING)
        let_go(block->physical);
    else
        holdings_remove(block->holder, block->bytes);
    free(block);
}

/* A key that is there already was freed in a way that no hook saw. */
static bool put(struct block *block)
{
    struct map *map = &blocks[block->space];
    let_go(map_remove(map, block->key));
    if (map->count < LIMIT_BLOCKS && map_try_put(map, block->key, block))
        return true;
    bounds_count(BOUND_BLOCKS);
    return false;
}

void blocks_add(enum block_space space, uint64_t key, const struct block_request *request)
{
    CUcontext context = NULL;
    if (request->ends_with_context)
        DRIVER(cuCtxGetCurrent, &context);
    uint32_t holder = holder_of(request, device_of(request));
    struct block *block = holder == HOLDINGS_NOBODY ? NULL : malloc(sizeof *block);
    if (!block)
        return;
    *block = (struct block){key, request->bytes, {context}, holder, 1, (uint8_t)space};
    pthread_mutex_lock(&lock);
    if (put(block))
        holdings_add(holder, request->bytes);
    else
        free(block);
    pthread_mutex_unlock(&lock);
}

struct block *blocks_take(enum block_space space, uint64_t key)
{
    pthread_mutex_lock(&lock);
    struct block *block = map_remove(&blocks[space], key);
    pthread_mutex_unlock(&lock);
    return block;
}

void blocks_settle(struct block *block, bool freed)
{
    if (!block)
        return;
    pthread_mutex_lock(&lock);
    if (freed || !put(block))
        let_go(block);
    pthread_mutex_unlock(&lock);
}

void blocks_retain(uint64_t handle)
{
    pthread_mutex_lock(&lock);
    struct block *physical = map_get(&blocks[BLOCK_HANDLE], handle);
    if (physical)
        physical->users++;
    pthread_mutex_unlock(&lock);
}

void blocks_release(uint64_t handle)
{
    pthread_mutex_lock(&lock);
    let_go(map_get(&blocks[BLOCK_HANDLE], handle));
    pthread_mutex_unlock(&lock);
}

/* Memory that another process has shared has no block, but its mapping may lie between others. */
void blocks_map(uint64_t address, uint64_t size, uint64_t handle)
{
    struct block *mapping = blocks_are_followed(HOLDING_DEVICE) ? malloc(sizeof *mapping) : NULL;
    if (!mapping)
        return;
    *mapping = (struct block){.key = address, .bytes = size, .users = 1, .space = BLOCK_MAPPING};
    pthread_mutex_lock(&lock);
    mapping->physical = map_get(&blocks[BLOCK_HANDLE], handle);
    if (mapping->physical)
        mapping->physical->users++;
    if (!put(mapping))
        let_go(mapping);
    pthread_mutex_unlock(&lock);
}

void blocks_unmap(uint64_t address, uint64_t size)
{
    pthread_mutex_lock(&lock);
    for (uint64_t done = 0; done < size;) {
        struct block *mapping = map_get(&blocks[BLOCK_MAPPING], address + done);
        if (!mapping || mapping->bytes > size - done)
            break;
        done += mapping->bytes;
        let_go(mapping);
    }
    pthread_mutex_unlock(&lock);
}

/* A removal may move another entry into the same place. */
static void leave_context_in(struct map *map, CUcontext context)
{
    for (size_t i = 0; i < map->capacity;) {
        struct block *block = map->entries[i].value;
        if (block && block->context == context)
            let_go(block);
        else
            i++;
    }
}

void blocks_leave_context(CUcontext context)
{
    if (!context)
        return;
    pthread_mutex_lock(&lock);
    leave_context_in(&blocks[BLOCK_ADDRESS], context);
    leave_context_in(&blocks[BLOCK_ARRAY], context);
    pthread_mutex_unlock(&lock);
}

void blocks_refuse(const struct block_request *request, const uint64_t torch[2])
{
    struct pulse_refusal refusal = {.bytes = request->bytes, .kind = (uint8_t)request->kind, .by_torch = torch != NULL};
    refusal.device = device_of(request);
    refusal.asker = holder_of(request, refusal.device);
    if (refusal.asker == HOLDINGS_NOBODY)
        return;
    size_t free_bytes = 0, total_bytes = 0;
    if (request->kind == HOLDING_DEVICE && driver_current_device() == refusal.device &&
        !DRIVER(cuMemGetInfo_v2, &free_bytes, &total_bytes)) {
        refusal.gpu_free = free_bytes;
        refusal.gpu_total = total_bytes;
    }
    if (torch) {
        refusal.torch_allocated = torch[0];
        refusal.torch_reserved = torch[1];
    }
    holdings_refuse(refusal);
}
