/* What the probes share: a context, one kernel, and a CUPTI client that keeps the first records. */
#include <string.h>
#include <time.h>

#include "tests/gpu/probe/probe.h"

struct seen seen[SEEN_KEPT];
_Atomic long records, zero_times, buffers_requested, first_zero_at;
_Atomic uint32_t last_correlation;
bool print_resources;
struct client client = {.buffer_size = 128 << 10};
CUpti_SubscriberHandle subscriber;
CUcontext context;
CUstream stream;
CUfunction spin;
CUdeviceptr memory;

const char spin_ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n"
                        ".visible .entry spin(.param .u64 ns) {\n"
                        " .reg .u64 %end, %now; .reg .pred %more;\n"
                        " ld.param.u64 %end, [ns]; mov.u64 %now, %globaltimer; add.u64 %end, %end, %now;\n"
                        "again: mov.u64 %now, %globaltimer; setp.lt.u64 %more, %now, %end; @%more bra again;\n"
                        " ret;\n}\n";

double probe_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void CUPTIAPI on_request(uint8_t **buffer, size_t *size, size_t *limit)
{
    buffers_requested++;
    *size = client.buffer_size;
    if (client.zeroed)
        *buffer = calloc(1, *size);
    else
        *buffer = malloc(*size);
    *limit = 0;
}

#define COMMON(r)                                                                                         \
    .kind = (r)->kind, .correlation = (r)->correlationId, .graph = (r)->graphId, .stream = (r)->streamId, \
    .start = (r)->start, .end = (r)->end

static struct seen summarise(const CUpti_Activity *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)record;
    const CUpti_ActivityMemcpy5 *copy = (const void *)record;
    const CUpti_ActivityMemset4 *set = (const void *)record;
    const CUpti_ActivityGraphTrace2 *graph = (const void *)record;
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMCPY)
        return (struct seen){COMMON(copy), .node = copy->graphNodeId, .bytes = copy->bytes, .name = "copy"};
    if (record->kind == CUPTI_ACTIVITY_KIND_MEMSET)
        return (struct seen){COMMON(set), .node = set->graphNodeId, .bytes = set->bytes, .name = "memset"};
    if (record->kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE)
        return (struct seen){COMMON(graph), .name = "graph"};
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        return (struct seen){.kind = record->kind, .start = 1, .end = 1, .name = "other"};
    struct seen result = {COMMON(kernel), .node = kernel->graphNodeId, .grid = kernel->gridX};
    snprintf(result.name, sizeof result.name, "%s", kernel->name ? kernel->name : "(null)");
    result.full_name = kernel->name;
    return result;
}

static void CUPTIAPI on_complete(CUcontext owner, uint32_t stream_id, uint8_t *buffer, size_t size, size_t valid)
{
    (void)owner, (void)stream_id, (void)size;
    for (CUpti_Activity *record = NULL; cuptiActivityGetNextRecord(buffer, valid, &record) == CUPTI_SUCCESS;) {
        struct seen one = summarise(record);
        long index = records++;
        if ((!one.start || one.end < one.start) && !zero_times++)
            first_zero_at = index;
        if (index < SEEN_KEPT)
            seen[index] = one;
        if (client.on_record)
            client.on_record(&one);
    }
    free(buffer);
}

static void CUPTIAPI on_callback(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API) {
        if (print_resources)
            printf(" %u", id);
        return;
    }
    last_correlation = ((const CUpti_CallbackData *)data)->correlationId;
    if (client.on_call)
        client.on_call(data);
}

void probe_open(void)
{
    CUmodule module;
    CHECK(cuDevicePrimaryCtxRetain(&context, 0));
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, spin_ptx));
    CHECK(cuModuleGetFunction(&spin, module, "spin"));
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuMemAlloc(&memory, 256 << 20));
}

void probe_subscribe(void)
{
    CHECK(cuptiSubscribe(&subscriber, on_callback, NULL));
}

void probe_switch_callbacks(bool on)
{
    for (uint32_t id = 1; id < CUPTI_DRIVER_TRACE_CBID_SIZE; id++) {
        const char *name = NULL;
        if (cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS && name &&
            (strstr(name, "Launch") || strstr(name, "cuMemcpy") || strstr(name, "cuMemset")))
            cuptiEnableCallback(on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    }
}

void probe_callbacks(void)
{
    probe_subscribe();
    probe_switch_callbacks(true);
    if (print_resources)
        CHECK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE));
}

void probe_kinds(bool on)
{
    static const CUpti_ActivityKind kinds[] = {CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                               CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_MEMCPY2};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (on)
            CHECK(cuptiActivityEnable(kinds[i]));
        else
            CHECK(cuptiActivityDisable(kinds[i]));
    }
}

void probe_offer_buffers(void)
{
    CHECK(cuptiActivityRegisterCallbacks(on_request, on_complete));
}

void probe_activity(bool copies)
{
    probe_offer_buffers();
    if (copies)
        probe_kinds(true);
    else
        CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

void probe_launch(unsigned grid, unsigned long long nanoseconds)
{
    void *arguments[] = {&nanoseconds};
    CHECK(cuLaunchKernel(spin, grid, 1, 1, 32, 1, 1, 0, stream, arguments, NULL));
}

CUgraph probe_capture(int kernels, int first_grid, bool copies)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (int i = 0; i < kernels; i++) {
        probe_launch((unsigned)(first_grid + i % 8), 0);
        if (copies && i % 10 == 0) {
            CHECK(cuMemcpyDtoDAsync(memory, memory + (1 << 20), 4096, stream));
            CHECK(cuMemsetD8Async(memory, 0, 512, stream));
        }
    }
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

CUgraphExec probe_instantiate(CUgraph graph)
{
    CUgraphExec exec;
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return exec;
}

void probe_settle(void)
{
    CHECK(cuCtxSynchronize());
    CHECK(cuptiActivityFlushAll(0));
}

/* Prints the records since the last call as name/grid or bytes/graph:node, with '!' where the id is not the call's. */
void probe_collect(const char *label)
{
    uint32_t correlation = last_correlation;
    probe_settle();
    printf("%s:", label);
    for (long i = 0; i < records && i < 24; i++)
        printf(" %s/%llu/%u:%u%s%s", seen[i].name, (unsigned long long)seen[i].bytes + (unsigned)seen[i].grid,
               (uint32_t)(seen[i].node >> 32), (uint32_t)seen[i].node, seen[i].correlation == correlation ? "" : "!",
               seen[i].start ? "" : "(untimed)");
    printf("\n");
    records = 0;
}
