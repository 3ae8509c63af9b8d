#include "collector/timer/cupti_buffers.h"

#include <errno.h>
#include <stdlib.h>

#include "collector/base/clock.h"
#include "collector/base/limits.h"
#include "collector/base/wake.h"
#include "collector/cuda/cupti_library.h"
#include "collector/tally/join.h"
#include "collector/tally/queue.h"
#include "collector/tally/tally.h"

#define MAX_WAITING 48
#define PREFETCH_RECORDS 8
#define MAX_SPARE 16
#define FIRST_VERSION_WITH_COPY_COUNT 26

/* No record of GPU work is shorter than a graph's. */
#define MAX_RECORDS (CUPTI_BUFFER_SIZE / sizeof(CUpti_ActivityGraphTrace))

struct buffer {
    struct buffer *next;
    size_t count;
    uint32_t offsets[MAX_RECORDS]; /* of the records of GPU work */
    _Alignas(16) uint8_t records[CUPTI_BUFFER_SIZE];
};

/* CUPTI may hold a lock of its own when it asks for a buffer, so nothing calls CUPTI under this one. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *spare, *waiting, **waiting_end = &waiting;
static int spare_count, waiting_count;

static _Atomic uint64_t requests, completions, last_activity, records, bad_in_a_row;
static _Atomic bool retired;

static void give_back(struct buffer *buffer)
{
    pthread_mutex_lock(&lock);
    bool kept = spare_count < MAX_SPARE;
    if (kept) {
        buffer->next = spare;
        spare = buffer;
        spare_count++;
    }
    pthread_mutex_unlock(&lock);
    if (!kept)
        free(buffer);
}

bool cupti_buffers_start(void)
{
    retired = false;
    struct buffer *first = malloc(sizeof *first);
    if (first)
        give_back(first);
    return first && join_start();
}

void CUPTIAPI cupti_buffers_request(uint8_t **records_out, size_t *size, size_t *record_limit)
{
    /* Releases before 12.9 crash when they get no buffer. What they write here is never read. */
    static uint64_t last_resort[CUPTI_BUFFER_SIZE / 8];
    int saved = errno;
    pthread_mutex_lock(&lock);
    struct buffer *buffer = spare;
    if (buffer) {
        spare = buffer->next;
        spare_count--;
    }
    pthread_mutex_unlock(&lock);
    if (!buffer)
        buffer = malloc(sizeof *buffer);
    *records_out = buffer ? buffer->records : (uint8_t *)last_resort;
    *size = buffer ? CUPTI_BUFFER_SIZE : CUPTI_BUFFER_SIZE - 8;
    *record_limit = 0;
    requests++;
    last_activity = clock_steady();
    errno = saved;
}

static bool is_gpu_work(CUpti_ActivityKind kind)
{
    return kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL || kind == CUPTI_ACTIVITY_KIND_MEMCPY ||
           kind == CUPTI_ACTIVITY_KIND_MEMCPY2 || kind == CUPTI_ACTIVITY_KIND_MEMSET ||
           kind == CUPTI_ACTIVITY_KIND_GRAPH_TRACE;
}

/* Only CUPTI knows where a record ends, and it must not be asked under the tally's lock, where they are read. */
static void find_records(struct buffer *buffer, size_t valid)
{
    CUpti_Activity *activity = NULL;
    buffer->count = 0;
    while (valid && buffer->count < MAX_RECORDS &&
           cupti.cuptiActivityGetNextRecord(buffer->records, valid, &activity) == CUPTI_SUCCESS) {
        __builtin_prefetch((const char *)activity + PREFETCH_RECORDS * sizeof(CUpti_ActivityKernel9));
        if (is_gpu_work(activity->kind))
            buffer->offsets[buffer->count++] = (uint32_t)((const uint8_t *)activity - buffer->records);
    }
}

void CUPTIAPI cupti_buffers_complete(CUcontext context, uint32_t stream, uint8_t *start, size_t size, size_t valid)
{
    (void)context, (void)stream;
    int saved = errno;
    bool behind = false;
    if (start && size == CUPTI_BUFFER_SIZE) {
        struct buffer *buffer = (void *)(start - offsetof(struct buffer, records));
        find_records(buffer, retired ? 0 : valid);
        buffer->next = NULL;
        pthread_mutex_lock(&lock);
        *waiting_end = buffer;
        waiting_end = &buffer->next;
        behind = ++waiting_count > MAX_WAITING;
        pthread_mutex_unlock(&lock);
    }
    completions++;
    last_activity = clock_steady();
    /* khook's thread may be stuck on a slow disk, and memory must not grow meanwhile. */
    if (behind)
        cupti_buffers_read_one();
    wake_worker();
    errno = saved;
}

void cupti_buffers_retire(void)
{
    retired = true;
}

