/* A server's day in miniature, for the simulated GPU. Usage: day LAUNCHES
 *
 * It captures 500 graphs of 2,000 nodes, and keeps them all. Then come steps of 8,192 different token counts, each with
 * a graph's launch now and then, and at last one shape that is new and hot. Prints the peak of its memory in KiB. */
#include <cublas_v2.h>
#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/sim/simgpu.h"

#define GRAPHS 500
#define NODES 2000
#define TOKEN_COUNTS 8192
#define WEIGHTS 20 /* the distinct products of a layer */
#define LAYERS 10
#define STEPS_PER_GRAPH 100
#define HOT_TOKENS 7001 /* it lies in a size class with others */
#define HOT_CALLS 100000

#define CHECK(call)                                     \
    do {                                                \
        if (call) {                                     \
            fprintf(stderr, "day: %s failed\n", #call); \
            exit(1);                                    \
        }                                               \
    } while (0)

static cublasHandle_t handle;
static CUstream stream;
static CUdeviceptr memory;

static void multiply(int weight, int tokens)
{
    const float one = 1, zero = 0;
    float *matrix = (float *)memory;
    int width = 256 * (1 + weight % 5), depth = 128 * (1 + weight / 5);
    CHECK(cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, width, tokens, depth, &one, matrix, depth, matrix, depth, &zero,
                      matrix, width));
}

static void forward(int tokens, int launches)
{
    for (int i = 0; i < launches; i++)
        multiply(i % WEIGHTS, tokens);
}

static CUgraphExec capture(int tokens)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    forward(tokens, NODES);
    CHECK(cuStreamEndCapture(stream, &graph) || cuGraphInstantiate(&exec, graph, 0));
    return exec;
}

static void print_peak(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(!status);
    while (fgets(line, sizeof line, status))
        if (!strncmp(line, "VmHWM:", strlen("VmHWM:")))
            printf("%ld\n", strtol(line + strlen("VmHWM:"), NULL, 10));
    fclose(status);
}

int main(int argc, char **argv)
{
    static CUgraphExec graphs[GRAPHS];
    CUcontext context;
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) / ((long)WEIGHTS * LAYERS) : 0;
    CHECK(cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    CHECK(cuMemAlloc(&memory, 1 << 30) || cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cublasCreate(&handle) || cublasSetStream(handle, stream));
    for (int i = 0; i < GRAPHS; i++)
        graphs[i] = capture(GRAPHS - i);
    for (long step = 0; step < steps; step++) {
        int tokens = (int)(1 + step * 7919 % TOKEN_COUNTS);
        forward(tokens == HOT_TOKENS ? TOKEN_COUNTS + 1 : tokens, WEIGHTS * LAYERS);
        if (step % STEPS_PER_GRAPH == 0)
            CHECK(cuGraphLaunch(graphs[step / STEPS_PER_GRAPH % GRAPHS], stream));
    }
    for (int i = 0; i < HOT_CALLS; i++)
        multiply(0, HOT_TOKENS);
    if (argc > 2 && !strcmp(argv[2], "hang")) {
        simgpu_next_duration(SIMGPU_FOREVER);
        multiply(0, HOT_TOKENS);
    }
    CHECK(cuCtxSynchronize());
    print_peak();
    return 0;
}
