/* An open call as sampling sees it: which stratum it belongs to, whether it is drawn, and what to copy of it. Any
 * thread. Only a call that is drawn costs more than a pass over its arguments. */
#ifndef KHOOK_COLLECTOR_LAUNCH_SAMPLE_CALL_H
#define KHOOK_COLLECTOR_LAUNCH_SAMPLE_CALL_H

#include "collector/tally/sample_plan.h"

/* What sampling keeps in a scope. */
struct sample_marks {
    struct sample_flight *flight;
    void *graph;  /* that the call is being captured into */
    bool decided; /* its first kernel has been launched */
};

struct sample_call {
    enum signature_number signature;
    const uint64_t *words;
    const uint64_t *addresses; /* beside the words, as values.h has them */
    size_t count;
    bool cut;
    struct sample_marks *marks;
};

/* What calls of one stratum share, whatever their phase. 0 if there is nothing to sample. */
uint64_t sample_call_key(const struct sample_call *call);

/* Counts one more call, and says whether to sample it. At any time, each call so far is as likely as any other to be
 * among those kept, so ever fewer are drawn. */
bool sample_call_draw(uint64_t key, bool in_graph, uint8_t phase, struct sample_slot *slot);

/* False if there is nothing to copy. `every_tensor` adds the integer tensors without a role. */
bool sample_call_plan(const struct sample_call *call, bool every_tensor, struct sample_plan *plan);

/* Gives up a tensor of the plan. False if the sample is then of no use. */
bool sample_call_leave_out(struct planned_tensor *tensor, enum format_absence absence);

/* Calls `visit` with the bytes that each tensor on the GPU spans, but for those whose role says they are only read. */
void sample_call_each_written(const struct sample_call *call, void (*visit)(void *context, uint64_t from, uint64_t to),
                              void *context);

#endif
