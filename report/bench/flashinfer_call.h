/* One call in the terms of FlashInfer-Bench: dense tensors with named axes, and a function that returns its results.
 * One thread. */
#ifndef KHOOK_REPORT_BENCH_FLASHINFER_CALL_H
#define KHOOK_REPORT_BENCH_FLASHINFER_CALL_H

#include "report/base/buffer.h"
#include "report/repro/plan.h"

#define FLASHINFER_MOST_RANK 8
#define FLASHINFER_MOST_OPERANDS 16

struct operand {
    const char *name;
    enum value_dtype dtype;
    bool is_output;
    bool is_scalar;
    double scalar;
    uint32_t rank;
    const char *axes[FLASHINFER_MOST_RANK];
    int64_t sizes[FLASHINFER_MOST_RANK];
    const int64_t *data; /* all its elements, or NULL for random ones */
};

struct bench_call {
    struct arena *arena;
    const char *op_type;
    struct buffer reference; /* Python; calls with the same one can share a definition */
    struct operand operands[FLASHINFER_MOST_OPERANDS];
    size_t count;
    bool axes_are_anonymous; /* each is named after its own tensor, so those that move together are to be joined */
    enum case_contents contents;
};

/* `axes` has `rank` names, separated by spaces. There is room. */
struct operand *flashinfer_add_tensor(struct bench_call *call, const char *name, enum value_dtype dtype,
                                      const char *axes, const int64_t *sizes);
void flashinfer_add_scalar(struct bench_call *call, const char *name, double value);
/* Begins the reference's function, whose parameters are the inputs so far. */
void flashinfer_begin_run(struct bench_call *call);
bool flashinfer_has_dtype(enum value_dtype dtype);

/* Each fills in the call from a case whose inputs have been prepared. NULL, or why the format cannot hold it. */
const char *flashinfer_describe_attention(struct bench_call *call, const struct repro_case *from);
const char *flashinfer_describe_experts(struct bench_call *call, const struct repro_case *from);
const char *flashinfer_describe_plain(struct bench_call *call, const struct repro_case *from);

#endif
