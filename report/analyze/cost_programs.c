/* Cost rules for ggml, XLA, FlashInfer, CUTLASS and cuFFT, whose arguments are read by the names in
 * docs/concepts/programs.md. */
#include "common/roles.h"
#include "report/analyze/cost_call.h"

#include <math.h>

static const char *own_name(const struct cost_call *call)
{
    const char *separator = strstr(call->op->name, "::");
    return separator ? separator + 2 : call->op->name;
}

static double all_bytes(const struct cost_call *call)
{
    double bytes = call->op->cut ? NAN : 0;
    for (uint32_t i = 0; i < call->op->argument_count; i++)
        bytes += call->op->arguments[i].kind == VALUE_UNKNOWN ? NAN : value_bytes(&call->op->arguments[i]);
    return bytes;
}

static double named_bytes(const struct cost_call *call, const char *name)
{
    return value_bytes(call_named_tensor(call, name));
}

static void set_memory(struct cost_call *call, double bytes)
{
    if (isnan(bytes))
        return;
    call->cost.kind = COST_MEMORY;
    call->cost.bytes = bytes;
    call->cost.flops = 0;
}

static bool set_named_product(struct cost_call *call, enum value_dtype dtype)
{
    int64_t m = call_named_size(call, "m", -1), n = call_named_size(call, "n", -1), k = call_named_size(call, "k", -1);
    int64_t batch = call_named_size(call, "batch", -1);
    if (m < 0 || n < 0 || k < 0 || batch < 0)
        return false;
    call_set_product(call, m, n, k, batch, dtype);
    return true;
}

static int64_t size_from_end(const struct profile_value *tensor, uint32_t place)
{
    return place < tensor->count ? tensor->shape[tensor->count - 1 - place] : 1;
}

/* The other factor is made to match the weights: 8-bit integers for quantised ones. With a gate, two products share it.
 */
static void ggml_product(struct cost_call *call)
{
    const struct profile_value *weights = call_named_tensor(call, "src0"), *out = call_named_tensor(call, "out");
    if (!weights || !out || !tensor_elements(out) || tensor_elements(out) > 0x1p60)
        return;
    int64_t depth = size_from_end(weights, 0), rows = size_from_end(out, 1), columns = size_from_end(out, 0);
    int64_t batch = (int64_t)tensor_elements(out) / rows / columns, products = call_named_tensor(call, "gate") ? 2 : 1;
    call_set_product(call, rows, products * columns, depth, batch,
                     weights->dtype >= DTYPE_Q4_0 ? DTYPE_INT8 : weights->dtype);
    call->cost.bytes = all_bytes(call);
}

/* One token reads each of its experts once. Several may share theirs. */
static void ggml_experts(struct cost_call *call)
{
    const struct profile_value *weights = call_named_tensor(call, "src0"), *ids = call_named_tensor(call, "ids");
    if (!weights || !ids || weights->count != 3 || !weights->shape[0] || size_from_end(ids, 1) != 1) {
        call->cost.kind = COST_DEPENDS_ON_DATA;
        return;
    }
    double unused = 1 - (double)size_from_end(ids, 0) / (double)weights->shape[0];
    ggml_product(call);
    call->cost.bytes -= unused * (value_bytes(weights) + named_bytes(call, "gate") + named_bytes(call, "bias"));
}

/* These read or write only the rows that their indices name. */
static void ggml_rows(struct cost_call *call, const char *moved, const char *table)
{
    const struct profile_value *rows = call_named_tensor(call, moved), *stored = call_named_tensor(call, table);
    if (rows && stored)
        set_memory(call, value_bytes(rows) + tensor_elements(rows) * dtype_bytes(stored->dtype));
}

static void ggml(struct cost_call *call)
{
    static const char STREAMING[] =
        "add sub mul div fused_add fused_mul scale clamp sqr sqrt neg abs exp relu gelu gelu_erf gelu_quick silu tanh "
        "sigmoid norm rms_norm rms_norm_fused rms_norm_fused_add group_norm l2_norm soft_max cpy dup concat rope "
        "sum_rows swiglu geglu reglu swiglu_oai";
    const char *name = own_name(call);
    if (!strcmp(name, "mul_mat"))
        ggml_product(call);
    else if (!strcmp(name, "mul_mat_id"))
        ggml_experts(call);
    else if (!strcmp(name, "get_rows"))
        ggml_rows(call, "out", "src0");
    else if (!strcmp(name, "set_rows"))
        ggml_rows(call, "src0", "out");
    else if (!strcmp(name, "flash_attn_ext"))
        call->cost.kind = COST_DEPENDS_ON_DATA; /* the mask says how much of the cache is in use */
    else if (roles_lists(STREAMING, name))
        set_memory(call, all_bytes(call));
}

