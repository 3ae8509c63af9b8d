#include "tests/sim/driver/stream.h"

#define ATTRIBUTE(name) [CU_DEVICE_ATTRIBUTE_##name]

/* An H100 SXM. What is not listed is 0. */
static int attributes[CU_DEVICE_ATTRIBUTE_MAX] = {
    ATTRIBUTE(MAX_THREADS_PER_BLOCK) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_X) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Y) = 1024,
    ATTRIBUTE(MAX_BLOCK_DIM_Z) = 64,
    ATTRIBUTE(MAX_GRID_DIM_X) = INT32_MAX,
    ATTRIBUTE(MAX_GRID_DIM_Y) = 65535,
    ATTRIBUTE(MAX_GRID_DIM_Z) = 65535,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK) = 49152,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) = 232448,
    ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) = 233472,
    ATTRIBUTE(RESERVED_SHARED_MEMORY_PER_BLOCK) = 1024,
    ATTRIBUTE(TOTAL_CONSTANT_MEMORY) = 65536,
    ATTRIBUTE(WARP_SIZE) = 32,
    ATTRIBUTE(MAX_PITCH) = INT32_MAX,
    ATTRIBUTE(MAX_REGISTERS_PER_BLOCK) = 65536,
    ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR) = 65536,
    ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR) = 2048,
    ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR) = 32,
    ATTRIBUTE(MULTIPROCESSOR_COUNT) = 132,
    ATTRIBUTE(CLOCK_RATE) = 1980000,
    ATTRIBUTE(MEMORY_CLOCK_RATE) = 2619000,
    ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH) = 5120,
    ATTRIBUTE(L2_CACHE_SIZE) = 52428800,
    ATTRIBUTE(MAX_PERSISTING_L2_CACHE_SIZE) = 32768000,
    ATTRIBUTE(MAX_ACCESS_POLICY_WINDOW_SIZE) = 134217728,
    ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR) = 9,
    ATTRIBUTE(TEXTURE_ALIGNMENT) = 512,
    ATTRIBUTE(TEXTURE_PITCH_ALIGNMENT) = 32,
    ATTRIBUTE(SURFACE_ALIGNMENT) = 512,
    ATTRIBUTE(MAXIMUM_TEXTURE1D_WIDTH) = 131072,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_WIDTH) = 131072,
    ATTRIBUTE(MAXIMUM_TEXTURE2D_HEIGHT) = 65536,
    ATTRIBUTE(ASYNC_ENGINE_COUNT) = 3,
    ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO) = 2,
    ATTRIBUTE(MEM_SYNC_DOMAIN_COUNT) = 4,
    ATTRIBUTE(GPU_OVERLAP) = 1,
    ATTRIBUTE(CAN_MAP_HOST_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_KERNELS) = 1,
    ATTRIBUTE(ECC_ENABLED) = 1,
    ATTRIBUTE(UNIFIED_ADDRESSING) = 1,
    ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED) = 1,
    ATTRIBUTE(GLOBAL_L1_CACHE_SUPPORTED) = 1,
    ATTRIBUTE(LOCAL_L1_CACHE_SUPPORTED) = 1,
    ATTRIBUTE(MANAGED_MEMORY) = 1,
    ATTRIBUTE(CONCURRENT_MANAGED_ACCESS) = 1,
    ATTRIBUTE(COMPUTE_PREEMPTION_SUPPORTED) = 1,
    ATTRIBUTE(CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) = 1,
    ATTRIBUTE(COOPERATIVE_LAUNCH) = 1,
    ATTRIBUTE(COOPERATIVE_MULTI_DEVICE_LAUNCH) = 1,
    ATTRIBUTE(HOST_REGISTER_SUPPORTED) = 1,
    ATTRIBUTE(VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED) = 1,
    ATTRIBUTE(MEMORY_POOLS_SUPPORTED) = 1,
    ATTRIBUTE(CLUSTER_LAUNCH) = 1,
    ATTRIBUTE(TENSOR_MAP_ACCESS_SUPPORTED) = 1,
};

