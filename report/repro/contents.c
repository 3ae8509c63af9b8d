#include "report/repro/contents.h"

#include <stdio.h>

enum index_bound {
    BELOW_SIZE,    /* of dimension `detail` of the argument `of`; negative ones count from the end */
    BELOW_DIM,     /* of the dimension that the argument `detail` names */
    BELOW_NUMBER,  /* the argument `of` itself */
    BELOW_EACH,    /* a list of indices, one for each dimension */
    OFFSETS_TO,    /* rising from 0 to the first size of `of` */
    ONLY_POSITIVE, /* probabilities, roots and divisors */
};

/* Arguments go by position, which is all that a trace has. Names are aten's, without a last underscore. */
static const struct rule {
    const char *names;
    uint32_t position;
    enum index_bound bound;
    uint32_t of;
    int detail;
} RULES[] = {
    {" embedding _embedding_bag _embedding_bag_forward_only embedding_renorm ", 1, BELOW_SIZE, 0, 0},
    {" _embedding_bag _embedding_bag_forward_only ", 2, OFFSETS_TO, 1, 0},
    {" embedding_dense_backward embedding_backward ", 1, BELOW_NUMBER, 2, 0},
    {" index_select gather scatter scatter_add scatter_reduce index_add index_copy index_fill index_reduce ", 2,
     BELOW_DIM, 0, 1},
    {" index _unsafe_index index_put _index_put_impl _unsafe_index_put ", 1, BELOW_EACH, 0, 0},
    {" nll_loss_forward ", 1, BELOW_SIZE, 0, -1},
    {" nll_loss_backward ", 2, BELOW_SIZE, 1, -1},
    {" nll_loss2d_forward ", 1, BELOW_SIZE, 0, 1},
    {" nll_loss2d_backward ", 2, BELOW_SIZE, 1, 1},
    {" multinomial bernoulli binary_cross_entropy log log2 log10 sqrt rsqrt _foreach_sqrt ", 0, ONLY_POSITIVE, 0, 0},
    {" bernoulli binary_cross_entropy div floor_divide remainder fmod ", 1, ONLY_POSITIVE, 0, 0},
};

/* These take any integers. Elsewhere a wide one may be an index or a length, for which only zero is safe. */
static const char ANY_INTEGERS[] =
    " cat stack copy _to_copy clone constant_pad_nd flip roll repeat tril triu where masked_fill add sub rsub mul div "
    "floor_divide remainder fmod neg abs clamp clamp_min clamp_max maximum minimum eq ne lt le gt ge bitwise_and "
    "bitwise_or bitwise_xor bitwise_not sum cumsum max min amax amin argmax argmin sort topk index_select gather "
    "scatter scatter_add index_add index_copy index index_put _index_put_impl _int_mm ";

/* A trace has no dtype for the tensors of a list, but the kernel's name often has. The first match counts. */
static const struct {
    const char *word;
    enum value_dtype dtype;
} DTYPE_HINTS[] = {
    {"BFloat16", DTYPE_BFLOAT16},   {"c10::Half", DTYPE_FLOAT16},  {"OpaqueType<2", DTYPE_BFLOAT16},
    {"OpaqueType<1u", DTYPE_UINT8}, {"OpaqueType<8", DTYPE_INT64}, {"<long", DTYPE_INT64},
    {"<double", DTYPE_FLOAT64},
};

static bool is_among(const struct profile_operator *op, const char *names)
{
    char word[80];
    size_t length = strlen(op->name), prefix = strlen("aten::");
    if (length <= prefix || length > 64 || strncmp(op->name, "aten::", prefix))
        return false;
    snprintf(word, sizeof word, " %.*s ", (int)(length - prefix - (op->name[length - 1] == '_')), op->name + prefix);
    return strstr(names, word);
}

static const struct rule *find_rule(const struct profile_operator *op, uint32_t position)
{
    for (const struct rule *rule = RULES; rule < RULES + COUNT_OF(RULES); rule++)
        if (rule->position == position && rule->of < op->argument_count && is_among(op, rule->names))
            return rule;
    return NULL;
}

