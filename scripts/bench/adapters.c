/* Calls through each adapter, for the simulated GPU. Each launches one kernel without parameters, as "plain" does by
 * itself. It reads the name of a call, and answers with the CPU nanoseconds that one takes. */
#include <cufftXt.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <time.h>
#include <unistd.h>

#include "tests/e2e/programs/likenesses.h"
#include "tests/e2e/programs/scenario.h"

#define BATCH 1000
#define BATCHES 20

static CUfunction empty, with_maps;
static struct node weights, data, product;
static struct object norm;
static struct any norm_arguments[5];
static struct thunk thunk, unread;
static cufftHandle plan;
static __typeof__(cufftExecC2C) *real_transform;
static struct {
    int32_t sizes[16];
    CUtensorMap maps[4];
} block;

static void launch(const char *name)
{
    /* Only the first of ggml's two. */
    if (*name != 'm')
        OK(cuLaunchKernel(empty, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
}

static void plain(void)
{
    launch("");
}

static void ggml(void)
{
    ggml_like_compute(PRODUCT, &product, launch);
}

static void ffi(void)
{
    TVMFFIFunctionCall(&norm, norm_arguments, 5, &(struct any){0});
}

static void run_thunk(const struct thunk *which)
{
    xla_like_push(which);
    launch("");
    nvtxDomainRangePop(which->domain);
}

static void xla(void)
{
    run_thunk(&thunk);
}

/* The same range, without HLO. */
static void range(void)
{
    run_thunk(&unread);
}

static void fft(void)
{
    OK(cufftExecC2C(plan, NULL, NULL, CUFFT_FORWARD));
}

/* The stand-in makes several calls of the driver, so this is the same transform past the adapter. */
static void fft_past(void)
{
    OK(real_transform(plan, NULL, NULL, CUFFT_FORWARD));
}

/* As CUTLASS does, it encodes its maps anew for each launch. */
static void maps(void)
{
    for (uint64_t i = 0; i < 4; i++)
        OK(cuTensorMapEncodeTiled(&block.maps[i], CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, NULL, (cuuint64_t[]){64, 64 + i},
                                  (cuuint64_t[]){128}, (cuuint32_t[]){64, 64}, (cuuint32_t[]){1, 1}, 0, 0, 0, 0));
    OK(cuLaunchKernel(with_maps, 1, 1, 1, 32, 1, 1, 0, NULL, (void *[]){&block}, NULL));
}

static void read_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
}

static void set_up(void)
{
    static int64_t sizes[] = {8, 4096}, strides[] = {4096, 1};
    static struct dl_tensor rows = {NULL, 2, 0, 2, 4, 16, 1, sizes, strides, 0};
    static const char INSTRUCTION[] =
        "loop_add_fusion = f16[8,128]{1,0} fusion(x, y), metadata={op_name=\"jit(f)/mlp/add\"}";
    static const char BODY[] = "\nf {\n  p = f16[8,128]{1,0} parameter(0)\n  q = f16[8,128]{1,0} parameter(1)\n}";
    scenario_start_gpu();
    simgpu_set_parameters("empty", 0, NULL);
    simgpu_set_parameters("with_maps", 1, &(size_t){sizeof block});
    OK(cuModuleGetFunction(&empty, scenario_module, "empty") ||
       cuModuleGetFunction(&with_maps, scenario_module, "with_maps"));
    OK(!ggml_backend_cuda_init(0) || cufftPlan1d(&plan, 1024, CUFFT_C2C, 16));
    real_transform = dlvsym(dlopen("libcufft.so.12", RTLD_NOW), "cufftExecC2C", "libcufft.so.12");
    weights = ggml_like_node(Q4_0, "blk.11.ffn_down.weight", 4096, 4096, 1);
    data = product = ggml_like_node(F32, NULL, 4096, 1, 1);
    product.src[0] = &weights;
    product.src[1] = &data;
    norm = (struct object){.launch = launch, .kernels = {""}};
    ffi_like_look_up(&norm, "/flashinfer/norm.so", "rmsnorm");
    for (int i = 0; i < 3; i++)
        norm_arguments[i] = (struct any){TENSOR, .pointer = &rows};
    thunk = xla_like_thunk("HLO", INSTRUCTION, BODY);
    unread = xla_like_thunk("other", INSTRUCTION, BODY);
}

static double thread_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* The cheapest of several batches, with pauses in which khook's thread can catch up. */
static double measure(void (*call)(void))
{
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start = thread_ns();
        for (int i = 0; i < BATCH; i++)
            call();
        double cost = (thread_ns() - start) / BATCH;
        best = cost < best ? cost : best;
        usleep(1500);
    }
    return best;
}

int main(void)
{
    static const struct scenario CALLS[] = {SCENARIO(plain),    SCENARIO(ggml),  SCENARIO(ffi),
                                            SCENARIO(xla),      SCENARIO(range), SCENARIO(fft),
                                            SCENARIO(fft_past), SCENARIO(maps),  SCENARIO(read_clock)};
    set_up();
    for (char name[32]; scanf("%31s", name) == 1; fflush(stdout))
        for (size_t i = 0; i < sizeof CALLS / sizeof *CALLS; i++)
            if (!strcmp(name, CALLS[i].name))
                printf("%.1f\n", measure(CALLS[i].run));
    return 0;
}
