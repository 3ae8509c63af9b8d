/* The work that one sample stands for. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_SAMPLE_WORK_H
#define KHOOK_REPORT_ANALYZE_SAMPLE_WORK_H

#include "report/analyze/cost.h"
#include "report/analyze/role_call.h"

typedef VECTOR(int64_t) amount_list;

struct sample_work {
    const char *fault; /* why its contents cannot be those of this call, as a clause; then nothing else is set */
    struct cost cost;
    bool has_roles;
    bool is_idle;         /* it has no token, as in an engine's dummy runs */
    int64_t tokens;       /* queries, tokens written to the cache, or rows routed */
    amount_list contexts; /* of attention: the keys of each sequence that has queries */
    amount_list loads;    /* the rows of each expert or group */
};

/* `op` is the operator that the sample is said to be of. */
struct sample_work sample_work_of(const struct profile_sample *sample, const struct profile_operator *op);
void sample_work_free(struct sample_work *work);

#endif
