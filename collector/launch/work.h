/* One call that asks the GPU for work, from the hook's entry to its return: work_open(), one of the describing calls,
 * the driver's call, work_close(). The calling thread. Nothing here changes errno. */
#ifndef KHOOK_COLLECTOR_LAUNCH_WORK_H
#define KHOOK_COLLECTOR_LAUNCH_WORK_H

#include "collector/cuda/describe.h"
#include "collector/tally/queue.h"

struct work {
    bool per_thread; /* set by the caller: stream 0 means the thread's own */
    bool captured;   /* it goes into a graph, and does not run now */
    bool announced;  /* its entry has been queued */
    int saved_errno;
    uint32_t unseen_correlation;
    struct thread *thread;
    CUstream stream;
    CUfunction function;
    CUgraphExec exec;
    struct work *next; /* the same call's launch on the next device; read only if `entry.one_of_devices` */
    struct format_site site;
    struct entry entry;
};

/* True during a driver call that its hook has left out because the window was closed. */
extern __thread bool work_passed_by;

/* The site of this thread's last launch that the driver answered with an error. */
extern __thread enum site_number work_failed;

#define WORK_PASS_BY(call)       \
    ({                           \
        work_passed_by = true;   \
        CUresult passed_ = call; \
        work_passed_by = false;  \
        passed_;                 \
    })

/* False when this call is not to be recorded; then only the driver's call follows. */
bool work_open(struct work *work, CUstream stream);

/* Each returns true, so that it can follow work_open() after &&. */
bool work_kernel(struct work *work, CUfunction function, const CUlaunchConfig *config, void **parameters, void **extra);
bool work_graph(struct work *work, CUgraphExec exec);

/* The site's kind, direction and flags have been set. */
bool work_copy(struct work *work, uint64_t bytes);

void work_close(struct work *work, CUresult result);

/* Counts one more copy of the batch that `work` was the first of, after work_close(). */
void work_add_to_batch(const struct work *work, struct copy_end to, struct copy_end from, uint64_t bytes);

/* From CUPTI's callback, inside the driver's call: the id that the records will bear, and the kernel's name. */
void work_announce(struct work *work, uint32_t correlation, const char *name);

/* Room for a launch that only CUPTI's callback sees; NULL when there is no memory. */
struct work *work_for_unseen(struct thread *thread, bool per_thread);

/* The handle by which the driver's plain calls know the stream. */
static inline CUstream work_stream(CUstream stream, bool per_thread)
{
    if (stream)
        return stream;
    return per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
}

#endif
