#include "common/roles.h"

#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

// clang-format off
/* FlashAttention 2 and 3, their forks in vLLM and SGLang, and PyTorch's own operators differ only in spelling. */
#define FLASH_NAMES \
    [ROLE_QUERY_OFFSETS] = "cu_seqlens_q cum_seq_q", [ROLE_QUERY_LENGTHS] = "seqused_q", \
    [ROLE_KEY_OFFSETS] = "cu_seqlens_k cum_seq_k", [ROLE_KEY_LENGTHS] = "seqused_k seqlen_k", \
    [ROLE_PAGE_TABLE] = "page_table block_table", [ROLE_INPUT] = "q query", [ROLE_INPUT_REST] = "q_v", \
    [ROLE_KEYS] = "k key", [ROLE_VALUES] = "v value", [ROLE_SCHEDULE] = "scheduler_metadata", \
    [ROLE_CAUSAL] = "is_causal causal custom_mask_type", [ROLE_WINDOW_LEFT] = "window_size_left", \
    [ROLE_WINDOW_RIGHT] = "window_size_right", [ROLE_WINDOW_SIZE] = "window_size", \
    [ROLE_LONGEST_QUERY] = "max_seqlen_q max_q", [ROLE_LONGEST_KEYS] = "max_seqlen_k max_k", \
    [ROLE_SCALE] = "softmax_scale scale"
#define FLASH_MASKS "k_new kv_batch_idx leftpad_k attention_chunk cp_tot_seqused_k sparse_mask_fine only_qv"
#define FLASH_EXTRAS "softcap alibi_slopes s_aux sinks dropout_p p_dropout bias attn_bias rotary_cos"

static const struct role_layout flash = {
    WORK_ATTENTION, {FLASH_NAMES}, .masks = FLASH_MASKS, .extras = FLASH_EXTRAS, .per_token = "out",
    .per_sequence = "q_descale k_descale v_descale"};
static const struct role_layout flash_backward = {WORK_ATTENTION_BACKWARD, {FLASH_NAMES}, .masks = FLASH_MASKS};
static const struct role_layout efficient = {WORK_ATTENTION, {FLASH_NAMES}, .extras = FLASH_EXTRAS, .per_token = "",
                                             .causal_from_top = true};
static const struct role_layout efficient_backward = {WORK_ATTENTION_BACKWARD, {FLASH_NAMES}, .causal_from_top = true};

static const struct role_layout flash_mla = {
    WORK_ATTENTION,
    {[ROLE_KEY_LENGTHS] = "seqlens_k", [ROLE_PAGE_TABLE] = "block_table", [ROLE_INPUT] = "q", [ROLE_KEYS] = "kcache",
     [ROLE_CAUSAL] = "is_causal", [ROLE_VALUE_WIDTH] = "head_size_v", [ROLE_SCALE] = "softmax_scale"},
    .per_token = "out_"};
static const struct role_layout cutlass_mla = {
    WORK_ATTENTION,
    {[ROLE_KEY_LENGTHS] = "seq_lens", [ROLE_PAGE_TABLE] = "page_table", [ROLE_INPUT] = "q_pe",
     [ROLE_INPUT_REST] = "q_nope", [ROLE_KEYS] = "kv_c_and_k_pe_cache", [ROLE_SCALE] = "scale"},
    .cache_has_no_heads = true};

/* vLLM's Triton kernels. */
static const struct role_layout unified = {
    WORK_ATTENTION,
    {[ROLE_QUERY_OFFSETS] = "query_start_len_ptr", [ROLE_KEY_LENGTHS] = "seq_lens_ptr",
     [ROLE_PAGE_TABLE] = "block_tables_ptr", [ROLE_INPUT] = "query_ptr", [ROLE_KEYS] = "key_cache_ptr",
     [ROLE_VALUES] = "value_cache_ptr", [ROLE_CAUSAL] = "USE_CAUSAL", [ROLE_WINDOW_SIZE] = "SLIDING_WINDOW",
     [ROLE_SEQUENCES] = "num_seqs", [ROLE_TABLE_STRIDE] = "block_table_stride", [ROLE_TILE_ROWS] = "BLOCK_Q",
     [ROLE_SCALE] = "scale"},
    .masks = "USE_PER_SEQ_CAUSAL USE_MM_PREFIX USE_R_SWA CHUNK_SIZE",
    .extras = "USE_ALIBI_SLOPES USE_QQ_BIAS USE_SOFTCAP USE_SINKS USE_FP8",
    .per_token = "output_ptr segm_output_ptr segm_max_ptr segm_expsum_ptr",
    .grid = GRID_QUERY_TILES_X};
