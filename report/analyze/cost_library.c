/* Cost rules for NVIDIA's libraries, whose arguments are read by the names in docs/reference/library-arguments.md. */
#include "report/analyze/cost_call.h"
#include "report/base/words.h"

#include <math.h>
#include <string.h>

static const struct profile_value *named_tensor(const struct cost_call *call, const char *name)
{
    const struct profile_value *value = profile_argument(call->op, name);
    return value ? call_tensor(call, (int)(value - call->op->arguments)) : NULL;
}

static const struct profile_value *either_tensor(const struct cost_call *call, const char *name, const char *other)
{
    const struct profile_value *tensor = named_tensor(call, name);
    return tensor ? tensor : named_tensor(call, other);
}

static int64_t named_size(const struct cost_call *call, const char *name, int64_t otherwise)
{
    int64_t size;
    return value_integer(profile_argument(call->op, name), &size) && size >= 0 ? size : otherwise;
}

static bool setting_has(const struct cost_call *call, const char *name, const char *words)
{
    const struct profile_value *value = profile_argument(call->op, name);
    return value && value->kind == VALUE_STRING && words_in(value->text, words);
}

static void set_product(struct cost_call *call, int64_t m, int64_t n, int64_t k, int64_t batch, enum value_dtype dtype)
{
    struct cost *cost = &call->cost;
    cost->kind = COST_GEMM;
    cost->gemm.m = m, cost->gemm.n = n, cost->gemm.k = k, cost->gemm.batch = batch;
    cost->precision = dtype_precision(dtype);
    cost->flops = (dtype_is_complex(dtype) ? 8.0 : 2.0) * (double)batch * (double)m * (double)n * (double)k;
}

static void blas(struct cost_call *call)
{
    const struct profile_value *a = named_tensor(call, "A"), *result = either_tensor(call, "D", "C");
    int64_t m = named_size(call, "m", -1), n = named_size(call, "n", -1), k = named_size(call, "k", -1);
    int64_t batch = named_size(call, "batchCount", 1);
    bool accumulates = !value_is_zero(profile_argument(call->op, "beta"));
    if (!a || m < 0 || n < 0)
        return;
    if (k < 0) {
        bool transposed = !setting_has(call, "trans", "^n$");
        set_product(call, transposed ? n : m, 1, transposed ? m : n, batch, a->dtype);
        double vectors = (double)call->cost.gemm.k + (1.0 + accumulates) * (double)call->cost.gemm.m;
        call->cost.bytes = value_bytes(a) + (double)batch * vectors * dtype_bytes(a->dtype);
    } else if (result) {
        set_product(call, m, n, k, batch, a->dtype);
        call->cost.bytes = value_bytes(a) + value_bytes(named_tensor(call, "B"));
        call->cost.bytes += accumulates ? value_bytes(named_tensor(call, "C")) : 0;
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

static void dnn(struct cost_call *call)
{
    const struct profile_value *x = either_tensor(call, "x", "dx"), *w = either_tensor(call, "w", "dw");
    const struct profile_value *y = either_tensor(call, "y", "dy");
    if (x && w && y && w->count > 2) {
        call->cost.kind = COST_CONVOLUTION;
        call->cost.precision = dtype_precision(w->dtype);
        call->cost.flops = 2 * tensor_elements(y) * tensor_elements(w) / (double)w->shape[0];
        const struct profile_value *written = y;
        if (named_tensor(call, "dx"))
            written = x;
        else if (named_tensor(call, "dw"))
            written = w;
        struct shape output = shape_of(written);
        call_set_output(call, &output);
        call->cost.bytes = value_bytes(x) + value_bytes(w) + value_bytes(y);
        return;
    }
    const struct profile_value *a = named_tensor(call, "a"), *c = named_tensor(call, "c");
    if (named_tensor(call, "q") || named_tensor(call, "container")) {
        call->cost.kind = COST_DEPENDS_ON_DATA; /* the graph's masks and lengths are not among the arguments */
    } else if (a && c && a->count == 3 && c->count == 3) {
        set_product(call, c->shape[1], c->shape[2], a->shape[2], c->shape[0], a->dtype);
        call->cost.bytes = all_tensor_bytes(call);
    }
}

/* The share of the whole message that crosses one GPU's links. `per_rank`: the count given is one rank's part. */
static void set_collective(struct cost_call *call, const char *name, double bytes, double ranks, bool per_rank)
{
    double factor = NAN;
    if (words_in(name, "allreduce*"))
        factor = 2 * (ranks - 1) / ranks;
    else if (words_in(name, "allgather* reducescatter* alltoall* gather scatter"))
        factor = (ranks - 1) / ranks, bytes *= per_rank ? ranks : 1;
    else if (words_in(name, "broadcast bcast reduce send recv"))
        factor = 1;
    call->cost.kind = COST_COLLECTIVE;
    call->cost.bytes = bytes;
    call->cost.bus_bytes = bytes * factor;
}

static void nccl(struct cost_call *call)
{
    int64_t bytes = named_size(call, "bytes", -1), ranks = named_size(call, "nranks", 0);
    if (bytes >= 0)
        set_collective(call, call->op->name, (double)bytes, ranks ? (double)ranks : NAN, true);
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
