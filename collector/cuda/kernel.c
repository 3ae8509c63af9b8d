#include "collector/cuda/kernel.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/state.h"
#include "collector/base/votes.h"
#include "common/map.h"

#define MAX_PARAMETERS 512
#define CACHE_SLOTS 16384
#define CACHE_WAYS 8
#define INDEX_MASK ((uint64_t)2 * LIMIT_KERNELS - 1)

/* Handle to kernel. A word holds the hash of (handle, epoch) above the kernel's index, so it is read and replaced
 * whole, with no lock, and nothing ever has to be removed. */
static _Atomic uint64_t cache[CACHE_SLOTS];
static _Atomic uint32_t epoch;
static const struct kernel unknown;
static const struct kernel *kernels[ROOM_ALL_KERNELS + 1];
static _Atomic uint32_t names[ROOM_ALL_KERNELS + 1];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t kernel_count = 1;
static struct map by_content, noted_names;

static enum kernel_number define_kernel(const struct format_kernel *body, bool hot)
{
    enum kernel_number number = define_body(FORMAT_KERNEL, body, sizeof *body);
    if (!number && hot)
        number = define_body_in(ROOM_HOT_KERNELS, body, sizeof *body);
    if (number)
        names[number] = body->name;
    return number;
}

enum kernel_number kernel_define(enum string_number name, uint32_t registers, uint32_t static_shared)
{
    return define_kernel(&(struct format_kernel){name, registers, static_shared}, false);
}

enum string_number kernel_name(enum kernel_number number)
{
    return atomic_load_explicit(&names[number], memory_order_relaxed);
}

static uint32_t attribute(CUfunction function, bool is_kernel, CUfunction_attribute which, uint8_t device)
{
    int value = 0;
    CUresult status = CUDA_SUCCESS;
    if (is_kernel)
        status = DRIVER(cuKernelGetAttribute, &value, which, (CUkernel)function, device);
    else
        status = DRIVER(cuFuncGetAttribute, &value, which, function);
    return status ? FORMAT_UNKNOWN : (uint32_t)value;
}

static void ask_parameters(CUfunction function, bool is_kernel, struct kernel *kernel)
{
    for (size_t i = 0, offset = 0, size = 0; i < MAX_PARAMETERS; i++) {
        CUresult status = CUDA_SUCCESS;
        if (is_kernel)
            status = DRIVER(cuKernelGetParamInfo, (CUkernel)function, i, &offset, &size);
        else
            status = DRIVER(cuFuncGetParamInfo, function, i, &offset, &size);
        if (status || offset + size > UINT16_MAX) {
            /* Before 13.2 the only way to learn the count is to ask for one too many. */
            kernel->has_parameters = status == CUDA_ERROR_INVALID_VALUE;
            kernel->parameter_count = kernel->has_parameters ? (uint16_t)i : 0;
            return;
        }
        kernel->parameters[i].offset = (uint16_t)offset;
        kernel->parameters[i].size = (uint16_t)size;
    }
}

static enum string_number noted_name(const void *handle)
{
    pthread_mutex_lock(&lock);
    enum string_number name = (uint32_t)(uintptr_t)map_get(&noted_names, (uintptr_t)handle);
    pthread_mutex_unlock(&lock);
    return name;
}

/* False when the kernel or its name finds no room. */
static bool ask_driver(CUfunction function, uint8_t device, bool hot, struct kernel *kernel)
{
    const char *name = NULL;
    /* Each family of queries refuses the other's handles, which is how the two are told apart. */
    bool is_kernel = attribute(function, false, CU_FUNC_ATTRIBUTE_NUM_REGS, device) == FORMAT_UNKNOWN;
    CUresult status = CUDA_SUCCESS;
    if (is_kernel)
        status = DRIVER(cuKernelGetName, &name, (CUkernel)function);
    else
        status = DRIVER(cuFuncGetName, &name, function);
    if (!status && name)
        kernel->name = define_string_in(ROOM_NAMES, name);
    else
        kernel->name = noted_name(function);
    bool name_refused = !status && name && *name && !kernel->name;
    if (name_refused && hot)
        kernel->name = define_string_in(ROOM_HOT_NAMES, name);
    if (name_refused && !kernel->name)
        return false;
    struct format_kernel body = {kernel->name, attribute(function, is_kernel, CU_FUNC_ATTRIBUTE_NUM_REGS, device),
                                 attribute(function, is_kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device)};
    kernel->number = define_kernel(&body, hot);
    if (kernel->number && kernel->name && state_settings()->shapes) {
        struct format_signature signature = {.source = SOURCE_KERNEL, .name = kernel->name};
        kernel->signature = define_body_in(ROOM_KERNEL_SIGNATURES, &signature, sizeof signature);
        ask_parameters(function, is_kernel, kernel);
    }
    return kernel->number;
}

