#include "collector/launch/collectives.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/state.h"
#include "collector/launch/stream_capture.h"
#include "common/map.h"

/* A digest is a polynomial in this, so that a whole graph can be added in one step. */
#define FACTOR 0x9e3779b97f4a7c15ULL
#define MOST_COMMUNICATORS 4096

struct communicator {
    uint64_t identity, children;
};

/* The calls on one channel that a graph holds. */
struct series {
    struct pulse_channel *channel;
    uint64_t count, digest, power;
};

struct captured {
    size_t count;
    struct series series[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map communicators, channels_by_key, graphs;
static struct pulse_channel channels[PULSE_CHANNELS];
static _Atomic bool any_captured;

static struct pulse_channel *find_channel(const struct pulse_channel *wanted)
{
    uint64_t key = hash_bytes(0, wanted, sizeof *wanted);
    struct pulse_channel *channel = map_get(&channels_by_key, key);
    if (channel)
        return channel;
    channel = &channels[channels_by_key.count];
    if (channels_by_key.count == PULSE_CHANNELS || !map_try_put(&channels_by_key, key, channel)) {
        bounds_count(BOUND_CHANNELS);
        return NULL;
    }
    *channel = *wanted;
    return channel;
}

/* A rank that never calls is the one to find, so its channel is there from the start. */
void collectives_name(const void *communicator, uint64_t identity, int rank, int ranks)
{
    struct communicator *fresh = identity ? calloc(1, sizeof *fresh) : NULL;
    pthread_mutex_lock(&lock);
    free(map_remove(&communicators, (uintptr_t)communicator));
    if (fresh && communicators.count < MOST_COMMUNICATORS &&
        map_try_put(&communicators, (uintptr_t)communicator, fresh))
        fresh->identity = identity;
    else
        free(fresh);
    if (identity && ranks > 1)
        find_channel(&(struct pulse_channel){identity, .rank = (uint32_t)rank, .ranks = (uint32_t)ranks});
    pthread_mutex_unlock(&lock);
}

uint64_t collectives_next_child(const void *parent)
{
    uint64_t identity = 0;
    pthread_mutex_lock(&lock);
    struct communicator *known = map_get(&communicators, (uintptr_t)parent);
    if (known) {
        known->children++;
        identity = hash_word(known->identity, known->children);
    }
    pthread_mutex_unlock(&lock);
    return identity;
}

static size_t size_of(size_t count)
{
    return sizeof(struct captured) + count * sizeof(struct series);
}

static struct series *find_series(CUgraph graph, struct pulse_channel *channel)
{
    struct captured *old = map_get(&graphs, (uintptr_t)graph);
    size_t count = old ? old->count : 0;
    for (size_t i = 0; i < count; i++)
        if (old->series[i].channel == channel)
            return &old->series[i];
    struct captured *longer = malloc(size_of(count + 1));
    if (!longer || !map_try_put(&graphs, (uintptr_t)graph, longer)) {
        free(longer);
        return NULL;
    }
    if (old)
        memcpy(longer, old, size_of(count));
    free(old);
    longer->count = count + 1;
    longer->series[count] = (struct series){.channel = channel, .power = 1};
    any_captured = true;
    return &longer->series[count];
}

static void run(const struct series *series)
{
    series->channel->count += series->count;
    series->channel->digest = series->channel->digest * series->power + series->digest;
}

static void add(struct pulse_channel *channel, uint64_t call, CUgraph graph)
{
    if (!graph) {
        run(&(struct series){channel, 1, call, FACTOR});
        return;
    }
    struct series *series = find_series(graph, channel);
    if (series)
        *series = (struct series){channel, series->count + 1, series->digest * FACTOR + call, series->power * FACTOR};
}

void collectives_count(const void *communicator, struct pulse_channel channel, uint64_t call, CUstream stream)
{
    CUgraph graph = NULL;
    if (state_capturing() && stream)
        graph = stream_capture_graph(stream);
    pthread_mutex_lock(&lock);
    const struct communicator *known = map_get(&communicators, (uintptr_t)communicator);
    struct pulse_channel *found = NULL;
    if (known) {
        channel.communicator = known->identity;
        found = find_channel(&channel);
    }
    if (found)
        add(found, call, graph);
    pthread_mutex_unlock(&lock);
}

void collectives_copy(const void *to, const void *from)
{
    if (!any_captured)
        return;
    pthread_mutex_lock(&lock);
    free(map_remove(&graphs, (uintptr_t)to));
    const struct captured *original = map_get(&graphs, (uintptr_t)from);
    struct captured *copy = original ? malloc(size_of(original->count)) : NULL;
    if (copy && map_try_put(&graphs, (uintptr_t)to, copy))
        memcpy(copy, original, size_of(original->count));
    else
        free(copy);
    pthread_mutex_unlock(&lock);
}

void collectives_replay(CUgraphExec exec)
{
    if (!any_captured || !state_started())
        return;
    pthread_mutex_lock(&lock);
    const struct captured *captured = map_get(&graphs, (uintptr_t)exec);
    for (size_t i = 0; captured && i < captured->count; i++)
        run(&captured->series[i]);
    pthread_mutex_unlock(&lock);
}

void collectives_describe(struct format_pulse *pulse)
{
    pthread_mutex_lock(&lock);
    memcpy(pulse->channels, channels, channels_by_key.count * sizeof *channels);
    pthread_mutex_unlock(&lock);
}
