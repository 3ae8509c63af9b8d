/* Programs that hang or fault, and some that only seem to. Each prints "ready" when it is about to. Those with ranks
 * take theirs from RANK, of four. */
#include <nccl.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "tests/e2e/programs/scenario.h"

enum { SHORT = 2000, RANKS = 4, LATE_RANK = 2 };

static ncclComm_t comm;
static CUstream side;
static int rank;

static void ready(void)
{
    puts("ready");
    fflush(stdout);
}

static void warm_up(void)
{
    scenario_start_gpu();
    OK(cuStreamCreate(&side, CU_STREAM_NON_BLOCKING));
    for (int i = 0; i < 20; i++) {
        scenario_launch("old", SHORT);
        scenario_launch("spin", SHORT);
    }
    OK(cuCtxSynchronize());
}

static void wait_for_gpu(void)
{
    ready();
    OK(cuCtxSynchronize());
}

static void stuck_kernel(void)
{
    warm_up();
    scenario_launch("before", SHORT);
    scenario_launch("spin", SIMGPU_FOREVER);
    scenario_launch("after", SHORT);
    wait_for_gpu();
}

/* More nodes than it takes, without times, for khook to give CUPTI up. */
static void stuck_nodes(CUstream stream)
{
    scenario_launch_on(stream, "before", SHORT);
    scenario_launch_on(stream, "spin", SIMGPU_FOREVER);
    for (int i = 0; i < 2100; i++)
        scenario_launch_on(stream, "after", SHORT);
}

static void stuck_node(void)
{
    warm_up();
    scenario_replay(stuck_nodes, 2);
    wait_for_gpu();
}

static void full_queue(void)
{
    warm_up();
    scenario_launch("spin", SIMGPU_FOREVER);
    ready();
    for (;;)
        scenario_launch("after", SHORT);
}

static void long_kernel(void)
{
    warm_up();
    scenario_launch("long", 3500000000);
    wait_for_gpu();
    puts("ended");
    fflush(stdout);
    pause();
}

/* One buffer of CUPTI's holds them all back, for longer than KHOOK_STUCK. */
static void long_queue(void)
{
    warm_up();
    scenario_launch("slow", 100000000);
    OK(cuCtxSynchronize());
    usleep(600000);
    for (int i = 0; i < 25; i++)
        scenario_launch("slow", 100000000);
    wait_for_gpu();
}

static void idle(void)
{
    warm_up();
    ready();
    sleep(3);
}

static void compiling(void)
{
    CUmodule module = NULL;
    warm_up();
    ready();
    cuModuleLoad(&module, "large.ptx");
}

static pthread_mutex_t locks[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static pthread_barrier_t both_hold_one;

static void *lock_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&both_hold_one);
    pthread_mutex_lock(first == locks ? locks + 1 : locks);
    return NULL;
}

static void deadlock(void)
{
    pthread_t threads[2];
    warm_up();
    pthread_barrier_init(&both_hold_one, NULL, 2);
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, lock_both, &locks[i]);
    ready();
    pthread_join(threads[0], NULL);
}

static void suspended(void)
{
    warm_up();
    ready();
    raise(SIGSTOP);
}

static void stuck_cupti(void)
{
    warm_up();
    usleep(600000);
    fclose(fopen(getenv("STUCK_FLUSH"), "w"));
    usleep(400000);
    scenario_launch("spin", SIMGPU_FOREVER);
    wait_for_gpu();
}

static void break_context(void)
{
    warm_up();
    scenario_launch("before", SHORT);
    scenario_launch("stray", SHORT);
    simgpu_fault(CUDA_ERROR_ILLEGAL_ADDRESS);
}

static void fault(void)
{
    break_context();
    cuCtxSynchronize();
    ready();
    pause();
}

static void fault_and_die(void)
{
    break_context();
    cuCtxSynchronize();
    raise(SIGKILL);
}

/* As on a GPU, where the work behind a fault never runs. */
static void fault_with_work_behind(void)
{
    warm_up();
    scenario_launch("cleared", SHORT);
    scenario_launch("before", SHORT);
    scenario_launch("stray", SIMGPU_FOREVER);
    scenario_launch("after", SHORT);
    usleep(100000);
    simgpu_fault(CUDA_ERROR_ILLEGAL_ADDRESS);
    cuStreamQuery(NULL);
    raise(SIGKILL);
}

