/* Finds libcupti, and opens it privately. Only after a successful cuInit: some releases crash without a driver. */
#ifndef KHOOK_COLLECTOR_CUDA_CUPTI_LIBRARY_H
#define KHOOK_COLLECTOR_CUDA_CUPTI_LIBRARY_H

#include "collector/cuda/cupti_types.h"

#define CUPTI_CALLS(X)                \
    X(cuptiGetVersion)                \
    X(cuptiGetResultString)           \
    X(cuptiGetCallbackName)           \
    X(cuptiGetGraphNodeId)            \
    X(cuptiSubscribe)                 \
    X(cuptiUnsubscribe)               \
    X(cuptiEnableCallback)            \
    X(cuptiActivityRegisterCallbacks) \
    X(cuptiActivityEnable)            \
    X(cuptiActivityDisable)           \
    X(cuptiActivityFlushAll)          \
    X(cuptiActivityGetNextRecord)     \
    X(cuptiActivityGetNumDroppedRecords)

/* NULL in a release that lacks them. */
#define CUPTI_OPTIONAL_CALLS(X)  \
    X(cuptiActivitySetAttribute) \
    X(cuptiActivityEnableDriverApi)

extern struct cupti {
    uint32_t version;
#define X(name) __typeof__(name) *name;
    CUPTI_CALLS(X)
    CUPTI_OPTIONAL_CALLS(X)
#undef X
} cupti;

/* While KHOOK_DETAIL=sampled keeps it attached. */
extern _Atomic bool cupti_is_standing_by;

/* Fills in `cupti`, or says in `why` what is wrong and how to mend it. */
bool cupti_open(char *why, size_t size);

const char *cupti_error(CUptiResult result);

/* The number that the records of a graph's node will bear. Any thread. */
bool cupti_node_number(CUgraphNode node, uint32_t *number);

#endif
