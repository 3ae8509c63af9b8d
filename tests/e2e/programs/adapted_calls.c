/* Calls as llama.cpp, FlashInfer, JAX and a user of cuFFT make them, with some that are odd. */
#include <cublas_v2.h>
#include <cufftXt.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtPayload.h>

#include "tests/e2e/programs/likenesses.h"
#include "tests/e2e/programs/scenario.h"

static CUstream stream;

static void launch(const char *kernel)
{
    scenario_launch_on(stream, kernel, 20000);
}

/* Once eagerly, and twice from a graph. */
static void thrice(void (*work)(CUstream))
{
    work(NULL);
    scenario_replay(work, 2);
    stream = NULL;
}

static int multiply(enum ggml_like how, struct node weights, int64_t tokens, struct node *ids, struct node *gate)
{
    struct node data = ggml_like_node(F32, NULL, weights.ne[0], tokens, 1);
    struct node result = ggml_like_node(F32, NULL, weights.ne[1], ids ? ids->ne[0] : tokens, ids ? tokens : 1);
    memcpy(result.src, (struct node *[]){&weights, &data, ids, gate}, 4 * sizeof(struct node *));
    return ggml_like_compute(how, &result, launch);
}

static void ggml_layer(CUstream on)
{
    stream = on;
    struct node gate = ggml_like_node(Q4_0, "blk.11.ffn_gate.weight", 1024, 3584, 1);
    struct node ids = ggml_like_node(I32, NULL, 2, 1, 1), several = ggml_like_node(I32, NULL, 2, 3, 1);
    OK(multiply(OLD_PRODUCT, ggml_like_node(Q4_0, "blk.0.attn_q.weight", 1024, 1024, 1), 1, NULL, NULL));
    OK(multiply(PRODUCT, ggml_like_node(Q4_0, "CUDA0#blk.11.attn_q.weight#0", 1024, 1024, 1), 1, NULL, NULL));
    OK(multiply(PRODUCT, ggml_like_node(Q4_0, "blk.11.ffn_up.weight", 1024, 3584, 1), 1, NULL, &gate));
    OK(multiply(NEWER_PRODUCT, ggml_like_node(Q6_K, "output.weight", 1024, 8192, 1), 4, NULL, NULL) != 41);
    OK(multiply(PRODUCT, ggml_like_node(Q4_0, "blk.0.ffn_up_exps.weight", 1024, 512, 8), 1, &ids, NULL));
    OK(multiply(PRODUCT, ggml_like_node(Q4_0, "blk.0.ffn_up_exps.weight", 1024, 512, 8), 3, &several, NULL));
    OK(multiply(PRODUCT, ggml_like_node(OF_A_FORK, "odd", 64, 64, 1), 1, NULL, NULL));

    struct node x = ggml_like_node(F32, NULL, 1024, 5, 1), normed = x, scaled = x;
    struct node weight = ggml_like_node(F32, "blk.2.attn_norm.weight", 1024, 1, 1);
    normed.src[0] = &x;
    scaled.src[0] = &normed;
    scaled.src[1] = &weight;
    OK(ggml_like_compute(FUSED_NORM, &scaled, launch) || ggml_like_compute(ATTENTION, &normed, launch));
    OK(ggml_like_compute(WITH_FLOAT, &normed, launch) != 7);
    x.ne[2] = -1;
    OK(ggml_like_compute(NORM, &normed, launch) || ggml_like_compute(NORM, NULL, launch));
}

static void ggml(void)
{
    scenario_start_gpu();
    for (int i = 0; i < 2; i++)
        OK(!ggml_backend_cuda_init(0));
    thrice(ggml_layer);
}

#define TENSOR_OF(code, bits, ...)                                                             \
    {                                                                                          \
        TENSOR, .pointer = &(struct dl_tensor)                                                 \
        {                                                                                      \
            (void *)0x200000000000, 2, 0, sizeof((int64_t[]){__VA_ARGS__}) / 8, code, bits, 1, \
                (int64_t[]){__VA_ARGS__}, NULL, 0                                              \
        }                                                                                      \
    }
#define BF16(...) TENSOR_OF(4, 16, __VA_ARGS__)
#define CALL(function, ...)                                      \
    OK(TVMFFIFunctionCall(function, (struct any[]){__VA_ARGS__}, \
                          sizeof((struct any[]){__VA_ARGS__}) / sizeof(struct any), &(struct any){0}))

