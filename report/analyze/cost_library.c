/* Cost rules for NVIDIA's libraries, whose arguments are read by the names in docs/reference/library-arguments.md. */
#include "report/analyze/cost_call.h"
#include "report/base/words.h"

#include <math.h>
#include <string.h>

static const struct profile_value *either_tensor(const struct cost_call *call, const char *name, const char *other)
{
    const struct profile_value *tensor = call_named_tensor(call, name);
    return tensor ? tensor : call_named_tensor(call, other);
}

static bool setting_has(const struct cost_call *call, const char *name, const char *words)
{
    const struct profile_value *value = profile_argument(call->op, name);
    return value && value->kind == VALUE_STRING && words_in(value->text, words);
}

/* The scales that cuBLASLt keeps for each block of an operand. Those for a whole matrix or row are too few to count. */
static double block_scale_bytes(const struct cost_call *call, const char *operand, const char *mode)
{
    static const struct {
        const char *mode;
        double bytes_per_element;
    } BLOCKS[] = {{"_VEC16_", 1.0 / 16},
                  {"_VEC32_", 1.0 / 32},
                  {"_VEC128_32F", 4.0 / 128},
                  {"_VEC128_MN", 1.0 / 128},
                  {"_BLK128x128_", 4.0 / 128 / 128}};
    const struct profile_value *tensor = call_named_tensor(call, operand), *name = profile_argument(call->op, mode);
    for (size_t i = 0; tensor && name && name->kind == VALUE_STRING && i < COUNT_OF(BLOCKS); i++) {
        if (strstr(name->text, BLOCKS[i].mode))
            return tensor_elements(tensor) * BLOCKS[i].bytes_per_element;
    }
    return 0;
}

static double listed_size(const struct cost_call *call, const char *name, uint32_t index)
{
    const struct profile_value *list = profile_argument(call->op, name);
    int64_t size = 0;
    bool known = list && list->kind == VALUE_LIST && !list->cut && index < list->count &&
                 value_integer(&list->items[index], &size) && size >= 0;
    return known ? (double)size : NAN;
}

/* Only the types' names are recorded, and no beta, so the bytes are unknown. */
static void blas_groups(struct cost_call *call, const struct profile_value *groups)
{
    double flops = 0;
    for (uint32_t i = 0; groups->kind == VALUE_LIST && i < groups->count; i++) {
        double size =
            listed_size(call, "m_array", i) * listed_size(call, "n_array", i) * listed_size(call, "k_array", i);
        flops += 2 * listed_size(call, "group_size", i) * size;
    }
    if (flops > 0) {
        call->cost.kind = COST_GEMM;
        call->cost.flops = flops;
    }
}

static bool has_sizes_on_device(const struct cost_call *call)
{
    const struct profile_value *m = profile_argument(call->op, "m");
    return m && m->kind == VALUE_NONE;
}

static void blas(struct cost_call *call)
{
    if (has_sizes_on_device(call)) {
        call->cost.kind = COST_DEPENDS_ON_DATA;
        return;
    }
    const struct profile_value *groups = profile_argument(call->op, "group_size");
    if (groups) {
        blas_groups(call, groups);
        return;
    }
    const struct profile_value *a = call_named_tensor(call, "A"), *result = either_tensor(call, "D", "C");
    int64_t m = call_named_size(call, "m", -1), n = call_named_size(call, "n", -1), k = call_named_size(call, "k", -1);
    int64_t batch = call_named_size(call, "batchCount", 1);
    bool accumulates = !value_is_zero(profile_argument(call->op, "beta"));
    if (!a || m < 0 || n < 0)
        return;
    if (k < 0) {
        bool transposed = !setting_has(call, "trans", "^n$");
        call_set_product(call, transposed ? n : m, 1, transposed ? m : n, batch, a->dtype);
        double vectors = (double)call->cost.gemm.k + (1.0 + accumulates) * (double)call->cost.gemm.m;
        call->cost.bytes = value_bytes(a) + (double)batch * vectors * dtype_bytes(a->dtype);
    } else if (result) {
        const struct profile_value *b = call_named_tensor(call, "B");
        call_set_product(call, m, n, k, batch, value_wider_dtype(a, b));
        call->cost.bytes = value_bytes(a) + value_bytes(b);
        call->cost.bytes += block_scale_bytes(call, "A", "scaleA") + block_scale_bytes(call, "B", "scaleB");
        call->cost.bytes += accumulates ? value_bytes(call_named_tensor(call, "C")) : 0;
        struct shape output = shape_of(result);
        call_set_output(call, &output);
    }

    /* These modes only allow a narrower format; a kernel's name shows whether TF32 was then used. */
    if (call->cost.precision == PRECISION_FP32 && setting_has(call, "computeType", "fast16f$ fast16bf$"))
        call->cost.precision = PRECISION_FP16;
}

static double all_tensor_bytes(const struct cost_call *call)
{
    double bytes = 0;
    for (uint32_t i = 0; i < call->op->argument_count; i++)
        bytes += value_bytes(call_tensor(call, (int)i));
    return bytes;
}

static bool has_unknown_operation(const struct cost_call *call)
{
    const struct profile_value *list = profile_argument(call->op, "operations");
    for (uint32_t i = 0; list && list->kind == VALUE_LIST && i < list->count; i++) {
        if (list->items[i].kind == VALUE_STRING && !strcmp(list->items[i].text, "other"))
            return true;
    }
    return false;
}

