/* Turns work and calls into records, and spoils them as the switches ask. */
#include "tests/sim/cupti/library.h"

#include <pthread.h>
#include <unistd.h>

/* On an H200 with a pool limit of 8, records stopped after 727,272. */
enum { RECORDS_PER_POOL_BUFFER = 90909 };

static _Atomic uint64_t records_made;
static _Atomic uint64_t records_since_leak; /* 0 while nothing leaks */

void records_reset(void)
{
    records_since_leak = 0;
}

static uint32_t correlation_of(const struct execution *execution)
{
    bool is_stale = settings.stale_graph_ids && execution->graph_id && activity_was_switched();
    return is_stale ? execution->correlation ^ 1U << 30 : execution->correlation;
}

#define PLACE(e)                                                                                           \
    .start = (e)->start, .end = (e)->end, .deviceId = (uint32_t)(e)->device, .contextId = (e)->context_id, \
    .streamId = (e)->stream_id, .correlationId = correlation_of(e), .graphId = (e)->graph_id

static void describe_kernel(union record *record, const struct execution *execution, const char *name)
{
    const struct geometry *geometry = &execution->geometry;
    bool serial = activity_is_on(CUPTI_ACTIVITY_KIND_KERNEL);
    record->kernel = (CUpti_ActivityKernel10){
        .kind = serial ? CUPTI_ACTIVITY_KIND_KERNEL : CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        PLACE(execution),
        .graphNodeId = execution->node_id,
        .name = kernel_names_share(name),
        .registersPerThread = (uint16_t)execution->registers,
        .gridX = (int32_t)geometry->grid[0],
        .gridY = (int32_t)geometry->grid[1],
        .gridZ = (int32_t)geometry->grid[2],
        .blockX = (int32_t)geometry->block[0],
        .blockY = (int32_t)geometry->block[1],
        .blockZ = (int32_t)geometry->block[2],
        .clusterX = geometry->cluster[0],
        .clusterY = geometry->cluster[1],
        .clusterZ = geometry->cluster[2],
        .staticSharedMemory = (int32_t)execution->static_shared_bytes,
        .dynamicSharedMemory = (int32_t)geometry->shared_bytes,
        .launchType = geometry->cooperative ? CUPTI_ACTIVITY_LAUNCH_TYPE_COOPERATIVE_SINGLE_DEVICE
                                            : CUPTI_ACTIVITY_LAUNCH_TYPE_REGULAR,
    };
    if (serial && execution->graph_id)
        record->kernel.start = record->kernel.end = 0;
}

static uint8_t memory_kind(enum memory_kind kind)
{
    return (uint8_t)(CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE + kind);
}

static uint8_t copy_kind(const struct execution *execution)
{
    enum { HOST, DEVICE, ARRAY };
    static const uint8_t places[] = {HOST, HOST, DEVICE, ARRAY, DEVICE};
    static const uint8_t kinds[3][3] = {
        {CUPTI_ACTIVITY_MEMCPY_KIND_HTOH, CUPTI_ACTIVITY_MEMCPY_KIND_HTOD, CUPTI_ACTIVITY_MEMCPY_KIND_HTOA},
        {CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, CUPTI_ACTIVITY_MEMCPY_KIND_DTOD, CUPTI_ACTIVITY_MEMCPY_KIND_DTOA},
        {CUPTI_ACTIVITY_MEMCPY_KIND_ATOH, CUPTI_ACTIVITY_MEMCPY_KIND_ATOD, CUPTI_ACTIVITY_MEMCPY_KIND_ATOA},
    };
    uint8_t from = places[execution->source.kind];
    uint8_t to = places[execution->target.kind];
    bool between_devices = from != HOST && to != HOST && execution->source.device != execution->target.device;
    return between_devices ? CUPTI_ACTIVITY_MEMCPY_KIND_PTOP : kinds[from][to];
}

#define COPY(e)                                                                                   \
    PLACE(e), .graphNodeId = (e)->node_id, .bytes = (e)->bytes, .copyKind = copy_kind(e),         \
              .srcKind = memory_kind((e)->source.kind), .dstKind = memory_kind((e)->target.kind), \
              .flags = (e)->asynchronous ? CUPTI_ACTIVITY_FLAG_MEMCPY_ASYNC : 0

static void describe_copy(union record *record, const struct execution *execution)
{
    if (copy_kind(execution) == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP)
        record->peer = (CUpti_ActivityMemcpyPtoP4){.kind = CUPTI_ACTIVITY_KIND_MEMCPY2,
                                                   COPY(execution),
                                                   .srcDeviceId = (uint32_t)execution->source.device,
                                                   .dstDeviceId = (uint32_t)execution->target.device};
    else
        record->copy = (CUpti_ActivityMemcpy6){
            .kind = CUPTI_ACTIVITY_KIND_MEMCPY, COPY(execution), .copyCount = execution->copy_count};
}

