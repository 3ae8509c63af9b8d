/* Cost rules for PyTorch's matrix products, convolutions and attention. */
#include "report/analyze/cost_call.h"

#include <math.h>
#include <string.h>

/* c10::ScalarType numbers, as an out_dtype argument has them. */
static enum value_dtype requested_dtype(const struct profile_value *value, enum value_dtype otherwise)
{
    static const enum value_dtype NUMBERED[] = {[5] = DTYPE_FLOAT16, [6] = DTYPE_FLOAT32, [15] = DTYPE_BFLOAT16};
    int64_t number;
    if (!value || value->kind == VALUE_NONE)
        return otherwise;
    if (value->kind == VALUE_TENSOR)
        return value->dtype;
    for (enum value_dtype dtype = 0; value->kind == VALUE_STRING && dtype < DTYPE_COUNT; dtype++) {
        const char *dot = strrchr(value->text, '.');
        if (!strcmp(dot ? dot + 1 : value->text, profile_dtype_name(dtype)))
            return dtype;
    }
    return value_integer(value, &number) && (uint64_t)number < COUNT_OF(NUMBERED) ? NUMBERED[number] : DTYPE_UNKNOWN;
}

enum { GEMM_LEFT, GEMM_ADDEND, GEMM_BETA, GEMM_RESULT_TYPE, GEMM_LEFT_SCALE, GEMM_RIGHT_SCALE };

static void gemm(struct cost_call *call)
{
    const struct profile_value *left = call_tensor(call, call->at[GEMM_LEFT]);
    const struct profile_value *right = call_tensor(call, call->at[GEMM_LEFT] + 1);
    if (!left || !right || !right->count || right->count > left->count || left->count > 3)
        return;
    bool batched = left->count == 3;
    int64_t batch = batched ? left->shape[0] : 1;
    int64_t m = left->count > 1 ? left->shape[left->count - 2] : 1;
    int64_t n = right->count > 1 ? right->shape[right->count - 1] : 1;
    int64_t k = left->shape[left->count - 1];
    if (k != right->shape[right->count == 3])
        return; /* a packed weight, whose layout is its kernel's secret */
    if (left->dtype == DTYPE_FLOAT4_E2M1_X2)
        k *= 2;

    struct cost *cost = &call->cost;
    cost->kind = COST_GEMM;
    cost->gemm.m = m, cost->gemm.n = n, cost->gemm.k = k, cost->gemm.batch = batch;
    cost->precision = dtype_precision(left->dtype);
    cost->flops = (dtype_is_complex(left->dtype) ? 8.0 : 2.0) * (double)batch * (double)m * (double)n * (double)k;
    cost->bytes = value_bytes(left) + value_bytes(right);
    if (!value_is_zero(call_value(call, call->at[GEMM_BETA])))
        cost->bytes += value_bytes(call_tensor(call, call->at[GEMM_ADDEND]));

    struct shape output = {.dtype = left->dtype == DTYPE_INT8 ? DTYPE_INT32 : left->dtype};
    const struct profile_value *named = profile_argument(call->op, "out_dtype"); /* in some overloads only */
    output.dtype = requested_dtype(named ? named : call_value(call, call->at[GEMM_RESULT_TYPE]), output.dtype);
    if (batched && strncmp(call->op->name, "aten::addbmm", strlen("aten::addbmm")))
        output.sizes[output.rank++] = batch;
    if (left->count > 1)
        output.sizes[output.rank++] = m;
    if (right->count > 1)
        output.sizes[output.rank++] = n;
    call_set_output(call, &output);
}

static void scaled_gemm(struct cost_call *call)
{
    gemm(call);
    call->cost.bytes += value_bytes(call_value(call, call->at[GEMM_LEFT_SCALE]));
    call->cost.bytes += value_bytes(call_value(call, call->at[GEMM_RIGHT_SCALE]));
}

/* The overloads that take the result's type have it before beta, and so a number where the others end or have `out`. */
static void gemm_with_addend(struct cost_call *call)
{
    static const int WITH_TYPE[] = {[GEMM_LEFT] = 1, [GEMM_ADDEND] = 0, [GEMM_RESULT_TYPE] = 3, [GEMM_BETA] = 4};
    const struct profile_value *sixth = call_value(call, 5);
    if (sixth && sixth->kind != VALUE_TENSOR)
        call->at = WITH_TYPE;
    gemm(call);
}

