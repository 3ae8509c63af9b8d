/* The benchmark's CUDA program, for the simulated GPU. Usage: launches [cupti|events|light|stopped]
 *
 * The argument makes it do by itself, and for nothing, what khook in that mode asks of the driver: the floor to
 * subtract. It reads commands, and answers each with one line of numbers. Times are CPU nanoseconds for each launch or
 * call. */
#include <cuda.h>
#include <cupti.h>
#include <dirent.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define BATCH 1000
#define BATCHES 20
#define DEPTH 25 /* with the frames around them, 30 */
#define MAX_THREADS 8

#define CHECK(call)                                          \
    do {                                                     \
        if (call) {                                          \
            fprintf(stderr, "launches: %s failed\n", #call); \
            exit(1);                                         \
        }                                                    \
    } while (0)

static const char image[] = ".visible .entry work(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d,"
                            ".param .u64 e, .param .u64 f, .param .u64 g, .param .u64 h) {}";

static CUcontext context;
static CUfunction function;
static CUdeviceptr memory;
static bool with_events, with_cupti, asks_device;
static int (*unwind)(void **, int);

struct lane {
    CUstream stream;
    CUevent start, end;
    CUgraphExec exec;
    void (*step)(struct lane *lane);
    int depth;
    double cost;
};
static struct lane lanes[MAX_THREADS];

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* 64 bytes of arguments: four pointers and four integers. */
static void launch_shape(const struct lane *lane, unsigned grid, uint64_t size)
{
    uint64_t values[] = {memory, memory + 4096, memory + 8192, memory + 16384, size, 2, 3, 4};
    void *arguments[] = {values, values + 1, values + 2, values + 3, values + 4, values + 5, values + 6, values + 7};
    CHECK(cuLaunchKernel(function, grid, 1, 1, 128, 1, 1, 0, lane->stream, arguments, NULL));
}

static void launch(struct lane *lane)
{
    CUdevice device;
    CUcontext current;
    CUstreamCaptureStatus status;
    unsigned long long id;
    if (asks_device)
        cuCtxGetDevice(&device);
    if (with_events) {
        cuStreamIsCapturing(lane->stream, &status);
        cuCtxGetCurrent(&current);
        cuCtxGetId(current, &id);
        cuStreamGetId(lane->stream, &id);
        cuEventRecord(lane->start, lane->stream);
    }
    launch_shape(lane, 1, 1);
    if (with_events)
        cuEventRecord(lane->end, lane->stream);
}

static void replay(struct lane *lane)
{
    CHECK(cuGraphLaunch(lane->exec, lane->stream));
}

static void label_step(struct lane *lane)
{
    (void)lane;
    nvtxRangePushA("execute_context_0(0)_generation_48(48)");
    nvtxRangePop();
}

static void read_clock(struct lane *lane)
{
    struct timespec now;
    (void)lane;
    clock_gettime(CLOCK_REALTIME, &now);
}

static void unwind_stack(struct lane *lane)
{
    void *frames[128];
    (void)lane;
    unwind(frames, 128);
}

/* The cheapest of several batches, with pauses in which a profiler's thread can catch up as it would beside a GPU. */
// NOLINTNEXTLINE(misc-no-recursion)
__attribute__((noinline)) static double measure(struct lane *lane, int depth)
{
    volatile double best = 1e9;
    if (depth) {
        best = measure(lane, depth - 1);
        return best;
    }
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = seconds(CLOCK_THREAD_CPUTIME_ID);
        for (int i = 0; i < BATCH; i++)
            lane->step(lane);
        double cost = (seconds(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / BATCH;
        best = cost < best ? cost : best;
        usleep(1500);
    }
    return best;
}

static void *run_lane(void *argument)
{
    struct lane *lane = argument;
    CHECK(cuCtxSetCurrent(context));
    lane->cost = measure(lane, lane->depth);
    return NULL;
}

static double in_threads(int count, void (*step)(struct lane *), int depth)
{
    pthread_t threads[MAX_THREADS];
    double sum = 0;
    for (int i = 0; i < count; i++) {
        lanes[i].step = step;
        lanes[i].depth = depth;
        CHECK(pthread_create(&threads[i], NULL, run_lane, &lanes[i]));
    }
    for (int i = 0; i < count; i++) {
        pthread_join(threads[i], NULL);
        sum += lanes[i].cost;
    }
    return sum / count;
}

static CUgraphExec make_graph(long nodes)
{
    CUgraph graph;
    CUgraphExec exec;
    CHECK(cuStreamBeginCapture(lanes->stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    for (long i = 0; i < nodes; i++)
        launch_shape(lanes, (unsigned)(1 + i % 50), 1);
    CHECK(cuStreamEndCapture(lanes->stream, &graph));
    CHECK(cuGraphInstantiate(&exec, graph, 0));
    CHECK(cuGraphDestroy(graph));
    return exec;
}

static double graph_cost(long nodes)
{
    lanes->exec = make_graph(nodes);
    double cost = in_threads(1, replay, 0);
    CHECK(cuGraphExecDestroy(lanes->exec));
    return cost;
}

static double read_number(const char *path, const char *label)
{
    char line[256];
    double number = -1;
    FILE *file = fopen(path, "r");
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, label, strlen(label)))
            number = strtod(line + strlen(label), NULL);
    if (file)
        fclose(file);
    return number;
}

static double khook_thread_ns(void)
{
    double ns = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; tasks && (task = readdir(tasks));) {
        char path[300];
        snprintf(path, sizeof path, "/proc/self/task/%s/comm", task->d_name);
        /* The kernel's number for a thread's CPU clock. */
        if (read_number(path, "khook\n") == 0)
            ns = seconds((clockid_t)(~(unsigned)strtoul(task->d_name, NULL, 10) << 3 | 6)) * 1e9;
    }
    if (tasks)
        closedir(tasks);
    return ns;
}

/* All that khook's thread does, writing the recording included, for each record of a busy graph. */
static double record_cost(void)
{
    const long nodes = 1000, launches = 500;
    CUgraphExec exec = make_graph(nodes);
    double before = khook_thread_ns();
    for (long i = 0; i < launches; i++) {
        CHECK(cuGraphLaunch(exec, lanes->stream));
        usleep(500);
    }
    usleep(300000);
    CHECK(cuGraphExecDestroy(exec));
    return (khook_thread_ns() - before) / (double)(nodes * launches);
}

/* With `sites` 0 no two launches are alike. Answers with the peak of resident memory, in KiB. */
static double flood(long count, long sites)
{
    static long done;
    for (long end = done + count; done < end; done++)
        launch_shape(lanes, (unsigned)(1 + done % (sites ? sites : 1L << 30)), sites ? 1 : (uint64_t)done);
    return read_number("/proc/self/status", "VmHWM:");
}

/* Answers as flood() does. */
static double many_steps(long count)
{
    for (long i = 0; i < count; i++) {
        label_step(lanes);
        launch_shape(lanes, 1, 1);
    }
    return read_number("/proc/self/status", "VmHWM:");
}

static void CUPTIAPI on_call(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    (void)user, (void)domain, (void)id, (void)data;
}

static void CUPTIAPI on_request(uint8_t **buffer, size_t *size, size_t *limit)
{
    *size = 128 << 10;
    *buffer = malloc(*size);
    *limit = 0;
}

static void CUPTIAPI on_complete(CUcontext owner, uint32_t stream, uint8_t *buffer, size_t size, size_t valid)
{
    (void)owner, (void)stream, (void)size, (void)valid;
    free(buffer);
}

static void set_up(const char *floor)
{
    CUmodule module;
    CUpti_SubscriberHandle subscriber;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context));
    CHECK(cuModuleLoadData(&module, image) || cuModuleGetFunction(&function, module, "work"));
    CHECK(cuMemAlloc(&memory, 1 << 20));
    for (struct lane *lane = lanes; lane < lanes + MAX_THREADS; lane++)
        CHECK(cuStreamCreate(&lane->stream, CU_STREAM_NON_BLOCKING) || cuEventCreate(&lane->start, 0) ||
              cuEventCreate(&lane->end, 0));
    with_events = !strcmp(floor, "events");
    with_cupti = !strcmp(floor, "cupti");
    asks_device = with_events || with_cupti || !strcmp(floor, "light");
    if (with_cupti || !strcmp(floor, "stopped"))
        CHECK(cuptiSubscribe(&subscriber, on_call, NULL) || cuptiActivityRegisterCallbacks(on_request, on_complete));
    if (!with_cupti)
        return;
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    CHECK(cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch));
    CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
}

