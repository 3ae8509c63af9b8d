/* Cost rules for the operators that memory bounds. Their FLOPs are nominal: so many for each element. */
#include "report/analyze/cost_call.h"

#include <math.h>
#include <string.h>

static void set_memory_bound(struct cost_call *call, double flops, double bytes)
{
    call->cost.kind = COST_MEMORY;
    call->cost.flops = flops;
    call->cost.bytes = bytes;
}

static int category(enum value_dtype dtype)
{
    if (dtype_is_complex(dtype))
        return 3;
    if (dtype_is_floating(dtype))
        return 2;
    return dtype != DTYPE_BOOL;
}

/* PyTorch's promotion, but for mixed signedness and mixed real and complex widths. */
static enum value_dtype promote(enum value_dtype one, enum value_dtype other)
{
    if (one == other || one == DTYPE_UNKNOWN || other == DTYPE_UNKNOWN)
        return one == other ? one : DTYPE_UNKNOWN;
    if (category(one) != category(other))
        return category(one) > category(other) ? one : other;
    if (dtype_bytes(one) == dtype_bytes(other))
        return dtype_is_floating(one) ? DTYPE_FLOAT32 : DTYPE_UNKNOWN;
    return dtype_bytes(one) > dtype_bytes(other) ? one : other;
}

static void broadcast(struct shape *shape, const struct profile_value *tensor)
{
    struct shape before = *shape;
    shape->rank = before.rank > tensor->count ? before.rank : tensor->count;
    for (uint32_t back = 1; back <= shape->rank; back++) {
        int64_t size = back <= before.rank ? before.sizes[before.rank - back] : 1;
        shape->sizes[shape->rank - back] =
            size == 1 && back <= tensor->count ? tensor->shape[tensor->count - back] : size;
    }
}

enum { ELEMENTWISE_INPUTS, ELEMENTWISE_RESULT };
enum result { RESULT_PROMOTED, RESULT_FLOATING, RESULT_BOOL, RESULT_AS_FIRST };

static void elementwise(struct cost_call *call)
{
    struct shape output = {.dtype = DTYPE_BOOL};
    enum value_dtype of_scalars = DTYPE_BOOL;
    double bytes = 0;
    for (int i = 0; i < call->at[ELEMENTWISE_INPUTS]; i++) {
        const struct profile_value *value = call_value(call, i), *tensor = call_tensor(call, i);
        if (tensor && tensor->count) {
            broadcast(&output, tensor);
            output.dtype = promote(output.dtype, tensor->dtype);
            bytes += value_bytes(tensor);
        } else if (tensor || (value && value->kind == VALUE_FLOAT)) {
            of_scalars = promote(of_scalars, tensor ? tensor->dtype : DTYPE_FLOAT32);
        }
    }
    if (!output.rank)
        return;

    enum result result = call->at[ELEMENTWISE_RESULT];
    const struct profile_value *first = call_tensor(call, 0), *out = profile_argument(call->op, "out");
    bool in_place = call->op->name[strlen(call->op->name) - 1] == '_';
    if (out && out->kind == VALUE_TENSOR)
        output.dtype = out->dtype;
    else if (first && (in_place || result == RESULT_AS_FIRST))
        output.dtype = first->dtype;
    else if (result == RESULT_BOOL)
        output.dtype = DTYPE_BOOL;
    else if (!dtype_is_floating(output.dtype) && (result == RESULT_FLOATING || dtype_is_floating(of_scalars)))
        output.dtype = DTYPE_FLOAT32;
    else if (output.dtype == DTYPE_BOOL)
        output.dtype = of_scalars;
    set_memory_bound(call, shape_elements(&output), bytes);
    call_set_output(call, &output);
}

/* at[0] is the source, if there is one. */
static void overwrite(struct cost_call *call)
{
    const struct profile_value *target = call_tensor(call, 0);
    if (!target)
        return;
    set_memory_bound(call, 0, value_bytes(target) + value_bytes(call_tensor(call, call->at[0])));
    call->has_output = true;
    call->output = shape_of(target);
}

static void concatenate(struct cost_call *call)
{
    const struct profile_value *list = call_value(call, 0);
    if (!list || list->kind != VALUE_LIST || !list->count || list->cut)
        return;
    set_memory_bound(call, 0, 2 * value_bytes(list));

    int64_t axis;
    struct shape output = {0};
    if (!value_integer(call_value(call, 1), &axis))
        return;
    for (const struct profile_value *item = list->items; item < VECTOR_END(*list); item++) {
        if (item->kind != VALUE_TENSOR || item->count > SHAPE_MAX_RANK)
            return;
        if (item->count == 1 && item->shape[0] == 0)
            continue; /* cat passes over these, whatever the rank of the others */
        axis += axis < 0 ? item->count : 0;
        if (axis < 0 || axis >= item->count)
            return;
        if (!output.rank)
            output = shape_of(item);
        else if (__builtin_add_overflow(output.sizes[axis], item->shape[axis], &output.sizes[axis]))
            return;
        output.dtype = promote(output.dtype, item->dtype);
    }
    if (output.rank) {
        call->cost.bytes = value_bytes(list);
        call_set_output(call, &output);
    }
}

