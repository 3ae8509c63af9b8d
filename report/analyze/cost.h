/* The least work that one call of an operator needs, from its arguments alone. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_COST_H
#define KHOOK_REPORT_ANALYZE_COST_H

#include "report/analyze/peaks.h"

/* Below this many bytes a copy is all latency: its rate says nothing, and pinning would not help. */
#define COST_SMALLEST_COPY (64 << 10)

enum cost_kind {
    COST_UNKNOWN,
    COST_DEPENDS_ON_DATA, /* lengths, indices or routing in device memory decide the work */
    COST_GEMM,
    COST_CONVOLUTION,
    COST_ATTENTION,
    COST_MEMORY, /* norms, elementwise operators, reductions, cat and copies */
    COST_COLLECTIVE,
};

/* Amounts are whole numbers below 2^63, or NaN where they are unknown; json_double() writes those as null. */
struct cost {
    enum cost_kind kind;
    double flops;     /* a multiply-add is two */
    double bytes;     /* every input read once and every output written once; a collective's message */
    double bus_bytes; /* collectives: what crosses one GPU's links, as in nccl-tests */
    enum precision precision;
    struct {
        int64_t m, n, k, batch;
    } gemm;
};

struct cost cost_of(const struct profile_operator *op);
/* As cost_of(site->op), with what the library calls below it add. For a site with no operator the cost is unknown. */
struct cost cost_of_site(const struct profile_site *site);

/* The NCCL call, of more than one rank, that moves its data by this copy and not by a kernel. Else NULL. */
const struct profile_operator *cost_collective_of_copy(const struct profile_site *site);

/* The outputs that were seen, or else those that follow from the arguments (in `arena`, without strides).
 * NULL where they are neither. */
const struct profile_value *cost_outputs(const struct profile_operator *op, struct arena *arena, uint32_t *count);

#endif
