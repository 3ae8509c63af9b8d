/* Devices, contexts, streams and events. Any thread may call these.
 *
 * Nothing runs in the background. Data moves when work is submitted; the work's start and end are settled then too, on
 * the real clock, and a wait sleeps until that end. */
#ifndef TESTS_SIM_DRIVER_STREAM_H
#define TESTS_SIM_DRIVER_STREAM_H

#include "tests/sim/driver/call.h"
#include "tests/sim/machine.h"

#include <pthread.h>

enum { CONTEXT_LIMITS = 16 };

struct device {
    int physical; /* the index before CUDA_VISIBLE_DEVICES */
    _Atomic size_t used_bytes;
    CUcontext primary;
    int primary_users;
    unsigned primary_flags;
    CUmemoryPool default_pool;
    CUmemoryPool pool;
};

struct CUctx_st {
    _Atomic uint32_t id; /* a primary context gets a new one each time it comes alive */
    int device;
    unsigned flags;
    _Atomic bool alive;
    _Atomic CUresult fault;
    size_t limits[CONTEXT_LIMITS];
    uint32_t peers; /* a bit for each device that this context may reach */
    CUstream legacy;
    CUstream streams;
    CUevent events;
    _Atomic uint64_t blocking_tail; /* when the work of every stream that the legacy stream waits for ends */
    uint64_t destroyed_tail;
};

struct node_list {
    CUgraphNode *nodes;
    size_t count;
};

struct CUstream_st {
    CUcontext context;
    uint32_t id;
    unsigned flags;
    int priority;
    const void *owner; /* identifies the thread of a per-thread stream */
    CUstream next;

    pthread_mutex_t lock; /* serialises changes to the three below */
    _Atomic uint64_t tail;
    uint64_t submitted;
    uint64_t checkpoint;

    struct capture *_Atomic capture;
    struct node_list frontier;
};

struct CUevent_st {
    CUcontext context; /* NULL once the context has died */
    unsigned flags;
    _Atomic uint64_t time; /* 0 until recorded */
    uint64_t capture_id;   /* set when the last record was captured */
    struct node_list frontier;
    CUevent next;
    CUevent *link;
};

int device_discover(void);
struct device *device_get(CUdevice ordinal); /* NULL for a bad ordinal */
int device_attribute(CUdevice ordinal, CUdevice_attribute attribute);
size_t device_memory_bytes(void);

CUcontext context_top(void);
CUresult context_current(CUcontext *context);
CUresult context_check(CUcontext context);
uint64_t context_tail(CUcontext context); /* needs the lock */
bool context_ids(CUcontext context, uint32_t *id, uint32_t *device);

CUstream stream_new(CUcontext context, unsigned flags, int priority); /* needs the lock */
void stream_release(CUstream stream);                                 /* needs the lock */
CUresult stream_resolve(CUstream *stream);                            /* replaces the default streams' names */
bool stream_id_of(CUcontext context, CUstream stream, bool per_thread, uint32_t *id);
uint64_t stream_tail(CUstream stream);

struct booking {
    uint64_t duration;
    uint64_t not_before;
    uint64_t overlap; /* how long before the previous work's end this may start */
    bool marker;      /* an event or a wait: it has no launch delay and no gap */
};

/* Puts work at the end of the stream and returns its start. Blocks while the stream's queue is full. */
uint64_t stream_book(CUstream stream, struct booking booking);

void event_orphan_all(CUcontext context); /* needs the lock */
CUresult event_check(CUevent event);

#endif
