/* Even routing: row r goes to expert r modulo their number, so the experts of one token differ. */
#include "report/analyze/experts.h"
#include "report/repro/make_up.h"

/* Grouped kernels want each group to begin at a multiple of 16 bytes. */
#define GROUP_ALIGNMENT 16

const char *make_up_routing(struct draft *draft)
{
    const struct profile_value *choices = role_tensor(&draft->call, ROLE_CHOICES);
    int64_t experts = experts_to_choose(&draft->call), count = role_elements_from(choices, 0);
    if (draft->change.size)
        return draft_fixed_batch(draft);
    if (!experts || count > DRAFT_MOST_ELEMENTS)
        return "its number of experts or tokens is not plausible";
    if (draft_lacks(draft, ROLE_CHOICES)) {
        int64_t columns = role_elements_from(choices, -1);
        int64_t *chosen = draft_fill(draft, ROLE_CHOICES, columns ? count / columns : 0, columns);
        for (int64_t i = 0; i < count; i++)
            chosen[i] = i % experts;
    }
    return NULL;
}

static bool has_row_for_each_token(const struct draft *draft, uint32_t position)
{
    const struct role_call *call = &draft->call;
    return position == role_position(call, ROLE_INPUT) || position == role_position(call, ROLE_OUTPUT) ||
           roles_lists(call->layout->per_token, role_argument_name(draft->op, position));
}

static const char *change_tokens(struct draft *draft, struct experts *experts)
{
    const struct profile_value *output = role_tensor(&draft->call, ROLE_OUTPUT);
    if (draft_fixed_batch(draft))
        return draft_fixed_batch(draft);
    /* The second product has a row of input for each routed row, and says that top_k is 1. */
    int64_t tokens = output && output->count == 3 ? output->shape[0] : experts->routed / experts->top_k;
    if (!output || !tokens || experts->routed % tokens ||
        role_elements_from(output, 0) > experts->routed * experts->columns)
        return "its result does not have a row for each routed row";
    if (draft->change.size > EXPERTS_MOST_ROUTED / (experts->routed / tokens))
        return "it would route more than 16 million rows";
    for (uint32_t i = 0; i < draft->op->argument_count; i++) {
        const struct profile_value *tensor = &draft->op->arguments[i];
        bool has_rows = tensor->kind == VALUE_TENSOR && tensor->count > 1 && tensor->shape[0] <= experts->routed;
        if (has_rows && has_row_for_each_token(draft, i) && tensor->shape[0] % tokens == 0)
            draft_resize_argument(draft, i, 0, tensor->shape[0] / tokens * draft->change.size);
    }
    experts->routed = experts->routed / tokens * draft->change.size;
    draft_set_integer(draft, ROLE_ROUTED, experts->routed);
    draft_drop_contents(draft);
    return NULL;
}

static int64_t rows_of(const struct experts *experts, int64_t expert)
{
    return experts->routed / experts->count + (expert < experts->routed % experts->count);
}

static int64_t count_tiles(const struct experts *experts, bool sorted)
{
    int64_t tiles = 0;
    for (int64_t expert = 0; expert < experts->count; expert++)
        tiles += role_tiles(rows_of(experts, expert), experts->tile_rows);
    return sorted ? tiles : experts->routed;
}

static void write_sorted(struct draft *draft, const struct experts *experts, int64_t *tile_experts, int64_t padded)
{
    int64_t *rows = draft_fill(draft, ROLE_SORTED_ROWS, 1, padded), at = 0;
    for (int64_t expert = 0; expert < experts->count; expert++) {
        int64_t room = role_tiles(rows_of(experts, expert), experts->tile_rows) * experts->tile_rows;
        for (int64_t i = 0; i < room; i++, at++) {
            rows[at] = role_least(expert + i * experts->count, experts->routed);
            tile_experts[at / experts->tile_rows] = expert;
        }
    }
}

/* What the engines allot, not knowing the routing: each expert may end on a tile that is nearly empty. */
static int64_t usual_room(const struct experts *experts, bool sorted)
{
    int64_t alone = experts->routed * experts->tile_rows;
    return sorted ? role_least(alone, experts->routed + experts->count * (experts->tile_rows - 1)) : alone;
}

static const char *write_routing(struct draft *draft, const struct experts *experts)
{
    bool sorted = role_tensor(&draft->call, ROLE_SORTED_ROWS);
    int64_t tiles = count_tiles(experts, sorted), padded = tiles * experts->tile_rows;
    if (sorted && padded > DRAFT_MOST_ELEMENTS)
        return "it would route more than 16 million rows";
    int64_t room = role_integer(&draft->call, ROLE_SORTED_ROOM, padded);
    if (draft->change.size || room < padded) {
        room = usual_room(experts, sorted);
        draft_set_integer(draft, ROLE_SORTED_ROOM, room);
        draft->needs_grid = true;
    }
    draft_grow(draft, ROLE_SORTED_ROWS, 0, room);
    draft_grow(draft, ROLE_TILE_EXPERTS, 0, role_tiles(room, experts->tile_rows));
    *draft_fill(draft, ROLE_PADDED_COUNT, 1, 1) = padded;
    int64_t *tile_experts = draft_fill(draft, ROLE_TILE_EXPERTS, 1, tiles);
    if (sorted)
        write_sorted(draft, experts, tile_experts, padded);
    for (int64_t row = 0; !sorted && row < tiles; row++)
        tile_experts[row] = row % experts->count;
    return NULL;
}

static void follow_grid(struct draft *draft, const struct experts *experts)
{
    int64_t tile_columns = role_integer(&draft->call, ROLE_TILE_COLUMNS, 0);
    double row_tiles = (double)role_tiles(role_integer(&draft->call, ROLE_SORTED_ROOM, 0), experts->tile_rows);
    double blocks = tile_columns > 0 ? row_tiles * (double)role_tiles(experts->columns, tile_columns) : 0;
    if (draft->call.layout->grid == GRID_EXPERT_TILES_X && blocks > 0 && blocks <= INT32_MAX)
        draft->grid[0] = (uint32_t)blocks;
}

const char *make_up_experts(struct draft *draft)
{
    struct experts experts;
    if (!experts_read(&experts, &draft->call))
        return "its tensors' sizes are not those of a mixture of experts";
    const char *fault = draft->change.size ? change_tokens(draft, &experts) : NULL;
    if (!fault && !draft->sampled)
        fault = write_routing(draft, &experts);
    if (draft->needs_grid)
        follow_grid(draft, &experts);
    return fault;
}

const char *make_up_groups(struct draft *draft)
{
    struct grouped grouped;
    if (!experts_read_grouped(&grouped, &draft->call))
        return "its tensors' sizes are not those of a grouped product";
    if (draft->change.size)
        return "a grouped product has no batch; vary the sizes of its operands";
    if (!draft_lacks(draft, ROLE_GROUP_ENDS))
        return NULL;
    int64_t total = grouped.sizes[grouped.cut], *ends = draft_fill(draft, ROLE_GROUP_ENDS, 1, grouped.groups);
    bool may_align = grouped.cut != GROUPED_ROWS || total % (GROUP_ALIGNMENT * grouped.groups) == 0;
    int64_t unit = may_align ? GROUP_ALIGNMENT : 1;
    for (int64_t i = 0; i < grouped.groups; i++)
        ends[i] = total / unit * (i + 1) / grouped.groups * unit;
    ends[grouped.groups - 1] = total;
    return NULL;
}
