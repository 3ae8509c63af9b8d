/* The schemas of NVTX's payloads, for the two things that khook reads in one: a range's name, and XLA's HLO. Any
 * thread. */
#ifndef KHOOK_PRELOAD_LIBRARIES_NVTX_SCHEMA_H
#define KHOOK_PRELOAD_LIBRARIES_NVTX_SCHEMA_H

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExtPayload.h>

#include "collector/site/range_names.h"

void nvtx_schema_note_types(const nvtxPayloadEntryTypeInfo_t *types);
uint64_t nvtx_schema_register(nvtxDomainHandle_t domain, const nvtxPayloadSchemaAttr_t *schema);

/* Returns `name`, which is empty if the payloads have none. Of several names, the last counts. */
const char *nvtx_schema_read_name(nvtxDomainHandle_t domain, const nvtxPayloadData_t *payloads, size_t count,
                                  char name[RANGE_NAME_SIZE + 1]);

/* Registered strings, or NULL. */
struct nvtx_hlo {
    const char *instruction, *computation;
};

/* `event` may be NULL. */
struct nvtx_hlo nvtx_schema_read_hlo(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event);

#endif
