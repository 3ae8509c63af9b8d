/* Questions about a CUfunction or a CUkernel. */
#include "tests/sim/driver/code.h"

#define LIMIT(name) device_attribute(0, CU_DEVICE_ATTRIBUTE_##name)

bool function_is_valid(CUfunction function)
{
    return handle_is(function, HANDLE_FUNCTION) || handle_is(function, HANDLE_KERNEL);
}

int function_shared_limit(CUfunction function)
{
    int chosen = function->set_on_function ? function->set_on_function : function->max_dynamic_shared_bytes;
    if (!chosen && function->kernel)
        chosen = function->kernel->max_dynamic_shared_bytes;
    return chosen ? chosen : LIMIT(MAX_SHARED_MEMORY_PER_BLOCK) - (int)function->code->static_shared_bytes;
}

static CUresult check_function(CUfunction function)
{
    bool accepted = settings.kernel_as_function ? function_is_valid(function) : handle_is(function, HANDLE_FUNCTION);
    return accepted ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult check_kernel(CUkernel kernel)
{
    return handle_is(kernel, HANDLE_KERNEL) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult parameter_info(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    const struct signature *signature = &function->code->signature;
    if (!settings.parameter_info || !signature->known)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (index >= signature->count)
        return CUDA_ERROR_INVALID_VALUE;
    GIVE(size, signature->parameters[index].size);
    return ANSWER(offset, signature->parameters[index].offset);
}

static CUresult get_attribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
        return ANSWER(value, LIMIT(MAX_THREADS_PER_BLOCK));
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES:
        return ANSWER(value, (int)function->code->static_shared_bytes);
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
        return ANSWER(value, (int)function->code->registers);
    case CU_FUNC_ATTRIBUTE_PTX_VERSION:
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION:
        return ANSWER(value, 10 * LIMIT(COMPUTE_CAPABILITY_MAJOR) + LIMIT(COMPUTE_CAPABILITY_MINOR));
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
        return ANSWER(value, function_shared_limit(function));
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return ANSWER(value, CU_SHAREDMEM_CARVEOUT_DEFAULT);
    default:
        return attribute < CU_FUNC_ATTRIBUTE_MAX ? ANSWER(value, 0) : CUDA_ERROR_INVALID_VALUE;
    }
}

static CUresult set_attribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    if (attribute < CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || attribute >= CU_FUNC_ATTRIBUTE_MAX)
        return CUDA_ERROR_INVALID_VALUE;
    if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
        if (value < 0 || value > LIMIT(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - (int)function->code->static_shared_bytes)
            return CUDA_ERROR_INVALID_VALUE;
        function->max_dynamic_shared_bytes = value;
        if (function->kernel)
            function->kernel->set_on_function = value;
    }
    return CUDA_SUCCESS;
}

UNLOCKED CUresult sim_cuFuncGetName(const char **name, CUfunction function)
{
    TRY(check_function(function));
    return ANSWER(name, function->code->name->text);
}

UNLOCKED CUresult sim_cuKernelGetName(const char **name, CUkernel kernel)
{
    TRY(check_kernel(kernel));
    return ANSWER(name, ((CUfunction)kernel)->code->name->text);
}

UNLOCKED CUresult sim_cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    TRY(check_function(function));
    return parameter_info(function, index, offset, size);
}

UNLOCKED CUresult sim_cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size)
{
    TRY(check_kernel(kernel));
    return parameter_info((CUfunction)kernel, index, offset, size);
}

UNLOCKED CUresult sim_cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    TRY(check_function(function));
    return get_attribute(value, attribute, function);
}

UNLOCKED CUresult sim_cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device)
{
    TRY(check_kernel(kernel));
    return device_get(device) ? get_attribute(value, attribute, (CUfunction)kernel) : CUDA_ERROR_INVALID_DEVICE;
}

UNLOCKED CUresult sim_cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    TRY(check_function(function));
    return set_attribute(function, attribute, value);
}

UNLOCKED CUresult sim_cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device)
{
    TRY(check_kernel(kernel));
    return device_get(device) ? set_attribute((CUfunction)kernel, attribute, value) : CUDA_ERROR_INVALID_DEVICE;
}

UNLOCKED CUresult sim_cuFuncGetModule(CUmodule *module, CUfunction function)
{
    return handle_is(function, HANDLE_FUNCTION) ? ANSWER(module, function->module) : CUDA_ERROR_INVALID_HANDLE;
}

UNLOCKED CUresult sim_cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function)
{
    TRY(check_function(function));
    return ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED);
}

static size_t fewer_of(size_t a, size_t b)
{
    return a < b ? a : b;
}

UNLOCKED CUresult sim_cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                                  size_t dynamic_bytes)
{
    if (!function_is_valid(function))
        return CUDA_ERROR_INVALID_HANDLE;
    if (threads <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    size_t shared = dynamic_bytes + function->code->static_shared_bytes + LIMIT(RESERVED_SHARED_MEMORY_PER_BLOCK);
    size_t fitting =
        fewer_of(LIMIT(MAX_THREADS_PER_MULTIPROCESSOR) / threads, LIMIT(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR) / shared);
    return ANSWER(blocks, (int)fewer_of(fitting, LIMIT(MAX_BLOCKS_PER_MULTIPROCESSOR)));
}

UNLOCKED CUresult sim_cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                                           int threads, size_t dynamic_bytes,
                                                                           unsigned flags)
{
    return sim_cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, dynamic_bytes);
}

UNLOCKED CUresult sim_cuOccupancyMaxPotentialBlockSize(int *grid, int *threads, CUfunction function,
                                                       CUoccupancyB2DSize bytes_for, size_t dynamic_bytes, int limit)
{
    int size = limit > 0 && limit < LIMIT(MAX_THREADS_PER_BLOCK) ? limit : LIMIT(MAX_THREADS_PER_BLOCK);
    int blocks = 0;
    TRY(sim_cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, size,
                                                        bytes_for ? bytes_for(size) : dynamic_bytes));
    TRY(ANSWER(threads, size));
    return ANSWER(grid, blocks * LIMIT(MULTIPROCESSOR_COUNT));
}

/* As many as the device's blocks make up. A real device has fewer, since a cluster must lie within one group of SMs. */
UNLOCKED CUresult sim_cuOccupancyMaxActiveClusters(int *clusters, CUfunction function, const CUlaunchConfig *config)
{
    if (!config || (config->numAttrs && !config->attrs))
        return CUDA_ERROR_INVALID_VALUE;
    unsigned cluster_blocks = 0;
    for (const CUlaunchAttribute *each = config->attrs; each < config->attrs + config->numAttrs; each++)
        if (each->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
            cluster_blocks = each->value.clusterDim.x * each->value.clusterDim.y * each->value.clusterDim.z;
    if (!cluster_blocks)
        return CUDA_ERROR_INVALID_CLUSTER_SIZE;
    int blocks = 0;
    int threads = (int)(config->blockDimX * config->blockDimY * config->blockDimZ);
    TRY(sim_cuOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, function, threads, config->sharedMemBytes));
    return ANSWER(clusters, blocks * LIMIT(MULTIPROCESSOR_COUNT) / (int)cluster_blocks);
}
