/* Attention and products of experts in one form each, whichever kernel ran them, with a reference in plain PyTorch.
 * The names are those of FlashInfer's own interface. */
#include <inttypes.h>
#include <math.h>

#include "report/analyze/attention.h"
#include "report/analyze/experts.h"
#include "report/bench/flashinfer_call.h"

static const char ATTEND[] =
    "\n\ndef attend(q, k, v, sm_scale):\n"
    "    k, v = (x.float().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))\n"
    "    own = torch.arange(len(q), device=q.device) + (0 if FROM_TOP else len(k) - len(q))\n"
    "    ahead = torch.arange(len(k), device=q.device) - own[:, None]\n"
    "    scores = torch.einsum(\"qhd,khd->hqk\", q.float(), k) * sm_scale\n"
    "    scores.masked_fill_((ahead < -LEFT) | (ahead > RIGHT), float(\"-inf\"))\n"
    "    return torch.einsum(\"hqk,khd->qhd\", scores.softmax(-1).nan_to_num(), v).to(q.dtype)\n";

static const char EACH_SEQUENCE[] = "    results = []\n"
                                    "    for b in range(len(qo_indptr) - 1):\n"
                                    "        rows = slice(*qo_indptr[b : b + 2].tolist())\n"
                                    "        own = slice(*kv_indptr[b : b + 2].tolist())\n";
static const char RAGGED[] = "        results.append(attend(q[rows], k[own], v[own], sm_scale))\n";
static const char PAGED[] = "        pages = kv_indices[own].long()\n"
                            "        length = (len(pages) - 1) * k_cache.shape[1] + int(kv_last_page_len[b])\n"
                            "        k, v = (x[pages].flatten(0, 1)[:length] for x in (k_cache, v_cache))\n"
                            "        results.append(attend(q[rows], k, v, sm_scale))\n";
static const char LATENT[] =
    "        pages = kv_indices[own].long()\n"
    "        length = (len(pages) - 1) * ckv_cache.shape[1] + int(kv_last_page_len[b])\n"
    "        ckv, kpe = (x[pages].flatten(0, 1)[:length, None] for x in (ckv_cache, kpe_cache))\n"
    "        q = torch.cat([q_nope[rows], q_pe[rows]], -1)\n"
    "        results.append(attend(q, torch.cat([ckv, kpe], -1), ckv, sm_scale))\n";

typedef VECTOR(int64_t) integers;

/* Only the sequences that have queries and keys. */
struct tables {
    integers query_offsets, key_offsets, pages, last_lengths;
    int64_t page_count; /* in the cache */
};

static int64_t last_of(const integers *list)
{
    return list->items[list->count - 1];
}

static void add_pages(struct tables *tables, const struct attention *attention, const struct profile_sample *inputs,
                      int64_t index, struct sequence sequence)
{
    const struct sample_tensor *table = role_contents(&attention->call, ROLE_PAGE_TABLE, inputs);
    const struct sample_tensor *list = role_contents(&attention->call, ROLE_SLOT_LIST, inputs);
    int64_t size = attention->cache.entry_tokens, stored = attention_stored_keys(attention, sequence);
    int64_t start = list ? sample_flat_element(role_contents(&attention->call, ROLE_KEY_OFFSETS, inputs), index) : 0;
    for (int64_t i = 0; i < role_tiles(stored, size); i++) {
        int64_t page = list ? sample_flat_element(list, start + i) : sample_element(table, index, i);
        /* Pages that have left the window may have been given up. */
        VECTOR_PUSH(tables->pages, page >= 0 && page < attention->cache.entries ? page : 0);
    }
    /* Keys that came beside the cache get slots in it. */
    for (int64_t i = stored; i < sequence.keys; i++)
        VECTOR_PUSH(tables->pages, tables->page_count++);
    VECTOR_PUSH(tables->key_offsets, (int64_t)tables->pages.count);
    VECTOR_PUSH(tables->last_lengths, (sequence.keys - 1) % size + 1);
}

static struct tables read_tables(const struct attention *attention, const struct profile_sample *inputs)
{
    struct tables tables = {.page_count = attention->cache.entries};
    struct sequence *sequences = memory_zeroed((size_t)attention->sequences, sizeof *sequences);
    attention_sequences(attention, inputs, sequences);
    VECTOR_PUSH(tables.query_offsets, 0);
    VECTOR_PUSH(tables.key_offsets, 0);
    for (int64_t i = 0; i < attention->sequences; i++) {
        if (!sequences[i].queries || !sequences[i].keys)
            continue;
        int64_t queries_end = last_of(&tables.query_offsets) + sequences[i].queries;
        int64_t keys_end = last_of(&tables.key_offsets) + sequences[i].keys;
        VECTOR_PUSH(tables.query_offsets, queries_end);
        if (attention->paged)
            add_pages(&tables, attention, inputs, i, sequences[i]);
        else
            VECTOR_PUSH(tables.key_offsets, keys_end);
    }
    free(sequences);
    return tables;
}

