/* many_glimpses STEPS: 8 threads launch, copy, capture and replay, while the main thread takes an engine's steps and
 * forks. A label starts no step during a capture, so those take turns with the labels. */
#include <nvtx3/nvToolsExt.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/e2e/programs/sim_scenarios.h"

#define THREADS 8
#define FORK_PERIOD 500
#define CAPTURE_PERIOD 40

static atomic_bool done;
static pthread_rwlock_t capturing = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

static CUgraphExec capture(CUstream own)
{
    CUgraph graph;
    CUgraphExec exec;
    OK(pthread_rwlock_rdlock(&capturing));
    OK(cuStreamBeginCapture(own, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    OK(launch(own, 2) || launch(own, 3));
    OK(cuStreamEndCapture(own, &graph));
    OK(pthread_rwlock_unlock(&capturing));
    OK(cuGraphInstantiate(&exec, graph, 0) || cuGraphDestroy(graph));
    return exec;
}

static void *run_thread(void *unused)
{
    CUstream own;
    CUdeviceptr memory;
    OK(cuCtxSetCurrent(context));
    OK(cuStreamCreate(&own, CU_STREAM_NON_BLOCKING) || cuMemAlloc(&memory, 64));
    while (!done) {
        CUgraphExec exec = capture(own);
        for (unsigned turn = 0; turn < CAPTURE_PERIOD; turn++) {
            OK(launch(own, 1 + turn % 4));
            OK(cuMemsetD8Async(memory, 0, 1 + turn, own));
            OK(cuGraphLaunch(exec, own));
            usleep(300);
        }
        OK(cuStreamSynchronize(own) || cuGraphExecDestroy(exec));
    }
    return unused;
}

static void fork_once(void)
{
    int status = 0;
    pid_t child = fork();
    if (!child) {
        nvtxRangePushA("execute_context_0(0)_generation_8(8)");
        _exit(0);
    }
    HOLDS(waitpid(child, &status, 0) == child && status == 0);
}

int main(int count, char **words)
{
    pthread_t threads[THREADS];
    long steps = count == 2 ? strtol(words[1], NULL, 10) : 0;
    open_device();
    nvtxMarkA("NVTX sets itself up at its first call, with no lock");
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, run_thread, NULL));
    for (long step = 0; step < steps; step++) {
        OK(pthread_rwlock_wrlock(&capturing));
        nvtxRangePushA("execute_context_0(0)_generation_8(8)");
        OK(pthread_rwlock_unlock(&capturing));
        usleep(200);
        nvtxRangePop();
        if (step % FORK_PERIOD == 0)
            fork_once();
    }
    done = true;
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(threads[i], NULL));
    return 0;
}
