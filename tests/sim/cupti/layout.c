/* The size of each record in each release. Releases only append fields, so an older record is a prefix of the newest.
 */
#include "tests/sim/cupti/library.h"

/* Releases after 13.2 are given longer records than any header shows, to catch a client that steps by sizeof. */
static const struct {
    uint32_t before_version;
    size_t kernel, copy, graph;
} releases[] = {
    {CUPTI_12_4, 208, 88, 48}, {CUPTI_12_8, 208, 88, 56}, {CUPTI_13_0, 208, 96, 56},
    {CUPTI_13_1, 216, 96, 56}, {CUPTI_13_3, 224, 96, 56}, {UINT32_MAX, 256, 112, 56},
};

size_t layout_size(CUpti_ActivityKind kind)
{
    size_t row = 0;
    while (settings.version >= releases[row].before_version)
        row++;
    switch (kind) {
    case CUPTI_ACTIVITY_KIND_KERNEL:
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        return releases[row].kernel;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        return releases[row].copy;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return releases[row].graph;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        return sizeof(CUpti_ActivityMemcpyPtoP4);
    case CUPTI_ACTIVITY_KIND_MEMSET:
        return sizeof(CUpti_ActivityMemset4);
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
        return sizeof(CUpti_ActivityAPI);
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
        return sizeof(CUpti_ActivityExternalCorrelation);
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return sizeof(CUpti_ActivityOverhead3);
    default:
        return 0;
    }
}

uint64_t *layout_times(void *record)
{
    switch (((CUpti_Activity *)record)->kind) {
    case CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION:
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        return NULL;
    case CUPTI_ACTIVITY_KIND_DRIVER:
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        return (uint64_t *)((char *)record + offsetof(CUpti_ActivityAPI, start));
    default:
        return (uint64_t *)((char *)record + offsetof(CUpti_ActivityKernel10, start));
    }
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t valid_bytes, CUpti_Activity **record)
{
    settings_load();
    if (simgpu_observe_call)
        simgpu_observe_call(__func__);
    if (!buffer || !record)
        return CUPTI_ERROR_INVALID_PARAMETER;
    size_t at = *record ? (size_t)((uint8_t *)*record - buffer) + layout_size((*record)->kind) : 0;
    if (at + sizeof(CUpti_Activity) > valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    CUpti_Activity *next = (CUpti_Activity *)(buffer + at);
    size_t size = layout_size(next->kind);
    if (size == 0)
        return settings.version >= CUPTI_12_4 ? CUPTI_ERROR_INVALID_KIND : CUPTI_ERROR_UNKNOWN;
    if (at + size > valid_bytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = next;
    return CUPTI_SUCCESS;
}