static const struct role_layout unified_merge = {
    WORK_ATTENTION_MERGE,
    {[ROLE_QUERY_OFFSETS] = "query_start_len_ptr", [ROLE_KEY_LENGTHS] = "seq_lens_ptr", [ROLE_INPUT] = "output_ptr",
     [ROLE_SEQUENCES] = "num_seqs"},
    .per_token = "segm_output_ptr segm_max_ptr segm_expsum_ptr",
    .grid = GRID_ROWS_X};
#define TABLE_DECODE_NAMES \
    [ROLE_KEY_LENGTHS] = "B_Seqlen", [ROLE_PAGE_TABLE] = "Req_to_tokens", [ROLE_INPUT] = "Q", \
    [ROLE_KEYS] = "K_Buffer", [ROLE_VALUES] = "V_Buffer", [ROLE_WINDOW_SIZE] = "SLIDING_WINDOW", \
    [ROLE_PAGE_SIZE] = "PAGE_SIZE", [ROLE_TABLE_STRIDE] = "stride_req_to_tokens_b", [ROLE_SCALE] = "sm_scale"
static const struct role_layout table_decode = {
    WORK_ATTENTION, {TABLE_DECODE_NAMES}, .extras = "logit_cap", .per_token = "Att_Out", .grid = GRID_SEQUENCES_X};
static const struct role_layout table_grouped_decode = {
    WORK_ATTENTION, {TABLE_DECODE_NAMES}, .extras = "logit_cap", .per_token = "Att_Out", .grid = GRID_SEQUENCES_Y};
static const struct role_layout table_decode_merge = {WORK_ATTENTION_MERGE,
                                                      {[ROLE_KEY_LENGTHS] = "B_Seqlen", [ROLE_INPUT] = "o"},
                                                      .per_token = "Mid_O lse",
                                                      .grid = GRID_SEQUENCES_X};
static const struct role_layout encoder = {
    WORK_ATTENTION,
    {[ROLE_QUERY_OFFSETS] = "B_Start_Loc", [ROLE_QUERY_LENGTHS] = "B_Seqlen", [ROLE_INPUT] = "Q", [ROLE_KEYS] = "K",
     [ROLE_VALUES] = "V", [ROLE_CAUSAL] = "IS_CAUSAL", [ROLE_WINDOW_LEFT] = "SLIDING_WINDOW_Q",
     [ROLE_WINDOW_RIGHT] = "SLIDING_WINDOW_K", [ROLE_TILE_ROWS] = "BLOCK_M"},
    .foreign = "K_cache",
    .extras = "USE_SINKS",
    .per_token = "Out",
    .grid = GRID_SEQUENCES_X,
    .zero_is_no_window = true};

/* SGLang's Triton kernels. */
#define LIST_EXTRAS "logit_cap xai_temperature_len HAS_SINK SCORE_MOD"
static const struct role_layout list_decode = {
    WORK_ATTENTION,
    {[ROLE_KEY_OFFSETS] = "kv_indptr", [ROLE_SLOT_LIST] = "kv_indices", [ROLE_SPLITS] = "num_kv_splits",
     [ROLE_INPUT] = "Q", [ROLE_KEYS] = "K_Buffer", [ROLE_VALUES] = "V_Buffer", [ROLE_PARTIALS] = "Att_Out",
     [ROLE_SCALE] = "sm_scale_withk sm_scale"},
    .extras = LIST_EXTRAS,
    .per_token = "Att_Out Att_Lse",
    .grid = GRID_SEQUENCES_X};
