/* Attention over sequences of any length, and the cache that it reads: their geometry from a call's arguments, and the
 * lengths from a sample. One thread. */
#ifndef KHOOK_REPORT_ANALYZE_ATTENTION_H
#define KHOOK_REPORT_ANALYZE_ATTENTION_H

#include "report/analyze/role_call.h"

#define ATTENTION_MOST_SEQUENCES (1 << 20)
#define NO_WINDOW ROLE_LARGEST

/* A paged cache. An entry of a table or a list stands for `entry_tokens` slots, counted through the whole cache. */
struct kv_cache {
    int64_t entry_tokens;
    int64_t row_tokens; /* in one index of the tensor's first dimension */
    int64_t entries;    /* that it has room for */
};

struct attention {
    struct role_call call;
    int64_t sequences;
    uint32_t token_axis; /* of tensors that hold the sequences end to end */
    int64_t query_rows;  /* of all sequences, with any padding */
    int64_t heads, key_width, value_width;
    int64_t key_heads;
    bool heads_first;    /* keys and values end in [head, token, width] */
    bool latent;         /* a token's value is a part of its key */
    int64_t left, right; /* how many keys a query sees before and after its own; NO_WINDOW for all */
    bool from_top;       /* the first query stands at the first key; else the last at the last */
    bool paged;
    struct kv_cache cache;
};

/* `keys` counts all that the sequence has, with those of its queries. */
struct sequence {
    int64_t queries, keys;
};

static inline bool attention_is(const struct role_call *call)
{
    return call->layout->work <= WORK_ATTENTION_MERGE;
}

/* False where the arguments' sizes make no sense as attention. */
bool attention_read(struct attention *attention, const struct role_call *call);
/* Whether lengths alone do not tell its work. */
bool attention_has_own_mask(const struct role_call *call);
/* Of a cache write. */
bool attention_read_written_cache(struct kv_cache *cache, const struct role_call *call);

/* Fills in one for each sequence. Gives NULL, or what is wrong with the sample, as a clause. */
const char *attention_sequences(const struct attention *attention, const struct profile_sample *sample,
                                struct sequence *sequences);

/* How many of its keys lie in ROLE_KEYS. */
int64_t attention_stored_keys(const struct attention *attention, struct sequence sequence);
/* The first key that any of its queries sees. */
int64_t attention_first_seen(const struct attention *attention, struct sequence sequence);

#endif
