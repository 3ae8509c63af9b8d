/* The operators that a table gives a reference in plain PyTorch, and PyTorch's own, which are their own reference. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "report/analyze/cost_call.h"
#include "report/analyze/role_call.h"
#include "report/bench/flashinfer_call.h"
#include "report/repro/contents.h"
#include "report/repro/literal.h"

#define RESULT (-1)
#define NORMED "(x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * weight.float()).to(weight.dtype)"

/* An argument, by its position. It is a number if it has no axes. */
struct part {
    int position; /* RESULT for one whose sizes are those that its axes have in the others */
    const char *name, *axes;
    bool is_output;
};

// clang-format off
static const struct known {
    const char *operators, *op_type, *body;
    struct part parts[7];
} KNOWN[] = {
    {"aten::mm", "gemm", "return A @ B",
     {{0, "A", "M K", false}, {1, "B", "K N", false}, {RESULT, "C", "M N", true}}},
    {"aten::addmm", "gemm", "return torch.addmm(bias, A, B, beta=beta, alpha=alpha)",
     {{1, "A", "M K", false}, {2, "B", "K N", false}, {0, "bias", "N", false}, {3, "beta", NULL, false},
      {4, "alpha", NULL, false}, {RESULT, "C", "M N", true}}},
    {"aten::bmm", "gemm", "return A @ B",
     {{0, "A", "batch_size M K", false}, {1, "B", "batch_size K N", false}, {RESULT, "C", "batch_size M N", true}}},
    {"aten::_grouped_mm", "grouped_gemm",
     "C = A.new_zeros(len(A), B.shape[2])\n"
     "    for group, (start, end) in enumerate(zip([0, *ends.tolist()], ends.tolist())):\n"
     "        C[start:end] = A[start:end] @ B[group]\n"
     "    return C",
     {{0, "A", "M K", false}, {1, "B", "num_groups K N", false}, {2, "ends", "num_groups", false},
      {RESULT, "C", "M N", true}}},
    {"_C::rms_norm sgl_kernel::rmsnorm", "rmsnorm", "x = hidden_states.float()\n    return " NORMED,
     {{1, "hidden_states", "batch_size hidden_size", false}, {2, "weight", "hidden_size", false},
      {3, "eps", NULL, false}, {RESULT, "output", "batch_size hidden_size", true}}},
    {"_C::fused_add_rms_norm sgl_kernel::fused_add_rmsnorm", "rmsnorm",
     "x = hidden_states.float() + residual.float()\n    return " NORMED ", x.to(residual.dtype)",
     {{0, "hidden_states", "batch_size hidden_size", false}, {1, "residual", "batch_size hidden_size", false},
      {2, "weight", "hidden_size", false}, {3, "eps", NULL, false},
      {RESULT, "output", "batch_size hidden_size", true}, {RESULT, "new_residual", "batch_size hidden_size", true}}},
    {"_C::silu_and_mul sgl_kernel::silu_and_mul", "activation",
     "gate, up = x.float().chunk(2, -1)\n    return (torch.nn.functional.silu(gate) * up).to(x.dtype)",
     {{1, "x", "batch_size gate_and_up", false}, {0, "output", "batch_size width", true}}},
};
// clang-format on

static const char *dtype_fault(struct bench_call *call, enum value_dtype dtype)
{
    if (flashinfer_has_dtype(dtype))
        return NULL;
    return arena_format(call->arena, "the format has no dtype %s", profile_dtype_name(dtype));
}

/* The format has no strides. A transposed operand is given as it lies in memory, and the reference turns it back. */
static void lay_out_densely(struct operand *operand, const struct profile_value *tensor, struct buffer *turns)
{
    uint32_t last = operand->rank - 1;
    if (operand->rank < 2 || !tensor->strides || tensor->strides[last - 1] != 1 || tensor->strides[last] <= 1)
        return;
    struct operand before = *operand;
    operand->axes[last] = before.axes[last - 1];
    operand->sizes[last] = before.sizes[last - 1];
    operand->axes[last - 1] = before.axes[last];
    operand->sizes[last - 1] = before.sizes[last];
    buffer_format(turns, "    %s = %s.mT\n", operand->name, operand->name);
}

