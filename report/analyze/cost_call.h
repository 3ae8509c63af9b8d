/* What the cost rules share: one call being worked out, and ways to read its arguments. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_COST_CALL_H
#define KHOOK_REPORT_ANALYZE_COST_CALL_H

#include "report/analyze/cost.h"

#define SHAPE_MAX_RANK 16

struct shape {
    uint32_t rank;
    int64_t sizes[SHAPE_MAX_RANK];
    enum value_dtype dtype;
};

struct cost_call {
    const struct profile_operator *op;
    const int *at; /* the rule's positions */
    struct cost cost;
    bool has_output; /* the operator has exactly one, and this is it */
    struct shape output;
};

/* Framework operators are read by position, which is all that an imported trace has. */
struct cost_rule {
    const char *names; /* whole names, separated by spaces; without a namespace they are aten's, in place or not */
    void (*work_out)(struct cost_call *call);
    int at[6]; /* positions of arguments, or the rule's other constants; NOWHERE where the operator has none */
};

#define NOWHERE (-1)

/* Each table ends with a row that has no names. */
extern const struct cost_rule cost_rules_compute[], cost_rules_memory[];
/* cuBLAS, cuDNN and NCCL calls, and a trace's record of a collective. False for any other operator. */
bool cost_library(struct cost_call *call);
/* Those of ggml, XLA, CUTLASS and cuFFT, and some of FlashInfer's. False for any other operator. */
bool cost_programs(struct cost_call *call);
/* Inductor's pointwise and reduction kernels. False for any other operator. */
bool cost_inductor(struct cost_call *call);
/* For an operator that no rule knows. */
bool cost_depends_on_data(const struct profile_operator *op);

/* These give NULL, or false, for an argument that is absent, of another kind, or not the same in every call. */
const struct profile_value *call_value(const struct cost_call *call, int position);
const struct profile_value *call_tensor(const struct cost_call *call, int position);
const struct profile_value *call_named_tensor(const struct cost_call *call, const char *name);
int64_t call_named_size(const struct cost_call *call, const char *name, int64_t otherwise);
bool value_integer(const struct profile_value *value, int64_t *integer);
bool value_is_zero(const struct profile_value *value);

void call_set_product(struct cost_call *call, int64_t m, int64_t n, int64_t k, int64_t batch, enum value_dtype dtype);
/* Operands of different widths are multiplied at the rate of the wider. `b` may be NULL. */
enum value_dtype value_wider_dtype(const struct profile_value *a, const struct profile_value *b);

/* Sets the output's shape, and adds its bytes to the cost. */
void call_set_output(struct cost_call *call, const struct shape *shape);

struct shape shape_of(const struct profile_value *tensor);
double shape_elements(const struct shape *shape);
double shape_bytes(const struct shape *shape);

/* A tensor's or a list of tensors' bytes in device memory; an element that is broadcast counts once. 0 for NULL and
 * for other values, NaN where they cannot be told. */
double value_bytes(const struct profile_value *value);
double tensor_elements(const struct profile_value *tensor);

double dtype_bytes(enum value_dtype dtype); /* NaN for an unknown one */
enum precision dtype_precision(enum value_dtype dtype);
bool dtype_is_complex(enum value_dtype dtype);
bool dtype_is_floating(enum value_dtype dtype);

#endif
