/* Turns the parameters of launches, copies and graph nodes into sites, without operator, range or stack. Any thread. */
#ifndef KHOOK_COLLECTOR_CUDA_DESCRIBE_H
#define KHOOK_COLLECTOR_CUDA_DESCRIBE_H

#include "collector/cuda/kernel.h"
#include "common/format.h"

/* One end of a copy: a kind of memory, and for host and unified memory the address. */
struct copy_end {
    CUmemorytype type;
    CUdeviceptr address;
};

/* The site's device must be set. */
const struct kernel *describe_kernel(struct format_site *site, CUfunction function, const CUlaunchConfig *config);

void describe_copy(struct format_site *site, struct copy_end to, struct copy_end from);

/* The bytes in one element of an array; 1 for NULL, and for formats that have no such size. */
uint64_t describe_element_size(CUarray array);

/* The two ends of a CUDA_MEMCPY2D, CUDA_MEMCPY3D or CUDA_MEMCPY3D_PEER. */
#define DESCRIBE_END(copy, side)                                                                  \
    ((struct copy_end){(copy)->side##MemoryType, (copy)->side##MemoryType == CU_MEMORYTYPE_HOST   \
                                                     ? (CUdeviceptr)(uintptr_t)(copy)->side##Host \
                                                     : (copy)->side##Device})

#endif
