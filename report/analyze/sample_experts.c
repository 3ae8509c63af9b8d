/* The cost of sampled products of experts or groups, and how their rows are spread. */
#include "report/analyze/cost_call.h"
#include "report/analyze/experts.h"
#include "report/analyze/sample_kinds.h"

static void start_loads(struct sample_work *work, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        VECTOR_PUSH(work->loads, 0);
}

static double loaded_count(const struct sample_work *work)
{
    double count = 0;
    for (size_t i = 0; i < work->loads.count; i++)
        count += work->loads.items[i] > 0;
    return count;
}

const char *sample_kind_routing(struct sample_work *work, const struct role_call *call,
                                const struct profile_sample *sample)
{
    const struct sample_tensor *choices = role_contents(call, ROLE_CHOICES, sample);
    int64_t count = experts_to_choose(call);
    if (!count)
        return "the number of experts is not known";
    start_loads(work, count);
    for (int64_t i = 0; i < sample_element_count(choices); i++) {
        int64_t expert = choices->elements[i];
        if (expert < EXPERT_ELSEWHERE || expert > count)
            return "it names an expert that does not exist";
        /* Both -1 and the number of experts stand for padding. */
        if (expert >= 0 && expert < count) {
            work->loads.items[expert]++;
            work->tokens++;
        }
    }
    work->is_idle = !work->tokens;
    return NULL;
}

static void set_experts_cost(struct sample_work *work, const struct experts *experts, double input_rows)
{
    const struct profile_value *input = role_tensor(&experts->call, ROLE_INPUT);
    const struct profile_value *weights = role_tensor(&experts->call, ROLE_WEIGHTS);
    const struct profile_value *output = role_tensor(&experts->call, ROLE_OUTPUT);
    double rows = (double)work->tokens, depth = (double)experts->depth, columns = (double)experts->columns;
    work->cost.kind = COST_GEMM;
    work->cost.precision = dtype_precision(input->dtype);
    work->cost.flops = 2 * rows * depth * columns;
    work->cost.bytes = input_rows * depth * dtype_bytes(input->dtype) +
                       loaded_count(work) * (double)role_elements_from(weights, 1) * dtype_bytes(weights->dtype) +
                       rows * columns * dtype_bytes(output ? output->dtype : input->dtype);
}

const char *sample_kind_experts(struct sample_work *work, const struct role_call *call,
                                const struct profile_sample *sample)
{
    struct experts experts;
    if (!experts_read(&experts, call))
        return "its tensors' sizes are not those of a mixture of experts";
    int64_t *of_rows = memory_zeroed((size_t)experts.routed, sizeof *of_rows);
    const char *fault = experts_of_rows(&experts, sample, of_rows);
    int64_t input_rows = 0, last_input_row = -1;
    start_loads(work, experts.count);
    for (int64_t row = 0; !fault && row < experts.routed; row++) {
        if (of_rows[row] == EXPERT_ELSEWHERE)
            continue;
        work->loads.items[of_rows[row]]++;
        work->tokens++;
        input_rows += row / experts.top_k != last_input_row;
        last_input_row = row / experts.top_k;
    }
    free(of_rows);
    work->is_idle = !work->tokens;
    set_experts_cost(work, &experts, (double)input_rows);
    return fault;
}

/* Packed weights have other sizes than their product, and get no cost. */
static void set_whole_cost(struct sample_work *work, const struct role_call *call, double input_rows)
{
    const struct profile_value *input = role_tensor(call, ROLE_INPUT), *output = role_tensor(call, ROLE_OUTPUT);
    const struct profile_value *first = role_tensor(call, ROLE_WEIGHTS), *last = role_tensor(call, ROLE_LAST_WEIGHTS);
    if (!output || !last || last->count != 3 || first->shape[2] != last->shape[1] ||
        first->shape[2] != role_elements_from(input, -1))
        return;
    double weights = (double)(role_elements_from(first, 1) + role_elements_from(last, 1));
    work->cost.kind = COST_GEMM;
    work->cost.precision = dtype_precision(first->dtype);
    work->cost.flops = 2 * (double)work->tokens * weights;
    work->cost.bytes = loaded_count(work) * weights * dtype_bytes(first->dtype) +
                       input_rows * (double)first->shape[2] * dtype_bytes(input->dtype) + value_bytes(output);
}

