/* What khook keeps for each thread of the program, above all its queue: the only memory that a launch writes to.
 * The owner pushes; whoever holds the tally's lock takes. */
#ifndef KHOOK_COLLECTOR_TALLY_QUEUE_H
#define KHOOK_COLLECTOR_TALLY_QUEUE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "collector/tally/entry.h"

#define QUEUE_SIZE 4096
#define QUEUE_RAW_CACHE 1024

/* The call that a thread is in, for another thread to read. */
struct thread_call {
    _Atomic uint64_t since; /* 0 for none; stored last */
    const char *_Atomic name;
    _Atomic enum site_number site;
};

static inline void thread_call_open(struct thread_call *call, const char *name, enum site_number site, uint64_t now)
{
    atomic_store_explicit(&call->name, name, memory_order_relaxed);
    atomic_store_explicit(&call->site, site, memory_order_relaxed);
    atomic_store_explicit(&call->since, now, memory_order_release);
}

static inline void thread_call_close(struct thread_call *call)
{
    atomic_store_explicit(&call->since, 0, memory_order_relaxed);
}

struct thread {
    uint32_t id;
    uint32_t depth;        /* of hooks and of khook's own calls: what they cause is not recorded again */
    struct work *work;     /* the hooked launch in progress */
    struct work *unseen;   /* room for one that only CUPTI announces */
    struct scopes *scopes; /* mapped, and unmapped when the thread ends */
    uint64_t last_time;    /* the newest instant in its entries */
    uint32_t scopes_size;
    bool own_work;          /* the GPU work that this thread asks for now is khook's, and is left out */
    _Atomic bool launching; /* between work_open() and work_close() */
    _Atomic uint32_t head;
    struct thread_call driver_call, library_call;
    struct entry wait; /* described before it begins; its site is 0 otherwise */
    clockid_t cpu_clock;

    _Alignas(64) _Atomic uint32_t tail;
    _Atomic bool gone;
    struct thread *next;
    struct thread_watch {
        uint64_t mark, time, cpu_ns; /* what open_calls.c last saw it in, and when it first did */
    } watched;

    _Alignas(64) struct entry queue[QUEUE_SIZE];
    struct raw_call {
        uint64_t key;
        enum operator_number op;
        uint32_t shape; /* a hash of the arguments, where `op` is 0 */
    } raw_cache[QUEUE_RAW_CACHE];
};

extern __thread struct thread *queue_own_thread;
struct thread *queue_create_thread(void);

/* NULL when there is no memory. */
static inline struct thread *queue_thread(void)
{
    if (queue_own_thread)
        return queue_own_thread;
    return queue_create_thread();
}

void queue_make_room(struct thread *thread);

/* Returns the entry's copy in the queue, which nobody reads before queue_publish(). A field is best set there: copying
 * an entry just after a store to it stalls the processor. */
static inline struct entry *queue_place(struct thread *thread, const struct entry *entry)
{
    uint32_t head = atomic_load_explicit(&thread->head, memory_order_relaxed);
    if (head % (QUEUE_SIZE / 4) == 0)
        queue_make_room(thread);
    struct entry *placed = &thread->queue[head % QUEUE_SIZE];
    *placed = *entry;
    return placed;
}

static inline void queue_publish(struct thread *thread)
{
    uint32_t head = atomic_load_explicit(&thread->head, memory_order_relaxed);
    atomic_store_explicit(&thread->head, head + 1, memory_order_release);
}

static inline void queue_push(struct thread *thread, const struct entry *entry)
{
    queue_place(thread, entry);
    queue_publish(thread);
}

/* Empties every thread's queue into the tally, and frees the threads that have ended. */
void queue_drain(void);
void queue_drain_locked(void);

/* Only under the tally's lock. */
struct thread *queue_first_thread(void);

/* Whether some thread is in the middle of a launch that is being recorded. Takes the tally's lock. */
bool queue_any_launching(void);

#endif
