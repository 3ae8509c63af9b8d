/* Describes cuFFT's transforms. A plan cannot be asked for its sizes, so they are noted when it is made, even while
 * recording is stopped. docs/reference/library-arguments.md lists the arguments. */
#include <cufftXt.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/hash.h"
#include "common/map.h"
#include "preload/libraries/wrapper.h"

#define QUERIES(X) X(cufftGetVersion)
enum { QUERIES(LIBRARY_QUERY_NUMBER) };

static const struct library FFT_LIBRARY = {"libcufft", 11, 12, SOURCE_CUFFT, {QUERIES(LIBRARY_QUERY_NAME)}};
#define FFT_STATUS cufftResult
#define FFT_ABSENT CUFFT_SETUP_FAILED
#define FFT_VERSIONS(...) LIBRARY_VERSION("libcufft", 11, __VA_ARGS__) LIBRARY_VERSION("libcufft", 12, __VA_ARGS__)

enum { MAX_RANK = 3, MAX_PLANS = 16384 };

struct plan {
    int rank;
    int64_t sizes[MAX_RANK], batch;
    enum value_dtype input, output;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct map plans;

/* Each copy of the library numbers its own plans. */
static uint64_t key_of(const struct library_target *target, cufftHandle handle)
{
    return hash_word((uintptr_t)target->queries[QUERY_cufftGetVersion], (uint32_t)handle);
}

/* A `plan` of NULL forgets the handle. */
static void note_plan(const struct library_target *target, cufftHandle handle, const struct plan *plan)
{
    int saved_errno = errno;
    uint64_t key = key_of(target, handle);
    struct plan *kept = plan ? malloc(sizeof *kept) : NULL;
    if (kept)
        *kept = *plan;
    pthread_mutex_lock(&lock);
    free(map_remove(&plans, key));
    if (kept && (plans.count >= MAX_PLANS || !map_try_put(&plans, key, kept)))
        free(kept);
    pthread_mutex_unlock(&lock);
    errno = saved_errno;
}

static bool find_plan(const struct library_target *target, cufftHandle handle, struct plan *plan)
{
    pthread_mutex_lock(&lock);
    const struct plan *kept = map_get(&plans, key_of(target, handle));
    if (kept)
        *plan = *kept;
    pthread_mutex_unlock(&lock);
    return kept;
}

/* One of `narrow` and `wide` has the sizes. The plan's rank is 0 if they make no sense. */
static struct plan plan_between(enum value_dtype input, enum value_dtype output, int64_t batch, int rank,
                                const int *narrow, const long long *wide)
{
    struct plan plan = {.batch = batch, .input = input, .output = output};
    if (rank < 1 || rank > MAX_RANK || (!narrow && !wide))
        return plan;
    plan.rank = rank;
    for (int i = 0; i < rank; i++)
        plan.sizes[i] = narrow ? narrow[i] : wide[i];
    return plan;
}

static struct plan plan_of_type(cufftType type, int64_t batch, int rank, const int *narrow, const long long *wide)
{
    static const struct {
        cufftType type;
        enum value_dtype input, output;
    } TYPES[] = {{CUFFT_R2C, DTYPE_FLOAT32, DTYPE_COMPLEX64},   {CUFFT_C2R, DTYPE_COMPLEX64, DTYPE_FLOAT32},
                 {CUFFT_C2C, DTYPE_COMPLEX64, DTYPE_COMPLEX64}, {CUFFT_D2Z, DTYPE_FLOAT64, DTYPE_COMPLEX128},
                 {CUFFT_Z2D, DTYPE_COMPLEX128, DTYPE_FLOAT64},  {CUFFT_Z2Z, DTYPE_COMPLEX128, DTYPE_COMPLEX128}};
    for (size_t i = 0; i < LIBRARY_COUNT(TYPES); i++) {
        if (TYPES[i].type == type)
            return plan_between(TYPES[i].input, TYPES[i].output, batch, rank, narrow, wide);
    }
    return (struct plan){0};
}

static enum value_dtype dtype_of(cudaDataType type)
{
    static const struct library_type TYPES[] = {LIBRARY_TYPE(CUDA_R_16F, FLOAT16),
                                                LIBRARY_TYPE(CUDA_C_16F, COMPLEX32),
                                                LIBRARY_TYPE(CUDA_R_16BF, BFLOAT16),
                                                LIBRARY_TYPE(CUDA_C_16BF, BCOMPLEX32),
                                                LIBRARY_TYPE(CUDA_R_32F, FLOAT32),
                                                LIBRARY_TYPE(CUDA_C_32F, COMPLEX64),
                                                LIBRARY_TYPE(CUDA_R_64F, FLOAT64),
                                                LIBRARY_TYPE(CUDA_C_64F, COMPLEX128),
                                                {0}};
    return library_type(TYPES, type)->dtype;
}

static bool is_real(enum value_dtype dtype)
{
    return dtype == DTYPE_FLOAT16 || dtype == DTYPE_BFLOAT16 || dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64;
}

/* The spectrum of real data is symmetric, and only half of it is stored. */
static void write_data(struct values *values, const struct plan *plan, enum value_dtype own, enum value_dtype other)
{
    int64_t sizes[1 + MAX_RANK] = {plan->batch};
    memcpy(sizes + 1, plan->sizes, sizeof plan->sizes);
    if (is_real(other))
        sizes[plan->rank] = sizes[plan->rank] / 2 + 1;
    values_tensor(values, own, VALUE_ON_GPU, 0, (uint32_t)plan->rank + 1, sizes, NULL);
}

static void describe(struct library_call *call, cufftHandle handle, int direction)
{
    static const char *const ARGUMENTS[] = {"input", "out", "n", "batch", "direction"};
    struct plan plan;
    if (!find_plan(call->target, handle, &plan))
        return;
    struct values *values = LIBRARY_OPEN(call, ARGUMENTS);
    if (!values)
        return;
    write_data(values, &plan, plan.input, plan.output);
    write_data(values, &plan, plan.output, plan.input);
    uint64_t *list = values_list(values);
    for (int i = 0; i < plan.rank; i++)
        values_size(values, plan.sizes[i]);
    values_list_end(values, list, false);
    values_size(values, plan.batch);
    bool is_forward = is_real(plan.input) || (!is_real(plan.output) && direction == CUFFT_FORWARD);
    values_string(values, is_forward ? "CUFFT_FORWARD" : "CUFFT_INVERSE");
}

/* `handle` and `plan` are worked out only once the call has succeeded. */
#define PLANS(name, parameters, arguments, handle, ...)          \
    LIBRARY_WRAP(FFT, name, parameters, arguments)               \
    {                                                            \
        if (!target)                                             \
            return FFT_ABSENT;                                   \
        cufftResult status = LIBRARY_REAL(name) arguments;       \
        if (status == CUFFT_SUCCESS) {                           \
            struct plan made = __VA_ARGS__;                      \
            note_plan(target, handle, made.rank ? &made : NULL); \
        }                                                        \
        return status;                                           \
    }

#define LAYOUT(integer, side) integer *side##embed, integer side##stride, integer side##dist
#define LAYOUT_OF(side) side##embed, side##stride, side##dist

#define RUNS(name, from, to)                                                                          \
    LIBRARY_OPERATOR(FFT, name, (cufftHandle plan, from * input, to * output), (plan, input, output), \
                     describe(&call, plan, 0))
#define RUNS_EITHER_WAY(name, type)                                                             \
    LIBRARY_OPERATOR(FFT, name, (cufftHandle plan, type * input, type * output, int direction), \
                     (plan, input, output, direction), describe(&call, plan, direction))

// clang-format off
PLANS(cufftPlan1d, (cufftHandle *plan, int x, cufftType type, int batch), (plan, x, type, batch),
      *plan, plan_of_type(type, batch, 1, &x, NULL))
PLANS(cufftPlan2d, (cufftHandle *plan, int x, int y, cufftType type), (plan, x, y, type),
      *plan, plan_of_type(type, 1, 2, (int[]){x, y}, NULL))
PLANS(cufftPlan3d, (cufftHandle *plan, int x, int y, int z, cufftType type), (plan, x, y, z, type),
      *plan, plan_of_type(type, 1, 3, (int[]){x, y, z}, NULL))
PLANS(cufftPlanMany, (cufftHandle *plan, int rank, int *n, LAYOUT(int, in), LAYOUT(int, out), cufftType type, int batch),
      (plan, rank, n, LAYOUT_OF(in), LAYOUT_OF(out), type, batch), *plan, plan_of_type(type, batch, rank, n, NULL))
PLANS(cufftMakePlan1d, (cufftHandle plan, int x, cufftType type, int batch, size_t *work), (plan, x, type, batch, work),
      plan, plan_of_type(type, batch, 1, &x, NULL))
PLANS(cufftMakePlan2d, (cufftHandle plan, int x, int y, cufftType type, size_t *work), (plan, x, y, type, work),
      plan, plan_of_type(type, 1, 2, (int[]){x, y}, NULL))
PLANS(cufftMakePlan3d, (cufftHandle plan, int x, int y, int z, cufftType type, size_t *work), (plan, x, y, z, type, work),
      plan, plan_of_type(type, 1, 3, (int[]){x, y, z}, NULL))
PLANS(cufftMakePlanMany,
      (cufftHandle plan, int rank, int *n, LAYOUT(int, in), LAYOUT(int, out), cufftType type, int batch, size_t *work),
      (plan, rank, n, LAYOUT_OF(in), LAYOUT_OF(out), type, batch, work), plan, plan_of_type(type, batch, rank, n, NULL))
PLANS(cufftMakePlanMany64,
      (cufftHandle plan, int rank, long long *n, LAYOUT(long long, in), LAYOUT(long long, out), cufftType type,
       long long batch, size_t *work),
      (plan, rank, n, LAYOUT_OF(in), LAYOUT_OF(out), type, batch, work), plan, plan_of_type(type, batch, rank, NULL, n))
PLANS(cufftXtMakePlanMany,
      (cufftHandle plan, int rank, long long *n, LAYOUT(long long, in), cudaDataType input, LAYOUT(long long, out),
       cudaDataType output, long long batch, size_t *work, cudaDataType execution),
      (plan, rank, n, LAYOUT_OF(in), input, LAYOUT_OF(out), output, batch, work, execution),
      plan, plan_between(dtype_of(input), dtype_of(output), batch, rank, NULL, n))

RUNS(cufftExecR2C, cufftReal, cufftComplex)
RUNS(cufftExecC2R, cufftComplex, cufftReal)
RUNS(cufftExecD2Z, cufftDoubleReal, cufftDoubleComplex)
RUNS(cufftExecZ2D, cufftDoubleComplex, cufftDoubleReal)
RUNS_EITHER_WAY(cufftExecC2C, cufftComplex)
RUNS_EITHER_WAY(cufftExecZ2Z, cufftDoubleComplex)
RUNS_EITHER_WAY(cufftXtExec, void)
// clang-format on

/* Before the call, after which another thread may be given the handle. */
LIBRARY_WRAP(FFT, cufftDestroy, (cufftHandle plan), (plan))
{
    if (!target)
        return FFT_ABSENT;
    note_plan(target, plan, NULL);
    return LIBRARY_REAL(cufftDestroy)(plan);
}
