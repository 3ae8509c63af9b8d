/* Which argument of an operator plays which part, where the contents of small integer tensors decide its work. The
 * library samples by this table, and the command's costs and reproducers read it. Any thread. */
#ifndef KHOOK_COMMON_ROLES_H
#define KHOOK_COMMON_ROLES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum role {
    /* Index tensors, of which a sample holds the contents. Those up to ROLE_LAST_DECIDING say how much work there is,
     * and the others only where its data lie, or how it is split. */
    ROLE_QUERY_OFFSETS, /* where each sequence's queries begin, and where the last one's end */
    ROLE_QUERY_LENGTHS,
    ROLE_KEY_OFFSETS, /* likewise, in the keys or in ROLE_SLOT_LIST */
    ROLE_KEY_LENGTHS,
    ROLE_SLOTS,        /* where in the cache each token goes; negative for padding */
    ROLE_CHOICES,      /* the experts of each token */
    ROLE_PADDED_COUNT, /* how much of ROLE_SORTED_ROWS is in use */
    ROLE_SORTED_ROWS,  /* the routed rows by expert, padded to whole tiles with ROLE_ROUTED */
    ROLE_TILE_EXPERTS, /* each tile's expert; negative for one on another rank */
    ROLE_GROUP_ENDS,
    ROLE_LAST_DECIDING = ROLE_GROUP_ENDS,
    ROLE_PAGE_TABLE, /* a row of pages for each sequence */
    ROLE_SLOT_LIST,  /* the cache's slot for each key */
    ROLE_SPLITS,     /* into how many parts each sequence's keys are cut */
    ROLE_LAST_INDEX = ROLE_SPLITS,

    /* Tensors whose sizes matter. */
    ROLE_INPUT,      /* queries, the keys to be cached, or a product's left side */
    ROLE_INPUT_REST, /* the other part of a latent query; the values to be cached */
    ROLE_KEYS,
    ROLE_VALUES,
    ROLE_NEW_KEYS, /* those of the queries' own tokens, where the cache has only the ones before */
    ROLE_NEW_VALUES,
    ROLE_WEIGHTS,
    ROLE_LAST_WEIGHTS, /* of the second product, where one call does both */
    ROLE_OUTPUT,
    ROLE_PARTIALS, /* [sequence, head, split, ...] */
    ROLE_SCHEDULE, /* FlashAttention 3's plan, which its get_scheduler_metadata works out from the lengths */
    ROLE_LAST_TENSOR = ROLE_SCHEDULE,

    /* Numbers. */
    ROLE_CAUSAL,
    ROLE_MASK_MODE,   /* 0 for none and 1 for causal; any other is a mask of the program's own */
    ROLE_WINDOW_LEFT, /* how many keys before its own a query sees; negative for all */
    ROLE_WINDOW_RIGHT,
    ROLE_WINDOW_SIZE, /* the same with its own; 0 for all */
    ROLE_LONGEST_QUERY,
    ROLE_LONGEST_KEYS,
    ROLE_SEQUENCES,
    ROLE_HEADS_FIRST, /* 1 where keys and values have their heads before their tokens */
    ROLE_PAGE_SIZE,
    ROLE_TABLE_STRIDE,
    ROLE_VALUE_WIDTH,
    ROLE_TILE_ROWS,
    ROLE_TILE_COLUMNS,
    ROLE_COLUMNS, /* of a product's result */
    ROLE_TOP_K,
    ROLE_EXPERTS,
    ROLE_EXPERT_RANKS, /* that have an equal share of the experts each, in order */
    ROLE_EXPERT_RANK,
    ROLE_ROUTED,      /* tokens times the experts of each */
    ROLE_SORTED_ROOM, /* the part of ROLE_SORTED_ROWS that the grid covers */
    ROLE_LAST_INTEGER = ROLE_SORTED_ROOM,
    ROLE_SCALE,
    ROLE_CACHE_FORMAT,
    ROLE_COUNT
};

#define ROLE_INDEX_COUNT (ROLE_LAST_INDEX + 1)
#define ROLE_BIT(role) (1u << (role))
#define ROLE_DECIDING_BITS (ROLE_BIT(ROLE_LAST_DECIDING + 1) - 1)

enum role_work {
    WORK_ATTENTION,
    WORK_ATTENTION_BACKWARD,
    WORK_ATTENTION_MERGE, /* joins the splits of another kernel's attention */
    WORK_CACHE_WRITE,
    WORK_ROUTING, /* sorts tokens by expert */
    WORK_EXPERTS,
    WORK_GROUPED_PRODUCT,
    WORK_WHOLE_EXPERTS, /* routes the tokens, and does both products */
};

/* How a Triton kernel's grid follows from its batch. */
enum role_grid {
    GRID_OWN,         /* the operator works it out itself */
    GRID_SEQUENCES_X, /* and where there are query offsets, z has a block for each tile of the longest query */
    GRID_SEQUENCES_Y,
    GRID_ROWS_X,
    GRID_QUERY_TILES_X, /* whole tiles of all queries, and one more for each sequence */
    GRID_EXPERT_TILES_X,
};

/* What several operators share. Each text is a list of arguments' names, separated by spaces, and may be NULL. */
struct role_layout {
    enum role_work work;
    const char *names[ROLE_COUNT]; /* the first argument with one of these names has the role */
    const char *foreign;           /* a kernel with one of these is another one, of the same name */
    const char *masks;             /* where one of these is set, lengths alone do not tell the work */
    const char *extras;            /* where one is set, the result is not that of plain attention or a plain product */
    /* The further tensors with an entry for each token or sequence. Without `per_token`, the batch cannot be varied. */
    const char *per_token, *per_sequence;
    enum role_grid grid;
    bool causal_from_top; /* ROLE_CAUSAL of 1 aligns the mask with the first key, not the last */
    bool zero_is_no_window;
    bool counts_idle_expert; /* ROLE_EXPERTS is one too many, for the rows that go to none */
    bool cache_has_no_heads; /* it is [page, token, width] */
    bool lists_pages; /* ROLE_SLOT_LIST has pages, and ROLE_KEY_LENGTHS counts only the keys in a sequence's last one */
};

struct role_binding {
    const struct role_layout *layout;
    uint8_t place[ROLE_COUNT]; /* the argument's position plus 1, or 0 */
};

/* False for an operator that is not in the table. */
bool roles_bind(struct role_binding *binding, const char *name, const char *const *arguments, size_t count);

/* A trace gives arguments no names. These are the first ones of the operator, in order; or NULL. */
const char *roles_argument_order(const char *name);

bool roles_lists(const char *list, const char *name);

/* Of the index roles that a call has tensors for, those whose tensors it reads. */
uint32_t roles_in_use(uint32_t present);

#endif
