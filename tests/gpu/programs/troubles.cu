/* Hangs, faults, runs out of memory, or asks for occupancies, as its argument says. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <unistd.h>

#define OK(call)                                                     \
    do {                                                             \
        if (cudaError_t status = (call)) {                           \
            fprintf(stderr, "%s returned %d\n", #call, (int)status); \
            exit(1);                                                 \
        }                                                            \
    } while (0)

/* It ends by itself, so that a check that fails leaves the GPU usable. */
__global__ void spin(const volatile int *flag, unsigned long long most_ns)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (!*flag && now - start < most_ns);
}

__global__ void before(int *out)
{
    *out = 1;
}
__global__ void after(int *out)
{
    *out = 2;
}
__global__ void stray(int *out)
{
    *out = 3;
}

template <int KEPT> __global__ void hoard(float *data)
{
    float kept[KEPT];
#pragma unroll
    for (int i = 0; i < KEPT; i++)
        kept[i] = ((volatile float *)data)[i];
#pragma unroll
    for (int i = 0; i < KEPT; i++)
        ((volatile float *)data)[i] = kept[KEPT - 1 - i];
}

static int *data;
static cudaStream_t stream;

static void launch_three(int *flag)
{
    before<<<1, 1, 0, stream>>>(data);
    spin<<<1, 1, 0, stream>>>(flag, 20000000000ULL);
    after<<<1, 1, 0, stream>>>(data);
}

/* The kernel spins until a file named `release` appears. */
static void hang(bool in_graph)
{
    int *flag;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    OK(cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped));
    /* Loading a kernel waits for those that run, so all are loaded first. */
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, after));
    after<<<1, 1, 0, stream>>>(data);
    OK(cudaStreamSynchronize(stream));
    *flag = 0;
    if (in_graph) {
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch_three(flag);
        OK(cudaStreamEndCapture(stream, &graph));
        OK(cudaGraphInstantiate(&executable, graph, 0));
        OK(cudaGraphLaunch(executable, stream));
    } else {
        launch_three(flag);
    }
    while (access("release", F_OK) != 0 && cudaStreamQuery(stream) == cudaErrorNotReady)
        usleep(10000);
    *(volatile int *)flag = 1;
    OK(cudaStreamSynchronize(stream));
    sleep(2);
}

static void fault()
{
    after<<<1, 1, 0, stream>>>(data);
    hoard<4><<<1, 1, 0, stream>>>((float *)data);
    OK(cudaDeviceSynchronize());
    before<<<1, 1, 0, stream>>>(data);
    stray<<<1, 1, 0, stream>>>((int *)16);
    after<<<1, 1, 0, stream>>>(data);
    cudaDeviceSynchronize();
    _exit(1);
}

static void refuse()
{
    void *memory;
    OK(cudaMalloc(&memory, 64 << 20));
    OK(cudaMalloc(&memory, (size_t)1 << 42));
}

static void occupy(void (*kernel)(float *), int tag)
{
    static const int cases[][2] = {{32, 0}, {96, 0}, {256, 0}, {128, 20000}, {64, 45000}};
    for (const int *each : cases) {
        int blocks;
        OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, each[0], each[1]));
        kernel<<<tag, each[0], each[1], stream>>>((float *)data);
        printf("%d %d %d %d\n", tag, each[0], each[1], blocks);
    }
}

static void occupancies()
{
    occupy(hoard<4>, 1);
    occupy(hoard<40>, 2);
    occupy(hoard<90>, 3);
    occupy(hoard<200>, 4);
    OK(cudaStreamSynchronize(stream));
}

static void keep_busy()
{
    OK(cudaMemset(data, 0, sizeof *data));
    for (int i = 0; i < 30; i++) {
        spin<<<1024, 32, 0, stream>>>(data, 100000000);
        OK(cudaStreamSynchronize(stream));
    }
}

int main(int, char **words)
{
    OK(cudaMalloc(&data, 1 << 20));
    OK(cudaStreamCreate(&stream));
    if (!strcmp(words[1], "eager") || !strcmp(words[1], "graph"))
        hang(!strcmp(words[1], "graph"));
    else if (!strcmp(words[1], "fault"))
        fault();
    else if (!strcmp(words[1], "refuse"))
        refuse();
    else if (!strcmp(words[1], "occupancy"))
        occupancies();
    else
        keep_busy();
}
