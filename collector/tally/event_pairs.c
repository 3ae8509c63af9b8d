#include "collector/tally/event_pairs.h"

#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/clock.h"
#include "collector/base/limits.h"
#include "collector/tally/glimpsed.h"
#include "collector/tally/late.h"
#include "collector/tally/progress.h"
#include "collector/tally/steps.h"
#include "collector/tally/tally.h"
#include "collector/tally/totals.h"

#define BATCH 2048
#define MAX_BUSY_STREAMS 64
#define LEAVE_WAIT (1500 * MILLISECOND)
/* An elapsed time is a float of milliseconds, whose step passes 0.1 us at about this span. */
#define ANCHOR_SPAN SECOND

struct event_pair {
    CUevent start, end;
    struct pool *pool;
    struct event_pair *next;
    struct format_execution execution;
    uint32_t step;
    uint8_t era, glimpse;
};

/* The events of one context. Pools are reused but never freed, so that a launch can look for its own with no lock. */
struct pool {
    struct pool *next;
    _Atomic unsigned long long id; /* of its context, whose handle may be reused; 0 once that is gone */
    CUcontext context;
    _Atomic uint8_t device; /* khook's thread also visits a pool that is being given to a context */

    pthread_mutex_t lock;
    struct event_pair *spare;
    uint32_t pair_count;

    /* Under the tally's lock. */
    struct event_pair *arrived, **arrived_end;

    /* Under the reading lock. Times are counted from an event whose place on the host's clock is known. */
    struct event_pair *running, **running_end;
    CUevent anchor;
    uint64_t anchor_time;
};

static struct pool *_Atomic pools;
static pthread_mutex_t pools_lock = PTHREAD_MUTEX_INITIALIZER, reading_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uint64_t in_flight;

static unsigned long long id_of(CUcontext context)
{
    unsigned long long id = 0;
    CUresult status = DRIVER(cuCtxGetId, context, &id);
    return status ? 0 : id + 1;
}

static struct pool *find_pool(unsigned long long id)
{
    struct pool *pool = pools;
    while (pool && pool->id != id)
        pool = pool->next;
    return pool;
}

static struct pool *create_pool(CUcontext context, unsigned long long id, uint8_t device)
{
    pthread_mutex_lock(&pools_lock);
    struct pool *pool = find_pool(id);
    /* One whose pairs have all come back. */
    for (struct pool *old = pools; old && !pool; old = old->next) {
        pthread_mutex_lock(&old->lock);
        pool = !old->id && !old->pair_count ? old : NULL;
        pthread_mutex_unlock(&old->lock);
    }
    if (!pool && (pool = calloc(1, sizeof *pool))) {
        pthread_mutex_init(&pool->lock, NULL);
        pool->arrived_end = &pool->arrived;
        pool->running_end = &pool->running;
        pool->next = pools;
        pools = pool;
    }
    if (pool && !pool->id) {
        pool->context = context;
        pool->device = device;
        pool->id = id;
    }
    pthread_mutex_unlock(&pools_lock);
    return pool;
}

static void give_back(struct event_pair *pair)
{
    struct pool *pool = pair->pool;
    pthread_mutex_lock(&pool->lock);
    if (pool->id) {
        pair->next = pool->spare;
        pool->spare = pair;
    } else {
        pool->pair_count--;
        free(pair);
    }
    pthread_mutex_unlock(&pool->lock);
}

static struct event_pair *take(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    struct event_pair *pair = pool->spare;
    if (pair) {
        pool->spare = pair->next;
        __builtin_prefetch(pair->next, 1); /* khook's thread touched it last */
    } else if (pool->pair_count < LIMIT_EVENT_PAIRS && (pair = calloc(1, sizeof *pair))) {
        pair->pool = pool;
        pool->pair_count++;
    }
    pthread_mutex_unlock(&pool->lock);
    return pair;
}

