#include "collector/tally/queue.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "collector/base/memory.h"
#include "collector/base/notice.h"
#include "collector/base/wake.h"
#include "collector/site/site.h"
#include "collector/tally/event_pairs.h"
#include "collector/tally/generation.h"
#include "collector/tally/join.h"
#include "collector/tally/progress.h"
#include "collector/tally/steps.h"
#include "collector/tally/tally.h"
#include "collector/tally/timeline.h"
#include "collector/tally/totals.h"

/* Threads that have ended wait for the taker; past this many, a new thread does the taking. */
#define MAX_GONE 64

__thread struct thread *queue_own_thread;

static struct thread *_Atomic threads;
static _Atomic int gone_count;
static pthread_key_t key;
static bool have_key;

static void on_thread_exit(void *pointer)
{
    struct thread *thread = pointer;
    queue_own_thread = NULL;
    if (thread->scopes)
        munmap(thread->scopes, thread->scopes_size);
    free(thread->unseen);
    gone_count++;
    atomic_store_explicit(&thread->gone, true, memory_order_release);
}

static void create_key(void)
{
    have_key = pthread_key_create(&key, on_thread_exit) == 0;
}

struct thread *queue_create_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved = errno;
    pthread_once(&once, create_key);
    if (gone_count > MAX_GONE && !wake_is_worker())
        queue_drain();
    struct thread *thread = memory_map(sizeof *thread);
    if (thread) {
        thread->id = (uint32_t)syscall(SYS_gettid);
        pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
        thread->next = threads;
        while (!atomic_compare_exchange_weak(&threads, &thread->next, thread)) {
        }
        if (have_key)
            pthread_setspecific(key, thread);
    } else {
        notice_tell("out of memory: some threads' calls are not recorded");
    }
    errno = saved;
    return queue_own_thread = thread;
}

/* Called at each quarter of the queue, and makes sure of room for the next. */
void queue_make_room(struct thread *thread)
{
    uint32_t used = thread->head - atomic_load_explicit(&thread->tail, memory_order_acquire);
    int saved = errno;
    /* khook's thread never holds the tally's lock across I/O, so this wait is short even if the disk hangs. */
    if (used > QUEUE_SIZE / 4 * 3)
        queue_drain();
    else if (used >= QUEUE_SIZE / 4)
        wake_worker();
    errno = saved;
}

static void count(const struct entry *entry, int change)
{
    struct format_totals *totals = totals_edit(entry->site);
    totals->launched += (uint64_t)change;
    totals->amount += (uint64_t)change * entry->bytes;
    totals->size_offset += change * entry->size_offset;
    tally_counts.launches += (uint64_t)change;
    struct generation *generation = entry->generation ? generation_find(entry->generation) : NULL;
    if (generation)
        generation->launches[site_info(entry->site)->phase] += change;
}

/* The same for the launches of a kernel, whatever their sizes, and of a graph. Copies come and go with logging. */
static uint64_t hash_of_work(const struct entry *entry)
{
    const struct site_info *info = site_info(entry->site);
    if (info->kind == SITE_COPY)
        return 0;
    return hash_word(info->kind, info->kind == SITE_GRAPH ? info->graph : kernel_name(info->what));
}

static void take(const struct entry *entry, uint32_t thread)
{
    switch (entry->type) {
    case ENTRY_LAUNCH:
        count(entry, 1);
        progress_note_launch(entry);
        tally_counts.last_launch = entry->time;
        if (entry->step)
            steps_add_launch(entry, hash_of_work(entry));
        if (entry->events)
            event_pairs_expect(entry, thread);
        else
            join_expect(entry, thread);
        break;
    case ENTRY_CANCEL:
        count(entry, -1);
        progress_note_cancel(entry);
        join_cancel(entry);
        break;
    case ENTRY_IGNORE:
    case ENTRY_OWN:
        join_expect(entry, thread);
        break;
    case ENTRY_STEP:
    case ENTRY_STEP_END:
        steps_take(entry);
        break;
    default: {
        /* The clock may have been set back. */
        uint64_t end = entry->end < entry->time ? entry->time : entry->end;
        totals_edit(entry->site)->launched++;
        totals_add_time(entry->site, end - entry->time);
        if (entry->type == ENTRY_HOST)
            timeline_add(
                &(struct format_execution){entry->time, end, entry->time, .site = entry->site, .thread = thread});
        if (site_info(entry->site)->flags & SITE_WAITS)
            tally_counts.last_wait = end;
    }
    }
}

void queue_drain_locked(void)
{
    TALLY_ASSERT_LOCKED();
    struct thread *before = NULL;
    for (struct thread *thread = threads, *next = NULL; thread; thread = next) {
        bool gone = atomic_load_explicit(&thread->gone, memory_order_acquire);
        uint32_t head = atomic_load_explicit(&thread->head, memory_order_acquire);
        uint32_t tail = atomic_load_explicit(&thread->tail, memory_order_relaxed);
        for (uint32_t i = tail; i != head; i++)
            take(&thread->queue[i % QUEUE_SIZE], thread->id);
        if (tail != head)
            atomic_store_explicit(&thread->tail, head, memory_order_release);
        next = thread->next;
        /* The first in the list stays, because a new thread may be linking itself to it. */
        if (gone && before) {
            before->next = next;
            gone_count--;
            munmap(thread, sizeof *thread);
        } else {
            before = thread;
        }
    }
    steps_settle();
}

void queue_drain(void)
{
    tally_lock();
    queue_drain_locked();
    tally_unlock();
}

struct thread *queue_first_thread(void)
{
    TALLY_ASSERT_LOCKED();
    return threads;
}

bool queue_any_launching(void)
{
    bool found = false;
    tally_lock();
    for (const struct thread *thread = threads; thread; thread = thread->next)
        found |= atomic_load_explicit(&thread->launching, memory_order_acquire);
    tally_unlock();
    return found;
}
