#include "report/analyze/experts.h"

#define MOST_TILE_ROWS 4096

bool experts_read(struct experts *experts, const struct role_call *call)
{
    const struct profile_value *input = role_tensor(call, ROLE_INPUT), *weights = role_tensor(call, ROLE_WEIGHTS);
    const struct profile_value *output = role_tensor(call, ROLE_OUTPUT);
    if (!weights || weights->count != 3 || input->count != 2 || !role_tensor(call, ROLE_PADDED_COUNT) ||
        !role_tensor(call, ROLE_TILE_EXPERTS))
        return false;
    *experts =
        (struct experts){.call = *call,
                         .count = weights->shape[0],
                         .top_k = role_integer(call, ROLE_TOP_K, 0),
                         .depth = input->shape[1],
                         .columns = role_integer(call, ROLE_COLUMNS, output ? role_elements_from(output, -1) : 0),
                         .tile_rows = role_integer(call, ROLE_TILE_ROWS, 0)};
    if (experts->top_k <= 0 || experts->top_k > EXPERTS_MOST)
        return false;
    experts->routed = role_integer(call, ROLE_ROUTED, input->shape[0] * experts->top_k);
    return experts->count > 0 && experts->count <= EXPERTS_MOST && experts->routed > 0 &&
           experts->routed <= EXPERTS_MOST_ROUTED && experts->columns > 0 && experts->tile_rows > 0 &&
           experts->tile_rows <= MOST_TILE_ROWS;
}

const char *experts_of_rows(const struct experts *experts, const struct profile_sample *sample, int64_t *of_rows)
{
    const struct role_call *call = &experts->call;
    const struct sample_tensor *sorted = role_contents(call, ROLE_SORTED_ROWS, sample);
    const struct sample_tensor *tiles = role_contents(call, ROLE_TILE_EXPERTS, sample);
    int64_t padded = sample_flat_element(role_contents(call, ROLE_PADDED_COUNT, sample), 0);
    if (padded < 0 || padded % experts->tile_rows || padded / experts->tile_rows > sample_element_count(tiles) ||
        (sorted && padded > sample_element_count(sorted)))
        return "its count of routed rows does not fit its tables";
    for (int64_t row = 0; row < experts->routed; row++)
        of_rows[row] = EXPERT_ELSEWHERE;
    /* Where nothing is sorted, each routed row has a tile to itself. */
    for (int64_t at = 0; at < padded; at += sorted ? 1 : experts->tile_rows) {
        int64_t tile = at / experts->tile_rows, expert = tiles->elements[tile];
        int64_t row = sorted ? sorted->elements[at] : tile;
        if (expert < EXPERT_ELSEWHERE || expert >= experts->count)
            return "it names an expert that has no weights";
        if (row < 0 || (row < experts->routed && of_rows[row] != EXPERT_ELSEWHERE))
            return "it routes a row twice, or one that does not exist";
        if (row < experts->routed)
            of_rows[row] = expert;
    }
    return NULL;
}

int64_t experts_to_choose(const struct role_call *call)
{
    int64_t count = role_integer(call, ROLE_EXPERTS, 0) - call->layout->counts_idle_expert;
    return count > 0 && count <= EXPERTS_MOST ? count : 0;
}

bool experts_read_grouped(struct grouped *grouped, const struct role_call *call)
{
    const struct profile_value *left = role_tensor(call, ROLE_INPUT), *right = role_tensor(call, ROLE_WEIGHTS);
    if (!right || left->count < 2 || right->count < 2 || left->count + right->count > 5)
        return false;
    *grouped = (struct grouped){.groups = role_elements_from(role_tensor(call, ROLE_GROUP_ENDS), 0),
                                .sizes = {[GROUPED_ROWS] = left->shape[left->count - 2],
                                          [GROUPED_DEPTH] = left->shape[left->count - 1],
                                          [GROUPED_COLUMNS] = right->shape[right->count - 1]},
                                .cut = GROUPED_DEPTH};
    if (right->count == 3)
        grouped->cut = GROUPED_ROWS;
    else if (left->count == 3)
        grouped->cut = GROUPED_COLUMNS;
    /* Its offsets count the elements, which come two to a byte. */
    if (left->dtype == DTYPE_FLOAT4_E2M1_X2)
        grouped->sizes[GROUPED_DEPTH] *= 2;
    return grouped->groups > 0 && grouped->groups <= EXPERTS_MOST;
}