static struct object norm = {.launch = launch, .kernels = {"RMSNormKernel"}};
static struct object prefill = {.launch = launch, .kernels = {"SinglePrefillWithKVCacheKernel", "MergeStatesKernel"}};
static struct object rope = {.launch = launch, .kernels = {"fused_rope_kernel"}};
static struct object own = {.launch = launch, .kernels = {"own_kernel"}};
static struct object cute_norm = {
    .launch = launch,
    .kernels = {"kernel_cutlass_kernel_flashinfernormkernelsrmsnormRMSNormKernel_object_at__tensorptr_0", "after"}};
static struct object cute_other = {.launch = launch, .kernels = {"kernel_cutlass_scale_rows_tensorptrbf16_0"}};
static struct object without_tensors = {.launch = launch, .kernels = {"bare_kernel"}};

static void ffi_layer(CUstream on)
{
    stream = on;
    struct object numbers = {.items = (struct any[]){{INT, .integer = 5}, {INT, .integer = 6}}, .count = 2};
    CALL(&norm, BF16(8, 4096), BF16(8, 4096), BF16(4096), {FLOAT, .real = 1e-6}, {BOOL});
    CALL(&norm, BF16(2, 64), {INT, .integer = 3}, BF16(64), {FLOAT, .real = 1e-6}, {BOOL});
    CALL(&prefill, BF16(100, 32, 128), BF16(300, 8, 128), BF16(300, 8, 128), TENSOR_OF(1, 8, 1 << 20),
         BF16(100, 32, 128), {0}, {INT, .integer = 1}, {INT}, {INT, .integer = -1});
    CALL(&rope, BF16(8, 64), {ARRAY, .pointer = &numbers}, {TEXT, .pointer = "neox"}, {POINTER, .pointer = &numbers});
    CALL(&own, {TENSOR}, {TENSOR, .pointer = &(struct dl_tensor){.rank = -3}}, {ARRAY}, {TEXT}, {999, .integer = 1},
         TENSOR_OF(77, 3, 5));
    CALL(&cute_norm, BF16(8, 512), BF16(512), BF16(8, 512), {INT, .integer = 8}, {FLOAT, .real = 1e-6});
    CALL(&cute_other, BF16(8, 512), BF16(512), BF16(8, 512), {INT, .integer = 8}, {FLOAT, .real = 1e-6});
    CALL(&without_tensors, {INT});
    OK(TVMFFIFunctionCall(NULL, NULL, 2, NULL) != -1);
}

static void ffi(void)
{
    ffi_like_look_up(&norm, "/cache/flashinfer/norm/norm.so", "rmsnorm");
    ffi_like_look_up(&prefill, "/cache/flashinfer/single_prefill_with_kv_cache_dtype_q_bf16.so", "run");
    ffi_like_look_up(&rope, "/cache/sgl_kernel_jit_fused_rope_64.so", "run_rope");
    ffi_like_look_up(&own, "/home/mine.so", "odd");
    /* Another function is given the address of one that had a name. */
    ffi_like_look_up(&cute_other, "/home/mine.so", "gone");
    cute_other.items = "other code";
    scenario_start_gpu();
    thrice(ffi_layer);
}

static void run_thunk(const char *field, const char *kernel, const char *instruction, const char *computation)
{
    struct thunk thunk = xla_like_thunk(field, instruction, computation);
    xla_like_push(&thunk);
    launch(kernel);
    nvtxDomainRangePop(thunk.domain);
}

#define ORIGIN(scope) ", metadata={op_name=\"jit(step)/" scope "\" stack_frame_id=5}"

