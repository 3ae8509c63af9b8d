/* Calls cuDNN. All but `graph` also run with the real library under libno_gpu.so. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#include <cudnn.h>

#include "tests/e2e/programs/scenario.h"

static char not_a_handle; /* a real one needs a GPU */
#define HANDLE ((cudnnHandle_t)&not_a_handle)

static cudnnTensorDescriptor_t classic_tensor(const int sizes[4], const int strides[4])
{
    cudnnTensorDescriptor_t tensor = NULL;
    OK(cudnnCreateTensorDescriptor(&tensor));
    OK(cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_HALF, 4, sizes, strides));
    return tensor;
}

static void classic(void)
{
    const float alpha = 2, beta = 0.25F;
    scenario_start_gpu();
    char *data = scenario_allocate(1 << 20);
    cudnnTensorDescriptor_t x = classic_tensor((int[]){2, 8, 16, 12}, (int[]){1536, 1, 96, 8});
    cudnnTensorDescriptor_t y = classic_tensor((int[]){2, 6, 8, 12}, (int[]){576, 1, 72, 6});
    cudnnTensorDescriptor_t bias = classic_tensor((int[]){1, 6, 1, 1}, (int[]){6, 1, 1, 1});
    cudnnFilterDescriptor_t w = NULL;
    OK(cudnnCreateFilterDescriptor(&w));
    OK(cudnnSetFilterNdDescriptor(w, CUDNN_DATA_HALF, CUDNN_TENSOR_NHWC, 4, (int[]){6, 4, 3, 5}));
    cudnnConvolutionDescriptor_t how = NULL;
    OK(cudnnCreateConvolutionDescriptor(&how));
    OK(cudnnSetConvolutionNdDescriptor(how, 2, (int[]){1, 2}, (int[]){2, 1}, (int[]){1, 1}, CUDNN_CROSS_CORRELATION,
                                       CUDNN_DATA_FLOAT));
    OK(cudnnSetConvolutionGroupCount(how, 2));
    OK(cudnnSetConvolutionMathType(how, CUDNN_TENSOR_OP_MATH));
    cudnnActivationDescriptor_t relu = NULL;
    OK(cudnnCreateActivationDescriptor(&relu));
    OK(cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0));

    OK(cudnnConvolutionForward(HANDLE, &alpha, x, data, w, data, how, 1, data, 4096, &beta, y, data));
    OK(cudnnConvolutionBackwardData(HANDLE, &alpha, w, data, y, data, how, 1, data, 4096, &beta, x, data));
    OK(cudnnConvolutionBackwardFilter(HANDLE, &alpha, x, data, y, data, how, 1, data, 4096, &beta, w, data));
    OK(cudnnConvolutionBiasActivationForward(HANDLE, &alpha, x, data, w, data, how, 1, data, 4096, &beta, y, data, bias,
                                             data, relu, y, data));
}

typedef cudnnBackendDescriptor_t descriptor;
static descriptor made[64];
static int made_count;

static descriptor make(cudnnBackendDescriptorType_t type)
{
    OK(cudnnBackendCreateDescriptor(type, &made[made_count]));
    return made[made_count++];
}

static descriptor finish(descriptor unfinished)
{
    OK(cudnnBackendFinalize(unfinished));
    return unfinished;
}

static void destroy_all_but(descriptor kept)
{
    while (made_count) {
        if (made[--made_count] != kept)
            OK(cudnnBackendDestroyDescriptor(made[made_count]));
    }
}

#define MAKE(type) make(CUDNN_BACKEND_##type##_DESCRIPTOR)
#define SET(on, name, type, Element, ...)                                 \
    OK(cudnnBackendSetAttribute(on, CUDNN_ATTR_##name, CUDNN_TYPE_##type, \
                                sizeof((Element[]){__VA_ARGS__}) / sizeof(Element), (Element[]){__VA_ARGS__}))
#define SET_NUMBERS(on, name, ...) SET(on, name, INT64, int64_t, __VA_ARGS__)
#define LINK(on, name, ...) SET(on, name, BACKEND_DESCRIPTOR, descriptor, __VA_ARGS__)

