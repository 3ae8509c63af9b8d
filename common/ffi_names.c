#include "common/ffi_names.h"

#include <stdio.h>
#include <string.h>

#include "common/roles.h"

/* From FlashInfer 0.7 and FlashAttention 4.0. '*' marks a tensor, and '?' what may be one. */
// clang-format off
#define PLANNED "*float_workspace *int_workspace plan_info "
#define MASKED "*out ?lse mask_mode layout window_left "
#define PAGED "*paged_kv_indptr *paged_kv_indices *paged_kv_last_page_len "
#define TRTLLM "*out ?out_scale_factor *q *k_cache *v_cache *workspace *counters *block_tables *seq_lens max_q_len " \
               "max_kv_len ?bmm1_scale ?bmm2_scale o_sf_scale o_sf_vec_size o_sf_start_index batch_size window_left "

static const struct {
    const char *functions, *arguments;
} rows[] = {
    {"flashinfer::rmsnorm flashinfer::gemma_rmsnorm", "*out *input *weight eps enable_pdl"},
    {"flashinfer::rmsnorm_quant", "*out *input *weight *scale eps enable_pdl"},
    {"flashinfer::fused_add_rmsnorm flashinfer::gemma_fused_add_rmsnorm", "*input *residual *weight eps enable_pdl"},
    {"flashinfer::fused_add_rmsnorm_quant", "*out *input *residual *weight *scale eps enable_pdl"},
    {"flashinfer::layernorm", "*out *input *gamma *beta eps"},
    {"flashinfer::RMSNormKernel", "*input *weight *out rows eps"},
    {"flashinfer::QKRMSNormKernel", "*input *weight *out rows heads eps"},
    {"flashinfer::RMSNormQuantKernel", "*input *weight *out rows *scale eps"},
    {"flashinfer::FusedAddRMSNormKernel", "*input *residual *weight rows eps"},
    {"flashinfer::FusedAddRMSNormQuantKernel", "*out *input *residual *weight rows *scale eps"},
    {"flashinfer::LayerNormKernel", "*out *input *gamma *beta rows eps"},
    {"flashinfer::silu_and_mul flashinfer::gelu_and_mul flashinfer::gelu_tanh_and_mul", "*out *input enable_pdl"},

    {"flashinfer::single_decode_with_kv_cache_run", "*q *k *v *workspace *out ?lse layout window_left"},
    {"flashinfer::single_prefill_with_kv_cache_run", "*q *k *v *workspace " MASKED},
    {"flashinfer::batch_decode_with_kv_cache_run",
     PLANNED "*q *k_cache *v_cache " PAGED "*out ?lse layout window_left enable_pdl"},
    {"flashinfer::batch_prefill_with_kv_cache_paged_run",
     PLANNED "*q *k_cache *v_cache *qo_indptr " PAGED MASKED "enable_pdl"},
    {"flashinfer::batch_prefill_with_kv_cache_ragged_run", PLANNED "*q *k *v *qo_indptr *kv_indptr " MASKED "enable_pdl"},
    {"flashinfer::batch_mla_attention_run",
     PLANNED "*q_nope *q_pe *ckv_cache *kpe_cache *kv_indices *out ?lse mask_mode num_heads page_size sm_scale"},
    {"flashinfer::trtllm_paged_attention_decode",
     TRTLLM "sparse_mla_top_k sm_count enable_pdl workspace_size ?sinks ?cum_seq_lens_q"},
    {"flashinfer::trtllm_paged_attention_context",
     TRTLLM "*cum_seq_lens_q *cum_seq_lens_kv sm_count enable_pdl workspace_size ?sinks"},
    {"flashinfer::append_paged_kv_cache",
     "*key *value *batch_indices *positions *k_cache *v_cache *kv_indices *kv_indptr *kv_last_page_len layout"},
    {"flash_attn::FlashAttentionForwardSm80 flash_attn::FlashAttentionForwardSm90 flash_attn::FlashAttentionForwardSm100",
     "*q *k *v *out ?lse softmax_scale ?cu_seqlens_q ?cu_seqlens_k ?seqused_q ?seqused_k ?page_table window_size_left "
     "window_size_right ?learnable_sink"},

    {"flashinfer::run_moe",
     "*out *input *token_selected_experts ?token_final_scales *fc1_expert_weights ?fc1_expert_biases "
     "*fc2_expert_weights ?fc2_expert_biases quant_scales ?input_sf ?swiglu_alpha ?swiglu_beta ?swiglu_limit "
     "?clamped_relu2_limit ?situ_beta ?situ_linear_beta swizzled_input_sf tp_size tp_rank ep_size ep_rank cluster_size "
     "cluster_rank enable_alltoall min_latency_mode profile_ids enable_pdl activation ?workspace"},
    {"flashinfer::trtllm_bf16_moe",
     "routing_input_mode ?routing_logits ?routing_bias *expert_indices *expert_weights *hidden_states *gemm1_weights "
     "*gemm2_weights ?gemm1_lora_delta ?gemm1_alpha ?gemm1_beta ?gemm1_clamp_limit *out num_experts top_k n_group "
     "topk_group intermediate_size local_expert_offset local_num_experts"},
    {"flashinfer::trtllm_fp8_block_scale_moe",
     "routing_input_mode ?routing_logits *expert_indices *expert_weights ?routing_bias *hidden_states "
     "*hidden_states_scale *gemm1_weights *gemm1_weights_scale ?gemm1_lora_delta ?gemm1_bias ?gemm1_alpha ?gemm1_beta "
     "?gemm1_clamp_limit *gemm2_weights *gemm2_weights_scale ?gemm2_bias *out num_experts top_k"},
};
// clang-format on

static size_t fit(struct ffi_names *found, size_t argument_count, uint64_t tensors)
{
    size_t count = 0;
    char *rest = NULL;
    for (char *name = strtok_r(found->text, " ", &rest); name; name = strtok_r(NULL, " ", &rest), count++) {
        bool is_tensor = tensors >> count & 1;
        if (count == argument_count || (*name != '?' && is_tensor != (*name == '*')))
            return 0;
        found->names[count] = name + (*name == '*' || *name == '?');
    }
    return count;
}

void ffi_names_find(struct ffi_names *found, const char *function, size_t argument_count, uint64_t tensors)
{
    found->count = 0;
    for (size_t i = 0; !found->count && i < sizeof rows / sizeof *rows; i++) {
        if (!roles_lists(rows[i].functions, function))
            continue;
        snprintf(found->text, sizeof found->text, "%s", rows[i].arguments);
        found->count = fit(found, argument_count, tensors);
    }
}
