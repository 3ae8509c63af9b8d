/* Which records are wanted: kinds, attributes, filters on calls and external correlation. */
#include "tests/sim/cupti/library.h"

enum { MAX_CBID = 1024, ATTRIBUTES = CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE_DEVICE_GRAPHS + 1 };
enum { EXTERNAL_DEPTH = 256, DEFAULT_POOL_LIMIT = 250, DEFAULT_DEVICE_BUFFER_BYTES = 3200000, LATE_END_NS = 3000000 };
enum choice { CHOICE_BY_KIND, CHOICE_ON, CHOICE_OFF };

static _Atomic bool kinds[CUPTI_ACTIVITY_KIND_COUNT];
static _Atomic uint8_t call_choices[DOMAIN_RUNTIME + 1][MAX_CBID];
static _Atomic uint64_t graph_trace_since;
static _Atomic size_t attributes[ATTRIBUTES];
static _Atomic bool attribute_is_set[ATTRIBUTES];

static _Thread_local struct {
    size_t depth;
    uint64_t ids[EXTERNAL_DEPTH];
} external[CUPTI_EXTERNAL_CORRELATION_KIND_SIZE];

bool activity_is_on(CUpti_ActivityKind kind)
{
    return kinds[kind];
}

uint64_t activity_graph_trace_since(void)
{
    return graph_trace_since;
}

static void clear_choices(enum call_domain domain)
{
    for (size_t cbid = 0; cbid < MAX_CBID; cbid++)
        call_choices[domain][cbid] = CHOICE_BY_KIND;
}

static void store_kind(CUpti_ActivityKind kind, bool on)
{
    if (kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE && on && !kinds[kind])
        graph_trace_since = driver->now();
    if (kind == CUPTI_ACTIVITY_KIND_DRIVER || kind == CUPTI_ACTIVITY_KIND_RUNTIME)
        clear_choices(kind == CUPTI_ACTIVITY_KIND_DRIVER ? DOMAIN_DRIVER : DOMAIN_RUNTIME);
    kinds[kind] = on;
}

void activity_reset(void)
{
    for (CUpti_ActivityKind kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; kind++)
        store_kind(kind, false);
}

static _Atomic bool was_switched;

bool activity_was_switched(void)
{
    return was_switched;
}