/* Frees the list. */
static void add_integers(struct bench_call *call, const char *name, const char *axis, integers *list)
{
    struct operand *operand = flashinfer_add_tensor(call, name, DTYPE_INT32, axis, (int64_t[]){(int64_t)list->count});
    operand->data = arena_copy(call->arena, list->items, list->count * sizeof *list->items);
    free(list->items);
}

/* Returns the rest of the loop over the sequences. */
static const char *add_attended(struct bench_call *call, const struct attention *attention, const struct tables *tables,
                                bool is_latent)
{
    enum value_dtype dtype = role_tensor(&attention->call, ROLE_INPUT)->dtype;
    int64_t queries = last_of(&tables->query_offsets), heads = attention->heads, kv_heads = attention->key_heads;
    int64_t pages = tables->page_count, size = attention->cache.entry_tokens;
    int64_t width = attention->key_width, value_width = attention->value_width;
    if (is_latent) {
        call->op_type = "mla_paged";
        width -= value_width;
        flashinfer_add_tensor(call, "q_nope", dtype, "total_q num_qo_heads head_dim_vo",
                              (int64_t[]){queries, heads, value_width});
        flashinfer_add_tensor(call, "q_pe", dtype, "total_q num_qo_heads head_dim_kpe",
                              (int64_t[]){queries, heads, width});
        flashinfer_add_tensor(call, "ckv_cache", dtype, "num_pages page_size head_dim_vo",
                              (int64_t[]){pages, size, value_width});
        flashinfer_add_tensor(call, "kpe_cache", dtype, "num_pages page_size head_dim_kpe",
                              (int64_t[]){pages, size, width});
        return LATENT;
    }
    flashinfer_add_tensor(call, "q", dtype, "total_q num_qo_heads head_dim", (int64_t[]){queries, heads, width});
    if (attention->paged) {
        call->op_type = "gqa_paged";
        flashinfer_add_tensor(call, "k_cache", dtype, "num_pages page_size num_kv_heads head_dim",
                              (int64_t[]){pages, size, kv_heads, width});
        flashinfer_add_tensor(call, "v_cache", dtype, "num_pages page_size num_kv_heads head_dim_vo",
                              (int64_t[]){pages, size, kv_heads, value_width});
        return PAGED;
    }
    int64_t keys = last_of(&tables->key_offsets);
    call->op_type = "gqa_ragged";
    flashinfer_add_tensor(call, "k", dtype, "total_kv num_kv_heads head_dim", (int64_t[]){keys, kv_heads, width});
    flashinfer_add_tensor(call, "v", dtype, "total_kv num_kv_heads head_dim_vo",
                          (int64_t[]){keys, kv_heads, value_width});
    return RAGGED;
}

static const char *beyond_plain_form(struct bench_call *call, const struct role_call *roles, enum role other_operand)
{
    const char *name = role_first_set(roles, roles->layout->masks);
    enum value_dtype dtype = role_tensor(roles, ROLE_INPUT)->dtype;
    if (!name)
        name = role_first_set(roles, roles->layout->extras);
    if (name)
        return arena_format(call->arena, "it uses %s, which khook's reference for it lacks", name);
    if ((dtype != DTYPE_BFLOAT16 && dtype != DTYPE_FLOAT16 && dtype != DTYPE_FLOAT32) ||
        role_tensor(roles, other_operand)->dtype != dtype)
        return "it is quantised, and khook's reference for it is not";
    return NULL;
}

static void write_side(struct bench_call *call, const char *name, int64_t keys)
{
    if (keys >= NO_WINDOW)
        buffer_format(&call->reference, "%s = float(\"inf\")\n", name);
    else
        buffer_format(&call->reference, "%s = %" PRId64 "\n", name, keys);
}

