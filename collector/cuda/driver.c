#include "collector/cuda/driver.h"

#include <dlfcn.h>

#include "collector/base/bounds.h"
#include "collector/base/define.h"
#include "collector/base/limits.h"
#include "collector/base/loader.h"

struct driver driver;

static _Atomic uint64_t wanted_devices, defined_devices;
static _Atomic uint8_t uuids[LIMIT_DEVICES][16];
_Static_assert(LIMIT_DEVICES <= 64, "a bit for each device");

void *driver_handle(void)
{
    static void *_Atomic handle;
    /* The reference is kept, so that no pointer into the driver outlives it. */
    if (!handle)
        handle = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    return handle;
}

void driver_open(void)
{
    void *handle = driver_handle();
#define X(name) driver.name = (__typeof__(driver.name))loader_dlsym(handle, #name);
    DRIVER_CALLS(X)
#undef X
}

static uint32_t attribute(CUdevice device, CUdevice_attribute which)
{
    int value = 0;
    CUresult status = DRIVER(cuDeviceGetAttribute, &value, which, device);
    return status ? 0 : (uint32_t)value;
}

/* Two transfers in each cycle. The clock of an integrated GPU's memory does not keep to that rule. */
static uint64_t memory_bandwidth(CUdevice device)
{
    if (attribute(device, CU_DEVICE_ATTRIBUTE_INTEGRATED))
        return 0;
    uint64_t hertz = attribute(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) * UINT64_C(1000);
    return 2 * hertz * attribute(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
}

static __attribute__((noinline)) void describe_device(unsigned index)
{
    CUdevice device = (CUdevice)index;
    char name[256] = "";
    size_t memory = 0;
    CUuuid uuid = {0};
    DRIVER(cuDeviceGetName, name, sizeof name - 1, device);
    DRIVER(cuDeviceTotalMem_v2, &memory, device);
    /* The second form tells the instances of a partitioned GPU apart. */
    DRIVER(cuDeviceGetUuid_v2, &uuid, device);
    struct format_device body = {.index = index,
                                 .name = define_string(name),
                                 .memory_bytes = memory,
                                 .major = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
                                 .minor = attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
                                 .multiprocessors = attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
                                 .l2_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE),
                                 .memory_bandwidth = memory_bandwidth(device)};
    body.sm =
        (struct format_sm){.threads = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
                           .blocks = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR),
                           .registers = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR),
                           .shared_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
                           .reserved_bytes = attribute(device, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK)};
    memcpy(body.uuid, uuid.bytes, sizeof body.uuid);
    for (int i = 0; i < 16; i++)
        uuids[index][i] = body.uuid[i];
    define_add(FORMAT_DEVICE, index, &(struct iovec){&body, sizeof body}, 1, NULL);
    defined_devices |= UINT64_C(1) << index;
}

static void define_device(unsigned index)
{
    if (!(defined_devices >> index & 1))
        describe_device(index);
}

uint8_t driver_current_device(void)
{
    CUdevice device = 0;
    if (DRIVER(cuCtxGetDevice, &device) || device < 0)
        return FORMAT_NO_DEVICE;
    if (device >= LIMIT_DEVICES) {
        bounds_count(BOUND_DEVICES);
        return FORMAT_NO_DEVICE;
    }
    define_device((unsigned)device);
    return (uint8_t)device;
}

void driver_want_device(unsigned index)
{
    if (index < LIMIT_DEVICES)
        wanted_devices |= UINT64_C(1) << index;
}

void driver_define_wanted_devices(void)
{
    for (uint64_t left = wanted_devices; left; left &= left - 1)
        define_device((unsigned)__builtin_ctzll(left));
}

void driver_copy_uuid(unsigned index, uint8_t uuid[16])
{
    for (int i = 0; defined_devices >> index & 1 && i < 16; i++)
        uuid[i] = uuids[index][i];
}