static void fault_in_blocking_launch(void)
{
    CUfunction function = NULL;
    warm_up();
    scenario_launch("before", SHORT);
    OK(cuModuleGetFunction(&function, scenario_module, "spin"));
    simgpu_fault(CUDA_ERROR_ASSERT);
    cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL);
    raise(SIGKILL);
}

/* The stand-in's ranks never meet, so a test says which collective never ends. */
static void all_reduce(CUstream stream, uint64_t ns)
{
    simgpu_next_duration(ns);
    OK(ncclAllReduce(NULL, NULL, 1024, ncclFloat32, ncclSum, comm, stream));
}

static void layer(CUstream stream)
{
    scenario_launch_on(stream, "before", SHORT);
    all_reduce(stream, SHORT);
}

static void stuck_layer(CUstream stream)
{
    scenario_launch_on(stream, "before", SHORT);
    all_reduce(stream, SIMGPU_FOREVER);
    scenario_launch_on(stream, "after", SHORT);
}

static void join_ranks(void)
{
    const char *given = getenv("RANK");
    rank = given ? (int)strtol(given, NULL, 10) : 0;
    warm_up();
    OK(ncclCommInitRank(&comm, RANKS, (ncclUniqueId){{1}}, rank));
    all_reduce(side, SHORT);
    scenario_replay(layer, 5);
    OK(cuCtxSynchronize());
}

static void stay_away(void)
{
    ready();
    pause();
}

static void skipping_rank(void)
{
    join_ranks();
    scenario_replay(stuck_layer, rank == LATE_RANK ? 0 : 1);
    if (rank == LATE_RANK)
        stay_away();
    wait_for_gpu();
}

static void dead_rank(void)
{
    join_ranks();
    if (rank == LATE_RANK) {
        usleep(600000);
        ready();
        raise(SIGKILL);
    }
    all_reduce(side, SIMGPU_FOREVER);
    wait_for_gpu();
}

static void other_collective(void)
{
    join_ranks();
    simgpu_next_duration(SIMGPU_FOREVER);
    if (rank == LATE_RANK)
        OK(ncclAllGather(NULL, NULL, 1024, ncclFloat32, comm, side));
    else
        all_reduce(side, SIMGPU_FOREVER);
    wait_for_gpu();
}

static void stuck_before_collective(void)
{
    join_ranks();
    scenario_launch_on(side, "spin", rank == LATE_RANK ? SIMGPU_FOREVER : SHORT);
    all_reduce(side, SIMGPU_FOREVER);
    wait_for_gpu();
}

static void silent_sender(void)
{
    join_ranks();
    if (rank != LATE_RANK + 1)
        stay_away();
    simgpu_next_duration(SIMGPU_FOREVER);
    OK(ncclRecv(NULL, 1024, ncclFloat32, LATE_RANK, comm, side));
    wait_for_gpu();
}

static void own_all_reduce(void)
{
    join_ranks();
    if (rank == LATE_RANK)
        stay_away();
    scenario_launch("cross_device_reduce_1stage", SIMGPU_FOREVER);
    wait_for_gpu();
}

int main(int count, char **words)
{
    return scenario_run(count, words,
                        (struct scenario[]){SCENARIO(stuck_kernel),
                                            SCENARIO(stuck_node),
                                            SCENARIO(full_queue),
                                            SCENARIO(long_kernel),
                                            SCENARIO(long_queue),
                                            SCENARIO(idle),
                                            SCENARIO(compiling),
                                            SCENARIO(deadlock),
                                            SCENARIO(suspended),
                                            SCENARIO(stuck_cupti),
                                            SCENARIO(fault),
                                            SCENARIO(fault_and_die),
                                            SCENARIO(fault_with_work_behind),
                                            SCENARIO(fault_in_blocking_launch),
                                            SCENARIO(skipping_rank),
                                            SCENARIO(dead_rank),
                                            SCENARIO(other_collective),
                                            SCENARIO(stuck_before_collective),
                                            SCENARIO(silent_sender),
                                            SCENARIO(own_all_reduce),
                                            {0}});
}