/* The index of the kept copy; 0 when there is no room. */
static uint32_t keep(const struct kernel *kernel, bool hot)
{
    size_t size = sizeof *kernel + kernel->parameter_count * sizeof *kernel->parameters;
    uint64_t key = hash_bytes(0, kernel, size);
    pthread_mutex_lock(&lock);
    uint32_t index = (uint32_t)(uintptr_t)map_get(&by_content, key);
    struct kernel *kept = NULL;
    if (!index && kernel_count <= (hot ? ROOM_ALL_KERNELS : LIMIT_KERNELS))
        kept = malloc(size);
    if (kept) {
        index = kernel_count++;
        kernels[index] = memcpy(kept, kernel, size);
        map_try_put(&by_content, key, (void *)(uintptr_t)index);
    }
    pthread_mutex_unlock(&lock);
    if (!index)
        bounds_count(BOUND_KERNELS);
    return index;
}

/* The index of the kernel that looks like this handle; 0 when there is no room. */
static uint32_t describe(CUfunction function, uint8_t device, bool hot)
{
    struct kernel *kernel = calloc(1, sizeof *kernel + MAX_PARAMETERS * sizeof *kernel->parameters);
    uint32_t index = 0;
    if (kernel && ask_driver(function, device, hot, kernel))
        index = keep(kernel, hot);
    free(kernel);
    return index;
}

const struct kernel *kernel_find(CUfunction function, uint8_t device)
{
    if (!function || device == FORMAT_NO_DEVICE)
        return &unknown;
    uint32_t now = kernel_handle_epoch();
    uint64_t hash = hash_word(hash_word(0, now), (uintptr_t)function), tag = (hash | 1ULL << 63) & ~INDEX_MASK;
    _Atomic uint64_t *set = &cache[hash % (CACHE_SLOTS / CACHE_WAYS) * CACHE_WAYS];
    uint64_t word = 0;
    for (int way = 0; way < CACHE_WAYS && (word & ~INDEX_MASK) != tag; way++)
        word = atomic_load_explicit(&set[way], memory_order_acquire);
    bool hot = word == tag && votes_cast(FORMAT_KERNEL, (uintptr_t)function);
    if ((word & ~INDEX_MASK) != tag || hot) {
        word = tag | describe(function, device, hot);
        for (int way = CACHE_WAYS - 1; way > 0; way--)
            set[way] = set[way - 1];
        set[0] = word;
    }
    return word & INDEX_MASK ? kernels[word & INDEX_MASK] : &unknown;
}

static void note(const void *handle, enum string_number name)
{
    pthread_mutex_lock(&lock);
    if (name && (noted_names.count < 4 * LIMIT_KERNELS || map_get(&noted_names, (uintptr_t)handle)))
        map_try_put(&noted_names, (uintptr_t)handle, (void *)(uintptr_t)name);
    pthread_mutex_unlock(&lock);
}

void kernel_note_name(const void *handle, const char *name)
{
    if (driver.cuFuncGetName)
        return;
    note(handle, define_string_in(ROOM_NAMES, name));
    /* The handle may already be cached without its name. */
    kernel_forget_handles();
}

void kernel_note_alias(const void *handle, const void *original)
{
    if (!driver.cuFuncGetName)
        note(handle, noted_name(original));
}

void kernel_forget_handles(void)
{
    epoch++;
}

uint32_t kernel_handle_epoch(void)
{
    return atomic_load_explicit(&epoch, memory_order_relaxed);
}