struct event_pair *event_pairs_before(CUstream stream, uint8_t device)
{
    CUcontext context = NULL;
    if (DRIVER(cuCtxGetCurrent, &context) || !context)
        return NULL;
    unsigned long long id = id_of(context), stream_id = 0;
    if (!id)
        return NULL;
    struct pool *pool = find_pool(id);
    if (!pool)
        pool = create_pool(context, id, device);
    if (!pool)
        return NULL;
    struct event_pair *pair = take(pool);
    if (!pair) {
        bounds_count(BOUND_EVENT_PAIRS);
        return NULL;
    }
    DRIVER(cuStreamGetId, stream, &stream_id);
    pair->execution.stream = (uint32_t)stream_id;
    /* Recording fails, and does no harm, on a stream of another context. */
    if ((pair->start || !DRIVER(cuEventCreate, &pair->start, CU_EVENT_DEFAULT)) &&
        (pair->end || !DRIVER(cuEventCreate, &pair->end, CU_EVENT_DEFAULT)) &&
        !DRIVER(cuEventRecord, pair->start, stream))
        return pair;
    give_back(pair);
    return NULL;
}

struct event_pair *event_pairs_after(struct event_pair *pair, CUstream stream, bool launched)
{
    if (launched && !DRIVER(cuEventRecord, pair->end, stream))
        return pair;
    give_back(pair);
    return NULL;
}

void event_pairs_expect(const struct entry *entry, uint32_t thread)
{
    TALLY_ASSERT_LOCKED();
    struct event_pair *pair = entry->events;
    pair->execution.host = entry->time;
    pair->execution.bytes = entry->bytes;
    pair->execution.site = entry->site;
    pair->execution.thread = thread;
    pair->era = late_era;
    pair->glimpse = entry->glimpse;
    pair->step = entry->step;
    steps_await(pair->step, 1);
    pair->next = NULL;
    *pair->pool->arrived_end = pair;
    pair->pool->arrived_end = &pair->next;
    tally_counts.pending++;
    tally_counts.pairs++;
    in_flight++;
}

static bool elapsed(CUevent from, CUevent to, int64_t *ns)
{
    float milliseconds = 0;
    if (DRIVER(cuEventElapsedTime, &milliseconds, from, to))
        return false;
    *ns = (int64_t)((double)milliseconds * 1e6 + (milliseconds < 0 ? -0.5 : 0.5));
    return true;
}

/* Learning the GPU's clock directly would mean waiting for it. Work cannot start before its launch nor end after it
 * has been read, and each pair moves the anchor as far as it takes to make both true. */
static void read_pair(struct pool *pool, struct event_pair *pair, uint64_t now)
{
    struct format_execution *execution = &pair->execution;
    int64_t duration = 0, offset = 0;
    execution->start = execution->end = 0;
    if (!elapsed(pair->start, pair->end, &duration) || duration < 0)
        return;
    bool anchored = pool->anchor && elapsed(pool->anchor, pair->start, &offset);
    uint64_t start = anchored ? pool->anchor_time + (uint64_t)offset : execution->host;
    if (start + (uint64_t)duration > now)
        start = now - (uint64_t)duration;
    if (start < execution->host)
        start = execution->host;
    pool->anchor_time = start - (uint64_t)offset;
    execution->start = start;
    execution->end = start + (uint64_t)duration;
    if (!anchored || offset > (int64_t)ANCHOR_SPAN) {
        CUevent old = pool->anchor;
        pool->anchor = pair->start;
        pool->anchor_time = start;
        pair->start = old;
    }
}

