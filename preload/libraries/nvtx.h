/* What the receivers of NVTX's core and of its payload extension share. Any thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_NVTX_H
#define KHOOK_PRELOAD_LIBRARIES_NVTX_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* `domain` is NULL or a handle that khook gave out. A registered string's handle is its text. */
int nvtx_push(nvtxDomainHandle_t domain, const char *name);
int nvtx_pop(nvtxDomainHandle_t domain);
nvtxRangeId_t nvtx_start(nvtxDomainHandle_t domain, const char *name);

#endif
