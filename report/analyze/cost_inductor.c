/* The bytes of Inductor's pointwise and reduction kernels, from their tensors and the lengths of their loops. */
#include <ctype.h>
#include <math.h>

#include "report/analyze/cost_call.h"
#include "report/base/files.h"

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The lengths are xnumel, ynumel, r0_numel and the like. A kernel that joins several has xnumel_0, xnumel_1, ... for
 * loops that do not share their tensors, and gives NaN. */
static double named_iterations(const struct profile_operator *op)
{
    double iterations = profile_argument(op, "xnumel") ? 1 : NAN;
    for (const struct profile_value *value = op->arguments; value < op->arguments + op->argument_count; value++) {
        int64_t length;
        if (files_has_suffix(value->name, "numel"))
            iterations *= value_integer(value, &length) ? (double)length : NAN;
    }
    return iterations;
}

static bool is_size_of_a_tensor(const struct cost_call *call, double elements)
{
    for (uint32_t i = 0; i < call->op->argument_count; i++)
        if (call_tensor(call, (int)i) && tensor_elements(call_tensor(call, (int)i)) == elements)
            return true;
    return false;
}

/* A trace has the lengths last, without names. A guess at how many they are must give the size of some tensor. */
static double traced_iterations(const struct cost_call *call, bool reduces)
{
    int last = (int)call->op->argument_count - 1;
    int64_t inner, outer;
    if (!value_integer(call_value(call, last), &inner))
        return NAN;
    if (value_integer(call_value(call, last - 1), &outer) && is_size_of_a_tensor(call, (double)outer * (double)inner))
        return (double)outer * (double)inner;
    return !reduces && is_size_of_a_tensor(call, (double)inner) ? (double)inner : NAN;
}

/* How many rows the kernel can look up in a table, such as an embedding's; infinite where it has no indices. */
static double lookups(const struct cost_call *call)
{
    double most = 0;
    for (uint32_t i = 0; i < call->op->argument_count; i++) {
        const struct profile_value *tensor = call_tensor(call, (int)i);
        if (tensor && (tensor->dtype == DTYPE_INT32 || tensor->dtype == DTYPE_INT64) && !strstr(tensor->name, "out_"))
            most = fmax(most, tensor_elements(tensor));
    }
    return most > 1 || strstr(call->op->name, "embedding") || strstr(call->op->name, "index") ? most : INFINITY;
}

/* A kernel may get a whole buffer and touch a slice of it, so no tensor counts for more than the loops can reach. */
static double touched_bytes(const struct profile_value *tensor, double iterations, double rows)
{
    double elements = fmin(tensor_elements(tensor), iterations);
    if (tensor->count == 2 && rows > 0 && begins(tensor->name, "in_ptr"))
        elements = fmin(elements, rows * (double)tensor->shape[1]);
    double bytes = fmin(elements * dtype_bytes(tensor->dtype), value_bytes(tensor));
    return begins(tensor->name, "in_out_ptr") ? 2 * bytes : bytes;
}

bool cost_inductor(struct cost_call *call)
{
    const struct profile_operator *op = call->op;
    bool reduces = begins(op->name, "triton_red_") || begins(op->name, "triton_per_");
    if ((!reduces && !begins(op->name, "triton_poi_")) || !op->argument_count || op->cut)
        return false;
    bool is_traced = isdigit((unsigned char)*op->arguments[0].name);
    double iterations = is_traced ? traced_iterations(call, reduces) : named_iterations(op);
    double rows = lookups(call), bytes = 0;
    /* Without names, a table that is looked up cannot be told from a tensor that is read or written whole. */
    if (isnan(iterations) || (is_traced && (strstr(op->name, "embedding") || strstr(op->name, "index"))))
        return true;
    for (uint32_t i = 0; i < op->argument_count; i++)
        if (call_tensor(call, (int)i))
            bytes += touched_bytes(call_tensor(call, (int)i), iterations, rows);
    call->cost.kind = COST_MEMORY;
    call->cost.flops = iterations;
    call->cost.bytes = bytes;
    return true;
}
