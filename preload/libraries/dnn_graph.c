/* Follows a program as it builds a cuDNN operation graph and turns it into an execution plan, and describes
 * cudnnBackendExecute by that graph. Plans are built once and kept, so this also runs while recording is stopped. */
#include "preload/libraries/dnn.h"
#include "preload/libraries/dnn_shadow.h"

/* The attributes that become arguments, in the order in which they are listed. */
struct attribute {
    cudnnBackendAttributeName_t number;
    const char *name;      /* NULL: a descriptor of settings, whose fields are taken over */
    const char *operation; /* what having this attribute makes the descriptor */
    bool leads;
};

/* clang-format off */
#define LEADING(operation, number, name) {CUDNN_ATTR_OPERATION_##number, name, operation, true}
#define FUSED(operation, number, name) {CUDNN_ATTR_OPERATION_##number, name, operation, false}
#define SETTING(number, name) {CUDNN_ATTR_##number, name, NULL, false}

static const struct attribute ATTRIBUTES[] = {
    LEADING("convolution_forward", CONVOLUTION_FORWARD_X, "x"),
    LEADING("convolution_forward", CONVOLUTION_FORWARD_W, "w"),
    LEADING("convolution_forward", CONVOLUTION_FORWARD_Y, "y"),
    LEADING("convolution_forward", CONVOLUTION_FORWARD_CONV_DESC, NULL),
    LEADING("convolution_backward_data", CONVOLUTION_BWD_DATA_DX, "dx"),
    LEADING("convolution_backward_data", CONVOLUTION_BWD_DATA_W, "w"),
    LEADING("convolution_backward_data", CONVOLUTION_BWD_DATA_DY, "dy"),
    LEADING("convolution_backward_data", CONVOLUTION_BWD_DATA_CONV_DESC, NULL),
    LEADING("convolution_backward_filter", CONVOLUTION_BWD_FILTER_X, "x"),
    LEADING("convolution_backward_filter", CONVOLUTION_BWD_FILTER_DW, "dw"),
    LEADING("convolution_backward_filter", CONVOLUTION_BWD_FILTER_DY, "dy"),
    LEADING("convolution_backward_filter", CONVOLUTION_BWD_FILTER_CONV_DESC, NULL),
    SETTING(CONVOLUTION_PRE_PADDINGS, "padding"),
    SETTING(CONVOLUTION_POST_PADDINGS, "postPadding"),
    SETTING(CONVOLUTION_FILTER_STRIDES, "stride"),
    SETTING(CONVOLUTION_DILATIONS, "dilation"),
    SETTING(CONVOLUTION_CONV_MODE, "mode"),
    SETTING(CONVOLUTION_COMP_TYPE, "computeType"),
    LEADING("matmul", MATMUL_ADESC, "a"),
    LEADING("matmul", MATMUL_BDESC, "b"),
    LEADING("matmul", MATMUL_CDESC, "c"),
#if CUDNN_VERSION >= 91900
    LEADING("sdpa_forward", SDPA_FWD_QDESC, "q"),
    LEADING("sdpa_forward", SDPA_FWD_KDESC, "k"),
    LEADING("sdpa_forward", SDPA_FWD_VDESC, "v"),
    LEADING("sdpa_forward", SDPA_FWD_ODESC, "o"),
    LEADING("sdpa_backward", SDPA_BWD_QDESC, "q"),
    LEADING("sdpa_backward", SDPA_BWD_KDESC, "k"),
    LEADING("sdpa_backward", SDPA_BWD_VDESC, "v"),
    LEADING("sdpa_backward", SDPA_BWD_ODESC, "o"),
    LEADING("sdpa_backward", SDPA_BWD_DODDESC, "do"),
    LEADING("sdpa_backward", SDPA_BWD_DQDESC, "dq"),
    LEADING("sdpa_backward", SDPA_BWD_DKDESC, "dk"),
    LEADING("sdpa_backward", SDPA_BWD_DVDESC, "dv"),
    LEADING("moe_grouped_matmul", MOE_GROUPED_MATMUL_TOKEN_DESC, "token"),
    LEADING("moe_grouped_matmul", MOE_GROUPED_MATMUL_WEIGHT_DESC, "weight"),
    LEADING("moe_grouped_matmul", MOE_GROUPED_MATMUL_FIRST_TOKEN_OFFSET_DESC, "firstTokenOffset"),
    LEADING("moe_grouped_matmul", MOE_GROUPED_MATMUL_OUTPUT_DESC, "output"),
#endif
    FUSED(DNN_DEQUANTIZE, BLOCK_SCALE_DEQUANTIZE_XDESC, "x"),
    FUSED(DNN_DEQUANTIZE, BLOCK_SCALE_DEQUANTIZE_SCALE_DESC, "scale"),
    FUSED(DNN_DEQUANTIZE, BLOCK_SCALE_DEQUANTIZE_YDESC, "y"),
    FUSED("block_scale_quantize", BLOCK_SCALE_QUANTIZE_XDESC, "x"),
    FUSED("block_scale_quantize", BLOCK_SCALE_QUANTIZE_SCALE_DESC, "scale"),
    FUSED("block_scale_quantize", BLOCK_SCALE_QUANTIZE_YDESC, "y"),
    FUSED("norm_forward", NORM_FWD_XDESC, "x"),
    FUSED("norm_forward", NORM_FWD_SCALE_DESC, "scale"),
    FUSED("norm_forward", NORM_FWD_BIAS_DESC, "bias"),
    FUSED("norm_forward", NORM_FWD_YDESC, "y"),
    FUSED("norm_backward", NORM_BWD_XDESC, "x"),
    FUSED("norm_backward", NORM_BWD_DYDESC, "dy"),
    FUSED("norm_backward", NORM_BWD_SCALE_DESC, "scale"),
    FUSED("norm_backward", NORM_BWD_DXDESC, "dx"),
    FUSED("pointwise", POINTWISE_PW_DESCRIPTOR, NULL),
    FUSED("pointwise", POINTWISE_XDESC, "x"),
    FUSED("pointwise", POINTWISE_BDESC, "b"),
    FUSED("pointwise", POINTWISE_TDESC, "t"),
    FUSED("pointwise", POINTWISE_YDESC, "y"),
    FUSED("pointwise", POINTWISE_DXDESC, "dx"),
    FUSED("pointwise", POINTWISE_DYDESC, "dy"),
    FUSED("reduction", REDUCTION_XDESC, "x"),
    FUSED("reduction", REDUCTION_YDESC, "y"),
    FUSED("reshape", RESHAPE_XDESC, "x"),
    FUSED("reshape", RESHAPE_YDESC, "y"),
    FUSED("resample_forward", RESAMPLE_FWD_XDESC, "x"),
    FUSED("resample_forward", RESAMPLE_FWD_YDESC, "y"),
    FUSED("resample_backward", RESAMPLE_BWD_DXDESC, "dx"),
    FUSED("resample_backward", RESAMPLE_BWD_DYDESC, "dy"),
    FUSED("rng", RNG_YDESC, "y"),
    FUSED("paged_cache_load", PAGED_CACHE_LOAD_CONTAINER_DESC, "container"),
};