static void describe(union record *record, const struct execution *execution)
{
    if (execution->kind == EXECUTION_KERNEL)
        describe_kernel(record, execution, execution->name);
    else if (execution->kind == EXECUTION_GRAPH)
        record->graph = (CUpti_ActivityGraphTrace2){.kind = CUPTI_ACTIVITY_KIND_GRAPH_TRACE,
                                                    PLACE(execution),
                                                    .endDeviceId = (uint32_t)execution->device,
                                                    .endContextId = execution->context_id};
    else if (execution->graph_predates_tool && settings.late_copies)
        describe_kernel(record, execution, execution->kind == EXECUTION_COPY ? "memcpy32_post" : "memset32");
    else if (execution->kind == EXECUTION_COPY)
        describe_copy(record, execution);
    else
        record->fill = (CUpti_ActivityMemset4){.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                               PLACE(execution),
                                               .graphNodeId = execution->node_id,
                                               .bytes = execution->bytes,
                                               .value = execution->value,
                                               .memoryKind = memory_kind(execution->target.kind),
                                               .flags = execution->asynchronous ? CUPTI_ACTIVITY_FLAG_MEMSET_ASYNC : 0};
}

static bool is_nth(uint64_t number, uint64_t period)
{
    return period && number % period == 0;
}

static bool is_past(uint64_t number, uint64_t limit)
{
    return limit && number > limit;
}

static void damage(uint64_t number, uint64_t *times)
{
    uint64_t start = times[0];
    enum damage kind = settings.damage;
    if (kind == DAMAGE_ALL)
        kind = DAMAGE_ZERO + number / settings.damage_every % (DAMAGES - DAMAGE_ZERO);
    if (kind == DAMAGE_ZERO) {
        times[0] = times[1] = 0;
    } else if (kind == DAMAGE_REVERSED) {
        times[0] = times[1] + 1;
        times[1] = start;
    } else if (kind == DAMAGE_UNKNOWN) {
        buffers_append(&(union record){.overhead.kind = CUPTI_ACTIVITY_KIND_OVERHEAD}, 0);
    } else {
        buffers_add_empty_tail();
    }
}

/* Copy nodes that run untraced use up the device's buffers. The last record has no times, and then none comes. */
static bool survives_leak(uint64_t *times)
{
    if (!records_since_leak)
        return true;
    uint64_t limit = settings.leak_after;
    if (!limit)
        limit = RECORDS_PER_POOL_BUFFER * activity_attribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT);
    uint64_t number = records_since_leak++;
    if (number == limit)
        times[0] = times[1] = 0;
    return number <= limit;
}

static bool any_switch_counts(void)
{
    return settings.stop_after | settings.drop_every | settings.zero_after | settings.damage_every |
           settings.early_every | (uint64_t)settings.step_ns;
}

static void emit(union record *record, uint64_t end)
{
    uint64_t *times = layout_times(record);
    uint64_t number = any_switch_counts() ? ++records_made : 0;
    if (!survives_leak(times) || is_past(number, settings.stop_after))
        return;
    if (is_nth(number, settings.drop_every)) {
        buffers_count_dropped();
        return;
    }
    if (number > settings.step_after && times[0]) {
        times[0] += (uint64_t)settings.step_ns;
        times[1] += (uint64_t)settings.step_ns;
    }
    if (is_past(number, settings.zero_after))
        times[0] = times[1] = 0;
    if (is_nth(number, settings.damage_every))
        damage(number, times);
    buffers_append(record, end);
    if (is_nth(number, settings.early_every))
        buffers_deliver_early(end);
}

void records_executed(const struct execution *execution)
{
    bool whole_graphs = activity_is_on(CUPTI_ACTIVITY_KIND_GRAPH_TRACE);
    if (whole_graphs && execution->kind == EXECUTION_GRAPH && execution->graph_created < activity_graph_trace_since())
        driver->violation("GRAPH_TRACE was enabled after a graph was instantiated: its launch crashes the real CUPTI");
    if (whole_graphs && execution->graph_id && execution->kind != EXECUTION_GRAPH)
        return;
    union record record = {.longest = {0}};
    describe(&record, execution);
    if (activity_is_on(record.any.kind)) {
        emit(&record, execution->end);
    } else if (execution->node_id && activity_is_on(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) {
        uint64_t sound = 0;
        atomic_compare_exchange_strong(&records_since_leak, &sound, 1);
    }
}

void records_called(const struct call *call)
{
    CUpti_ActivityKind kind = call->domain == DOMAIN_DRIVER ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME;
    buffers_append(&(union record){.call = {kind, call->cbid, call->start, driver->now(), (uint32_t)getpid(),
                                            (uint32_t)pthread_self(), call->correlation, (uint32_t)call->result}},
                   0);
}
