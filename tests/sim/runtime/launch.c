/* Kernel launches, kernel attributes and the graph nodes that name a kernel. */
#include "tests/sim/runtime/registry.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_NESTED_CONFIGURATIONS = 16 };

/* The arguments of one <<<...>>> may themselves launch kernels, so configurations form a stack. */
static __thread cudaLaunchConfig_t configurations[MAX_NESTED_CONFIGURATIONS];
static __thread int configuration_count;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared_bytes, cudaStream_t stream)
{
    if (configuration_count == MAX_NESTED_CONFIGURATIONS)
        return 1;
    configurations[configuration_count++] =
        (cudaLaunchConfig_t){.gridDim = grid, .blockDim = block, .dynamicSmemBytes = shared_bytes, .stream = stream};
    return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared_bytes, cudaStream_t *stream)
{
    if (configuration_count == 0)
        return cudaErrorMissingConfiguration;
    const cudaLaunchConfig_t *top = &configurations[--configuration_count];
    *grid = top->gridDim;
    *block = top->blockDim;
    *shared_bytes = top->dynamicSmemBytes;
    *stream = top->stream;
    return cudaSuccess;
}

cudaError_t runtime_cudaGetKernel(cudaKernel_t *handle, const void *host_stub)
{
    return RUNTIME_RESULT(registry_kernel(host_stub, handle));
}

cudaError_t __cudaGetKernel(cudaKernel_t *handle, const void *host_stub)
{
    CUresult result = client_ensure_context();
    return result ? RUNTIME_RESULT(result) : runtime_cudaGetKernel(handle, host_stub);
}

/* Real traces show these two as cudaLaunchKernel. */
cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                               cudaStream_t stream)
{
    return cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
}

cudaError_t __cudaLaunchKernel_ptsz(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                                    cudaStream_t stream)
{
    return cudaLaunchKernel_ptsz(kernel, grid, block, arguments, shared_bytes, stream);
}

const char *runtime_kernel_name(const void *kernel)
{
    CUkernel handle = NULL;
    const char *name = NULL;
    if (registry_kernel(kernel, &handle) == CUDA_SUCCESS)
        DRIVER(cuKernelGetName)(&name, handle);
    return name;
}

CUresult runtime_function(const void *kernel, CUfunction *function)
{
    CUkernel handle = NULL;
    CUresult result = registry_kernel(kernel, &handle);
    return result ? result : DRIVER(cuKernelGetFunction)(function, handle);
}

/* The driver launches a CUkernel as well as a CUfunction. SIMGPU_RUNTIME_HANDLES=functions passes the latter. */
static CUresult launch_handle(const void *kernel, CUfunction *function)
{
    static _Atomic(const char *) choice;
    if (!choice)
        choice = getenv("SIMGPU_RUNTIME_HANDLES") ?: "kernels";
    if (strcmp(choice, "functions") == 0)
        return runtime_function(kernel, function);
    return registry_kernel(kernel, (CUkernel *)function);
}

cudaError_t runtime_cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared_bytes,
                                     cudaStream_t stream)
{
    CUfunction function = NULL;
    CUresult result = launch_handle(kernel, &function);
    if (!result)
        result = DRIVER(cuLaunchKernel)(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                        (unsigned)shared_bytes, stream, arguments, NULL);
    return RUNTIME_RESULT(result);
}

cudaError_t runtime_cudaLaunchCooperativeKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                                                size_t shared_bytes, cudaStream_t stream)
{
    CUfunction function = NULL;
    CUresult result = launch_handle(kernel, &function);
    if (!result)
        result = DRIVER(cuLaunchCooperativeKernel)(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                                   (unsigned)shared_bytes, stream, arguments);
    return RUNTIME_RESULT(result);
}

static CUlaunchConfig driver_config(const cudaLaunchConfig_t *config)
{
    _Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "attributes are passed on as they are");
    return (CUlaunchConfig){
        .gridDimX = config->gridDim.x,
        .gridDimY = config->gridDim.y,
        .gridDimZ = config->gridDim.z,
        .blockDimX = config->blockDim.x,
        .blockDimY = config->blockDim.y,
        .blockDimZ = config->blockDim.z,
        .sharedMemBytes = (unsigned)config->dynamicSmemBytes,
        .hStream = config->stream,
        .attrs = (CUlaunchAttribute *)config->attrs,
        .numAttrs = config->numAttrs,
    };
}