static descriptor tensor(int64_t n, int64_t c, int64_t side, bool is_virtual)
{
    descriptor result = MAKE(TENSOR);
    SET(result, TENSOR_DATA_TYPE, DATA_TYPE, cudnnDataType_t, is_virtual ? CUDNN_DATA_FLOAT : CUDNN_DATA_BFLOAT16);
    SET_NUMBERS(result, TENSOR_DIMENSIONS, n, c, side, side);
    SET_NUMBERS(result, TENSOR_STRIDES, c * side * side, 1, c * side, c);
    SET_NUMBERS(result, TENSOR_UNIQUE_ID, made_count);
    SET_NUMBERS(result, TENSOR_BYTE_ALIGNMENT, 32);
    SET(result, TENSOR_IS_VIRTUAL, BOOLEAN, bool, is_virtual);
    return finish(result);
}

/* A convolution and then a bias. */
static descriptor build_graph(int64_t batch)
{
    descriptor settings = MAKE(CONVOLUTION);
    SET(settings, CONVOLUTION_COMP_TYPE, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT);
    SET(settings, CONVOLUTION_CONV_MODE, CONVOLUTION_MODE, cudnnConvolutionMode_t, CUDNN_CROSS_CORRELATION);
    SET_NUMBERS(settings, CONVOLUTION_SPATIAL_DIMS, 2);
    SET_NUMBERS(settings, CONVOLUTION_DILATIONS, 1, 1);
    SET_NUMBERS(settings, CONVOLUTION_FILTER_STRIDES, 2, 2);
    SET_NUMBERS(settings, CONVOLUTION_PRE_PADDINGS, 1, 1);
    SET_NUMBERS(settings, CONVOLUTION_POST_PADDINGS, 1, 1);
    descriptor x = tensor(batch, 16, 32, false), w = tensor(64, 16, 3, false), between = tensor(batch, 64, 16, true);
    descriptor convolution = MAKE(OPERATION_CONVOLUTION_FORWARD);
    LINK(convolution, OPERATION_CONVOLUTION_FORWARD_CONV_DESC, finish(settings));
    LINK(convolution, OPERATION_CONVOLUTION_FORWARD_Y, between);
    LINK(convolution, OPERATION_CONVOLUTION_FORWARD_X, x);
    LINK(convolution, OPERATION_CONVOLUTION_FORWARD_W, w);

    descriptor mode = MAKE(POINTWISE);
    SET(mode, POINTWISE_MODE, POINTWISE_MODE, cudnnPointwiseMode_t, CUDNN_POINTWISE_ADD);
    SET(mode, POINTWISE_MATH_PREC, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT);
    descriptor bias = tensor(1, 64, 1, false), y = tensor(batch, 64, 16, false);
    descriptor addition = MAKE(OPERATION_POINTWISE);
    LINK(addition, OPERATION_POINTWISE_XDESC, between);
    LINK(addition, OPERATION_POINTWISE_BDESC, bias);
    LINK(addition, OPERATION_POINTWISE_YDESC, y);
    LINK(addition, OPERATION_POINTWISE_PW_DESCRIPTOR, finish(mode));

    descriptor result = MAKE(OPERATIONGRAPH);
    LINK(result, OPERATIONGRAPH_OPS, finish(convolution), finish(addition));
    return result;
}

static descriptor plan_for(descriptor configuration)
{
    descriptor plan = MAKE(EXECUTION_PLAN);
    LINK(plan, EXECUTION_PLAN_ENGINE_CONFIG, configuration);
    destroy_all_but(finish(plan));
    return plan;
}