const char *flashinfer_describe_attention(struct bench_call *call, const struct repro_case *from)
{
    struct role_call roles;
    struct attention attention;
    if (!role_call_read(&roles, from->op) || roles.layout->work != WORK_ATTENTION ||
        !attention_read(&attention, &roles))
        return "it is only a part of attention, or its backward pass";
    const char *fault = beyond_plain_form(call, &roles, ROLE_KEYS);
    const struct profile_value *scale = role_value(&roles, ROLE_SCALE), *new_keys = role_tensor(&roles, ROLE_NEW_KEYS);
    bool is_latent = attention.latent || role_tensor(&roles, ROLE_INPUT_REST);
    if (new_keys && role_elements_from(new_keys, -2) != role_elements_from(role_tensor(&roles, ROLE_KEYS), -2))
        fault = "its new keys are of another size than those in its cache";
    if (is_latent && (!attention.paged || attention.key_heads != 1 || attention.key_width <= attention.value_width))
        fault = "its latent cache is not of the usual form";
    if (fault)
        return fault;

    struct tables tables = read_tables(&attention, from->inputs);
    const char *body = add_attended(call, &attention, &tables, is_latent);
    int64_t result_sizes[] = {last_of(&tables.query_offsets), attention.heads, attention.value_width};
    add_integers(call, "qo_indptr", "len_indptr", &tables.query_offsets);
    add_integers(call, "kv_indptr", "len_indptr", &tables.key_offsets);
    if (attention.paged) {
        add_integers(call, "kv_indices", "num_kv_indices", &tables.pages);
        add_integers(call, "kv_last_page_len", "batch_size", &tables.last_lengths);
    }
    bool has_scale = scale && scale->kind == VALUE_FLOAT && isfinite(scale->real);
    flashinfer_add_scalar(call, "sm_scale", has_scale ? scale->real : 1 / sqrt((double)attention.key_width));
    flashinfer_add_tensor(call, "output", call->operands[0].dtype, "total_q num_qo_heads head_dim_vo", result_sizes)
        ->is_output = true;

    buffer_add(&call->reference, "\n# How many keys a query sees before and after its own position.\n");
    write_side(call, "LEFT", attention.left);
    write_side(call, "RIGHT", attention.right);
    buffer_format(&call->reference, "FROM_TOP = %s\n%s", attention.from_top ? "True" : "False", ATTEND);
    flashinfer_begin_run(call);
    buffer_format(&call->reference, "%s%s    return torch.cat(results)\n", EACH_SEQUENCE, body);
    return NULL;
}

const char *flashinfer_describe_experts(struct bench_call *call, const struct repro_case *from)
{
    struct role_call roles;
    struct experts experts;
    if (!role_call_read(&roles, from->op) || !experts_read(&experts, &roles))
        return "its tensors' sizes are not those of a mixture of experts";
    const char *fault = beyond_plain_form(call, &roles, ROLE_WEIGHTS);
    if (fault)
        return fault;
    enum value_dtype dtype = role_tensor(&roles, ROLE_INPUT)->dtype;
    bool is_weighted = role_first_set(&roles, "MUL_ROUTED_WEIGHT");
    int64_t *of_rows = arena_zeroed(call->arena, (size_t)experts.routed, sizeof *of_rows);
    experts_of_rows(&experts, from->inputs, of_rows);
    call->op_type = "grouped_gemm";
    flashinfer_add_tensor(call, "A", dtype, "M K",
                          (int64_t[]){role_tiles(experts.routed, experts.top_k), experts.depth});
    flashinfer_add_tensor(call, "B", dtype, "num_experts N K",
                          (int64_t[]){experts.count, experts.columns, experts.depth});
    flashinfer_add_tensor(call, "expert_ids", DTYPE_INT32, "num_routed", &experts.routed)->data = of_rows;
    if (is_weighted)
        flashinfer_add_tensor(call, "routed_weights", DTYPE_FLOAT32, "num_routed", &experts.routed);
    flashinfer_add_tensor(call, "C", dtype, "num_routed N", (int64_t[]){experts.routed, experts.columns})->is_output =
        true;
    buffer_format(&call->reference,
                  "\n# Routed row r is row r // TOP_K of A. An expert of -1 is on another GPU.\nTOP_K = %" PRId64 "\n",
                  experts.top_k);
    flashinfer_begin_run(call);
    buffer_format(&call->reference,
                  "    C = torch.zeros(len(expert_ids), B.shape[1], device=A.device)\n"
                  "    for expert in range(len(B)):\n"
                  "        (rows,) = torch.nonzero(expert_ids == expert, as_tuple=True)\n"
                  "        C[rows] = A[rows // TOP_K].float() @ B[expert].float().T\n"
                  "    return %s.to(A.dtype)\n",
                  is_weighted ? "(C * routed_weights[:, None])" : "C");
    return NULL;
}