static int64_t integer_of(const struct profile_value *value)
{
    return value->kind == VALUE_INT || value->kind == VALUE_SIZE ? value->integer : 0;
}

/* 0 where it is unknown, which gives indices of 0. */
static int64_t size_of(const struct profile_value *tensor, int64_t dimension)
{
    dimension += dimension < 0 ? tensor->count : 0;
    return tensor->kind == VALUE_TENSOR && dimension >= 0 && dimension < tensor->count ? tensor->shape[dimension] : 0;
}

static int64_t limit_of(const struct profile_operator *op, const struct rule *rule, const struct profile_value *tensor)
{
    const struct profile_value *of = &op->arguments[rule->of], *list = &op->arguments[rule->position];
    int64_t dimension = 0;
    switch (rule->bound) {
    case BELOW_DIM:
        return size_of(of, integer_of(&op->arguments[rule->detail]));
    case BELOW_NUMBER:
        return integer_of(of);
    case BELOW_EACH:
        /* A mask stands for as many dimensions as it has. */
        for (uint32_t i = 0; list->kind == VALUE_LIST && &list->items[i] != tensor && i < list->count; i++)
            dimension +=
                list->items[i].kind == VALUE_TENSOR && list->items[i].dtype == DTYPE_BOOL ? list->items[i].count : 1;
        return size_of(of, dimension);
    default:
        return size_of(of, rule->detail);
    }
}

static enum value_dtype guess_dtype(const struct repro_case *call)
{
    for (size_t i = 0; call->site->kernel && i < COUNT_OF(DTYPE_HINTS); i++)
        if (strstr(call->site->kernel->name, DTYPE_HINTS[i].word))
            return DTYPE_HINTS[i].dtype;
    return DTYPE_FLOAT32;
}

/* A trace does not say where a tensor is. Python's numbers show in it as 64-bit tensors with no dimensions. */
static bool traced_on_host(const struct repro_case *call, uint32_t position, const struct profile_value *tensor)
{
    if (call->site->kind == SITE_COPY && !strcmp(call->op->name, "aten::copy_"))
        return call->site->copy == (position ? COPY_HTOD : COPY_DTOH);
    return position == 1 && !tensor->count && (tensor->dtype == DTYPE_FLOAT64 || tensor->dtype == DTYPE_INT64) &&
           !find_rule(call->op, position + 1);
}

bool contents_is_integer(enum value_dtype dtype)
{
    return dtype == DTYPE_UINT8 || dtype == DTYPE_INT8 || dtype == DTYPE_INT16 || dtype == DTYPE_INT32 ||
           dtype == DTYPE_INT64;
}

struct contents contents_of(const struct repro_case *call, uint32_t position, const struct profile_value *tensor)
{
    const struct rule *rule = call->form == FORM_TORCH ? find_rule(call->op, position) : NULL;
    struct contents contents = {.dtype = tensor->dtype, .place = tensor->place};
    if (contents.dtype == DTYPE_UNKNOWN)
        contents.dtype = rule && rule->bound == BELOW_EACH ? DTYPE_INT64 : guess_dtype(call);
    if (case_is_traced(call) && (!rule || rule->bound == ONLY_POSITIVE) && traced_on_host(call, position, tensor))
        contents.place = VALUE_ON_CPU;
    contents.pinned = contents.place == VALUE_ON_CPU && (call->site->flags & SITE_PINNED);

    bool is_index = contents.dtype == DTYPE_INT64 || contents.dtype == DTYPE_INT32;
    if (rule && rule->bound == ONLY_POSITIVE) {
        contents.values = "positive";
    } else if (rule && is_index) {
        contents.values = rule->bound == OFFSETS_TO ? "offsets" : "indices";
        contents.limit = limit_of(call->op, rule, tensor);
    } else if (!rule && contents_is_integer(contents.dtype) && is_among(call->op, ANY_INTEGERS)) {
        contents.values = "any";
    }
    return contents;
}

bool contents_lack_indices(const struct profile_operator *op)
{
    const struct rule *rule = op->argument_count > 1 ? find_rule(op, 1) : NULL;
    return rule && rule->bound == BELOW_EACH && op->arguments[1].kind != VALUE_LIST;
}
