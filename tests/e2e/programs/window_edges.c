/* Opens and closes the profiler's window COUNT times, while four threads launch and copy without a pause. */
#include <cudaProfiler.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "tests/e2e/programs/scenario.h"

#define THREADS 4
#define CLOSED_US 60000 /* long enough for khook to switch its timer off */

static _Atomic bool stopping;

static void *keep_launching(void *memory)
{
    CUstream stream;
    OK(cuCtxSetCurrent(scenario_context));
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    while (!stopping) {
        scenario_launch_on(stream, "steady", 100);
        OK(cuMemsetD8Async((CUdeviceptr)memory, 0, 16, stream));
    }
    OK(cuStreamSynchronize(stream));
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    scenario_start_gpu();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        OK(pthread_create(&threads[i], NULL, keep_launching, scenario_allocate(16)));
    for (long count = strtol(argv[1], NULL, 10); count > 0; count--) {
        OK(cuProfilerStart());
        usleep(1000);
        OK(cuProfilerStop());
        usleep(CLOSED_US);
    }
    stopping = true;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
