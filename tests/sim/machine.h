/* The devices that are installed, as the simulated driver and NVML both describe them. An index here is physical: it
 * comes before CUDA_VISIBLE_DEVICES. Any thread may call these. */
#ifndef TESTS_SIM_MACHINE_H
#define TESTS_SIM_MACHINE_H

#include "tests/sim/switches.h"

#include <cuda.h>
#include <stdbool.h>

enum { MAX_DEVICES = 16, MACHINE_UUID_TEXT = 41 };

static inline int machine_device_count(void)
{
    uint64_t installed = switch_number("SIMGPU_DEVICES", 2);
    if (installed > MAX_DEVICES)
        switch_refuse("SIMGPU_DEVICES", switch_text("SIMGPU_DEVICES", ""));
    return (int)installed;
}

static inline const char *machine_device_name(void)
{
    return switch_text("SIMGPU_NAME", "NVIDIA H100 80GB HBM3");
}

/* Ten times the major number, plus the minor. */
static inline int machine_capability(void)
{
    return (int)switch_number("SIMGPU_CAPABILITY", 90);
}

static inline size_t machine_memory_bytes(void)
{
    return switch_number("SIMGPU_MEMORY", UINT64_C(81079) << 20);
}

static inline int machine_driver_version(void)
{
    return (int)switch_number("SIMGPU_DRIVER_VERSION", CUDA_VERSION);
}

static inline int machine_bus(int physical)
{
    enum { FIRST_BUS = 0x18 };
    return FIRST_BUS + physical;
}

static inline CUuuid machine_uuid(int physical)
{
    CUuuid uuid;
    for (int i = 0; i < (int)sizeof uuid.bytes; i++)
        uuid.bytes[i] = (char)(0x51 + 0x11 * physical + 0x1d * i);
    return uuid;
}

static inline void machine_format_uuid(int physical, char text[MACHINE_UUID_TEXT])
{
    CUuuid uuid = machine_uuid(physical);
    text = stpcpy(text, "GPU");
    for (int i = 0; i < (int)sizeof uuid.bytes; i++) {
        bool starts_group = i == 0 || (i >= 4 && i <= 10 && i % 2 == 0);
        text += snprintf(text, 4, starts_group ? "-%02x" : "%02x", (unsigned char)uuid.bytes[i]);
    }
}

#endif
