/* Devices, and the stream and event calls that differ from the driver's. */
#include "tests/sim/runtime/runtime.h"

#include <cudaTypedefs.h>
#include <string.h>

#define PROPERTY(field, attribute)                                                           \
    {                                                                                        \
        offsetof(struct cudaDeviceProp, field), sizeof(((struct cudaDeviceProp *)0)->field), \
            CU_DEVICE_ATTRIBUTE_##attribute                                                  \
    }

static const struct property {
    size_t offset;
    size_t size;
    CUdevice_attribute attribute;
} properties[] = {
    PROPERTY(major, COMPUTE_CAPABILITY_MAJOR),
    PROPERTY(minor, COMPUTE_CAPABILITY_MINOR),
    PROPERTY(multiProcessorCount, MULTIPROCESSOR_COUNT),
    PROPERTY(warpSize, WARP_SIZE),
    PROPERTY(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
    PROPERTY(maxThreadsPerMultiProcessor, MAX_THREADS_PER_MULTIPROCESSOR),
    PROPERTY(maxBlocksPerMultiProcessor, MAX_BLOCKS_PER_MULTIPROCESSOR),
    PROPERTY(maxThreadsDim[0], MAX_BLOCK_DIM_X),
    PROPERTY(maxThreadsDim[1], MAX_BLOCK_DIM_Y),
    PROPERTY(maxThreadsDim[2], MAX_BLOCK_DIM_Z),
    PROPERTY(maxGridSize[0], MAX_GRID_DIM_X),
    PROPERTY(maxGridSize[1], MAX_GRID_DIM_Y),
    PROPERTY(maxGridSize[2], MAX_GRID_DIM_Z),
    PROPERTY(regsPerBlock, MAX_REGISTERS_PER_BLOCK),
    PROPERTY(regsPerMultiprocessor, MAX_REGISTERS_PER_MULTIPROCESSOR),
    PROPERTY(sharedMemPerBlock, MAX_SHARED_MEMORY_PER_BLOCK),
    PROPERTY(sharedMemPerBlockOptin, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
    PROPERTY(sharedMemPerMultiprocessor, MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
    PROPERTY(reservedSharedMemPerBlock, RESERVED_SHARED_MEMORY_PER_BLOCK),
    PROPERTY(totalConstMem, TOTAL_CONSTANT_MEMORY),
    PROPERTY(memPitch, MAX_PITCH),
    PROPERTY(memoryBusWidth, GLOBAL_MEMORY_BUS_WIDTH),
    PROPERTY(l2CacheSize, L2_CACHE_SIZE),
    PROPERTY(textureAlignment, TEXTURE_ALIGNMENT),
    PROPERTY(pciBusID, PCI_BUS_ID),
    PROPERTY(pciDeviceID, PCI_DEVICE_ID),
    PROPERTY(pciDomainID, PCI_DOMAIN_ID),
    PROPERTY(asyncEngineCount, ASYNC_ENGINE_COUNT),
    PROPERTY(concurrentKernels, CONCURRENT_KERNELS),
    PROPERTY(canMapHostMemory, CAN_MAP_HOST_MEMORY),
    PROPERTY(unifiedAddressing, UNIFIED_ADDRESSING),
    PROPERTY(managedMemory, MANAGED_MEMORY),
    PROPERTY(memoryPoolsSupported, MEMORY_POOLS_SUPPORTED),
    PROPERTY(streamPrioritiesSupported, STREAM_PRIORITIES_SUPPORTED),
    PROPERTY(cooperativeLaunch, COOPERATIVE_LAUNCH),
    PROPERTY(clusterLaunch, CLUSTER_LAUNCH),
};

#if CUDART_VERSION < 13000
#define runtime_cudaGetDeviceProperties runtime_cudaGetDeviceProperties_v2
#endif

cudaError_t runtime_cudaGetDeviceProperties(struct cudaDeviceProp *out, int device)
{
    memset(out, 0, sizeof *out);
    CUresult result = DRIVER(cuDeviceGetName)(out->name, sizeof out->name, device);
    if (!result)
        result = DRIVER(cuDeviceGetUuid)(&out->uuid, device);
    if (!result)
        result = DRIVER(cuDeviceTotalMem)(&out->totalGlobalMem, device);
    for (size_t i = 0; !result && i < LENGTH(properties); i++) {
        int value = 0;
        result = DRIVER(cuDeviceGetAttribute)(&value, properties[i].attribute, device);
        size_t wide = (size_t)value;
        memcpy((char *)out + properties[i].offset, &wide, properties[i].size); /* little-endian */
    }
    return RUNTIME_RESULT(result);
}

cudaError_t runtime_cudaGetDevice(int *device)
{
    *device = client_device();
    return cudaSuccess;
}

cudaError_t runtime_cudaSetDevice(int device)
{
    return RUNTIME_RESULT(client_use_device(device));
}

cudaError_t runtime_cudaDeviceSynchronize(void)
{
#if CUDART_VERSION < 13000
    return RUNTIME_RESULT(DRIVER(cuCtxSynchronize)());
#else
    CUcontext context = NULL;
    DRIVER(cuCtxGetCurrent)(&context);
    return RUNTIME_RESULT(
        CLIENT_LOOK_UP(PFN_cuCtxSynchronize_v13000, client_proc_address, "cuCtxSynchronize", 13000)(context));
#endif
}

cudaError_t runtime_cudaSetDeviceFlags(unsigned int flags)
{
    return RUNTIME_RESULT(DRIVER(cuDevicePrimaryCtxSetFlags)(client_device(), flags));
}

cudaError_t runtime_cudaDeviceReset(void)
{
    CUresult result = DRIVER(cuDevicePrimaryCtxReset)(client_device());
    return RUNTIME_RESULT(result ? result : DRIVER(cuCtxSetCurrent)(NULL));
}

cudaError_t runtime_cudaDeviceEnablePeerAccess(int peer, unsigned int flags)
{
    CUcontext context = NULL;
    CUresult result = DRIVER(cuDevicePrimaryCtxRetain)(&context, peer);
    return RUNTIME_RESULT(result ? result : DRIVER(cuCtxEnablePeerAccess)(context, flags));
}

cudaError_t runtime_cudaStreamCreate(cudaStream_t *stream)
{
    return RUNTIME_RESULT(DRIVER(cuStreamCreate)(stream, CU_STREAM_DEFAULT));
}

cudaError_t runtime_cudaEventCreate(cudaEvent_t *event)
{
    return RUNTIME_RESULT(DRIVER(cuEventCreate)(event, CU_EVENT_DEFAULT));
}

/* Like the real runtime, this uses the newer entry point only when it must. */
cudaError_t runtime_cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned int flags)
{
    return RUNTIME_RESULT(flags ? DRIVER(cuEventRecordWithFlags)(event, stream, flags)
                                : DRIVER(cuEventRecord)(event, stream));
}