static const struct library_constant POINTWISE_MODES[] = {
    {CUDNN_POINTWISE_ADD, "add"}, {CUDNN_POINTWISE_SUB, "sub"}, {CUDNN_POINTWISE_MUL, "mul"},
    {CUDNN_POINTWISE_DIV, "div"}, {CUDNN_POINTWISE_EXP, "exp"}, {CUDNN_POINTWISE_LOG, "log"},
    {CUDNN_POINTWISE_RELU_FWD, "relu"}, {CUDNN_POINTWISE_GELU_FWD, "gelu"}, {CUDNN_POINTWISE_TANH_FWD, "tanh"},
    {CUDNN_POINTWISE_SIGMOID_FWD, "sigmoid"}, {CUDNN_POINTWISE_SWISH_FWD, "swish"},
    {CUDNN_POINTWISE_BINARY_SELECT, "select"}, {CUDNN_POINTWISE_IDENTITY, "identity"}, {0},
};
/* clang-format on */

/* CUDNN_ATTR_VARIANT_PACK_OVERRIDE_SHAPES, which only the newest headers have. */
#define OVERRIDE_SHAPES 1011

/* What a program gave to cudnnBackendSetAttribute, and cuDNN accepted. */
struct change {
    const void *descriptor;
    cudnnBackendAttributeName_t attribute;
    cudnnBackendAttributeType_t type;
    int64_t count;
    const void *elements;
};

static const struct dnn_shadow *first_shadow(const struct change *change)
{
    return change->type == CUDNN_TYPE_BACKEND_DESCRIPTOR ? dnn_shadow_find(*(const void *const *)change->elements)
                                                         : NULL;
}

static uint8_t copy_dimensions(int64_t *dimensions, const struct change *change)
{
    size_t count = change->count <= DNN_MAX_RANK ? (size_t)change->count : 0;
    memcpy(dimensions, change->elements, count * sizeof *dimensions);
    return count;
}

