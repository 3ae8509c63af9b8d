/* Switches the records off and on while two threads launch, and checks the id of every record that comes. */
#include <pthread.h>
#include <string.h>

#include "tests/gpu/probe/probe.h"

#define NODES 20
#define REMEMBERED (1 << 20)
#define WINDOW_SECONDS 0.0005
#define A_REPLAY (-1)

/* What each call launched, by the low bits of its id: a grid, or A_REPLAY. */
static struct launch {
    _Atomic uint32_t correlation;
    _Atomic int what, records;
} launches[REMEMBERED];

static __thread int launching;
static _Atomic long unannounced, mismatched, overlong;
static _Atomic bool stopping;
static CUgraphExec exec;

static bool by_launcher, tracing;
static long cycles_left, switches;
static double next_switch, switching_on, switching_off, longest_switch;

static void note_call(const CUpti_CallbackData *call)
{
    if (call->callbackSite != CUPTI_API_ENTER)
        return;
    struct launch *launch = &launches[call->correlationId % REMEMBERED];
    launch->what = launching;
    launch->records = 0;
    launch->correlation = call->correlationId;
}

static void check_record(const struct seen *record)
{
    struct launch *launch = &launches[record->correlation % REMEMBERED];
    int what = record->node ? A_REPLAY : record->grid;
    if (launch->correlation != record->correlation)
        unannounced++;
    else if (launch->what != what)
        mismatched++;
    else
        launch->records++;
    /* These kernels do nothing. */
    overlong += record->start && record->end > record->start + 1000000;
}

static void switch_if_due(void)
{
    double start = probe_seconds();
    if (start < next_switch || stopping)
        return;
    tracing = !tracing;
    probe_kinds(tracing);
    double end = probe_seconds();
    if (tracing)
        switching_on += end - start;
    else
        switching_off += end - start;
    if (switches++ && end - start > longest_switch)
        longest_switch = end - start;
    next_switch = end + WINDOW_SECONDS;
    if (!tracing && --cycles_left == 0)
        stopping = true;
}

static void *launch_eagerly(void *unused)
{
    CHECK(cuCtxSetCurrent(context));
    for (int i = 0; !stopping; i++) {
        launching = 1 + i % 97;
        probe_launch((unsigned)launching, 0);
        if (i % 16 == 0)
            CHECK(cuStreamSynchronize(stream));
        if (by_launcher)
            switch_if_due();
    }
    return unused;
}

static void *replay(void *unused)
{
    CUstream own;
    CHECK(cuCtxSetCurrent(context));
    CHECK(cuStreamCreate(&own, CU_STREAM_NON_BLOCKING));
    launching = A_REPLAY;
    while (!stopping) {
        CHECK(cuGraphLaunch(exec, own));
        CHECK(cuStreamSynchronize(own));
    }
    return unused;
}

static void count_replays(void)
{
    long whole = 0, partial = 0;
    for (size_t i = 0; i < REMEMBERED; i++) {
        if (launches[i].what != A_REPLAY || !launches[i].records)
            continue;
        whole += launches[i].records == NODES;
        partial += launches[i].records != NODES;
    }
    printf("whole_replays: %ld\npartial_replays: %ld\n", whole, partial);
}

void probe_switching(char **words)
{
    by_launcher = !strcmp(words[0], "launcher");
    long cycles = cycles_left = strtol(words[1], NULL, 10);
    probe_act("subscribe+callbacks+buffers");
    probe_open();
    exec = probe_instantiate(probe_capture(NODES, 1, false));
    client.on_call = note_call;
    client.on_record = check_record;
    pthread_t eager, replaying;
    CHECK(pthread_create(&eager, NULL, launch_eagerly, NULL));
    CHECK(pthread_create(&replaying, NULL, replay, NULL));
    while (!by_launcher && !stopping)
        switch_if_due();
    pthread_join(eager, NULL);
    pthread_join(replaying, NULL);
    probe_settle();
    printf("records: %ld\nunannounced: %ld\nmismatched: %ld\n", records, unannounced, mismatched);
    printf("untimed: %ld\noverlong: %ld\n", zero_times, overlong);
    count_replays();
    printf("on_us: %.0f\noff_us: %.0f\n", switching_on * 1e6 / (double)cycles, switching_off * 1e6 / (double)cycles);
    printf("longest_us: %.0f\n", longest_switch * 1e6);
}