/* Moves the finished pairs to `done`. A stream finishes in order, so its first running pair speaks for the rest. */
static int read_finished(struct pool *pool, struct event_pair **done)
{
    uint32_t busy[MAX_BUSY_STREAMS];
    int busy_count = 0, count = 0;
    struct event_pair **link = &pool->running;
    while (*link && count < BATCH && busy_count < MAX_BUSY_STREAMS) {
        struct event_pair *pair = *link;
        int known = 0;
        while (known < busy_count && busy[known] != pair->execution.stream)
            known++;
        if (known < busy_count || DRIVER(cuEventQuery, pair->end) == CUDA_ERROR_NOT_READY) {
            busy[known] = pair->execution.stream;
            busy_count += known == busy_count;
            link = &pair->next;
            continue;
        }
        read_pair(pool, pair, clock_now());
        done[count++] = pair;
        if (!(*link = pair->next))
            pool->running_end = link;
    }
    return count;
}

static void take_arrivals(struct pool *pool)
{
    tally_lock();
    if (pool->arrived) {
        *pool->running_end = pool->arrived;
        pool->running_end = pool->arrived_end;
        pool->arrived = NULL;
        pool->arrived_end = &pool->arrived;
    }
    tally_unlock();
}

/* The driver frees the events with their context. Work that has not finished stays pending for good. */
static void close_pool(struct pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->id = 0;
    pool->anchor = NULL;
    struct event_pair *lists[] = {pool->spare, pool->running};
    for (int i = 0; i < 2; i++) {
        for (struct event_pair *pair = lists[i], *next = NULL; pair; pair = next) {
            next = pair->next;
            pool->pair_count--;
            in_flight -= (uint64_t)i;
            free(pair);
        }
    }
    pool->spare = pool->running = NULL;
    pool->running_end = &pool->running;
    pthread_mutex_unlock(&pool->lock);
}

static void add_time(const struct event_pair *pair)
{
    steps_await(pair->step, -1);
    if (!totals_add_execution(&pair->execution, pair->pool->device, pair->era)) {
        progress_note_no_time(&pair->execution, pair->pool->device, 0);
        return;
    }
    glimpsed_add(pair->execution.site, pair->glimpse, 1, pair->execution.end - pair->execution.start);
    if (pair->step)
        steps_add_time(pair->step, &pair->execution, pair->era, pair->glimpse);
}

static bool gather_pool(struct pool *pool)
{
    static struct event_pair *done[BATCH];
    take_arrivals(pool);
    /* The runtime can reset a device through a call that no hook sees. */
    if (pool->running && (!pool->id || id_of(pool->context) != pool->id))
        close_pool(pool);
    int count = read_finished(pool, done);
    tally_lock();
    for (int i = 0; i < count; i++)
        add_time(done[i]);
    progress_note_running(pool, pool->device, pool->running ? &pool->running->execution : NULL);
    tally_counts.pending -= (uint64_t)count;
    tally_counts.pairs -= (uint64_t)count;
    tally_unlock();
    in_flight -= (uint64_t)count;
    for (int i = 0; i < count; i++)
        give_back(done[i]);
    return count == BATCH;
}

bool event_pairs_gather(void)
{
    bool more = false;
    pthread_mutex_lock(&reading_lock);
    for (struct pool *pool = pools; pool; pool = pool->next)
        more |= gather_pool(pool);
    pthread_mutex_unlock(&reading_lock);
    return more;
}

bool event_pairs_pending(void)
{
    return in_flight;
}

void event_pairs_leave(CUcontext context, int device)
{
    uint64_t deadline = clock_steady() + LEAVE_WAIT;
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!pools || !clock_lock_by(&reading_lock, deadline))
        return;
    bool exchanged = !DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    for (struct pool *pool = pools; pool; pool = pool->next) {
        if (!pool->id || (context ? pool->context != context : pool->device != device))
            continue;
        /* Destroying a context waits for its work in any case. */
        while (gather_pool(pool) || (pool->running && clock_steady() < deadline))
            clock_pause();
        close_pool(pool);
    }
    if (exchanged)
        DRIVER(cuThreadExchangeStreamCaptureMode, &mode);
    pthread_mutex_unlock(&reading_lock);
}
