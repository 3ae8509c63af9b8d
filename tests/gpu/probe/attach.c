/* Attaching CUPTI to a process whose graphs are older, and leaving again. */
#include <pthread.h>
#include <string.h>

#include "tests/gpu/probe/probe.h"

#define ATTACH "subscribe+callbacks+buffers+records"
#define DETACH "settle+no-records+settle+finalize"
#define NODES 500

static CUgraphExec busy;
static _Atomic bool stopping;
static _Atomic long replays;
static double longest_replay;

static void *keep_replaying(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    while (!stopping) {
        double start = probe_seconds();
        CHECK(cuGraphLaunch(busy, stream));
        CHECK(cuStreamSynchronize(stream));
        double took = probe_seconds() - start;
        if (replays++ && took > longest_replay)
            longest_replay = took;
    }
    return unused;
}

static void wait_for_replays(long count)
{
    for (long wanted = replays + count; replays < wanted;)
        sched_yield();
}

static void attach_beside_replays(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, keep_replaying, NULL));
    wait_for_replays(5);
    double start = probe_seconds();
    probe_act(ATTACH);
    printf("attach_ms: %.1f\n", (probe_seconds() - start) * 1e3);
    wait_for_replays(5);
    stopping = true;
    pthread_join(thread, NULL);
    printf("longest_replay_ms: %.1f\n", longest_replay * 1e3);
}

/* A kernel, then a child graph of two. Its first node is destroyed, which leaves a gap in the order of creation. */
static CUgraph with_gap_and_child(void)
{
    CUgraph graph;
    CUgraphNode gone, first, nested;
    unsigned long long zero = 0;
    void *arguments[] = {&zero};
    CUDA_KERNEL_NODE_PARAMS kernel = {spin, 21, 1, 1, 32, 1, 1, 0, arguments, NULL, NULL, NULL};
    CHECK(cuGraphCreate(&graph, 0));
    CHECK(cuGraphAddKernelNode(&gone, graph, NULL, 0, &kernel));
    CHECK(cuGraphDestroyNode(gone));
    CHECK(cuGraphAddKernelNode(&first, graph, NULL, 0, &kernel));
    CHECK(cuGraphAddChildGraphNode(&nested, graph, &first, 1, probe_capture(2, 31, false)));
    return graph;
}

static void replay(const char *label, CUgraphExec exec)
{
    CHECK(cuGraphLaunch(exec, stream));
    probe_collect(label);
}

void probe_attach(char **words)
{
    bool late = !strcmp(words[0], "late");
    if (!late)
        probe_act(ATTACH);
    probe_open();
    CUgraphExec replayed = probe_instantiate(probe_capture(3, 1, true));
    CUgraphExec fresh = probe_instantiate(probe_capture(3, 11, true));
    CUgraphExec nested = probe_instantiate(with_gap_and_child());
    for (long graphs = strtol(words[1], NULL, 10); graphs > 0; graphs--) {
        busy = probe_instantiate(probe_capture(NODES, 1, false));
        CHECK(cuGraphLaunch(busy, stream));
    }
    CHECK(cuGraphLaunch(replayed, stream));
    if (late)
        attach_beside_replays();
    probe_settle();
    records = 0;
    replay("replayed_before", replayed);
    replay("never_replayed", fresh);
    replay("gap_and_child", nested);
}

static double best_ns_per_node(void)
{
    double best = 1e9;
    for (int round = 0; round < 30; round++) {
        double start = probe_seconds();
        CHECK(cuGraphLaunch(busy, stream));
        double took = probe_seconds() - start;
        CHECK(cuStreamSynchronize(stream));
        if (took < best)
            best = took;
    }
    return best * 1e9 / NODES;
}

/* The records of one replay that have a time and bear its id. */
static long joined_records(void)
{
    records = 0;
    CHECK(cuGraphLaunch(busy, stream));
    uint32_t correlation = last_correlation;
    probe_settle();
    long joined = 0;
    for (long i = 0; i < records && i < SEEN_KEPT; i++)
        joined += seen[i].correlation == correlation && seen[i].start;
    return joined;
}

void probe_cycles(char **words)
{
    probe_open();
    busy = probe_instantiate(probe_capture(NODES, 1, false));
    printf("before_ns_per_node: %.0f\n", best_ns_per_node());
    long cycles = strtol(words[0], NULL, 10), joined = 0, records_seen = 0, first_mb = 0;
    double attaching = 0, detaching = 0;
    for (long cycle = 0; cycle < cycles; cycle++) {
        double start = probe_seconds();
        probe_act(ATTACH);
        attaching += probe_seconds() - start;
        for (int i = 0; i < 3; i++) {
            joined += joined_records();
            records_seen += records;
        }
        start = probe_seconds();
        probe_act(DETACH);
        detaching += probe_seconds() - start;
        if (!cycle)
            first_mb = probe_resident_mb();
    }
    printf("after_ns_per_node: %.0f\n", best_ns_per_node());
    printf("launched: %ld\nrecords: %ld\njoined: %ld\n", cycles * 3 * NODES, records_seen, joined);
    printf("attach_ms: %.1f\ndetach_ms: %.1f\n", attaching * 1e3 / (double)cycles, detaching * 1e3 / (double)cycles);
    printf("growth_mb: %ld\n", probe_resident_mb() - first_mb);
}