/* A list of one integer stands for all the dimensions. */
static bool spatial_setting(const struct cost_call *call, int position, uint32_t dimension, int64_t *setting)
{
    const struct profile_value *list = call_value(call, position);
    return list && list->kind == VALUE_LIST && (list->count == 1 || dimension < list->count) &&
           value_integer(&list->items[list->count == 1 ? 0 : dimension], setting) && *setting >= 0 &&
           *setting < 1 << 14;
}

/* Each element on the side with the weight's first dimension meets one filter. */
static void set_convolution(struct cost_call *call, double elements, const struct profile_value *weight, double passes)
{
    call->cost.kind = COST_CONVOLUTION;
    call->cost.precision = dtype_precision(weight->dtype);
    call->cost.flops = 2 * passes * elements * tensor_elements(weight) / (double)weight->shape[0];
}

enum { CONV_STRIDE, CONV_PADDING, CONV_DILATION, CONV_OUTPUT_PADDING };

static void convolution(struct cost_call *call)
{
    const struct profile_value *input = call_tensor(call, 0), *weight = call_tensor(call, 1);
    if (!input || !weight || input->count < 3 || input->count != weight->count)
        return;
    bool transposed = call->at[CONV_OUTPUT_PADDING] != NOWHERE;
    int64_t groups = 1, extra = 0;
    if (transposed && (!value_integer(call_value(call, call->at[CONV_DILATION] + 1), &groups) || groups >> 14))
        return;

    struct shape output = shape_of(input);
    output.sizes[1] = weight->shape[transposed] * groups;
    for (uint32_t i = 2; i < input->count; i++) {
        int64_t stride, padding, dilation;
        if (!spatial_setting(call, call->at[CONV_STRIDE], i - 2, &stride) || !stride ||
            !spatial_setting(call, call->at[CONV_PADDING], i - 2, &padding) ||
            !spatial_setting(call, call->at[CONV_DILATION], i - 2, &dilation) ||
            (transposed && !spatial_setting(call, call->at[CONV_OUTPUT_PADDING], i - 2, &extra)))
            return;
        int64_t reach = dilation * (weight->shape[i] - 1) + 1;
        output.sizes[i] = transposed ? (input->shape[i] - 1) * stride - 2 * padding + reach + extra
                                     : (input->shape[i] + 2 * padding - reach) / stride + 1;
    }
    set_convolution(call, transposed ? tensor_elements(input) : shape_elements(&output), weight, 1);
    call->cost.bytes = value_bytes(input) + value_bytes(weight);
    call_set_output(call, &output);
}

static void convolution_backward(struct cost_call *call)
{
    const struct profile_value *gradient = call_tensor(call, 0), *input = call_tensor(call, 1);
    const struct profile_value *weight = call_tensor(call, 2), *mask = call_value(call, 10);
    int64_t transposed, for_input, for_weight;
    if (!gradient || !input || !weight || !weight->count || !value_integer(call_value(call, 7), &transposed) || !mask ||
        mask->kind != VALUE_LIST || mask->count < 2 || !value_integer(&mask->items[0], &for_input) ||
        !value_integer(&mask->items[1], &for_weight))
        return;
    double passes = !!for_input + !!for_weight;
    set_convolution(call, tensor_elements(transposed ? input : gradient), weight, passes);
    call->cost.bytes = value_bytes(gradient) + passes * (value_bytes(input) + value_bytes(weight));
}

/* Older PyTorch has an operator for each pass. The input's size comes as a list, which its traces leave out. */
static void convolution_backward_input(struct cost_call *call)
{
    const struct profile_value *gradient = call_tensor(call, 1), *weight = call_tensor(call, 2);
    if (gradient && weight && weight->count)
        set_convolution(call, tensor_elements(gradient), weight, 1);
}

enum causal { NOT_CAUSAL, FROM_TOP_LEFT, FROM_BOTTOM_RIGHT };

/* The pairs of a query and a key that a mask leaves. Fused kernels skip the others. */
static double attended_pairs(double queries, double keys, int64_t causal)
{
    double side = fmin(queries, keys), triangle = side * (side + 1) / 2;
    if (causal == FROM_TOP_LEFT)
        return triangle + (queries - side) * keys;
    return causal == FROM_BOTTOM_RIGHT ? triangle + (keys - side) * queries : queries * keys;
}

enum { ATTENTION_QUERY, ATTENTION_CAUSAL, ATTENTION_WINDOW, ATTENTION_HEADS_AXIS };