/* Graphs declare what is never stored as float, whatever it is multiplied in. */
static bool is_nominal_float(const struct profile_value *tensor)
{
    return tensor && tensor->place == VALUE_ON_META && tensor->dtype == DTYPE_FLOAT32;
}

static void dnn_product(struct cost_call *call, const struct profile_value *a, const struct profile_value *c)
{
    const struct profile_value *b = call_named_tensor(call, "b");
    call_set_product(call, c->shape[1], c->shape[2], a->shape[2], c->shape[0], value_wider_dtype(a, b));
    if (is_nominal_float(a) || is_nominal_float(b))
        call->cost.precision = PRECISION_UNKNOWN;
    /* The tensors of an unknown operation are not among the arguments. */
    call->cost.bytes = has_unknown_operation(call) ? NAN : all_tensor_bytes(call);
}

static void dnn(struct cost_call *call)
{
    const struct profile_value *x = either_tensor(call, "x", "dx"), *w = either_tensor(call, "w", "dw");
    const struct profile_value *y = either_tensor(call, "y", "dy");
    if (x && w && y && w->count > 2) {
        call->cost.kind = COST_CONVOLUTION;
        call->cost.precision = dtype_precision(w->dtype);
        call->cost.flops = 2 * tensor_elements(y) * tensor_elements(w) / (double)w->shape[0];
        const struct profile_value *written = y;
        if (call_named_tensor(call, "dx"))
            written = x;
        else if (call_named_tensor(call, "dw"))
            written = w;
        struct shape output = shape_of(written);
        call_set_output(call, &output);
        call->cost.bytes = value_bytes(x) + value_bytes(w) + value_bytes(y);
        return;
    }
    const struct profile_value *a = call_named_tensor(call, "a"), *c = call_named_tensor(call, "c");
    if (call_named_tensor(call, "q") || call_named_tensor(call, "container") ||
        call_named_tensor(call, "firstTokenOffset"))
        call->cost.kind = COST_DEPENDS_ON_DATA; /* masks, lengths and routing are not among the arguments */
    else if (a && c && a->count == 3 && c->count == 3)
        dnn_product(call, a, c);
}

/* The share of the whole message that crosses one GPU's links. `per_rank`: the count given is one rank's part. */
static void set_collective(struct cost_call *call, const char *name, double bytes, double ranks, bool per_rank)
{
    double factor = NAN;
    if (words_in(name, "allreduce*"))
        factor = 2 * (ranks - 1) / ranks;
    else if (words_in(name, "allgather* reducescatter* alltoall* gather scatter"))
        factor = (ranks - 1) / ranks, bytes *= per_rank ? ranks : 1;
    else if (words_in(name, "broadcast bcast reduce send recv put"))
        factor = 1;
    call->cost.kind = COST_COLLECTIVE;
    call->cost.bytes = bytes;
    call->cost.bus_bytes = bytes * factor;
}

static void nccl(struct cost_call *call)
{
    int64_t bytes = call_named_size(call, "bytes", -1), ranks = call_named_size(call, "nranks", 0);
    if (bytes < 0)
        return;
    set_collective(call, call->op->name, (double)bytes, ranks ? (double)ranks : NAN, true);
    if (strcmp(call->op->name, "ncclGroupEnd") != 0)
        return;
    /* A group's `bytes` counts both directions, and is no rate's basis. */
    int64_t bus_bytes = call_named_size(call, "busBytes", -1);
    if (bus_bytes >= 0)
        call->cost.bus_bytes = (double)bus_bytes;
    else
        call->cost.kind = COST_UNKNOWN;
}

static double noted_number(const struct cost_call *call, const char *name)
{
    const char *text = profile_note(call->op, name);
    return text ? strtod(text, NULL) : NAN;
}

static bool traced_collective(struct cost_call *call)
{
    const char *name = profile_note(call->op, "Collective name");
    const struct profile_value *data = call_value(call, 0);
    if (data && data->kind == VALUE_LIST)
        data = data->count ? data->items : NULL;
    if (!name)
        return false;

    static const struct {
        const char *words;
        double bytes;
    } TYPES[] = {{"half bfloat short", 2}, {"byte char bool float8", 1}, {"float int", 4}, {"double long", 8}};
    const char *type = profile_note(call->op, "dtype");
    double element = data && data->kind == VALUE_TENSOR ? dtype_bytes(data->dtype) : NAN;
    for (size_t i = 0; type && isnan(element) && i < COUNT_OF(TYPES); i++)
        element = words_in(type, TYPES[i].words) ? TYPES[i].bytes : NAN;
    double elements = fmax(noted_number(call, "In msg nelems"), noted_number(call, "Out msg nelems"));
    set_collective(call, name, elements * element, noted_number(call, "Group size"), false);
    return true;
}

bool cost_library(struct cost_call *call)
{
    switch (call->op->source) {
    case SOURCE_CUBLAS:
        blas(call);
        return true;
    case SOURCE_CUDNN:
        dnn(call);
        return true;
    case SOURCE_NCCL:
        nccl(call);
        return true;
    default:
        return traced_collective(call);
    }
}
