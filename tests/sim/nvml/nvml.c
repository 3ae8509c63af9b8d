/* The stand-in for libnvidia-ml.so.1: which devices there are, and how they are joined. Like the real library it never
 * calls cuInit, so a process may ask it and then fork its workers. Any thread may call it.
 *
 * It sees no process, so all memory is free. A function that it lacks is not exported: clients look each one up by
 * name, and take a missing one as NVML_ERROR_FUNCTION_NOT_FOUND. */
#include "tests/sim/nvml/stand_in.h"

#include <stdatomic.h>
#include <strings.h>

static const char driver_release[] = "580.82.07";

struct nvmlDevice_st {
    char unused;
};

static struct nvmlDevice_st devices[MAX_DEVICES];
static atomic_int users;

static int index_of(nvmlDevice_t device)
{
    return (int)(device - devices);
}

static nvmlReturn_t check_output(const void *output)
{
    if (!users)
        return NVML_ERROR_UNINITIALIZED;
    return output ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t stand_in_check(nvmlDevice_t device, const void *output)
{
    TRY(check_output(output));
    for (int index = 0; index < machine_device_count(); index++)
        if (device == &devices[index])
            return NVML_SUCCESS;
    return NVML_ERROR_INVALID_ARGUMENT;
}

static nvmlReturn_t give_text(char *output, unsigned length, const char *text)
{
    if (strlen(text) >= length)
        return NVML_ERROR_INSUFFICIENT_SIZE;
    memcpy(output, text, strlen(text) + 1);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags)
{
    if (machine_device_count() == 0 && !(flags & NVML_INIT_FLAG_NO_GPUS))
        return NVML_ERROR_DRIVER_NOT_LOADED;
    users++;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void)
{
    return nvmlInitWithFlags(0);
}

nvmlReturn_t nvmlInit(void)
{
    return nvmlInitWithFlags(0);
}

nvmlReturn_t nvmlShutdown(void)
{
    int before = users;
    while (before > 0)
        if (atomic_compare_exchange_weak(&users, &before, before - 1))
            return NVML_SUCCESS;
    return NVML_ERROR_UNINITIALIZED;
}

const char *nvmlErrorString(nvmlReturn_t result)
{
    return result == NVML_SUCCESS ? "Success" : "The simulated NVML refused the call";
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length)
{
    TRY(check_output(version));
    return give_text(version, length, driver_release);
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion_v2(int *version)
{
    if (!version)
        return NVML_ERROR_INVALID_ARGUMENT;
    *version = machine_driver_version();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetCudaDriverVersion(int *version)
{
    return nvmlSystemGetCudaDriverVersion_v2(version);
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    TRY(check_output(count));
    *count = (unsigned)machine_device_count();
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    TRY(check_output(device));
    if (index >= (unsigned)machine_device_count())
        return NVML_ERROR_INVALID_ARGUMENT;
    *device = &devices[index];
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *device)
{
    TRY(check_output(device));
    if (!uuid)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (int index = 0; index < machine_device_count(); index++) {
        char text[MACHINE_UUID_TEXT];
        machine_format_uuid(index, text);
        if (strcmp(uuid, text) == 0)
            return nvmlDeviceGetHandleByIndex_v2((unsigned)index, device);
    }
    return NVML_ERROR_NOT_FOUND;
}

static nvmlPciInfo_t pci_info(int index)
{
    nvmlPciInfo_t pci = {.bus = (unsigned)machine_bus(index)};
    snprintf(pci.busId, sizeof pci.busId, NVML_DEVICE_PCI_BUS_ID_FMT, NVML_DEVICE_PCI_BUS_ID_FMT_ARGS(&pci));
    snprintf(pci.busIdLegacy, sizeof pci.busIdLegacy, NVML_DEVICE_PCI_BUS_ID_LEGACY_FMT, 0, pci.bus & 0xff, 0);
    return pci;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId_v2(const char *bus_id, nvmlDevice_t *device)
{
    TRY(check_output(device));
    if (!bus_id)
        return NVML_ERROR_INVALID_ARGUMENT;
    for (int index = 0; index < machine_device_count(); index++) {
        nvmlPciInfo_t pci = pci_info(index);
        if (strcasecmp(bus_id, pci.busId) == 0 || strcasecmp(bus_id, pci.busIdLegacy) == 0)
            return nvmlDeviceGetHandleByIndex_v2((unsigned)index, device);
    }
    return NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    TRY(stand_in_check(device, pci));
    *pci = pci_info(index_of(device));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *index)
{
    TRY(stand_in_check(device, index));
    *index = (unsigned)index_of(device);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *name, unsigned length)
{
    TRY(stand_in_check(device, name));
    return give_text(name, length, machine_device_name());
}

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length)
{
    TRY(stand_in_check(device, uuid));
    char text[MACHINE_UUID_TEXT];
    machine_format_uuid(index_of(device), text);
    return give_text(uuid, length, text);
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
    TRY(stand_in_check(device, major));
    TRY(check_output(minor));
    *major = machine_capability() / 10;
    *minor = machine_capability() % 10;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    TRY(stand_in_check(device, memory));
    *memory = (nvmlMemory_t){.total = machine_memory_bytes(), .free = machine_memory_bytes()};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count, nvmlProcessInfo_v1_t *processes)
{
    (void)processes;
    TRY(stand_in_check(device, count));
    *count = 0;
    return NVML_SUCCESS;
}

/* Every device reaches every other, as cuDeviceCanAccessPeer says. */
nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t device, nvmlDevice_t peer, nvmlGpuP2PCapsIndex_t capability,
                                    nvmlGpuP2PStatus_t *status)
{
    TRY(stand_in_check(device, status));
    TRY(stand_in_check(peer, status));
    if (capability >= NVML_P2P_CAPS_INDEX_UNKNOWN)
        return NVML_ERROR_INVALID_ARGUMENT;
    *status = NVML_P2P_STATUS_OK;
    return NVML_SUCCESS;
}

/* The machine is part of no fabric, and does not describe its links. */

nvmlReturn_t nvmlDeviceGetGpuFabricInfoV(nvmlDevice_t device, nvmlGpuFabricInfoV_t *fabric)
{
    TRY(stand_in_check(device, fabric));
    return NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned link, nvmlIntNvLinkDeviceType_t *type)
{
    TRY(stand_in_check(device, type));
    return link < NVML_NVLINK_MAX_LINKS ? NVML_ERROR_NOT_SUPPORTED : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned link, nvmlPciInfo_t *pci)
{
    TRY(stand_in_check(device, pci));
    return link < NVML_NVLINK_MAX_LINKS ? NVML_ERROR_NOT_SUPPORTED : NVML_ERROR_INVALID_ARGUMENT;
}
