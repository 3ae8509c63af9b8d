/* What a stream capture shows of the calls that could be sampled at a replay, and of the memory that the graph may
 * write. Only under KHOOK_VALUES. Any thread. */
#ifndef KHOOK_COLLECTOR_LAUNCH_SAMPLE_CAPTURE_H
#define KHOOK_COLLECTOR_LAUNCH_SAMPLE_CAPTURE_H

#include "collector/cuda/driver.h"
#include "collector/launch/sample_call.h"

/* The calls of a graph that have the same arguments, and the same lengths at the same addresses: a model's layers. */
struct graph_call {
    struct graph_call *next;
    uint64_t identity, key;
    enum operator_number op;
    uint32_t calls, nodes;
    bool shares_operator; /* with other calls, from whose times its own cannot be told */
    struct sample_plan plan;
    uint64_t allocations[SAMPLE_MOST_TENSORS]; /* for sample_replay.c */
    uint32_t word_count;
    uint64_t words[];
};

static inline size_t graph_call_size(const struct graph_call *call)
{
    return sizeof *call + call->word_count * sizeof *call->words;
}

/* After a launch into a capture, under a framework's operator. `op` is 0 where the call has none of its own. */
void sample_capture_note_node(CUgraph graph, CUgraphNode node, const struct sample_call *call, enum operator_number op);

/* At the end of such a call. */
void sample_capture_note_outputs(CUgraph graph, const struct sample_call *outputs);

void sample_capture_forget_graph(CUgraph graph);
/* A node's parameters are being changed. */
void sample_capture_forget_node(CUgraphNode node);

/* At the graph's first instantiation: its calls whose deciding tensors no node may write, for the caller to free. */
struct graph_call *sample_capture_finish(CUgraph graph);

void sample_capture_free_calls(struct graph_call *calls);

#endif