static void change_tensor(struct dnn_shadow *tensor, const struct change *change)
{
    if (change->attribute == CUDNN_ATTR_TENSOR_DIMENSIONS)
        tensor->rank = copy_dimensions(tensor->sizes, change);
    else if (change->attribute == CUDNN_ATTR_TENSOR_STRIDES)
        tensor->stride_count = copy_dimensions(tensor->strides, change);
    else if (change->attribute == CUDNN_ATTR_TENSOR_DATA_TYPE)
        tensor->dtype = library_type(dnn_types, *(const cudnnDataType_t *)change->elements)->dtype;
    else if (change->attribute == CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)
        tensor->alignment = values_alignment(*(const int64_t *)change->elements);
    else if (change->attribute == CUDNN_ATTR_TENSOR_UNIQUE_ID)
        tensor->id = *(const int64_t *)change->elements;
    else if (change->attribute == CUDNN_ATTR_TENSOR_IS_VIRTUAL)
        tensor->is_virtual = *(const uint8_t *)change->elements;
    else if (change->attribute == CUDNN_ATTR_TENSOR_IS_BY_VALUE)
        tensor->on_host = *(const uint8_t *)change->elements;
}

static void write_tensor(struct values *values, const struct dnn_shadow *tensor)
{
    if (!tensor || !tensor->rank) {
        values_unknown(values, "tensor");
        return;
    }
    enum value_place place = VALUE_ON_GPU;
    if (tensor->is_virtual)
        place = VALUE_ON_META;
    else if (tensor->on_host)
        place = VALUE_ON_CPU;
    values_tensor(values, tensor->dtype, place, tensor->alignment, tensor->rank, tensor->sizes,
                  tensor->stride_count == tensor->rank ? tensor->strides : NULL);
}

static void change_field(struct dnn_shadow *shadow, const struct attribute *attribute, const struct change *change)
{
    struct dnn_field field = {.name = attribute->name, .position = attribute - ATTRIBUTES};
    struct values values = {.at = field.words, .end = field.words + DNN_FIELD_WORDS};
    if (change->type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
        const struct dnn_shadow *tensor = first_shadow(change);
        field.is_virtual = tensor && tensor->is_virtual;
        field.tensor_id = tensor ? tensor->id : 0;
        write_tensor(&values, tensor);
    } else if (change->type == CUDNN_TYPE_DATA_TYPE) {
        library_write_type(&values, dnn_types, *(const cudnnDataType_t *)change->elements);
    } else if (change->type == CUDNN_TYPE_CONVOLUTION_MODE) {
        library_write_constant(&values, dnn_convolution_modes, *(const cudnnConvolutionMode_t *)change->elements);
    } else {
        uint64_t *list = values_list(&values);
        for (int64_t i = 0; change->type == CUDNN_TYPE_INT64 && i < change->count; i++)
            values_size(&values, ((const int64_t *)change->elements)[i]);
        values_list_end(&values, list, false);
    }
    field.word_count = values.at - field.words;
    dnn_shadow_set_field(shadow, &field);
}

static void change_operation(struct dnn_shadow *shadow, const struct attribute *attribute, const struct change *change)
{
    if (!shadow->operation) {
        shadow->operation = attribute->operation;
        shadow->leads = attribute->leads;
    }
    if (attribute->name) {
        change_field(shadow, attribute, change);
        return;
    }
    const struct dnn_shadow *settings = first_shadow(change);
    for (unsigned i = 0; settings && i < settings->field_count; i++)
        dnn_shadow_set_field(shadow, &settings->fields[i]);
    if (settings && settings->operation)
        shadow->operation = settings->operation;
}

/* The attributes that link a graph, its heuristics, an engine, its configuration and a plan. */
static bool passes_graph(cudnnBackendAttributeName_t attribute)
{
    return attribute == CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH || attribute == CUDNN_ATTR_ENGINEHEUR_RESULTS ||
           attribute == CUDNN_ATTR_ENGINE_OPERATION_GRAPH || attribute == CUDNN_ATTR_ENGINECFG_ENGINE ||
           attribute == CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG;
}

static void pass_graph(const struct dnn_shadow *from, const void *descriptor)
{
    struct dnn_shadow *to = dnn_shadow_make(descriptor);
    if (to)
        dnn_shadow_set_graph(to, from ? from->graph : NULL);
}

