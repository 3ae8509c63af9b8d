/* Memory that one process exports and another opens. The importer gets an address of the right size whose bytes are
 * its own: processes share none. */
#include "tests/sim/driver/memory.h"

#include <unistd.h>

#define EXPORT_MARK UINT64_C(0x73696d677075)

/* What a CUipcMemHandle holds. */
struct exported {
    uint64_t mark;
    uint64_t pid;
    uint64_t region_id;
    size_t size;
};
_Static_assert(sizeof(struct exported) <= sizeof(CUipcMemHandle), "an export fits its handle");

/* An entry that has no users is closed. */
static struct imported {
    struct exported source;
    CUcontext context;
    CUdeviceptr address;
    unsigned users;
} * imports;
static size_t import_count;

CUresult sim_cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address)
{
    CUcontext context;
    TRY(context_current(&context));
    struct region region;
    if (!handle || !memory_find(address, &region) || region.kind != MEMORY_DEVICE || region.origin != REGION_ALLOCATED)
        return CUDA_ERROR_INVALID_VALUE;
    struct exported source = {EXPORT_MARK, (uint64_t)getpid(), region.id, region.size};
    memset(handle, 0, sizeof *handle);
    memcpy(handle, &source, sizeof source);
    return CUDA_SUCCESS;
}

CUresult sim_cuIpcOpenMemHandle_v2(CUdeviceptr *address, CUipcMemHandle handle, unsigned flags)
{
    CUcontext context;
    TRY(context_current(&context));
    struct exported source;
    memcpy(&source, &handle, sizeof source);
    if (!address || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)
        return CUDA_ERROR_INVALID_VALUE;
    if (source.mark != EXPORT_MARK)
        return CUDA_ERROR_INVALID_HANDLE;
    if (source.pid == (uint64_t)getpid())
        return CUDA_ERROR_INVALID_CONTEXT;
    for (struct imported *entry = imports; entry < imports + import_count; entry++) {
        if (entry->users && entry->context == context && memcmp(&entry->source, &source, sizeof source) == 0) {
            entry->users++;
            return ANSWER(address, entry->address);
        }
    }
    TRY(memory_import(address, source.size, context));
    imports = heap_grow(imports, import_count, sizeof *imports);
    imports[import_count++] = (struct imported){source, context, *address, 1};
    return CUDA_SUCCESS;
}

CUresult sim_cuIpcCloseMemHandle(CUdeviceptr address)
{
    for (struct imported *entry = imports; entry < imports + import_count; entry++) {
        if (!entry->users || entry->address != address)
            continue;
        entry->users--;
        if (!entry->users)
            memory_free(address);
        return CUDA_SUCCESS;
    }
    return CUDA_ERROR_INVALID_VALUE;
}