static const struct role_layout list_decode_merge = {
    WORK_ATTENTION_MERGE,
    {[ROLE_KEY_OFFSETS] = "kv_indptr", [ROLE_SPLITS] = "num_kv_splits", [ROLE_INPUT] = "O", [ROLE_PARTIALS] = "Mid_O"},
    .per_token = "Mid_O Mid_O_1",
    .grid = GRID_SEQUENCES_X};
static const struct role_layout list_extend = {
    WORK_ATTENTION,
    {[ROLE_QUERY_OFFSETS] = "qo_indptr", [ROLE_KEY_OFFSETS] = "kv_indptr", [ROLE_SLOT_LIST] = "kv_indices",
     [ROLE_INPUT] = "Q_Extend", [ROLE_KEYS] = "K_Buffer", [ROLE_VALUES] = "V_Buffer", [ROLE_NEW_KEYS] = "K_Extend",
     [ROLE_NEW_VALUES] = "V_Extend", [ROLE_CAUSAL] = "IS_CAUSAL", [ROLE_WINDOW_LEFT] = "SLIDING_WINDOW_SIZE",
     [ROLE_TILE_ROWS] = "BLOCK_M", [ROLE_SCALE] = "sm_scale"},
    .masks = "USE_CUSTOM_MASK SKIP_PREFIX SKIP_EXTEND",
    .extras = LIST_EXTRAS,
    .per_token = "O_Extend LSE_Extend",
    .per_sequence = "window_kv_offset_ptr",
    .grid = GRID_SEQUENCES_X,
    .zero_is_no_window = true};
static const struct role_layout dense_prefill = {
    WORK_ATTENTION,
    {[ROLE_QUERY_OFFSETS] = "qo_indptr", [ROLE_KEY_OFFSETS] = "kv_indptr", [ROLE_INPUT] = "Q", [ROLE_KEYS] = "K",
     [ROLE_VALUES] = "V", [ROLE_CAUSAL] = "IS_CAUSAL", [ROLE_SCALE] = "sm_scale"},
    .extras = LIST_EXTRAS};

/* FlashInfer, by the names of common/ffi_names.c. */
#define PLANNED_NAMES \
    [ROLE_QUERY_OFFSETS] = "qo_indptr", [ROLE_KEY_OFFSETS] = "paged_kv_indptr kv_indptr", \
    [ROLE_KEY_LENGTHS] = "paged_kv_last_page_len", [ROLE_SLOT_LIST] = "paged_kv_indices", [ROLE_INPUT] = "q", \
    [ROLE_KEYS] = "k_cache k", [ROLE_VALUES] = "v_cache v", [ROLE_MASK_MODE] = "mask_mode", \
    [ROLE_WINDOW_LEFT] = "window_left", [ROLE_HEADS_FIRST] = "layout"
static const struct role_layout planned_pages = {WORK_ATTENTION, {PLANNED_NAMES}, .lists_pages = true};
static const struct role_layout planned_ragged = {WORK_ATTENTION, .names = {PLANNED_NAMES}};
static const struct role_layout whole_experts = {
    WORK_WHOLE_EXPERTS,
    {[ROLE_CHOICES] = "token_selected_experts", [ROLE_INPUT] = "input", [ROLE_WEIGHTS] = "fc1_expert_weights",
     [ROLE_LAST_WEIGHTS] = "fc2_expert_weights", [ROLE_OUTPUT] = "out", [ROLE_EXPERT_RANKS] = "ep_size",
     [ROLE_EXPERT_RANK] = "ep_rank"},
    .masks = "min_latency_mode"};

#define CACHE_NAMES \
    [ROLE_SLOTS] = "slot_mapping slot_mapping_ptr loc_ptr", [ROLE_INPUT] = "key key_ptr kv_c cache_k_nope_ptr", \
    [ROLE_INPUT_REST] = "value value_ptr k_pe cache_k_rope_ptr", \
    [ROLE_KEYS] = "key_cache key_cache_ptr kv_cache kv_cache_ptr kv_buffer_ptr", \
    [ROLE_VALUES] = "value_cache value_cache_ptr", [ROLE_CACHE_FORMAT] = "kv_cache_dtype"
