/* What CUPTI and events cost, and whether CUPTI lasts. */
#include <string.h>
#include <unistd.h>

#include "tests/gpu/probe/probe.h"

#define LAUNCHES 500
#define ROUNDS 40

static CUevent events[2 * LAUNCHES];
static bool with_events;
static CUgraphExec exec;

static void launch_many(bool dependent)
{
    unsigned long long zero = 0;
    void *arguments[] = {&zero};
    CUlaunchAttribute overlap = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION};
    overlap.value.programmaticStreamSerializationAllowed = 1;
    CUlaunchConfig config = {1, 1, 1, 32, 1, 1, 0, stream, &overlap, dependent};
    for (size_t i = 0; i < LAUNCHES; i++) {
        if (with_events)
            CHECK(cuEventRecord(events[2 * i], stream));
        CHECK(cuLaunchKernelEx(&config, spin, arguments, NULL));
        if (with_events)
            CHECK(cuEventRecord(events[2 * i + 1], stream));
    }
}

static void time_launches(const char *label, bool graph, bool dependent)
{
    double host = 1e9, whole = 1e9;
    for (int round = 0; round < ROUNDS; round++) {
        double start = probe_seconds();
        if (graph)
            CHECK(cuGraphLaunch(exec, stream));
        else
            launch_many(dependent);
        double launched = probe_seconds() - start;
        CHECK(cuStreamSynchronize(stream));
        double finished = probe_seconds() - start;
        host = launched < host ? launched : host;
        whole = finished < whole ? finished : whole;
    }
    printf("%s_ns_per_kernel: host %.0f whole %.0f\n", label, host * 1e9 / LAUNCHES, whole * 1e9 / LAUNCHES);
}

#define TIME_QUERY(call)                                                                        \
    do {                                                                                        \
        double start = probe_seconds();                                                         \
        for (int i = 0; i < 100000; i++)                                                        \
            call;                                                                               \
        printf(" %.*s %.0f", (int)strcspn(#call, "("), #call, (probe_seconds() - start) * 1e4); \
    } while (0)

static void time_queries(void)
{
    CUdevice device;
    CUcontext current;
    CUstreamCaptureStatus status;
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned long long id = 0;
    void *results[] = {&id};
    printf("query_ns:");
    TIME_QUERY(cuCtxGetDevice(&device));
    TIME_QUERY(cuCtxGetCurrent(&current));
    TIME_QUERY(cuStreamIsCapturing(stream, &status));
    TIME_QUERY(cuStreamGetId(stream, &id));
    TIME_QUERY(cuStreamGetCtx(stream, &current));
    TIME_QUERY(cuPointerGetAttributes(1, &wanted, results, memory));
    printf("\n");
}

void probe_overhead(char **words)
{
    const char *mode = words[0];
    bool both = !strcmp(mode, "both") || !strcmp(mode, "whole");
    if (both || !strcmp(mode, "callbacks"))
        probe_callbacks();
    if (both || !strcmp(mode, "activity"))
        probe_activity(true);
    if (!strcmp(mode, "whole"))
        CHECK(cuptiActivityEnable(CUPTI_ACTIVITY_KIND_GRAPH_TRACE));
    probe_open();
    with_events = !strcmp(mode, "events");
    for (int i = 0; with_events && i < 2 * LAUNCHES; i++)
        CHECK(cuEventCreate(&events[i], CU_EVENT_DEFAULT));
    CHECK(cuGraphInstantiate(&exec, probe_capture(LAUNCHES, 1, false), 0));
    time_launches("eager", false, false);
    time_launches("dependent", false, true);
    time_launches("graph", true, false);
    time_queries();
}

/* One process goes through the states, so that they are compared with nothing else changed. */
void probe_states(char **words)
{
    probe_open();
    exec = probe_instantiate(probe_capture(LAUNCHES, 1, false));
    for (int step = 0; words[step]; step++) {
        char label[32];
        probe_act(words[step]);
        snprintf(label, sizeof label, "%d_eager", step);
        time_launches(label, false, false);
        snprintf(label, sizeof label, "%d_graph", step);
        time_launches(label, true, false);
    }
}

/* Whole-graph records off and on again, for a graph that was instantiated under them. */
void probe_whole(char **words)
{
    (void)words;
    probe_act("subscribe+callbacks+buffers+records+whole");
    probe_open();
    CUgraphExec small = probe_instantiate(probe_capture(3, 1, false));
    probe_collect("set_up");
    const char *steps[][2] = {{"on", "nothing"}, {"off", "no-whole"}, {"on_again", "whole"}, {"off_again", "no-whole"}};
    for (size_t i = 0; i < sizeof steps / sizeof *steps; i++) {
        probe_act(steps[i][1]);
        CHECK(cuGraphLaunch(small, stream));
        probe_collect(steps[i][0]);
    }
}

long probe_resident_mb(void)
{
    char text[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (file && !fgets(text, sizeof text, file))
        text[0] = '\0';
    if (file)
        fclose(file);
    return strtol(text + strcspn(text, " "), NULL, 10) * getpagesize() >> 20;
}

void probe_soak(char **words)
{
    long nodes = strtol(words[0], NULL, 10);
    bool copies = !strcmp(words[1], "copies");
    size_t pool_limit = strtoul(words[2], NULL, 10);
    size_t size = sizeof pool_limit, free_before = 0, free_after = 0, total = 0;
    if (pool_limit)
        CHECK(cuptiActivitySetAttribute(CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT, &size, &pool_limit));
    probe_callbacks();
    probe_activity(copies);
    probe_open();
    CHECK(cuGraphInstantiate(&exec, probe_capture(1000, 1, true), 0));
    CHECK(cuMemGetInfo(&free_before, &total));
    long before = probe_resident_mb(), launched = 0;
    double start = probe_seconds();
    for (; launched < nodes; launched += copies ? 1200 : 1000) {
        CHECK(cuGraphLaunch(exec, stream));
        if (launched % 120000 == 0) {
            CHECK(cuStreamSynchronize(stream));
            CHECK(cuptiActivityFlushAll(0));
        }
    }
    CHECK(cuStreamSynchronize(stream));
    CHECK(cuptiActivityFlushAll(0));
    CHECK(cuMemGetInfo(&free_after, &total));
    printf("launched: %ld\nrecords: %ld\nuntimed: %ld\nfirst_untimed: %ld\n", launched, records, zero_times,
           first_zero_at);
    printf("growth_mb: device %ld host %ld\nseconds: %.1f\n", (long)(free_before - free_after) >> 20,
           probe_resident_mb() - before, probe_seconds() - start);
}
