/* Describes the convolutions of cuDNN's classic interface, whose descriptors the library can be asked about.
 * docs/reference/library-arguments.md lists the arguments. */
#include "preload/libraries/dnn.h"

/* clang-format off */
#define QUERIES(X) \
    X(cudnnGetTensorNdDescriptor) X(cudnnGetFilterNdDescriptor) X(cudnnGetConvolutionNdDescriptor) \
    X(cudnnGetConvolutionGroupCount) X(cudnnGetConvolutionMathType) X(cudnnGetActivationDescriptor)
/* clang-format on */
enum { QUERIES(LIBRARY_QUERY_NUMBER) };

const struct library dnn_library = {"libcudnn", 8, 9, SOURCE_CUDNN, {QUERIES(LIBRARY_QUERY_NAME)}};

const struct library_type dnn_types[] = {
    LIBRARY_TYPE(CUDNN_DATA_FLOAT, FLOAT32),
    LIBRARY_TYPE(CUDNN_DATA_HALF, FLOAT16),
    LIBRARY_TYPE(CUDNN_DATA_BFLOAT16, BFLOAT16),
    LIBRARY_TYPE(CUDNN_DATA_DOUBLE, FLOAT64),
    LIBRARY_TYPE(CUDNN_DATA_INT8, INT8),
    LIBRARY_TYPE(CUDNN_DATA_UINT8, UINT8),
    LIBRARY_TYPE(CUDNN_DATA_INT32, INT32),
    LIBRARY_TYPE(CUDNN_DATA_INT64, INT64),
    LIBRARY_TYPE(CUDNN_DATA_BOOLEAN, BOOL),
    LIBRARY_TYPE(CUDNN_DATA_FP8_E4M3, FLOAT8_E4M3),
    LIBRARY_TYPE(CUDNN_DATA_FP8_E5M2, FLOAT8_E5M2),
    LIBRARY_TYPE(CUDNN_DATA_FP8_E8M0, FLOAT8_E8M0),
    LIBRARY_TYPE(CUDNN_DATA_FP4_E2M1, FLOAT4_E2M1),
    /* Only newer headers have these. */
    {17, "CUDNN_DATA_INT4", DTYPE_INT4},
    {18, "CUDNN_DATA_UINT4", DTYPE_UINT4},
    {19, "CUDNN_DATA_UINT32", DTYPE_UINT32},
    {20, "CUDNN_DATA_COMPLEX_FP32", DTYPE_COMPLEX64},
    {21, "CUDNN_DATA_COMPLEX_FP64", DTYPE_COMPLEX128},
    {22, "CUDNN_DATA_BYTE_BOOLEAN", DTYPE_BOOL},
    {23, "CUDNN_DATA_FP8_E5M3", DTYPE_FLOAT8_E5M3},
    {0},
};

const struct library_constant dnn_convolution_modes[] = {
    LIBRARY_CONSTANT(CUDNN_CROSS_CORRELATION), LIBRARY_CONSTANT(CUDNN_CONVOLUTION), {0}};

static const struct library_constant MATH_TYPES[] = {LIBRARY_CONSTANT(CUDNN_DEFAULT_MATH),
                                                     LIBRARY_CONSTANT(CUDNN_TENSOR_OP_MATH),
                                                     LIBRARY_CONSTANT(CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION),
                                                     LIBRARY_CONSTANT(CUDNN_FMA_MATH),
                                                     {0}};

static const struct library_constant ACTIVATIONS[] = {
    LIBRARY_CONSTANT(CUDNN_ACTIVATION_RELU), LIBRARY_CONSTANT(CUDNN_ACTIVATION_IDENTITY), {0}};

#define SETTINGS \
    "padding", "stride", "dilation", "mode", "computeType", "groups", "mathType", "algo", "workSpaceSizeInBytes"
static const char *const FORWARD[] = {"x", "w", "y", "alpha", "beta", SETTINGS};
static const char *const BACKWARD_DATA[] = {"dx", "w", "dy", "alpha", "beta", SETTINGS};
static const char *const BACKWARD_FILTER[] = {"x", "dw", "dy", "alpha", "beta", SETTINGS};
static const char *const FUSED[] = {"x", "w", "y", "alpha1", "alpha2", SETTINGS, "z", "bias", "activation"};

