#include "collector/cuda/describe.h"

const struct kernel *describe_kernel(struct format_site *site, CUfunction function, const CUlaunchConfig *config)
{
    const struct kernel *kernel = kernel_find(function, site->device);
    site->kind = SITE_KERNEL;
    site->what = kernel->number;
    site->grid[0] = config->gridDimX;
    site->grid[1] = config->gridDimY;
    site->grid[2] = config->gridDimZ;
    site->block[0] = (uint16_t)config->blockDimX;
    site->block[1] = (uint16_t)config->blockDimY;
    site->block[2] = (uint16_t)config->blockDimZ;
    site->dynamic_shared = config->sharedMemBytes;
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttributeValue *value = &config->attrs[i].value;
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
            site->cluster[0] = (uint16_t)value->clusterDim.x;
            site->cluster[1] = (uint16_t)value->clusterDim.y;
            site->cluster[2] = (uint16_t)value->clusterDim.z;
        } else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && value->cooperative) {
            site->flags |= SITE_COOPERATIVE;
        } else if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
                   value->programmaticStreamSerializationAllowed) {
            site->flags |= SITE_DEPENDENT;
        }
    }
    return kernel;
}

struct memory {
    bool on_host, pinned;
    int device; /* negative when unknown */
};

static struct memory locate(struct copy_end end)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned type = 0;
    int device = -1;
    void *results[] = {&type, &device};
    if (end.type == CU_MEMORYTYPE_ARRAY)
        return (struct memory){.device = -1};
    /* Memory that the driver does not know is pageable, and gets type 0. */
    DRIVER(cuPointerGetAttributes, 2, wanted, results, end.address);
    bool on_host =
        end.type == CU_MEMORYTYPE_HOST || (end.type == CU_MEMORYTYPE_UNIFIED && type != CU_MEMORYTYPE_DEVICE);
    return (struct memory){on_host, type != 0, type == CU_MEMORYTYPE_DEVICE ? device : -1};
}

void describe_copy(struct format_site *site, struct copy_end to_end, struct copy_end from_end)
{
    struct memory to = locate(to_end), from = locate(from_end);
    site->kind = SITE_COPY;
    if (to.on_host || from.on_host) {
        if (to.on_host && from.on_host)
            site->what = COPY_HTOH;
        else
            site->what = to.on_host ? COPY_DTOH : COPY_HTOD;
        site->flags |= (to.on_host && !to.pinned) || (from.on_host && !from.pinned) ? SITE_PAGEABLE : SITE_PINNED;
    } else {
        site->what = to.device >= 0 && from.device >= 0 && to.device != from.device ? COPY_PTOP : COPY_DTOD;
    }
}

uint64_t describe_element_size(CUarray array)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {0};
    if (!array || DRIVER(cuArray3DGetDescriptor_v2, &descriptor, array))
        return 1;
    switch (descriptor.Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
    case CU_AD_FORMAT_SIGNED_INT8:
        return descriptor.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT16:
    case CU_AD_FORMAT_SIGNED_INT16:
    case CU_AD_FORMAT_HALF:
        return 2ULL * descriptor.NumChannels;
    case CU_AD_FORMAT_UNSIGNED_INT32:
    case CU_AD_FORMAT_SIGNED_INT32:
    case CU_AD_FORMAT_FLOAT:
        return 4ULL * descriptor.NumChannels;
    default:
        return 1;
    }
}