static const int64_t *all_elements(struct arena *arena, const struct sample_tensor *contents,
                                   const struct profile_value *tensor)
{
    int64_t count = role_elements_from(tensor, 0), columns = role_elements_from(tensor, -1);
    int64_t *elements = arena_zeroed(arena, (size_t)count + 1, sizeof *elements);
    for (int64_t i = 0; i < count; i++)
        elements[i] = sample_element(contents, i / columns, i % columns);
    return elements;
}

static bool is_small(const struct profile_value *tensor)
{
    double elements = 1;
    for (uint32_t i = 0; i < tensor->count; i++)
        elements *= fmax((double)tensor->shape[i], 1);
    return elements <= FORMAT_SAMPLE_TENSOR_BYTES;
}

static const char *add_input(struct bench_call *call, const struct repro_case *from, uint32_t position,
                             const char *name, const char *axes, struct buffer *turns)
{
    const struct profile_value *tensor = &from->op->arguments[position];
    const struct sample_tensor *contents = from->inputs ? sample_tensor_of(from->inputs, position) : NULL;
    const char *values = contents_of(from, position, tensor).values;
    bool takes_any = !contents_is_integer(tensor->dtype) || (values && !strcmp(values, "any"));
    if (tensor->place != VALUE_ON_GPU)
        return arena_format(call->arena, "its argument %s is not on the GPU", tensor->name);
    if (!takes_any && !(contents && is_small(tensor)))
        return arena_format(call->arena, "%s holds indices, of which only KHOOK_VALUES=all has samples", tensor->name);
    struct operand *operand = flashinfer_add_tensor(call, name, tensor->dtype, axes, tensor->shape);
    if (takes_any)
        lay_out_densely(operand, tensor, turns);
    else
        operand->data = all_elements(call->arena, contents, tensor);
    return dtype_fault(call, tensor->dtype);
}

static uint32_t count_words(const char *words)
{
    uint32_t count = 1;
    for (; *words; words++)
        count += *words == ' ';
    return count;
}

static void add_result(struct bench_call *call, const struct part *part)
{
    struct operand *result = flashinfer_add_tensor(call, part->name, call->operands[0].dtype, part->axes,
                                                   (int64_t[FLASHINFER_MOST_RANK]){0});
    result->is_output = true;
    for (uint32_t axis = 0; axis < result->rank; axis++)
        for (const struct operand *other = call->operands; other < result; other++)
            for (uint32_t i = 0; i < other->rank; i++)
                if (!strcmp(other->axes[i], result->axes[axis]))
                    result->sizes[axis] = other->sizes[i];
}

static const char *add_part(struct bench_call *call, const struct repro_case *from, const struct part *part,
                            struct buffer *turns)
{
    static const char OTHER_FORM[] = "its arguments are not of the form that khook has a reference for";
    if (part->position == RESULT) {
        add_result(call, part);
        return NULL;
    }
    if ((uint32_t)part->position >= from->op->argument_count)
        return OTHER_FORM;
    const struct profile_value *value = &from->op->arguments[part->position];
    if (!part->axes) {
        double number = value->kind == VALUE_FLOAT ? value->real : (double)value->integer;
        flashinfer_add_scalar(call, part->name, number);
        return (value->kind == VALUE_FLOAT || value->kind == VALUE_INT) && isfinite(number) ? NULL : OTHER_FORM;
    }
    if (value->kind != VALUE_TENSOR || value->count != count_words(part->axes))
        return OTHER_FORM;
    if (!part->is_output)
        return add_input(call, from, (uint32_t)part->position, part->name, part->axes, turns);
    flashinfer_add_tensor(call, part->name, value->dtype, part->axes, value->shape)->is_output = true;
    return dtype_fault(call, value->dtype);
}