static void graph(void)
{
    scenario_start_gpu();
    descriptor heuristics = MAKE(ENGINEHEUR), results[] = {MAKE(ENGINECFG), MAKE(ENGINECFG)};
    descriptor operations = finish(build_graph(4));
    LINK(heuristics, ENGINEHEUR_OPERATION_GRAPH, operations);
    OK(cudnnBackendGetAttribute(finish(heuristics), CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 2,
                                &(int64_t){0}, results));
    descriptor advised = plan_for(results[1]);

    descriptor engine = MAKE(ENGINE), configuration = MAKE(ENGINECFG);
    operations = finish(build_graph(5));
    LINK(engine, ENGINE_OPERATION_GRAPH, operations);
    LINK(configuration, ENGINECFG_ENGINE, finish(engine));
    descriptor chosen = plan_for(finish(configuration));

    descriptor pack = MAKE(VARIANT_PACK);
    for (int i = 0; i < 3; i++)
        OK(cudnnBackendExecute(HANDLE, advised, pack));
    OK(cudnnBackendExecute(HANDLE, chosen, pack));

    /* Whatever address it gets, a plan that was loaded has no graph that is known. */
    OK(cudnnBackendDestroyDescriptor(chosen));
    descriptor loaded = MAKE(EXECUTION_PLAN);
    SET(loaded, EXECUTION_PLAN_JSON_REPRESENTATION, CHAR, char, '{', '}');
    OK(cudnnBackendExecute(HANDLE, loaded, pack));
}

/* The real library makes no plan without a GPU, so the graph takes its place. */
static void graph_as_plan(void)
{
    scenario_start_gpu();
    descriptor operations = build_graph(4);
    destroy_all_but(operations);
    OK(cudnnBackendExecute(HANDLE, operations, NULL));
}

static descriptor matrix(int64_t rows, int64_t columns, cudnnDataType_t type)
{
    descriptor result = MAKE(TENSOR);
    SET(result, TENSOR_DATA_TYPE, DATA_TYPE, cudnnDataType_t, type);
    SET_NUMBERS(result, TENSOR_DIMENSIONS, 1, rows, columns);
    SET_NUMBERS(result, TENSOR_STRIDES, rows * columns, columns, 1);
    SET_NUMBERS(result, TENSOR_UNIQUE_ID, made_count);
    SET_NUMBERS(result, TENSOR_BYTE_ALIGNMENT, 16);
    SET(result, TENSOR_IS_VIRTUAL, BOOLEAN, bool, type == CUDNN_DATA_FLOAT);
    return finish(result);
}

static descriptor dequantize(int64_t rows, int64_t columns, descriptor into)
{
    descriptor x = matrix(rows, columns, CUDNN_DATA_FP4_E2M1), scale = matrix(rows, columns / 16, CUDNN_DATA_FP8_E4M3);
    descriptor result = MAKE(OPERATION_BLOCK_SCALE_DEQUANTIZE);
    LINK(result, OPERATION_BLOCK_SCALE_DEQUANTIZE_XDESC, x);
    LINK(result, OPERATION_BLOCK_SCALE_DEQUANTIZE_SCALE_DESC, scale);
    LINK(result, OPERATION_BLOCK_SCALE_DEQUANTIZE_YDESC, into);
    SET(result, OPERATION_BLOCK_SCALE_DEQUANTIZE_MATH_PREC, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT);
    SET(result, OPERATION_BLOCK_SCALE_DEQUANTIZE_BLOCK_SIZE, INT32, int32_t, 16);
    return finish(result);
}

static void block_scaled(void)
{
    scenario_start_gpu();
    descriptor a = matrix(128, 512, CUDNN_DATA_FLOAT), b = matrix(512, 256, CUDNN_DATA_FLOAT);
    descriptor c = matrix(128, 256, CUDNN_DATA_BFLOAT16), settings = MAKE(MATMUL), product = MAKE(OPERATION_MATMUL);
    SET(settings, MATMUL_COMP_TYPE, DATA_TYPE, cudnnDataType_t, CUDNN_DATA_FLOAT);
    LINK(product, OPERATION_MATMUL_ADESC, a);
    LINK(product, OPERATION_MATMUL_BDESC, b);
    LINK(product, OPERATION_MATMUL_CDESC, c);
    LINK(product, OPERATION_MATMUL_DESC, finish(settings));
    descriptor first = dequantize(512, 256, b), second = dequantize(128, 512, a), operations = MAKE(OPERATIONGRAPH);
    LINK(operations, OPERATIONGRAPH_OPS, first, second, finish(product));
    OK(cudnnBackendExecute(HANDLE, operations, NULL));
}

int main(int count, char **words)
{
    return scenario_run(
        count, words,
        (struct scenario[]){SCENARIO(classic), SCENARIO(graph), SCENARIO(graph_as_plan), SCENARIO(block_scaled), {0}});
}