/* The output is small beside the input, and old traces do not say which dimensions go: only the input counts. */
static void reduce(struct cost_call *call)
{
    const struct profile_value *input = call_tensor(call, 0);
    if (input && !call_tensor(call, 1))
        set_memory_bound(call, tensor_elements(input), value_bytes(input));
}

enum { PASS_FLOPS, PASS_OUTPUTS, PASS_IS_OUTPUT };

/* Every tensor is touched once, and so many outputs of the first one's size are written. */
static void single_pass(struct cost_call *call)
{
    const struct profile_value *first = call_tensor(call, 0);
    if (!first)
        return;
    struct shape shape = shape_of(first);
    double bytes = call->at[PASS_OUTPUTS] * shape_bytes(&shape);
    for (uint32_t i = 0; i < call->op->argument_count; i++)
        bytes += value_bytes(call_tensor(call, (int)i));
    set_memory_bound(call, call->at[PASS_FLOPS] * shape_elements(&shape), bytes);
    /* A true flag or a type after the dimension may ask for a wider result. */
    const struct profile_value *widening = call_value(call, 2);
    call->has_output =
        call->at[PASS_IS_OUTPUT] && (!widening || widening->kind == VALUE_NONE || value_is_zero(widening));
    call->output = shape;
}

const struct cost_rule cost_rules_memory[] = {
    {"abs neg relu clamp_min clamp_max clamp hardtanh threshold leaky_relu elu gelu silu mish hardswish hardsigmoid "
     "softplus floor ceil round trunc sign bitwise_not nan_to_num",
     elementwise,
     {1, RESULT_PROMOTED}},
    {"exp exp2 expm1 log log2 log10 log1p sqrt rsqrt reciprocal sin cos tan tanh sigmoid erf",
     elementwise,
     {1, RESULT_FLOATING}},
    {"add sub rsub mul pow maximum minimum remainder fmod floor_divide bitwise_and bitwise_or bitwise_xor "
     "threshold_backward gelu_backward silu_backward sigmoid_backward tanh_backward leaky_relu_backward "
     "hardtanh_backward hardswish_backward",
     elementwise,
     {2, RESULT_PROMOTED}},
    {"div atan2", elementwise, {2, RESULT_FLOATING}},
    {"where addcmul addcdiv lerp", elementwise, {3, RESULT_PROMOTED}},
    {"eq ne lt le gt ge logical_and logical_or logical_xor", elementwise, {2, RESULT_BOOL}},
    {"logical_not isnan", elementwise, {1, RESULT_BOOL}},
    {"masked_fill", elementwise, {2, RESULT_AS_FIRST}},

    {"copy", overwrite, {1}},
    {"fill zero", overwrite, {NOWHERE}},
    {"cat _cat", concatenate, {0}},
    {"sum mean prod amax amin max min argmax argmin any all var std var_mean linalg_vector_norm", reduce, {0}},

    {"_softmax _log_softmax", single_pass, {5, 1, true}},
    {"_softmax_backward_data _log_softmax_backward_data", single_pass, {4, 1, false}},
    {"native_layer_norm native_group_norm native_batch_norm cudnn_batch_norm", single_pass, {7, 1, false}},
    {"_fused_rms_norm", single_pass, {4, 1, false}},
    {"native_layer_norm_backward native_group_norm_backward native_batch_norm_backward cudnn_batch_norm_backward "
     "_fused_rms_norm_backward",
     single_pass,
     {10, 1, false}},
    /* vLLM and SGLang pass their outputs as arguments. */
    {"_C::rms_norm _C::rms_norm_static_fp8_quant sgl_kernel::rmsnorm", single_pass, {4, 0, false}},
    {"_C::fused_add_rms_norm sgl_kernel::fused_add_rmsnorm", single_pass, {5, 2, false}},
    {"_C::silu_and_mul _C::gelu_and_mul _C::gelu_tanh_and_mul sgl_kernel::silu_and_mul _C::static_scaled_fp8_quant "
     "_C::dynamic_per_token_scaled_fp8_quant",
     single_pass,
     {1, 0, false}},
    {0},
};