cudaError_t runtime_cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *kernel, void **arguments)
{
    CUlaunchConfig launch = driver_config(config);
    CUfunction function = NULL;
    CUresult result = launch_handle(kernel, &function);
    return RUNTIME_RESULT(result ? result : DRIVER(cuLaunchKernelEx)(&launch, function, arguments, NULL));
}

cudaError_t runtime_cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute attribute, int value)
{
    CUfunction function = NULL;
    CUresult result = runtime_function(kernel, &function);
    if (!result)
        result = DRIVER(cuFuncSetAttribute)(function, (CUfunction_attribute)attribute, value);
    return RUNTIME_RESULT(result);
}

cudaError_t runtime_cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value,
                                                    int device)
{
    return RUNTIME_RESULT(DRIVER(cuKernelSetAttribute)((CUfunction_attribute)attribute, value, kernel, device));
}

static int function_attribute(CUfunction function, CUfunction_attribute attribute)
{
    int value = 0;
    DRIVER(cuFuncGetAttribute)(&value, attribute, function);
    return value;
}

cudaError_t runtime_cudaFuncGetAttributes(struct cudaFuncAttributes *out, const void *kernel)
{
    CUfunction function = NULL;
    CUresult result = runtime_function(kernel, &function);
    if (result)
        return RUNTIME_RESULT(result);
    *out = (struct cudaFuncAttributes){
        .sharedSizeBytes = (size_t)function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
        .maxThreadsPerBlock = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
        .numRegs = function_attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
        .ptxVersion = function_attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION),
        .binaryVersion = function_attribute(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION),
        .maxDynamicSharedSizeBytes = function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
    };
    return cudaSuccess;
}

cudaError_t runtime_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *kernel, int threads,
                                                                           size_t shared_bytes, unsigned int flags)
{
    CUfunction function = NULL;
    CUresult result = runtime_function(kernel, &function);
    if (!result)
        result = DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags)(blocks, function, threads, shared_bytes,
                                                                              flags);
    return RUNTIME_RESULT(result);
}

cudaError_t runtime_cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel, int threads,
                                                                  size_t shared_bytes)
{
    return runtime_cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, kernel, threads, shared_bytes, 0);
}

cudaError_t runtime_cudaOccupancyMaxActiveClusters(int *clusters, const void *kernel, const cudaLaunchConfig_t *config)
{
    CUlaunchConfig launch = driver_config(config);
    CUfunction function = NULL;
    CUresult result = runtime_function(kernel, &function);
    return RUNTIME_RESULT(result ? result : DRIVER(cuOccupancyMaxActiveClusters)(clusters, function, &launch));
}

static CUresult node_parameters(const struct cudaKernelNodeParams *node, CUDA_KERNEL_NODE_PARAMS *out)
{
    *out = (CUDA_KERNEL_NODE_PARAMS){
        .gridDimX = node->gridDim.x,
        .gridDimY = node->gridDim.y,
        .gridDimZ = node->gridDim.z,
        .blockDimX = node->blockDim.x,
        .blockDimY = node->blockDim.y,
        .blockDimZ = node->blockDim.z,
        .sharedMemBytes = node->sharedMemBytes,
        .kernelParams = node->kernelParams,
        .extra = node->extra,
    };
    return runtime_function(node->func, &out->func);
}

cudaError_t runtime_cudaGraphAddKernelNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                           size_t after_count, const struct cudaKernelNodeParams *parameters)
{
    CUDA_KERNEL_NODE_PARAMS converted;
    CUresult result = node_parameters(parameters, &converted);
    return RUNTIME_RESULT(result ? result : DRIVER(cuGraphAddKernelNode)(node, graph, after, after_count, &converted));
}

cudaError_t runtime_cudaGraphExecKernelNodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node,
                                                     const struct cudaKernelNodeParams *parameters)
{
    CUDA_KERNEL_NODE_PARAMS converted;
    CUresult result = node_parameters(parameters, &converted);
    return RUNTIME_RESULT(result ? result : DRIVER(cuGraphExecKernelNodeSetParams)(executable, node, &converted));
}