static const struct role_layout cache_write = {WORK_CACHE_WRITE, {CACHE_NAMES}, .per_token = ""};
static const struct role_layout latent_write = {
    WORK_CACHE_WRITE, {CACHE_NAMES}, .per_token = "", .cache_has_no_heads = true};
static const struct role_layout triton_cache_write = {
    WORK_CACHE_WRITE, {CACHE_NAMES}, .per_token = "", .grid = GRID_ROWS_X};

#define ROUTING_NAMES [ROLE_CHOICES] = "topk_ids", [ROLE_INPUT] = "topk_ids", [ROLE_EXPERTS] = "num_experts"
static const struct role_layout routing = {WORK_ROUTING, .names = {ROUTING_NAMES}};
static const struct role_layout shifted_routing = {WORK_ROUTING, {ROUTING_NAMES}, .counts_idle_expert = true};
static const struct role_layout triton_experts = {
    WORK_EXPERTS,
    {[ROLE_PADDED_COUNT] = "num_tokens_post_padded_ptr", [ROLE_SORTED_ROWS] = "sorted_token_ids_ptr",
     [ROLE_TILE_EXPERTS] = "expert_ids_ptr", [ROLE_INPUT] = "a_ptr", [ROLE_WEIGHTS] = "b_ptr", [ROLE_OUTPUT] = "c_ptr",
     [ROLE_TILE_ROWS] = "BLOCK_SIZE_M", [ROLE_TILE_COLUMNS] = "BLOCK_SIZE_N", [ROLE_COLUMNS] = "N",
     [ROLE_TOP_K] = "top_k", [ROLE_ROUTED] = "num_valid_tokens", [ROLE_SORTED_ROOM] = "EM"},
    .extras = "b_scale_ptr b_bias_ptr bias_ptr FUSE_SWIGLU FUSE_ADD_TO_OUTPUT FUSE_SUM_ALL_REDUCE A_OUTPUT_SLICE_K",
    .per_token = "topk_weights_ptr a_scale_ptr",
    .grid = GRID_EXPERT_TILES_X};
static const struct role_layout packed_experts = {
    WORK_EXPERTS,
    {[ROLE_PADDED_COUNT] = "num_tokens_past_padded num_tokens_post_pad num_tokens_post_padded",
     [ROLE_SORTED_ROWS] = "sorted_token_ids", [ROLE_TILE_EXPERTS] = "expert_ids", [ROLE_INPUT] = "a input",
     [ROLE_WEIGHTS] = "b_q_weight b_qweight", [ROLE_OUTPUT] = "c_or_none output",
     [ROLE_TILE_ROWS] = "moe_block_size BLOCK_SIZE_M", [ROLE_COLUMNS] = "size_n", [ROLE_TOP_K] = "top_k"},
    .extras = "b_scales"};
static const struct role_layout grouped = {
    WORK_GROUPED_PRODUCT,
    {[ROLE_GROUP_ENDS] = "offs", [ROLE_INPUT] = "self", [ROLE_WEIGHTS] = "mat2"},
    .extras = "scale_a bias"};

#define FLASH_3_ORDER \
    "q k v k_new v_new q_v out cu_seqlens_q cu_seqlens_k cu_seqlens_k_new seqused_q seqused_k max_seqlen_q " \
    "max_seqlen_k page_table kv_batch_idx leftpad_k rotary_cos rotary_sin seqlens_rotary q_descale k_descale " \
    "v_descale softmax_scale is_causal window_size_left window_size_right "
#define TORCH_FLASH_ORDER \
    "query key value cum_seq_q cum_seq_k max_q max_k dropout_p is_causal return_debug_mask scale window_size_left " \
    "window_size_right seqused_k alibi_slopes block_table"
#define CACHE_ORDER "key value key_cache value_cache slot_mapping kv_cache_dtype"