static const char *describe_known(struct bench_call *call, const struct repro_case *from, const struct known *known)
{
    struct buffer turns = {0};
    const char *fault = NULL;
    call->op_type = known->op_type;
    for (const struct part *part = known->parts; !fault && part->name; part++)
        fault = add_part(call, from, part, &turns);
    flashinfer_begin_run(call);
    buffer_format(&call->reference, "%s    %s\n", buffer_text(&turns), known->body);
    buffer_free(&turns);
    return fault;
}

/* The number of arguments if it has none of that name. */
static int position_of(const struct profile_operator *op, const char *name)
{
    const struct profile_value *value = profile_argument(op, name);
    return value ? (int)(value - op->arguments) : (int)op->argument_count;
}

static bool is_tensor_of(const struct profile_value *value, enum value_dtype dtype)
{
    return value && value->kind == VALUE_TENSOR && value->dtype == dtype;
}

/* With no epilogue and no scales, and one dtype throughout. */
static bool is_plain_gemm(const struct profile_operator *op)
{
    const struct profile_value *a = profile_argument(op, "A"), *d = profile_argument(op, "D");
    const struct profile_value *epilogue = profile_argument(op, "epilogue");
    if (!is_tensor_of(a, DTYPE_FLOAT32) && !is_tensor_of(a, DTYPE_FLOAT16) && !is_tensor_of(a, DTYPE_BFLOAT16))
        return false;
    if (epilogue && (epilogue->kind != VALUE_STRING || strcmp(epilogue->text, "CUBLASLT_EPILOGUE_DEFAULT") != 0))
        return false;
    return is_tensor_of(profile_argument(op, "B"), a->dtype) && is_tensor_of(profile_argument(op, "C"), a->dtype) &&
           (!d || is_tensor_of(d, a->dtype));
}

static const char *describe_gemm(struct bench_call *call, const struct repro_case *from)
{
    const struct profile_operator *op = from->op;
    bool is_batch = profile_argument(op, "A")->count == 3;
    const char *result_axes = is_batch ? "batch_size M N" : "M N";
    struct known gemm = {.op_type = "gemm",
                         .body = "return alpha * (A @ B) + beta * C",
                         .parts = {{position_of(op, "A"), "A", is_batch ? "batch_size M K" : "M K", false},
                                   {position_of(op, "B"), "B", is_batch ? "batch_size K N" : "K N", false},
                                   {position_of(op, "alpha"), "alpha", NULL, false},
                                   {RESULT, "D", result_axes, true},
                                   {position_of(op, "beta"), "beta", NULL, false},
                                   {position_of(op, "C"), "C", result_axes, false}}};
    if (value_is_zero(profile_argument(op, "beta"))) {
        gemm.body = "return alpha * (A @ B)";
        gemm.parts[4].name = NULL;
    }
    return describe_known(call, from, &gemm);
}

static bool is_identifier(const char *name)
{
    for (const char *c = name; *c; c++)
        if (*c != '_' && !(isascii(*c) && isalnum(*c)))
            return false;
    return *name && !isdigit((unsigned char)*name);
}

static const char *own_axes(struct arena *arena, const char *name, uint32_t rank)
{
    const char *axes = "";
    for (uint32_t i = 0; i < rank; i++)
        axes = arena_format(arena, "%s%s%s_%" PRIu32, axes, i ? " " : "", name, i);
    return axes;
}

/* False for what is no constant: a string may stand for a dtype or a device. */
static bool write_constant(struct buffer *code, const struct profile_value *value)
{
    bool written = !value->varies;
    if (value->kind == VALUE_NONE) {
        buffer_add(code, "None");
    } else if (value->kind == VALUE_BOOL) {
        buffer_add(code, value->integer ? "True" : "False");
    } else if (value->kind == VALUE_INT || value->kind == VALUE_SIZE) {
        buffer_format(code, "%" PRId64, value->integer);
    } else if (value->kind == VALUE_FLOAT) {
        literal_python_real(code, value->real);
    } else if (value->kind == VALUE_LIST) {
        buffer_add(code, "[");
        for (uint32_t i = 0; i < value->count; i++) {
            buffer_add(code, i ? ", " : "");
            written &= write_constant(code, &value->items[i]);
        }
        buffer_add(code, "]");
    } else {
        written = false;
    }
    return written;
}