/* Lengths are the only integer tensors of more than a few words that these operators take. */
static bool has_lengths(const struct cost_call *call)
{
    for (uint32_t i = 0; i < call->op->argument_count; i++) {
        const struct profile_value *tensor = call_tensor(call, (int)i);
        if (tensor && tensor->dtype == DTYPE_INT32 && tensor->count && tensor_elements(tensor) > 0)
            return true;
    }
    return false;
}

/* The quantised overload of flash attention takes three scales before its window, and is the only one for 8 bits. */
static const struct profile_value *attention_window(const struct cost_call *call)
{
    bool has_scales = call->cost.precision == PRECISION_FP8 && strstr(call->op->name, "::_flash_attention_forward");
    return call_value(call, call->at[ATTENTION_WINDOW] + (has_scales ? 3 : 0));
}

static void attention(struct cost_call *call)
{
    int first = call->at[ATTENTION_QUERY], heads = call->at[ATTENTION_HEADS_AXIS], length = 3 - heads;
    const struct profile_value *query = call_tensor(call, first), *key = call_tensor(call, first + 1);
    const struct profile_value *value = call_tensor(call, first + 2);
    if (!query || !key || !value)
        return;
    if (query->count != 4 || key->count != 4 || value->count != 4 || has_lengths(call)) {
        call->cost.kind = COST_DEPENDS_ON_DATA;
        return;
    }
    bool backward = first > 0;
    double rows = (double)query->shape[0] * (double)query->shape[heads], queries = (double)query->shape[length];
    double key_width = (double)query->shape[3], value_width = (double)value->shape[3];
    double output_bytes = rows * queries * value_width * dtype_bytes(query->dtype);
    call->cost.kind = COST_ATTENTION;
    call->cost.precision = dtype_precision(query->dtype);
    call->cost.bytes = (1 + backward) * (value_bytes(query) + value_bytes(key) + value_bytes(value) + output_bytes);

    int64_t causal, window;
    if (!value_integer(call_value(call, call->at[ATTENTION_CAUSAL]), &causal) ||
        (value_integer(attention_window(call), &window) && window >= 0))
        return;
    if (causal && strstr(call->op->name, "::_flash"))
        causal = FROM_BOTTOM_RIGHT;
    /* Backward works the scores out again, then the gradients of scores, values, queries and keys. */
    double widths = backward ? 3 * key_width + 2 * value_width : key_width + value_width;
    call->cost.flops = 2 * rows * attended_pairs(queries, (double)key->shape[length], causal) * widths;
}

const struct cost_rule cost_rules_compute[] = {
    {"mm bmm", gemm, {0, NOWHERE, NOWHERE, 2}},
    {"mv dot vdot _int_mm", gemm, {0, NOWHERE, NOWHERE, NOWHERE}},
    {"addmm baddbmm", gemm_with_addend, {1, 0, 3, NOWHERE}},
    {"_addmm_activation addbmm addmv", gemm, {1, 0, 3, NOWHERE}},
    {"_scaled_mm", scaled_gemm, {0, 4, NOWHERE, 6, 2, 3}},
    {"_scaled_mm_v2", scaled_gemm, {0, 8, NOWHERE, 9, 2, 5}},
    {"_scaled_addmm", scaled_gemm, {1, 0, 10, 0, 3, 6}},
    {"_C::cutlass_scaled_mm", scaled_gemm, {1, 5, NOWHERE, 0, 3, 4}},

    {"cudnn_convolution", convolution, {3, 2, 4, NOWHERE}},
    {"cudnn_convolution_relu", convolution, {3, 4, 5, NOWHERE}},
    {"cudnn_convolution_add_relu", convolution, {5, 6, 7, NOWHERE}},
    {"_conv_depthwise2d conv_depthwise3d slow_conv_dilated2d slow_conv_dilated3d", convolution, {4, 5, 6, NOWHERE}},
    {"cudnn_convolution_transpose", convolution, {4, 2, 5, 3}},
    {"convolution_backward", convolution_backward, {0}},
    {"cudnn_convolution_backward_input", convolution_backward_input, {0}},

    {"_flash_attention_forward", attention, {0, 8, 11, 2}},
    {"_flash_attention_backward", attention, {1, 11, 15, 2}},
    {"_efficient_attention_forward", attention, {0, 9, 13, 2}},
    {"_efficient_attention_backward", attention, {1, 14, 18, 2}},
    {"_cudnn_attention_forward", attention, {0, 10, NOWHERE, 1}},
    {"_scaled_dot_product_cudnn_attention", attention, {0, 6, NOWHERE, 1}},
    {"_cudnn_attention_backward _scaled_dot_product_cudnn_attention_backward", attention, {1, 14, NOWHERE, 1}},
    {0},
};
