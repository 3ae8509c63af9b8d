/* As much of libggml-cuda.so as its adapter meets, with the C++ names of several releases. GGML_GROWN makes its tensors
 * longer, as another layout would. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/e2e/programs/likenesses.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wunused-parameter"

static const struct {
    const char *name;
    size_t bytes;
    int64_t elements;
} TYPES[] = {[F32] = {"f32", 4, 1},       [F16] = {"f16", 2, 1}, [Q4_0] = {"q4_0", 18, 32},
             [Q6_K] = {"q6_K", 210, 256}, [I32] = {"i32", 4, 1}, [OF_A_FORK] = {"q4_0", 20, 32}};

// clang-format off
void *ggml_backend_cuda_init(int device) { return (void *)TYPES; }
size_t ggml_tensor_overhead(void) { return 32 + sizeof(struct node) + (getenv("GGML_GROWN") ? 16 : 0); }
const char *ggml_get_name(const struct node *node) { return node->name; }
int64_t ggml_nelements(const struct node *node) { return node->ne[0] * node->ne[1] * node->ne[2] * node->ne[3]; }
const char *ggml_type_name(int type) { return TYPES[type].name; }
size_t ggml_type_size(int type) { return TYPES[type].bytes; }
int64_t ggml_blck_size(int type) { return TYPES[type].elements; }
// clang-format on

struct node ggml_like_node(int type, const char *weight, int64_t columns, int64_t rows, int64_t planes)
{
    size_t row = TYPES[type].bytes * (size_t)(columns / TYPES[type].elements), plane = row * (size_t)rows;
    struct node node = {type, .ne = {columns, rows, planes, 1},
                        .nb = {TYPES[type].bytes, row, plane, plane * (size_t)planes}, .op = !weight};
    snprintf(node.name, sizeof node.name, "%s", weight ? weight : "node_7");
    return node;
}

#define CONTEXT "R25ggml_backend_cuda_context"
#define FACTORS launcher *launch, struct node *weights, struct node *data, struct node *ids, struct node *result
#define OPERATOR(function, symbol, ...)        \
    int function(__VA_ARGS__) __asm__(symbol); \
    int function(__VA_ARGS__)

struct fusion {
    struct node *bias, *gate;
};

static int multiply(launcher *launch)
{
    launch("quantize_q8_1");
    launch("mul_mat_vec_q");
    return 0;
}

OPERATOR(old_product, "_Z23ggml_cuda_mul_mat_vec_q" CONTEXT "PK11ggml_tensorS3_S3_PS1_", FACTORS)
{
    return multiply(launch);
}

OPERATOR(product, "_Z23ggml_cuda_mul_mat_vec_q" CONTEXT "PK11ggml_tensorS3_S3_PS1_PK29ggml_cuda_mm_fusion_args_host",
         FACTORS, struct fusion *fusion)
{
    return multiply(launch);
}

/* No release has this one yet. Its last two arguments travel on the stack. */
OPERATOR(newer_product,
         "_Z23ggml_cuda_mul_mat_vec_q" CONTEXT "PK11ggml_tensorS3_S3_PS1_PK29ggml_cuda_mm_fusion_args_hostib", FACTORS,
         struct fusion *fusion, int number, bool truth)
{
    return multiply(launch) + number + truth;
}

OPERATOR(norm, "_Z21ggml_cuda_op_rms_norm" CONTEXT "P11ggml_tensor", launcher *launch, struct node *node)
{
    launch("rms_norm_f32");
    return 0;
}

OPERATOR(fused_norm, "_Z27ggml_cuda_op_rms_norm_fused" CONTEXT "P11ggml_tensorS2_", launcher *launch, struct node *node,
         struct node *scaled)
{
    launch("rms_norm_mul_f32");
    return 0;
}

OPERATOR(tiled_attention, "_Z29ggml_cuda_flash_attn_ext_tile" CONTEXT "P11ggml_tensor", launcher *launch,
         struct node *node)
{
    launch("flash_attn_tile");
    return 0;
}

OPERATOR(attention, "_Z24ggml_cuda_flash_attn_ext" CONTEXT "P11ggml_tensor", launcher *launch, struct node *node)
{
    return tiled_attention(launch, node);
}

OPERATOR(with_float, "_Z18ggml_cuda_op_scale" CONTEXT "P11ggml_tensorf", launcher *launch, struct node *node,
         float factor)
{
    launch("scale_f32");
    return (int)factor;
}

int ggml_like_compute(enum ggml_like which, struct node *node, launcher *launch)
{
    static struct node nothing;
    struct node **sources = node ? node->src : nothing.src;
    struct fusion fusion = {.gate = sources[3]};
    switch (which) {
    case OLD_PRODUCT:
        return old_product(launch, sources[0], sources[1], sources[2], node);
    case PRODUCT:
        return product(launch, sources[0], sources[1], sources[2], node, fusion.gate ? &fusion : NULL);
    case NEWER_PRODUCT:
        return newer_product(launch, sources[0], sources[1], sources[2], node, NULL, 40, true);
    case NORM:
        return norm(launch, node);
    case FUSED_NORM:
        return fused_norm(launch, sources[0], node);
    case ATTENTION:
        return attention(launch, node);
    default:
        return with_float(launch, node, 7.5F);
    }
}
