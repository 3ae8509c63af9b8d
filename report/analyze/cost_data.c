/* Tells, of an operator that no rule knows, whether values in device memory decide its work. When in doubt it says no,
 * and the operator merely has no efficiency. */
#include "report/analyze/cost_call.h"
#include "report/analyze/role_call.h"
#include "report/base/words.h"

/* Lengths, routing or the size of the result. */
static const char RAGGED[] =
    "paged varlen moe expert* groupedmm groupedgemm embeddingbag* splitembedding* jagged nonzero unique";
/* These may as well be dense. */
static const char ATTENTION[] = "*attention* *attn* *fmha* fa2 fa3 flash mla";
/* The steps before and after, which do the same for every token. */
static const char FIXED[] = "rotary rope cache sum *norm softmax topk* align metadata merge silu gelu activation";
/* Inductor names a fused kernel after the operators around it too, and gives it loops of fixed length. */
static const char FUSED[] = "^tritonpoi ^tritonper ^tritonred ^tritonfor";

static bool has_index_tensor(const struct profile_operator *op)
{
    for (const struct profile_value *value = op->arguments; value < op->arguments + op->argument_count; value++)
        if (value->kind == VALUE_TENSOR && (value->dtype == DTYPE_INT32 || value->dtype == DTYPE_INT64))
            return true;
    return false;
}

bool cost_depends_on_data(const struct profile_operator *op)
{
    struct role_call roles;
    if (role_call_read(&roles, op) && roles.layout->work != WORK_ROUTING && roles.layout->work != WORK_CACHE_WRITE)
        return true;
    /* A kernel's template arguments name what it leaves out as well. */
    char *name = op->source == SOURCE_KERNEL ? names_short(op->name) : memory_string(op->name);
    bool ragged = words_in(name, RAGGED), attends = words_in(name, ATTENTION);
    bool fixed = (ragged || attends) && (words_in(name, FIXED) || words_in(name, FUSED));
    bool built_in = words_in(name, "^aten");
    free(name);
    if (fixed || (!ragged && !attends))
        return false;
    /* A Triton kernel has nothing but its arguments, where a custom operator may find the lengths elsewhere. */
    if (op->source == SOURCE_TRITON && !op->name_only)
        return has_index_tensor(op);
    if (op->source == SOURCE_KERNEL || built_in)
        return ragged || has_index_tensor(op);
    return true;
}