static void xla(struct cost_call *call)
{
    const struct profile_value *factors = profile_argument(call->op, "factors");
    double bytes = profile_note(call->op, "traffic") ? all_bytes(call) : NAN;
    enum value_dtype dtype = DTYPE_UNKNOWN;
    for (enum value_dtype each = 0; factors && factors->kind == VALUE_STRING && each < DTYPE_COUNT; each++)
        if (!strcmp(factors->text, profile_dtype_name(each)))
            dtype = each;
    if (set_named_product(call, dtype))
        call->cost.bytes = bytes;
    else
        set_memory(call, bytes);
}

static void cutlass(struct cost_call *call)
{
    const struct profile_value *a = call_named_tensor(call, "A"), *b = call_named_tensor(call, "B");
    if (a && set_named_product(call, value_wider_dtype(a, b)))
        call->cost.bytes = all_bytes(call);
}

/* By the usual count: 5 N log2 N operations for complex data, and half of that for real. */
static void fft(struct cost_call *call)
{
    const struct profile_value *input = call_named_tensor(call, "input"), *out = call_named_tensor(call, "out");
    if (!input || !out || !input->count || !input->shape[0])
        return;
    bool is_complex = dtype_is_complex(input->dtype) && dtype_is_complex(out->dtype);
    double elements = fmax(tensor_elements(input), tensor_elements(out));
    set_memory(call, all_bytes(call));
    call->cost.flops = (is_complex ? 5 : 2.5) * elements * log2(elements / (double)input->shape[0]);
}

/* All of one sequence, in [token, head, width] or, with a layout of 1, in [head, token, width]. */
static void single_attention(struct cost_call *call)
{
    enum { UNMASKED, CAUSAL };
    const struct profile_value *q = call_named_tensor(call, "q"), *k = call_named_tensor(call, "k"),
                               *v = call_named_tensor(call, "v");
    int64_t mask = call_named_size(call, "mask_mode", UNMASKED), window = 0;
    if (!q || !k || !v || k->count != 3 || mask > CAUSAL ||
        !value_integer(profile_argument(call->op, "window_left"), &window) || window >= 0)
        return;
    double queries = (double)size_from_end(q, 2), keys = (double)k->shape[call_named_size(call, "layout", 0) == 1];
    if (mask == CAUSAL && queries > keys)
        return;
    double pairs = queries * keys - (mask == CAUSAL ? queries * (queries - 1) / 2 : 0);
    call->cost.kind = COST_ATTENTION;
    call->cost.precision = dtype_precision(q->dtype);
    call->cost.flops = 2 * (double)size_from_end(q, 1) * pairs * (double)(size_from_end(q, 0) + size_from_end(v, 0));
    call->cost.bytes = value_bytes(q) + value_bytes(k) + value_bytes(v) + named_bytes(call, "out");
}

/* A norm with a residual writes that back, and without an `out` its input too. */
static void streaming(struct cost_call *call)
{
    double bytes = named_bytes(call, "input") + named_bytes(call, call_named_tensor(call, "out") ? "out" : "input");
    bytes += 2 * named_bytes(call, "residual") + named_bytes(call, "weight") + named_bytes(call, "gamma") +
             named_bytes(call, "beta");
    set_memory(call, bytes);
}

static bool flashinfer(struct cost_call *call)
{
    static const char STREAMING[] =
        "rmsnorm gemma_rmsnorm rmsnorm_quant fused_add_rmsnorm gemma_fused_add_rmsnorm fused_add_rmsnorm_quant "
        "layernorm "
        "RMSNormKernel QKRMSNormKernel RMSNormQuantKernel FusedAddRMSNormKernel FusedAddRMSNormQuantKernel "
        "LayerNormKernel silu_and_mul gelu_and_mul gelu_tanh_and_mul";
    if (roles_lists(STREAMING, own_name(call)) && call_named_tensor(call, "input"))
        streaming(call);
    else if (roles_lists("single_decode_with_kv_cache_run single_prefill_with_kv_cache_run", own_name(call)))
        single_attention(call);
    else
        return false;
    return true;
}

bool cost_programs(struct cost_call *call)
{
    static void (*const RULES[])(struct cost_call *) = {
        [SOURCE_XLA] = xla, [SOURCE_GGML] = ggml, [SOURCE_CUTLASS] = cutlass, [SOURCE_CUFFT] = fft};
    size_t source = call->op->source;
    if (source == SOURCE_TVM_FFI)
        return flashinfer(call);
    if (source >= COUNT_OF(RULES) || !RULES[source])
        return false;
    if (!call->op->name_only)
        RULES[source](call);
    return true;
}