static const char *add_own_argument(struct bench_call *call, const struct repro_case *from, uint32_t position,
                                    struct buffer *turns, struct buffer *arguments)
{
    const struct profile_value *value = &from->op->arguments[position];
    if (!is_identifier(value->name))
        return "a trace does not name its arguments";
    buffer_separate(arguments, ", ");
    buffer_format(arguments, "\"%s\": ", value->name);
    if (value->kind != VALUE_TENSOR) {
        if (write_constant(arguments, value))
            return NULL;
        return arena_format(call->arena, "its argument %s is neither a tensor nor a fixed number", value->name);
    }
    if (value->count > FLASHINFER_MOST_RANK || call->count >= FLASHINFER_MOST_OPERANDS / 2)
        return "it has too many tensors or dimensions";
    const char *name = arena_format(call->arena, "in_%s", value->name);
    buffer_add(arguments, name);
    return add_input(call, from, position, name, own_axes(call->arena, name, value->count), turns);
}

static const char *add_own_results(struct bench_call *call, const struct profile_operator *op)
{
    uint32_t count = 0;
    const struct profile_value *outputs = cost_outputs(op, call->arena, &count);
    if (!outputs || !count || count > FLASHINFER_MOST_OPERANDS / 2)
        return "its results were not recorded";
    for (uint32_t i = 0; i < count; i++) {
        const struct profile_value *output = &outputs[i];
        const char *name = arena_format(call->arena, "out%" PRIu32, i);
        if (output->kind != VALUE_TENSOR || output->count > FLASHINFER_MOST_RANK)
            return "it returns something that is no tensor";
        flashinfer_add_tensor(call, name, output->dtype, own_axes(call->arena, name, output->count), output->shape)
            ->is_output = true;
        if (dtype_fault(call, output->dtype))
            return dtype_fault(call, output->dtype);
    }
    return NULL;
}

static const char *describe_own(struct bench_call *call, const struct repro_case *from)
{
    const struct profile_operator *op = from->op;
    const char *name = op->name + strlen("aten::"), *fault = NULL;
    struct buffer turns = {0}, arguments = {0};
    if (!is_identifier(name) || name[strlen(name) - 1] == '_')
        return "it changes its argument, and a definition only returns results";
    call->op_type = "aten";
    call->axes_are_anonymous = true;
    for (uint32_t i = 0; !fault && i < op->argument_count; i++)
        if (strcmp(op->arguments[i].name, "out") != 0)
            fault = add_own_argument(call, from, i, &turns, &arguments);
    if (!fault && !call->count)
        fault = "it takes no tensor";
    if (!fault)
        fault = add_own_results(call, op);
    flashinfer_begin_run(call);
    buffer_format(&call->reference, "%s    return torch.ops.aten.%s(**{%s})\n", buffer_text(&turns), name,
                  buffer_text(&arguments));
    buffer_free(&turns);
    buffer_free(&arguments);
    return fault;
}

const char *flashinfer_describe_plain(struct bench_call *call, const struct repro_case *from)
{
    for (const struct known *known = KNOWN; known < KNOWN + COUNT_OF(KNOWN); known++)
        if (roles_lists(known->operators, from->op->name))
            return describe_known(call, from, known);
    if (from->form == FORM_BLAS && is_plain_gemm(from->op))
        return describe_gemm(call, from);
    if (from->form == FORM_TORCH && !strncmp(from->op->name, "aten::", strlen("aten::")))
        return describe_own(call, from);
    return "a definition needs a reference, and khook has none for it";
}