static CUptiResult set_kind(CUpti_ActivityKind kind, bool on)
{
    if (kind <= CUPTI_ACTIVITY_KIND_INVALID || kind >= CUPTI_ACTIVITY_KIND_COUNT)
        return CUPTI_ERROR_INVALID_KIND;
    bool stops_kernels = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && !on && kinds[kind];
    if (stops_kernels)
        was_switched = true;
    if (stops_kernels && settings.late_ends)
        buffers_delay_unfinished(LATE_END_NS);
    store_kind(kind, on);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    BEGIN_SET_UP();
    return set_kind(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    BEGIN_SET_UP();
    return set_kind(kind, false);
}

/* Kinds are not kept apart by context. */
CUptiResult cuptiActivityEnableContext(CUcontext context, CUpti_ActivityKind kind)
{
    BEGIN_SET_UP();
    return set_kind(kind, true);
}

CUptiResult cuptiActivityDisableContext(CUcontext context, CUpti_ActivityKind kind)
{
    BEGIN_SET_UP();
    return set_kind(kind, false);
}

CUptiResult cuptiActivityEnableCudaEventDeviceTimestamps(uint8_t enable)
{
    BEGIN_SET_UP();
    return CUPTI_SUCCESS;
}

static CUptiResult choose_call(enum call_domain domain, CUpti_CallbackId cbid, bool on)
{
    if (cbid >= MAX_CBID)
        return CUPTI_ERROR_INVALID_PARAMETER;
    call_choices[domain][cbid] = on ? CHOICE_ON : CHOICE_OFF;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnableDriverApi(CUpti_CallbackId cbid, uint8_t enable)
{
    BEGIN_SET_UP();
    return choose_call(DOMAIN_DRIVER, cbid, enable);
}

CUptiResult cuptiActivityEnableRuntimeApi(CUpti_CallbackId cbid, uint8_t enable)
{
    BEGIN_SET_UP();
    return choose_call(DOMAIN_RUNTIME, cbid, enable);
}

/* A driver call inside a runtime call never has a record of its own. */
bool activity_wants_call(const struct call *call)
{
    if (call->shares_id || call->cbid == 0 || call->cbid >= MAX_CBID)
        return false;
    enum choice choice = call_choices[call->domain][call->cbid];
    if (choice != CHOICE_BY_KIND)
        return choice == CHOICE_ON;
    return kinds[call->domain == DOMAIN_DRIVER ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME];
}

size_t activity_attribute(CUpti_ActivityAttribute attribute)
{
    if (attribute_is_set[attribute])
        return attributes[attribute];
    switch (attribute) {
    case CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_SIZE:
        return DEFAULT_DEVICE_BUFFER_BYTES;
    case CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT:
        return DEFAULT_POOL_LIMIT;
    case CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER:
        return settings.version >= CUPTI_13_0;
    default:
        return 0;
    }
}

static CUptiResult check_attribute(CUpti_ActivityAttribute attribute, const size_t *given, const void *value,
                                   size_t *size)
{
    if ((unsigned)attribute >= ATTRIBUTES || !given || !value)
        return CUPTI_ERROR_INVALID_PARAMETER;
    bool is_flag = attribute == CUPTI_ACTIVITY_ATTR_ZEROED_OUT_ACTIVITY_BUFFER ||
                   attribute == CUPTI_ACTIVITY_ATTR_MEM_ALLOCATION_TYPE_HOST_PINNED ||
                   attribute == CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER;
    *size = is_flag ? sizeof(uint8_t) : sizeof(size_t);
    return *given < *size ? CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT : CUPTI_SUCCESS;
}

CUptiResult cuptiActivitySetAttribute(CUpti_ActivityAttribute attribute, size_t *given, void *value)
{
    BEGIN_SET_UP();
    size_t size;
    size_t number = 0;
    TRY(check_attribute(attribute, given, value, &size));
    memcpy(&number, value, size);
    attributes[attribute] = number;
    attribute_is_set[attribute] = true;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetAttribute(CUpti_ActivityAttribute attribute, size_t *given, void *value)
{
    BEGIN();
    size_t size;
    TRY(check_attribute(attribute, given, value, &size));
    size_t number = activity_attribute(attribute);
    memcpy(value, &number, size);
    *given = size;
    return CUPTI_SUCCESS;
}

static CUptiResult check_external(CUpti_ExternalCorrelationKind kind)
{
    bool valid = kind > CUPTI_EXTERNAL_CORRELATION_KIND_INVALID && kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE;
    return valid ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t id)
{
    BEGIN();
    TRY(check_external(kind));
    if (external[kind].depth == EXTERNAL_DEPTH)
        return CUPTI_ERROR_OUT_OF_MEMORY;
    external[kind].ids[external[kind].depth++] = id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind kind, uint64_t *id)
{
    BEGIN();
    TRY(check_external(kind));
    if (external[kind].depth == 0)
        return CUPTI_ERROR_QUEUE_EMPTY;
    external[kind].depth--;
    if (id)
        *id = external[kind].ids[external[kind].depth];
    return CUPTI_SUCCESS;
}

void activity_note_external_ids(uint32_t correlation)
{
    if (!kinds[CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION])
        return;
    for (CUpti_ExternalCorrelationKind kind = 0; kind < CUPTI_EXTERNAL_CORRELATION_KIND_SIZE; kind++)
        if (external[kind].depth)
            buffers_append(&(union record){.external = {CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, kind,
                                                        external[kind].ids[external[kind].depth - 1], correlation, 0}},
                           0);
}