const char *sample_kind_whole_experts(struct sample_work *work, const struct role_call *call,
                                      const struct profile_sample *sample)
{
    const struct sample_tensor *choices = role_contents(call, ROLE_CHOICES, sample);
    const struct profile_value *weights = role_tensor(call, ROLE_WEIGHTS);
    int64_t ranks = role_integer(call, ROLE_EXPERT_RANKS, 1), rank = role_integer(call, ROLE_EXPERT_RANK, 0);
    if (!weights || weights->count != 3 || rank < 0 || rank >= ranks || weights->shape[0] > EXPERTS_MOST / ranks)
        return "its tensors' sizes are not those of a mixture of experts";
    int64_t own = weights->shape[0], input_rows = 0;
    start_loads(work, own);
    for (int64_t token = 0; token < choices->rows; token++) {
        int64_t before = work->tokens;
        for (int64_t i = 0; i < choices->columns; i++) {
            int64_t expert = sample_element(choices, token, i);
            if (expert < EXPERT_ELSEWHERE || expert > own * ranks)
                return "it names an expert that does not exist";
            if (expert >= rank * own && expert < (rank + 1) * own) {
                work->loads.items[expert - rank * own]++;
                work->tokens++;
            }
        }
        input_rows += work->tokens > before;
    }
    work->is_idle = !work->tokens;
    if (!role_first_set(call, call->layout->masks))
        set_whole_cost(work, call, (double)input_rows);
    return NULL;
}

static void set_grouped_cost(struct sample_work *work, const struct grouped *grouped, const struct role_call *call)
{
    const struct profile_value *left = role_tensor(call, ROLE_INPUT), *right = role_tensor(call, ROLE_WEIGHTS);
    double sizes[GROUPED_SIZES];
    for (int i = 0; i < GROUPED_SIZES; i++)
        sizes[i] = (double)(i == (int)grouped->cut ? work->tokens : grouped->sizes[i]);
    double rows = sizes[GROUPED_ROWS], depth = sizes[GROUPED_DEPTH], columns = sizes[GROUPED_COLUMNS];
    double packing = left->dtype == DTYPE_FLOAT4_E2M1_X2 ? 2 : 1;
    double left_bytes = rows * depth * dtype_bytes(left->dtype) / packing;
    double right_bytes = depth * columns * dtype_bytes(right->dtype) / packing;
    double result_bytes = rows * columns * (dtype_bytes(left->dtype) < 2 ? 2 : dtype_bytes(left->dtype));
    /* The operand that lacks the size which is cut is there once for each group. */
    if (grouped->cut == GROUPED_ROWS)
        right_bytes *= loaded_count(work);
    else if (grouped->cut == GROUPED_COLUMNS)
        left_bytes *= loaded_count(work);
    else
        result_bytes *= (double)grouped->groups;
    work->cost.kind = COST_GEMM;
    work->cost.precision = dtype_precision(left->dtype);
    work->cost.flops = 2 * rows * depth * columns;
    work->cost.bytes = left_bytes + right_bytes + result_bytes;
}

const char *sample_kind_grouped_product(struct sample_work *work, const struct role_call *call,
                                        const struct profile_sample *sample)
{
    struct grouped grouped;
    if (!experts_read_grouped(&grouped, call))
        return "its tensors' sizes are not those of a grouped product";
    const struct sample_tensor *ends = role_contents(call, ROLE_GROUP_ENDS, sample);
    for (int64_t i = 0; i < grouped.groups; i++) {
        int64_t end = sample_flat_element(ends, i);
        if (end < work->tokens || end > grouped.sizes[grouped.cut])
            return "its offsets fall, or pass the end of their tensor";
        VECTOR_PUSH(work->loads, end - work->tokens);
        work->tokens = end;
    }
    work->is_idle = !work->tokens;
    set_grouped_cost(work, &grouped, call);
    return NULL;
}