/* Each tensor has the role that it has in the forward direction. */
struct convolution {
    cudnnTensorDescriptor_t input_descriptor, output_descriptor;
    cudnnFilterDescriptor_t filter_descriptor;
    const void *input, *output, *filter;
    cudnnConvolutionDescriptor_t descriptor;
    const void *alpha, *beta;
    int algo;
    size_t workspace_size;
};

/* Asks the library about a descriptor. A null one is left for the call itself to complain about. */
#define ASK(name, descriptor, ...)                \
    ((descriptor) && LIBRARY_QUERY(call, name) && \
     LIBRARY_QUERY(call, name)(descriptor, __VA_ARGS__) == CUDNN_STATUS_SUCCESS)

static enum value_dtype write_dense(struct values *values, cudnnDataType_t type, const void *address, int rank,
                                    const int *sizes, const int64_t *strides)
{
    int64_t wide_sizes[CUDNN_DIM_MAX];
    for (int i = 0; i < rank; i++)
        wide_sizes[i] = sizes[i];
    enum value_dtype dtype = library_type(dnn_types, type)->dtype;
    values_tensor(values, dtype, VALUE_ON_GPU, values_alignment((uintptr_t)address), rank, wide_sizes, strides);
    return dtype;
}

static enum value_dtype write_tensor(struct values *values, const struct library_call *call,
                                     cudnnTensorDescriptor_t descriptor, const void *address)
{
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    int rank = 0, sizes[CUDNN_DIM_MAX], strides[CUDNN_DIM_MAX];
    if (!ASK(cudnnGetTensorNdDescriptor, descriptor, CUDNN_DIM_MAX, &type, &rank, sizes, strides) || rank < 1 ||
        rank > CUDNN_DIM_MAX) {
        values_unknown(values, "tensor");
        return DTYPE_UNKNOWN;
    }
    int64_t wide_strides[CUDNN_DIM_MAX];
    for (int i = 0; i < rank; i++)
        wide_strides[i] = strides[i];
    return write_dense(values, type, address, rank, sizes, wide_strides);
}

/* A filter is packed, so its strides follow from its format. */
static void write_filter(struct values *values, const struct library_call *call, cudnnFilterDescriptor_t descriptor,
                         const void *address)
{
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
    int rank = 0, sizes[CUDNN_DIM_MAX];
    if (!ASK(cudnnGetFilterNdDescriptor, descriptor, CUDNN_DIM_MAX, &type, &format, &rank, sizes) || rank < 3 ||
        rank > CUDNN_DIM_MAX) {
        values_unknown(values, "tensor");
        return;
    }
    bool channels_last = format == CUDNN_TENSOR_NHWC;
    int64_t strides[CUDNN_DIM_MAX];
    int64_t step = channels_last ? sizes[1] : 1;
    for (int i = rank - 1; i >= 2; i--) {
        strides[i] = step;
        step *= sizes[i];
    }
    strides[1] = channels_last ? 1 : step;
    strides[0] = channels_last ? step : step * sizes[1];
    write_dense(values, type, address, rank, sizes, format == CUDNN_TENSOR_NCHW_VECT_C ? NULL : strides);
}

static void write_settings(struct values *values, const struct library_call *call,
                           cudnnConvolutionDescriptor_t descriptor)
{
    enum { MAX_SPATIAL = CUDNN_DIM_MAX - 2 };
    int rank = 0, groups = 0, padding[MAX_SPATIAL], stride[MAX_SPATIAL], dilation[MAX_SPATIAL];
    cudnnConvolutionMode_t mode = CUDNN_CONVOLUTION;
    cudnnDataType_t type = CUDNN_DATA_FLOAT;
    cudnnMathType_t math = CUDNN_DEFAULT_MATH;
    if (!ASK(cudnnGetConvolutionNdDescriptor, descriptor, MAX_SPATIAL, &rank, padding, stride, dilation, &mode,
             &type) ||
        !ASK(cudnnGetConvolutionGroupCount, descriptor, &groups) ||
        !ASK(cudnnGetConvolutionMathType, descriptor, &math) || rank < 0 || rank > MAX_SPATIAL) {
        values->cut = true;
        return;
    }
    library_write_sizes(values, padding, rank);
    library_write_sizes(values, stride, rank);
    library_write_sizes(values, dilation, rank);
    library_write_constant(values, dnn_convolution_modes, mode);
    library_write_type(values, dnn_types, type);
    values_size(values, groups);
    library_write_constant(values, MATH_TYPES, math);
}