/* Kernels of one name may have several rows: the one that names most of the arguments counts. */
static const struct row {
    const char *operators;
    const struct role_layout *layout;
    const char *order;
} rows[] = {
    {"aten::_flash_attention_forward", &flash, TORCH_FLASH_ORDER},
    {"aten::_flash_attention_forward_no_dropout_inplace", &flash, "out " TORCH_FLASH_ORDER},
    {"aten::_flash_attention_backward", &flash_backward,
     "grad_out query key value out logsumexp cum_seq_q cum_seq_k max_q max_k dropout_p is_causal rng_state unused "
     "scale window_size_left window_size_right"},
    {"aten::_efficient_attention_forward", &efficient,
     "query key value bias cu_seqlens_q cu_seqlens_k max_seqlen_q max_seqlen_k dropout_p custom_mask_type "
     "compute_log_sumexp scale seqlen_k window_size"},
    {"aten::_efficient_attention_backward", &efficient_backward,
     "grad_out_ query key value bias out cu_seqlens_q cu_seqlens_k max_seqlen_q max_seqlen_k logsumexp dropout_p "
     "philox_seed philox_offset custom_mask_type bias_requires_grad scale num_splits_key window_size"},
    {"aten::_cudnn_attention_forward", &efficient,
     "query key value attn_bias cum_seq_q cum_seq_k max_q max_k compute_log_sumexp dropout_p is_causal "
     "return_debug_mask scale"},
    {"aten::_cudnn_attention_backward", &efficient_backward,
     "grad_out query key value out logsumexp philox_seed philox_offset attn_bias cum_seq_q cum_seq_k max_q max_k "
     "dropout_p is_causal"},
    {"aten::_grouped_mm", &grouped, "self mat2 offs bias"},
    {"aten::_scaled_grouped_mm", &grouped, "self mat2 scale_a scale_b offs"},
    {"aten::_scaled_grouped_mm_v2", &grouped, "self mat2 scale_a recipe_a swizzle_a scale_b recipe_b swizzle_b offs"},

    {"flash_attn::_flash_attn_varlen_forward", &flash,
     "q k v cu_seqlens_q cu_seqlens_k max_seqlen_q max_seqlen_k dropout_p softmax_scale causal window_size_left "
     "window_size_right softcap alibi_slopes return_softmax block_table leftpad_k seqused_k"},
    {"flash_attn::_flash_attn_varlen_backward", &flash_backward,
     "dout q k v out softmax_lse dq dk dv cu_seqlens_q cu_seqlens_k max_seqlen_q max_seqlen_k dropout_p softmax_scale "
     "causal window_size_left window_size_right"},
    {"_vllm_fa2_C::varlen_fwd", &flash,
     "q k v out cu_seqlens_q cu_seqlens_k seqused_k leftpad_k block_table alibi_slopes max_seqlen_q max_seqlen_k "
     "p_dropout softmax_scale zero_tensors is_causal window_size_left window_size_right softcap"},
    {"flash_attn_3::fwd sgl_kernel::fwd", &flash,
     FLASH_3_ORDER "attention_chunk softcap is_rotary_interleaved scheduler_metadata"},
    {"_vllm_fa3_C::fwd", &flash,
     FLASH_3_ORDER "softcap is_rotary_interleaved scheduler_metadata num_splits pack_gqa sm_margin s_aux cp_world_size "
                   "cp_rank cp_tot_seqused_k"},
    {"flash_attn_3::bwd", &flash_backward,
     "dout q k v out softmax_lse dq dk dv cu_seqlens_q cu_seqlens_k seqused_q seqused_k max_seqlen_q max_seqlen_k "
     "softmax_scale is_causal window_size_left window_size_right"},
    {"_flashmla_C::dense_decode_fwd", &flash_mla, "q kcache head_size_v seqlens_k block_table softmax_scale is_causal"},
    {"_C::sm100_cutlass_mla_decode", &cutlass_mla,
     "out lse q_nope q_pe kv_c_and_k_pe_cache seq_lens page_table workspace scale"},

    {"kernel_unified_attention kernel_unified_attention_2d kernel_unified_attention_3d", &unified, NULL},
    {"reduce_segments", &unified_merge, NULL},
    {"_fwd_kernel_stage1", &table_decode, NULL},
    {"_fwd_grouped_kernel_stage1", &table_grouped_decode, NULL},
    {"_fwd_kernel_stage2", &table_decode_merge, NULL},
    {"_fwd_kernel", &encoder, NULL},
    {"_fwd_kernel_stage1 _fwd_grouped_kernel_stage1", &list_decode, NULL},
    {"_fwd_kernel_stage2", &list_decode_merge, NULL},
    {"_fwd_kernel", &list_extend, NULL},
    {"_fwd_kernel_dense_prefill", &dense_prefill, NULL},

    {"flashinfer::batch_decode_with_kv_cache_run flashinfer::batch_prefill_with_kv_cache_paged_run", &planned_pages,
     NULL},
    {"flashinfer::batch_prefill_with_kv_cache_ragged_run", &planned_ragged, NULL},
    {"flashinfer::run_moe", &whole_experts, NULL},

    {"_C_cache_ops::reshape_and_cache_flash _C_cache_ops::reshape_and_cache", &cache_write, CACHE_ORDER},
    {"_C_cache_ops::concat_and_cache_mla", &latent_write, "kv_c k_pe kv_cache slot_mapping kv_cache_dtype"},
    {"reshape_and_cache_kernel_flash reshape_and_cache_kernel_flash_diffkv reshape_and_cache_flash "
     "set_mla_kv_buffer_kernel",
     &triton_cache_write, NULL},

    {"_moe_C::moe_align_block_size", &routing, "topk_ids num_experts"},
    {"sgl_kernel::moe_align_block_size", &shifted_routing, "topk_ids num_experts"},
    {"fused_moe_kernel fused_moe_kernel_gptq_awq", &triton_experts, NULL},
    {"_moe_C::moe_wna16_marlin_gemm _moe_C::moe_wna16_gemm", &packed_experts, NULL},
};
// clang-format on

