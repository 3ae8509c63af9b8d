/* Allocations. A device address faults on the host; its bytes lie in a second mapping. Any thread may call these. */
#ifndef TESTS_SIM_DRIVER_MEMORY_H
#define TESTS_SIM_DRIVER_MEMORY_H

#include "tests/sim/driver/stream.h"

enum region_origin { REGION_ALLOCATED, REGION_REGISTERED, REGION_MAPPED, REGION_IMPORTED };

struct region {
    CUdeviceptr base;
    size_t size;
    size_t reach; /* how far a copy may run: past the end where mappings adjoin in one reservation */
    char *bytes;
    enum memory_kind kind;
    enum region_origin origin;
    int device;
    CUcontext context; /* NULL if the region outlives contexts */
    unsigned flags;
    uint64_t id;
    CUmemGenericAllocationHandle physical;
};

struct CUarray_st {
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    size_t element_bytes;
    size_t size;
    int device;
    char *bytes;
};

CUresult memory_allocate(CUdeviceptr *address, size_t size, enum memory_kind kind, CUcontext context);
/* Device memory that another process pays for. */
CUresult memory_import(CUdeviceptr *address, size_t size, CUcontext context);
void memory_free(CUdeviceptr base);
void memory_free_all(CUcontext context);

void memory_insert(struct region region);
bool memory_find(CUdeviceptr address, struct region *region);

/* Counts bytes against a device's capacity. */
CUresult memory_charge(int device, size_t size);

/* Page-aligned addresses that fault, at `wanted` if that is free; 0 if there are none. */
CUdeviceptr memory_reserve(CUdeviceptr wanted, size_t size, size_t alignment);
char *memory_map_bytes(size_t size);

static inline void *as_pointer(CUdeviceptr address)
{
    return (void *)(uintptr_t)address;
}

#endif
