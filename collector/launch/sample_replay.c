#include "collector/launch/sample_replay.h"

#include <pthread.h>
#include <stdlib.h>

#include "collector/base/bounds.h"
#include "collector/base/debug.h"
#include "collector/launch/sample_capture.h"
#include "collector/launch/sample_copy.h"
#include "collector/site/site.h"
#include "common/map.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map calls_by_exec;
static size_t call_count;
static _Atomic bool any_adopted;

/* The driver never gives two allocations the same id. 0 where nothing is mapped. */
static uint64_t allocation_at(uint64_t address)
{
    CUpointer_attribute wanted[] = {CU_POINTER_ATTRIBUTE_MAPPED, CU_POINTER_ATTRIBUTE_BUFFER_ID};
    unsigned long long mapped = 0, id = 0;
    void *results[] = {&mapped, &id};
    return DRIVER(cuPointerGetAttributes, 2, wanted, results, address) || !mapped ? 0 : id + 1;
}

/* A tensor is smaller than any mapping, so it lies in two at most. */
static uint64_t allocation_of(const struct planned_tensor *tensor)
{
    uint64_t first = allocation_at(tensor->address), last = allocation_at(planned_end(tensor) - 1);
    return first && last ? hash_word(first, last) | 1 : 0;
}

static size_t count_calls(const struct graph_call *call)
{
    size_t count = 0;
    for (; call; call = call->next)
        count++;
    return count;
}

void sample_replay_forget(CUgraphExec exec)
{
    if (!any_adopted)
        return;
    pthread_mutex_lock(&lock);
    struct graph_call *calls = map_remove(&calls_by_exec, (uintptr_t)exec);
    call_count -= count_calls(calls);
    pthread_mutex_unlock(&lock);
    sample_capture_free_calls(calls);
}

void sample_replay_adopt(CUgraphExec exec, CUgraph graph)
{
    sample_replay_forget(exec);
    struct graph_call *calls = sample_capture_finish(graph);
    if (!calls)
        return;
    for (struct graph_call *call = calls; call; call = call->next)
        for (uint32_t i = 0; i < call->plan.tensor_count; i++)
            if (planned_bytes(&call->plan.tensors[i]))
                call->allocations[i] = allocation_of(&call->plan.tensors[i]);
    any_adopted = true;
    pthread_mutex_lock(&lock);
    bool kept = call_count < LIMIT_SAMPLE_REPLAY_CALLS && map_try_put(&calls_by_exec, (uintptr_t)exec, calls);
    call_count += kept ? count_calls(calls) : 0;
    pthread_mutex_unlock(&lock);
    if (!kept) {
        bounds_count(BOUND_SAMPLES);
        sample_capture_free_calls(calls);
    }
}

/* False if a tensor that decides the work is no longer where it was. */
static bool leave_out_what_is_gone(struct graph_call *call)
{
    for (uint32_t i = 0; i < call->plan.tensor_count; i++) {
        struct planned_tensor *tensor = &call->plan.tensors[i];
        if (!planned_bytes(tensor) || (call->allocations[i] && allocation_of(tensor) == call->allocations[i]))
            continue;
        DEBUG("values", "a tensor of operator %u in a graph has been freed or unmapped", call->op);
        if (!sample_call_leave_out(tensor, ABSENCE_IN_GRAPH))
            return false;
    }
    return true;
}

static void take_sample(struct graph_call *call, struct sample_slot slot, CUstream stream,
                        const struct sample_order *launch, bool has_timed_nodes)
{
    struct sample_order order = *launch;
    order.head.op = call->op;
    order.head.word_count = call->word_count;
    order.head.tensor_count = call->plan.tensor_count;
    order.words = call->words;
    order.plan = &call->plan;
    order.slot = slot;
    order.executions = has_timed_nodes && !call->shares_operator ? call->nodes : 0;
    order.calls = call->calls ? call->calls : 1;
    struct sample_flight *flight = leave_out_what_is_gone(call) ? sample_copy(&order, stream) : NULL;
    if (flight)
        sample_flight_close(flight);
}

void sample_replay(CUgraphExec exec, CUstream stream, const struct sample_order *launch, bool has_timed_nodes)
{
    /* The calls that are drawn are copied, since the driver is never called under the lock. */
    struct graph_call *drawn[LIMIT_SAMPLE_GRAPH_CALLS];
    struct sample_slot slots[LIMIT_SAMPLE_GRAPH_CALLS];
    size_t count = 0;
    uint8_t phase = site_info(launch->head.site)->phase;
    pthread_mutex_lock(&lock);
    for (const struct graph_call *call = map_get(&calls_by_exec, (uintptr_t)exec); call; call = call->next) {
        drawn[count] = sample_call_draw(call->key, true, phase, &slots[count]) ? malloc(graph_call_size(call)) : NULL;
        if (drawn[count])
            memcpy(drawn[count++], call, graph_call_size(call));
    }
    pthread_mutex_unlock(&lock);
    for (size_t i = 0; i < count; i++) {
        take_sample(drawn[i], slots[i], stream, launch, has_timed_nodes);
        free(drawn[i]);
    }
}
