/* Opens NVTX ranges around kernels. Each kernel's time is a different power of ten, so a sum tells which it holds. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* glibc 2.28 has no mallinfo2() */
#include <cudaProfiler.h>
#include <malloc.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <unistd.h>

#include "tests/e2e/programs/scenario.h"

static void in_thread(void *(*work)(void *), void *argument)
{
    pthread_t thread = 0;
    OK(pthread_create(&thread, NULL, work, argument));
    OK(pthread_join(thread, NULL));
}

static void launch_in(const char *range, uint64_t ns)
{
    nvtxRangePushA(range);
    scenario_launch("work", ns);
    nvtxRangePop();
}

static void nested(void)
{
    nvtxRangePop();
    nvtxRangePushA("before CUDA");
    scenario_start_gpu();
    for (int i = 0; i < 3; i++) {
        nvtxRangePushA("step");
        scenario_launch("work", 1000);
        launch_in("layer", 10000);
        nvtxRangePushA("host only");
        usleep(2000);
        nvtxRangePop();
        nvtxRangePop();
    }
    nvtxRangePop();
    scenario_launch("work", 100000);
}

#define EVENT(type, member, value)                                                                               \
    &(nvtxEventAttributes_t)                                                                                     \
    {                                                                                                            \
        .version = NVTX_VERSION, .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = NVTX_MESSAGE_TYPE_##type, \
        .message.member = value                                                                                  \
    }

static void spellings(void)
{
    scenario_start_gpu();
    nvtxDomainHandle_t domain = nvtxDomainCreateA("mine");
    char changing[] = "registered";
    nvtxStringHandle_t string = nvtxDomainRegisterStringA(domain, changing);
    changing[0] = 0;
    nvtxDomainRangePushEx(domain, EVENT(REGISTERED, registered, string));
    nvtxRangePushW(L"wide \u00e9\u4e16\U0001f600");
    scenario_launch("work", 1000);
    nvtxDomainRangePop(nvtxDomainCreateW(L"mine")); /* the same domain, and not the innermost range */
    scenario_launch("work", 10000);
    nvtxRangePop();

    launch_in(NULL, 100000);
    char long_name[1001] = "";
    for (int i = 0; i < 1000; i += 2)
        memcpy(long_name + i, "\u00e9", 3);
    launch_in(long_name, 1000000);
}

static void *end_range(void *id)
{
    OK(cuCtxSetCurrent(scenario_context));
    scenario_launch("work", 1000000);
    nvtxRangeEnd(*(nvtxRangeId_t *)id);
    return NULL;
}

static void started(void)
{
    scenario_start_gpu();
    nvtxRangeId_t first = nvtxRangeStartA("first");
    nvtxRangeId_t second = nvtxRangeStartEx(EVENT(ASCII, ascii, "second"));
    scenario_launch("work", 1000);
    nvtxRangeEnd(first);
    nvtxRangeEnd(first);
    scenario_launch("work", 10000);
    in_thread(end_range, &second);
    scenario_launch("work", 100000);
}

static void while_stopped(void)
{
    scenario_start_gpu();
    launch_in("missed", 1000);
    nvtxRangePushA("opened early");
    OK(cuProfilerStart());
    scenario_launch("work", 10000);
    nvtxRangePop();
}

static void two_parts(CUstream stream)
{
    nvtxRangePushA("attention");
    scenario_launch_on(stream, "work", 1000);
    nvtxRangePop();
    nvtxRangePushA("mlp");
    scenario_launch_on(stream, "work", 10000);
    nvtxRangePop();
}

static void in_graph(void)
{
    scenario_start_gpu();
    scenario_replay(two_parts, 3);
}

static void model_nodes(void)
{
    scenario_start_gpu();
    for (int i = 0; i < 2000; i++) {
        char name[32];
        snprintf(name, sizeof name, "node %d", i % 1000);
        launch_in(name, 1000 + i % 1000);
    }
}

