/* Fills one of khook's tables, and goes on working. tests/e2e/library/test_full_tables.py repeats the sizes. */
#include <cublas_v2.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#include "tests/e2e/programs/scenario.h"

#define MORE_THAN_EAGER_SITES 75000
#define MORE_THAN_GRAPH_SITES 116000
#define THREADS 8

static __thread cublasHandle_t handle;
static __thread CUstream stream;
static CUfunction filler;
static float *matrix;

static CUfunction function_named(const char *name)
{
    CUfunction function = NULL;
    simgpu_set_parameters(name, 0, NULL);
    OK(cuModuleGetFunction(&function, scenario_module, name));
    return function;
}

static void open_stream(void)
{
    OK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    OK(cublasCreate(&handle));
    OK(cublasSetStream(handle, stream));
}

static void start(void)
{
    scenario_start_gpu();
    matrix = scenario_allocate(1 << 30);
    filler = function_named("filler");
    open_stream();
}

static void launch(CUfunction function, unsigned grid)
{
    simgpu_next_duration(1);
    OK(cuLaunchKernel(function, grid, 1, 1, 32, 1, 1, 0, stream, NULL, NULL));
}

/* A layer of `width` outputs over `tokens` tokens. */
static void multiply(int width, int tokens, int depth)
{
    const float one = 1, zero = 0;
    OK(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, width, tokens, depth, &one, matrix, depth, matrix, depth, &zero,
                   matrix, width));
}

static void fill_eager_sites(void)
{
    start();
    /* Twice, since a site that comes while the disk is behind takes no room. */
    for (unsigned step = 0; step < 2 * MORE_THAN_EAGER_SITES; step++)
        launch(filler, 1 + step % MORE_THAN_EAGER_SITES);
}

static void traffic(int first, int end)
{
    static const int widths[] = {4096, 4608, 6144};
    for (int step = first; step < end; step++)
        for (int i = 0; i < 3; i++)
            multiply(widths[i], 1 + step * 7919 % 8192, 512);
}

static void wait_for_test(void)
{
    OK(cuCtxSynchronize());
    puts("waiting");
    fflush(stdout);
    getchar();
}

static void sizes(void)
{
    fill_eager_sites();
    traffic(0, 5000);
    wait_for_test();
    traffic(5000, 10000);
    for (int step = 0; step < 1000; step++) {
        traffic(10000 + step, 10001 + step);
        multiply(4096, 777, 512);
    }
}

static void many_sizes_move(void)
{
    fill_eager_sites();
    for (int step = 0; step < 40000; step++)
        multiply(1 + step * 7919 % 8191 / (1 + step % 61), 1 + step * 6007 % 4093 / (1 + step % 53),
                 1 + step * 31 % 2039 / (1 + step % 47));
}

static void late_ranges_and_grids(void)
{
    fill_eager_sites();
    for (int step = 0; step < 300; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step % 100);
        nvtxRangePushA(name);
        multiply(256, 8, 256);
        nvtxRangePop();
        launch(filler, 1000000);
    }
}

static void begin_capture(void)
{
    OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
}

static CUgraph end_capture(void)
{
    CUgraph graph = NULL;
    OK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static CUgraphExec instantiate(CUgraph graph)
{
    CUgraphExec exec = NULL;
    OK(cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static CUgraph capture_layers(int tokens, int layers)
{
    begin_capture();
    for (int i = 0; i < layers; i++)
        multiply(256, tokens, 256);
    return end_capture();
}

static void replay(CUgraphExec exec, int times)
{
    for (int i = 0; i < times; i++)
        OK(cuGraphLaunch(exec, stream));
    OK(cuStreamSynchronize(stream));
}

/* The largest first, as servers capture; the small ones are hot. No graph is destroyed. */
static void kept_graphs(void)
{
    CUgraphExec execs[51];
    start();
    for (int tokens = 50; tokens >= 1; tokens--)
        execs[tokens] = instantiate(capture_layers(tokens, 2000));
    for (int tokens = 1; tokens <= 8; tokens++)
        replay(execs[tokens], 2);
}

static void huge_graph(void)
{
    start();
    replay(instantiate(capture_layers(8, 70000)), 1);
}

static void graphs_of_new_grids(unsigned nodes, bool keep)
{
    start();
    for (unsigned grid = 1; grid <= nodes;) {
        begin_capture();
        for (int i = 0; i < 1000; i++)
            launch(filler, grid++);
        CUgraph graph = end_capture();
        CUgraphExec exec = instantiate(graph);
        OK(cuGraphDestroy(graph));
        replay(exec, 1);
        if (!keep)
            OK(cuGraphExecDestroy(exec));
    }
}

static void passing_graphs(void)
{
    graphs_of_new_grids(MORE_THAN_GRAPH_SITES, false);
    for (int tokens = 1001; tokens <= 1100; tokens++)
        replay(instantiate(capture_layers(tokens, 3)), 1);
    replay(instantiate(capture_layers(1111, 3)), 100);
    multiply(512, 77, 512);
}

static void *serve(void *first)
{
    OK(cuCtxSetCurrent(scenario_context));
    open_stream();
    for (int step = *(int *)first; step < *(int *)first + 500; step++) {
        traffic(step, step + 1);
        multiply(4096, 777, 512);
    }
    replay(instantiate(capture_layers(1 + *(int *)first, 3)), 20);
    return NULL;
}

static void threads(void)
{
    pthread_t ids[THREADS];
    int firsts[THREADS];
    graphs_of_new_grids(MORE_THAN_GRAPH_SITES, false);
    for (unsigned grid = 1; grid <= MORE_THAN_EAGER_SITES / 2; grid++)
        launch(filler, grid);
    for (int i = 0; i < THREADS; i++) {
        firsts[i] = 500 * i;
        OK(pthread_create(&ids[i], NULL, serve, &firsts[i]));
    }
    for (int i = 0; i < THREADS; i++)
        OK(pthread_join(ids[i], NULL));
}

static void too_many_live_nodes(void)
{
    graphs_of_new_grids(250000, true);
}

static __attribute__((noinline)) void layer(int depth) // NOLINT(misc-no-recursion)
{
    if (depth)
        layer(depth - 1);
    multiply(256, 8, 256);
    __asm__ volatile(""); /* no tail call */
}

/* Each node has a stack of its own. */
static void node_stacks(void)
{
    start();
    begin_capture();
    layer(39);
    replay(instantiate(end_capture()), 1);
}

static void kernels(void)
{
    start();
    for (int i = 0; i < 17000; i++) {
        char name[32];
        snprintf(name, sizeof name, "cold%d", i);
        launch(function_named(name), 1);
    }
    CUfunction hot = function_named("hot");
    for (int i = 0; i < 1000; i++)
        launch(hot, 1);
}

int main(int count, char **words)
{
    return scenario_run(count, words,
                        (struct scenario[]){SCENARIO(sizes),
                                            SCENARIO(many_sizes_move),
                                            SCENARIO(late_ranges_and_grids),
                                            SCENARIO(kept_graphs),
                                            SCENARIO(huge_graph),
                                            SCENARIO(passing_graphs),
                                            SCENARIO(too_many_live_nodes),
                                            SCENARIO(node_stacks),
                                            SCENARIO(kernels),
                                            SCENARIO(threads),
                                            {0}});
}
