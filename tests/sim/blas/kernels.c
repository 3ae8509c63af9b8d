#include "tests/sim/blas/kernels.h"

#include <pthread.h>
#include <stdio.h>

enum { ARGUMENT_BYTES = 640, SPLITS = 4, LAUNCH_NS = 1800 };

static const double BYTES_PER_NS = 0.7 * 3350;

static const struct element {
    cudaDataType type;
    const char *letters;
    unsigned bytes;
    double flops_per_ns;
} elements[] = {
    {CUDA_R_32F, "sss", 4, 0.7 * 67e3},   {CUDA_R_64F, "ddd", 8, 0.7 * 67e3},
    {CUDA_R_16F, "hsh", 2, 0.7 * 989e3},  {CUDA_R_16BF, "tst", 2, 0.7 * 989e3},
    {CUDA_R_8I, "bii", 1, 0.7 * 1979e3},  {CUDA_R_8F_E4M3, "qqtst", 1, 0.7 * 1979e3},
    {CUDA_C_32F, "ccc", 8, 0.7 * 16.7e3}, {CUDA_C_64F, "zzz", 16, 0.7 * 16.7e3},
};

static const struct element *find_element(cudaDataType type)
{
    for (size_t i = 0; i < LENGTH(elements); i++)
        if (elements[i].type == type)
            return &elements[i];
    return &elements[0];
}

static uint64_t duration_ns(const struct problem *problem)
{
    const struct element *element = find_element(problem->type);
    double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
    double computing = 2 * m * n * k / element->flops_per_ns;
    double moving = (m * k + k * n + m * n) * element->bytes / BYTES_PER_NS;
    return LAUNCH_NS + (uint64_t)(problem->batch * (computing > moving ? computing : moving));
}

static unsigned tiles(uint64_t size, unsigned tile)
{
    return (unsigned)((size + tile - 1) / tile);
}

static CUlibrary library;

static void load_library(void)
{
    DRIVER(cuLibraryLoadData)(&library, "any", NULL, NULL, 0, NULL, NULL, 0);
}

static CUresult find_function(const char *name, CUfunction *function)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    CUresult result = client_ensure_context();
    if (result)
        return result;
    pthread_once(&once, load_library);
    DRIVER_SYMBOL(simgpu_set_parameters)(name, 1, &(size_t){ARGUMENT_BYTES});
    CUkernel kernel = NULL;
    result = DRIVER(cuLibraryGetKernel)(&kernel, library, name);
    return result ? result : DRIVER(cuKernelGetFunction)(function, kernel);
}

/* The real cuBLASLt finds cuLaunchKernelEx with dlsym, and everything else with cuGetProcAddress. */
static cublasStatus_t launch(const char *name, CUlaunchConfig config, uint64_t ns, bool extended)
{
    unsigned char block[ARGUMENT_BYTES] = {0};
    void *arguments[] = {block};
    CUfunction function = NULL;
    if (find_function(name, &function))
        return CUBLAS_STATUS_NOT_INITIALIZED;
    config.blockDimY = config.blockDimZ = 1;
    DRIVER_SYMBOL(simgpu_next_model)(ns);
    CUresult result = extended ? DRIVER_SYMBOL(cuLaunchKernelEx)(&config, function, arguments, NULL)
                               : DRIVER(cuLaunchKernel)(function, config.gridDimX, config.gridDimY, config.gridDimZ,
                                                        config.blockDimX, 1, 1, 0, config.hStream, arguments, NULL);
    return result ? CUBLAS_STATUS_EXECUTION_FAILED : CUBLAS_STATUS_SUCCESS;
}

static unsigned tile_width(const struct problem *problem)
{
    if (problem->n > 64)
        return 128;
    return problem->n > 8 ? 64 : 8;
}

cublasStatus_t kernels_gemm(const struct problem *problem, CUstream stream)
{
    if (problem->m == 0 || problem->n == 0 || problem->batch == 0)
        return CUBLAS_STATUS_SUCCESS;
    unsigned tile_m = problem->m > 64 ? 128 : 64;
    unsigned tile_n = tile_width(problem);
    CUlaunchConfig config = {.gridDimX = tiles(problem->m, tile_m),
                             .gridDimY = tiles(problem->n, tile_n),
                             .gridDimZ = problem->batch,
                             .blockDimX = 384,
                             .hStream = stream};
    bool split = problem->k >= 2048 && (uint64_t)config.gridDimX * config.gridDimY * config.gridDimZ < 32;
    if (split)
        config.gridDimZ *= SPLITS;

    char name[96];
    snprintf(name, sizeof name, "nvjet_%s_%ux%u_64x4_1x1_v_bz_%s%c%cT", find_element(problem->type)->letters, tile_m,
             tile_n, split ? "splitK_" : "", problem->transpose_a ? 'T' : 'N', problem->transpose_b ? 'T' : 'N');
    cublasStatus_t status = launch(name, config, duration_ns(problem), true);
    if (status || !split)
        return status;

    config.gridDimX = tiles(problem->m, 32);
    config.gridDimZ = problem->batch;
    config.blockDimX = 512;
    return launch("_ZN8cublasLt19splitKreduce_kernelILi32ELi16EEEvNS_18cublasSplitKParamsE", config, LAUNCH_NS, false);
}

cublasStatus_t kernels_gemv(const struct problem *problem, CUstream stream)
{
    if (problem->m == 0 || problem->batch == 0)
        return CUBLAS_STATUS_SUCCESS;
    CUlaunchConfig config = {.gridDimX = tiles(problem->m, 8),
                             .gridDimY = 1,
                             .gridDimZ = problem->batch,
                             .blockDimX = 128,
                             .hStream = stream};
    const char *name = problem->transpose_a ? "_Z17gemv2T_kernel_valILi128EEv16cublasGemvParams"
                                            : "_Z13gemv2N_kernelILi128EEv16cublasGemvParams";
    return launch(name, config, duration_ns(problem), false);
}

cublasStatus_t kernels_check_scalar(const void *scalar, bool on_device)
{
    if (!scalar)
        return CUBLAS_STATUS_INVALID_VALUE;
    if (!on_device)
        (void)*(const volatile char *)scalar; /* faults on a device address */
    else if (!DRIVER_SYMBOL(simgpu_memory)((CUdeviceptr)scalar))
        return CUBLAS_STATUS_EXECUTION_FAILED;
    return CUBLAS_STATUS_SUCCESS;
}