bool roles_lists(const char *list, const char *name)
{
    size_t length = strlen(name);
    while (list && *list) {
        size_t listed = strcspn(list, " ");
        if (listed == length && memcmp(list, name, length) == 0)
            return true;
        list += listed + (list[listed] == ' ');
    }
    return false;
}

static uint8_t place_of(const char *names, const char *const *arguments, size_t count)
{
    for (size_t i = 0; names && i < count && i < UINT8_MAX; i++)
        if (arguments[i] && roles_lists(names, arguments[i]))
            return (uint8_t)(i + 1);
    return 0;
}

/* Gives how many roles it found, or 0 if those that it needs are not among them. */
static int bind_layout(struct role_binding *binding, const char *const *arguments, size_t count)
{
    int found = 0;
    bool decides = false;
    for (int role = 0; role < ROLE_COUNT; role++) {
        binding->place[role] = place_of(binding->layout->names[role], arguments, count);
        found += binding->place[role] != 0;
        decides |= binding->place[role] && role <= ROLE_LAST_DECIDING;
    }
    bool is_foreign = place_of(binding->layout->foreign, arguments, count);
    return decides && binding->place[ROLE_INPUT] && !is_foreign ? found : 0;
}

bool roles_bind(struct role_binding *binding, const char *name, const char *const *arguments, size_t count)
{
    int most = 0;
    for (const struct row *row = rows; row < rows + COUNT(rows); row++) {
        if (!roles_lists(row->operators, name))
            continue;
        struct role_binding tried = {.layout = row->layout};
        int found = bind_layout(&tried, arguments, count);
        if (found > most) {
            most = found;
            *binding = tried;
        }
    }
    return most > 0;
}

const char *roles_argument_order(const char *name)
{
    for (const struct row *row = rows; row < rows + COUNT(rows); row++)
        if (roles_lists(row->operators, name))
            return row->order;
    return NULL;
}

uint32_t roles_in_use(uint32_t present)
{
    /* vLLM hands FlashAttention 2 offsets that were never written, since its interface wants some. */
    if (present & ROLE_BIT(ROLE_PAGE_TABLE) && present & ROLE_BIT(ROLE_KEY_LENGTHS))
        return present & ~ROLE_BIT(ROLE_KEY_OFFSETS);
    return present;
}
