/* The stand-in for libcufft.so.12: plans, whose numbers are used again, and a kernel for each dimension. One thread. */
#include "tests/sim/runtime/named_kernel.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC visibility push(default)
#include <cufftXt.h>
#pragma GCC visibility pop

enum { MAX_PLANS = 64, MAX_RANK = 3, KERNEL_NS = 30000 };

static struct plan {
    bool exists;
    int rank;
} plans[MAX_PLANS];

cufftResult cufftGetVersion(int *version)
{
    *version = CUFFT_VERSION;
    return CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle *plan)
{
    for (*plan = 1; *plan < MAX_PLANS; ++*plan) {
        if (!plans[*plan].exists) {
            plans[*plan].exists = true;
            return CUFFT_SUCCESS;
        }
    }
    return CUFFT_ALLOC_FAILED;
}

static bool exists(cufftHandle plan)
{
    return plan > 0 && plan < MAX_PLANS && plans[plan].exists;
}

cufftResult cufftDestroy(cufftHandle plan)
{
    if (!exists(plan))
        return CUFFT_INVALID_PLAN;
    plans[plan] = (struct plan){0};
    return CUFFT_SUCCESS;
}

static cufftResult make(cufftHandle plan, int rank, const void *sizes)
{
    if (!exists(plan))
        return CUFFT_INVALID_PLAN;
    if (rank < 1 || rank > MAX_RANK || !sizes)
        return CUFFT_INVALID_VALUE;
    plans[plan].rank = rank;
    return CUFFT_SUCCESS;
}

static cufftResult create(cufftHandle *plan, int rank, const void *sizes)
{
    cufftResult result = cufftCreate(plan);
    return result ? result : make(*plan, rank, sizes);
}

static cufftResult run(cufftHandle plan)
{
    static const char *const KERNELS[] = {"vector_fft", "regular_fft", "regular_fft_outer"};
    if (!exists(plan) || !plans[plan].rank)
        return CUFFT_INVALID_PLAN;
    for (int i = 0; i < plans[plan].rank && i < MAX_RANK; i++)
        if (named_kernel_launch(KERNELS[i], KERNEL_NS, NULL))
            return CUFFT_EXEC_FAILED;
    return CUFFT_SUCCESS;
}

#define FUNCTION(name, result, ...)      \
    cufftResult cufft##name(__VA_ARGS__) \
    {                                    \
        return result;                   \
    }

/* clang-format off */
FUNCTION(Plan1d, create(plan, 1, &x), cufftHandle *plan, int x, cufftType type, int batch)
FUNCTION(Plan2d, create(plan, 2, &x), cufftHandle *plan, int x, int y, cufftType type)
FUNCTION(PlanMany, create(plan, rank, n), cufftHandle *plan, int rank, int *n, int *inembed, int istride, int idist,
         int *onembed, int ostride, int odist, cufftType type, int batch)
FUNCTION(MakePlan3d, make(plan, 3, &x), cufftHandle plan, int x, int y, int z, cufftType type, size_t *work)
FUNCTION(XtMakePlanMany, make(plan, rank, n), cufftHandle plan, int rank, long long *n, long long *inembed,
         long long istride, long long idist, cudaDataType input, long long *onembed, long long ostride, long long odist,
         cudaDataType output, long long batch, size_t *work, cudaDataType execution)
FUNCTION(ExecC2C, run(plan), cufftHandle plan, cufftComplex *input, cufftComplex *output, int direction)
FUNCTION(ExecR2C, run(plan), cufftHandle plan, cufftReal *input, cufftComplex *output)
FUNCTION(ExecZ2D, run(plan), cufftHandle plan, cufftDoubleComplex *input, cufftDoubleReal *output)
FUNCTION(XtExec, run(plan), cufftHandle plan, void *input, void *output, int direction)
/* clang-format on */