static void requests(void)
{
    scenario_start_gpu();
    for (int i = 0; i < 1000000; i++) {
        char name[32];
        snprintf(name, sizeof name, "request %d", i);
        nvtxRangePushA(name);
        if (i % 100 == 0)
            launch_in("layer7", 1000);
        nvtxRangePop();
    }
    launch_in("layer7", 1000);
}

static void *leave_ranges_open(void *unused)
{
    for (int i = 0; i < 100; i++)
        nvtxRangePushA("left open");
    return unused;
}

/* Prints what a program can see of NVTX, and then how many bytes 200 ended threads have left behind. */
static void without_cuda(void)
{
    printf("%d\n", nvtxRangePushA("range"));
    printf("%d\n", nvtxRangePop());
    for (char **entry = environ; *entry; entry++) {
        if (strstr(*entry, "NVTX_") == *entry)
            puts(*entry);
    }
    in_thread(leave_ranges_open, NULL);
    long before = (long)mallinfo().uordblks;
    for (int i = 0; i < 200; i++)
        in_thread(leave_ranges_open, NULL);
    printf("%ld\n", (long)mallinfo().uordblks - before);
}

static uint64_t schema_of(nvtxDomainHandle_t domain, const nvtxPayloadSchemaEntry_t *entries, size_t count)
{
    nvtxPayloadSchemaAttr_t schema = {.fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE |
                                                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                                                   NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES,
                                      .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                      .entries = entries,
                                      .numEntries = count};
    return nvtxPayloadSchemaRegister(domain, &schema);
}

static void payloads(void)
{
    enum { MESSAGE = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE };
    scenario_start_gpu();
    nvtxDomainHandle_t domain = nvtxDomainCreateA("app");
    int number = 3;
    nvtxPayloadData_t plain = {NVTX_PAYLOAD_ENTRY_TYPE_INT, sizeof number, &number};
    for (int i = 0; i < 2; i++) {
        nvtxDomainRangePushEx(domain, &(nvtxEventAttributes_t){.version = NVTX_VERSION,
                                                               .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                                               .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                               .message.ascii = "core"});
        scenario_launch("work", 1000);
        nvtxRangePopPayload(domain, &plain, 1);
    }

    struct {
        short before;
        nvtxStringHandle_t name;
    } registered = {1, nvtxDomainRegisterStringA(domain, "registered")};
    const nvtxPayloadSchemaEntry_t entries[] = {
        {.type = NVTX_PAYLOAD_ENTRY_TYPE_SHORT},
        {.flags = MESSAGE, .type = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE}};
    nvtxRangePushPayload(
        domain, (nvtxPayloadData_t[]){plain, {schema_of(domain, entries, 2), sizeof registered, &registered}}, 2);
    scenario_launch("work", 10000);
    nvtxDomainRangePop(domain);

    const nvtxPayloadSchemaEntry_t fixed = {
        .flags = MESSAGE, .type = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING, .arrayOrUnionDetail = 5};
    nvtxRangeId_t id =
        nvtxRangeStartPayload(domain, &(nvtxPayloadData_t){schema_of(domain, &fixed, 1), 9, "fixedTAIL"}, 1);
    scenario_launch("work", 100000);
    nvtxRangeEndPayload(domain, id, NULL, 0);

    nvtxRangePushPayload(domain, &plain, 1);
    scenario_launch("work", 1000000);
    nvtxRangePopPayload(domain, NULL, 0);
    scenario_launch("work", 10000000);
}

int main(int count, char **words)
{
    return scenario_run(count, words,
                        (struct scenario[]){SCENARIO(nested),
                                            SCENARIO(spellings),
                                            SCENARIO(started),
                                            SCENARIO(payloads),
                                            SCENARIO(while_stopped),
                                            SCENARIO(in_graph),
                                            SCENARIO(model_nodes),
                                            SCENARIO(requests),
                                            SCENARIO(without_cuda),
                                            {0}});
}
