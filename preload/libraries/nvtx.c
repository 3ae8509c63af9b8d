/* Receives NVTX ranges. Each module that uses NVTX loads the tool that nvtx_getenv.c names, and lets it fill in a table
 * of functions. */
#include "preload/libraries/nvtx.h"

#include <stdatomic.h>
#include <string.h>

#include "collector/launch/range.h"
#include "collector/site/range_names.h"
#include "common/sources.h"
#include "preload/libraries/nvtx_schema.h"
#include "preload/libraries/nvtx_text.h"

#define EXPORTED __attribute__((visibility("default")))

/* These libraries put a range around each of their calls. khook shows those calls as operators, and the ranges would
 * take the GPU time away from the program's own innermost range. */
static const char *const LIBRARY_DOMAINS[] = {"NCCL", "cuBLAS", "cuBLASLt", "cuDNN"};
static char ignored_domain;
#define IGNORED ((nvtxDomainHandle_t)&ignored_domain)

static _Atomic nvtxDomainHandle_t xla_domain = IGNORED; /* until XLA creates it */

/* To UTF-8, whatever the locale. */
static const char *narrow(const wchar_t *wide, char text[RANGE_NAME_SIZE])
{
    static const unsigned char LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    size_t length = 0;
    for (; wide && *wide && length + 4 < RANGE_NAME_SIZE; wide++) {
        uint32_t code = (uint32_t)*wide > 0x10ffff ? 0xfffd : (uint32_t)*wide;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        text[length++] = (char)(LEADS[more] | code >> 6 * more);
        while (more--)
            text[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    text[length] = 0;
    return text;
}

static const char *message_of(const nvtxEventAttributes_t *event, char text[RANGE_NAME_SIZE])
{
    if (!event)
        return NULL;
    switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return event->message.ascii;
    case NVTX_MESSAGE_TYPE_UNICODE:
        return narrow(event->message.unicode, text);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return (const char *)event->message.registered;
    default:
        return NULL;
    }
}

/* Pushes and pops return what they do with no tool, not the depth. */

/* `event` may be NULL. */
static int push(nvtxDomainHandle_t domain, const char *name, const nvtxEventAttributes_t *event)
{
    if (domain == IGNORED)
        return NVTX_NO_PUSH_POP_TRACKING;
    range_push((const char *)domain, name);
    if (domain == xla_domain) {
        struct nvtx_hlo hlo = nvtx_schema_read_hlo(domain, event);
        xla_push(nvtx_text_digest(hlo.instruction), nvtx_text_digest(hlo.computation));
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

int nvtx_push(nvtxDomainHandle_t domain, const char *name)
{
    return push(domain, name, NULL);
}

static int push_narrow(const char *message)
{
    return nvtx_push(NULL, message);
}

static int push_wide(const wchar_t *message)
{
    char text[RANGE_NAME_SIZE];
    return push_narrow(narrow(message, text));
}

static int domain_push(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    char text[RANGE_NAME_SIZE];
    return push(domain, message_of(event, text), event);
}

static int push_event(const nvtxEventAttributes_t *event)
{
    return domain_push(NULL, event);
}

int nvtx_pop(nvtxDomainHandle_t domain)
{
    if (domain == IGNORED)
        return NVTX_NO_PUSH_POP_TRACKING;
    if (domain == xla_domain)
        xla_pop();
    range_pop((const char *)domain);
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop(void)
{
    return nvtx_pop(NULL);
}

nvtxRangeId_t nvtx_start(nvtxDomainHandle_t domain, const char *name)
{
    if (domain == IGNORED)
        return 0;
    return range_start((const char *)domain, name);
}

static nvtxRangeId_t start_narrow(const char *message)
{
    return range_start(NULL, message);
}

static nvtxRangeId_t start_wide(const wchar_t *message)
{
    char text[RANGE_NAME_SIZE];
    return start_narrow(narrow(message, text));
}

static nvtxRangeId_t domain_start(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event)
{
    char text[RANGE_NAME_SIZE];
    return nvtx_start(domain, message_of(event, text));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event)
{
    return domain_start(NULL, event);
}

static void domain_end(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    (void)domain;
    range_end(id);
}

static nvtxStringHandle_t register_narrow(nvtxDomainHandle_t domain, const char *string)
{
    if (domain != IGNORED && domain == xla_domain)
        return (nvtxStringHandle_t)nvtx_text_keep_for_xla(string);
    return (nvtxStringHandle_t)nvtx_text_keep(string);
}

static nvtxStringHandle_t register_wide(nvtxDomainHandle_t domain, const wchar_t *string)
{
    char text[RANGE_NAME_SIZE];
    return register_narrow(domain, narrow(string, text));
}

static nvtxDomainHandle_t create_domain_narrow(const char *name)
{
    for (size_t i = 0; name && i < sizeof LIBRARY_DOMAINS / sizeof *LIBRARY_DOMAINS; i++) {
        if (strcmp(name, LIBRARY_DOMAINS[i]) == 0)
            return IGNORED;
    }
    nvtxDomainHandle_t domain = (nvtxDomainHandle_t)nvtx_text_keep(name);
    if (domain && strcmp(name, SOURCE_XLA_DOMAIN) == 0)
        xla_domain = domain;
    return domain;
}

static nvtxDomainHandle_t create_domain_wide(const wchar_t *name)
{
    char text[RANGE_NAME_SIZE];
    return create_domain_narrow(narrow(name, text));
}

/* The conditional makes the compiler compare the function with NVTX's type for it. */
#define CALLBACK(module, name, function)                                      \
    {                                                                         \
        NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name,                 \
            (NvtxFunctionPointer)(1 ? function : (nvtx##name##_impl_fntype)0) \
    }

static const struct {
    NvtxCallbackModule module;
    unsigned id;
    NvtxFunctionPointer function;
} CALLBACKS[] = {
    CALLBACK(CORE, RangePushA, push_narrow),
    CALLBACK(CORE, RangePushW, push_wide),
    CALLBACK(CORE, RangePushEx, push_event),
    CALLBACK(CORE, RangePop, pop),
    CALLBACK(CORE, RangeStartA, start_narrow),
    CALLBACK(CORE, RangeStartW, start_wide),
    CALLBACK(CORE, RangeStartEx, start_event),
    CALLBACK(CORE, RangeEnd, range_end),
    CALLBACK(CORE2, DomainRangePushEx, domain_push),
    CALLBACK(CORE2, DomainRangePop, nvtx_pop),
    CALLBACK(CORE2, DomainRangeStartEx, domain_start),
    CALLBACK(CORE2, DomainRangeEnd, domain_end),
    CALLBACK(CORE2, DomainRegisterStringA, register_narrow),
    CALLBACK(CORE2, DomainRegisterStringW, register_wide),
    CALLBACK(CORE2, DomainCreateA, create_domain_narrow),
    CALLBACK(CORE2, DomainCreateW, create_domain_wide),
};

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table);

/* Called once by each module that uses NVTX. The functions that it leaves unset do nothing. */
int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    if (!callbacks)
        return 0;
    for (size_t i = 0; i < sizeof CALLBACKS / sizeof *CALLBACKS; i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(CALLBACKS[i].module, &table, &size) && CALLBACKS[i].id <= size &&
            table[CALLBACKS[i].id])
            *table[CALLBACKS[i].id] = CALLBACKS[i].function;
    }
    return 1;
}
