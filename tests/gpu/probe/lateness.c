/* How late records come from a GPU that always has work in flight, with a flush from another thread four times a
 * second. A step of 10 ms is queued before the one ahead of it is waited for. */
#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "tests/gpu/probe/probe.h"

#define STEP_NS 10000000
#define NODES 4
#define FLUSH_PERIOD_US 250000
#define MOST_FILLERS 100000

static _Atomic bool stopping;
static _Atomic long timed;
static _Atomic uint64_t latest;
static bool filling;
static long fills, fillers;
static double filling_seconds;

static void note_record(const struct seen *record)
{
    uint64_t now = 0;
    CHECK(cuptiGetTimestamp(&now));
    if (!strcmp(record->name, "other") || !record->start)
        return;
    timed++;
    if (now > record->end && now - record->end > latest)
        latest = now - record->end;
}

/* Makes records of a call that does no work, until CUPTI asks for the next buffer. */
static void fill_buffer(void)
{
    double start = probe_seconds();
    long before = buffers_requested;
    int devices = 0;
    if (!fills)
        CHECK(cuptiActivityEnableDriverApi(CUPTI_DRIVER_TRACE_CBID_cuDeviceGetCount, 1));
    for (int i = 0; i < MOST_FILLERS && buffers_requested == before; i++, fillers++)
        CHECK(cuDeviceGetCount(&devices));
    fills++;
    filling_seconds += probe_seconds() - start;
}

static void *keep_flushing(void *unused)
{
    while (!stopping) {
        usleep(FLUSH_PERIOD_US);
        CHECK(cuptiActivityFlushAll(0));
        if (filling)
            fill_buffer();
    }
    return unused;
}

static void launch_nodes(void)
{
    for (int i = 0; i < NODES; i++)
        probe_launch(1, STEP_NS / NODES);
}

static CUgraphExec capture_step(void)
{
    CUgraph graph;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_nodes();
    CHECK(cuStreamEndCapture(stream, &graph));
    return probe_instantiate(graph);
}

/* With a fourth word, "fill", the flushing thread fills the open buffer after each flush, as khook does. */
void probe_lateness(char **words)
{
    bool whole = !strcmp(words[0], "whole"), eager = !strcmp(words[0], "eager");
    filling = words[3];
    probe_act("subscribe+callbacks");
    probe_act(words[2]);
    probe_act(whole ? "buffers+records+whole" : "buffers+records");
    probe_open();
    CUgraphExec exec = capture_step();
    CUevent done[2];
    for (int i = 0; i < 2; i++)
        CHECK(cuEventCreate(&done[i], CU_EVENT_DISABLE_TIMING));
    probe_settle();
    client.on_record = note_record;
    pthread_t flusher;
    CHECK(pthread_create(&flusher, NULL, keep_flushing, NULL));
    long steps = 0;
    for (double end = probe_seconds() + strtod(words[1], NULL); probe_seconds() < end; steps++) {

        if (eager)
            launch_nodes();
        else
            CHECK(cuGraphLaunch(exec, stream));
        CHECK(cuEventRecord(done[steps % 2], stream));
        CHECK(cuEventSynchronize(done[(steps + 1) % 2]));
    }
    stopping = true;
    pthread_join(flusher, NULL);
    probe_settle();
    printf("launched: %ld\ntimed: %ld\n", whole ? steps : steps * NODES, timed);
    printf("latest_ms: %.0f\nbuffers: %ld\n", (double)latest / 1e6, buffers_requested);
    if (fills)
        printf("fill: %ld calls in %.0f us\n", fillers / fills, filling_seconds * 1e6 / (double)fills);
}