static struct device devices[MAX_DEVICES];
static int device_count;
static size_t memory_bytes;
static char model[256];

/* An entry of CUDA_VISIBLE_DEVICES is an index or the start of a UUID. */
static int find_physical(const char *entry, size_t length, int installed)
{
    for (int physical = 0; physical < installed; physical++) {
        char text[MACHINE_UUID_TEXT];
        if ((size_t)snprintf(text, sizeof text, "%d", physical) == length && strncmp(entry, text, length) == 0)
            return physical;
        machine_format_uuid(physical, text);
        if (length > strlen("GPU-") && strncmp(entry, text, length) == 0)
            return physical;
    }
    return -1;
}

static void choose_visible(int installed)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES");
    for (; !list && device_count < installed; device_count++)
        devices[device_count].physical = device_count;
    while (list && device_count < installed) {
        size_t length = strcspn(list, ",");
        int physical = find_physical(list, length, installed);
        if (physical < 0)
            break; /* the driver ignores everything from the first bad entry on */
        devices[device_count++].physical = physical;
        list = list[length] ? list + length + 1 : NULL;
    }
}

int device_discover(void)
{
    int capability = machine_capability();
    attributes[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = capability / 10;
    attributes[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = capability % 10;
    memory_bytes = machine_memory_bytes();
    snprintf(model, sizeof model, "%s", machine_device_name());
    choose_visible(machine_device_count());
    return device_count;
}

struct device *device_get(CUdevice ordinal)
{
    return ordinal >= 0 && ordinal < device_count ? &devices[ordinal] : NULL;
}

int device_attribute(CUdevice ordinal, CUdevice_attribute attribute)
{
    return attribute == CU_DEVICE_ATTRIBUTE_PCI_BUS_ID ? machine_bus(devices[ordinal].physical) : attributes[attribute];
}

size_t device_memory_bytes(void)
{
    return memory_bytes;
}

static CUresult check(CUdevice device)
{
    return device_get(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

UNLOCKED CUresult sim_cuDeviceGetCount(int *count)
{
    return ANSWER(count, device_count);
}

UNLOCKED CUresult sim_cuDeviceGet(CUdevice *device, int ordinal)
{
    TRY(check(ordinal));
    return ANSWER(device, ordinal);
}

UNLOCKED CUresult sim_cuDeviceGetName(char *name, int length, CUdevice device)
{
    TRY(check(device));
    if (!name || length <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(name, (size_t)length, "%s", model);
    return CUDA_SUCCESS;
}

UNLOCKED CUresult sim_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    TRY(check(device));
    return ANSWER(uuid, machine_uuid(devices[device].physical));
}

UNLOCKED CUresult sim_cuDeviceGetPCIBusId(char *text, int length, CUdevice device)
{
    TRY(check(device));
    if (!text || length <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    snprintf(text, (size_t)length, "0000:%02X:00.0", device_attribute(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID));
    return CUDA_SUCCESS;
}

UNLOCKED CUresult sim_cuDeviceTotalMem_v2(size_t *bytes, CUdevice device)
{
    TRY(check(device));
    return ANSWER(bytes, memory_bytes);
}

UNLOCKED CUresult sim_cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    TRY(check(device));
    if (attribute <= 0 || attribute >= CU_DEVICE_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    return ANSWER(value, device_attribute(device, attribute));
}

UNLOCKED CUresult sim_cuDeviceComputeCapability(int *major, int *minor, CUdevice device)
{
    TRY(sim_cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    return sim_cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

UNLOCKED CUresult sim_cuDeviceCanAccessPeer(int *possible, CUdevice device, CUdevice peer)
{
    TRY(check(device));
    TRY(check(peer));
    return ANSWER(possible, device != peer);
}