static void write_convolution(struct values *values, const struct library_call *call,
                              const struct convolution *convolution)
{
    if (!values)
        return;
    enum value_dtype dtype = write_tensor(values, call, convolution->input_descriptor, convolution->input);
    write_filter(values, call, convolution->filter_descriptor, convolution->filter);
    write_tensor(values, call, convolution->output_descriptor, convolution->output);

    /* Scaling factors are always on the host: doubles for double tensors, and floats for all others. */
    enum value_dtype scalars = dtype == DTYPE_FLOAT64 || dtype == DTYPE_UNKNOWN ? dtype : DTYPE_FLOAT32;
    library_write_scalar(values, scalars, convolution->alpha);
    library_write_scalar(values, scalars, convolution->beta);
    write_settings(values, call, convolution->descriptor);
    values_size(values, convolution->algo);
    values_int(values, (int64_t)convolution->workspace_size);
}

static void write_fusion(struct values *values, const struct library_call *call, cudnnTensorDescriptor_t z_descriptor,
                         const void *z, cudnnTensorDescriptor_t bias_descriptor, const void *bias,
                         cudnnActivationDescriptor_t activation)
{
    if (!values)
        return;
    write_tensor(values, call, z_descriptor, z);
    write_tensor(values, call, bias_descriptor, bias);
    cudnnActivationMode_t mode = CUDNN_ACTIVATION_IDENTITY;
    cudnnNanPropagation_t propagation = CUDNN_NOT_PROPAGATE_NAN;
    double coefficient = 0;
    if (ASK(cudnnGetActivationDescriptor, activation, &mode, &propagation, &coefficient))
        library_write_constant(values, ACTIVATIONS, mode);
    else
        values_none(values);
}

/* clang-format off */
#define IN(name) cudnnTensorDescriptor_t name##_descriptor, const void *name
#define OUT(name) cudnnTensorDescriptor_t name##_descriptor, void *name
#define FILTER(Data) cudnnFilterDescriptor_t w_descriptor, Data *w
#define HOW(Algo) cudnnConvolutionDescriptor_t descriptor, Algo algo, void *workspace, size_t size, const void *beta
#define HOW_NAMES descriptor, algo, workspace, size, beta
#define DESCRIBE(arguments) \
    struct values *values = LIBRARY_OPEN(&call, arguments); \
    write_convolution(values, &call, &(struct convolution){x_descriptor, y_descriptor, w_descriptor, x, y, w, \
                                                           descriptor, alpha, beta, algo, size})

LIBRARY_OPERATOR(DNN, cudnnConvolutionForward,
    (cudnnHandle_t handle, const void *alpha, IN(x), FILTER(const void), HOW(cudnnConvolutionFwdAlgo_t), OUT(y)),
    (handle, alpha, x_descriptor, x, w_descriptor, w, HOW_NAMES, y_descriptor, y),
    DESCRIBE(FORWARD))

LIBRARY_OPERATOR(DNN, cudnnConvolutionBackwardData,
    (cudnnHandle_t handle, const void *alpha, FILTER(const void), IN(y), HOW(cudnnConvolutionBwdDataAlgo_t), OUT(x)),
    (handle, alpha, w_descriptor, w, y_descriptor, y, HOW_NAMES, x_descriptor, x),
    DESCRIBE(BACKWARD_DATA))

LIBRARY_OPERATOR(DNN, cudnnConvolutionBackwardFilter,
    (cudnnHandle_t handle, const void *alpha, IN(x), IN(y), HOW(cudnnConvolutionBwdFilterAlgo_t), FILTER(void)),
    (handle, alpha, x_descriptor, x, y_descriptor, y, HOW_NAMES, w_descriptor, w),
    DESCRIBE(BACKWARD_FILTER))

LIBRARY_OPERATOR(DNN, cudnnConvolutionBiasActivationForward,
    (cudnnHandle_t handle, const void *alpha, IN(x), FILTER(const void), HOW(cudnnConvolutionFwdAlgo_t), IN(z),
     IN(bias), cudnnActivationDescriptor_t activation, OUT(y)),
    (handle, alpha, x_descriptor, x, w_descriptor, w, HOW_NAMES, z_descriptor, z, bias_descriptor, bias, activation,
     y_descriptor, y),
    DESCRIBE(FUSED); write_fusion(values, &call, z_descriptor, z, bias_descriptor, bias, activation))
/* clang-format on */
