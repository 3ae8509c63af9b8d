/* Receives the ranges of NVTX's payload extension, which mix freely with the core's. Such a range has its name in one
 * of its payloads, at a place that a schema gives. */
#include "preload/libraries/nvtx.h"

#include "collector/launch/range.h"
#include "preload/libraries/nvtx_schema.h"

#define NVTX_EXT_TYPES_GUARD
#include <nvtx3/nvtxDetail/nvtxExtTypes.h>

static int push(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    char name[RANGE_NAME_SIZE + 1];
    return nvtx_push(domain, nvtx_schema_read_name(domain, payloads, count, name));
}

static int pop(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    (void)payloads, (void)count;
    return nvtx_pop(domain);
}

static nvtxRangeId_t start(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count)
{
    char name[RANGE_NAME_SIZE + 1];
    return nvtx_start(domain, nvtx_schema_read_name(domain, payloads, count, name));
}

static void end(nvtxDomainHandle_t domain, nvtxRangeId_t id, const nvtxPayloadData_t *payloads, size_t count)
{
    (void)domain, (void)payloads, (void)count;
    range_end(id);
}

/* The conditional makes the compiler compare the function with NVTX's declaration. */
#define SLOT(name, function) [NVTX3EXT_CBID_##name] = (void *)(1 ? function : (__typeof__(name) *)0)

static void *const SLOTS[] = {SLOT(nvtxPayloadSchemaRegister, nvtx_schema_register), SLOT(nvtxRangePushPayload, push),
                              SLOT(nvtxRangePopPayload, pop), SLOT(nvtxRangeStartPayload, start),
                              SLOT(nvtxRangeEndPayload, end)};

__attribute__((visibility("default"))) int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module);

/* Called once for each extension by each module that uses it. The functions that it leaves unset do nothing. */
int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *module)
{
    if (module->moduleId != NVTX_EXT_PAYLOAD_MODULEID || module->compatId != NVTX_EXT_PAYLOAD_COMPATID ||
        !module->segmentsCount)
        return 1;
    nvtx_schema_note_types(module->extInfo);
    for (size_t i = 0; i < sizeof SLOTS / sizeof *SLOTS && i < module->segments[0].slotCount; i++) {
        if (SLOTS[i])
            module->segments[0].functionSlots[i] = (intptr_t)SLOTS[i];
    }
    return 1;
}