static void xla_body(CUstream on)
{
    stream = on;
    run_thunk("HLO", "gemm_fusion_dot_3",
              "gemm_fusion_dot.3 = f32[4,512,256]{2,1,0} fusion(a.1, b.2), kind=kCustom, calls=c" ORIGIN(
                  "transpose(jvp(layers_3))/while/body/mlp/bsd,df->bsf/dot_general"),
              "\nc {\n  q = bf16[4,64,256]{2,1,0} parameter(1)\n  p = bf16[512,4,64]{0,2,1} parameter(0)\n"
              "  ROOT dot.6 = f32[4,512,256]{2,1,0} dot(p, q), lhs_batch_dims={1}, lhs_contracting_dims={2}, "
              "rhs_batch_dims={0}, "
              "rhs_contracting_dims={1}\n}");
    run_thunk("HLO", "loop_add_fusion",
              "%loop_add_fusion = (f16[8,128]{1,0}, /*index=1*/s32[]) fusion(f16[8,128]{1,0} %x), kind=kLoop" ORIGIN(
                  "Dense_1/jit(relu)/max"),
              "\n%f (p: f16[8,128]) -> f16[8,128] {\n  %p = f16[8,128]{1,0} parameter(0)\n}");
    run_thunk(
        "HLO", "loop_slice_fusion", "loop_slice_fusion = f16[1,128]{1,0} fusion(x), kind=kLoop",
        "\nf {\n  p = f16[8,128]{1,0} parameter(0)\n  ROOT s = f16[1,128]{1,0} slice(p), slice={[0:1], [0:128]}\n}");
    run_thunk("HLO", "sort_1", "sort.1 = f32[<=9]{0} sort(x), to_apply=less", "\nless {\n  p = f32[] parameter(0)\n}");
    run_thunk("HLO", "not_hlo", "a = b", "");
    run_thunk("Instruction", "of_another_schema", "copy.1 = f32[9]{0} copy(x)", "");
}

static void xla(void)
{
    cublasHandle_t blas = NULL;
    float one = 1, *data = NULL;
    struct thunk loop =
        xla_like_thunk("HLO", "while.1 = (s32[], f16[8]{0}) while(t), body=b" ORIGIN("outer/while"), "");
    struct thunk call = xla_like_thunk("HLO",
                                       "custom-call.1 = (f32[8,8]{1,0}, s8[99]{0}) custom-call(a, b), "
                                       "custom_call_target=\"__cublas$gemm\"" ORIGIN("head/dot_general"),
                                       "");
    nvtxDomainRangePop(loop.domain);
    scenario_start_gpu();
    nvtxDomainRangePushEx(loop.domain,
                          &(nvtxEventAttributes_t){.messageType = NVTX_MESSAGE_TYPE_ASCII, .message.ascii = "XlaPass"});
    nvtxDomainRangePop(loop.domain);
    nvtxRangePushA("loading");
    nvtxRangePop();
    xla_like_push(&loop);
    thrice(xla_body);
    nvtxDomainRangePop(loop.domain);
    data = scenario_allocate(4096);
    OK(cublasCreate(&blas));
    xla_like_push(&call);
    OK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 8, 8, 8, &one, data, 8, data, 8, &one, data, 8));
    nvtxDomainRangePop(call.domain);
    launch("outside");
}

static void fft(void)
{
    cufftHandle plan = 0;
    size_t work = 0;
    scenario_start_gpu();
    OK(cufftPlan1d(&plan, 1024, CUFFT_C2C, 16));
    OK(cufftExecC2C(plan, NULL, NULL, CUFFT_FORWARD) || cufftExecC2C(plan, NULL, NULL, CUFFT_INVERSE) ||
       cufftDestroy(plan));
    OK(cufftExecC2C(plan, NULL, NULL, CUFFT_FORWARD) != CUFFT_INVALID_PLAN);
    OK(cufftPlan2d(&plan, 64, 256, CUFFT_R2C) || cufftExecR2C(plan, NULL, NULL) || cufftDestroy(plan));
    OK(cufftCreate(&plan) || cufftMakePlan3d(plan, 4, 8, 16, CUFFT_Z2D, &work) || cufftExecZ2D(plan, NULL, NULL));
    OK(cufftXtMakePlanMany(plan, 1, (long long[]){512}, NULL, 1, 0, CUDA_R_16F, NULL, 1, 0, CUDA_C_16F, 3, &work,
                           CUDA_C_16F));
    OK(cufftXtExec(plan, NULL, NULL, CUFFT_INVERSE));
    OK(cufftPlanMany(&plan, 2, NULL, NULL, 1, 0, NULL, 1, 0, CUFFT_C2C, 1) != CUFFT_INVALID_VALUE);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(ggml), SCENARIO(ffi), SCENARIO(xla), SCENARIO(fft), {0}};
    return scenario_run(argc, argv, scenarios);
}
