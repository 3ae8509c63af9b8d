/* What khook has seen of each of cuDNN's backend descriptors. An execution plan cannot be asked what it computes, and
 * the descriptors that it was built from are usually gone when it runs, so each one's content is copied into those
 * that are built from it.
 *
 * Any thread. A shadow belongs to whoever may use its descriptor: cuDNN allows no use of one while it is being changed
 * or destroyed. Only the table is locked, a bucket at a time. */
#ifndef KHOOK_PRELOAD_LIBRARIES_DNN_SHADOW_H
#define KHOOK_PRELOAD_LIBRARIES_DNN_SHADOW_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define DNN_MAX_RANK 12
#define DNN_FIELD_WORDS (1 + 2 * DNN_MAX_RANK)
#define DNN_DEQUANTIZE "block_scale_dequantize"

/* One named value of an operation. */
struct dnn_field {
    const char *name;
    uint8_t
        position; /* among the operation's fields, so that the order in which a program sets them is of no account */
    bool is_virtual;
    uint8_t word_count;
    int64_t tensor_id;
    uint64_t words[DNN_FIELD_WORDS];
};

/* An operation graph as the arguments of an operator. It never changes, and the last user frees it. */
struct dnn_graph {
    _Atomic unsigned users;
    uint32_t signature;
    bool cut;
    uint32_t word_count;
    uint64_t words[];
};

struct dnn_shadow {
    const void *descriptor;
    struct dnn_shadow *next;

    /* A tensor. */
    int64_t id; /* unique in its graph */
    int64_t sizes[DNN_MAX_RANK], strides[DNN_MAX_RANK];
    uint8_t rank, stride_count, dtype, alignment;
    bool is_virtual, on_host;

    /* An operation, or the descriptor of its settings. */
    const char *operation;
    bool leads; /* it is what the graph is for, and the others are fused around it */
    struct dnn_field *fields;
    unsigned field_count;

    /* A graph, and the heuristics, engines, configurations and plans that come from it. */
    struct dnn_graph *graph;

    /* A variant pack. */
    bool overrides_shapes;
};

/* NULL if there is none. */
struct dnn_shadow *dnn_shadow_find(const void *descriptor);

/* Makes one if there is none. NULL without memory. */
struct dnn_shadow *dnn_shadow_make(const void *descriptor);

void dnn_shadow_forget(const void *descriptor);

/* Replaces the field at the same position. */
void dnn_shadow_set_field(struct dnn_shadow *shadow, const struct dnn_field *field);

/* `graph` may be NULL. */
void dnn_shadow_set_graph(struct dnn_shadow *shadow, struct dnn_graph *graph);

/* The graph of these operations' descriptors, with no user yet. NULL without memory. */
struct dnn_graph *dnn_graph_build(const void *const *operations, int64_t count);

#endif
