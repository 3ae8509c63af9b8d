/* A call whose arguments and index tensors are being worked out for a reproducer. One thread. */
#ifndef KHOOK_REPORT_REPRO_DRAFT_H
#define KHOOK_REPORT_REPRO_DRAFT_H

#include "report/analyze/attention.h"
#include "report/repro/plan.h"

/* More would take a reproducer longer to read than to run. */
#define DRAFT_MOST_ELEMENTS (1 << 24)

struct draft {
    struct arena *arena;
    struct profile_operator *op;
    struct role_call call; /* of `op`, whose changes it sees */
    struct profile_sample sample;
    struct sample_tensor *tensors;
    uint32_t grid[3];
    bool sampled; /* it began with the contents of a sample */

    /* What is wished for. */
    struct batch_change change;
    int64_t usual_context;
    bool in_graph;      /* so its tensors are buffers, whose sizes say little */
    bool needs_grid;    /* `grid` is that of a call of another size */
    int64_t cache_rows; /* set to the cache's first size as it was, if that is changed */
};

/* `sample` may be NULL. The operator has roles. */
void draft_start(struct draft *draft, const struct profile_operator *op, const struct profile_sample *sample,
                 struct arena *arena);
void draft_drop_contents(struct draft *draft);

/* Each does nothing where the call has no such argument. */
void draft_resize(struct draft *draft, enum role role, uint32_t axis, int64_t size);
void draft_grow(struct draft *draft, enum role role, uint32_t axis, int64_t size);
void draft_set_integer(struct draft *draft, enum role role, int64_t value);
void draft_set_text(struct draft *draft, enum role role, const char *text);
void draft_resize_argument(struct draft *draft, uint32_t position, uint32_t axis, int64_t size);

/* Whether the call reads this index tensor, and it has no contents yet. */
bool draft_lacks(const struct draft *draft, enum role role);
/* Gives it contents, all zero, for the caller to fill in. */
int64_t *draft_fill(struct draft *draft, enum role role, int64_t rows, int64_t columns);

/* NULL if the batch can be changed; else why not. */
const char *draft_fixed_batch(const struct draft *draft);

/* Numbers the entries of that tensor anew, and cuts the cache down to them, if it is large; or makes room for them. */
void draft_fit_cache(struct draft *draft, enum role entries, const struct kv_cache *cache);

#endif