static void note_change(const struct change *change)
{
    cudnnBackendAttributeName_t number = change->attribute;
    /* A variant pack is made for every execution, and must cost nothing. */
    if (number == CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS || number == CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS ||
        number == CUDNN_ATTR_VARIANT_PACK_WORKSPACE)
        return;
    struct dnn_shadow *shadow = dnn_shadow_make(change->descriptor);
    if (!shadow)
        return;

    if (passes_graph(number))
        pass_graph(first_shadow(change), change->descriptor);
    else if (number == CUDNN_ATTR_OPERATIONGRAPH_OPS)
        dnn_shadow_set_graph(shadow, dnn_graph_build(change->elements, change->count));
    else if (number == OVERRIDE_SHAPES)
        shadow->overrides_shapes = true;
    else if (number == CUDNN_ATTR_POINTWISE_MODE)
        shadow->operation = library_constant_name(POINTWISE_MODES, *(const cudnnPointwiseMode_t *)change->elements);
    else
        change_tensor(shadow, change);
    for (size_t i = 0; i < LIBRARY_COUNT(ATTRIBUTES); i++) {
        if (ATTRIBUTES[i].number == number)
            change_operation(shadow, &ATTRIBUTES[i], change);
    }
}

static void describe_execution(struct library_call *call, const void *plan_descriptor, const void *pack_descriptor)
{
    static const char *const UNKNOWN_GRAPH[] = {"operations"};
    const struct dnn_shadow *plan = dnn_shadow_find(plan_descriptor);
    const struct dnn_shadow *pack = dnn_shadow_find(pack_descriptor);
    const struct dnn_graph *graph = plan && !(pack && pack->overrides_shapes) ? plan->graph : NULL;
    struct values *values;
    if (graph)
        values = library_open_as(call, graph->signature);
    else
        values = LIBRARY_OPEN(call, UNKNOWN_GRAPH);
    if (!values)
        return;
    if (!graph) {
        values_none(values);
        return;
    }

    /* Whole arguments only, as many as there is room for. The only lists in a graph hold no lists. */
    for (size_t at = 0, end = 0; at < graph->word_count && !values->cut; at = end) {
        union value_head head = {.word = graph->words[at]};
        for (size_t left = 1 + (head.kind == VALUE_LIST ? head.count : 0); left; left--)
            end += 1 + value_extra_words((union value_head){.word = graph->words[end]});
        values->cut = end - at > (size_t)(values->end - values->at);
        if (!values->cut)
            values->at = mempcpy(values->at, graph->words + at, (end - at) * sizeof *graph->words);
    }
    values->cut |= graph->cut;
}

LIBRARY_WRAP(DNN, cudnnBackendSetAttribute,
             (cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
              cudnnBackendAttributeType_t type, int64_t count, const void *elements),
             (descriptor, attribute, type, count, elements))
{
    if (!target)
        return DNN_ABSENT;
    cudnnStatus_t status = LIBRARY_REAL(cudnnBackendSetAttribute)(descriptor, attribute, type, count, elements);
    int saved_errno = errno;
    if (status == CUDNN_STATUS_SUCCESS && count > 0 && elements && state_settings()->shapes)
        note_change(&(struct change){descriptor, attribute, type, count, elements});
    errno = saved_errno;
    return status;
}

LIBRARY_WRAP(DNN, cudnnBackendGetAttribute,
             (cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t attribute,
              cudnnBackendAttributeType_t type, int64_t room, int64_t *count, void *elements),
             (descriptor, attribute, type, room, count, elements))
{
    if (!target)
        return DNN_ABSENT;
    cudnnStatus_t status = LIBRARY_REAL(cudnnBackendGetAttribute)(descriptor, attribute, type, room, count, elements);
    if (status != CUDNN_STATUS_SUCCESS || !passes_graph(attribute) || !elements || !state_settings()->shapes)
        return status;
    int saved_errno = errno;
    const struct dnn_shadow *from = dnn_shadow_find(descriptor);
    for (int64_t i = 0; i < room && (!count || i < *count); i++)
        pass_graph(from, ((const void *const *)elements)[i]);
    errno = saved_errno;
    return status;
}

LIBRARY_WRAP(DNN, cudnnBackendDestroyDescriptor, (cudnnBackendDescriptor_t descriptor), (descriptor))
{
    /* First, since another thread may be given the same address as soon as it is free. */
    dnn_shadow_forget(descriptor);
    if (!target)
        return DNN_ABSENT;
    return LIBRARY_REAL(cudnnBackendDestroyDescriptor)(descriptor);
}

LIBRARY_OPERATOR(DNN, cudnnBackendExecute,
                 (cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack),
                 (handle, plan, pack), describe_execution(&call, plan, pack))
