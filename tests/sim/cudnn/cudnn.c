/* The stand-in for libcudnn.so.9: enough of the classic convolutions and of the backend interface for C programs. It
 * checks little; tests/clients runs the same programs with the real library's descriptors. */
#include "tests/sim/runtime/named_kernel.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC visibility push(default)
#include <cudnn.h>
#pragma GCC visibility pop
#include <stdlib.h>
#include <string.h>

enum { KERNEL_NS = 40000, HEURISTIC_RESULTS = 2 };

/* Every kind of descriptor. */
struct descriptor {
    int rank;
    int lists[3][CUDNN_DIM_MAX];
    cudnnDataType_t type;
    int mode, groups, math;
};

#define CONTENTS ((struct descriptor *)descriptor)

static cudnnStatus_t set(void *descriptor, cudnnDataType_t type, int mode, int rank, const int *const lists[3])
{
    if (!descriptor || rank < 0 || rank > CUDNN_DIM_MAX)
        return CUDNN_STATUS_BAD_PARAM;
    CONTENTS->type = type;
    CONTENTS->mode = mode;
    CONTENTS->rank = rank;
    for (int i = 0; i < 3 && lists[i]; i++)
        memcpy(CONTENTS->lists[i], lists[i], rank * sizeof(int));
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t get(void *descriptor, int room, cudnnDataType_t *type, int *rank, int *const lists[3])
{
    *type = CONTENTS->type;
    *rank = CONTENTS->rank;
    for (int i = 0; i < 3 && lists[i]; i++)
        memcpy(lists[i], CONTENTS->lists[i], (room < *rank ? room : *rank) * sizeof(int));
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t create(void *result)
{
    struct descriptor *descriptor = calloc(1, sizeof *descriptor);
    if (!descriptor)
        return CUDNN_STATUS_ALLOC_FAILED;
    descriptor->groups = 1;
    memcpy(result, &descriptor, sizeof descriptor);
    return CUDNN_STATUS_SUCCESS;
}

static cudnnStatus_t launch(cudnnHandle_t handle, const char *kernel)
{
    if (!handle)
        return CUDNN_STATUS_BAD_PARAM;
    return named_kernel_launch(kernel, KERNEL_NS, NULL) ? CUDNN_STATUS_EXECUTION_FAILED : CUDNN_STATUS_SUCCESS;
}

#define FUNCTION(name, result, ...)        \
    cudnnStatus_t cudnn##name(__VA_ARGS__) \
    {                                      \
        return result;                     \
    }
#define DONE(statement) ((statement), CUDNN_STATUS_SUCCESS)

/* clang-format off */
FUNCTION(Create, create(handle), cudnnHandle_t *handle)
FUNCTION(CreateTensorDescriptor, create(result), cudnnTensorDescriptor_t *result)
FUNCTION(CreateFilterDescriptor, create(result), cudnnFilterDescriptor_t *result)
FUNCTION(CreateConvolutionDescriptor, create(result), cudnnConvolutionDescriptor_t *result)
FUNCTION(CreateActivationDescriptor, create(result), cudnnActivationDescriptor_t *result)

FUNCTION(SetTensorNdDescriptor, set(descriptor, type, 0, rank, (const int *[3]){sizes, strides}),
         cudnnTensorDescriptor_t descriptor, cudnnDataType_t type, int rank, const int sizes[], const int strides[])
FUNCTION(GetTensorNdDescriptor, get(descriptor, room, type, rank, (int *[3]){sizes, strides}),
         cudnnTensorDescriptor_t descriptor, int room, cudnnDataType_t *type, int *rank, int sizes[], int strides[])
FUNCTION(SetFilterNdDescriptor, set(descriptor, type, format, rank, (const int *[3]){sizes}),
         cudnnFilterDescriptor_t descriptor, cudnnDataType_t type, cudnnTensorFormat_t format, int rank,
         const int sizes[])
FUNCTION(GetFilterNdDescriptor, (*format = CONTENTS->mode, get(descriptor, room, type, rank, (int *[3]){sizes})),
         cudnnFilterDescriptor_t descriptor, int room, cudnnDataType_t *type, cudnnTensorFormat_t *format, int *rank,
         int sizes[])
FUNCTION(SetConvolutionNdDescriptor, set(descriptor, type, mode, rank, (const int *[3]){padding, stride, dilation}),
         cudnnConvolutionDescriptor_t descriptor, int rank, const int padding[], const int stride[],
         const int dilation[], cudnnConvolutionMode_t mode, cudnnDataType_t type)
FUNCTION(GetConvolutionNdDescriptor,
         (*mode = CONTENTS->mode, get(descriptor, room, type, rank, (int *[3]){padding, stride, dilation})),
         cudnnConvolutionDescriptor_t descriptor, int room, int *rank, int padding[], int stride[], int dilation[],
         cudnnConvolutionMode_t *mode, cudnnDataType_t *type)
FUNCTION(SetConvolutionGroupCount, DONE(CONTENTS->groups = groups), cudnnConvolutionDescriptor_t descriptor, int groups)
FUNCTION(GetConvolutionGroupCount, DONE(*groups = CONTENTS->groups), cudnnConvolutionDescriptor_t descriptor, int *groups)
FUNCTION(SetConvolutionMathType, DONE(CONTENTS->math = math), cudnnConvolutionDescriptor_t descriptor,
         cudnnMathType_t math)
FUNCTION(GetConvolutionMathType, DONE(*math = CONTENTS->math), cudnnConvolutionDescriptor_t descriptor,
         cudnnMathType_t *math)
FUNCTION(SetActivationDescriptor, DONE(CONTENTS->mode = mode), cudnnActivationDescriptor_t descriptor,
         cudnnActivationMode_t mode, cudnnNanPropagation_t propagation, double coefficient)
FUNCTION(GetActivationDescriptor, DONE(*mode = CONTENTS->mode), cudnnActivationDescriptor_t descriptor,
         cudnnActivationMode_t *mode, cudnnNanPropagation_t *propagation, double *coefficient)

#define START cudnnHandle_t handle, const void *alpha
#define TENSOR(name, Data) cudnnTensorDescriptor_t name##_descriptor, Data *name
#define WEIGHTS(Data) cudnnFilterDescriptor_t w_descriptor, Data *w
#define METHOD(Kind) cudnnConvolutionDescriptor_t convolution, cudnnConvolution##Kind##Algo_t algorithm, \
                     void *workspace, size_t workspace_size, const void *beta

FUNCTION(ConvolutionForward, launch(handle, "sm90_xmma_fprop_implicit_gemm"),
         START, TENSOR(x, const void), WEIGHTS(const void), METHOD(Fwd), TENSOR(y, void))
FUNCTION(ConvolutionBackwardData, launch(handle, "sm90_xmma_dgrad_implicit_gemm"),
         START, WEIGHTS(const void), TENSOR(dy, const void), METHOD(BwdData), TENSOR(dx, void))
FUNCTION(ConvolutionBackwardFilter, launch(handle, "sm90_xmma_wgrad_indexed_implicit_gemm"),
         START, TENSOR(x, const void), TENSOR(dy, const void), METHOD(BwdFilter), WEIGHTS(void))
FUNCTION(ConvolutionBiasActivationForward, launch(handle, "sm90_xmma_fprop_implicit_gemm_relu"),
         START, TENSOR(x, const void), WEIGHTS(const void), METHOD(Fwd), TENSOR(z, const void),
         TENSOR(bias, const void), cudnnActivationDescriptor_t activation, TENSOR(y, void))

#define ATTRIBUTE cudnnBackendDescriptor_t descriptor, cudnnBackendAttributeName_t name, \
                  cudnnBackendAttributeType_t type, int64_t count

FUNCTION(BackendCreateDescriptor, create(result), cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t *result)
FUNCTION(BackendDestroyDescriptor, DONE(free(descriptor)), cudnnBackendDescriptor_t descriptor)
FUNCTION(BackendFinalize, CUDNN_STATUS_SUCCESS, cudnnBackendDescriptor_t descriptor)
FUNCTION(BackendSetAttribute, descriptor && elements ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_BAD_PARAM,
         ATTRIBUTE, const void *elements)
FUNCTION(BackendGetAttribute,
         name == CUDNN_ATTR_ENGINEHEUR_RESULTS ? DONE(*found = HEURISTIC_RESULTS) : CUDNN_STATUS_NOT_SUPPORTED,
         ATTRIBUTE, int64_t *found, void *elements)
FUNCTION(BackendExecute, launch(handle, "cudnn_generated_engine"),
         cudnnHandle_t handle, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack)
/* clang-format on */

/* XLA compiles nothing without it. */
cudnnStatus_t cudnnGetProperty(libraryPropertyType type, int *value)
{
    const int numbers[] = {
        [MAJOR_VERSION] = CUDNN_MAJOR, [MINOR_VERSION] = CUDNN_MINOR, [PATCH_LEVEL] = CUDNN_PATCHLEVEL};
    *value = numbers[type];
    return CUDNN_STATUS_SUCCESS;
}