static uint8_t device_of(uint32_t id)
{
    return id < LIMIT_DEVICES ? (uint8_t)id : FORMAT_NO_DEVICE;
}

static enum format_copy direction_of(uint8_t kind)
{
    switch (kind) {
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOA:
        return COPY_HTOD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOH:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOH:
        return COPY_DTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOA:
    case CUPTI_ACTIVITY_MEMCPY_KIND_ATOD:
    case CUPTI_ACTIVITY_MEMCPY_KIND_DTOA:
        return COPY_DTOD;
    case CUPTI_ACTIVITY_MEMCPY_KIND_HTOH:
        return COPY_HTOH;
    case CUPTI_ACTIVITY_MEMCPY_KIND_PTOP:
        return COPY_PTOP;
    default:
        return COPY_UNKNOWN;
    }
}

#define TIMES(record) \
    .start = (record)->start, .end = (record)->end, .correlation = (record)->correlationId, .stream = (record)->streamId
#define COPY(record, direction)                                             \
    TIMES(record), .bytes = (record)->bytes, .node = (record)->graphNodeId, \
                   .site = {.kind = SITE_COPY, .device = device_of((record)->deviceId), .what = (direction)}

/* Later releases only append fields, so the layouts of 12.0 read them all. */
static bool translate(const CUpti_Activity *activity, struct join_record *record)
{
    const CUpti_ActivityKernel9 *kernel = (const void *)activity;
    const CUpti_ActivityMemcpy6 *copy = (const void *)activity;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)activity;
    const CUpti_ActivityMemset4 *set = (const void *)activity;
    const CUpti_ActivityGraphTrace *graph = (const void *)activity;
    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        *record = (struct join_record){TIMES(kernel),
                                       .node = kernel->graphNodeId,
                                       .name = kernel->name,
                                       .registers = kernel->registersPerThread,
                                       .static_shared = (uint32_t)kernel->staticSharedMemory,
                                       .site = {.kind = SITE_KERNEL,
                                                .device = device_of(kernel->deviceId),
                                                .grid = {kernel->gridX, kernel->gridY, kernel->gridZ},
                                                .block = {kernel->blockX, kernel->blockY, kernel->blockZ},
                                                .cluster = {kernel->clusterX, kernel->clusterY, kernel->clusterZ},
                                                .dynamic_shared = (uint32_t)kernel->dynamicSharedMemory}};
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        *record = (struct join_record){COPY(copy, direction_of(copy->copyKind))};
        record->merged = cupti.version >= FIRST_VERSION_WITH_COPY_COUNT ? (uint32_t)copy->copyCount : 0;
        return true;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        *record = (struct join_record){COPY(peer, COPY_PTOP)};
        return true;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        *record = (struct join_record){COPY(set, COPY_MEMSET)};
        return true;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        *record =
            (struct join_record){TIMES(graph), .site = {.kind = SITE_GRAPH, .device = device_of(graph->deviceId)}};
        return true;
    default:
        return false;
    }
}

bool cupti_buffers_read_one(void)
{
    /* The tally's lock first, so that whoever finds no buffer knows that the last one has been added too. */
    tally_lock();
    pthread_mutex_lock(&lock);
    struct buffer *buffer = waiting;
    if (buffer) {
        waiting = buffer->next;
        waiting_end = waiting ? waiting_end : &waiting;
        waiting_count--;
    }
    pthread_mutex_unlock(&lock);
    if (buffer) {
        /* A launch is queued before the driver is called, so this brings in every launch that the buffer names. */
        queue_drain_locked();
        uint64_t count = 0, bad = bad_in_a_row;
        struct join_record record;
        for (size_t i = 0; i < buffer->count; i++) {
            /* Another core wrote the records, and a miss for each would cost more than all the rest. */
            for (size_t line = 0; line < 4 && i + PREFETCH_RECORDS < buffer->count; line++)
                __builtin_prefetch(buffer->records + buffer->offsets[i + PREFETCH_RECORDS] + line * 64);
            if (translate((const CUpti_Activity *)(buffer->records + buffer->offsets[i]), &record)) {
                bad = join_record(&record) ? 0 : bad + 1;
                count++;
            }
        }
        join_stragglers();
        records += count;
        bad_in_a_row = bad;
        give_back(buffer);
    }
    tally_unlock();
    return buffer;
}

uint64_t cupti_buffers_requests(void)
{
    return requests;
}

uint64_t cupti_buffers_lent(void)
{
    uint64_t returned = completions, asked = requests;
    return asked > returned ? asked - returned : 0;
}

uint64_t cupti_buffers_idle_ns(void)
{
    uint64_t last = last_activity;
    return clock_steady() - last;
}

uint64_t cupti_buffers_records(void)
{
    return records;
}

uint64_t cupti_buffers_bad_in_a_row(void)
{
    return bad_in_a_row;
}