static double obey(const char *command, long first, long second)
{
    if (!strcmp(command, "launch"))
        return in_threads(first < MAX_THREADS ? (int)first : MAX_THREADS, launch, 0);
    if (!strcmp(command, "deep"))
        return in_threads(1, launch, DEPTH);
    if (!strcmp(command, "clock"))
        return in_threads(1, read_clock, 0);
    if (!strcmp(command, "graph"))
        return graph_cost(first);
    if (!strcmp(command, "step"))
        return in_threads(1, label_step, 0);
    if (!strcmp(command, "steps"))
        return many_steps(first);
    if (!strcmp(command, "records"))
        return record_cost();
    if (!strcmp(command, "flood"))
        return flood(first, second);
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    CHECK(strcmp(command, "unwind") != 0 || !library ||
          !(unwind = (__typeof__(unwind))dlsym(library, "unw_backtrace")));
    return in_threads(1, unwind_stack, DEPTH);
}

int main(int argc, char **argv)
{
    set_up(argc > 1 ? argv[1] : "");
    for (char line[128] = ""; fgets(line, sizeof line, stdin);) {
        char *rest = line + strcspn(line, " \n");
        *rest++ = '\0';
        long first = strtol(rest, &rest, 10);
        printf("%.1f\n", obey(line, first, strtol(rest, NULL, 10)));
        fflush(stdout);
        memset(line, 0, sizeof line);
    }
    return 0;
}
